"""What a tier holds and whose it is, judged from its name and its intervals."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Literal, TypeAlias

from engine.names import name_key
from engine.phones.annotation.document import Annotation, NamedTier
from engine.phones.tiers import Interval, Tier

Role: TypeAlias = Literal["turns", "utterances", "words", "phones", "comments"]
"""Turns have times but no text. Comments are about the speech: a translation, a gloss, a code."""

# A name that has words of several roles takes the first: "word-gloss" holds comments.
_ROLE_WORDS: dict[Role, str] = {
    "turns": "turns? refs? reference segnum",
    "comments": (
        "notes? comments? remarks? translations? ft gloss(es)? gls pos lemmas? morph(eme)?s? tones?"
        " syll?(able)?s? stress prosody kan mas errors? noises? events? styles? tasks? topics?"
        " sections? gestures? gaze codes? coding variables? tokens? silences ipa vowels? misc"
    ),
    "words": "words? wrd ort",
    "phones": "phones? phonemes? phons? segments? mau",
    "utterances": (
        "utterances? utts? transcripts? transcriptions? texts? txt tx trn phrases? sentences?"
        " speech ipus? orth(o|ography|ographic)? default"
    ),
}
_ROLES = {role: re.compile(words.replace(" ", "|")) for role, words in _ROLE_WORDS.items()}
_NAME_PART = re.compile(r"""[^\s\d_@:;.,/()\[\]"'–—-]+|\d+""")
_ALPHABET = re.compile(r"(?<![^\W_])(ipa|(x-?)?sampa|arpa(bet)?)(?![^\W_])", re.IGNORECASE)
_PERSON = re.compile(
    r".*(interview|informant|fieldwork|research|participant|respondent|speaker).*"
    r"|(int|inf|iv|ie|ir|inv|spk|[a-z])\d*"
)
_SPEAKERS_TIER = re.compile(r"speakers?|spk|who|diari[sz]ation|(speaker)?turns?")
_SPEAKER_PREFIX = re.compile(r"(\w[\w .-]{0,19}):\s+(.*)", re.DOTALL)
_SILENCE = re.compile(
    r"[(<\[{]*(sil|sp|silence|silent|pause?|<p:>|h?#|_|\.+)[\s\d.]*[)>\]}]*|\([\d.]+\)",
    re.IGNORECASE,
)
_MOST_SPEAKERS = 20
_LONGEST_USUAL_PHONE = 0.5
_LONGEST_USUAL_WORD = 1.0


@dataclass(frozen=True, kw_only=True)
class ClassifiedTier:
    name: str
    intervals: Tier
    """Without those that mark silence."""
    role: Role
    owner: str
    """The key of the tier's name less its role, such as `ann` for `Ann - words`. May be blank."""
    participant: str
    """As a key."""
    is_person: bool
    """False for a bare name such as `Bob` or `ING`, which could also be a kind of comment."""


def classify(annotation: Annotation, speaker: str) -> list[ClassifiedTier]:
    """The tiers that hold anything. One that holds several people is split into one for each."""
    tiers = [part for tier in annotation.tiers for part in _by_speaker(tier)]
    return [found for tier in tiers if (found := _classify(tier, speaker)).intervals]


def key(name: str) -> str:
    """Equal for `Speaker 1`, `speaker_1` and `SPEAKER1`."""
    return "".join(_NAME_PART.findall(name_key(name))) or name


def role_by_content(intervals: Tier) -> Role:
    labels = [label for label in intervals.labels if label]
    if not labels or (len(labels) > 1 and len(set(labels)) == 1 and " " not in labels[0]):
        return "turns"
    if _holds_single_words(intervals) and _usual_length(intervals) < _LONGEST_USUAL_WORD:
        return "words"
    return "utterances"


def _classify(tier: NamedTier, speaker: str) -> ClassifiedTier:
    intervals = Tier(tuple(one for one in tier.intervals if not _SILENCE.fullmatch(one.label)))
    named_role, named_owner = _parse_name(tier.name, speaker)
    root_role, owner = _parse_name(tier.root or tier.name, speaker)
    if named_role and not owner:
        owner = named_owner
    role: Role
    if named_role:
        role = _confirmed(named_role, intervals)
    elif tier.root and root_role != "turns":
        role = "comments"
    else:
        role = role_by_content(intervals)
    participant = key(tier.participant)
    return ClassifiedTier(
        name=tier.name,
        intervals=intervals,
        role=role,
        owner=owner or participant,
        participant=participant,
        is_person=bool(root_role or participant or _PERSON.fullmatch(owner)),
    )


def _parse_name(name: str, speaker: str = "") -> tuple[Role | None, str]:
    """The role that a tier's name gives, and the key of the rest of the name.

    No part of the speaker's own name gives a role, since people are called Tone or MAS01.
    """
    if any(map(_ROLES["phones"].fullmatch, _NAME_PART.findall(name_key(name)))):
        name = _ALPHABET.sub("", name)
    parts = _NAME_PART.findall(name_key(name))
    reserved = set(_NAME_PART.findall(name_key(speaker))) if key(speaker) in key(name) else set()
    roles = {
        part: role
        for role, words in _ROLES.items()
        for part in parts
        if part not in reserved and words.fullmatch(part)
    }
    return next(iter(roles.values()), None), "".join(part for part in parts if part not in roles)


def _confirmed(role: Role, intervals: Tier) -> Role:
    """People also write whole utterances on tiers called `words`, `ORT` or `segments`."""
    if role == "comments" or not intervals:
        return role
    if not any(intervals.labels):
        return "turns"
    if role == "words" and not _holds_single_words(intervals):
        return "utterances"
    if role == "phones" and _usual_length(intervals) > _LONGEST_USUAL_PHONE:
        return role if _holds_single_words(intervals) else "utterances"
    if role == "turns" and not _holds_single_words(intervals):
        return "utterances"
    return role


def _holds_single_words(intervals: Tier) -> bool:
    return 2 * sum(len(label.split()) > 1 for label in intervals.labels) < len(intervals)


def _usual_length(intervals: Tier) -> float:
    return median(one.end - one.start for one in intervals)


def _mostly_prefixed(prefixes: Sequence[re.Match[str] | None]) -> bool:
    return bool(prefixes and prefixes[0]) and 3 * sum(map(bool, prefixes)) > len(prefixes)


def _by_speaker(tier: NamedTier) -> Iterator[NamedTier]:
    """Split a tier whose labels are speakers' names, or whose utterances begin `NAME: `."""
    spoken = [one for one in tier.intervals if not _SILENCE.fullmatch(one.label)]
    speakers: dict[str, list[Interval]] = defaultdict(list)
    prefixes = [_SPEAKER_PREFIX.fullmatch(one.label) for one in spoken]
    if _SPEAKERS_TIER.fullmatch(key(tier.name)) and all(len(o.label.split()) < 3 for o in spoken):
        for one in spoken:
            speakers[one.label].append(one._replace(label=""))
    elif _parse_name(tier.name) == ("utterances", "") and _mostly_prefixed(prefixes):
        for one, prefix in zip(spoken, prefixes, strict=True):
            if prefix:  # Otherwise the last speaker goes on.
                speaker = prefix[1]
            speakers[speaker].append(one._replace(label=prefix[2] if prefix else one.label))
    if not 2 <= len(speakers) <= _MOST_SPEAKERS or tier.name in speakers:
        yield tier
        return
    for name, own in speakers.items():
        yield replace(tier, name=name, intervals=Tier(tuple(own)), participant=name, root="")
