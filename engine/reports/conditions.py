"""The figures and tables of accuracy against condition, for experiments and comparisons alike."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from engine.comparison.curves import CLEAR, baseline, series_in
from engine.comparison.evidence import Level
from engine.conditions.condition import SERIES_AXES
from engine.reports import plots
from engine.reports.captions import caption
from engine.reports.drawing import MACHINE, PEOPLE, SERIES
from engine.reports.exhibits import Estimate, Exhibit, Plot, ReportColumn, ReportRow, ReportTable
from engine.reports.plots import Curve

FAMILIES = {
    "acoustic": ("acoustic-fused", "gmm-", "ivector"),
    "ACCDIST": ("accdist-weighted", "accdist-svm", "accdist-"),
    "encoder": ("unit-embedding", "embedding", "aligned-embedding"),
    "prosodic": ("prosody",),
    "phonotactic": ("phonotactic-fused", "prlm-"),
}
"""How the names of each family's systems begin. The first that is present draws its line, for
as many families as there are colours."""
MATCHED, MISMATCHED = "matched to each condition", "trained on clear speech"

_COLOURS = (MACHINE, *(colour for colour in SERIES if colour not in (MACHINE, PEOPLE)))


@dataclass(frozen=True)
class Judge:
    """The listeners or a system, with what `engine.comparison.curves.curve` gives for them."""

    name: str
    curve: Mapping[str, Any]
    training: str = ""
    """MATCHED or MISMATCHED. Empty for listeners, and for a system of which neither is known."""
    marks: Sequence[str] = ()
    colour: str = ""
    """Empty if it has no line in the figures."""

    def estimate(self, measure: str, name: str) -> Estimate:
        found = self.curve[measure].get(name, {})
        return Estimate(found.get("value"), found.get("interval"))


def line_colours(systems: Collection[str], best: str | None) -> dict[str, str]:
    """The systems that get a line: the best and one of each family, chosen without their scores."""
    chosen = [best] if best else []
    for beginnings in FAMILIES.values():
        chosen += [name for start in beginnings for name in systems if name.startswith(start)][:1]
    every_beginning = tuple(start for beginnings in FAMILIES.values() for start in beginnings)
    chosen += [n for n in systems if not (n.startswith(every_beginning) or "fused" in n)]
    return dict(zip(dict.fromkeys(chosen), _COLOURS, strict=False))


def condition_exhibits(
    levels: Sequence[Level], judges: Sequence[Judge], guessing: float, noun: str
) -> list[Exhibit]:
    """`noun` is what one answer of a system is given to: a clip or a recording."""
    exhibits: list[Exhibit] = [*_figures("conditions", "Accuracy", levels, judges, guessing, noun)]
    for number, (name, members) in enumerate(series_in(levels).items(), 1):
        series = [levels[index] for index in members]
        exhibits += _figures(f"series-{number}", f"Series “{name}”", series, judges, guessing, noun)
    exhibits.append(_accuracy_table(levels, judges, noun))
    if levels[1:]:
        exhibits.append(_cost_table(levels, judges))
    if series_in(levels):
        exhibits.append(_threshold_table(levels, judges))
    return exhibits


def _figures(
    name: str,
    title: str,
    levels: Sequence[Level],
    judges: Sequence[Judge],
    guessing: float,
    noun: str,
) -> list[Plot]:
    """One figure for each kind of training. The listeners are in both."""
    one_series = name != "conditions"
    steps = [f"{x.value:g}".replace("-", "−") if one_series else x.name for x in levels]
    axis = SERIES_AXES[levels[0].varied] if one_series else "Condition"
    present = {judge.training for judge in judges}
    figures = []
    for training in [kind for kind in (MATCHED, MISMATCHED) if kind in present] or [""]:
        shown = [judge for judge in judges if judge.colour and judge.training in ("", training)]
        systems = [judge for judge in shown if judge.colour != PEOPLE]
        if len(systems) == 2 and systems[0].curve == systems[1].curve:
            # There is one family of systems, whose line would only hide the machine's.
            shown = [judge for judge in shown if judge.colour in (MACHINE, PEOPLE)]
        most = [max(_clips(judge, level) for judge in judges) for level in levels]
        curves = [line for judge in shown if (line := _line(judge, levels, most, noun))]
        estimates = (judge.estimate("accuracy", level.name) for judge in shown for level in levels)
        note = caption(
            plots.lines_note(estimates, "Upright lines"),
            f"The dashed line is guessing. A point needs answers to half the {noun}s.",
        )
        about = f"systems {training}" if training else ""
        drawing = plots.trend(
            curves, steps, "\n".join([axis, about.capitalize()]).strip(), guessing
        )
        suffix = "-trained-on-clear" if training == MISMATCHED else ""
        figures.append(Plot(name + suffix, ": ".join(filter(None, [title, about])), note, drawing))
    return figures


def _clips(judge: Judge, level: Level) -> int:
    return int(judge.curve["accuracy"][level.name]["clips"])


def _line(judge: Judge, levels: Sequence[Level], most: Sequence[int], noun: str) -> Curve | None:
    """`most` is each level's number of clips. The few that an aligner survives would mislead."""
    drawn = [x for x, count in zip(levels, most, strict=True) if 2 * _clips(judge, x) >= count]
    points = [
        judge.estimate("accuracy", x.name) if x in drawn else Estimate(None, None) for x in levels
    ]
    if all(point.value is None for point in points):
        return None
    shares = [float("nan") if point.value is None else point.value for point in points]
    counts = {_clips(judge, level) for level in drawn} - {0}
    size = " to ".join(f"{count:,}" for count in sorted({min(counts), max(counts)}))
    name = f"{judge.name} ({', '.join([*judge.marks, f'{size} {noun}s'])})"
    return Curve(name, range(len(levels)), shares, judge.colour, [p.interval for p in points])


def _row(judge: Judge, cells: Sequence[Any]) -> ReportRow:
    tags = [*judge.marks, *filter(None, [judge.training])]
    return ReportRow([judge.name, *cells], tags, "strong" if judge.colour == PEOPLE else "")


def _accuracy_table(levels: Sequence[Level], judges: Sequence[Judge], noun: str) -> ReportTable:
    columns = [ReportColumn("Judge")]
    for level in levels:
        columns += [ReportColumn(level.name, "percent"), ReportColumn(f"{level.name}, n", "count")]
    rows = []
    for judge in judges:
        cells: list[Any] = []
        for level in levels:
            cells += [judge.estimate("accuracy", level.name), _clips(judge, level)]
        rows.append(_row(judge, cells))
    note = f"Each {noun} counts once, and n counts {noun}s. In brackets are any 95% intervals."
    return ReportTable("by-condition", "Accuracy under each condition", note, columns, rows)


def _cost_table(levels: Sequence[Level], judges: Sequence[Judge]) -> ReportTable:
    base = levels[baseline(levels)]
    others = [level.name for level in levels if level is not base]
    rows = [_row(judge, [judge.estimate("cost", name) for name in others]) for judge in judges]
    note = (
        f"Accuracy in “{base.name}” minus accuracy under the condition, so a positive cost is a "
        "loss. The 95% intervals are paired: a speaker or listener is resampled in both at once."
    )
    columns = [ReportColumn("Judge"), *(ReportColumn(name, "points") for name in others)]
    return ReportTable("condition-costs", "What each condition costs", note, columns, rows)


def _threshold_table(levels: Sequence[Level], judges: Sequence[Judge]) -> ReportTable:
    series = {name: levels[members[0]].varied for name, members in series_in(levels).items()}
    rows = [
        _row(judge, [judge.estimate("thresholds", name) for name in series]) for judge in judges
    ]
    has_clear = any(level.description == CLEAR for level in levels)
    note = (
        "The value at which accuracy is halfway between guessing and the judge's own accuracy "
        f"{'in clear speech' if has_clear else 'at the easiest value'}, with any 95% interval. "
        "A dash means that the series does not cross that point."
    )
    columns = [ReportColumn("Judge")]
    columns += [ReportColumn(f"{name}: {SERIES_AXES[x]}", "measure") for name, x in series.items()]
    return ReportTable("thresholds", "Thresholds", note, columns, rows)
