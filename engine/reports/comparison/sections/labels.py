"""Label by label and clip by clip: what each side finds hard."""

from collections.abc import Callable

from engine.reports.comparison.inputs import ComparisonInputs
from engine.reports.comparison.sections import comparison_plots
from engine.reports.comparison.sections.common import Namer, Summary, enough, machine_of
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


def confusions(found: Summary, name_of: Namer) -> Section:
    sides = [("listeners", "Listeners", found["listeners"], PEOPLE)]
    if machine := machine_of(found):
        sides.append(("machine", found["machine"], machine, MACHINE))
    trees = [side["dendrogram"] for _, _, side, _ in sides if side["dendrogram"]]
    most = max((merge[2] for tree in trees for merge in tree["merges"]), default=0)

    def tree_of(name: str, side: Summary, colour: str) -> Drawing:
        tree, who = side["dendrogram"], f"{name} (n = {side['answers']:,})"
        return comparison_plots.dendrogram(
            tree, list(map(name_of, tree["labels"])), most, colour, who
        )

    exhibits: list[Exhibit] = [
        Plot(
            f"dendrogram-{key}",
            f"Labels confused by {name if key == 'machine' else key}",
            "Labels that join near their names are often taken for each other. The rate is the "
            "mean of the two directions, with average linkage.",
            tree_of(name, side, colour) if enough(found) else None,
        )
        for key, name, side, colour in sides
        if len(found["labels"]) > 2 and (side["dendrogram"] or not enough(found))
    ]
    whose = ["Listeners'", "Machine's"][: len(sides)]
    table = ReportTable(
        "by-label",
        "Each label",
        "Recall is how often a label is recognised. d′ also counts how often it is given wrongly, "
        "so a favourite guess earns nothing: 0 is no sensitivity and 2 is good.",
        [
            ReportColumn("Label"),
            ReportColumn("Judgements", "count"),
            *(ReportColumn(f"{who} recall", "percent") for who in whose),
            *(ReportColumn(f"{who} d′", "number") for who in whose),
            *(ReportColumn("Machine's clips", "count") for _ in sides[1:]),
        ],
        [
            ReportRow(
                [
                    name_of(label),
                    own["answers"],
                    *(
                        Estimate(**side["by_label"][label][measure])
                        for measure in ("recall", "d_prime")
                        for _, _, side, _ in sides
                    ),
                    *(side["by_label"][label]["answers"] for _, _, side, _ in sides[1:]),
                ]
            )
            for label, own in found["listeners"]["by_label"].items()
            if enough(found)
        ],
    )
    return Section("labels", "Which labels are confused?", [*exhibits, table])


def disagreements(
    found: Summary, inputs: ComparisonInputs, link: Callable[[str], str]
) -> Section | None:
    if not found["disagreements"]:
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
            side.replace("_", "-"),
            titles[side],
            "The widest gaps come first, and many judgements count for more than few.",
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
                if enough(found)
            ],
        )
        for side, clips in found["disagreements"].items()
        if clips or not enough(found)
    ]
    text = [] if tables else ["No clip is right on one side and mostly wrong on the other."]
    return Section("disagreements", "Where they disagree most", tables, text)
