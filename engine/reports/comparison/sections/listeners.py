"""The thesis's questions about listeners: who does well, and which cues they use."""

from engine.core.wording import counted
from engine.reports import plots
from engine.reports.captions import caption
from engine.reports.comparison.sections import comparison_plots
from engine.reports.comparison.sections.summary_view import Summary, SummaryView, columns
from engine.reports.drawing import PEOPLE
from engine.reports.exhibits import Estimate, Exhibit, Plot, ReportRow, Section
from engine.reports.plots import Dot

_CONTRASTS = {
    "by_lived_in": {"yes": "Has lived there", "no": "Has not lived there"},
    "by_familiar": {"yes": "Knows the accent", "no": "Does not know it"},
    "by_condition": {"practice": "With practice", "no-practice": "Without practice"},
    "by_position": {"later": "Second half of the test", "earlier": "First half of the test"},
}
_ACQUAINTANCE = (
    "Residence and familiarity are the listeners' own reports about the clip's true label. A label "
    "that is both well known and easy widens those differences."
)


def experience(view: SummaryView) -> Section | None:
    if not (asked := {key: view.listeners[key] for key in _CONTRASTS if view.listeners[key]}):
        return None
    rows, dots = [], []
    for key, contrast in asked.items() if view.has_enough else ():
        for number, (group, result) in enumerate(contrast["groups"].items()):
            name, accuracy = _CONTRASTS[key].get(group, group), Estimate(**result["accuracy"])
            difference = Estimate(**contrast["difference"]) if number == 0 else ""
            cells = [name, result["listeners"], result["judgements"], accuracy, difference]
            rows.append(ReportRow(cells, style="ruled" if number == 0 else ""))
            dots.append(Dot(name, accuracy, PEOPLE, result["judgements"]))
    note = caption(
        "The difference is a row minus the one below it.",
        _ACQUAINTANCE if asked.keys() & {"by_lived_in", "by_familiar"} else "",
        "The halves show learning or fatigue during the test." if "by_position" in asked else "",
    )
    header = columns("text", "Listener") + columns("count", "Listeners", "Judgements")
    header += columns("percent", "Accuracy") + columns("points", "Difference")
    table = view.table("experience", "Accuracy by experience", note, header, rows)
    note = caption("Each n counts judgements.", plots.lines_note(dot.estimate for dot in dots))
    chance = "chance", view.listeners["chance"]["accuracy"]
    drawing = plots.dots(dots, "Listeners' accuracy, %", line=chance)
    plot = Plot("experience-plot", "Each group against chance", note, drawing)
    return Section("experience", "Does experience help?", [table, plot])


def impressions(view: SummaryView) -> Section | None:
    exhibits: list[Exhibit] = []
    if cues := view.listeners["cues"]:
        rows = (
            ReportRow(
                [name, cue["judgements"], Estimate(**cue["share"]), Estimate(**cue["accuracy"])]
            )
            for name, cue in cues.items()
        )
        asked = next(iter(cues.values()))["of"]
        note = (
            f"Shares are of {counted(asked, 'judgement')}. They need not add up to 100, since a "
            "judgement can name several cues. Accuracy is that of the judgements with the cue."
        )
        header = columns("text", "Cue") + columns("count", "Judgements")
        header += columns("percent", "Share", "Accuracy")
        exhibits.append(view.table("cues", "Cues reported", note, header, rows))
    if sexes := view.listeners["sex_estimates"]:
        row = ReportRow(["Gender", sexes["judgements"], Estimate(**sexes["accuracy"])])
        note = "How often a guess of female or male matches the speaker's sex in the corpus."
        header = columns("text", "Guess") + columns("count", "Judgements")
        header += columns("percent", "Right")
        exhibits.append(view.table("gender", "The speaker's gender", note, header, [row]))
    if ages := view.listeners["age_estimates"]:
        exhibits += _ages(view, ages)
    return Section("impressions", "What else listeners heard", exhibits) if exhibits else None


def _ages(view: SummaryView, ages: Summary) -> list[Exhibit]:
    errors = [Estimate(**ages[key]) for key in ("absolute_error", "bias")]
    row = ReportRow(["Age", ages["judgements"], *errors])
    header = columns("text", "Guess") + columns("count", "Judgements")
    header += columns("measure", "Mean absolute error", "Bias")
    note = "In years. A negative bias means that speakers are taken for younger than they are."
    table = view.table("age", "The speaker's age", note, header, [row])
    note = "A point is a clip's mean guess. On the diagonal it is right."
    drawing = comparison_plots.ages(ages["ages"], ages["mean_guesses"]) if view.has_enough else None
    return [table, Plot("age-plot", "Guessed against true age", note, drawing)]
