"""Tests a recipe under listening conditions, with models of clear speech and with matched ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from engine.analysis.scheduler import CachedInput, Scheduler
from engine.analysis.speech import Speech
from engine.comparison.curves import Outcomes, curve
from engine.comparison.evidence import Level
from engine.comparison.jackknife import Clusters
from engine.conditions import rendering
from engine.conditions.babble_voices import choose_voices
from engine.conditions.condition import Condition
from engine.conditions.noise import Babble
from engine.conditions.rendering import Rendering
from engine.core.arrays import Arrays
from engine.core.progress import Progress, part_of
from engine.core.wording import counted
from engine.corpus.recording import Corpus, Recording
from engine.experiments.results import ConditionResults, Curves, Results
from engine.experiments.tested import ScoredTestSet
from engine.scoring.back_end import has_scores
from engine.training.feasibility import NoSystemError
from engine.training.matching import Matching, rendering_rate
from engine.training.model import Model
from engine.training.remedies import SCALED
from engine.training.trainer import FoldTrainer, train_matched


@dataclass(frozen=True)
class ExcerptStart(CachedInput[float]):
    """Where a listener's clip of this length would start."""

    seconds: float
    name, large = "excerpt", False

    def cache_key(self) -> object:
        return rendering.VERSION, self.seconds

    def arrays(self, speech: Speech, scheduler: Scheduler) -> Arrays:
        return {"start": np.array([rendering.excerpt_start(scheduler.audio(speech), self.seconds)])}

    def unpack(self, arrays: Arrays) -> float:
        return float(arrays["start"][0])


@dataclass(eq=False)
class _ConditionTest:
    rendering: Rendering
    trained_on_clear: ScoredTestSet
    matched: ScoredTestSet
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def score(
        self, model: Model, test: Sequence[Recording], scheduler: Scheduler, best: str
    ) -> tuple[list[Speech], dict[str, Any]]:
        """A matched model that has lost all but one system has no fusion, so that one stands in."""
        if not (speech := self._speech(test, scheduler)):
            return [], {}
        scores = model.score(speech, scheduler)
        return speech, scores | {best: scores[model.best]}

    def _speech(self, test: Sequence[Recording], scheduler: Scheduler) -> list[Speech]:
        """Leave out the babble's own speakers, and recordings that are too short."""
        rendering, seconds = self.rendering, self.rendering.condition.seconds
        voices = {r.speaker for r in rendering.babble.recordings}
        usable = (r for r in test if r.speaker not in voices and r.seconds >= (seconds or 0))
        whole = [Speech.of_recording(recording) for recording in usable]
        if rendering.condition.is_clear:
            return whole
        if seconds is None:
            return [item.under(rendering) for item in whole]
        starts = zip(whole, scheduler.map(ExcerptStart(seconds), whole), strict=True)
        return [item.under(rendering, (start, start + seconds)) for item, start in starts]


class ConditionTests:
    """It is given each fold's model of clear speech in turn, and then trains the matched ones."""

    def __init__(self, trainers: Sequence[FoldTrainer]) -> None:
        first = trainers[0]
        self._corpus, self._recipe, self._seed = first.corpus, first.recipe, first.seed
        self._runtime = first.prepared.scheduler.runtime
        self._partitions = [trainer.partition for trainer in trainers]
        self._tests = [self._new_test(condition) for condition in self._recipe.conditions]

    def _new_test(self, condition: Condition) -> _ConditionTest:
        tested = [r for partition in self._partitions for r in partition.test]
        babble = babble_for(self._corpus, tested, self._seed) if condition.has_babble else Babble()
        labels = self._corpus.labels
        rendered = Rendering(condition, rendering_rate(self._recipe), self._seed % 2**32, babble)
        test = _ConditionTest(rendered, ScoredTestSet(labels), ScoredTestSet(labels))
        if voices := {r.speaker for r in babble.recordings} & {r.speaker for r in tested}:
            test.notes.append(f"It leaves out the {counted(len(voices), 'speaker')} in the babble.")
        if short := sum(r.seconds < (condition.seconds or 0) for r in tested):
            test.notes.append(f"It leaves out {counted(short, 'shorter recording')}.")
        return test

    def add_clear_model(
        self,
        model: Model,
        test: Sequence[Recording],
        fold: int,
        scheduler: Scheduler,
        progress: Progress,
    ) -> None:
        for tested in self._tests:
            progress(f"Testing under {tested.rendering.condition.name}", 1.0)
            own = scheduler if tested.rendering.condition.is_clear else scheduler.fork()
            speech, scores = tested.score(model, test, own, model.best)
            tested.trained_on_clear.add(speech, fold, scores)

    def finish(self, results: Results, progress: Progress, steps: int) -> dict[str, Any]:
        """The fields that the results gain. Each matched condition is a step, from the second."""
        altered = [test for test in self._tests if not test.rendering.condition.is_clear]
        for step, test in enumerate(altered, 1):
            prefix = f"Condition {test.rendering.condition.name}: "
            self._match(test, results.best, part_of(progress, step, steps, prefix))
        tests = {test.rendering.condition.name: test for test in self._tests}
        for test in set(self._tests) - set(altered):
            test.matched = test.trained_on_clear
        levels = [Level.of(test.rendering.condition) for test in self._tests]
        curves = Curves(
            matched=_curves([test.matched for test in self._tests], levels),
            trained_on_clear=_curves([test.trained_on_clear for test in self._tests], levels),
        )
        conditions = {name: self._measured(test) for name, test in tests.items()}
        return {"conditions": conditions, "curves": curves} if tests else {}

    def _match(self, test: _ConditionTest, best: str, progress: Progress) -> None:
        if not test.trained_on_clear.recordings:
            return
        matching = Matching(test.rendering, self._partitions)
        options: Any = {"seed": self._seed, "runtime": self._runtime, "progress": progress}
        try:
            for fit, scheduler in train_matched(self._corpus, self._recipe, matching, **options):
                speech, scores = test.score(fit.model, fit.test, scheduler, best)
                test.matched.add(speech, 0, scores)
                test.left_out = fit.model.about["left_out"]
                changes = (n for n in fit.model.about["notes"] if n.startswith(SCALED))
                test.notes += [n for n in changes if n not in (*self._recipe.changes, *test.notes)]
        except NoSystemError as error:
            test.matched = ScoredTestSet(self._corpus.labels)
            test.notes.append(f"No model could be trained under it. {error}")

    def _measured(self, test: _ConditionTest) -> ConditionResults:
        level = Level.of(test.rendering.condition)
        matched = test.matched.performances(self._seed)
        same = test.matched is test.trained_on_clear
        return ConditionResults(
            description=level.description,
            series=level.series,
            varied=level.varied,
            value=level.value,
            systems=matched,
            trained_on_clear=matched if same else test.trained_on_clear.performances(self._seed),
            left_out=list(test.left_out),
            notes=test.notes,
        )


def babble_for(corpus: Corpus, tested: Sequence[Recording], seed: int) -> Babble:
    shuffled = np.random.default_rng(seed % 2**64).permutation(len(corpus.recordings))
    recordings = [corpus.recordings[index] for index in shuffled]
    return Babble(tuple(choose_voices(recordings, tested)))


def _curves(by_level: Sequence[ScoredTestSet], levels: Sequence[Level]) -> dict[str, Any]:
    scores = [tested.scores for tested in by_level]
    names = dict.fromkeys(name for by_system in scores for name in by_system)
    return {name: curve(_outcomes(by_level, scores, name), levels) for name in names}


def _outcomes(
    by_level: Sequence[ScoredTestSet], scores: Sequence[Mapping[str, Any]], system: str
) -> Outcomes:
    rows = [
        (level, recording.speaker, tested.labels.index(recording.label), row.argmax())
        for level, tested in enumerate(by_level)
        for recording, row in zip(tested.recordings, scores[level].get(system, ()), strict=False)
        if has_scores(row)
    ]
    level, speakers, truth, answers = map(np.array, zip(*rows, strict=True))
    clusters = Clusters(np.unique(speakers, return_inverse=True)[1])
    return Outcomes(level, truth, (truth == answers).astype(float), np.ones(len(rows)), clusters)
