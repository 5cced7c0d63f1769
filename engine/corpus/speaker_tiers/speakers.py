"""Finds one speaker's tiers in an annotation, and the turns in which only they speak."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations

from engine.core.errors import IsoglossError
from engine.core.spans import Span, merged, total_seconds, without
from engine.corpus.speaker_tiers.roles import ClassifiedTier, classify, role_by_content
from engine.corpus.speaker_tiers.tier_names import Role, tier_key
from engine.formats.annotations.document import Annotation
from engine.phonetics import transcripts
from engine.phonetics.tiers import Tier

LONGEST_PAUSE = 0.5
"""The longest pause, in seconds, between two words of one turn."""

_COARSEST_FIRST: tuple[Role, ...] = ("turns", "utterances", "words", "phones")
_MOST_LISTED = 12
_LONG_GAP = 2.0
_MOST_IN_LONG_GAPS = 0.2
"""A share of the annotation's length. More suggests an untranscribed interviewer."""


class TierError(IsoglossError):
    """The speaker's tier is ambiguous. `tiers` are the candidates."""

    def __init__(self, message: str, tiers: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.tiers = tiers


@dataclass(frozen=True)
class SpeakerTiers:
    """One speaker's tiers by role, and their turns, in the annotation's own times."""

    tiers: dict[Role, ClassifiedTier]
    turns: list[Span] | None
    """None where the annotation does not say who speaks when."""
    notes: tuple[str, ...] = ()

    def intervals(self, role: Role) -> Tier:
        return self.tiers[role].intervals if role in self.tiers else Tier()


@lru_cache(maxsize=16)
def find_speaker_tiers(annotation: Annotation, speaker: str, tier_name: str | None) -> SpeakerTiers:
    """Find the speaker's tiers, treat the other speech tiers as other people, and derive turns.

    `tier_name` is the user's choice of a tier or participant, in place of `speaker`.
    """
    all_tiers = classify(annotation, speaker)
    named = _find_named(all_tiers, tier_name or speaker, chosen=tier_name is not None)
    speech = _speech_tiers(all_tiers)
    if named:
        speech = [named, *(tier for tier in speech if tier.name != named.name)]
    owner = named.owner if named else _owner(speech, tier_name or speaker)
    if owner is None:
        if tier_name or not _is_one_unnamed_speaker(speech):
            raise _ambiguity(speech or all_tiers, speaker, tier_name)
        owner = ""
    others = [tier for tier in speech if tier.owner not in (owner, "")]
    if tier_name and named:  # Two people's tiers may both name nobody: `default` and `text`.
        others += [tier for tier in speech if tier.owner == owner and tier.takes_turns_with(named)]
    by_role = _first_by_role(tier for tier in speech if tier.owner == owner and tier not in others)
    is_aligned = "words" in by_role or "phones" in by_role
    if is_aligned and not (owner or tier_name):
        return SpeakerTiers(by_role, None, _whole_file_notes(by_role, others, annotation.end))
    # An aligner that is run on a whole conversation writes everyone's words on one unnamed tier.
    shared = _first_by_role(tier for tier in speech if owner and not tier.owner)
    if (utterances := shared.get("utterances")) and not utterances.follows(by_role.values()):
        others.append(utterances)
    if others:
        shared.pop("utterances", None)
    turns, notes = _turns(by_role, others)
    if not (owner or tier_name):
        name = _coarsest(by_role).name
        note = f"tier {name!r} names nobody, so all that it holds is taken as the speaker's"
        notes = (note, *notes)
    return SpeakerTiers(by_role if is_aligned else shared | by_role, turns, notes)


def _speech_tiers(tiers: Sequence[ClassifiedTier]) -> list[ClassifiedTier]:
    words = next((tier for tier in tiers if tier.role == "words" and not tier.owner), None)
    return [t for t in tiers if t.role != "comments" and not (words and t.marks_parts_of(words))]


def _find_named(
    tiers: Sequence[ClassifiedTier], name: str, *, chosen: bool
) -> ClassifiedTier | None:
    """The tier with this name, taken as speech even if the name suggests comments."""
    exact = [tier for tier in tiers if tier.name == name]
    alike = exact or [tier for tier in tiers if tier_key(tier.name) == tier_key(name)]
    if len(alike) != 1:
        return None
    (tier,) = alike
    if tier.role == "comments":
        return replace(tier, role=role_by_content(tier.intervals), owner=tier_key(name))
    return tier if chosen or tier.owner else None


def _owner(tiers: Sequence[ClassifiedTier], name: str) -> str | None:
    if any(tier.owner == tier_key(name) for tier in tiers):
        return tier_key(name)
    owners = {tier.owner for tier in tiers if tier.participant == tier_key(name)}
    return owners.pop() if len(owners) == 1 else None


def _is_one_unnamed_speaker(tiers: Sequence[ClassifiedTier]) -> bool:
    """Whether the unnamed tiers are the speaker's, because no other tier seems a person's."""
    unnamed = [tier for tier in tiers if not tier.owner]
    named = [tier for tier in tiers if tier.owner]
    if not unnamed or any(tier.is_person for tier in named):
        return False
    voices = [tier for tier in unnamed if tier.role != "phones"]
    voices += [tier for tier in named if tier.role == "utterances"]
    if any(first.takes_turns_with(second) for first, second in combinations(voices, 2)):
        return False
    # An aligned file often has extra tiers of measurements, under any name.
    is_aligned = any(tier.role in ("words", "phones") for tier in unnamed)
    return all((is_aligned and t.is_bare_name) or t.is_comment_on(unnamed) for t in named)


def _whole_file_notes(
    by_role: dict[Role, ClassifiedTier], others: Sequence[ClassifiedTier], seconds: float
) -> tuple[str, ...]:
    """Notes for an aligner's tiers that name nobody, where the file may hold another voice."""
    tier = by_role.get("words") or by_role["phones"]
    notes = [
        f"tier {other.name!r} is passed over and the whole file is used; if that tier is another "
        f"person's, choose {tier.name!r} with --tier NAME"
        for other in others
        if other.role == "utterances" and not other.is_comment_on(by_role.values())
    ]
    gaps = without([(0.0, seconds)], tier.spans)
    if total_seconds((a, b) for a, b in gaps if b - a > _LONG_GAP) > _MOST_IN_LONG_GAPS * seconds:
        notes.append(
            f"tier {tier.name!r} has long gaps, and the whole file is used; if somebody else "
            "speaks in them, choose that tier with --tier NAME"
        )
    return tuple(notes)


def _turns(
    by_role: dict[Role, ClassifiedTier], others: Sequence[ClassifiedTier]
) -> tuple[list[Span], tuple[str, ...]]:
    """The speaker's turns without the spans in which `others` speak, and what was assumed."""
    coarsest = _coarsest(by_role)
    spoken = [(a, b) for a, b, label in coarsest.intervals if _is_speech(label, coarsest.role)]
    turns = merged(spoken, LONGEST_PAUSE if coarsest.role in ("words", "phones") else 0.0)
    notes = []
    for tier in others:
        is_same_person = bool(tier.participant) and tier.participant == coarsest.participant
        describes = tier.follows if is_same_person else tier.is_comment_on
        if describes(by_role.values()):
            notes.append(
                f"tier {tier.name!r} follows the speaker's own, so it is taken as comments"
            )
            continue
        remaining = without(turns, tier.spans)
        is_doubtful = not tier.is_person and (tier.is_bare_name or not coarsest.owner)
        if (is_same_person or is_doubtful) and remaining != turns:
            notes.append(
                f"tier {tier.name!r} is taken as another person, and speech that it overlaps is "
                "left out; if it holds comments, add 'notes' to its name"
            )
        turns = remaining
    return turns, tuple(notes)


def _coarsest(tiers: dict[Role, ClassifiedTier]) -> ClassifiedTier:
    return next(tiers[role] for role in _COARSEST_FIRST if role in tiers)


def _is_speech(label: str, role: Role) -> bool:
    """An untranscribed ELAN annotation is speech. One that holds only `(laughs)` is not."""
    return role in ("turns", "phones") or not label or bool(transcripts.words(label))


def _first_by_role(tiers: Iterable[ClassifiedTier]) -> dict[Role, ClassifiedTier]:
    return {tier.role: tier for tier in reversed(list(tiers))}


def _ambiguity(tiers: Sequence[ClassifiedTier], speaker: str, chosen: str | None) -> IsoglossError:
    if not tiers:
        return IsoglossError("it has no tier of intervals that holds anything")
    reason = f"none of its tiers is named after speaker {speaker!r}"
    if chosen:
        reason = f"it has no tier or participant {chosen!r} that holds speech"
    names = tuple(tier.name for tier in tiers)
    listed = ", ".join(map(repr, names[:_MOST_LISTED])) + (", …" if names[_MOST_LISTED:] else "")
    advice = "Name the speaker's in the manifest's tier column, or for all rows with --tier NAME"
    return TierError(f"{reason}; its tiers are {listed}. {advice}", names)
