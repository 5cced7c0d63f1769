"""The sections on which labels are confused, and on the clips where the judges disagree."""

from collections.abc import Callable

from engine.reports.comparison.inputs import ComparisonInputs
from engine.reports.comparison.sections import comparison_plots
from engine.reports.comparison.sections.common import (
    LabelNamer,
    Summary,
    has_enough,
    machine_summary,
)
from engine.reports.drawing import MACHINE, PEOPLE
from engine.reports.exhibits import (
    Drawing,
    Estimate,
    Exhibit,
    Plot,
    ReportColumn,
    ReportRow,
    ReportTable,
    Section,
)


def confusions(summary: Summary, name_of: LabelNamer) -> Section:
    judges = [("listeners", "Listeners", summary["listeners"], PEOPLE)]
    if machine := machine_summary(summary):
        judges.append(("machine", summary["machine"], machine, MACHINE))
    trees = [judge["dendrogram"] for _, _, judge, _ in judges if judge["dendrogram"]]
    most = max((merge[2] for tree in trees for merge in tree["merges"]), default=0)

    def tree_of(name: str, judge: Summary, colour: str) -> Drawing:
        tree, who = judge["dendrogram"], f"{name} (n = {judge['answers']:,})"
        return comparison_plots.dendrogram(
            tree, list(map(name_of, tree["labels"])), most, colour, who
        )

    exhibits: list[Exhibit] = [
        Plot(
            f"dendrogram-{key}",
            f"Labels confused by {name if key == 'machine' else key}",
            "Labels that join near their names are often taken for each other. The rate is the "
            "mean of the two directions, with average linkage.",
            tree_of(name, judge, colour) if has_enough(summary) else None,
        )
        for key, name, judge, colour in judges
        if len(summary["labels"]) > 2 and (judge["dendrogram"] or not has_enough(summary))
    ]
    whose = ["Listeners'", "Machine's"][: len(judges)]
    table = ReportTable(
        "by-label",
        "Recall and sensitivity by label",
        "Recall is how often a label is recognised. d′ also counts how often it is given wrongly, "
        "so guessing it often does not help: 0 is no sensitivity and 2 is good.",
        [
            ReportColumn("Label"),
            ReportColumn("Judgements", "count"),
            *(ReportColumn(f"{who} recall", "percent") for who in whose),
            *(ReportColumn(f"{who} d′", "number") for who in whose),
            *(ReportColumn("Machine's clips", "count") for _ in judges[1:]),
        ],
        [
            ReportRow(
                [
                    name_of(label),
                    by_label["answers"],
                    *(
                        Estimate(**judge["by_label"][label][measure])
                        for measure in ("recall", "d_prime")
                        for _, _, judge, _ in judges
                    ),
                    *(judge["by_label"][label]["answers"] for _, _, judge, _ in judges[1:]),
                ]
            )
            for label, by_label in summary["listeners"]["by_label"].items()
            if has_enough(summary)
        ],
    )
    return Section("labels", "Which labels are confused?", [*exhibits, table])


def disagreements(
    summary: Summary, inputs: ComparisonInputs, link: Callable[[str], str]
) -> Section | None:
    if not summary["disagreements"]:
        return None
    name_of = inputs.name_of
    titles = {
        "machine_right": "The machine is right and most listeners are wrong",
        "listeners_right": "Most listeners are right and the machine is wrong",
    }
    columns = [
        *map(ReportColumn, ("Clip", "Label")),
        *(ReportColumn(name, "count") for name in ("Listeners right", "Of")),
        *map(ReportColumn, ("They mostly said", "Machine said")),
        ReportColumn("Its probability", "percent"),
    ]
    tables = [
        ReportTable(
            winner.replace("_", "-"),
            titles[winner],
            "The largest disagreements come first. Clips with more judgements rank higher.",
            columns,
            [
                ReportRow(
                    [
                        inputs.name_of_recording(clip["recording"]),
                        name_of(clip["label"]),
                        clip["correct"],
                        clip["judgements"],
                        ", ".join(map(name_of, clip["commonest_answers"])),
                        name_of(clip["machine_answer"]),
                        clip["machine_probability"],
                    ],
                    link=link(clip["recording"]),
                )
                for clip in clips
                if has_enough(summary)
            ],
        )
        for winner, clips in summary["disagreements"].items()
        if clips or not has_enough(summary)
    ]
    text = [] if tables else ["No clip is right on one side and mostly wrong on the other."]
    return Section("disagreements", "Where they disagree most", tables, text)
