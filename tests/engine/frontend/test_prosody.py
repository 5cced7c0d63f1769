import numpy as np
import parselmouth
import pytest

from engine.core.audio import Audio
from engine.frontend.channel import band_limit
from engine.frontend.contours import SHAPE_SAMPLES, contours
from engine.frontend.pitch_track import RATE
from engine.frontend.prosody import MEASURES, prosody


def phrase(lengths, gap=0.1, hertz=120.0, slope=0.0, decibels=None):
    """Vowels of given lengths between short silences, gliding by `slope` semitones a second."""
    gains = 10 ** (np.array(decibels or [0] * len(lengths)) / 20)
    vowels = [
        gain * np.hanning(round(length * RATE)) ** 0.25
        for length, gain in zip(lengths, gains, strict=True)
    ]
    envelope = np.concatenate([np.pad(vowel, (0, round(gap * RATE))) for vowel in vowels])
    pitch = hertz * 2 ** (slope * np.arange(len(envelope)) / RATE / 12)
    phase = 2 * np.pi * np.cumsum(pitch) / RATE
    return envelope * sum(np.sin(k * phase) / k for k in range(1, 11))


def spoken(*phrases, pause=0.5, gain=0.1):
    samples = np.concatenate([np.pad(part, (round(pause * RATE), 0)) for part in phrases])
    samples = np.pad(samples, (0, RATE // 2))
    samples = gain * (samples + np.random.default_rng(0).normal(0, 1e-3, len(samples)))
    return Audio(samples.astype(np.float32), RATE)


def measured(*phrases, **options):
    return dict(zip(MEASURES, prosody(contours(spoken(*phrases, **options))), strict=True))


def test_rates_and_pauses_are_those_of_the_signal():
    measures = measured(*[phrase([0.15] * 8)] * 3)  # Phrases of 1.9 s, and pauses of 0.6 s.
    expected = {
        "speech_rate": 24 / 6.9,
        "articulation_rate": 8 / 1.9,
        "pause_rate": 60 * 2 / 6.9,
        "pause_share": 1.2 / 6.9,
        "pause_seconds": 0.6,
        "phrase_seconds": 1.9,
    }
    assert {name: measures[name] for name in expected} == pytest.approx(expected, rel=0.05)
    assert measures["voiced_share"] == pytest.approx(1.2 / 1.9, abs=0.07)
    assert measures["voiced_npvi"] < 3 and measures["syllable_varco"] < 3
    assert measures["pitch_range"] < 0.2


@pytest.mark.parametrize("slope", [-3, 2])
def test_pitch_measures_recover_a_glide(slope):
    measures = measured(*[phrase([0.15] * 8, slope=slope)] * 2)
    assert measures["pitch_phrase_slope"] == pytest.approx(slope, abs=0.1)
    assert measures["pitch_final_slope"] == pytest.approx(slope, abs=0.3)
    assert measures["pitch_rise_slope" if slope > 0 else "pitch_fall_slope"] == pytest.approx(
        slope, rel=0.25
    )
    assert measures["pitch_rising_share"] == pytest.approx(float(slope > 0), abs=0.15)
    assert measures["pitch_syllable_step"] == pytest.approx(abs(slope) / 4, rel=0.05)
    assert measures["pitch_range"] == pytest.approx(0.9 * 1.9 * abs(slope), rel=0.07)
    assert measures["pitch_sd"] == pytest.approx(1.9 * abs(slope) / 12**0.5, rel=0.07)


def test_rhythm_and_energy_measures_recover_long_loud_and_short_soft_syllables():
    measures = measured(phrase([0.3, 0.1] * 5, decibels=[0, -6] * 5))
    assert measures["voiced_npvi"] == pytest.approx(100, abs=12)
    assert measures["voiced_varco"] == pytest.approx(50, abs=6)
    assert measures["energy_syllable_step"] == pytest.approx(6, abs=0.7)
    assert measures["unvoiced_sd"] < 0.01 and measures["unvoiced_rpvi"] < 0.015
    fading = measured(phrase([0.15] * 8, decibels=list(range(0, -8, -1))))
    assert fading["energy_phrase_slope"] == pytest.approx(-4, abs=0.5)
    uneven = measured(phrase([0.1, 0.1, 0.3, 0.3] * 3 + [0.1]))  # Peaks .2, .3, .4, .3 s apart.
    assert uneven["syllable_varco"] == pytest.approx(100 * 0.005**0.5 / 0.3, abs=3)
    assert uneven["syllable_npvi"] == pytest.approx(34, abs=4)


def test_neither_the_height_of_a_voice_nor_its_gain_counts():
    low, high = (
        measured(phrase([0.2] * 7, hertz=hertz, slope=2), gain=gain)
        for hertz, gain in ((65, 0.3), (220, 0.003))
    )
    for name in ("pitch_low", "pitch_high", "pitch_sd", "pitch_phrase_slope", "speech_rate"):
        assert low[name] == pytest.approx(high[name], abs=0.15)


@pytest.mark.filterwarnings("error")
def test_what_the_audio_does_not_define_is_nan():
    noise = np.random.default_rng(0).normal(size=RATE).astype(np.float32)
    for samples in (noise, 0 * noise, noise[:50], noise[:0]):
        assert np.isnan(prosody(contours(Audio(samples, RATE)))).all()
    syllable = measured(phrase([0.2]))
    assert syllable["pause_rate"] == 0
    assert np.isnan([syllable[name] for name in ("pause_seconds", "voiced_npvi")]).all()


def test_a_shape_is_centred_on_its_syllable_and_ignores_the_speakers_height_and_range():
    narrow, wide = (
        contours(spoken(phrase([0.15] * 8, hertz=hertz, slope=slope), gain=gain))
        for hertz, slope, gain in ((110, 2, 0.3), (190, 4, 0.01))
    )
    assert np.diff(narrow.syllables) == pytest.approx(25, abs=1)
    assert np.abs(narrow.shapes() - wide.shapes()).mean() < 0.1
    assert narrow.shapes()[..., ::3] == pytest.approx(wide.shapes()[..., ::3], abs=0.15)
    pitch, energy, voicing = narrow.shapes()[0].reshape(8, SHAPE_SAMPLES, 3).T
    middle = SHAPE_SAMPLES // 2
    assert (np.diff(pitch[middle]) > 0).all()
    assert (energy[middle] > energy[middle + 6] + 2).all()
    assert (voicing[middle] > 1.4).all() and (voicing[middle + 6] < 0.3).all()


@pytest.mark.parametrize(("high_hz", "voicing", "pitch"), [(4000, 0.92, 0.96), (400, 0.88, 0.95)])
def test_the_pitch_contour_agrees_with_praats_of_the_clear_speech(readers, high_hz, voicing, pitch):
    same_voicing, same_pitch = [], []
    for audio in readers:
        ours = contours(band_limit(audio, 0, high_hz)).semitones
        track = parselmouth.Sound(audio.samples.astype(float), RATE).to_pitch_ac(time_step=0.01)
        nearest = np.rint((0.01 * (np.arange(len(ours)) + 1) - track.x1) / 0.01).astype(int)
        hertz = track.selected_array["frequency"].take(nearest, mode="clip")
        both = np.isfinite(ours) & (hertz > 0)
        difference = ours[both] - 12 * np.log2(hertz[both])
        same_voicing.append(np.mean(np.isfinite(ours) == (hertz > 0)))
        same_pitch.append(np.mean(abs(difference - np.median(difference)) < 1))
    assert np.mean(same_voicing) > voicing
    assert np.mean(same_pitch) > pitch
