"""What the systems that need phones, alignments or an encoder do before any fold."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TypeVar

from engine.analysis.phones.alignment import Aligner, Phones
from engine.analysis.speech import Speech
from engine.compute.device import Device
from engine.core.errors import IsoglossError
from engine.core.progress import Progress
from engine.frontend.settings import FrontEnd
from engine.phonetics.tiers import Alignment
from engine.systems.protocol import Workspace

T = TypeVar("T")

_NAMED = 10
_ENOUGH_SPEAKERS = 4


def aligner(front_end: FrontEnd, phones: Phones, work: Workspace) -> Aligner:
    """One for all the systems, so that a lexicon is read, and stored in a model, once."""
    return work.once((front_end.band, phones.lexicon), lambda: Aligner.of(front_end, phones))


def fill(
    stage: str,
    make: Callable[[Speech, Device], T],
    speech: Sequence[Speech],
    work: Workspace,
    progress: Progress,
) -> dict[Speech, T]:
    """Run `make` on all cores or workers, and return what it gave for the whole recordings.

    A recording and its cuts stay on one core, so that no two wait for the same decoding. To reach
    a worker, `make` must hold no workspace or device of its own.
    """
    families: dict[str, list[Speech]] = defaultdict(list)
    for one in speech:
        families[one.digest].append(one)
    found: dict[Speech, T] = {}
    made = work.device.spread(_family, list(families.values()), make)
    for done, (own, results) in enumerate(zip(families.values(), made, strict=True), 1):
        found |= {one: result for one, result in zip(own, results, strict=True) if one.span is None}
        progress(stage, done / len(families))
    return found


def _family(own: Sequence[Speech], device: Device, make: Callable[[Speech, Device], T]) -> list[T]:
    return [make(one, device) for one in own]


def require_every_label(
    usable: Sequence[Speech], speech: Sequence[Speech], what: str, notes: Sequence[str] = ()
) -> None:
    """Each label needs several speakers, or some inner fold would have none to learn from."""

    def speakers(own: Sequence[Speech], label: str) -> int:
        return len({one.recording.speaker for one in own if one.recording.label == label})

    for label in sorted({one.recording.label for one in speech}):
        have, everyone = speakers(usable, label), speakers(speech, label)
        if have < min(everyone, _ENOUGH_SPEAKERS):
            lack = f"It needs {what}, which {have} of the {everyone} speakers of {label!r} have."
            raise IsoglossError(" ".join([lack, *notes[:1]]))


def problem_notes(alignments: dict[Speech, Alignment]) -> list[str]:
    """One note for each reason why a transcript or an alignment was not used."""
    names = defaultdict(list)
    for one, alignment in alignments.items():
        if alignment.problem:
            names[alignment.problem].append(one.recording.id)
    notes = [
        f"The text of {', '.join(own[:_NAMED])}"
        + f" and {len(own) - _NAMED} more (`isogloss align` lists all)" * (len(own) > _NAMED)
        + f" was not used. {problem}"
        for problem, own in names.items()
    ]
    rest = len(notes) - _NAMED
    return notes[:_NAMED] + [f"`isogloss align` lists {rest} more such problems."] * (rest > 0)
