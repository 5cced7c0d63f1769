"""VTLN finds known warps, and both transforms keep to a fold's training speech."""

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

from engine.analysis.features import FeatureFrames
from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.core.audio import Audio
from engine.core.errors import IsoglossError
from engine.corpus.check import load_corpus
from engine.frontend import features
from engine.frontend.settings import FrontEnd
from engine.systems.acoustic.vtln import VtlnSettings
from engine.systems.training_set import Pool
from engine.training.feasibility import check_recipe
from engine.training.recipe import parse_recipe
from engine.training.trainer import train
from tests.sounds import write_manifest
from tests.vowels import vowels

VTLN = VtlnSettings(enabled=True)
STEP = 0.025


def chooser_for(recordings, scheduler):
    return VTLN.fit(Pool([Speech.of_recording(r) for r in recordings], scheduler), FrontEnd())


def warps(chooser, audio):
    return np.array(Scheduler().map(chooser, [Speech.of_audio(one) for one in audio]))


@pytest.fixture(scope="module")
def voices(tmp_path_factory):
    """Twelve vocal tracts, from 10% longer than the middle one to 10% shorter."""
    folder, rows = tmp_path_factory.mktemp("voices"), [["path", "speaker", "label"]]
    for index, scale in enumerate(np.geomspace(1 / 1.1, 1.1, 12)):
        soundfile.write(folder / f"{index}.wav", vowels(index, scale, 18).samples, 8000)
        rows.append([f"{index}.wav", f"s{index}", "ab"[index % 2]])
    return load_corpus(write_manifest(folder, rows))


def test_the_scaling_of_a_new_voices_formants_is_recovered(voices):
    chooser, scales = chooser_for(voices.recordings, Scheduler()), np.array([0.87, 0.95, 1, 1.15])
    chosen = warps(chooser, [vowels(20 + k, scale, 30) for k, scale in enumerate(scales)])
    np.testing.assert_allclose(chosen, scales, atol=STEP)
    silence = Audio(np.zeros(8000, np.float32), 8000)
    assert list(warps(chooser, [silence, vowels(0, 1.2, 2)])) == [1, 1]


def test_on_real_speech_women_warp_up_and_a_change_of_speed_is_recovered(shared, tmp_path):
    folder = shared / "corpora/speech-accent-archive"
    cells = [line.split(",") for line in (folder / "regions.csv").read_text().splitlines()]
    women, men = ([c for c in cells if c[3] == sex][::5][:14] for sex in ("female", "male"))
    rows = [[folder / c[0], c[1], "ab"[k % 2], 10] for k, c in enumerate(women + men)]
    corpus = load_corpus(write_manifest(tmp_path, [["path", "speaker", "label", "end"], *rows]))
    by_speaker = {r.speaker: r for r in corpus.recordings}
    scheduler, unheard = Scheduler(), [by_speaker[c[1]] for c in women[:5] + men[:5]]
    chooser = chooser_for([r for r in corpus.recordings if r not in unheard], scheduler)
    audio = [scheduler.audio(Speech.of_recording(r), 8000) for r in unheard]
    chosen = warps(chooser, audio)
    assert chosen[:5].min() > 1 > chosen[5:].mean()
    assert 1.1 < chosen[:5].mean() / chosen[5:].mean() < 1.3
    speeds = [92] * 5 + [108] * 5
    played = [resample_poly(a.samples, 100, s) for a, s in zip(audio, speeds, strict=True)]
    ratios = warps(chooser, [Audio(samples, 8000) for samples in played]) / chosen
    np.testing.assert_allclose(ratios.reshape(2, 5).mean(axis=1), [0.92, 1.08], atol=STEP)


def test_systems_share_one_fit_and_read_each_clip_under_its_own_warp(voices, cached_runtime):
    recipe = """
        systems = ["gmm-ubm", "gmm-svm", "gmm-fisher"]
        protocol.inner_folds = 2
        background.components = 4
        vtln.enabled = true
        hlda = {enabled = true, components = 8, dimensions = 10, iterations = 2}
        gmm-fisher = {front_end.analysis = "lp", hlda.enabled = false}
    """
    model = train(voices, parse_recipe(recipe, "test"), seed=0, runtime=cached_runtime)
    ubm, svm, fisher = (scorer.backgrounds[0] for scorer in model.scorers.values())
    assert ubm is svm and ubm.vtln is fisher.vtln and fisher.hlda is None
    joined = np.concatenate([vowels(30, scale, 20).samples for scale in (0.9, 1.1)])
    whole, scheduler = Speech.of_audio(Audio(joined, 8000)), Scheduler()
    cuts = [whole.cut(0, 4, linked=True), whole.cut(4, 8, linked=True)]
    low, high = scheduler.map(ubm.vtln, cuts)
    assert high / low == pytest.approx(1.1 / 0.9, abs=2 * STEP)
    warped = features.extract(scheduler.audio(cuts[1]), FrontEnd(), warp_factor=high).frames
    np.testing.assert_array_equal(ubm.frames(cuts, scheduler)[1], warped @ ubm.hlda.projection)
    assert ubm.ubm.means.shape == (4, 10)
    assert model.novelty_system == "gmm-fisher", "HLDA's likelihoods favour the pool's speakers"


def test_classic_leaves_vtln_out_of_a_band_that_is_too_narrow(voices):
    recipe = parse_recipe('base = "classic"\nfront_end.low_hz = 2000', "test")
    check_recipe(voices, recipe, seed=0)
    vtln = recipe.systems["gmm-svm"].vtln
    assert vtln.applies(FrontEnd()) and not vtln.applies(recipe.front_end)


def test_unwarped_features_keep_their_place_in_the_cache():
    assert FeatureFrames(FrontEnd()).cache_key() == (features.VERSION, FrontEnd())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("vtln = true", r"vtln must be a table of settings, headed \[vtln\]"),
        ("vtln.limit = 2", "vtln.limit is 2: it should be less than or equal to 1.3"),
        ("hlda = {enabled = true, dimensions = 69}", "the front end gives 68"),
        ("hlda.enabled = true\nfront_end.sdc_cepstra = 24\nfront_end.sdc_blocks = 9", "gives 235"),
        ("vtln.enabled = true\nfront_end.low_hz = 2000", "2000 to 3800 Hz is too narrow"),
    ],
)
def test_a_setting_that_cannot_work_is_refused_before_any_analysis(voices, text, message):
    with pytest.raises(IsoglossError, match=message):
        check_recipe(voices, parse_recipe(text, "test"), seed=0)
