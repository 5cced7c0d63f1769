"""Infers what a tier holds and whose it is, from its name, its intervals and its overlaps."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median
from typing import Self

from engine.core.spans import Span, merged, total_seconds, without
from engine.corpus.speaker_tiers.tier_names import (
    LONGEST_USUAL_WORD,
    Role,
    parse_name,
    split_by_speaker,
    stands_for_person,
    tier_key,
)
from engine.formats.annotations.document import Annotation, NamedTier
from engine.phonetics.tiers import Tier

_SILENCE = re.compile(
    r"[(<\[{!]*(sil|sp|silence|silent|pause?|<p:>|h?#|_|\.+)[\s\d.]*[)>\]}]*|\([\d.]+\)"
    r"|<eps>|</?s>|\{sl\}|%ignore%",
    re.IGNORECASE,
)
_ALSO_WORDS = ("silence", "silent", "pause")
_LONGEST_USUAL_PHONE = 0.5
_NEGLIGIBLE_SHARE = 0.1


@dataclass(frozen=True, kw_only=True)
class ClassifiedTier:
    name: str
    intervals: Tier
    """Without silences."""
    role: Role
    owner: str
    """The key of the tier's name without its role: `ann` for `Ann - words`. May be blank."""
    participant: str
    """The key of the participant's name, if the file gives one."""
    is_person: bool
    """True where it has a participant, or an owner such as `Interviewer`."""
    is_bare_name: bool
    """True for `Bob` or `ING`, whose names give no role. Such a tier could hold comments."""

    @cached_property
    def spans(self) -> list[Span]:
        return merged(self.intervals.spans)

    def takes_turns_with(self, other: Self) -> bool:
        """Whether each tier lies mostly outside the other."""
        return min(self._share_outside(other), other._share_outside(self)) > 0.5

    def follows(self, speech: Iterable[Self]) -> bool:
        """Whether it covers a speech tier or copies its boundaries, as no other speaker would."""
        for spoken in speech:
            bounds = set(spoken.intervals.spans)
            copied = sum(span in bounds for span in self.intervals.spans)
            if 2 * copied > len(self.intervals) or spoken._share_outside(self) < _NEGLIGIBLE_SHARE:
                return True
        return False

    def marks_parts_of(self, words: Self) -> bool:
        """Whether it marks parts of words, as `V` or `F1` does, and so is not a speaker's."""
        starts = [word.start for word in words.intervals]
        parts = 0
        for start, end, _ in self.intervals:
            word = words.intervals.intervals[bisect_right(starts, start) - 1]
            parts += word.start <= start and end <= word.end and word[:2] != (start, end)
        return self.is_bare_name and not self.participant and 2 * parts > len(self.intervals)

    def is_comment_on(self, speech: Iterable[Self]) -> bool:
        """Whether it describes some speech, and is not another voice.

        One whose name gives a role, such as `Ann - corrected phones`, must cover just the same
        time and name the same person, if the speech's tier names one.
        """
        if self.is_person:
            return False
        if self.is_bare_name:
            return self.follows(speech)
        return any(
            max(self._share_outside(spoken), spoken._share_outside(self)) < _NEGLIGIBLE_SHARE
            for spoken in speech
            if spoken.owner in self.owner or self.owner in spoken.owner
        )

    def _share_outside(self, other: Self) -> float:
        return total_seconds(without(self.spans, other.spans)) / (total_seconds(self.spans) or 1)


def classify(annotation: Annotation, speaker: str) -> list[ClassifiedTier]:
    """Classify the non-empty tiers. A tier with several speakers is split into one for each."""
    spoken = (replace(tier, intervals=_speech_only(tier.intervals)) for tier in annotation.tiers)
    tiers = [tier for tier in spoken if tier.intervals]
    if not annotation.alphabet:  # Only Isogloss's files state one, and they have one speaker.
        tiers = [part for tier in tiers for part in split_by_speaker(tier, speaker)]
    named = [_role_and_owner(tier, speaker) for tier in tiers]
    transcribed = {owner for role, owner in named if role in ("utterances", "words")}
    return [_classify(tier, speaker, transcribed) for tier in tiers]


def role_by_content(intervals: Tier) -> Role:
    """Turns are blank, or all have one label such as `speech`."""
    labels = [label for label in intervals.labels if label]
    if not labels or (len(labels) > 1 and len(set(labels)) == 1 and " " not in labels[0]):
        return "turns"
    if _holds_single_words(intervals) and median(intervals.durations) < LONGEST_USUAL_WORD:
        return "words"
    return "utterances"


def _speech_only(intervals: Tier) -> Tier:
    labels = [label.lower() for label in intervals.labels]
    # ELAN keeps a TextGrid's empty intervals when it imports one, so that they fill every gap.
    blanks_are_gaps = any(labels) and len(merged(intervals.spans)) == 1
    # On a word tier, "pause" is a spoken word, unless it is frequent enough to mark silences.
    rare = [word for word in _ALSO_WORDS if labels.count(word) <= max(1, len(labels) / 50)]
    said = rare if role_by_content(intervals) == "words" else []

    def is_silence(label: str) -> bool:
        return bool(_SILENCE.fullmatch(label)) and label not in said if label else blanks_are_gaps

    return Tier(tuple(interval for interval in intervals if not is_silence(interval.label.lower())))


def _role_and_owner(tier: NamedTier, speaker: str) -> tuple[Role | None, str]:
    """The role and owner that a tier's name gives. A dependent tier has its root's owner."""
    if tier.name == tier.participant:
        return None, tier_key(tier.name)
    role, owner = parse_name(tier.name, speaker)
    if tier.root:
        owner = parse_name(tier.root, speaker)[1] or (owner if role else "")
    return role, owner or tier_key(tier.participant)


def _classify(tier: NamedTier, speaker: str, transcribed: set[str]) -> ClassifiedTier:
    """`transcribed` has the owners of the tiers that are named as utterances or words."""
    named_role, owner = _role_and_owner(tier, speaker)
    root_role = parse_name(tier.root or tier.name, speaker)[0]
    is_beside_text = (tier.root or "@" in tier.name) and owner in transcribed
    role: Role
    if named_role:
        role = _checked_role(named_role, tier.intervals)
    elif is_beside_text or (tier.root and root_role != "turns"):
        role = "comments"
    else:
        role = role_by_content(tier.intervals)
    return ClassifiedTier(
        name=tier.name,
        intervals=tier.intervals,
        role=role,
        owner=owner,
        participant=tier_key(tier.participant),
        is_person=bool(tier.participant) or stands_for_person(owner),
        is_bare_name=not root_role,
    )


def _checked_role(role: Role, intervals: Tier) -> Role:
    """Correct a name's role by the content: a tier called `words` may hold whole utterances."""
    if role == "comments":
        return role
    if not any(intervals.labels):
        return "turns"
    could_be_phones = role == "phones" and median(intervals.durations) <= _LONGEST_USUAL_PHONE
    return role if could_be_phones or _holds_single_words(intervals) else "utterances"


def _holds_single_words(intervals: Tier) -> bool:
    return 2 * sum(len(label.split()) > 1 for label in intervals.labels) < len(intervals)
