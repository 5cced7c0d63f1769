"""The parts of `evaluate` and `train` that are slow to import: set-up, and the table of results."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import typer

from engine.compute.runtime import Runtime
from engine.core.progress import Progress, part_of
from engine.core.progress_bar import progress_bar
from engine.corpus.check import load_corpus
from engine.corpus.manifest_options import ManifestOptions
from engine.corpus.recording import Corpus
from engine.experiments.results import Results
from engine.hardware.cluster import on_cluster
from engine.hardware.settings import EngineSettings
from engine.operations.evaluate import result_notes
from engine.scoring.performance import Headline, Performance


@contextmanager
def computing_on(
    manifest: Path, options: ManifestOptions, scheduler: str | None, *, training: bool = True
) -> Iterator[tuple[Corpus, Runtime, Progress]]:
    """Checking the corpus fills a tenth of the bar, and the yielded callback fills the rest."""
    with on_cluster(EngineSettings().runtime(), scheduler) as runtime:
        typer.echo(f"Computing on {runtime.device}.", err=True)
        with progress_bar() as bar:
            checking = part_of(bar, 0, 10)
            corpus = load_corpus(manifest, options=options, training=training, progress=checking)
            yield corpus, runtime, lambda stage, share: bar(stage, (1 + 9 * share) / 10)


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
