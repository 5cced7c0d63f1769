"""Alignments, turns and phone strings that the user supplies, matched to their recordings."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from engine.core.errors import IsoglossError
from engine.core.files import file_version
from engine.core.spans import Span, Timeline, without
from engine.corpus.recording import Recording
from engine.corpus.speaker_tiers.speakers import find_speaker_tiers
from engine.corpus.speaker_tiers.tier_names import LONGEST_USUAL_WORD
from engine.formats.annotations.companion_files import companions_of
from engine.formats.annotations.document import Annotation, NamedTier
from engine.formats.annotations.elan import parse_elan
from engine.formats.annotations.label_files import IN_SAMPLES, LabelFile, read_labels
from engine.formats.annotations.rttm import parse_rttm
from engine.formats.annotations.textgrid import parse_textgrid, stated_alphabet, write_textgrid
from engine.formats.annotations.timed_tokens import utterance_name
from engine.formats.audio.containers import AudioError
from engine.formats.audio.decoding import file_seconds
from engine.formats.text import check_western, decode_text, read_bytes
from engine.phonetics.conventions import Conventions
from engine.phonetics.symbols import is_pause
from engine.phonetics.tiers import Alignment, Tier

SHORTEST_TURN = 0.3
_SLACK_SECONDS = 0.5

_SUFFIXES = (".rec", ".lab", ".phn", ".phones", ".ctm", ".mlf", ".textgrid")


def given_alignment(recording: Recording, path: Path) -> Alignment:
    """A recording's alignment: timed from its start, without pauses, in the file's alphabet."""
    return _given_alignment(recording, path, _versions(path, recording.path))


@lru_cache(maxsize=8)
def _given_alignment(recording: Recording, path: Path, version: object) -> Alignment:
    with _errors_named_for(path):
        loaded = _load_annotation(recording, path)
        if isinstance(loaded, Annotation):
            tiers = find_speaker_tiers(loaded, recording.speaker, recording.tier)
            word_tier = tiers.intervals("words")
            utterances = Tier() if word_tier else tiers.intervals("utterances")
            whole = Alignment(word_tier, tiers.intervals("phones"), utterances=utterances)
            name = tiers.tiers["phones"].name if whole.phones else ""
            words, phones = whole.words.labels, whole.phones.labels
            conventions = Conventions.of(words, phones, name, loaded.alphabet)
        else:
            whole, conventions = _utterance_in(loaded, recording), loaded.conventions
        return conventions.applied_to(_clipped(recording, whole, loaded))


def _versions(annotation: Path, audio: Path | None) -> object:
    paths = (annotation, *companions_of(annotation), audio)
    return tuple(path and file_version(path) for path in paths)


def given_turns(
    recording: Recording, path: Path
) -> tuple[tuple[Span, ...] | None, tuple[str, ...]]:
    """The spans of the audio file in which the speaker alone speaks, and what was assumed.

    The spans are None if the annotation does not say who speaks when.
    """
    with _errors_named_for(path):
        annotation = _load_annotation(recording, path)
        if not isinstance(annotation, Annotation):
            return None, ()
        tiers = find_speaker_tiers(annotation, recording.speaker, recording.tier)
        if tiers.turns is None:
            return None, annotation.notes + tiers.notes
        length = file_seconds(recording.path)
        origin = _origin(recording, annotation, length)
        _check_fits(origin + annotation.end, length)
        first, last = recording.start or 0.0, min(recording.end or length, length)
        outside = [(-length, first), (last, 2 * length + _SLACK_SECONDS)]
        inside = without([(origin + start, origin + end) for start, end in tiers.turns], outside)
        turns = tuple(turn for turn in inside if turn[1] - turn[0] > SHORTEST_TURN - 1e-6)
        if not turns:
            raise IsoglossError(
                f"between {first:g} s and {last:g} s, {recording.tier or recording.speaker!r} "
                f"never speaks alone for {SHORTEST_TURN} s; check the tiers, or remove the row"
            )
    return turns, annotation.notes + tiers.notes


def given_phones(recording: Recording, source: Path) -> Tier | None:
    """A recording's phones, from a file for the corpus or a folder of files. None if absent.

    Symbols are kept as they are: in SAMPA, s and S are two phones.
    """
    path = source
    if source.is_dir():
        files = _listing(source, file_version(source))
        if (name := _name_of(recording, files)) is None:
            return None
        path = files[name]
    with suppress(_NotListedError), _errors_named_for(path):
        loaded = _load_annotation(recording, path)
        if isinstance(loaded, Annotation):
            tiers = find_speaker_tiers(loaded, recording.speaker, recording.tier)
            tokens = tiers.intervals("phones")
        else:
            labelled = _utterance_in(loaded, recording)
            tokens = labelled.phones or labelled.words
        phones = _clipped(recording, Alignment(phones=tokens), loaded).phones
        return Tier.of(phone for phone in phones if not is_pause(phone.label))
    return None


def copy_alignment(recording: Recording, target: Path) -> Path | None:
    """Write a recording's own part of its alignment file as a TextGrid, if it has any text."""
    if not (recording.alignment and (alignment := given_alignment(recording, recording.alignment))):
        return None
    write_textgrid(target, alignment.with_stress_digits(), recording.seconds, state_alphabet=True)
    return target


def write_beside_audio(path: Path, alignment: Alignment, recording: Recording) -> None:
    """Write a TextGrid timed as the audio file is, with any turns, so that it can be read back."""
    if not recording.turns:
        start = recording.start or 0.0
        write_textgrid(path, alignment.later(start), start + recording.seconds)
        return
    timeline = Timeline(recording.turns)
    in_file = alignment.retimed(
        lambda tier: Tier.of((*timeline.in_file(a, b), label) for a, b, label in tier)
    )
    turns = Tier.of((start, end, "turn") for start, end in recording.turns)
    more = {f"{recording.speaker} - turns": turns}
    write_textgrid(path, in_file, file_seconds(recording.path), more)


@contextmanager
def _errors_named_for(path: Path) -> Iterator[None]:
    """Begin the message of each error in this file with its name."""
    try:
        yield
    except IsoglossError as error:
        if not isinstance(error, AudioError):
            error.args = (f"{path.name}: {str(error).removesuffix('.')}.",)
        raise


def _clipped(recording: Recording, given: Alignment, file: Annotation | LabelFile) -> Alignment:
    """The part of an alignment in the recording's turns or stretch, timed from its start."""
    if isinstance(file, Annotation):
        annotation = file
    else:
        annotation = Annotation((), length=max(given.words.end, given.phones.end))
    if recording.turns:
        origin = _origin(recording, annotation, file_seconds(recording.path))
        return given.later(origin).retimed(partial(_within_turns, Timeline(recording.turns)))
    if recording.start is None and recording.end is None:
        _check_fits(annotation.end, recording.seconds)
    start = recording.start or 0.0
    start -= _origin(recording, annotation, start + recording.seconds)
    return given.cut(start, start + recording.seconds)


def _within_turns(timeline: Timeline, tier: Tier) -> Tier:
    """Keep the words and phones that lie mostly in the turns, and utterances that overlap them."""
    kept = []
    for start, end, label in tier:
        first, last = timeline.in_recording(start), timeline.in_recording(end)
        if first < last and last - first >= min((end - start) / 2, SHORTEST_TURN):
            kept.append((first, last, label))
    return Tier.of(kept)


def _origin(recording: Recording, annotation: Annotation, file_end: float) -> float:
    """The time in the audio file at which the annotation starts.

    It is 0, unless the recording is a stretch of the file and the annotation is no longer than it.
    """
    start, end = recording.start or 0.0, min(recording.end or file_end, file_end)
    fits_stretch = annotation.length is not None and annotation.length <= end - start + 0.05 < end
    return start if fits_stretch else 0.0


def _check_fits(annotation_end: float, seconds: float) -> None:
    if annotation_end > seconds + _SLACK_SECONDS:
        raise IsoglossError(
            f"it runs to {annotation_end:.1f} s, but the audio lasts {seconds:.1f} s"
        )


class _NotListedError(IsoglossError):
    """A file of several utterances lacks the one that was wanted."""


def _load_annotation(recording: Recording, path: Path) -> Annotation | LabelFile:
    """The annotation of a recording's audio, or a label file, which may cover other audio too."""
    audio = recording.path if path.suffix.lower() in (".eaf", *IN_SAMPLES) else None
    parsed = _parse(path, _versions(path, audio), audio)
    return parsed[_listed_name(recording, parsed)] if isinstance(parsed, dict) else parsed


@lru_cache(maxsize=8)
def _parse(
    path: Path, version: object, audio: Path | None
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
    return labels.mean_duration > LONGEST_USUAL_WORD or any(" " in label for label in labels.labels)


@lru_cache(maxsize=8)
def _listing(folder: Path, version: object) -> dict[str, Path]:
    return {
        utterance_name(path.relative_to(folder).with_suffix("").as_posix()): path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in _SUFFIXES and not path.name.startswith(".")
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
        raise _NotListedError(f"none of its recordings is called {recording.path.stem!r}")
    return name


def _utterance_in(labels: LabelFile, recording: Recording) -> Alignment:
    if not (utterances := labels.utterances):
        raise IsoglossError("it is empty")
    name = _listed_name(recording, {name for name, _ in utterances})
    channels = [channel for utterance, channel in utterances if utterance == name]
    channel = channels[0] if len(channels) == 1 else recording.channel
    if channel is None or channel not in channels:
        raise IsoglossError("it has several channels; say which in the manifest's channel column")
    return utterances[name, channel]
