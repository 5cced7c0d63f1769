"""The section of an experiment's report on the flag for unfamiliar speech."""

from engine.core.wording import counted, percent
from engine.experiments.results import FamiliarityResults, Results
from engine.reports.exhibits import ReportColumn, ReportRow, ReportTable, Section
from engine.scoring.familiarity import FLAGGED_SHARE


def familiarity(results: Results) -> Section | None:
    if not (measured := results.familiarity):
        return None
    table = ReportTable(
        "left-out-labels",
        "Each label left out in turn",
        "A model was trained without the label, and given its recordings beside one fold of the "
        "others'. The area under the ROC is 1 if all of the label's were less familiar, and 0.5 "
        "by chance.",
        [
            ReportColumn("Label left out"),
            ReportColumn("Area under the ROC", "number"),
            *(ReportColumn(name, "count") for name in ("Left-out recordings", "Left-out flagged")),
            *(ReportColumn(name, "count") for name in ("Other recordings", "Others flagged")),
        ],
        [
            ReportRow([label, run.auc, *dict(run.unknown).values(), *dict(run.known).values()])
            for label, run in measured.left_out.items()
        ],
    )
    text = [familiarity_summary(measured)]
    if table.empty and len(results.labels) > 2 and results.protocol.name != "trained-model":
        text.append(
            "To measure how well the flag finds a label that the model lacks, set "
            "protocol.leave_labels_out = true in the recipe."
        )
    tables = [] if table.empty else [table]
    return Section("familiarity", "Does it know when not to answer?", tables, text=text)


def familiarity_summary(measured: FamiliarityResults) -> str:
    text = (
        f"{measured.flagged:,} of {counted(measured.recordings, 'test recording')} would be "
        f"flagged as unfamiliar speech, "
        f"where about {percent(FLAGGED_SHARE, 0)} of speech like the training speakers' should be."
    )
    if measured.auc is None:
        return text
    return (
        f"{text} With each of {counted(len(measured.left_out), 'label')} left out of training in "
        f"turn, familiarity found it with a mean area under the ROC of {measured.auc:.2f}."
    )
