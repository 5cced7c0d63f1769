"""Checks that a corpus's alignments or phones are enough for a system, and notes on the rest."""

from collections import defaultdict
from collections.abc import Sequence

from engine.analysis.speech import Speech
from engine.core.errors import IsoglossError
from engine.systems.explanation_support import speaker_counts

_MAX_LISTED = 10
_ENOUGH_SPEAKERS = 4


def require_every_label(
    usable: Sequence[Speech], speech: Sequence[Speech], needed: str, notes: Sequence[str] = ()
) -> None:
    """Each label needs several usable speakers, or some inner fold would have none to fit on."""
    counts = speaker_counts(usable)
    for label, total in sorted(speaker_counts(speech).items()):
        if (count := counts.get(label, 0)) < min(total, _ENOUGH_SPEAKERS):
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
