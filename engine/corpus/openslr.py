"""OpenSLR 83, the open corpus of accents of the UK and Ireland.

The host has one index, with `PROMPT, FILE, TEXT` on each line, and a zip for each accent and sex.
A file's name, such as wef_12484_01482829612.wav, begins with its accent, sex and speaker.
A prompt, such as WL0110, begins with the set of sentences that it is from.
"""

import re
import shutil
import zipfile
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from http import HTTPStatus
from http.client import HTTPException, IncompleteRead
from pathlib import Path, PurePosixPath
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

from engine.core.errors import IsoglossError
from engine.core.grouping import group_pairs
from engine.core.progress import Progress, Stage, Step, no_progress, part_of
from engine.core.wording import counted
from engine.corpus.check import CorpusCheck, CorpusError, check_manifest
from engine.corpus.export import write_manifest
from engine.corpus.recording import Recording
from engine.corpus.sources.source import read_corpus_text
from engine.formats.tables.writing import write_csv

NAME = "openslr-83"
HOME = "https://www.openslr.org/resources/83"
LABELS = ("irish", "midlands", "northern", "scottish", "southern", "welsh")
CREDIT = (
    "Crowdsourced high-quality UK and Ireland English Dialect speech data set, "
    "https://openslr.org/83/, licensed CC BY-SA 4.0.\n"
    "Cite: Demirşahin, Kjartansson, Gutkin and Rivera (2020). Open-source Multi-speaker Corpora "
    "of the English Accents in the British Isles. LREC 2020, pages 6532–6541."
)

_INDEX = "line_index_all.csv"
_REGIONAL = ("WL", "SC", "IR", "NE", "LN")
"""Prompts that were written for one region, often with its place names."""
_FEW_SPEAKERS = 10
_RECORDING = re.compile(r"([a-z]{3}_\d+)_\d+\.wav")

_ATTEMPTS = 5
_BLOCK = 1 << 16
_TIMEOUT_SECONDS = 60


def fetch(
    folder: Path,
    *,
    home: str = HOME,
    labels: Sequence[str] = LABELS,
    per_speaker: int | None = None,
    progress: Progress = no_progress,
) -> CorpusCheck:
    """Download what `folder` still lacks, and list the usable recordings in its manifest.csv."""
    if unknown := set(labels) - set(LABELS):
        raise IsoglossError(f"{NAME} has no label {min(unknown)!r}; it has {', '.join(LABELS)}")
    groups = {
        f"{label}_english_{sex}": (label, sex)
        for label in labels
        for sex in ("female", "male")
        if (label, sex) != ("irish", "female")
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "CREDIT.txt").write_text(CREDIT + "\n", encoding="utf-8")
    _download(f"{home.rstrip('/')}/{_INDEX}", folder / _INDEX, no_progress)
    lines = _read_index(folder / _INDEX)
    regional = {name for name, (prompt, _) in lines.items() if prompt.startswith(_REGIONAL)}
    rows, left_out = [], 0
    for step, (group, (label, sex)) in enumerate(groups.items()):
        if not (folder / group).exists():
            archive = folder / f"{group}.zip"
            url = f"{home.rstrip('/')}/{archive.name}"
            _download(url, archive, part_of(progress, step, len(groups) + 1))
            _unpack(archive, folder / group)
        for speaker, files in _by_speaker(folder / group, lines).items():
            common = [file for file in files if file.stem not in regional]
            left_out += len(files) - len(common)
            for file in common[:per_speaker]:
                prompt, text = lines.get(file.stem, ("", ""))
                rows.append([f"{group}/{file.name}", speaker, label, sex, text, prompt])
    unchecked = folder / "unchecked.csv"
    write_csv(unchecked, ["path", "speaker", "label", "sex", "transcript", "prompt"], rows)
    last_step = part_of(progress, len(groups), len(groups) + 1)
    check = check_manifest(unchecked, training=False, progress=last_step)
    unchecked.unlink()
    if not check.usable:
        raise CorpusError(NAME, check.problems)
    write_manifest(folder / "manifest.csv", check.usable)
    if not left_out:
        return check
    note = (
        f"Prompts written for one region ({', '.join(_REGIONAL)}) give the label away by their "
        f"words, so their recordings were left out: {left_out:,} in all."
    )
    return replace(check, notes=(note, *check.notes))


def speaker_counts(recordings: Sequence[Recording]) -> list[str]:
    """Sentences that give each label's number of speakers, and warn of labels with few."""
    speakers = Counter(label for label, _ in {(r.label, r.speaker) for r in recordings})
    sentences = {
        label: f"{label.title()} has {counted(count, 'speaker')}"
        for label, count in sorted(speakers.items())
    }
    notes = [f"{', '.join(sentences.values())}."]
    if few := [label.title() for label in sentences if speakers[label] < _FEW_SPEAKERS]:
        notes.append(
            f"With so few speakers, a figure for {' or '.join(few)} describes those people more "
            "than their accent."
        )
    return notes


def _read_index(path: Path) -> dict[str, tuple[str, str]]:
    """Each file's prompt and text. The text may hold commas, and is not quoted."""
    rows = (line.split(",", 2) for line in read_corpus_text(path).text.splitlines())
    lines = {row[1].strip(): (row[0].strip(), row[2].strip()) for row in rows if len(row) == 3}
    if not any(_RECORDING.fullmatch(f"{name}.wav") for name in lines):
        path.unlink()
        raise IsoglossError(f"what the server sent as {path.name} is not the corpus's index")
    return lines


def _unpack(archive: Path, folder: Path) -> None:
    """Extract only the recordings, without their folders. `folder` appears only when complete."""
    draft = folder.with_suffix(".part")
    draft.mkdir(exist_ok=True)
    try:
        with zipfile.ZipFile(archive) as opened:
            for member in opened.infolist():
                if _RECORDING.fullmatch(name := PurePosixPath(member.filename).name):
                    with opened.open(member) as source, (draft / name).open("wb") as target:
                        shutil.copyfileobj(source, target)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        archive.unlink()
        raise IsoglossError(
            f"{archive.name} arrived damaged. Run the command again to download it afresh."
        ) from error
    if not any(draft.iterdir()):
        raise IsoglossError(f"{archive} holds no recordings under the names that {NAME} uses")
    draft.rename(folder)
    archive.unlink()


def _by_speaker(folder: Path, lines: dict[str, tuple[str, str]]) -> dict[str, list[Path]]:
    """Each speaker's files, most widely read prompts first, so that samples share prompts."""
    readers = Counter(prompt for prompt, _ in lines.values())

    def rank(file: Path) -> tuple[int, str, str]:
        prompt = lines.get(file.stem, ("", ""))[0]
        return -readers[prompt], prompt, file.name

    files = sorted(folder.iterdir(), key=rank)
    pairs = ((match[1], file) for file in files if (match := _RECORDING.fullmatch(file.name)))
    return dict(sorted(group_pairs(pairs).items()))


def _download(url: str, path: Path, progress: Progress) -> None:
    """Download to PATH.part, which a later call resumes, and rename it when it is complete."""
    if not url.startswith(("https://", "http://")):
        raise IsoglossError(f"{url} is not a web address; begin it with https://")
    if path.exists():
        return
    part = path.with_name(path.name + ".part")
    for _ in range(_ATTEMPTS):
        try:
            _append(url, part, progress)
        except HTTPError as error:
            reason = f"the server answered {error.code} ({error.reason})"
            if error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                part.unlink(missing_ok=True)
            elif error.code in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
                raise IsoglossError(
                    f"{url}: {reason}, so it has no such file. Give --mirror the address of a web "
                    "folder that has it."
                ) from None
            elif error.code < HTTPStatus.INTERNAL_SERVER_ERROR:
                break
        except URLError as error:
            reason = f"the server cannot be reached ({error.reason})"
            break
        except (HTTPException, ConnectionError, TimeoutError):
            reason = "the connection kept breaking"
        else:
            part.replace(path)
            return
    raise IsoglossError(f"{url}: {reason}. Run the command again to carry on from here.")


def _append(url: str, part: Path, progress: Progress) -> None:
    size = part.stat().st_size if part.exists() else 0
    request = Request(url, headers={"Range": f"bytes={size}-"} if size else {})
    with urlopen(request, timeout=_TIMEOUT_SECONDS) as reply:
        if reply.status != HTTPStatus.PARTIAL_CONTENT:
            size = 0
        total = size + int(reply.headers.get("Content-Length", 0))
        with part.open("ab" if size else "wb") as file:
            while block := reply.read1(_BLOCK):
                size += file.write(block)
                step = Step(f"Downloading {part.stem}", size / max(total, size))
                progress(Stage.of(f"{step.name}: {size / 1e6:,.0f} MB", step), step.share)
    if size < total:
        raise IncompleteRead(b"", total - size)
