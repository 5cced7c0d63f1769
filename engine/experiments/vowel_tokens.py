"""Each speaker's vowel tokens, measured under the formant ceiling that suits the speaker."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.analysis.vowel_formants import VowelFormants
from engine.core.arrays import Array
from engine.core.errors import IsoglossError
from engine.core.grouping import group_pairs
from engine.phonetics.tiers import Alignment
from engine.phonetics.vowels import Vowel, chart_vowels

_LOWEST_HZ, _HIGHEST_HZ = (180, 500), (1300, 3600)
"""The F1 and F2 that a vowel can have."""
_MISSING_WIDTH_HZ, _MISSING_SCATTER = 1000.0, 0.3
"""What a ceiling is charged for a formant that it does not find."""
_SCATTER_FLOOR = 0.01


class Token(NamedTuple):
    vowel: str
    word: str
    nucleus: Array
    glide: Array
    """Both are the logs of F1 and F2. The glide is NaN where there is none."""


@dataclass(frozen=True)
class SpeakerVowels:
    label: str
    tokens: Sequence[Token]
    narrow: bool = False
    """Whether the band of any of their recordings is too narrow to measure."""


def measure_speakers(
    speech: Sequence[Speech], alignments: Mapping[Speech, Alignment], scheduler: Scheduler
) -> list[SpeakerVowels]:
    """A speaker who has two labels is measured once for each."""

    def measure_speaker(items: list[Speech]) -> SpeakerVowels:
        vowels, formants, narrow = [], [], False
        for item in items:
            if not (spoken := chart_vowels(alignments.get(item, Alignment()))):
                continue
            try:
                measured = scheduler.get(VowelFormants(tuple(spoken)), item)
            except (IsoglossError, OSError):  # A file that has gone must not cost the experiment.
                continue
            if measured is None:
                narrow = True
            else:
                vowels += spoken
                formants.append(measured)
        tokens = tokens_of(vowels, np.concatenate(formants)) if vowels else []
        return SpeakerVowels(items[0].recording.label, tokens, narrow)

    by_speaker = group_pairs(((s.recording.label, s.recording.speaker), s) for s in speech)
    return list(scheduler.device.map(measure_speaker, [by_speaker[k] for k in sorted(by_speaker)]))


def tokens_of(vowels: Sequence[Vowel], formants: Array) -> list[Token]:
    """The vowels that could be measured. `formants` is one speaker's `VowelFormants`."""
    hertz, widths = formants[..., 0].astype(float), formants[..., 1]
    possible = ((hertz > _LOWEST_HZ) & (hertz < _HIGHEST_HZ)).all(axis=-1, keepdims=True)
    logs = np.log(np.where(possible, hertz, np.nan))
    rows = np.flatnonzero(np.isfinite(logs[:, 0]).any(axis=(1, 2))).tolist()
    if not rows:
        return []
    names = np.array([vowels[row].name for row in rows])
    ceiling = _best_ceiling(names, logs[rows, 0], widths[rows, 0])
    return [
        Token(vowels[row].name, vowels[row].word, *logs[row, :, ceiling])
        for row in rows
        if np.isfinite(logs[row, 0, ceiling]).all()
    ]


def _best_ceiling(names: Array, logs: Array, widths: Array) -> int:
    """The least product of the formants' bandwidth, and their scatter among tokens of one vowel.

    Too few poles merge two formants in a broad peak, and too many add a peak that comes and goes.
    `logs` and `widths` are (tokens, ceilings, 2).
    """
    repeats = (logs[names == name] for name in np.unique(names))
    scatter = np.concatenate([abs(tokens - known_median(tokens)) for tokens in repeats])
    scatter[np.isnan(scatter)] = _MISSING_SCATTER
    widths = np.where(np.isfinite(logs), np.maximum(widths, 1), _MISSING_WIDTH_HZ)
    costs = np.log(widths).mean(axis=(0, 2)) + np.log(scatter.mean(axis=(0, 2)) + _SCATTER_FLOOR)
    return int(costs.argmin())


def known_median(rows: Array) -> Array:
    """`np.nanmedian` over the rows, without its warning where none has a value."""
    unknown = np.isnan(rows).all(axis=0)
    return np.where(unknown, np.nan, np.nanmedian(np.where(unknown, 0, rows), axis=0))
