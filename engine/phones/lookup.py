"""Parses each annotation or label file once, and finds what it holds for one recording."""

from collections.abc import Collection
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

from engine.corpus.recording import Recording
from engine.errors import IsoglossError
from engine.phones.annotation.document import Annotation, NamedTier
from engine.phones.annotation.elan import parse_elan
from engine.phones.annotation.rttm import parse_rttm
from engine.phones.files import read_text
from engine.phones.labels import parse_labels, utterance_name
from engine.phones.textgrid import parse_textgrid
from engine.phones.tiers import Tier

SUFFIXES = (".rec", ".lab", ".phn", ".ctm", ".mlf", ".textgrid")

_Labels: TypeAlias = dict[tuple[str, int], Tier]
"""By utterance and channel."""


class NotListedError(IsoglossError):
    """A file of several utterances lacks the one that was wanted."""


def load_for(recording: Recording, path: Path) -> Annotation | Tier:
    """An annotation of the recording's audio, or its one tier of a label file."""
    suffix = path.suffix.lower()
    if suffix == ".rttm":
        files = _parse_rttm(path, modified(path))
        return files[_listed_name(recording, files.keys())]
    parsed = _parse(path, modified(path), recording.path.stem if suffix == ".eaf" else "")
    return parsed if isinstance(parsed, Annotation) else _utterance(recording, parsed)


def file_in(folder: Path, recording: Recording) -> Path | None:
    """The label file that is named after the recording's audio."""
    files = _listing(folder, folder.stat().st_mtime_ns)
    name = _name_of(recording, files.keys())
    return None if name is None else files[name]


def modified(path: Path) -> int:
    return path.stat().st_mtime_ns if path.is_file() else 0


@lru_cache(maxsize=8)
def _parse(path: Path, stamp: int, audio_stem: str) -> Annotation | _Labels:
    content = read_text(path, "file")
    if "ooTextFile" in content[:100]:
        tiers, end = parse_textgrid(content)
        return Annotation(tuple(NamedTier(*tier) for tier in tiers.items()), length=end)
    if path.suffix.lower() == ".eaf":
        return parse_elan(content, audio_stem)
    return parse_labels(content, path.suffix)


@lru_cache(maxsize=8)
def _parse_rttm(path: Path, stamp: int) -> dict[str, Annotation]:
    return parse_rttm(read_text(path, "file"))


@lru_cache(maxsize=8)
def _listing(folder: Path, stamp: int) -> dict[str, Path]:
    return {
        utterance_name(path.relative_to(folder).with_suffix("").as_posix()): path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in SUFFIXES and not path.name.startswith(".")
    }


def _name_of(recording: Recording, names: Collection[str]) -> str | None:
    """The name that agrees with most of the audio's path, counting from its end."""
    parts = recording.path.with_suffix("").parts
    for tail in ["/".join(parts[first:]) for first in range(1, len(parts))]:
        if tail in names:
            return tail
    # A master label file may give the folders that the recogniser ran in.
    alike = [name for name in names if name.rpartition("/")[2] == parts[-1]]
    if len(alike) > 1:
        alike = [name for name in alike if name.endswith("/".join(("", *parts[-2:])))]
    return alike[0] if len(alike) == 1 else None


def _listed_name(recording: Recording, names: Collection[str]) -> str:
    """A file that lists only one recording may call it anything."""
    name = next(iter(names)) if len(names) == 1 else _name_of(recording, names)
    if name is None:
        raise NotListedError(f"none of its recordings is called {recording.path.stem!r}")
    return name


def _utterance(recording: Recording, utterances: _Labels) -> Tier:
    if not utterances:
        raise IsoglossError("it is empty")
    name = _listed_name(recording, {name for name, _ in utterances})
    channels = {channel: tier for (own, channel), tier in utterances.items() if own == name}
    if len(channels) == 1:
        return next(iter(channels.values()))
    if recording.channel is None or recording.channel not in channels:
        raise IsoglossError("it has several channels; say which in the manifest's channel column")
    return channels[recording.channel]
