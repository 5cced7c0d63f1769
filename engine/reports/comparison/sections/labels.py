"""The sections on which labels are confused, and on the clips where the judges disagree."""

from collections.abc import Callable

from engine.reports.comparison.sections import comparison_plots
from engine.reports.comparison.sections.summary_view import Summary, SummaryView, columns
from engine.reports.drawing import MACHINE, PEOPLE
from engine.reports.exhibits import Estimate, Plot, ReportRow, ReportTable, Section

_DENDROGRAM_NOTE = (
    "Labels that join near their names are often taken for each other. The rate is the mean of the "
    "two directions, with average linkage."
)
_WINNERS = {
    "machine_right": "The machine is right and most listeners are wrong",
    "listeners_right": "Most listeners are right and the machine is wrong",
}


def confusions(view: SummaryView) -> Section:
    judges = {"listeners": view.listeners} | ({"machine": view.machine} if view.machine else {})
    trees = [judge["dendrogram"] for judge in judges.values() if judge["dendrogram"]]
    most = max((merge[2] for tree in trees for merge in tree["merges"]), default=0)
    figures = []
    for key, judge in judges.items() if len(view.summary["labels"]) > 2 else ():
        name, colour = (view.machine_name, MACHINE) if key == "machine" else ("Listeners", PEOPLE)
        drawing = None
        if view.has_enough:
            if not (tree := judge["dendrogram"]):
                continue
            names, who = (
                list(map(view.name_of, tree["labels"])),
                f"{name} (n = {judge['answers']:,})",
            )
            drawing = comparison_plots.dendrogram(tree, names, most, colour, who)
        title = f"Labels confused by {name if key == 'machine' else key}"
        figures.append(Plot(f"dendrogram-{key}", title, _DENDROGRAM_NOTE, drawing))
    table = _by_label(view, list(judges.values()))
    return Section("labels", "Which labels are confused?", [*figures, table])


def _by_label(view: SummaryView, judges: list[Summary]) -> ReportTable:
    whose = ["Listeners'", "Machine's"][: len(judges)]
    header = columns("text", "Label") + columns("count", "Judgements")
    header += columns("percent", *(f"{who} recall" for who in whose))
    header += columns("number", *(f"{who} d′" for who in whose))
    header += columns("count", "Machine's clips") if view.machine else []
    rows = []
    for label in view.listeners["by_label"]:
        results = [judge["by_label"][label] for judge in judges]
        judgements, *clips = (result["answers"] for result in results)
        measures = (Estimate(**result[key]) for key in ("recall", "d_prime") for result in results)
        rows.append(ReportRow([view.name_of(label), judgements, *measures, *clips]))
    note = (
        "Recall is how often a label is recognised. d′ also counts how often it is given wrongly, "
        "so guessing it often does not help: 0 is no sensitivity and 2 is good."
    )
    return view.table("by-label", "Recall and sensitivity by label", note, header, rows)


def disagreements(view: SummaryView, link: Callable[[str], str]) -> Section | None:
    """`link` gives the URL of a recording's page."""
    if not view.summary["disagreements"]:
        return None

    def row(clip: Summary) -> ReportRow:
        cells = [view.inputs.name_of_recording(clip["recording"]), view.name_of(clip["label"])]
        cells += [clip["correct"], clip["judgements"]]
        cells.append(", ".join(map(view.name_of, clip["commonest_answers"])))
        cells += [view.name_of(clip["machine_answer"]), clip["machine_probability"]]
        return ReportRow(cells, link=link(clip["recording"]))

    header = columns("text", "Clip", "Label") + columns("count", "Listeners right", "Of")
    header += columns("text", "They mostly said", "Machine said")
    header += columns("percent", "Its probability")
    note = "The largest disagreements come first. Clips with more judgements rank higher."
    tables = [
        view.table(winner.replace("_", "-"), _WINNERS[winner], note, header, map(row, clips))
        for winner, clips in view.summary["disagreements"].items()
        if clips or not view.has_enough
    ]
    text = [] if tables else ["No clip is right on one side and mostly wrong on the other."]
    return Section("disagreements", "Where they disagree most", tables, text)
