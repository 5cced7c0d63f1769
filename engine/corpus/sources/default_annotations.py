"""Fills in the annotations and tiers that a manifest's rows leave blank."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache

from engine.core.names import name_key
from engine.corpus.manifest_options import ManifestOptions
from engine.corpus.paths import TURN_ANNOTATIONS, FileLocator, is_audio
from engine.corpus.sources.source import SourceMessages
from engine.formats.tables.mapping import NONE
from engine.formats.tables.table import Row, Table

_SUFFIXES = (".textgrid", *TURN_ANNOTATIONS)
_STRETCH_COLUMNS = ("start", "end", "channel")


def complete_annotations(
    table: Table, locate: FileLocator, options: ManifestOptions, messages: SourceMessages
) -> None:
    if "alignment" not in table.columns and options.mapping.columns.get("alignment") != NONE:
        _use_adjacent(table.rows, locate, bool(options.tier), messages)
    tier = options.tier.strip()
    annotated = [row for row in table.rows if row.cells.get("alignment")]
    if not tier and not any(
        row.cells["alignment"].lower().endswith(TURN_ANNOTATIONS) for row in annotated
    ):
        return
    for row in annotated:
        row.cells["tier"] = row.cells.get("tier") or tier
    if not annotated:
        messages.problems.append(
            f"tier {tier!r} is asked for, but no recording has an annotation; put each beside its "
            "audio under the same name, or name it in an alignment column"
        )
    elif whole := len(table.rows) - len(annotated):
        example = next(row for row in table.rows if not row.cells.get("alignment")).cells["path"]
        messages.notes.append(
            f"recordings with no annotation ({whole:,}, such as {example!r}) are used whole, "
            "whoever speaks in them"
        )


def _use_adjacent(
    rows: list[Row], locate: FileLocator, has_tier: bool, messages: SourceMessages
) -> None:
    """Use .eaf and .rttm files beside the audio, unless the row selects a stretch or channel.

    A TextGrid may be there for other work, so it is used only if a tier is asked for.
    """
    used, unused = [], []
    beside = _adjacent_finder(locate)
    for row in rows:
        has_tier_here = has_tier or bool(row.cells.get("tier"))
        if names := beside(row.cells["path"]):
            is_whole = not any(row.cells.get(column) for column in _STRETCH_COLUMNS)
            usable = [
                n
                for n in names
                if has_tier_here or (is_whole and n.lower().endswith(TURN_ANNOTATIONS))
            ]
            if usable:
                row.cells["alignment"] = usable[0]
                used.append(usable[0])
            else:
                unused.append(names[0])
    if used:
        messages.notes.append(
            f"the annotations beside the audio ({len(used):,}, such as {used[0]!r}) are used"
        )
    if unused:
        messages.notes.append(
            f"the annotations beside the audio ({len(unused):,}, such as {unused[0]!r}) are not "
            "used; to use them, name them in an alignment column, or give --tier NAME"
        )


def _adjacent_finder(locate: FileLocator) -> Callable[[str], list[str]]:
    """Makes a function from an audio file's path to those of the annotations beside it."""

    @cache
    def annotations_in(folder: str) -> dict[str, str]:
        with suppress(ValueError, OSError):
            files = locate(folder or ".").iterdir()
            return {name_key(f.name): f.name for f in files if f.suffix.lower() in _SUFFIXES}
        return {}

    def beside(path: str) -> list[str]:
        folder, slash, name = path.replace("\\", "/").rpartition("/")
        annotations = annotations_in(folder + slash)
        stem = name_key(name.rpartition(".")[0] if is_audio(name) else name)
        return [
            folder + slash + annotations[stem + end]
            for end in _SUFFIXES
            if stem + end in annotations
        ]

    return beside
