"""The recipe, corpus and device that `evaluate`, `train` and `vectors` compute with."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeAlias

import tomli_w

from engine.compute.runtime import Runtime
from engine.core.errors import IsoglossError
from engine.core.progress import Progress
from engine.corpus.check import check_training_size
from engine.corpus.recording import Corpus
from engine.hardware.cluster import on_cluster
from engine.hardware.settings import EngineSettings
from engine.training.custom import with_custom_systems
from engine.training.recipe import Recipe, load_recipe, parse_recipe
from isogloss._arguments import (
    PathArgument,
    ProgressArgument,
    TableArgument,
    as_path,
    as_text,
    reporting,
)
from isogloss._corpus import LoadedCorpus, load_corpus

CorpusArgument: TypeAlias = LoadedCorpus | TableArgument
RecipeArgument: TypeAlias = PathArgument | Mapping[str, Any]


@contextmanager
def computing(
    corpus: CorpusArgument, scheduler: str | None, progress: ProgressArgument, *, training: bool
) -> Iterator[tuple[Corpus, Runtime, Progress]]:
    """Load the corpus if need be, then connect to any cluster and show the progress bar."""
    loaded = corpus if isinstance(corpus, LoadedCorpus) else load_corpus(corpus, progress=progress)
    if training:
        check_training_size(loaded._corpus)
    address = None if scheduler is None else as_text(scheduler, "scheduler")
    with on_cluster(EngineSettings().runtime(), address) as runtime, reporting(progress) as bar:
        yield loaded._corpus, runtime, bar


def as_recipe(recipe: object, systems: Mapping[str, object] | None = None) -> Recipe:
    """The user's own systems run beside those of a recipe, or alone if there is none."""
    if systems is None:
        return _read_recipe("auto" if recipe is None else recipe, [])
    names = list(map(str, systems)) if isinstance(systems, Mapping) else []
    base = _read_recipe("quick" if recipe is None else recipe, names)
    return with_custom_systems(base, systems, built_in=recipe is not None)


def _read_recipe(recipe: object, custom: list[str]) -> Recipe:
    if isinstance(recipe, Mapping):
        return parse_recipe(_as_toml(recipe), "custom", custom)
    if isinstance(recipe, str) and not recipe.startswith("~"):
        return load_recipe(recipe, custom)
    return load_recipe(as_path(recipe, "recipe", "a built-in name, a path or a dictionary"), custom)


def _as_toml(recipe: Mapping[str, Any]) -> str:
    """Going through JSON turns paths, ranges and NumPy's values into TOML's own types."""

    def plain(value: Any) -> Any:
        if isinstance(value, os.PathLike):
            return os.fsdecode(value)
        if isinstance(value, Mapping):
            return dict(value)
        return value.tolist() if hasattr(value, "tolist") else list(value)

    try:
        return tomli_w.dumps(json.loads(json.dumps(recipe, default=plain)))
    except (TypeError, ValueError) as error:
        raise IsoglossError(
            f"A recipe holds only strings, numbers, booleans, lists and dictionaries: {error}"
        ) from None
