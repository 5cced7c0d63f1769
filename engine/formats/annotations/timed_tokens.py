"""Timed tokens from label files: HTK (plain or master), HTS, TIMIT, Audacity, xlabel and CTM."""

import re
from collections import defaultdict
from functools import lru_cache
from itertools import filterfalse
from pathlib import PurePosixPath
from typing import NamedTuple, TypeAlias

from engine.core.errors import IsoglossError
from engine.core.numbers import parse_number
from engine.phonetics.symbols import is_pause
from engine.phonetics.tiers import Interval, Tier

UtteranceKey: TypeAlias = tuple[str, int]
"""An utterance and a channel, counted from 1. A file of one unnamed utterance calls it ""."""
_Utterances: TypeAlias = dict[UtteranceKey, list[Interval]]
_Lines: TypeAlias = list[tuple[int, str]]

_HTK_UNITS = 10_000_000
_LONGEST_IN_SECONDS = 30
_SHORTEST_IN_HTK_UNITS = 50_000
_AUDIO_OR_LABELS = r"\.(lab|rec|phn|wrd|txt|wav|sph|flac|mp3|opus|ogg|m4a|raw)$"
_XLABEL_ROW = re.compile(r"(-?[\d.]+(?:[eE][-+]?\d+)?)\s+(-?\d{1,3})(?:\s+([^;]*).*)?")
_SCORES = re.compile(r"(\s+-?\d+\.\d+|\s+-\d+)+$")

_SCORE = re.compile(r"-?\d+\.\d+(e[-+]?\d+)?|-\d+|0")
_STATE = re.compile(r"s\d+|.+\[\d+\]")
# HTS writes before^left-centre+right=after and much else; HTK writes left-centre+right.
_TRIPHONE = re.compile(r"[^-]+-(.+?)\+.+")
_BIPHONE = re.compile(r"(?:[^-]+-)?(.+?)(?:\+.+)?")
_OCTAL = re.compile(r"(?:\\[0-3][0-7][0-7])+")


class TimedTokens(NamedTuple):
    tokens: Tier
    words: Tier = Tier()
    """From HTK's word column, where the tokens are phones."""
    in_samples: bool = False
    """Times are otherwise in seconds."""


def parse_labels(content: str, suffix: str) -> dict[UtteranceKey, TimedTokens]:
    lines = [
        (number, line.strip())
        for number, line in enumerate(content.splitlines(), 1)
        # Audacity writes a label's frequency range on a line that begins with a backslash.
        if line.strip() and not line.lstrip().startswith((";;", "\\"))
    ]
    if suffix.lower() == ".ctm":
        return {key: TimedTokens(Tier.of(sorted(rows))) for key, rows in _ctm(lines).items()}
    if tokens := _xlabel(lines):
        return {("", 1): TimedTokens(tokens)}
    return _with_units(_start_and_end(lines), suffix.lower())


@lru_cache(maxsize=64)  # A CTM file repeats each name on many lines.
def utterance_name(name: str) -> str:
    """Normalise a file's name: no wildcard, extension or backslashes."""
    path = PurePosixPath(name.strip('"').replace("\\", "/").removeprefix("*/"))
    return re.sub(_AUDIO_OR_LABELS, "", path.as_posix(), flags=re.IGNORECASE)


def _ctm(lines: _Lines) -> _Utterances:
    utterances: dict[tuple[str, str], list[Interval]] = defaultdict(list)
    for number, line in lines:
        cells = line.split()
        if len(cells) < 5 or not (times := _times(cells[2:4])):
            raise IsoglossError(f"line {number} is not 'recording channel start duration token'")
        interval = Interval(times[0], sum(times), cells[4])
        utterances[utterance_name(cells[0]), cells[1].upper()].append(interval)
    from_zero = any(channel == "0" for _, channel in utterances)
    return {
        (name, int(channel) + from_zero if channel.isdecimal() else 1 + (channel == "B")): intervals
        for (name, channel), intervals in utterances.items()
    }


def _xlabel(lines: _Lines) -> Tier | None:
    """Festival's and Buckeye's layout: a header that ends in #, then 'end colour token' rows."""
    header = next((index + 1 for index, (_, line) in enumerate(lines) if line == "#"), 0)
    rows = [(number, _XLABEL_ROW.fullmatch(line)) for number, line in lines[header:]]
    colours = [row[2] for _, row in rows if row]
    is_one_colour = len(colours) == len(rows) > 1 and len(set(colours)) == 1
    if not (is_one_colour or (header and 2 * len(colours) > len(rows))):
        return None
    tokens, start = [], 0.0
    for number, row in rows:
        if not row or not (times := _times([row[1].lstrip("-")])):
            raise IsoglossError(f"line {number} is not 'end colour token', as the others are")
        end = start if row[1].startswith("-") else max(times[0], start)
        tokens.append((start, end, (row[3] or "").strip()))
        start = end
    return Tier.of(token for token in tokens if token[0] < token[1])


def _start_and_end(lines: _Lines) -> _Utterances:
    """Parse 'start end label' lines. The label is the whole rest of its line."""
    utterances: _Utterances = defaultdict(list)
    name, alternative = "", False
    for number, line in lines:
        cells = line.split(maxsplit=2)
        if re.fullmatch(r'"[^"]+"', line):
            name, alternative = utterance_name(line), False
        elif line == "///":
            alternative = True
        elif line in ("#!MLF!#", ".", "#") or alternative:
            continue
        elif len(cells) < 2 or not (times := _times(cells[:2])):
            raise IsoglossError(_bad_row_message(number, cells))
        elif times[1] < times[0]:
            raise IsoglossError(f"line {number} ends before it starts; write 'start end token'")
        elif cells[2:]:
            utterances[name, 1].append(Interval(times[0], times[1], cells[2]))
    return utterances


def _bad_row_message(number: int, cells: list[str]) -> str:
    fault = f"line {number} is not 'start end token'"
    if _times(cells[:1]):
        return f"{fault}; give both times, with spaces or tabs between"
    return (
        f"{fault}, with spaces or tabs between. If the file is a transcript with no times, put "
        "its text in the manifest's transcript column, and leave the alignment blank. If it has "
        "times in another layout, import it into ELAN and save it as an .eaf file"
    )


def _with_units(utterances: _Utterances, suffix: str) -> dict[UtteranceKey, TimedTokens]:
    """Infer the unit of time: 100 ns for HTK, samples for TIMIT, or seconds for label editors."""
    rows = [row for intervals in utterances.values() for row in intervals]
    lengths = sorted(row.end - row.start for row in rows if row.start < row.end)
    if rows and not lengths:
        raise IsoglossError("its labels mark points; give each a start and a later end")
    typical = lengths[len(lengths) // 2] if lengths else 0
    is_timit = suffix in (".phn", ".wrd") and _LONGEST_IN_SECONDS <= typical < 100_000
    has_fractions = typical < 3600 and any(row.end % 1 for row in rows)
    if is_timit or typical < _LONGEST_IN_SECONDS or has_fractions:
        tiers = {key: _plain_tier(intervals) for key, intervals in utterances.items()}
        return {key: TimedTokens(tier, in_samples=is_timit) for key, tier in tiers.items() if tier}
    if typical < _SHORTEST_IN_HTK_UNITS or max(row.end for row in rows) < _HTK_UNITS / 20:
        raise IsoglossError(
            "its times are neither seconds nor HTK's units of 100 ns. Convert them to seconds or, "
            "if they count samples, end the file's name in .phn or .wrd"
        )
    return {key: _htk_tokens(intervals) for key, intervals in utterances.items()}


def _plain_tier(rows: list[Interval]) -> Tier:
    spans = (row._replace(label=_SCORES.sub("", row.label)) for row in rows if row.start < row.end)
    return _without_context(Tier.of(sorted(spans)))


def _times(cells: list[str]) -> list[float] | None:
    """Parse times, or return None. Audacity writes a decimal comma in some locales."""
    try:
        times = [parse_number(cell, lambda: ".,") for cell in cells]
    except ValueError:
        return None
    return times if min(times) >= 0 else None


def _htk_tokens(rows: list[Interval]) -> TimedTokens:
    """Parse HTK's labels. A line is `[state] token [word]`, each perhaps with a score.

    A word is written on the line of its first token, and a token on that of its first state.
    """
    has_states = all(_STATE.fullmatch(row.label.split()[0]) for row in rows)
    tokens: list[Interval] = []
    words: list[Interval] = []
    for row in sorted(rows, key=lambda row: row[:2]):
        first, *rest = row.label.split()
        names = [_unescaped(name) for name in (first, *filterfalse(_SCORE.fullmatch, rest))]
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
    phones = _without_context(Tier.of(tokens))
    return TimedTokens(phones.divided(_HTK_UNITS), Tier.of(words).divided(_HTK_UNITS))


def _without_context(tokens: Tier) -> Tier:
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
