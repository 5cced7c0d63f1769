"""Splits a tier that holds everybody into a tier for each person."""

import re
from collections import defaultdict
from dataclasses import replace

from engine.phones.annotation.document import NamedTier
from engine.phones.annotation.tier_names import key, parse_name, stands_for_person
from engine.phones.tiers import Interval, Tier

LONGEST_USUAL_WORD = 1.0

_SPEAKERS_TIER = re.compile(r"speakers?|spk|spd|who|diari[sz]ation|(speaker)?turns?")
_PREFIX = re.compile(r"(\w[\w .-]{0,19}):\s+(.*)", re.DOTALL)
_MOST_SPEAKERS = 20


def split_by_speaker(tier: NamedTier, speaker: str) -> list[NamedTier]:
    """Where its labels are speakers' names, or its utterances begin `NAME: `."""
    role, owner = parse_name(tier.name, speaker)
    if role == "comments" or owner == key(speaker):
        return [tier]
    named = _by_label(tier, speaker) or _by_prefix(tier, speaker)
    intervals: dict[str, list[Interval]] = defaultdict(list)
    for name, interval in named:
        intervals[name].append(interval)
    names_a_person = not owner and any(_is_person(name, speaker) for name in intervals)
    if len(intervals) > _MOST_SPEAKERS or (len(intervals) < 2 and not names_a_person):
        return [tier]
    return [
        NamedTier(name, Tier(tuple(own)), name)
        if name
        else replace(tier, intervals=Tier(tuple(own)))
        for name, own in intervals.items()
    ]


def outlasts_words(intervals: Tier) -> bool:
    """Whether the intervals are too long, on average, to be single words."""
    return sum(one.end - one.start for one in intervals) > LONGEST_USUAL_WORD * len(intervals)


def _by_label(tier: NamedTier, speaker: str) -> list[tuple[str, Interval]]:
    labels = tier.intervals.labels
    if any(len(label.split()) > 2 for label in labels) or tier.name in labels:
        return []
    look_like_names = (
        parse_name(tier.name)[0] != "phones"
        and outlasts_words(tier.intervals)
        and len(set(labels)) <= max(2, len(labels) / 2)
        and 3 * sum(_is_person(label, speaker) for label in labels) >= len(labels)
    )
    if look_like_names or _SPEAKERS_TIER.fullmatch(key(tier.name)):
        return [(one.label, one._replace(label="")) for one in tier.intervals]
    return []


def _by_prefix(tier: NamedTier, speaker: str) -> list[tuple[str, Interval]]:
    """An utterance with no prefix is the last speaker's, or nobody's if only one is ever named."""
    prefixes = [_PREFIX.fullmatch(label) for label in tier.intervals.labels]
    names = [prefix[1] for prefix in prefixes if prefix]
    is_usual = prefixes[0] and 3 * len(names) > len(prefixes)
    if not (is_usual or any(len(name) > 1 and _is_person(name, speaker) for name in names)):
        return []
    several, name, named = len(set(names)) > 1, "", []
    for interval, prefix in zip(tier.intervals, prefixes, strict=True):
        if prefix:
            name = prefix[1]
            named.append((name, interval._replace(label=prefix[2])))
        else:
            named.append((name if several else "", interval))
    return named


def _is_person(name: str, speaker: str) -> bool:
    return key(name) == key(speaker) or stands_for_person(key(name))
