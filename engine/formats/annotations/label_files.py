"""Reads a label file as words and phones in seconds, with any companion file beside it."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from statistics import mean, median

from engine.core.errors import IsoglossError
from engine.formats.annotations.companion_files import PHONES_BESIDE, WORDS_BESIDE, companions_of
from engine.formats.annotations.timed_tokens import TimedTokens, UtteranceKey, parse_labels
from engine.formats.audio.containers import AudioError
from engine.formats.audio.decoding import decode, file_seconds
from engine.formats.text import UNKNOWN_ENCODING, DecodedText, read_text
from engine.phonetics.conventions import Conventions
from engine.phonetics.symbols import arpabet, is_pause
from engine.phonetics.tiers import Alignment, Tier

IN_SAMPLES = (".phn", ".wrd")
_MOST_EXAMINED = 5000
_TIMIT_RATE = 16_000
_USUAL_RATES = (8_000, 22_050, 32_000, 44_100, 48_000)
# Scripts from Cyrillic onwards, less the blocks that hold phonetic letters and Vietnamese.
_OTHER_SCRIPT = re.compile("[\u0400-\u1cff\u3000-\ua6ff\uac00-\ud7ff]")


@dataclass(frozen=True, eq=False)
class LabelFile:
    utterances: dict[UtteranceKey, Alignment]
    """Their symbols are not yet normalised."""

    @cached_property
    def conventions(self) -> Conventions:
        alignments = self.utterances.values()
        return Conventions.of(
            (label for alignment in alignments for label in alignment.words.labels),
            (label for alignment in alignments for label in alignment.phones.labels),
        )


def read_labels(content: DecodedText, path: Path, audio: Path | None) -> LabelFile:
    """`content` is the text of `path`. `audio` is needed only if the times count samples."""
    parsed, suffix = _parse(content, path), path.suffix.lower()
    companion = _read_companion(path) if len(parsed) == 1 else {}
    words, phones = parsed, companion
    if suffix in WORDS_BESIDE or (suffix not in PHONES_BESIDE and _are_phones(parsed.values())):
        words, phones = companion, parsed
    return LabelFile({key: _alignment(words.get(key), phones.get(key), audio) for key in parsed})


def _parse(content: DecodedText, path: Path) -> dict[UtteranceKey, TimedTokens]:
    if content.notes:
        raise IsoglossError(UNKNOWN_ENCODING)
    return parse_labels(content.text, path.suffix)


def _read_companion(path: Path) -> dict[UtteranceKey, TimedTokens]:
    for other in companions_of(path):
        if other.is_file() and not other.is_symlink():
            try:
                return _parse(read_text(other), other)
            except IsoglossError as error:
                raise IsoglossError(f"in {other.name} beside it, {error}") from error
    return {}


def _alignment(
    words: TimedTokens | None, phones: TimedTokens | None, audio: Path | None
) -> Alignment:
    in_samples = [level for level in (phones, words) if level and level.in_samples]
    rate = _rate(in_samples[0].tokens, in_samples[0] is phones, audio) if in_samples else 1

    def in_seconds(labels: TimedTokens | None) -> Tier:
        return labels.tokens.divided(rate if labels.in_samples else 1) if labels else Tier()

    return Alignment((phones and phones.words) or in_seconds(words), in_seconds(phones))


def _are_phones(utterances: Collection[TimedTokens]) -> bool:
    """Infer whether tokens are phones or words, which a label file does not state."""
    if any(utterance.words for utterance in utterances):
        return True
    tokens = list(islice(chain.from_iterable(u.tokens for u in utterances), _MOST_EXAMINED))
    spoken = [token for token in tokens if not is_pause(token.label)] or tokens
    if not spoken or any(_OTHER_SCRIPT.search(token.label) for token in spoken):
        return False
    if mean(bool(arpabet(token.label)) for token in spoken) > 0.9:
        return True
    letters = mean(sum(c.isalpha() for c in token.label.split("_")[0]) for token in spoken)
    return letters <= 2.2 and mean(token.end - token.start for token in spoken) < 0.2


def _rate(tokens: Tier, are_phones: bool, audio: Path | None) -> int:
    """Infer the sample rate of a file in TIMIT's layout, which does not state it."""
    rates = [_TIMIT_RATE]
    with suppress(AudioError):  # The corpus's check reports the audio's own faults.
        rates = _likely_rates(tokens, are_phones, audio) if audio else rates
    if len(rates) != 1:
        raise IsoglossError(
            "its times count samples, but neither TIMIT's 16 kHz nor the audio's own rate plainly "
            "fits them to the audio. Check that it belongs to this audio, or convert it to seconds"
        )
    return rates[0]


def _likely_rates(tokens: Tier, are_phones: bool, audio: Path) -> list[int]:
    """The rate at which the labels end with the audio, or else any that gives usual lengths."""
    seconds, end = file_seconds(audio), tokens.end
    expected = list(dict.fromkeys([_TIMIT_RATE, decode(audio, end=0.01).rate]))
    # Audio may have been resampled since, which only a closing pause can show.
    others = _USUAL_RATES if is_pause(tokens.labels[-1]) else ()
    matching = [rate for rate in (*expected, *others) if abs(end / rate / seconds - 1) < 0.03]
    if matching or len(expected) == 1:
        return (matching or expected)[:1]
    shortest, longest = (0.04, 0.16) if are_phones else (0.12, 0.7)
    typical = median(tokens.durations)
    possible = [r for r in expected if end / r < seconds and shortest <= typical / r <= longest]
    return [rate for rate in possible if end / rate > 0.7 * seconds] or possible
