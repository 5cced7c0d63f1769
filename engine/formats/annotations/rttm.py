"""NIST's Rich Transcription Time Marked files, in which diarisation tools write speakers' turns."""

import math
import re
from collections import defaultdict
from contextlib import suppress

from engine.core.errors import IsoglossError
from engine.core.numbers import parse_number
from engine.formats.annotations.document import Annotation, NamedTier
from engine.formats.annotations.timed_tokens import utterance_name
from engine.phonetics.tiers import Interval, Tier

# The names of a file and of a speaker may hold spaces, though the format forbids it.
_TURN = re.compile(
    r"SPEAKER\s+(?P<file>.+?)\s+\S+\s+(?P<start>[\d.e+-]+)\s+(?P<length>[\d.e+-]+)"
    r"\s+<NA>\s+\S+\s+(?P<speaker>.+?)(?:\s+(?:<NA>|-?[\d.]+)\s+<NA>|\s+<NA>)?",
    re.IGNORECASE,
)


def parse_rttm(content: str) -> dict[str, Annotation]:
    """An annotation for each audio file, with a tier for each speaker. Only turns are read."""
    turns: dict[str, dict[str, list[Interval]]] = defaultdict(lambda: defaultdict(list))
    for number, line in enumerate(content.splitlines(), 1):
        if line.upper().split()[:1] == ["SPEAKER"]:
            file, speaker, turn = _turn(line, number)
            turns[file][speaker].append(turn)
    if not turns:
        raise IsoglossError("it has no line that begins with SPEAKER")
    return {
        file: Annotation(
            tuple(NamedTier(name, Tier.of(sorted(speakers[name])), name) for name in speakers)
        )
        for file, speakers in turns.items()
    }


def _turn(line: str, number: int) -> tuple[str, str, Interval]:
    with suppress(ValueError):
        if fields := _TURN.fullmatch(" ".join(line.split())):
            start, length = parse_number(fields["start"]), parse_number(fields["length"])
            # A diariser's first window may begin just before the audio.
            if -1 < start <= start + length < math.inf:
                turn = Interval(max(start, 0.0), round(start + length, 6), "")
                return utterance_name(fields["file"]), fields["speaker"], turn
    raise IsoglossError(
        f"line {number} is not 'SPEAKER file channel start duration <NA> <NA> name'"
    )
