"""The schema and the rows of the manifest that is built from a tree of folders."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from engine.core.names import column_key, name_key
from engine.corpus import cells
from engine.corpus.sources.headings import LABEL, MANIFEST, SPEAKER
from engine.corpus.sources.side_tables import SideTable
from engine.corpus.sources.source import SourceMessages
from engine.formats.tables.layout import option
from engine.formats.tables.schema import Preset, TableSchema, matching_keys
from engine.formats.tables.table import Row, quoted_list
from engine.formats.tables.view import TableView

LABEL_FOLDER = "label_folder"
"""The column that holds the name of the folder above each speaker's."""
MICROPHONE_RANK = "mic_number"
"""The column that numbers the files of one utterance from 1, where there are several."""


def tree_schema(
    records: Sequence[Mapping[str, str]], speaker: str, *, has_details: bool
) -> TableSchema:
    """`speaker` is the heading of the speakers. With `has_details`, a table lists the files."""
    keys = {column_key(heading): heading for heading in {h for row in records for h in row}}
    columns = {"speaker": [column_key(speaker)]}
    if has_details:
        usual = matching_keys(SPEAKER.usual, keys)
        columns["speaker"][:0] = [key for key in usual if all(keys[key] in r for r in records)]
    else:  # A table of speakers says nothing of where their files start and end.
        columns |= {column: [] for column in ("start", "end", "duration", "channel")}
    label = LABEL
    if LABEL_FOLDER in keys:
        pairs = ((row.get(keys.get("label", "")), row.get(LABEL_FOLDER, "")) for row in records)
        if any(listed and name_key(listed) != name_key(folder) for listed, folder in pairs):
            label = replace(LABEL, rivals=(LABEL_FOLDER,))
        else:
            columns["label"] = [LABEL_FOLDER]
    preset = Preset("folders", (), columns, rows={MICROPHONE_RANK: ["1", ""]})
    return TableSchema(
        [label if column is LABEL else column for column in MANIFEST.columns], [preset]
    )


def tree_rows(
    view: TableView, messages: SourceMessages, *, speakers: SideTable | None
) -> Iterator[Row]:
    """The rows. Unlabelled speakers are reported as one problem, and not once for each file."""
    labels, bad_sexes = defaultdict(set), set()
    for row in view.rows():
        labels[row.cells["speaker"]].add(row.cells["label"])
        try:
            cells.sex(row.cells.get("sex", ""))
        except ValueError:
            bad_sexes.add(row.cells.pop("sex"))
        if row.cells["label"] or not speakers:
            yield row
    if speakers and (unlabelled := [name for name, given in labels.items() if "" in given]):
        messages.problems.append(
            f"{speakers.path.name} gives no label for {quoted_list(unlabelled)}; add theirs, or "
            "choose the labels to use with --rows label=VALUE"
        )
    if shared := sorted(name for name, given in labels.items() if len(given - {""}) > 1):
        messages.notes.append(
            f"speaker folders of the same name under several labels, such as {shared[0]!r}, count "
            "as one person; if they are different people, give the folders different names"
        )
    if bad_sexes:
        messages.notes.append(
            f"the sexes {quoted_list(sorted(bad_sexes))} are not understood, and count as unknown; "
            "write female, male or other"
        )
    headings = view.layout.headings
    others = matching_keys(LABEL.usual, headings.index)
    if others and view.layout.columns["label"] == LABEL_FOLDER:
        messages.notes.append(
            "the labels are the folders; to use the table's instead, give "
            + option("column", "label", headings.shown[others[0]])
        )
