"""Reduces Common Voice's lists of accents, which mix presets with free text, to one label."""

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
"""Accents are separated by commas or, in later releases, bars, except inside brackets."""


def accent_labels(speakers: Mapping[str, Set[str]]) -> dict[str, str | None]:
    """The label for each list of accents. `speakers` has the speakers who gave each list.

    The label is the list's preset accent or else an accent that enough speakers give on its own.
    It is None if there are two such accents, and blank if it has too few speakers.
    """
    listed = {text: accents_in(text) for text in sorted(speakers, reverse=True)}
    alone = _speakers_of({t: min(a) for t, a in listed.items() if len(a) == 1}, speakers)
    common = {key for key, people in alone.items() if len(people) >= MIN_SPEAKERS}
    spellings: dict[str, str] = {}
    keys: dict[str, str] = {}
    for text, accents in listed.items():
        spellings |= accents | {name_key(text): text}
        candidates = accents.keys() & _ENGLISH_PRESETS.keys() or accents.keys() & common
        if len(candidates) <= 1:
            keys[text] = min(candidates, default=name_key(text))
    spellings |= _ENGLISH_PRESETS
    labelled = _speakers_of(keys, speakers)
    labels: dict[str, str | None] = dict.fromkeys(speakers)
    for text, key in keys.items():
        labels[text] = spellings[key] if len(labelled[key]) >= MIN_SPEAKERS else ""
    return labels


def accents_in(text: str) -> dict[str, str]:
    """The accents in a list, by their `name_key`."""
    return {name_key(accent): accent.strip() for accent in _ACCENT.findall(text) if accent.strip()}


def _speakers_of(keys: Mapping[str, str], speakers: Mapping[str, Set[str]]) -> dict[str, set[str]]:
    people: dict[str, set[str]] = defaultdict(set)
    for text, key in keys.items():
        people[key] |= speakers[text]
    return people
