"""Normalises another tool's words and phones: removes pauses and corpus-specific markings."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from engine.phonetics import transcripts
from engine.phonetics.alphabets import Alphabet, check_legible, detect_alphabet
from engine.phonetics.pronouncing import is_readable
from engine.phonetics.symbols import CLOSURES, arpabet, is_pause
from engine.phonetics.tiers import UNKNOWN, Alignment, Interval, Tier

# L2-ARCTIC writes the expected phone, the one heard, and substitution, addition or deletion.
_ERROR_LABEL = re.compile(r"([^,]+),[^,]+,\s*([sad])", re.IGNORECASE)
_POSITION_SUFFIX = re.compile(r"_[BIES]$")
_PRIMARY_STRESS = re.compile(r"[AEIOU][A-Z]+\+?1(_[BIES])?", re.IGNORECASE)
# FAVE's and Buckeye's noise labels. In another alphabet they could be consonant clusters.
_NOISES = frozenset(["ns", "lg", "br", "cg", "ls", "unknown"])
_RELEASES = {"D": ("D", "JH"), "T": ("T", "CH")}
_NOT_A_WORD = re.compile(r"!?sil|sp|spn|nsn|pau|h#|\+\+\w+\+\+", re.IGNORECASE)


@dataclass(frozen=True)
class Conventions:
    """A file's labelling conventions, inferred from the whole file and applied to any part."""

    alphabet: Alphabet
    is_english: bool
    has_position_suffixes: bool
    """Kaldi ends every phone in _B, _I, _E or _S. In X-SAMPA, _B alone is a tone."""

    @classmethod
    def of(
        cls,
        words: Iterable[str],
        phones: Iterable[str],
        tier_name: str = "",
        stated: Alphabet | None = None,
    ) -> "Conventions":
        """A `stated` alphabet marks a file that Isogloss wrote, whose words are normalised."""
        symbols = [s for s in map(_canonical, phones) if not (is_pause(s) or s.lower() in _NOISES)]
        has_position_suffixes = all(map(_POSITION_SUFFIX.search, symbols))
        if has_position_suffixes:
            symbols = [_POSITION_SUFFIX.sub("", symbol) for symbol in symbols]
        if not stated:
            check_legible(symbols)
        spelled = (word for label in set(words) for word in _as_spelled(label))
        is_english = not stated and is_readable(spelled, {})
        return cls(detect_alphabet(symbols, tier_name, stated), is_english, has_position_suffixes)

    def applied_to(self, alignment: Alignment) -> Alignment:
        return Alignment(
            self._words(alignment.words),
            self._phones(alignment.phones),
            utterances=Tier.of(u for u in alignment.utterances if transcripts.words(u.label)),
            alphabet=self.alphabet,
            stressed=Tier.of(phone for phone in alignment.phones if self._is_stressed(phone.label)),
        )

    def _is_stressed(self, label: str) -> bool:
        return self.alphabet == "ARPAbet" and bool(_PRIMARY_STRESS.fullmatch(_canonical(label)))

    def _words(self, tier: Tier) -> Tier:
        """Normalise English like a transcript. Other languages keep their accents and digits."""
        read = transcripts.words if self.is_english else transcripts.as_spelled
        words = {label: " ".join(read(label)) for label in set(tier.labels) if _as_spelled(label)}
        return Tier.of((start, end, words[label]) for start, end, label in tier if words.get(label))

    def _phones(self, tier: Tier) -> Tier:
        symbols = {label: self._symbol(label) for label in set(tier.labels)}
        phones = [
            Interval(start, end, symbols[label]) for start, end, label in tier if symbols[label]
        ]
        return Tier.of(_merge_closures(phones))

    def _symbol(self, label: str) -> str:
        """Normalise ARPAbet, and keep other alphabets as they are. Blank for a pause."""
        symbol = _canonical(label)
        if self.has_position_suffixes:
            symbol = _POSITION_SUFFIX.sub("", symbol)
        if symbol.lower() == UNKNOWN:
            return UNKNOWN
        if self.alphabet != "ARPAbet":
            return "" if is_pause(symbol) else symbol
        return "" if is_pause(symbol) or symbol.lower() in _NOISES else arpabet(symbol) or symbol


def _as_spelled(label: str) -> list[str]:
    return [] if _NOT_A_WORD.fullmatch(label) else transcripts.as_spelled(label)


def _canonical(label: str) -> str:
    """The dictionary phone of an L2-ARCTIC error label. Blank for an addition or a deletion."""
    if error := _ERROR_LABEL.fullmatch(label):
        return error[1].strip() if error[2].lower() == "s" else ""
    return label


def _merge_closures(phones: list[Interval]) -> list[Interval]:
    """Merge each stop's closure with its release. An unreleased closure becomes the stop."""
    joined: list[Interval] = []
    for phone in phones:
        stop = CLOSURES.get(joined[-1].label) if joined else None
        if stop and phone.label in _RELEASES.get(stop, (stop,)) and joined[-1].end >= phone.start:
            phone = phone._replace(start=joined.pop().start)
        joined.append(phone)
    return [phone._replace(label=CLOSURES.get(phone.label, phone.label)) for phone in joined]
