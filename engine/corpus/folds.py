"""Speaker-disjoint folds, balanced for label and sex."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import IsoglossError
from engine.core.grouping import group_pairs
from engine.corpus.recording import Recording

# Weights on the squared counts that are balanced between folds, in order of importance.
_LABEL, _LABEL_AND_SEX, _SEX, _RECORDINGS = 1000.0, 10.0, 1.0, 0.1
_MIN_IMPROVEMENT = 1e-5


def assign_folds(recordings: Sequence[Recording], count: int, seed: int) -> dict[str, int]:
    """Each speaker's fold, from 0. Folds differ in size by at most one speaker.

    Speakers are shuffled, sorted by label and sex, and assigned to folds in rotation. Swaps then
    balance the rest: speakers with several labels, the sexes overall, and the recordings.
    """
    by_speaker = group_pairs((recording.speaker, recording) for recording in recordings)
    if not 1 <= count <= len(by_speaker):
        raise IsoglossError(f"{len(by_speaker)} speakers cannot be put into {count} folds")
    rng = np.random.default_rng(seed % 2**64)
    names = sorted(by_speaker)
    names = [names[index] for index in rng.permutation(len(names))]
    names.sort(
        key=lambda name: (sorted({r.label for r in by_speaker[name]}), _sex(by_speaker[name]))
    )
    folds = rng.permutation(count)[np.arange(len(names)) % count]
    _balance(folds, _traits([by_speaker[name] for name in names]), count)
    return dict(sorted(zip(names, folds.tolist(), strict=True)))


def _sex(recordings: Sequence[Recording]) -> str:
    return min((recording.sex for recording in recordings if recording.sex), default="")


def _traits(speakers: Sequence[Sequence[Recording]]) -> Array:
    """(speakers, traits): what each speaker adds to a fold's counts, scaled by √weight."""
    totals = Counter(recording.label for recordings in speakers for recording in recordings)
    columns: dict[tuple[str, ...], Array] = defaultdict(lambda: np.zeros(len(speakers)))
    for index, recordings in enumerate(speakers):
        sex = _sex(recordings)
        columns["sex", sex][index] = _SEX**0.5
        for label, count in sorted(Counter(recording.label for recording in recordings).items()):
            columns["label", label][index] = _LABEL**0.5
            columns["both", label, sex][index] = _LABEL_AND_SEX**0.5
            columns["share", label][index] = _RECORDINGS**0.5 * count / totals[label]
    return np.column_stack(list(columns.values()))


def _balance(folds: Array, traits: Array, count: int) -> None:
    """Swap speakers in place while that lowers the sum over folds of ‖Σ traits‖²."""
    kinds, kind_of = np.unique(traits, axis=0, return_inverse=True)
    swapped = True
    while swapped:
        swapped = False
        for a, b in combinations(range(count), 2):
            (x, from_a), (y, from_b) = (_members(kinds, kind_of, folds == f) for f in (a, b))
            excess = traits[folds == a].sum(axis=0) - traits[folds == b].sum(axis=0)
            # Trading x for y changes the sum by twice (y − x)·excess + ‖y − x‖².
            change = (x * (x - excess)).sum(1)[:, None] + (y * (y + excess)).sum(1) - 2 * x @ y.T
            i, j = np.unravel_index(change.round(7).argmin(), change.shape)
            if change[i, j] < -_MIN_IMPROVEMENT:
                folds[from_a[i]], folds[from_b[j]] = b, a
                swapped = True


def _members(kinds: Array, kind_of: Array, chosen: Array) -> tuple[Array, Array]:
    """The distinct traits among the chosen speakers, and one speaker who has each."""
    indices = np.flatnonzero(chosen)
    present, first = np.unique(kind_of[indices], return_index=True)
    return kinds[present], indices[first]
