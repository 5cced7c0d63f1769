"""Parses each annotation or label file once, and finds what it holds for one recording."""

from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from engine.core.errors import IsoglossError
from engine.core.files import modified
from engine.corpus.recording import Recording
from engine.corpus.speaker_tiers.splitting import outlasts_words
from engine.formats.annotations.document import Annotation, NamedTier
from engine.formats.annotations.elan import parse_elan
from engine.formats.annotations.label_files import IN_SAMPLES, LabelFile, read_labels
from engine.formats.annotations.rttm import parse_rttm
from engine.formats.annotations.textgrid import parse_textgrid, stated_alphabet
from engine.formats.annotations.timed_tokens import utterance_name
from engine.formats.text import check_western, decode_text, read_bytes
from engine.phonetics.tiers import Alignment, Tier

SUFFIXES = (".rec", ".lab", ".phn", ".phones", ".ctm", ".mlf", ".textgrid")


class NotListedError(IsoglossError):
    """A file of several utterances lacks the one that was wanted."""


def load_annotation(recording: Recording, path: Path) -> Annotation | LabelFile:
    """The annotation of a recording's audio, or a label file, which may cover other audio too."""
    audio = recording.path if path.suffix.lower() in (".eaf", *IN_SAMPLES) else None
    parsed = _parse(path, modified(path), audio)
    return parsed[_listed_name(recording, parsed.keys())] if isinstance(parsed, dict) else parsed


def label_file_in(folder: Path, recording: Recording) -> Path | None:
    """The label file that is named after the recording's audio."""
    files = _listing(folder, folder.stat().st_mtime_ns)
    name = _name_of(recording, files.keys())
    return None if name is None else files[name]


@lru_cache(maxsize=8)
def _parse(
    path: Path, stamp: int, audio: Path | None
) -> Annotation | LabelFile | dict[str, Annotation]:
    """`audio` is given only where it is needed, so that a file for a whole corpus is read once."""
    if (data := read_bytes(path)).startswith((b"ooBinaryFile", b'"Praat chronological')):
        raise IsoglossError("open it in Praat, and choose Save > Save as text file")
    content, notes = decoded = decode_text(data, path.name)
    check_western(decoded)
    if path.suffix.lower() == ".rttm" or content.startswith(("SPEAKER ", "SPKR-INFO ")):
        return {name: replace(turns, notes=notes) for name, turns in parse_rttm(content).items()}
    if "ooTextFile" in content[:100]:
        tiers, end = parse_textgrid(content)
        named = tuple(NamedTier(*tier) for tier in tiers.items())
        return Annotation(named, length=end, alphabet=stated_alphabet(content), notes=notes)
    if audio and path.suffix.lower() == ".eaf":
        return replace(parse_elan(content, audio.stem), notes=notes)
    labels = read_labels(decoded, path, audio)
    match list(labels.utterances.values()):
        case [only] if not only.phones and _are_phrases_or_turns(only.words):
            return Annotation((NamedTier("words", only.words),), length=only.words.end)
    return labels


def _are_phrases_or_turns(labels: Tier) -> bool:
    """Whether labels are phrases or turns typed in Audacity, which are read like a TextGrid."""
    return outlasts_words(labels) or any(" " in label for label in labels.labels)


@lru_cache(maxsize=8)
def _listing(folder: Path, stamp: int) -> dict[str, Path]:
    return {
        utterance_name(path.relative_to(folder).with_suffix("").as_posix()): path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in SUFFIXES and not path.name.startswith(".")
    }


def _name_of(recording: Recording, names: Collection[str]) -> str | None:
    """The name that matches the longest ending of the audio's path."""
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


def utterance_in(labels: LabelFile, recording: Recording) -> Alignment:
    if not (utterances := labels.utterances):
        raise IsoglossError("it is empty")
    name = _listed_name(recording, {name for name, _ in utterances})
    channels = [channel for utterance, channel in utterances if utterance == name]
    channel = channels[0] if len(channels) == 1 else recording.channel
    if channel is None or channel not in channels:
        raise IsoglossError("it has several channels; say which in the manifest's channel column")
    return utterances[name, channel]
