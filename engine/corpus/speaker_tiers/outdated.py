"""Detects stored alignments that an early importer altered, so that users can upload again."""

import re
from collections.abc import Iterable
from pathlib import Path

from engine.core.errors import IsoglossError
from engine.formats.annotations.textgrid import parse_textgrid, stated_alphabet
from engine.formats.text import read_text
from engine.phonetics.conventions import Conventions
from engine.phonetics.pronouncing import is_readable
from engine.phonetics.symbols import PHONES, is_vowel
from engine.phonetics.tiers import UNKNOWN, Alignment, Tier

# Chinese characters and Korean letters have no accents to lose.
_WITHOUT_ACCENTS = re.compile("[\u1100-\u11ff\u3400-\u9fff]+")


def altered_tiers(paths: Iterable[Path]) -> list[str]:
    """Which of the tiers `phones` and `words` were altered in the TextGrids of one import.

    Phones that looked like ARPAbet were upper-cased, and all words lost their accents.
    """
    words: set[str] = set()
    phones_changed = False
    for path in paths:
        try:
            content = read_text(path).text
            if stated_alphabet(content):
                return []
            tiers, _ = parse_textgrid(content)
            phones_changed = phones_changed or _were_upper_cased(tiers.get("phones", Tier()))
        except IsoglossError:
            continue  # The recording's own page says why it cannot be read.
        words.update(" ".join(tiers.get("words", Tier()).labels).split())
    words_changed = not is_readable((w for w in words if not _WITHOUT_ACCENTS.fullmatch(w)), {})
    changed = {"phones": phones_changed, "words": words_changed}
    return [name for name in changed if changed[name]]


def _were_upper_cased(stored: Tier) -> bool:
    """Whether the tier has ARPAbet symbols among another alphabet's, or ARPAbet with no vowel."""
    read = Conventions.of((), stored.labels).applied_to(Alignment(phones=stored))
    symbols = set(read.phones.labels) - {UNKNOWN}
    is_arpabet = read.alphabet == "ARPAbet" and any(map(is_vowel, symbols))
    return bool(symbols & PHONES) and not is_arpabet
