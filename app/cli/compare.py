"""`isogloss compare`: listeners beside machines, from two tables and with no server."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.options import Codes, Columns, Rows
from engine.core.progress_bar import progress_bar


def compare(
    judgements: Annotated[
        Path,
        typer.Argument(
            help="A table with listener, recording and answer columns, or the results of jsPsych, "
            "Gorilla, PsychoPy, PCIbex or Qualtrics as saved. It may be a folder of files."
        ),
    ],
    scores: Annotated[Path, typer.Argument(help="A scores.csv, from a study or an experiment.")],
    out: Annotated[Path, typer.Option(help="The folder to write into.")],
    system: Annotated[
        str, typer.Option(help="The system to call the machine. By default, fused.")
    ] = "",
    include_flagged: Annotated[
        bool, typer.Option("--include-flagged", help="Count the rows marked as excluded too.")
    ] = False,
    columns: Columns = None,
    rows: Rows = None,
    codes: Codes = None,
) -> None:
    """Write comparison.json, report.html, a methods paragraph, and every figure and table."""
    from engine.formats.tables.mapping import ColumnMapping
    from engine.reports.comparison.comparison import Comparison
    from engine.reports.comparison.files import write_files
    from engine.reports.comparison.filters import Filters
    from engine.reports.comparison.sections.reading import measured
    from engine.reports.comparison.source import of_export
    from engine.reports.experiment.systems import stated

    filters = Filters(system=system, listeners="all" if include_flagged else "usable")
    mapping = ColumnMapping.from_options(columns, rows, codes)
    title = judgements.absolute().stem
    comparison = Comparison(of_export(title, judgements, scores, mapping), filters)
    with progress_bar() as progress:
        write_files(comparison, out, progress)
    found = comparison.summary
    if found["synthetic"]:
        typer.echo("This is synthetic speech.")
    for name, side in [("Listeners", found["listeners"]), *found["systems"].items()]:
        counts = f"{side['correct']:,} of {side['answers']:,}"
        typer.echo(f"{name}: {counts}, {stated(measured(side, 'accuracy'))}")
    for note in comparison.notes:
        typer.echo(note)
    typer.echo(f"Report: {out / 'report.html'}")
