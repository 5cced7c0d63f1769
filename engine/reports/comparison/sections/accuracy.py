"""The sections on accuracy: every judge's, and the machine's against individual listeners."""

from collections.abc import Sequence

from engine.comparison.accuracy import MIN_JUDGEMENTS_EACH
from engine.core.wording import counted, percent
from engine.reports import plots
from engine.reports.captions import caption, that_apply
from engine.reports.comparison.sections import comparison_plots
from engine.reports.comparison.sections.summary_view import Summary, SummaryView, columns, measured
from engine.reports.drawing import MACHINE, PEOPLE
from engine.reports.exhibits import Cell, Estimate, Plot, ReportRow, ReportTable, Section
from engine.reports.marks import best_without_encoder, marked, marks, marks_note, stated
from engine.reports.plots import Curve, Dot

_MIN_INDIVIDUALS = 3
_BAND = (
    "The band is the listeners' interval. Two intervals can overlap although the paired difference "
    "is clear, so judge a difference by the table."
)


def accuracy(view: SummaryView) -> Section:
    uneven = view.counts["least_a_clip"] < view.counts["most_a_clip"]
    who = "Listeners, by clip" if uneven else "Listeners"
    by_clip = Dot(who, Estimate(**view.listeners["accuracy_by_clip"]), PEOPLE, view.counts["clips"])
    dots = [by_clip] + [
        Dot(marked(name, system), measured(system, "accuracy"), count=system["answers"])
        for name, system in view.systems.items()
    ]
    dots = dots if view.has_enough else []
    band = _BAND if dots and by_clip.estimate.interval else ""
    note = caption("Each n counts clips.", plots.lines_note(dot.estimate for dot in dots), band)
    chance = "chance", view.summary["chance"]["accuracy"]
    drawing = plots.dots(dots, "Accuracy, %", line=chance, band=by_clip)
    plot, text = Plot("accuracy-plot", "Accuracy", note, drawing), []
    answered = {name: system for name, system in view.systems.items() if system["answers"]}
    if name := best_without_encoder(answered):
        score, clips = stated(measured(answered[name], "accuracy")), answered[name]["answers"]
        text = [f"Without a pretrained encoder, {name} scores {score} on {counted(clips, 'clip')}."]
    table = _table(view, uneven)
    return Section("accuracies", "Listeners and every system", [table, plot, *_det(view)], text)


def individuals(view: SummaryView) -> Section:
    machine, vote = view.machine, Estimate(**view.listeners["majority"]["accuracy"])
    shares = [listener["accuracy"] for listener in view.listeners["individuals"]]
    shown, clips = len(shares) >= _MIN_INDIVIDUALS, counted(view.counts["clips"], "clip")
    lines = [(view.machine_name, machine["accuracy"], MACHINE)] if machine else []
    lines.append(("majority vote", vote.value, PEOPLE))
    plot = Plot(
        "individuals",
        "Each listener's accuracy",
        f"Listeners with at least {MIN_JUDGEMENTS_EACH} judgements. Some heard easier clips than "
        "others by chance, so the best listeners look better than they are.",
        comparison_plots.individuals(shares, lines) if shown else None,
    )
    rows = []
    for name, system in view.systems.items():
        cells = [name, *system["standing"].values(), Estimate(**system["advantage_over_majority"])]
        style = "strong" if system is machine else ""
        origin = [mark for mark in marks(system) if mark in ("outside", "custom")]
        rows.append(ReportRow(cells, [*origin, *_coverage_tags(view, system)], style))
    header = columns("text", "System") + columns("count", "Beats", "Ties", "Loses to")
    header += columns("points", "Minus the vote")
    note = (
        "A system is compared with each listener on that listener's own clips. The vote is each "
        "clip's commonest answer, with ties sharing the credit; it improves with more judgements "
        f"of a clip. It covers {clips}."
    )
    title = "Against individual listeners and their majority vote"
    tables = [view.table("standing", title, note, header, rows, shown=shown)] if machine else []
    text = []
    if machine and shown:
        standing = machine["standing"]
        text.append(
            f"On their own clips, {view.machine_name} did better than {standing['beats']:,} of "
            f"{counted(len(shares), 'listener')}, as well as {standing['ties']:,} and worse than "
            f"{standing['loses_to']:,}. The listeners' majority vote scores {stated(vote)} on "
            f"{clips}."
        )
    return Section("among", "The machine among the listeners", [plot, *tables], text)


def _coverage_tags(view: SummaryView, system: Summary) -> list[str]:
    """A tag for a system that did not answer every clip."""
    answered, judged = system["answered"], view.counts["judged_clips"]
    return [f"answered {answered:,} of {judged:,}"] if answered < judged else []


def _table(view: SummaryView, uneven: bool) -> ReportTable:
    def cells(judge: Summary) -> list[Cell]:
        shares = measured(judge, "accuracy"), judge["chance"]["accuracy"], measured(judge, "uar")
        eer = measured(judge, "eer") if view.has_enough else None
        return [judge["correct"], judge["answers"], *shares, eer]

    def row_by_clip(name: str, accuracy: Summary, uar: Summary | None = None) -> ReportRow:
        chance = view.summary["chance"]["accuracy"]
        shares = Estimate(**accuracy), chance, Estimate(**uar) if uar else None
        return ReportRow([name, None, view.counts["clips"], *shares, None, None])

    rows = [ReportRow(["Listeners", *cells(view.listeners), None], style="strong")]
    if uneven:
        rows.append(row_by_clip("Listeners, by clip", view.listeners["accuracy_by_clip"]))
    if view.counts["most_a_clip"] > 1:
        rows.append(row_by_clip("Majority vote", **view.listeners["majority"]))
    for number, (name, system) in enumerate(view.systems.items()):
        tags = [*marks(system), *_coverage_tags(view, system)]
        style = " ".join(that_apply({"strong": system is view.machine, "ruled": number == 0}))
        rows.append(ReportRow([name, *cells(system), Estimate(**system["advantage"])], tags, style))
    rows = rows if view.counts["judgements"] else []
    header = columns("text", "Judge") + columns("count", "Right", "Of")
    header += columns("percent", "Accuracy", "Chance", "UAR", "EER")
    header += columns("points", "Minus listeners")
    note = _table_note(view, rows, uneven)
    return view.table("accuracy", "Accuracy on the same clips", note, header, rows, shown=True)


def _table_note(view: SummaryView, rows: Sequence[ReportRow], uneven: bool) -> str:
    counts, systems, guessing = view.counts, view.systems, view.summary["chance"]["uar"]
    ranged = any(isinstance(cell, Estimate) and cell.interval for row in rows for cell in row.cells)
    paired = any(system["advantage"]["interval"] for system in systems.values())
    sentences = {
        "In brackets are 95% intervals that resample speakers, and listeners too where their "
        "judgements are pooled.": ranged,
        "Chance is the accuracy of always giving the label that is commonest in that row.": True,
        f"UAR is the mean of the labels' recalls, where guessing gives {percent(guessing)}, and "
        "EER the equal error rate, where it gives 50%.": guessing,
        "UAR and EER are undefined, since the clips have only one label.": rows and not guessing,
        f"Clips were judged between {counts['least_a_clip']:,} and {counts['most_a_clip']:,} "
        "times; “by clip” counts each once, as a system does.": uneven,
        "The last column is a system's accuracy minus the listeners', paired by clip.": systems,
        "There, an interval that spans zero shows no clear difference.": paired,
    }
    return caption(*that_apply(sentences), marks_note(rows))


def _det(view: SummaryView) -> list[Plot]:
    if len(labels := view.summary["labels"]) != 2:
        return []
    judges = ("Listeners", view.listeners, PEOPLE), (view.machine_name, view.machine, MACHINE)
    curves = []
    for name, judge, colour in judges:
        if judge and judge["det"] and view.has_enough:
            x, y, n = judge["det"]["false_alarm"], judge["det"]["miss"], judge["eer_answers"]
            curves.append(
                Curve(marked(name, judge), x, y, colour, marked=colour == PEOPLE, count=n)
            )
    people = (
        "The listeners' points come from moving a threshold along their confidence ratings, pooled."
        if view.listeners["det"]
        else "Listeners have a curve only where they rated their confidence."
    )
    note = (
        f"Detecting “{view.name_of(labels[0])}”. {people} Nearer the lower left is better, and a "
        "judge with almost no errors lies outside the axes."
    )
    return [Plot("det", "Detection error trade-off", note, plots.det(curves))]
