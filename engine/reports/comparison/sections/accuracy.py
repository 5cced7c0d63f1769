"""Who is right more often: the table of all accuracies, and the machine among the listeners."""

from collections.abc import Sequence

from engine.comparison.accuracy import MIN_JUDGEMENTS_EACH
from engine.core.wording import counted, percent
from engine.reports import plots
from engine.reports.captions import caption
from engine.reports.comparison.sections import comparison_plots
from engine.reports.comparison.sections.common import Namer, Summary, enough, machine_of, measured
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


def accuracy(found: Summary, name_of: Namer) -> Section:
    people, systems, counts = found["listeners"], found["systems"], found["counts"]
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
    dots = dots if enough(found) else []
    plot = Plot(
        "accuracy-plot",
        "Accuracy",
        caption(
            "Each n counts clips.",
            plots.lines_note(dot.estimate for dot in dots),
            _BAND if dots and by_clip.estimate.interval else "",
        ),
        plots.dots(dots, "Accuracy, %", line=("chance", found["chance"]["accuracy"]), band=by_clip),
    )
    text = []
    if found["counts"]["judgements"] and (unaided := best_unaided(_that_answered(systems))):
        own = systems[unaided]
        text.append(
            f"Without a pretrained encoder, {unaided} scores {stated(measured(own, 'accuracy'))} "
            f"on {counted(own['answers'], 'clip')}."
        )
    exhibits: list[Exhibit] = [_table(found, uneven), plot, *_det(found, name_of)]
    return Section("accuracies", "Listeners and every system", exhibits, text)


def individuals(found: Summary) -> Section:
    people, machine = found["listeners"], machine_of(found)
    shares = [each["accuracy"] for each in people["individuals"]]
    shown = len(shares) >= _MIN_INDIVIDUALS
    lines = [(found["machine"], machine["accuracy"], MACHINE)] if machine else []
    lines.append(("majority vote", people["majority"]["accuracy"]["value"], PEOPLE))
    plot = Plot(
        "individuals",
        "Each listener's accuracy",
        f"Those with at least {MIN_JUDGEMENTS_EACH} judgements. Part of the spread is luck in the "
        "clips that each was dealt, so the best listeners look better than they are.",
        comparison_plots.individuals(shares, lines) if shown else None,
    )
    table = ReportTable(
        "standing",
        "Against single listeners and their vote",
        "A system is set against each listener on that listener's own clips. The vote is each "
        "clip's commonest answer, with ties sharing the credit; it improves with more judgements "
        f"of a clip. It is taken on {counted(found['counts']['clips'], 'clip')}.",
        [
            ReportColumn("System"),
            *(ReportColumn(name, "count") for name in ("Beats", "Ties", "Loses to")),
            ReportColumn("Minus the vote", "points"),
        ],
        [
            ReportRow(
                [name, *own["standing"].values(), Estimate(**own["advantage_over_majority"])],
                _passes(found, own),
                "strong" if name == found["machine"] else "",
            )
            for name, own in found["systems"].items()
            if shown
        ],
    )
    text = []
    if machine and shown:
        standing = machine["standing"]
        text.append(
            f"On their own clips, {found['machine']} did better than {standing['beats']:,} of "
            f"{counted(len(shares), 'listener')}, as well as {standing['ties']:,} and worse than "
            f"{standing['loses_to']:,}. The listeners' majority vote scores "
            f"{stated(Estimate(**people['majority']['accuracy']))} on "
            f"{counted(found['counts']['clips'], 'clip')}."
        )
    exhibits: list[Exhibit] = [plot, table] if machine else [plot]
    return Section("among", "The machine among the listeners", exhibits, text)


def _passes(found: Summary, system: Summary) -> list[str]:
    """A tag for a system that passed over some of the clips."""
    answered, judged = system["answered"], found["counts"]["judged_clips"]
    return [f"answered {answered:,} of {judged:,}"] if answered < judged else []


def _that_answered(systems: Summary) -> Summary:
    return {name: system for name, system in systems.items() if system["answers"]}


def _table(found: Summary, uneven: bool) -> ReportTable:
    people, counts, chance = found["listeners"], found["counts"], found["chance"]

    def cells(side: Summary) -> list[Cell]:
        eer = measured(side, "eer") if enough(found) else None
        shares = measured(side, "accuracy"), side["chance"]["accuracy"], measured(side, "uar"), eer
        return [side["correct"], side["answers"], *shares]

    def of_clips(name: str, accuracy: Summary, uar: Summary | None = None) -> ReportRow:
        shares = Estimate(**accuracy), chance["accuracy"], Estimate(**uar) if uar else None
        return ReportRow([name, None, counts["clips"], *shares, None, None])

    rows = [ReportRow(["Listeners", *cells(people), None], style="strong")]
    if uneven:
        rows.append(of_clips("Listeners, by clip", people["accuracy_by_clip"]))
    if counts["most_a_clip"] > 1:
        rows.append(of_clips("Majority vote", **people["majority"]))
    for number, (name, system) in enumerate(found["systems"].items()):
        tags = [*marks(system), *_passes(found, system)]
        styles = {"strong": name == found["machine"], "ruled": number == 0}
        style = " ".join(style for style, applies in styles.items() if applies)
        rows.append(ReportRow([name, *cells(system), Estimate(**system["advantage"])], tags, style))
    rows = rows if counts["judgements"] else []
    return ReportTable(
        "accuracy",
        "Accuracy on the same clips",
        _table_note(found, rows, uneven),
        [
            ReportColumn("Judge"),
            *(ReportColumn(name, "count") for name in ("Right", "Of")),
            *(ReportColumn(name, "percent") for name in ("Accuracy", "Chance", "UAR", "EER")),
            ReportColumn("Minus listeners", "points"),
        ],
        rows,
    )


def _table_note(found: Summary, rows: Sequence[ReportRow], uneven: bool) -> str:
    counts, systems, guessing = found["counts"], found["systems"].values(), found["chance"]["uar"]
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
        marks_note(systems): marks_note(systems),
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def _det(found: Summary, name_of: Namer) -> list[Plot]:
    if len(found["labels"]) != 2:
        return []
    sides = (
        ("Listeners", found["listeners"], PEOPLE),
        (found["machine"], machine_of(found), MACHINE),
    )
    curves = [
        Curve(
            marked(name, side),
            side["det"]["false_alarm"],
            side["det"]["miss"],
            colour,
            marked=colour == PEOPLE,
            count=side["eer_answers"],
        )
        for name, side, colour in sides
        if side and side["det"] and enough(found)
    ]
    people = (
        "The listeners' points come from moving a threshold along their confidence ratings, pooled."
        if found["listeners"]["det"]
        else "Listeners have a curve only where they rated their confidence."
    )
    note = (
        f"Detecting “{name_of(found['labels'][0])}”. {people} Nearer the lower left is better, "
        "and a side with almost no errors lies outside the axes."
    )
    return [Plot("det", "Detection error trade-off", note, plots.det(curves))]
