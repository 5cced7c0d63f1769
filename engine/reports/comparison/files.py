"""A comparison to take away: its report, its statistics, and every figure and table."""

import json
import re
from functools import partial
from pathlib import Path

from markupsafe import Markup

from app.platform.pages import render
from engine.core.files import replacing
from engine.core.progress import Progress
from engine.formats.downloads import csv_file
from engine.reports.comparison.comparison import Comparison
from engine.reports.comparison.filters import Filters
from engine.reports.comparison.matrices import BY_JUDGEMENT
from engine.reports.comparison.subset import Subset
from engine.reports.exhibits import Plot, exhibits
from engine.reports.files import Files, exhibit_files, file_named
from engine.reports.heatmap import heatmaps
from engine.reports.pages import report_html, sections_html

ARCHIVE = "comparison.zip"

_LISTING = ".written"
_TOGETHER = "side-by-side"


def files_of(comparison: Comparison) -> Files:
    """As a folder or the zip holds them.

    The figures and tables, which go on to other places, have the subset in their names. Programs
    look for the other files, so those have it there only when they are downloaded alone.
    """
    files: Files = {
        "comparison.json": partial(_statistics, comparison),
        "report.html": partial(_report, comparison),
        "methods.txt": lambda: f"{comparison.methods}\n".encode(),
    }
    if comparison.source.sounds and comparison.source.evidence.systems:  # Not in the user's hands.
        files["scores.csv"] = partial(_scores, comparison)
    if comparison.panel.judgements:
        files |= _matrix_files(comparison)
        files |= exhibit_files(
            exhibits(comparison.sections),
            synthetic=comparison.source.evidence.synthetic,
            marks=comparison.marks,
            suffix=comparison.subset.suffix,
        )
    return files


def one_file(comparison: Comparison, name: str) -> tuple[bytes, str]:
    """The content of the file that an address names, and the name to save it under."""
    files, suffix = files_of(comparison), comparison.subset.suffix
    stem, _, form = name.rpartition(".")
    if name in (ARCHIVE, "report.html") or stem in _matrix_names(comparison):
        suffix = _matrix_suffix(comparison)
    elif name == "scores.csv":
        whole = Filters(experiment=comparison.filters.experiment)
        suffix = Subset(comparison.source, whole).suffix
    saved = f"{stem}{suffix}.{form}"
    held = name if name == ARCHIVE or name in files else saved
    return file_named(files, held, archive=ARCHIVE), saved


def write_files(comparison: Comparison, out: Path, progress: Progress) -> None:
    """Figures and tables of an earlier comparison there that this one lacks are removed."""
    files = files_of(comparison)
    listing = out / _LISTING
    earlier = listing.read_text(encoding="utf-8").split() if listing.exists() else []
    for done, (path, make) in enumerate(files.items()):
        progress("Drawing", done / len(files))
        with replacing(out / path) as unfinished:
            unfinished.write_bytes(make())
    for path in set(earlier) - set(files):
        if re.fullmatch(r"(figures|tables)/[\w-]+\.\w+", path):
            (out / path).unlink(missing_ok=True)
    listing.write_text("\n".join(files), encoding="utf-8")


def _matrix_files(comparison: Comparison) -> Files:
    matrices, marks = comparison.matrices, comparison.marks
    files = partial(
        exhibit_files,
        synthetic=comparison.source.evidence.synthetic,
        suffix=_matrix_suffix(comparison),
    )
    people, *compared = matrices.panels
    together = Plot(_TOGETHER, "Side by side", "", heatmaps(matrices.panels))
    weighted = marks if matrices.weights is None else [*marks, BY_JUDGEMENT]
    others = files(matrices.others, marks=marks)
    return (
        files([people], marks=marks)
        | files([together, *compared], marks=weighted)
        | {path: make for path, make in others.items() if path.startswith("tables/")}
    )


def _matrix_names(comparison: Comparison) -> set[str]:
    matrices = comparison.matrices
    return {_TOGETHER, *(matrix.name for matrix in (*matrices.panels, *matrices.others))}


def _matrix_suffix(comparison: Comparison) -> str:
    return comparison.subset.suffix + ("" if comparison.matrices.percentages else "-counts")


def _statistics(comparison: Comparison) -> bytes:
    found = comparison.summary | {
        "names": dict(zip(comparison.panel.labels, comparison.labels, strict=True)),
        "filters": comparison.subset.restrictions,
        "subset": comparison.subset.described,
        "erasure_mark": comparison.source.erasure_mark,
        "methods": comparison.methods,
        "notes": [*comparison.source.warnings, *comparison.notes],
    }
    return json.dumps(found, indent=1, ensure_ascii=False, allow_nan=False).encode() + b"\n"


def _report(comparison: Comparison) -> bytes:
    alone = Comparison(comparison.source, comparison.filters)  # With no links to the server.
    body = render(
        "comparison/report.html", comparison=alone, sections=sections_html(alone.sections)
    )
    title = f"Listeners and machines: {alone.source.title}"
    if subset := alone.subset.described:
        title += f" ({'. '.join(subset)})"
    synthetic = alone.source.evidence.synthetic
    return report_html(title, Markup(body), synthetic=synthetic, sheets=["comparison.css"]).encode()


def _scores(comparison: Comparison) -> bytes:
    """Of every clip, whatever the filters, in the form that `isogloss compare` reads."""
    evidence = comparison.source.evidence
    header = ["recording", "speaker", "label", "system", "answer"]
    header += [*(f"p_{label}" for label in evidence.labels), "pretrained", "text", "synthetic"]
    chosen = {"experiment": comparison.source.experiment} if comparison.filters.experiment else {}
    return csv_file(
        [*header, *chosen],
        (
            [
                *(recording, clip.speaker, clip.label, name, score.answer),
                *(score.probabilities or ()),
                *map(int, (system.pretrained, system.text, evidence.synthetic)),
                *chosen.values(),
            ]
            for name, system in evidence.systems.items()
            for recording, clip in evidence.clips.items()
            if (score := system.scores.get(recording))
        ),
    )
