"""Whether enough speakers are usable for a system or support a finding, and notes on the rest."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from engine.analysis.speech import Speech
from engine.core.arrays import Array
from engine.core.errors import IsoglossError

_MAX_LISTED = 10
_ENOUGH_TO_FIT = 4
_SHARE_TO_REPORT = 0.5
_ENOUGH_TO_REPORT = 5
_MIN_TO_REPORT = 3


def require_every_label(
    usable: Sequence[Speech], speech: Sequence[Speech], needed: str, notes: Sequence[str] = ()
) -> None:
    """Each label needs several usable speakers, or some inner fold would have none to fit on."""
    counts = speaker_counts(usable)
    for label, total in sorted(speaker_counts(speech).items()):
        if (count := counts.get(label, 0)) < min(total, _ENOUGH_TO_FIT):
            message = f"It needs {needed}, which {count} of the {total} speakers of {label!r} have."
            raise IsoglossError(" ".join([message, *notes[:1]]))


def unused_text_notes(speech: Sequence[Speech], problems: Sequence[str | None]) -> list[str]:
    """One note for each reason why a transcript or an alignment file was not used."""
    names_by_problem = defaultdict(list)
    for item, problem in zip(speech, problems, strict=True):
        if problem:
            names_by_problem[problem].append(item.recording.id)
    notes = []
    for problem, names in names_by_problem.items():
        listed = ", ".join(names[:_MAX_LISTED])
        if len(names) > _MAX_LISTED:
            listed += f" and {len(names) - _MAX_LISTED} more (`isogloss align` lists all)"
        notes.append(f"The text of {listed} was not used. {problem}")
    if (rest := len(notes) - _MAX_LISTED) > 0:
        notes[_MAX_LISTED:] = [f"`isogloss align` lists {rest} more such problems."]
    return notes


def supported(speakers: Array | int, total: int) -> Array:
    """Whether these are at least half of a group, and five people or all of three or four.

    The aligner picks among a word's pronunciations, so a vowel may be missing from most readers of
    the same passage, and the few who have it are not typical.
    """
    needed = max(_SHARE_TO_REPORT * total, min(total, _ENOUGH_TO_REPORT), _MIN_TO_REPORT)
    return np.asarray(np.asarray(speakers) >= needed)


def speaker_counts(speech: Iterable[Speech]) -> dict[str, int]:
    """The number of speakers of each label."""
    speakers = defaultdict(set)
    for item in speech:
        speakers[item.recording.label].add(item.recording.speaker)
    return {label: len(names) for label, names in speakers.items()}
