"""An experiment under listening conditions, with no listeners."""

import json

import numpy as np
import pytest

from engine.analysis import cache
from engine.analysis.phones.alignment import Aligner
from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.conditions.condition import Condition
from engine.conditions.rendering import Rendering
from engine.experiments.experiment import evaluate
from engine.reports.conditions import FAMILIES
from engine.reports.experiment.report import report_body
from engine.reports.experiment.text import results_text
from engine.systems.registry import SYSTEMS
from engine.training.recipe import parse_recipe
from engine.training.trainer import FoldTrainer

RECIPE = """base = "quick"
background.components = 16
protocol = {folds = 2, inner_folds = 2, control = false}
"""
CONDITIONS = """
[conditions.clear]
[conditions.melody]
high_hz = 500
[conditions.party]
snr_db = 0
noise = "babble"
[conditions.length]
seconds = [1, 100]
"""


def test_each_condition_has_a_matched_model_and_a_clear_one_in_the_same_folds(
    accents, cached_runtime, tmp_path, monkeypatch
):
    trained, fit = [], FoldTrainer.fit_and_hold_out

    def watching(trainer, progress):
        partition, speech = trainer.partition, next(iter(trainer.prepared.whole.values()))
        assert not {r.speaker for r in partition.train} & {r.speaker for r in partition.test}
        trained.append((speech.rendering and speech.rendering.condition.name, partition))
        return fit(trainer, progress)

    plain = evaluate(accents, parse_recipe(RECIPE, "own"), seed=0, runtime=cached_runtime)
    monkeypatch.setattr(FoldTrainer, "fit_and_hold_out", watching)
    recipe = parse_recipe(RECIPE + CONDITIONS, "own")
    results, scores = evaluate(accents, recipe, seed=0, runtime=cached_runtime, out=tmp_path)
    assert scores == plain.scores and results.systems == plain.results.systems
    assert [name for name, _ in trained[::2]] == [None, "melody", "party", None]
    assert [fold for _, fold in trained] == [fold for _, fold in trained[:2]] * 4

    stored = json.loads((tmp_path / "results.json").read_text("utf-8"))["conditions"]
    assert list(stored) == ["clear", "melody", "party", "length_1", "length_100"]
    clear, melody, party, short, long = (
        {side: run[side].get("gmm-ubm") for side in ("systems", "trained_on_clear")}
        for run in stored.values()
    )
    assert clear["systems"]["confusion"] == results.best_system.confusion
    assert melody["systems"]["accuracy"] > melody["trained_on_clear"]["accuracy"] + 0.2
    assert (party["systems"]["speakers"], short["systems"]["recordings"]) == (4, 30)
    assert long == {"systems": None, "trained_on_clear": None}
    cost = results.curves.matched["gmm-ubm"]["cost"]["melody"]["value"]
    assert cost == pytest.approx(clear["systems"]["accuracy"] - melody["systems"]["accuracy"])
    for shown in (results_text(results), report_body(results)):
        assert "matched to each condition" in shown and "trained on clear speech" in shown
        assert "6 speakers in the babble" in shown and "30 shorter recordings" in shown

    mixed = cached_runtime.cache / cache.MIXED
    assert any(mixed.rglob("*.safetensors"))
    cache.forget(cached_runtime.cache, "0" * 64)
    assert not mixed.exists()


def test_altered_speech_shares_no_audio_with_its_recording_and_reversed_speech_has_no_words(
    accents,
):
    speech, scheduler = Speech.of_recording(accents.recordings[0]), Scheduler()
    excerpt, backwards = (
        speech.under(Rendering(condition, 16_000), (1.0, 4.0))
        for condition in (Condition(), Condition(reverse=True))
    )
    forwards, reversed_ = (scheduler.audio(item).samples for item in (excerpt, backwards))
    assert len(forwards) == 48_000 and np.corrcoef(forwards, reversed_[::-1])[0, 1] > 0.999
    words = " ".join(scheduler.get(Aligner(), excerpt).words.labels)
    assert len(words) > 10 and words in speech.transcript.lower().replace(".", "")
    assert not scheduler.get(Aligner(), backwards)


def test_every_system_has_a_family_in_the_figures():
    beginnings = tuple(start for starts in FAMILIES.values() for start in starts)
    assert [name for name in SYSTEMS if not name.startswith(beginnings)] == []
