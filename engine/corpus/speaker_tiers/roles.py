"""What a tier holds and whose it is, judged from its name and its intervals."""

import re
from dataclasses import dataclass, replace
from statistics import median

from engine.core.spans import merged
from engine.corpus.speaker_tiers.splitting import LONGEST_USUAL_WORD, split_by_speaker
from engine.corpus.speaker_tiers.tier_names import Role, key, parse_name, stands_for_person
from engine.formats.annotations.document import Annotation, NamedTier
from engine.phonetics.tiers import Tier

_SILENCE = re.compile(
    r"[(<\[{!]*(sil|sp|silence|silent|pause?|<p:>|h?#|_|\.+)[\s\d.]*[)>\]}]*|\([\d.]+\)"
    r"|<eps>|</?s>|\{sl\}|%ignore%",
    re.IGNORECASE,
)
_ALSO_WORDS = ("silence", "silent", "pause")
_LONGEST_USUAL_PHONE = 0.5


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
    """True where it has a participant, or an owner such as `Interviewer`."""
    is_bare_name: bool
    """True for `Bob` or `ING`, whose names give no role, and which could be a kind of comment."""


def classify(annotation: Annotation, speaker: str) -> list[ClassifiedTier]:
    """The tiers that hold anything. One that holds several people is split into one for each."""
    spoken = (replace(tier, intervals=_spoken(tier.intervals)) for tier in annotation.tiers)
    tiers = [tier for tier in spoken if tier.intervals]
    if not annotation.alphabet:  # Only our own files state one, and they hold one speaker.
        tiers = [part for tier in tiers for part in split_by_speaker(tier, speaker)]
    named = [_role_and_owner(tier, speaker) for tier in tiers]
    transcribed = {owner for role, owner in named if role in ("utterances", "words")}
    return [_classify(tier, speaker, transcribed) for tier in tiers]


def role_by_content(intervals: Tier) -> Role:
    if _has_no_text(intervals):
        return "turns"
    if _holds_single_words(intervals) and _usual_length(intervals) < LONGEST_USUAL_WORD:
        return "words"
    return "utterances"


def _spoken(intervals: Tier) -> Tier:
    """Without the intervals that mark silence."""
    labels = [label.lower() for label in intervals.labels]
    # ELAN keeps a TextGrid's empty intervals when it imports one, so that they fill every gap.
    blanks_are_gaps = any(labels) and len(merged(one[:2] for one in intervals)) == 1
    # Among single words, "pause" was said, unless it comes as often as a mark would.
    rare = [word for word in _ALSO_WORDS if labels.count(word) <= max(1, len(labels) / 50)]
    said = rare if role_by_content(intervals) == "words" else []

    def is_silence(label: str) -> bool:
        return bool(_SILENCE.fullmatch(label)) and label not in said if label else blanks_are_gaps

    return Tier(tuple(one for one in intervals if not is_silence(one.label.lower())))


def _role_and_owner(tier: NamedTier, speaker: str) -> tuple[Role | None, str]:
    """By name. A dependent tier has the owner of its root."""
    if tier.name == tier.participant:
        return None, key(tier.name)
    role, owner = parse_name(tier.name, speaker)
    if tier.root:
        owner = parse_name(tier.root, speaker)[1] or (owner if role else "")
    return role, owner or key(tier.participant)


def _classify(tier: NamedTier, speaker: str, transcribed: set[str]) -> ClassifiedTier:
    """`transcribed` has the owners of the tiers that are named as utterances or words."""
    named_role, owner = _role_and_owner(tier, speaker)
    root_role = parse_name(tier.root or tier.name, speaker)[0]
    is_beside_text = (tier.root or "@" in tier.name) and owner in transcribed
    role: Role
    if named_role:
        role = _confirmed(named_role, tier.intervals)
    elif is_beside_text or (tier.root and root_role != "turns"):
        role = "comments"
    else:
        role = role_by_content(tier.intervals)
    return ClassifiedTier(
        name=tier.name,
        intervals=tier.intervals,
        role=role,
        owner=owner,
        participant=key(tier.participant),
        is_person=bool(tier.participant) or stands_for_person(owner),
        is_bare_name=not root_role,
    )


def _confirmed(role: Role, intervals: Tier) -> Role:
    """People also write whole utterances on tiers called `words`, `ORT` or `segments`."""
    if role == "comments":
        return role
    if not any(intervals.labels):
        return "turns"
    could_be_phones = role == "phones" and _usual_length(intervals) <= _LONGEST_USUAL_PHONE
    return role if could_be_phones or _holds_single_words(intervals) else "utterances"


def _has_no_text(intervals: Tier) -> bool:
    """Turns are left blank, or all given one label, such as `speech`."""
    labels = [label for label in intervals.labels if label]
    return not labels or (len(labels) > 1 and len(set(labels)) == 1 and " " not in labels[0])


def _holds_single_words(intervals: Tier) -> bool:
    return 2 * sum(len(label.split()) > 1 for label in intervals.labels) < len(intervals)


def _usual_length(intervals: Tier) -> float:
    return median(one.end - one.start for one in intervals)
