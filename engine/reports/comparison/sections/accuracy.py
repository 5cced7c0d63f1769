"""The sections on accuracy: every judge's, and the machine's against individual listeners."""

from collections.abc import Sequence

from engine.comparison.accuracy import MIN_JUDGEMENTS_EACH
from engine.core.wording import counted, percent
from engine.reports import plots
from engine.reports.captions import caption, that_apply
from engine.reports.comparison.sections import comparison_plots
from engine.reports.comparison.sections.common import (
    LabelNamer,
    Summary,
    has_enough,
    machine_summary,
    measured,
)
from engine.reports.drawing import MACHINE, PEOPLE
from engine.reports.exhibits import (
    Cell,
    Estimate,
    Exhibit,
    Plot,
    ReportColumn,
    ReportRow,
    ReportTable,
    Section,
)
from engine.reports.marks import best_unaided, marked, marks, marks_note, stated
from engine.reports.plots import Curve, Dot

_MIN_INDIVIDUALS = 3
_BAND = (
    "The band is the listeners' interval. Two intervals can overlap although the paired difference "
    "is clear, so judge a difference by the table."
)


def accuracy(summary: Summary, name_of: LabelNamer) -> Section:
    people, systems, counts = summary["listeners"], summary["systems"], summary["counts"]
    uneven = counts["least_a_clip"] < counts["most_a_clip"]
    by_clip = Dot(
        "Listeners, by clip" if uneven else "Listeners",
        Estimate(**people["accuracy_by_clip"]),
        PEOPLE,
        counts["clips"],
    )
    dots = [by_clip] + [
        Dot(marked(name, system), measured(system, "accuracy"), count=system["answers"])
        for name, system in systems.items()
    ]
    dots = dots if has_enough(summary) else []
    plot = Plot(
        "accuracy-plot",
        "Accuracy",
        caption(
            "Each n counts clips.",
            plots.lines_note(dot.estimate for dot in dots),
            _BAND if dots and by_clip.estimate.interval else "",
        ),
        plots.dots(
            dots, "Accuracy, %", line=("chance", summary["chance"]["accuracy"]), band=by_clip
        ),
    )
    text = []
    answered = {name: system for name, system in systems.items() if system["answers"]}
    if unaided := best_unaided(answered):
        system = systems[unaided]
        accuracy = measured(system, "accuracy")
        text.append(
            f"Without a pretrained encoder, {unaided} scores {stated(accuracy)} "
            f"on {counted(system['answers'], 'clip')}."
        )
    exhibits: list[Exhibit] = [_table(summary, uneven), plot, *_det(summary, name_of)]
    return Section("accuracies", "Listeners and every system", exhibits, text)


def individuals(summary: Summary) -> Section:
    people, machine = summary["listeners"], machine_summary(summary)
    shares = [listener["accuracy"] for listener in people["individuals"]]
    shown = len(shares) >= _MIN_INDIVIDUALS
    lines = [(summary["machine"], machine["accuracy"], MACHINE)] if machine else []
    lines.append(("majority vote", people["majority"]["accuracy"]["value"], PEOPLE))
    plot = Plot(
        "individuals",
        "Each listener's accuracy",
        f"Listeners with at least {MIN_JUDGEMENTS_EACH} judgements. Some heard easier clips than "
        "others by chance, so the best listeners look better than they are.",
        comparison_plots.individuals(shares, lines) if shown else None,
    )
    table = ReportTable(
        "standing",
        "Against individual listeners and their majority vote",
        "A system is compared with each listener on that listener's own clips. The vote is each "
        "clip's commonest answer, with ties sharing the credit; it improves with more judgements "
        f"of a clip. It covers {counted(summary['counts']['clips'], 'clip')}.",
        [
            ReportColumn("System"),
            *(ReportColumn(name, "count") for name in ("Beats", "Ties", "Loses to")),
            ReportColumn("Minus the vote", "points"),
        ],
        [
            ReportRow(
                [name, *system["standing"].values(), Estimate(**system["advantage_over_majority"])],
                _coverage_tags(summary, system),
                "strong" if name == summary["machine"] else "",
            )
            for name, system in summary["systems"].items()
            if shown
        ],
    )
    text = []
    if machine and shown:
        standing = machine["standing"]
        text.append(
            f"On their own clips, {summary['machine']} did better than {standing['beats']:,} of "
            f"{counted(len(shares), 'listener')}, as well as {standing['ties']:,} and worse than "
            f"{standing['loses_to']:,}. The listeners' majority vote scores "
            f"{stated(Estimate(**people['majority']['accuracy']))} on "
            f"{counted(summary['counts']['clips'], 'clip')}."
        )
    exhibits: list[Exhibit] = [plot, table] if machine else [plot]
    return Section("among", "The machine among the listeners", exhibits, text)


def _coverage_tags(summary: Summary, system: Summary) -> list[str]:
    """A tag for a system that did not answer every clip."""
    answered, judged = system["answered"], summary["counts"]["judged_clips"]
    return [f"answered {answered:,} of {judged:,}"] if answered < judged else []


def _table(summary: Summary, uneven: bool) -> ReportTable:
    people, counts, chance = summary["listeners"], summary["counts"], summary["chance"]

    def cells(judge: Summary) -> list[Cell]:
        eer = measured(judge, "eer") if has_enough(summary) else None
        shares = (
            measured(judge, "accuracy"),
            judge["chance"]["accuracy"],
            measured(judge, "uar"),
            eer,
        )
        return [judge["correct"], judge["answers"], *shares]

    def of_clips(name: str, accuracy: Summary, uar: Summary | None = None) -> ReportRow:
        shares = Estimate(**accuracy), chance["accuracy"], Estimate(**uar) if uar else None
        return ReportRow([name, None, counts["clips"], *shares, None, None])

    rows = [ReportRow(["Listeners", *cells(people), None], style="strong")]
    if uneven:
        rows.append(of_clips("Listeners, by clip", people["accuracy_by_clip"]))
    if counts["most_a_clip"] > 1:
        rows.append(of_clips("Majority vote", **people["majority"]))
    for number, (name, system) in enumerate(summary["systems"].items()):
        tags = [*marks(system), *_coverage_tags(summary, system)]
        styles = {"strong": name == summary["machine"], "ruled": number == 0}
        style = " ".join(that_apply(styles))
        rows.append(ReportRow([name, *cells(system), Estimate(**system["advantage"])], tags, style))
    rows = rows if counts["judgements"] else []
    return ReportTable(
        "accuracy",
        "Accuracy on the same clips",
        _table_note(summary, rows, uneven),
        [
            ReportColumn("Judge"),
            *(ReportColumn(name, "count") for name in ("Right", "Of")),
            *(ReportColumn(name, "percent") for name in ("Accuracy", "Chance", "UAR", "EER")),
            ReportColumn("Minus listeners", "points"),
        ],
        rows,
    )


def _table_note(summary: Summary, rows: Sequence[ReportRow], uneven: bool) -> str:
    counts, systems, guessing = (
        summary["counts"],
        summary["systems"].values(),
        summary["chance"]["uar"],
    )
    ranged = any(isinstance(cell, Estimate) and cell.interval for row in rows for cell in row.cells)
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
        "There, an interval that spans zero shows no clear difference.": any(
            system["advantage"]["interval"] for system in systems
        ),
    }
    return caption(*that_apply(sentences), marks_note(rows))


def _det(summary: Summary, name_of: LabelNamer) -> list[Plot]:
    if len(summary["labels"]) != 2:
        return []
    sides = (
        ("Listeners", summary["listeners"], PEOPLE),
        (summary["machine"], machine_summary(summary), MACHINE),
    )
    curves = [
        Curve(
            marked(name, judge),
            judge["det"]["false_alarm"],
            judge["det"]["miss"],
            colour,
            marked=colour == PEOPLE,
            count=judge["eer_answers"],
        )
        for name, judge, colour in sides
        if judge and judge["det"] and has_enough(summary)
    ]
    people = (
        "The listeners' points come from moving a threshold along their confidence ratings, pooled."
        if summary["listeners"]["det"]
        else "Listeners have a curve only where they rated their confidence."
    )
    note = (
        f"Detecting “{name_of(summary['labels'][0])}”. {people} Nearer the lower left is better, "
        "and a side with almost no errors lies outside the axes."
    )
    return [Plot("det", "Detection error trade-off", note, plots.det(curves))]
