"""Trained objects as safetensors with versioned JSON. Only registered dataclasses are rebuilt."""

import json
import zlib
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from engine.core.arrays import Array
from engine.core.errors import IsoglossError
from engine.core.files import replacing
from engine.core.stored import CLASSES, current_format

_KEY = "isogloss"


def write(path: Path, root: object) -> None:
    writer = _Writer()
    document = {"format": current_format(), "root": writer.encode(root), "objects": writer.objects}
    document["checksums"] = {name: _checksum(array) for name, array in writer.arrays.items()}
    document["seal"] = _seal(document, writer.arrays)
    with replacing(path) as partial:
        partial.write_bytes(save(writer.arrays, {_KEY: json.dumps(document)}))


def read(path: Path) -> object:
    if not path.is_file():
        raise IsoglossError(f"There is no model file at {path}.")
    try:
        with safe_open(path, "np") as file:
            document = json.loads(file.metadata()[_KEY])
            if document["format"] > current_format():
                raise IsoglossError(
                    f"{path.name} has model format {document['format']}, and this Isogloss reads "
                    f"up to {current_format()}. Upgrade Isogloss to use it."
                )
            arrays = {name: file.get_tensor(name) for name in document["checksums"]}
        if {name: _checksum(array) for name, array in arrays.items()} != document["checksums"]:
            raise _ChangedError("its numbers have changed since it was written")
        if document.pop("seal") != _seal(document, arrays):
            raise _ChangedError("its labels or settings have changed since it was written")
        return _decode(document, arrays)
    except (SafetensorError, LookupError, TypeError, ValueError, RecursionError) as error:
        reason = f": {error}" if isinstance(error, _ChangedError) else ""
        raise IsoglossError(
            f"{path.name} is not an Isogloss model, or is damaged or incomplete{reason}."
        ) from error


class _ChangedError(ValueError):
    """A checksum does not match. Unlike other causes of a failed read, this is shown to users."""


def _checksum(array: Array) -> int:
    return zlib.crc32(array.tobytes())


def _seal(document: dict[str, Any], arrays: dict[str, Array]) -> int:
    """A checksum of all but the arrays' bytes."""
    layouts = [(array.dtype.name, array.shape) for array in arrays.values()]
    return zlib.crc32(json.dumps([document, layouts]).encode())


class _Writer:
    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}
        self.objects: list[dict[str, Any]] = []
        self._seen: dict[int, dict[str, Any]] = {}
        self._tags = {entry.cls: tag for tag, entry in CLASSES.items()}

    def encode(self, value: Any) -> Any:
        match value:
            case np.generic():
                return value.item()
            case None | bool() | int() | float() | str():
                return value
            case tuple() | list():
                return [self.encode(item) for item in value]
            case dict():
                return {"dict": {key: self.encode(item) for key, item in value.items()}}
        if id(value) not in self._seen:
            self._seen[id(value)] = self._add(value)
        return self._seen[id(value)]

    def _add(self, value: Any) -> dict[str, Any]:
        if isinstance(value, np.ndarray):
            self.arrays[name := str(len(self.arrays))] = np.asarray(value, order="C")
            return {"array": name}
        values = {f.name: self.encode(getattr(value, f.name)) for f in fields(value) if f.init}
        self.objects.append({"type": self._tags[type(value)], "fields": values})
        return {"object": len(self.objects) - 1}


def _decode(document: dict[str, Any], arrays: dict[str, Array]) -> object:
    """Rebuild the objects in order: each comes after those that it holds."""
    objects: list[object] = []

    def decode(value: Any) -> Any:
        match value:
            case list():
                return tuple(map(decode, value))
            case {"dict": dict(items)}:
                return {key: decode(item) for key, item in items.items()}
            case {"array": name}:
                return arrays[name]
            case {"object": index}:
                return objects[index]
        return value

    for entry in document["objects"]:
        values = decode({"dict": entry["fields"]})
        objects.append(CLASSES[entry["type"]].rebuild(values, document["format"]))
    return decode(document["root"])
