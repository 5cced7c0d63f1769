"""Parses the labels in HTK and HTS label files: states, triphones, scores and words."""

import re
from collections.abc import Sequence

from engine.core.errors import IsoglossError
from engine.phonetics.symbols import is_pause
from engine.phonetics.tiers import Interval, Tier

_SCORE = re.compile(r"-?\d+\.\d+(e[-+]?\d+)?|-\d+|0")
_STATE = re.compile(r"s\d+|.+\[\d+\]")
# HTS writes before^left-centre+right=after and much else; HTK writes left-centre+right.
_TRIPHONE = re.compile(r"[^-]+-(.+?)\+.+")
_BIPHONE = re.compile(r"(?:[^-]+-)?(.+?)(?:\+.+)?")
_OCTAL = re.compile(r"(?:\\[0-3][0-7][0-7])+")


def tokens_and_words(rows: Sequence[Interval]) -> tuple[Tier, Tier]:
    """The tokens, and any words. A line is `[state] token [word]`, each perhaps with a score.

    A word is written on the line of its first token, and a token on that of its first state.
    """
    has_states = all(_STATE.fullmatch(row.label.split()[0]) for row in rows)
    tokens: list[Interval] = []
    words: list[Interval] = []
    for row in sorted(rows, key=lambda row: row[:2]):
        first, *rest = row.label.split()
        names = [
            _unescaped(name) for name in (first, *(n for n in rest if not _SCORE.fullmatch(n)))
        ]
        if has_states:
            is_first_state = first.endswith("[2]") and len(names) == 1
            names = [first.removesuffix("[2]")] if is_first_state else names[1:]
        if names:
            tokens.append(row._replace(label=names[0]))
        elif tokens:
            tokens[-1] = tokens[-1]._replace(end=row.end)
        if names[1:]:
            words.append(row._replace(label=" ".join(names[1:])))
        elif words and tokens and not is_pause(tokens[-1].label):
            words[-1] = words[-1]._replace(end=row.end)
    if not tokens:
        raise IsoglossError("its lines name states and no phones; write it without HVite's -f")
    return without_context(Tier(tuple(tokens))), Tier(tuple(words))


def without_context(tokens: Tier) -> Tier:
    """Reduce triphones to their centre phones. In a file with none, hyphens are kept."""
    if not any(" " not in label and _TRIPHONE.fullmatch(label) for label in tokens.labels):
        return tokens

    def centre(label: str) -> str:
        match = not is_pause(label) and (_TRIPHONE.fullmatch(label) or _BIPHONE.fullmatch(label))
        return match[1] if match else label

    return Tier.of((start, end, centre(label)) for start, end, label in tokens)


def _unescaped(name: str) -> str:
    """HTK quotes a name that begins with an apostrophe, and writes other alphabets in octal."""

    def decode(escapes: re.Match[str]) -> str:
        return bytes(int(byte, 8) for byte in escapes[0].split("\\")[1:]).decode()

    try:
        return _OCTAL.sub(decode, re.sub(r'^"(.+)"$|^\\(?=\')', r"\1", name))
    except UnicodeDecodeError as error:
        raise IsoglossError(f"the label {name} is not in UTF-8; convert the labels") from error
