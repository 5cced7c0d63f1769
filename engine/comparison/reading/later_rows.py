"""For experiments that play a recording on one screen and ask about it on a later one."""

from collections.abc import Iterator, Sequence

from engine.comparison.reading.sheet import given

_MOST_ROWS_LATER = 3
_FEWEST_PRESSES = 10


def later_places(played: Sequence[object]) -> Iterator[list[int]]:
    """The places of the rows one step after each row that is `played`, then two, and so on.

    None goes past the next row that is played.
    """
    places = [place for place, is_played in enumerate(played) if is_played]
    for _ in range(_MOST_ROWS_LATER):
        places = [at + 1 for at in places if at + 1 < len(played) and not played[at + 1]]
        yield places


def is_one_button(answers: Sequence[str]) -> bool:
    """Whether many answers are all the same, as the presses of a Continue button are."""
    pressed = list(filter(given, answers))
    return len(pressed) >= _FEWEST_PRESSES and len(set(pressed)) == 1
