"""Adding a user's own systems to a recipe, and giving a user a corpus's vectors."""

import inspect
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_classifier

from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.compute.device import one_blas_thread
from engine.compute.runtime import Runtime
from engine.core.arrays import Array
from engine.core.errors import IsoglossError
from engine.core.progress import Progress, no_progress
from engine.core.wording import counted, quoted
from engine.corpus.recording import Corpus, Recording
from engine.scoring.back_end import FUSED, RESERVED
from engine.systems.custom import OnVectors, UtteranceSystem, VectorSystem
from engine.systems.protocol import System
from engine.systems.registry import SYSTEMS
from engine.systems.training_set import Pool
from engine.systems.vectors import VectorKind, vector_kind
from engine.training.preparation import SILENCE
from engine.training.recipe import Recipe

DEFAULT_RATE = 16_000
_LOWEST_RATE, _HIGHEST_RATE = 1_000, 192_000


def with_custom_systems(
    recipe: Recipe, systems: Mapping[str, object], *, built_in: bool = True
) -> Recipe:
    """The recipe with a user's systems after its own or, without `built_in`, in their place."""
    if not isinstance(systems, Mapping) or not (systems or built_in):
        raise IsoglossError('systems must name at least one system, as in {"mine": MySystem()}.')
    added = {}
    for name, given in systems.items():
        _check_name(name, recipe)
        try:
            added[name] = _system(name, given, recipe)
        except IsoglossError as error:
            raise IsoglossError(f"{name}: {error}") from None
    return replace(
        recipe,
        systems=recipe.systems | added if built_in else added,
        sweep=tuple(with_custom_systems(run, systems, built_in=built_in) for run in recipe.sweep),
    )


@dataclass(frozen=True, eq=False)
class VectorTable:
    recordings: tuple[Recording, ...]
    columns: tuple[str, ...]
    values: Array
    """(recordings, columns), with NaN for what is missing."""
    notes: list[str]


def corpus_vectors(
    corpus: Corpus,
    kind: str,
    *,
    recipe: Recipe | None = None,
    runtime: Runtime,
    progress: Progress = no_progress,
) -> VectorTable:
    """A vector for each recording. `recipe` gives only settings, such as the encoder.

    ACCDIST's units are the commonest in this corpus, so two corpora's columns may differ.
    """
    vectors = _configured(kind, recipe) if recipe else vector_kind(kind)
    vectors.require(corpus.recordings)
    speech, scheduler = [Speech.of_recording(r) for r in corpus.recordings], Scheduler(runtime)
    with one_blas_thread():
        scheduler.precompute(vectors.slow_inputs(speech, scheduler), speech, progress)
        space = vectors.space(Pool(speech, scheduler))
        values = space.of(speech, scheduler)
    empty = [corpus.recordings[row].id for row in np.flatnonzero(np.isnan(values).all(axis=1))]
    need = "a matching transcript, with vowels that others say" if vectors.text else "clear speech"
    if len(empty) == len(speech):
        raise IsoglossError(f"No recording has {kind} vectors, which need {need}.")
    note = (
        f"Every value is missing for {counted(len(empty), 'recording')}, such as "
        f"{quoted(empty[:3])}. The {kind} vectors need {need}."
    )
    return VectorTable(corpus.recordings, space.columns, values, [note] if empty else [])


def _configured(name: str, recipe: Recipe) -> VectorKind:
    """With the settings of the recipe's matching system, or else of its shared tables."""
    kind = vector_kind(name)
    system = recipe.systems.get(kind.settings_from)
    settings = vars(system) if system else recipe.sections
    keys = {field.name for field in fields(kind)} - {"classifier"}
    return replace(kind, **{key: settings[key] for key in keys & settings.keys()})


def _check_name(name: object, recipe: Recipe) -> None:
    if not isinstance(name, str) or not re.fullmatch("[A-Za-z][A-Za-z0-9_-]{0,39}", name):
        raise IsoglossError(
            f"A system cannot be called {name!r}: start with a letter, and use up to 40 letters, "
            "digits, hyphens and underscores."
        )
    if name.lower() in (*SYSTEMS, *recipe.systems, *RESERVED, SILENCE) or name.startswith(FUSED):
        raise IsoglossError(
            f"The name {name!r} belongs to a built-in system, fusion or control, or to one of the "
            f"recipe's systems. Choose another, such as 'my-{name}'."
        )


def _system(name: str, given: Any, recipe: Recipe) -> System:
    unfitted = given.classifier if isinstance(given, OnVectors) else given
    class_name = type(unfitted).__name__
    if isinstance(unfitted, type):
        raise IsoglossError(f"Give an object, not its class: {unfitted.__name__}().")
    if isinstance(given, OnVectors):
        if not (isinstance(unfitted, BaseEstimator) and is_classifier(unfitted)):
            raise IsoglossError(
                f"OnVectors needs a scikit-learn classifier, or a pipeline that ends in one. This "
                f"{class_name} is not. Your own can derive from ClassifierMixin and BaseEstimator."
            )
        kind = _configured(given.vectors, recipe)
        return VectorSystem(
            name=name,
            description=" ".join(re.sub(r" at 0x\w+", "", repr(unfitted)).split()),
            unfitted=unfitted,
            vectors=given.vectors,
            kind=kind,
            pretrained=bool(given.pretrained or kind.pretrained),
            text=kind.text,
        )
    if isinstance(given, BaseEstimator) and _scores_against_labels(given):
        raise IsoglossError(
            f"A scikit-learn {class_name} reads vectors, not audio. Say which, as in "
            f'OnVectors({class_name}(...), "embedding").'
        )
    if not all(callable(getattr(given, method, None)) for method in ("fit", "score")):
        raise IsoglossError(
            f"A system needs the methods fit(utterances, labels) and score(utterances), which "
            f"this {class_name} lacks. Built-in systems are named in the recipe."
        )
    rate = getattr(given, "rate", DEFAULT_RATE)
    if not (isinstance(rate, Integral) and _LOWEST_RATE <= int(rate) <= _HIGHEST_RATE):
        raise IsoglossError(
            f"Its rate is {rate!r}. That is the sample rate of the audio that it is given, so it "
            f"must be a whole number of hertz from {_LOWEST_RATE:,} to {_HIGHEST_RATE:,}."
        )
    marks = {mark: bool(getattr(given, mark, False)) for mark in ("pretrained", "text")}
    return UtteranceSystem(
        name=name, description=class_name, unfitted=given, rate=int(rate), **marks
    )


def _scores_against_labels(estimator: Any) -> bool:
    """Whether `score` is scikit-learn's `score(X, y)` or is missing, and so is not a system's."""
    return not hasattr(estimator, "score") or "y" in inspect.signature(estimator.score).parameters
