"""Another tool's words and phones, without its pauses and its corpus's own habits of labelling."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from engine.phonetics import transcripts
from engine.phonetics.alphabets import Alphabet, check_legible, decide
from engine.phonetics.language import is_readable
from engine.phonetics.symbols import CLOSURES, arpabet, is_pause
from engine.phonetics.tiers import UNKNOWN, Alignment, Interval, Tier

# L2-ARCTIC writes the expected phone, the one heard, and substitution, addition or deletion.
_ERROR_LABEL = re.compile(r"([^,]+),[^,]+,\s*([sad])", re.IGNORECASE)
_PLACE_IN_WORD = re.compile(r"_[BIES]$")
# FAVE's and Buckeye's, which in another alphabet could be clusters.
_NOISES = frozenset(["ns", "lg", "br", "cg", "ls", "unknown"])
_RELEASES = {"D": ("D", "JH"), "T": ("T", "CH")}
_NOT_A_WORD = re.compile(r"!?sil|sp|spn|nsn|pau|h#|\+\+\w+\+\+", re.IGNORECASE)


@dataclass(frozen=True)
class Conventions:
    """Decided from a whole file, and then applied to any part of it."""

    alphabet: Alphabet
    is_english: bool
    marks_places: bool
    """Kaldi ends every phone in _B, _I, _E or _S. In X-SAMPA, _B alone is a tone."""

    @classmethod
    def of(
        cls,
        words: Iterable[str],
        phones: Iterable[str],
        tier_name: str = "",
        stated: Alphabet | None = None,
    ) -> "Conventions":
        """A file that states its alphabet is one of ours, whose words are already spelled out."""
        symbols = [s for s in map(_expected, phones) if not (is_pause(s) or s.lower() in _NOISES)]
        marks_places = all(map(_PLACE_IN_WORD.search, symbols))
        if marks_places:
            symbols = [_PLACE_IN_WORD.sub("", symbol) for symbol in symbols]
        if not stated:
            check_legible(symbols)
        spelled = (word for label in set(words) for word in _as_spelled(label))
        is_english = not stated and is_readable(spelled, {})
        return cls(decide(symbols, tier_name, stated), is_english, marks_places)

    def applied_to(self, given: Alignment) -> Alignment:
        return Alignment(
            self._words(given.words),
            self._phones(given.phones),
            utterances=Tier.of(one for one in given.utterances if transcripts.words(one.label)),
            alphabet=self.alphabet,
        )

    def _words(self, tier: Tier) -> Tier:
        """English is read as a transcript is. Other languages keep their accents and digits."""
        read = transcripts.words if self.is_english else transcripts.as_spelled
        words = {label: " ".join(read(label)) for label in set(tier.labels) if _as_spelled(label)}
        return Tier.of((start, end, words[label]) for start, end, label in tier if words.get(label))

    def _phones(self, tier: Tier) -> Tier:
        symbols = {label: self._symbol(label) for label in set(tier.labels)}
        phones = [one._replace(label=symbols[one.label]) for one in tier if symbols[one.label]]
        return Tier.of(_whole_stops(phones))

    def _symbol(self, label: str) -> str:
        """ARPAbet is put in one spelling, and other alphabets are kept. Blank for a pause."""
        symbol = _expected(label)
        if self.marks_places:
            symbol = _PLACE_IN_WORD.sub("", symbol)
        if symbol.lower() == UNKNOWN:
            return UNKNOWN
        if self.alphabet != "ARPAbet":
            return "" if is_pause(symbol) else symbol
        return "" if is_pause(symbol) or symbol.lower() in _NOISES else arpabet(symbol) or symbol


def _as_spelled(label: str) -> list[str]:
    return [] if _NOT_A_WORD.fullmatch(label) else transcripts.as_spelled(label)


def _expected(label: str) -> str:
    """Units are named by their dictionary form, so added and deleted phones are left blank."""
    if error := _ERROR_LABEL.fullmatch(label):
        return error[1].strip() if error[2].lower() == "s" else ""
    return label


def _whole_stops(phones: list[Interval]) -> list[Interval]:
    """A closure joins its release. One that is never released is the stop itself."""
    joined: list[Interval] = []
    for phone in phones:
        stop = CLOSURES.get(joined[-1].label) if joined else None
        if stop and phone.label in _RELEASES.get(stop, (stop,)) and joined[-1].end >= phone.start:
            phone = phone._replace(start=joined.pop().start)
        joined.append(phone)
    return [phone._replace(label=CLOSURES.get(phone.label, phone.label)) for phone in joined]
