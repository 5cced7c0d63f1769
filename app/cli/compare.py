"""`isogloss compare`: listeners against machines, from two tables, without a server."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.options import ColumnOptions, RowOptions
from engine.core.progress_bar import progress_bar
from engine.formats.tables.mapping import ColumnMapping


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
        str, typer.Option(help="The system to compare with the listeners. By default, fused.")
    ] = "",
    include_flagged: Annotated[
        bool, typer.Option("--include-flagged", help="Count the rows marked as excluded too.")
    ] = False,
    columns: ColumnOptions = None,
    rows: RowOptions = None,
    codes: Annotated[
        list[str] | None,
        typer.Option(
            "--code",
            metavar="CODE=LABEL",
            help="The label that a button or key stands for. CODE= means no answer. Repeatable.",
        ),
    ] = None,
) -> None:
    """Write comparison.json, report.html, a methods paragraph, and every figure and table."""
    from engine.operations.compare import compare_tables
    from engine.reports.comparison.outputs import write_files
    from engine.reports.comparison.sections.summary_view import measured
    from engine.reports.marks import stated

    mapping = ColumnMapping.from_options(columns, rows, codes)
    with progress_bar() as progress:
        comparison = compare_tables(
            judgements, scores, mapping=mapping, system=system, include_flagged=include_flagged
        )
        write_files(comparison, out, progress)
    summary = comparison.summary
    if summary["synthetic"]:
        typer.echo("This is synthetic speech.")
    for name, side in [("Listeners", summary["listeners"]), *summary["systems"].items()]:
        counts = f"{side['correct']:,} of {side['answers']:,}"
        typer.echo(f"{name}: {counts}, {stated(measured(side, 'accuracy'))}")
    for note in comparison.notes:
        typer.echo(note)
    typer.echo(f"Report: {out / 'report.html'}")
