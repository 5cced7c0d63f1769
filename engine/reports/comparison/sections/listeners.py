"""The thesis's questions about listeners: who does well, and which cues they use."""

from engine.core.wording import counted
from engine.reports import plots
from engine.reports.captions import caption
from engine.reports.comparison.sections import comparison_plots
from engine.reports.comparison.sections.common import Summary, has_enough
from engine.reports.drawing import PEOPLE
from engine.reports.exhibits import (
    Estimate,
    Exhibit,
    Plot,
    ReportColumn,
    ReportRow,
    ReportTable,
    Section,
)
from engine.reports.plots import Dot

_CONTRASTS = {
    "by_lived_in": {"yes": "Has lived there", "no": "Has not lived there"},
    "by_familiar": {"yes": "Knows the accent", "no": "Does not know it"},
    "by_condition": {"practice": "With practice", "no-practice": "Without practice"},
    "by_position": {"later": "Second half of the test", "earlier": "First half of the test"},
}
_ACQUAINTANCE = (
    "Residence and familiarity are the listeners' own reports about the clip's true label. A "
    "label that is both well known and easy widens those differences."
)


def experience(summary: Summary) -> Section | None:
    asked = {key: summary["listeners"][key] for key in _CONTRASTS if summary["listeners"][key]}
    if not asked:
        return None
    rows, dots = [], []
    for key, contrast in asked.items() if has_enough(summary) else ():
        for number, (group, result) in enumerate(contrast["groups"].items()):
            name, accuracy = _CONTRASTS[key].get(group, group), Estimate(**result["accuracy"])
            difference = Estimate(**contrast["difference"]) if number == 0 else ""
            cells = [name, result["listeners"], result["judgements"], accuracy, difference]
            rows.append(ReportRow(cells, style="ruled" if number == 0 else ""))
            dots.append(Dot(name, accuracy, PEOPLE, result["judgements"]))
    table = ReportTable(
        "experience",
        "Accuracy by experience",
        caption(
            "The difference is a row minus the one below it.",
            _ACQUAINTANCE if asked.keys() & {"by_lived_in", "by_familiar"} else "",
            "The halves show learning or fatigue during the test."
            if "by_position" in asked
            else "",
        ),
        [
            ReportColumn("Listener"),
            *(ReportColumn(name, "count") for name in ("Listeners", "Judgements")),
            ReportColumn("Accuracy", "percent"),
            ReportColumn("Difference", "points"),
        ],
        rows,
    )
    chance = "chance", summary["listeners"]["chance"]["accuracy"]
    plot = Plot(
        "experience-plot",
        "Accuracy by experience, with chance",
        caption("Each n counts judgements.", plots.lines_note(d.estimate for d in dots)),
        plots.dots(dots, "Listeners' accuracy, %", line=chance),
    )
    return Section("experience", "Does experience help?", [table, plot])


def impressions(summary: Summary) -> Section | None:
    people = summary["listeners"]
    exhibits: list[Exhibit] = []
    if people["cues"]:
        rows = [
            ReportRow(
                [
                    cue,
                    result["judgements"],
                    Estimate(**result["share"]),
                    Estimate(**result["accuracy"]),
                ]
            )
            for cue, result in people["cues"].items()
            if has_enough(summary)
        ]
        asked = next(iter(people["cues"].values()))["of"]
        note = (
            f"Shares are of {counted(asked, 'judgement')}. They need not add up to 100, since a "
            "judgement can name several cues. Accuracy is that of the judgements with the cue."
        )
        shares = [ReportColumn(name, "percent") for name in ("Share", "Accuracy")]
        columns = [ReportColumn("Cue"), ReportColumn("Judgements", "count"), *shares]
        exhibits.append(ReportTable("cues", "Cues reported", note, columns, rows))
    if sexes := people["sex_estimates"]:
        row = ReportRow(["Gender", sexes["judgements"], Estimate(**sexes["accuracy"])])
        note = "How often a guess of female or male matches the speaker's sex in the corpus."
        columns = [
            ReportColumn("Guess"),
            ReportColumn("Judgements", "count"),
            ReportColumn("Right", "percent"),
        ]
        exhibits.append(
            ReportTable(
                "gender",
                "The speaker's gender",
                note,
                columns,
                [row] if has_enough(summary) else [],
            )
        )
    if ages := people["age_estimates"]:
        exhibits += _ages(ages, has_enough(summary))
    return Section("impressions", "What else listeners heard", exhibits) if exhibits else None


def _ages(ages: Summary, shown: bool) -> list[Exhibit]:
    errors = [Estimate(**ages[key]) for key in ("absolute_error", "bias")]
    table = ReportTable(
        "age",
        "The speaker's age",
        "In years. A negative bias means that speakers are taken for younger than they are.",
        [
            ReportColumn("Guess"),
            ReportColumn("Judgements", "count"),
            *(ReportColumn(name, "years") for name in ("Mean absolute error", "Bias")),
        ],
        [ReportRow(["Age", ages["judgements"], *errors])] if shown else [],
    )
    plot = Plot(
        "age-plot",
        "Guessed against true age",
        "A point is a clip's mean guess. On the diagonal it is right.",
        comparison_plots.ages(ages["ages"], ages["mean_guesses"]) if shown else None,
    )
    return [table, plot]
