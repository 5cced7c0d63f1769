"""Remembers what a check found in each recording's files, until they or the code change.

The corpora of one folder share a file in the cache. It holds no audio, but it does hold digests of
audio, and notes on annotations that may name people. So every erasure removes all such files.
"""

import hashlib
import json
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from engine.core.files import FileVersion, file_version, replacing
from engine.core.spans import Span
from engine.corpus.recording import Recording
from engine.formats.annotations.companion_files import companions_of

CHECKS = "checks"
"""The folder in the cache."""

_PACKAGES = ("compute", "core", "corpus", "formats", "frontend", "phonetics")
_LIBRARIES = ("av", "charset_normalizer", "numpy", "praatio", "scipy")
_MOST_REMEMBERED = 500_000
_FINE_TICK_NS, _COARSE_TICK_NS = 30_000_000, 2_000_000_000


@dataclass
class Findings:
    """What a recording's audio and annotation hold."""

    digest: str = ""
    seconds: float = 0.0
    turns: tuple[Span, ...] | None = None
    notes: tuple[str, ...] = ()
    speech_fault: str | None = None
    errors: dict[str, str] = field(default_factory=dict)
    """Why the audio or the alignment cannot be read. It may be temporary, so is not remembered."""
    tiers: tuple[str, ...] = ()

    def added_to(self, recording: Recording) -> Recording:
        return replace(recording, digest=self.digest, seconds=self.seconds, turns=self.turns)


class Key(NamedTuple):
    row: str
    """A hash of the cells that say what is read."""
    version: str
    """A hash of the versions of the row's files and of the code."""


class CheckCache:
    """A missing, damaged or read-only cache only makes the check slower."""

    def __init__(self, cache: Path | None, corpus_folder: Path) -> None:
        self._path = cache and cache / CHECKS / f"{_hashed(str(corpus_folder))}.json.z"
        self._known = self._read()
        self._new: dict[str, list[Any]] = {}

    def key(self, r: Recording) -> Key | None:
        """Take it before the files are read. None if they could change without changing it."""
        if not self._path:
            return None
        files = [r.path, r.alignment] if r.alignment else [r.path]
        versions = [file_version(file) for file in files]
        companions = list(map(file_version, companions_of(r.alignment))) if r.alignment else []
        if not (all(versions) and all(map(_is_settled, filter(None, versions + companions)))):
            return None
        speaker = (r.speaker, r.tier) if r.alignment else None
        row = list(map(str, files)), r.start, r.end, r.channel, speaker
        return Key(_hashed(row), _hashed((versions, companions, _CODE_VERSION)))

    def get(self, key: Key | None) -> Findings | None:
        if not key or (known := self._known.get(key.row)) is None or known[0] != key.version:
            return None
        _, digest, seconds, turns, notes, speech_fault = known
        spans = turns and tuple((start, end) for start, end in turns)
        return Findings(digest, seconds, spans, tuple(notes), speech_fault)

    def add(self, key: Key | None, found: Findings) -> None:
        if key and not found.errors:
            kept = found.digest, found.seconds, found.turns, found.notes, found.speech_fault
            self._new[key.row] = [key.version, *kept]

    def save(self) -> None:
        """The file is read again, since another check may have added to it, or an erasure run."""
        if self._path and self._new:
            others = [item for item in self._read().items() if item[0] not in self._new]
            latest = dict([*others, *self._new.items()][-_MOST_REMEMBERED:])
            with suppress(OSError), replacing(self._path) as partial:
                partial.write_bytes(zlib.compress(json.dumps(latest).encode(), level=1))

    def _read(self) -> dict[str, list[Any]]:
        """zlib's checksum shows any damage."""
        with suppress(OSError, zlib.error):
            if self._path:
                return dict(json.loads(zlib.decompress(self._path.read_bytes())))
        return {}


def _is_settled(version: FileVersion) -> bool:
    """A file that is written twice in one tick of the file system's clock keeps its times."""
    now = time.time_ns()
    return all(
        abs(now - stamp) > (_FINE_TICK_NS if stamp % 1_000_000_000 else _COARSE_TICK_NS)
        for stamp in (version.modified_ns, version.changed_ns)
    )


def _code_version() -> str:
    """Changes with any file of the code that finds things, and when a library is replaced."""
    engine = Path(__file__).parents[1]
    sources = sorted(path for name in _PACKAGES for path in (engine / name).rglob("*.py"))
    libraries = [Path(spec.origin) for spec in map(find_spec, _LIBRARIES) if spec and spec.origin]
    return _hashed([file_version(path) for path in (*sources, *libraries)])


def _hashed(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:32]


_CODE_VERSION = _code_version()
"""Taken on import, since the files may be replaced while this code still runs."""
