"""Gender-dependent models (§8.1.2.2): whose speech trains each, and which one scores."""

from collections.abc import Sequence
from typing import get_args

import numpy as np

from engine.analysis.speech import Speech
from engine.corpus.recording import Sex
from engine.systems.acoustic.background_model import Acoustics
from engine.systems.protocol import Training, Workspace


def of_sex(training: Training, sex: Sex | None) -> tuple[list[Speech], Training]:
    """The pool and the training speech that the manifest gives that sex. None is everyone."""
    pool = [one for one in training.pool if sex in (None, one.recording.sex)]
    labelled = [one for one in training.speech if sex in (None, one.recording.sex)]
    return pool, training.only(_covering(training, labelled))


def by_background(
    speech: Sequence[Speech], backgrounds: Sequence[Acoustics], work: Workspace
) -> list[list[Speech]]:
    """Each speech under the background that fits it best."""
    if len(backgrounds) == 1:
        return [list(speech)]
    best = np.argmax([b.mean_log_likelihoods(speech, work) for b in backgrounds], axis=0)
    return [
        [speech[i] for i in np.flatnonzero(best == k).tolist()] for k in range(len(backgrounds))
    ]


def by_gender(training: Training, backgrounds: Sequence[Acoustics]) -> list[Training]:
    """The manifest's word where it gives one, and otherwise the backgrounds'."""
    unknown = [one for one in training.speech if one.recording.sex is None]
    guesses, parts = by_background(unknown, backgrounds, training.work), []
    for sex, guessed in zip(get_args(Sex), guesses, strict=True):
        own = [one for one in training.speech if one.recording.sex == sex] + guessed
        parts.append(training.only(_covering(training, own)))
    return parts


def _covering(training: Training, speech: list[Speech]) -> list[Speech]:
    """A label with no speaker of one gender lends that gender the speakers it has."""
    present = {one.recording.label for one in speech}
    return speech + [one for one in training.speech if one.recording.label not in present]
