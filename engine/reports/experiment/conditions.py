"""The section of an experiment's report on listening conditions."""

from engine.comparison.evidence import Level, descriptions
from engine.core.wording import listed
from engine.experiments.results import Results
from engine.reports.conditions import (
    MATCHED,
    MISMATCHED,
    Judge,
    condition_exhibits,
    line_colours,
)
from engine.reports.exhibits import Matrix, Section
from engine.reports.experiment.cells import tested
from engine.reports.marks import marked, marks


def conditions(results: Results) -> Section | None:
    if not (curves := results.curves):
        return None
    levels = [
        Level(name, run.description, run.series, run.varied, run.value)
        for name, run in results.conditions.items()
    ]
    colours = line_colours(results.systems, results.best)
    judges = [
        Judge(name, by_system[name], training, marks(dict(system)), colours.get(name, ""))
        for training, by_system in (
            (MATCHED, curves.matched),
            (MISMATCHED, curves.trained_on_clear),
        )
        for name, system in results.systems.items()
        if name in by_system
    ]
    exhibits = condition_exhibits(levels, judges, 1 / len(results.labels), "recording")
    text = [descriptions(levels), *condition_notes(results)]
    more = "Each condition's confusions", _matrices(results)
    return Section("conditions", "Which cues does it depend on?", exhibits, text, more)


def condition_notes(results: Results) -> list[str]:
    notes = []
    for name, run in results.conditions.items():
        if lost := [system for system in run.left_out if system not in results.left_out]:
            notes.append(f"Under “{name}”, {listed(lost)} could not be trained.")
        notes += [f"Condition “{name}”: {note}" for note in run.notes]
    return notes


def _matrices(results: Results) -> list[Matrix]:
    matrices, title = [], marked(results.best, dict(results.best_system))
    for number, (name, run) in enumerate(results.conditions.items(), 1):
        if best := run.systems.get(results.best):
            system = f"{title}, trained and tested under “{name}”"
            note = f"{best.correct:,} right, on {tested(best, results.labels)}."
            totals = list(map(sum, best.confusion))
            parts = results.labels, best.confusion, totals
            matrices.append(Matrix(f"condition-{number}", system, note, *parts, system=system))
    return matrices
