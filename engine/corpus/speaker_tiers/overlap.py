"""How two tiers lie in time, which tells another voice from comments on the same one."""

from bisect import bisect_right
from collections.abc import Iterable

from engine.core.spans import Span, merged, total_seconds, without
from engine.corpus.speaker_tiers.roles import ClassifiedTier

_NEARLY_NONE = 0.1


def spans_of(tier: ClassifiedTier) -> list[Span]:
    return merged(one[:2] for one in tier.intervals)


def take_turns(first: ClassifiedTier, second: ClassifiedTier) -> bool:
    """Whether each lies mostly outside the other."""
    return min(_share_outside(first, second), _share_outside(second, first)) > 0.5


def follows(tier: ClassifiedTier, speech: Iterable[ClassifiedTier]) -> bool:
    """Whether a tier spans all of some speech or copies its boundaries, as no other voice would."""
    for spoken in speech:
        bounds = {one[:2] for one in spoken.intervals}
        copied = sum(one[:2] in bounds for one in tier.intervals)
        if 2 * copied > len(tier.intervals) or _share_outside(spoken, tier) < _NEARLY_NONE:
            return True
    return False


def marks_parts_of_words(tier: ClassifiedTier, words: ClassifiedTier) -> bool:
    """As a phonetician's `V` or `F1` does, though its name could be a person's."""
    starts = [word.start for word in words.intervals]

    def is_part(start: float, end: float) -> bool:
        word = words.intervals.intervals[bisect_right(starts, start) - 1]
        return word.start <= start and end <= word.end and word[:2] != (start, end)

    parts = sum(is_part(one.start, one.end) for one in tier.intervals)
    return tier.is_bare_name and not tier.participant and 2 * parts > len(tier.intervals)


def is_comment_on(tier: ClassifiedTier, speech: Iterable[ClassifiedTier]) -> bool:
    """Whether a tier describes some speech, and is not another voice.

    One whose name gives a role, such as `Ann - corrected phones`, must cover just the same time
    and name the same person, if the speech's tier names one.
    """
    if tier.is_person:
        return False
    if tier.is_bare_name:
        return follows(tier, speech)
    return any(
        max(_share_outside(tier, spoken), _share_outside(spoken, tier)) < _NEARLY_NONE
        for spoken in speech
        if spoken.owner in tier.owner or tier.owner in spoken.owner
    )


def _share_outside(tier: ClassifiedTier, other: ClassifiedTier) -> float:
    spans = spans_of(tier)
    return total_seconds(without(spans, spans_of(other))) / (total_seconds(spans) or 1)
