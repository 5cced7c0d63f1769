"""Alignments, turns and phone strings that the user supplies, matched to their recordings."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path

from engine.core.errors import IsoglossError
from engine.core.files import modified
from engine.core.spans import Span, Timeline, without
from engine.corpus.recording import Recording
from engine.corpus.speaker_tiers.lookup import (
    NotListedError,
    label_file_in,
    load_annotation,
    utterance_in,
)
from engine.corpus.speaker_tiers.speakers import find_speaker_tiers
from engine.formats.annotations.document import Annotation
from engine.formats.annotations.label_files import LabelFile
from engine.formats.annotations.textgrid import write_textgrid
from engine.formats.audio.containers import AudioError
from engine.formats.audio.decoding import file_seconds
from engine.phonetics.conventions import Conventions
from engine.phonetics.symbols import is_pause
from engine.phonetics.tiers import Alignment, Tier

SHORTEST_TURN = 0.3
_SLACK_SECONDS = 0.5


def given_alignment(recording: Recording, path: Path) -> Alignment:
    """A recording's alignment: timed from its start, without pauses, in the file's alphabet."""
    return _given_alignment(recording, path, modified(path))


@lru_cache(maxsize=8)
def _given_alignment(recording: Recording, path: Path, stamp: int) -> Alignment:
    with _errors_named_for(path):
        loaded = load_annotation(recording, path)
        if isinstance(loaded, Annotation):
            tiers = find_speaker_tiers(loaded, recording.speaker, recording.tier)
            word_tier = tiers.intervals("words")
            utterances = Tier() if word_tier else tiers.intervals("utterances")
            whole = Alignment(word_tier, tiers.intervals("phones"), utterances=utterances)
            name = tiers.tiers["phones"].name if whole.phones else ""
            words, phones = whole.words.labels, whole.phones.labels
            conventions = Conventions.of(words, phones, name, loaded.alphabet)
        else:
            whole, conventions = utterance_in(loaded, recording), loaded.conventions
        return conventions.applied_to(_clipped(recording, whole, loaded))


def given_turns(
    recording: Recording, path: Path
) -> tuple[tuple[Span, ...] | None, tuple[str, ...]]:
    """The spans of the audio file in which the speaker alone speaks, and what was assumed.

    The spans are None if the annotation does not say who speaks when.
    """
    with _errors_named_for(path):
        annotation = load_annotation(recording, path)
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
    path = label_file_in(source, recording) if source.is_dir() else source
    if path is None:
        return None
    with suppress(NotListedError), _errors_named_for(path):
        loaded = load_annotation(recording, path)
        if isinstance(loaded, Annotation):
            tiers = find_speaker_tiers(loaded, recording.speaker, recording.tier)
            tokens = tiers.intervals("phones")
        else:
            labelled = utterance_in(loaded, recording)
            tokens = labelled.phones or labelled.words
        phones = _clipped(recording, Alignment(phones=tokens), loaded).phones
        return Tier.of(phone for phone in phones if not is_pause(phone.label))
    return None


def copy_alignment(recording: Recording, target: Path) -> Path | None:
    """Write a recording's own part of its alignment file as a TextGrid, if it has any text."""
    if not (recording.alignment and (alignment := given_alignment(recording, recording.alignment))):
        return None
    write_textgrid(target, alignment, recording.seconds, state_alphabet=True)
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
    except AudioError:
        raise
    except IsoglossError as error:
        message = f"{path.name}: {str(error).removesuffix('.')}."
        raise type(error)(message, *error.args[1:]) from error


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
