"""Reads Lhotse's manifests: supervisions with their recordings, or cuts, which hold both."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import TypeAlias

from engine.corpus.sources.source import table_from_records
from engine.formats.tables.json_tables import flattened
from engine.formats.tables.reader import open_table
from engine.formats.tables.table import TableError, TableStream

_Cells: TypeAlias = Mapping[str, str]
"""A JSON object as the table reader flattens it, with keys such as `sources.0.type`."""

_STRUCTURAL_FIELDS = re.compile(r"id|recording_id|start|duration|channel|alignment(\..*)?")
_ROUNDING_SECONDS = 0.01


def is_lhotse(keys: Collection[str]) -> bool:
    return _has_cuts(keys) or _has_recordings(keys) or _has_supervisions(keys)


def read_lhotse(path: Path, file: TableStream) -> TableStream:
    """A table with a row for each supervision. Of a pair of files, either may be given."""
    if _has_cuts(file.headings):
        return _table(path.name, lambda: (row for cut in _objects(file) for row in _cut_rows(cut)))
    if _has_recordings(file.headings):
        listed, supervisions = file, _open_partner(path, "recordings", "supervisions")
    else:
        listed, supervisions = _open_partner(path, "supervisions", "recordings"), file
    recordings = {recording.get("id"): recording for recording in _objects(listed)}

    def rows() -> Iterator[dict[str, str]]:
        for supervision in _objects(supervisions):
            if (name := supervision.get("recording_id")) not in recordings:
                raise ValueError(f"recording {name!r} is not in {listed.name}")
            yield _row(supervision, recordings[name], offset=0)

    return _table(supervisions.name, rows)


def _has_cuts(keys: Collection[str]) -> bool:
    marks = ("supervisions", "recording.sources", "tracks.0.cut")
    return "id" in keys and "type" in keys and any(key.startswith(marks) for key in keys)


def _has_recordings(keys: Collection[str]) -> bool:
    return "sampling_rate" in keys and ("sources.0.source" in keys or "sources" in keys)


def _has_supervisions(keys: Collection[str]) -> bool:
    return {"id", "recording_id", "start", "duration"}.issubset(keys) and "path" not in keys


def _table(name: str, rows: Callable[[], Iterator[dict[str, str]]]) -> TableStream:
    try:
        return table_from_records(name, rows)
    except KeyError as error:
        raise TableError(f"{name}: an entry lacks Lhotse's field {error}") from error
    except ValueError as error:
        raise TableError(f"{name}: {error}") from error


def _open_partner(path: Path, kind: str, other: str) -> TableStream:
    name = path.name.replace(kind, other).removesuffix(".gz")
    for partner in (path.with_name(name), path.with_name(f"{name}.gz")):
        if kind in path.name and partner.is_file():
            return open_table(partner, lambda _: 0, filtered=True)
    raise TableError(
        f"{path.name}: Lhotse's {kind} need their {other}; put both files in one folder, with "
        f"names that differ only in those words, such as {kind}.jsonl.gz and {other}.jsonl.gz, or "
        "name a column of audio files with --column path=HEADING"
    )


def _objects(file: TableStream) -> Iterator[_Cells]:
    for _, cells in file.lines():
        yield {heading: cell for heading, cell in zip(file.headings, cells, strict=False) if cell}


def _under_prefix(cells: _Cells, prefix: str) -> dict[str, str]:
    return {key[len(prefix) :]: cell for key, cell in cells.items() if key.startswith(prefix)}


def _list(cells: _Cells, name: str) -> list[_Cells]:
    """A list of objects. The table reader flattens a short list, and leaves a long one as JSON."""
    if name in cells:
        return [dict(flattened(item, "")) for item in json.loads(cells[name])]
    items: list[_Cells] = []
    while item := _under_prefix(cells, f"{name}.{len(items)}."):
        items.append(item)
    return items


def _cut_rows(cut: _Cells) -> Iterator[dict[str, str]]:
    """A supervision's times count from the start of its cut."""
    recording, supervisions = _under_prefix(cut, "recording."), _list(cut, "supervisions")
    if not recording or not supervisions:
        raise ValueError(
            f"cut {cut['id']!r} lacks a recording or a supervision of its own, as mixed and padded "
            "cuts do; give the supervisions file instead"
        )
    for supervision in supervisions:
        yield _custom(cut) | _row(supervision, recording, offset=float(cut["start"]))


def _row(supervision: _Cells, recording: _Cells, *, offset: float) -> dict[str, str]:
    if any(step.get("name") != "Resample" for step in _list(recording, "transforms")):
        raise ValueError(
            f"recording {recording['id']!r} has a transform, such as a change of speed, that its "
            "file lacks; give the manifests from before augmentation"
        )
    row = {"supervision": supervision["id"], **_audio(recording, supervision.get("channel", "0"))}
    start = offset + float(supervision["start"])
    end = start + float(supervision["duration"])
    if start > 0 or end < float(recording["duration"]) - _ROUNDING_SECONDS:
        row |= {"start": f"{max(start, 0):f}", "end": f"{end:f}"}
    others = {
        key: cell
        for key, cell in supervision.items()
        if not _STRUCTURAL_FIELDS.fullmatch(key) and not key.startswith("custom.")
    }
    return row | others | _custom(supervision)


def _custom(cells: _Cells) -> dict[str, str]:
    """Custom fields that are plain values, and that do not clash with the columns made here."""
    return {
        key: cell
        for key, cell in _under_prefix(cells, "custom.").items()
        if "." not in key and key not in ("path", "start", "end", "duration", "channel")
    }


def _audio(recording: _Cells, channels: str) -> dict[str, str]:
    """Lhotse counts channels from 0, across all of a recording's files."""
    first, *more = channels.split("|")
    for source in _list(recording, "sources"):
        if first not in (in_file := source["channels"].split("|")):
            continue
        if source["type"] != "file":
            raise ValueError(
                f"recording {recording['id']!r} comes from a {source['type']}, and only files are "
                "read; save its audio to a file, and list that"
            )
        channel = "" if set(in_file) <= {first, *more} else str(in_file.index(first) + 1)
        return {"path": source["source"], "channel": channel}
    raise ValueError(f"recording {recording['id']!r} has no channel {first}")
