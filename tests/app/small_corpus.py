"""A corpus small enough for any test to use."""

import csv
import io
import zipfile

import soundfile

from app.platform.settings import DEMO_CORPUS
from engine.formats.audio.decoding import decode, resample

DEMO = DEMO_CORPUS.parent
LABELS = ["Caribbean", "Scottish", "US"]
UNHEARD = DEMO / "audio" / "synthetic-m7-scottish.opus"


def write_small_corpus(folder):
    """As 16 kHz FLAC, which takes a third of the time of the demo's Opus to decode and render."""
    with (DEMO / "manifest.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["label"] in LABELS]
    speakers = sorted({row["speaker"] for row in rows})[1:9]
    rows = [row for row in rows if row["speaker"] in speakers]
    (folder / "audio").mkdir()
    for row in rows:
        audio = resample(decode(DEMO / row["path"]), 16_000)
        row["path"] = row["path"].replace(".opus", ".flac")
        soundfile.write(folder / row["path"], audio.samples, audio.rate)
    with (folder / "manifest.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return folder / "manifest.csv"


def zipped(members):
    """A zip, from names (or `ZipInfo`s) and their bytes."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def members_of(folder):
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def files_in(settings, *kinds):
    return {
        path for kind in kinds for path in (settings.data_dir / kind).rglob("*") if path.is_file()
    }
