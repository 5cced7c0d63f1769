"""Makes a model's map, from the held-out speech that calibrated it."""

from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from engine.analysis.features import spoken_seconds
from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.core.arrays import Array
from engine.scoring.back_end import BackEnd, BackEndSettings
from engine.training.accent_space import by_speaker
from engine.training.model import Model
from engine.training.model_map import ModelMap
from engine.training.speaker_profiles import Profiler

_FOLDS = 5


def map_held_out(
    model: Model,
    speech: Sequence[Speech],
    raw: Mapping[str, Array],
    settings: BackEndSettings,
    scheduler: Scheduler,
    seed: int,
) -> ModelMap | None:
    """`speech` and its `raw` scores are those to which the model's back end was fitted."""
    is_whole = np.array([item.span is None for item in speech])
    whole = list(compress(speech, is_whole))
    scores = _cross_calibrated(model, raw, spoken_seconds(speech, scheduler), settings)[is_whole]
    profiler = Profiler.fit(whole, model.scorers.values(), scheduler, seed)
    vectors = by_speaker([item.recording for item in whole], scores, profiler.of(whole, scheduler))
    return ModelMap.of(profiler, vectors, model.labels)


def _cross_calibrated(
    model: Model, raw: Mapping[str, Array], seconds: Array, settings: BackEndSettings
) -> Array:
    """The best system's log probabilities, each from a back end that was fitted to other speakers.

    The model's own back end has seen these labels, and would draw each speaker towards theirs.
    """
    targets = model.back_end.targets
    groups = {name: group for name, group in model.back_end.groups.items() if name == model.best}
    # Speakers are dealt in order of label, so that the rest keep some of each.
    _, first_rows = np.unique(targets.speakers, return_index=True)
    turns = np.argsort(np.argsort(targets.truth[first_rows], kind="stable"))
    folds = turns[targets.speakers] % _FOLDS

    def part(rows: Array) -> tuple[dict[str, Array], Array]:
        return {name: raw[name][rows] for name in model.scorers}, seconds[rows]

    scores = np.full((len(seconds), targets.labels), np.nan)
    for fold in np.unique(folds):
        rest = folds != fold
        back_end = BackEnd.fit(*part(rest), targets[rest], groups, settings)
        scores[~rest] = back_end.apply(*part(~rest))[model.best]
    return scores
