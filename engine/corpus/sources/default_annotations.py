"""Fills in the annotations and tiers that a manifest's rows leave blank."""

from contextlib import suppress
from functools import cache

from engine.core.names import name_key
from engine.corpus.manifest_options import ManifestOptions
from engine.corpus.paths import TURN_ANNOTATIONS, FileLocator, has_turns, is_audio
from engine.corpus.sources.source import SourceMessages
from engine.formats.tables.mapping import NONE
from engine.formats.tables.table import Row, Table

_SUFFIXES = (".textgrid", *TURN_ANNOTATIONS)


def complete_annotations(
    table: Table, locate: FileLocator, options: ManifestOptions, messages: SourceMessages
) -> None:
    if "alignment" not in table.columns and options.mapping.columns.get("alignment") != NONE:
        _use_adjacent(table.rows, locate, bool(options.tier), messages)
    tier = options.tier.strip()
    annotated = [row for row in table.rows if row.cells.get("alignment")]
    if not tier and not any(has_turns(row.cells["alignment"]) for row in annotated):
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

    @cache
    def annotations_in(folder: str) -> dict[str, str]:
        with suppress(ValueError, OSError):
            files = (f for f in locate(folder or ".").iterdir() if f.suffix.lower() in _SUFFIXES)
            return {name_key(file.name): folder + file.name for file in files}
        return {}

    used, unused = [], []
    for row in rows:
        folder, slash, name = row.cells["path"].replace("\\", "/").rpartition("/")
        stem = name_key(name.rpartition(".")[0] if is_audio(name) else name)
        listing = annotations_in(folder + slash)
        paths = [listing[stem + suffix] for suffix in _SUFFIXES if stem + suffix in listing]
        wants_tier = has_tier or bool(row.cells.get("tier"))
        is_whole = not any(row.cells.get(column) for column in ("start", "end", "channel"))
        if usable := [path for path in paths if wants_tier or (is_whole and has_turns(path))]:
            row.cells["alignment"] = usable[0]
            used.append(usable[0])
        elif paths:
            unused.append(paths[0])
    advice = "to use them, name them in an alignment column, or give --tier NAME"
    for paths, outcome in ((used, "used"), (unused, f"not used; {advice}")):
        if paths:
            examples = f"{len(paths):,}, such as {paths[0]!r}"
            messages.notes.append(f"the annotations beside the audio ({examples}) are {outcome}")
