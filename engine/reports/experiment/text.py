"""An experiment's results as plain text, for a terminal."""

from collections.abc import Iterator, Mapping

from engine.experiments.results import Results
from engine.reports.conditions import MATCHED, MISMATCHED
from engine.reports.experiment.conditions import condition_notes
from engine.reports.experiment.familiarity import familiarity_summary
from engine.reports.marks import marks
from engine.scoring.performance import Headline, Performance


def results_text(results: Results) -> str:
    return "\n".join(_lines(results)).lstrip("\n")


def result_notes(results: Results) -> list[str]:
    """The protocol, the systems that were left out, and the notes."""
    left_out = (f"Left out {name}: {reason}" for name, reason in results.left_out.items())
    return [results.protocol.description, *left_out, *results.notes, *condition_notes(results)]


def _lines(results: Results) -> Iterator[str]:
    if results.corpus.synthetic:
        yield "The speech is synthetic."
    best, labels = results.best, len(results.labels)
    yield from _table("System", results.systems_and_controls, labels)
    yield _chance(results.systems[best])
    for seconds, systems in results.cuts.items():
        yield from _table(f"Cuts of {seconds} s", systems, labels)
        if best in systems:
            yield _chance(systems[best])
    yield from _conditions(results)
    if sweep := results.sweep:
        runs = {_setting_values(run.values): run.systems[run.best] for run in sweep.runs}
        yield from _table(", ".join(sweep.settings), runs, labels)
    if results.familiarity:
        yield from ["", familiarity_summary(results.familiarity)]
    yield from ["", *result_notes(results)]


def _conditions(results: Results) -> Iterator[str]:
    best, runs = results.best, results.conditions.items()
    for training, by_condition in (
        (MATCHED, {name: run.systems for name, run in runs}),
        (MISMATCHED, {name: run.trained_on_clear for name, run in runs}),
    ):
        if rows := {name: scored[best] for name, scored in by_condition.items() if best in scored}:
            yield from _table(f"{best}, {training}", rows, len(results.labels))


def _setting_values(values: Mapping[str, object]) -> str:
    return ", ".join("-" if value is None else str(value) for value in values.values())


def _chance(summary: Performance) -> str:
    return f"Always giving the commonest label: {summary.chance.accuracy:.1%}"


def _table(heading: str, rows: Mapping[str, Headline], labels: int) -> Iterator[str]:
    """Omit any column that is undefined in every row."""
    cells = [{heading: name, **_cells(summary, labels)} for name, summary in rows.items()]
    columns = [
        [key, *(row[key] or "-" for row in cells)] for key in cells[0] if any(r[key] for r in cells)
    ]
    widths = [max(map(len, column)) for column in columns]
    yield ""
    for name, *figures in zip(*columns, strict=True):
        yield "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])])
    if any(summary.labels_tested == 1 for summary in rows.values()):
        yield "With one label tested, UAR, EER and Cllr are undefined."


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
        "Marks": ", ".join(marks(dict(summary))),
    }
