"""From Common Voice's lists of accents, which mix its presets with free text, to one label."""

import re
from collections import defaultdict
from collections.abc import Mapping, Set

from engine.core.names import name_key
from engine.corpus.sources.source import MIN_SPEAKERS

_ENGLISH_PRESETS = {
    name_key(accent): accent
    for accent in (
        "Australian English",
        "Canadian English",
        "England English",
        "Filipino",
        "Hong Kong English",
        "India and South Asia (India, Pakistan, Sri Lanka)",
        "Irish English",
        "Malaysian English",
        "New Zealand English",
        "Scottish English",
        "Singaporean English",
        "South Atlantic (Falkland Islands, Saint Helena)",
        "Southern African (South Africa, Zimbabwe, Namibia)",
        "United States English",
        "Welsh English",
        "West Indies and Bermuda (Bahamas, Bermuda, Jamaica, Trinidad)",
    )
}
_ACCENT = re.compile(r"(?:\([^()]*\)|[^,|])+")
"""Commas or, in later releases, bars part the accents, except inside brackets."""


def accent_labels(speakers: Mapping[str, Set[str]]) -> dict[str, str | None]:
    """From each list of accents, given with its speakers, to its label.

    That is the list's preset accent or, with none of those, the accent that enough speakers give
    alone. A list with two is ambiguous, and has None. A label with too few speakers is blank.
    """
    listed = {text: accents_in(text) for text in sorted(speakers, reverse=True)}
    alone = _speakers_of({t: min(a) for t, a in listed.items() if len(a) == 1}, speakers)
    common = {key for key, people in alone.items() if len(people) >= MIN_SPEAKERS}
    spellings: dict[str, str] = {}
    keys: dict[str, str] = {}
    for text, accents in listed.items():
        spellings |= accents | {name_key(text): text}
        found = accents.keys() & _ENGLISH_PRESETS.keys() or accents.keys() & common
        if len(found) <= 1:
            keys[text] = min(found, default=name_key(text))
    spellings |= _ENGLISH_PRESETS
    labelled = _speakers_of(keys, speakers)
    labels: dict[str, str | None] = dict.fromkeys(speakers)
    for text, key in keys.items():
        labels[text] = spellings[key] if len(labelled[key]) >= MIN_SPEAKERS else ""
    return labels


def accents_in(text: str) -> dict[str, str]:
    """By their `name_key`."""
    return {name_key(accent): accent.strip() for accent in _ACCENT.findall(text) if accent.strip()}


def _speakers_of(keys: Mapping[str, str], speakers: Mapping[str, Set[str]]) -> dict[str, set[str]]:
    people: dict[str, set[str]] = defaultdict(set)
    for text, key in keys.items():
        people[key] |= speakers[text]
    return people
