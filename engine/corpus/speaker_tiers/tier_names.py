"""What a tier's name says about what it holds and whose it is, and the names in its labels."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, TypeAlias

from engine.core.grouping import group_pairs
from engine.core.names import name_key
from engine.formats.annotations.document import NamedTier
from engine.phonetics.tiers import Interval, Tier

Role: TypeAlias = Literal["turns", "utterances", "words", "phones", "comments"]
"""Turns have times but no text. Comments are about the speech: a translation, a gloss, a code."""

# A name that has words of several roles takes the first: "word-gloss" holds comments.
_ROLE_WORDS: dict[Role, str] = {
    "turns": "turns? refs? reference segnum",
    "comments": (
        "notes? comments? remarks? translations? ft gloss(es)? gls pos lemmas? morph(eme)?s? tones?"
        " syll?(able)?s? stress prosody kan kas mas errors? noises? events? styles? tasks? topics?"
        " sections? gestures? gaze codes? coding variables? tokens? silences ipa vowels? targets?"
        " title"
    ),
    "words": "words? wrd ort orthography",
    "phones": "phones? phonemes? phons? segments? mau",
    "utterances": (
        "utterances? utts? transcripts? transcriptions? texts? txt tx trn phrases? sentences?"
        " speech ipus? orth(o|ographic)? default"
    ),
}
_ROLES = {role: re.compile(words.replace(" ", "|")) for role, words in _ROLE_WORDS.items()}
# DoReCo's abbreviations. Except before an @, they are more likely someone's initials.
_ABBREVIATIONS: dict[str, Role] = {"wd": "words", "ph": "phones"}
_NAME_PART = re.compile(r"""[^\s\d_@:;.,/()\[\]"'–—-]+|\d+""")
_ALPHABET = re.compile(r"(?<![^\W_])(ipa|(x-?)?sampa|arpa(bet)?)(?![^\W_])", re.IGNORECASE)
_PERSON = re.compile(
    r".*(interview|informant|fieldwork|research|participant|respondent|speaker).*"
    r"|(int|inf|iv|ie|ir|inv|spk|[a-z])\d*|[a-z]{3}int\d\d"  # CORAAL has DCB_int_01.
)

LONGEST_USUAL_WORD = 1.0

_SPEAKERS_TIER = re.compile(r"speakers?|spk|spd|who|diari[sz]ation|(speaker)?turns?")
_PREFIX = re.compile(r"\[?([^\W\d][\w .-]{0,19})\]?(?::\s|\t)\s*(.*)", re.DOTALL)
_MOST_SPEAKERS = 20


def tier_key(name: str) -> str:
    """A key that is equal for `Speaker 1`, `speaker_1` and `SPEAKER1`."""
    return "".join(_name_parts(name)) or name


def stands_for_person(name_as_key: str) -> bool:
    """True for `interviewer`, `inf2` or `a`. Given names cannot be recognised."""
    return bool(_PERSON.fullmatch(name_as_key))


def parse_name(name: str, speaker: str = "") -> tuple[Role | None, str]:
    """The role that a tier's name gives, and the key of the rest of the name.

    No part of the speaker's own name gives a role, since people are called Tone or MAS01.
    """
    kind, _, person = name.partition("@")
    if owner := _role_and_rest(person, speaker)[1]:  # Toolbox's kind@person.
        return _ABBREVIATIONS.get(tier_key(kind)) or _role_and_rest(kind, "")[0], owner
    return _role_and_rest(name, speaker)


def _role_and_rest(name: str, speaker: str) -> tuple[Role | None, str]:
    if any(map(_ROLES["phones"].fullmatch, _name_parts(name))):
        name = _ALPHABET.sub("", name)
    parts = _name_parts(name)
    reserved = _name_parts(speaker) if tier_key(speaker) in tier_key(name) else []
    roles = {
        part: role
        for role, words in _ROLES.items()
        for part in parts
        if part not in reserved and words.fullmatch(part)
    }
    return next(iter(roles.values()), None), "".join(part for part in parts if part not in roles)


def _name_parts(name: str) -> list[str]:
    return _NAME_PART.findall(name_key(name))


def split_by_speaker(tier: NamedTier, speaker: str) -> list[NamedTier]:
    """Split a tier whose labels are speakers' names, or whose utterances begin `NAME: `."""
    role, owner = parse_name(tier.name, speaker)
    if role == "comments":
        return [tier]
    may_be_shared = owner != tier_key(speaker)
    named = may_be_shared and (_by_label(tier, speaker) or _by_prefix(tier, speaker))
    intervals = group_pairs(named or _by_known_prefix(tier, speaker))
    names_a_person = not owner and any(name and _is_person(name, speaker) for name in intervals)
    if len(intervals) > _MOST_SPEAKERS or (len(intervals) < 2 and not names_a_person):
        return [tier]
    return [
        NamedTier(name, Tier.of(part), name) if name else replace(tier, intervals=Tier.of(part))
        for name, part in intervals.items()
    ]


def _by_label(tier: NamedTier, speaker: str) -> list[tuple[str, Interval]]:
    """Name intervals by their labels, if those are speakers' names."""
    labels = tier.intervals.labels
    are_short = all(len(label.split()) < 3 for label in labels)
    is_speakers_tier = are_short and _SPEAKERS_TIER.fullmatch(tier_key(tier.name))
    if tier.name not in labels and (is_speakers_tier or _look_like_names(tier, speaker)):
        return [(interval.label, interval._replace(label="")) for interval in tier.intervals]
    return []


def _look_like_names(tier: NamedTier, speaker: str) -> bool:
    """Whether a few labels recur on long intervals, as the names on turns do."""
    role, owner = parse_name(tier.name)
    labels = tier.intervals.labels
    if role == "phones" or tier.intervals.mean_duration <= LONGEST_USUAL_WORD:
        return False
    recur = len(set(labels)) <= max(2, len(labels) / 2)
    if 3 * sum(_is_person(label, speaker) for label in labels) >= len(labels):
        return recur or tier_key(speaker) in map(tier_key, labels)
    # On a tier with a name such as `context`, the labels could equally be codes.
    few_and_short = len(labels) >= 3 * len(set(labels)) and not any(" " in name for name in labels)
    return not owner and few_and_short and tier.intervals.mean_duration > 2 * LONGEST_USUAL_WORD


def _by_prefix(tier: NamedTier, speaker: str) -> list[tuple[str, Interval]]:
    """Name intervals by their `NAME: ` prefixes. One with no prefix continues the last speaker."""
    prefixes = [_PREFIX.fullmatch(label) for label in tier.intervals.labels]
    names = [prefix[1] for prefix in prefixes if prefix]
    are_names = 3 * len(names) > len(prefixes) or tier_key(speaker) in map(tier_key, names)
    if not (prefixes[0] and len(set(names)) > 1 and are_names):
        return []
    named = []
    for interval, prefix in zip(tier.intervals, prefixes, strict=True):
        if prefix:
            name, interval = prefix[1], interval._replace(label=prefix[2])
        named.append((name, interval))
    return named


def _by_known_prefix(tier: NamedTier, speaker: str) -> Iterator[tuple[str, Interval]]:
    """Name only the intervals whose prefix is clearly a person, such as `INT: `."""
    for interval in tier.intervals:
        prefix = _PREFIX.fullmatch(interval.label)
        if prefix and len(prefix[1]) > 1 and _is_person(prefix[1], speaker):
            yield prefix[1], interval._replace(label=prefix[2])
        else:
            yield "", interval


def _is_person(name: str, speaker: str) -> bool:
    return tier_key(name) == tier_key(speaker) or stands_for_person(tier_key(name))
