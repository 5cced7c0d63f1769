"""What `isogloss evaluate` prints about its results."""

from collections.abc import Mapping

import typer

from engine.experiments.results import Results
from engine.operations.evaluate import result_notes
from engine.scoring.performance import Headline, Performance


def print_results(results: Results) -> None:
    if results.corpus.synthetic:
        typer.echo("The speech is synthetic.")
    best, labels = results.best, len(results.labels)
    _print_table("System", results.systems_and_controls, labels)
    _print_chance(results.systems[best])
    for seconds, systems in results.cuts.items():
        _print_table(f"Cuts of {seconds} s", systems, labels)
        if best in systems:
            _print_chance(systems[best])
    if sweep := results.sweep:
        runs = {_setting_values(run.values): run.systems[run.best] for run in sweep.runs}
        _print_table(", ".join(sweep.settings), runs, labels)
    typer.echo("\n".join(["", *result_notes(results)]))


def _setting_values(values: Mapping[str, object]) -> str:
    return ", ".join("-" if value is None else str(value) for value in values.values())


def _print_chance(summary: Performance) -> None:
    typer.echo(f"Always giving the commonest label: {summary.chance.accuracy:.1%}")


def _print_table(heading: str, rows: Mapping[str, Headline], labels: int) -> None:
    """Omit any column that is undefined in every row."""
    cells = [{heading: name, **_cells(summary, labels)} for name, summary in rows.items()]
    columns = [
        [key, *(row[key] or "-" for row in cells)] for key in cells[0] if any(r[key] for r in cells)
    ]
    widths = [max(map(len, column)) for column in columns]
    typer.echo()
    for name, *figures in zip(*columns, strict=True):
        typer.echo("  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]))
    if any(summary.labels_tested == 1 for summary in rows.values()):
        typer.echo("With one label tested, UAR, EER and Cllr are undefined.")


def _cells(summary: Headline, labels: int) -> dict[str, str]:
    def figure(name: str, style: str) -> str:
        return "" if (value := getattr(summary, name)) is None else format(value, style)

    return {
        "n": figure("recordings", ","),
        "Speakers": figure("speakers", ","),
        "Labels": f"{summary.labels_tested} of {labels}",
        "Accuracy": figure("accuracy", ".1%"),
        "95% interval": " to ".join(f"{end:.1%}" for end in summary.intervals["accuracy"] or ()),
        "UAR": figure("uar", ".1%"),
        "EER": figure("eer", ".1%"),
        "Cllr": figure("cllr", ".3f"),
    }
