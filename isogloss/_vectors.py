"""`vectors`: a fixed-length vector for each recording."""

import warnings
from typing import Literal

import pandas as pd

from engine.training.custom import corpus_vectors
from isogloss._arguments import (
    ProgressArgument,
    as_text,
    explaining_errors,
)
from isogloss._computing import CorpusArgument, RecipeArgument, as_recipe, computing


@explaining_errors()
def vectors(
    corpus: CorpusArgument,
    kind: Literal["embedding", "prosody", "accdist"],
    *,
    recipe: RecipeArgument | None = None,
    scheduler: str | None = None,
    progress: ProgressArgument = True,
) -> pd.DataFrame:
    """A numeric data frame with the same index as `corpus.recordings`.

    A value that cannot be measured is NaN, and a warning says why.

    Args:
        corpus: As in `evaluate`.
        kind: `"embedding"` from a pretrained encoder, `"prosody"` for pitch, energy and rhythm, or
            `"accdist"` for the distances between a speaker's vowels.
        recipe: Supplies settings only, such as the encoder or ACCDIST's units.
        scheduler: The address of a Dask scheduler to share the work with.
        progress: As in `evaluate`.
    """
    name, settings = as_text(kind, "kind"), None if recipe is None else as_recipe(recipe)
    with computing(corpus, scheduler, progress, training=False) as (recordings, runtime, bar):
        table = corpus_vectors(recordings, name, recipe=settings, runtime=runtime, progress=bar)
    for note in table.notes:
        warnings.warn(note, stacklevel=3)
    index = pd.Index([recording.id for recording in table.recordings], name="recording")
    return pd.DataFrame(table.values, index=index, columns=list(table.columns))
