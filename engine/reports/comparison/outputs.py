"""The files of a comparison: its report, its statistics, and every figure and table."""

import json
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from markupsafe import Markup

from engine.core.files import replacing
from engine.core.progress import Progress
from engine.formats.tables.writing import csv_file
from engine.reports.comparison.filters import Filters, Subset
from engine.reports.comparison.matrices import BY_JUDGEMENT, Matrices
from engine.reports.comparison.report import Report
from engine.reports.comparison.sections.summary_view import measured
from engine.reports.exhibit_files import Files, exhibit_files, file_named
from engine.reports.exhibits import Plot, exhibits
from engine.reports.heatmap import heatmaps
from engine.reports.html import report_html, sections_html
from engine.reports.marks import marks, stated
from engine.reports.templating import render

ARCHIVE = "comparison.zip"

_LISTING = ".written"
_SIDE_BY_SIDE = "side-by-side"


def comparison_files(comparison: Report) -> Files:
    """The files by their paths in the output folder or the zip.

    Figures and tables have the subset in their names, since they get copied elsewhere. Programs
    look for the other files by name, so those get the suffix only when downloaded alone.
    """
    files: Files = {
        "comparison.json": partial(_statistics_json, comparison),
        "report.html": lambda: comparison_html(comparison).encode(),
        "methods.txt": lambda: f"{comparison.methods}\n".encode(),
    }
    # The scores of a study's clips. Those of an upload came from the user.
    if comparison.inputs.clip_urls and comparison.inputs.evidence.systems:
        files["scores.csv"] = partial(_score_table, comparison)
    if comparison.panel.judgements:
        if comparison.matrices:
            files |= _matrix_files(comparison, comparison.matrices)
        files |= exhibit_files(
            exhibits(comparison.sections),
            synthetic=comparison.inputs.evidence.synthetic,
            footnotes=comparison.footnotes,
            suffix=comparison.subset.suffix,
        )
    return files


def file_to_download(comparison: Report, name: str) -> tuple[bytes, str]:
    """The content of the file that a URL names, and the name to save it under."""
    files, suffix = comparison_files(comparison), comparison.subset.suffix
    stem, _, form = name.rpartition(".")
    if name in (ARCHIVE, "report.html") or stem in _matrix_names(comparison):
        suffix = _matrix_suffix(comparison)
    elif name == "scores.csv":
        whole = Filters(experiment=comparison.filters.experiment)
        suffix = Subset(comparison.inputs, whole).suffix
    saved = f"{stem}{suffix}.{form}"
    held = name if name == ARCHIVE or name in files else saved
    return file_named(files, held, archive=ARCHIVE), saved


def write_files(comparison: Report, out: Path, progress: Progress) -> None:
    """Write the files into a folder, and remove stale figures and tables of an earlier run."""
    files = comparison_files(comparison)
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


def _matrix_files(comparison: Report, matrices: Matrices) -> Files:
    footnotes = comparison.footnotes
    files = partial(
        exhibit_files,
        synthetic=comparison.inputs.evidence.synthetic,
        suffix=_matrix_suffix(comparison),
    )
    people, *compared = matrices.panels
    together = Plot(_SIDE_BY_SIDE, "Side by side", "", heatmaps(matrices.panels))
    weighted = footnotes if matrices.weights is None else [*footnotes, BY_JUDGEMENT]
    others = files(matrices.others, footnotes=footnotes)
    return (
        files([people], footnotes=footnotes)
        | files([together, *compared], footnotes=weighted)
        | {path: make for path, make in others.items() if path.startswith("tables/")}
    )


def _matrix_names(comparison: Report) -> set[str]:
    if not (matrices := comparison.matrices):
        return set()
    return {_SIDE_BY_SIDE, *(matrix.name for matrix in (*matrices.panels, *matrices.others))}


def _matrix_suffix(comparison: Report) -> str:
    in_counts = comparison.matrices and not comparison.matrices.percentages
    return comparison.subset.suffix + ("-counts" if in_counts else "")


def comparison_text(comparison: Report) -> str:
    """Each side's accuracy, and the notes, for a terminal."""
    summary = comparison.summary
    lines = ["This is synthetic speech."] if summary["synthetic"] else []
    for name, side in [("Listeners", summary["listeners"]), *summary["systems"].items()]:
        counts = f"{side['correct']:,} of {side['answers']:,}"
        line = f"{name}: {counts}, {stated(measured(side, 'accuracy'))}"
        lines.append(", ".join([line, *marks(side)]))
    for name, panel in comparison.by_condition.items() if comparison.curves else ():
        sides = {"listeners": panel.people}
        sides |= (
            {comparison.machine: panel.systems[comparison.machine]} if comparison.machine else {}
        )
        counts = ", ".join(f"{who} {x.right.sum():,.0f} of {len(x):,}" for who, x in sides.items())
        lines.append(f"Under {name}: {counts}")
    return "\n".join([*lines, *comparison.notes])


def statistics(comparison: Report) -> dict[str, Any]:
    """The content of comparison.json."""
    conditions = comparison.by_condition.items()
    return comparison.summary | {
        "conditions": {name: comparison.summarise(panel) for name, panel in conditions},
        "curves": comparison.curves,
        "names": dict(zip(comparison.panel.labels, comparison.labels, strict=True)),
        "filters": comparison.subset.restrictions,
        "subset": comparison.subset.described,
        "erasure_mark": comparison.inputs.erasure_mark,
        "methods": comparison.methods,
        "notes": [*comparison.inputs.warnings, *comparison.notes],
    }


def _statistics_json(comparison: Report) -> bytes:
    text = json.dumps(statistics(comparison), indent=1, ensure_ascii=False, allow_nan=False)
    return f"{text}\n".encode()


def comparison_body(comparison: Report) -> Markup:
    """The report below its title, with no links to the server. It needs comparison.css."""
    if comparison.address:
        comparison = type(comparison)(comparison.inputs, comparison.filters)
    sections = sections_html(comparison.sections)
    return Markup(render("comparison/report.html", comparison=comparison, sections=sections))


def comparison_html(comparison: Report) -> str:
    """The whole report, as a stand-alone HTML document."""
    title = f"Listeners and machines: {comparison.inputs.title}"
    if subset := comparison.subset.described:
        title += f" ({'. '.join(subset)})"
    body, synthetic = comparison_body(comparison), comparison.inputs.evidence.synthetic
    return report_html(title, body, synthetic=synthetic, sheets=["comparison.css"])


def _score_table(comparison: Report) -> bytes:
    """The scores of every clip, whatever the filters, in the form that `isogloss compare` reads."""
    evidence = comparison.inputs.evidence
    used = {mark for system in evidence.systems.values() for mark in system.marks}
    rare_marks = [mark for mark in ("outside", "custom", "matched", "mismatched") if mark in used]
    experiment = ["experiment"] if comparison.filters.experiment else []
    condition = ["condition"] if evidence.levels else []
    header = ["recording", "speaker", "label", "system", "answer"]
    header += [*(f"p_{label}" for label in evidence.labels), "pretrained", "text", "synthetic"]
    rows = []
    for name, system in evidence.systems.items():
        origin = ["" if system.outside else comparison.inputs.experiment for _ in experiment]
        about = [int(mark in system.marks) for mark in ("pretrained", "text")]
        about += [int(evidence.synthetic), *(int(mark in system.marks) for mark in rare_marks)]
        for clip_name, clip in evidence.clips.items():
            if score := system.scores.get(clip_name):
                row = [clip.recording(clip_name), clip.speaker, clip.label, name, score.answer]
                shares: Sequence[object] = score.probabilities or [None] * len(evidence.labels)
                rows.append([*row, *shares, *about, *origin, *(clip.condition for _ in condition)])
    return csv_file([*header, *rare_marks, *experiment, *condition], rows)
