"""Each condition against a known truth."""

from dataclasses import replace

import numpy as np
import parselmouth
import pyloudnorm
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from engine.conditions.babble_voices import choose_voices
from engine.conditions.condition import Condition
from engine.conditions.level import LOUDNESS_LUFS
from engine.conditions.monotone import flatten_pitch
from engine.conditions.noise import SPEECH_LEVELS_DB, THIRD_OCTAVES_HZ, Babble, add_noise
from engine.conditions.rendering import Rendering
from engine.conditions.vocoder import band_edges, vocode
from engine.core.audio import Audio
from engine.core.errors import IsoglossError
from engine.formats.audio.decoding import decode, resample
from engine.frontend.pitch_track import HOP_SECONDS, RATE, track_pitch
from engine.training.recipe import parse_recipe
from tests.sounds import babble

SPEECH = Audio(babble(0, 3, 16_000), 16_000)
EVERY_KIND = [
    Condition(),
    Condition(high_hz=300),
    Condition(low_hz=230, high_hz=3400),
    Condition(snr_db=0),
    Condition(snr_db=-10, noise="white"),
    Condition(flat_pitch=True),
    Condition(vocoder_bands=4),
    Condition(reverse=True),
    Condition(high_hz=2000, snr_db=6, flat_pitch=True, vocoder_bands=8, reverse=True),
]


def clip(condition, audio=SPEECH, seed=0, digest="1"):
    rendering = Rendering(condition, audio.rate, seed)
    return rendering.clip(audio, digest, start=0, seconds=audio.seconds).samples


def power_between(samples, rate, low, high):
    hertz, density = signal.welch(samples, rate, nperseg=rate // 4, detrend=False)
    return density[(hertz >= low) & (hertz < high)].sum() * (hertz[1] - hertz[0])


def decibels(ratio):
    return 10 * np.log10(ratio)


def noise_in(audio, condition, voices=None):
    noisy = add_noise(audio, condition, np.random.default_rng(0), voices or Babble())
    return noisy.samples - audio.samples


def tone(hertz, seconds, rate):
    return (0.1 * np.sin(2 * np.pi * hertz * np.arange(seconds * rate) / rate)).astype(np.float32)


@pytest.fixture(scope="module")
def real_speech(shared):
    paths = sorted((shared / "corpora/speech-accent-archive/audio").glob("*.opus"))[7::97]
    return [resample(decode(path).cut(1, 9), 16_000) for path in paths]


def praat(audio):
    return parselmouth.Sound(audio.samples.astype(float), audio.rate)


@pytest.mark.parametrize("condition", EVERY_KIND, ids=lambda condition: condition.description)
def test_a_condition_is_pure_seeded_and_as_loud_as_any_other(condition):
    before, samples = SPEECH.samples.copy(), clip(condition)
    assert np.array_equal(samples, clip(condition)) and np.array_equal(before, SPEECH.samples)
    for other in (clip(condition, seed=1), clip(condition, digest="2")):
        assert np.array_equal(samples, other) != condition.is_random
    assert len(samples) == len(before) and np.abs(samples).max() < 0.9
    loudness = pyloudnorm.Meter(SPEECH.rate).integrated_loudness(samples)
    assert loudness == pytest.approx(LOUDNESS_LUFS, abs=0.1)


@settings(max_examples=15)
@given(st.sampled_from(EVERY_KIND), st.floats(0.05, 1.5), st.sampled_from([8000, 11_025, 48_000]))
def test_machines_get_16_bit_audio_of_any_recording_however_short(condition, seconds, rate):
    audio = Audio(babble(1, seconds, rate), rate)
    samples = Rendering(condition, 16_000).for_machines(audio, "1", None).samples
    assert len(samples) == pytest.approx(16_000 * max(audio.seconds, 0.5), abs=1)
    assert np.array_equal(samples * 32_768, np.round(samples * 32_768)) and samples.any()


def test_a_long_recording_is_rendered_in_pieces_and_its_silence_stays_silent():
    samples = np.concatenate([babble(0, 100), np.zeros(100 * 8000, np.float32)])
    rendering = Rendering(Condition(high_hz=400), 8000)
    first, second = np.split(rendering.for_machines(Audio(samples, 8000), "1", None).samples, 2)
    assert first.any() and not second.any() and len(second) == 100 * 8000


def test_a_300_hz_low_pass_leaves_nothing_of_the_formants():
    white = Audio(np.random.default_rng(0).normal(0, 0.1, 48_000).astype(np.float32), 16_000)
    samples = clip(Condition(high_hz=300), white)
    kept, removed = (power_between(samples, 16_000, *band) for band in ((50, 250), (400, 8000)))
    assert decibels(removed / kept) < -60


def test_the_telephone_channel_passes_230_to_3400_hz_and_nothing_else():
    white = Audio(np.random.default_rng(0).normal(0, 0.1, 96_000).astype(np.float32), 16_000)
    [telephone] = parse_recipe("conditions.phone.telephone = true", "test").conditions
    samples = clip(telephone, white)
    below, low, high, above = (
        power_between(samples, 16_000, *band) / (band[1] - band[0])
        for band in ((20, 170), (290, 700), (2900, 3340), (3460, 8000))
    )
    assert decibels(low / high) == pytest.approx(0, abs=0.5)
    assert decibels(max(below, above) / low) < -60


def test_reversal_is_the_clear_clip_backwards():
    forwards, backwards = clip(Condition()), clip(Condition(reverse=True))[::-1]
    assert np.corrcoef(forwards, backwards)[0, 1] > 0.99999


@pytest.mark.parametrize("rate", [16_000, 48_000])
@pytest.mark.parametrize("kind", ["white", "speech-shaped"])
@pytest.mark.parametrize(("ratio", "band"), [(-6, (0, 8000)), (12, (0, 8000)), (0, (230, 3400))])
def test_the_ratio_is_of_active_speech_in_the_band_whatever_the_pauses_and_rate(
    rate, kind, ratio, band
):
    paused = Audio(np.concatenate([tone(1000, 2, rate), np.zeros(3 * rate, np.float32)]), rate)
    condition = Condition(snr_db=ratio, noise=kind, low_hz=band[0], high_hz=band[1])
    noise = power_between(noise_in(paused, condition), rate, *band)
    assert decibels(0.1**2 / 2 / noise) == pytest.approx(ratio, abs=0.25)


def test_speech_shaped_noise_has_the_published_third_octave_levels():
    noise = noise_in(Audio(tone(1000, 20, 16_000), 16_000), Condition(snr_db=0))
    bands = slice(3, 21)
    levels = [
        decibels(power_between(noise, 16_000, hertz / 2 ** (1 / 6), hertz * 2 ** (1 / 6)))
        for hertz in THIRD_OCTAVES_HZ[bands]
    ]
    assert np.ptp(levels - SPEECH_LEVELS_DB[bands]) < 2


def test_babble_mixes_every_voice_equally_loud(accents):
    voices = Babble(accents.recordings[:3])
    vars(voices)["voices"] = [
        Audio(gain * tone(hertz, 1, rate), rate)
        for hertz, gain, rate in ((500, 1, 8000), (1500, 0.01, 16_000), (2500, 5, 44_100))
    ]
    noise = noise_in(
        Audio(tone(200, 3, 16_000), 16_000), Condition(snr_db=0, noise="babble"), voices
    )
    powers = [power_between(noise, 16_000, hertz - 50, hertz + 50) for hertz in (500, 1500, 2500)]
    assert powers == pytest.approx([0.1**2 / 2 / 3] * 3, rel=0.05)


def test_babble_takes_untested_speakers_first_and_spreads_over_the_labels(accents):
    people = [replace(r, speaker=f"{r.speaker} {r.label}") for r in accents.recordings]
    voices = choose_voices(people, people[:-2])
    assert set(people[-2:]) < set(voices) and len({r.speaker for r in voices}) == 6
    assert sorted(r.label for r in voices) == sorted(accents.labels * 2)
    with pytest.raises(IsoglossError, match=r"can spare 3\. Add 3 more"):
        choose_voices(people[:6], people[:6])


def test_a_vocoder_keeps_each_bands_envelope_and_power_and_loses_the_pitch():
    rate, time = 16_000, np.arange(4 * 16_000) / 16_000
    edges = band_edges(2, 100, 7500)
    assert edges == pytest.approx([100, 1226, 7500], abs=10)
    envelopes = [1 + np.sin(2 * np.pi * 3 * time), 1 + np.sin(2 * np.pi * 5 * time)]
    samples = envelopes[0] * tone(600, 4, rate) + envelopes[1] * tone(3000, 4, rate) / 2
    audio = Audio(samples.astype(np.float32), rate)
    vocoded = vocode(audio, Condition(vocoder_bands=2), np.random.default_rng(0))
    for band, own, other in zip(
        np.c_[edges[:-1], edges[1:]], envelopes, envelopes[::-1], strict=True
    ):
        sections = signal.butter(6, band, "bandpass", fs=rate, output="sos")
        level = np.abs(signal.sosfiltfilt(sections, vocoded.samples)).reshape(-1, 320).mean(axis=1)
        assert np.corrcoef(level, own[160::320])[0, 1] > 0.9
        assert abs(np.corrcoef(level, other[160::320])[0, 1]) < 0.15
        before, after = (power_between(x.samples, rate, *band) for x in (audio, vocoded))
        assert after == pytest.approx(before, rel=0.1)
    voiced = [praat(x).to_pitch().count_voiced_frames() for x in (audio, vocoded)]
    assert voiced[1] < 0.05 * voiced[0]


def test_the_pitch_track_agrees_with_praats(real_speech):
    errors, agreed = [], []
    for audio in real_speech:
        ours, pitch = (
            track_pitch(resample(audio, RATE)),
            praat(audio).to_pitch(HOP_SECONDS, 60, 600),
        )
        theirs = np.array(
            [pitch.get_value_at_time((t + 1) * HOP_SECONDS) for t in range(len(ours))]
        )
        agreed += list(np.isnan(ours) == np.isnan(theirs))
        errors += list(np.abs(12 * np.log2(ours / theirs))[np.isfinite(ours + theirs)])
    assert np.mean(agreed) > 0.9 and np.mean(np.array(errors) < 0.5) > 0.95


def test_flattened_speech_has_one_pitch_by_praat_and_keeps_its_formants_and_voicing(real_speech):
    flat_shares = []
    for audio in real_speech:
        flat = flatten_pitch(audio, Condition(flat_pitch=True))
        before, after = (praat(x).to_pitch(0.01).selected_array["frequency"] for x in (audio, flat))
        median = np.median(before[before > 0])
        assert np.median(after[after > 0]) == pytest.approx(median, rel=0.06)
        assert (after > 0).sum() > 0.85 * (before > 0).sum()
        steps = [np.abs(12 * np.log2(x[x > 0] / np.median(x[x > 0]))) for x in (before, after)]
        assert np.mean(steps[0] < 0.5) < 0.5
        flat_shares.append(np.mean(steps[1] < 0.5))
        times = np.flatnonzero(before > 0) * 0.01 + 0.02
        first, second = (
            np.array([formants.get_value_at_time(2, time) for time in times])
            for formants in (praat(x).to_formant_burg() for x in (audio, flat))
        )
        assert np.nanmedian(np.abs(second / first - 1)) < 0.04
    assert np.median(flat_shares) > 0.95 and min(flat_shares) > 0.8
