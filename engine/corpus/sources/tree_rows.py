"""The rows of a tree of folders, with what the user should know of its speakers and labels."""

from collections import defaultdict
from collections.abc import Iterator

from engine.corpus import cells
from engine.corpus.layout import option
from engine.corpus.mapped import MappedFile
from engine.corpus.sources.headings import LABEL
from engine.corpus.sources.side_tables import SideTable
from engine.corpus.sources.source import Findings
from engine.corpus.table_kinds import matching
from engine.corpus.tables import Row, quoted_list

LABEL_FOLDER = "label_folder"
"""The column that holds the name of the folder above each speaker's."""


def tree_rows(file: MappedFile, findings: Findings, *, speakers: SideTable | None) -> Iterator[Row]:
    """Speakers whom their table gives no label are one problem, not one for each of their files."""
    labels, odd_sexes = defaultdict(set), set()
    for row in file.rows():
        labels[row.cells["speaker"]].add(row.cells["label"])
        try:
            cells.sex(row.cells.get("sex", ""))
        except ValueError:
            odd_sexes.add(row.cells.pop("sex"))
        if row.cells["label"] or not speakers:
            yield row
    if speakers and (unlabelled := [name for name, own in labels.items() if "" in own]):
        findings.problems.append(
            f"{speakers.path.name} gives no label for {quoted_list(unlabelled)}; add theirs, or "
            "choose the labels to use with --rows label=VALUE"
        )
    if shared := sorted(speaker for speaker, own in labels.items() if len(own - {""}) > 1):
        findings.notes.append(
            f"speaker folders of the same name under several labels, such as {shared[0]!r}, count "
            "as one person; if they are different people, give the folders different names"
        )
    if odd_sexes:
        findings.notes.append(
            f"the sexes {quoted_list(sorted(odd_sexes))} are not understood, and count as unknown; "
            "write female, male or other"
        )
    headings = file.layout.headings
    others = matching([LABEL.name, *LABEL.usual], headings.index)
    if others and file.layout.columns["label"] == LABEL_FOLDER:
        findings.notes.append(
            "the labels are the folders; to use the table's instead, give "
            + option("column", "label", headings.shown[others[0]])
        )
