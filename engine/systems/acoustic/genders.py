"""Gender-dependent models (§8.1.2.2): which speech trains each, and which one scores."""

from collections.abc import Sequence
from typing import get_args

import numpy as np

from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.corpus.recording import Sex
from engine.systems.acoustic.background_model import BackgroundModel
from engine.systems.training_set import TrainingSet


def of_sex(speech: Sequence[Speech], sex: Sex | None) -> list[Speech]:
    """The speech to which the manifest gives that sex. None selects everyone."""
    return [item for item in speech if sex in (None, item.recording.sex)]


def with_every_label(training: TrainingSet, speech: list[Speech]) -> TrainingSet:
    """A subset for one sex. A label with no speaker of that sex contributes all its speakers."""
    present = {item.recording.label for item in speech}
    borrowed = [item for item in training.speech if item.recording.label not in present]
    return training.subset(speech + borrowed)


def split_by_background(
    speech: Sequence[Speech], backgrounds: Sequence[BackgroundModel], scheduler: Scheduler
) -> list[list[Speech]]:
    """For each background model, the speech that is likeliest under it."""
    if len(backgrounds) == 1:
        return [list(speech)]
    best = np.argmax([b.mean_log_likelihoods(speech, scheduler) for b in backgrounds], axis=0)
    return [
        [speech[i] for i in np.flatnonzero(best == k).tolist()] for k in range(len(backgrounds))
    ]


def split_by_sex(
    training: TrainingSet, backgrounds: Sequence[BackgroundModel]
) -> list[TrainingSet]:
    """Use the manifest's sex, or else infer it from the two UBMs."""
    unknown = [item for item in training.speech if item.recording.sex is None]
    inferred = split_by_background(unknown, backgrounds, training.scheduler)
    return [
        with_every_label(training, of_sex(training.speech, sex) + extra)
        for sex, extra in zip(get_args(Sex), inferred, strict=True)
    ]
