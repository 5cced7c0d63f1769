"""Trains an experiment's recipe again under each of a study's conditions, in the same folds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import TYPE_CHECKING

from sqlalchemy.orm import Session

from app.corpora.service import as_corpus
from app.experiments.jobs import read_recipe
from app.experiments.orm import Experiment
from app.experiments.service import results_of
from app.platform.settings import Settings
from app.studies.design.schema import Design
from app.studies.orm import Scoring, StoredClip, Study
from engine.conditions.condition import Condition
from engine.core.grouping import group_pairs
from engine.core.progress import Progress

if TYPE_CHECKING:
    from engine.conditions.rendering import Rendering
    from engine.training.model import Model


def alters_speech(design: Design) -> bool:
    """Whether the design filters, cuts or otherwise changes any clip by a setting of its own."""
    cuts = design.clips.seconds is not None or bool(design.clips.from_words)
    return cuts or not all(design.in_band(level).is_clear for level in design.levels)


def lacks_matched(study: Study, scoring: Scoring, experiment: Experiment) -> bool:
    """True of a scoring from the first release, which trained no matched models."""
    finished_without = scoring.about is not None and "matched" not in scoring.about
    return finished_without and alters_speech(study.design) and not experiment.imported


def trained_under(design: Design, level: Condition, clips: Sequence[StoredClip]) -> Condition:
    """The whole of what was done to one condition's clips, with any length that was chosen."""
    condition = design.in_band(level)
    if level.seconds is None and (design.clips.seconds or design.clips.from_words):
        return replace(condition, seconds=round(median(clip.seconds for clip in clips), 1))
    return condition


@dataclass(eq=False)
class MatchedTrainer:
    db: Session
    settings: Settings
    experiment: Experiment

    def __post_init__(self) -> None:
        experiment = self.experiment
        assert experiment.corpus, "an imported experiment has no speech to train on"
        self._corpus = as_corpus(self.db, experiment.corpus, self.settings)
        self._recipe = read_recipe(experiment.recipe, experiment.recipe_text)
        models = results_of(experiment, self.settings).models
        folds = group_pairs((model.fold, name) for model in models for name in model.speakers)
        self._held_out = [set(speakers) for speakers in folds.values()]

    def models(
        self, rendering: "Rendering", speakers: set[str], progress: Progress
    ) -> Iterator[tuple["Model", set[str]]]:
        """Each fold's model that is needed for these speakers, with those whom it never heard."""
        from engine.training.matching import Matching, rendering_rate
        from engine.training.partitions import holding_out
        from engine.training.trainer import train_matched

        corpus, recipe = self._corpus, self._recipe
        folds = [holding_out(corpus, recipe.protocol, x) for x in self._held_out if x & speakers]
        rendering = replace(rendering, rate=min(rendering.rate, rendering_rate(recipe)))
        fits = train_matched(
            corpus,
            recipe,
            Matching(rendering, folds),
            seed=self.experiment.seed,
            runtime=self.settings.runtime(),
            progress=progress,
        )
        for fit, _ in fits if folds else ():
            yield fit.model, set(fit.unheard)
