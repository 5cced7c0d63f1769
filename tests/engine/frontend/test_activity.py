import numpy as np
import parselmouth
import pytest
from scipy import signal

from engine.core.audio import Audio
from engine.frontend import voicing
from engine.frontend.activity import speech_seconds
from engine.frontend.features import NoSpeechError, extract
from engine.frontend.framing import frame
from engine.frontend.settings import FrontEnd
from tests.sounds import babble

TIME = np.arange(5 * 8000) / 8000
WHITE = np.random.default_rng(0).normal(size=len(TIME))
NOT_SPEECH = {
    "silence": 0 * TIME,
    "dc": 0 * TIME + 0.5,
    "white noise": 0.1 * WHITE,
    "faint noise": 1e-5 * WHITE,
    "rumble": signal.lfilter([0.01], [1, -0.99], WHITE),
    "tone": 0.5 * np.sin(2 * np.pi * 440 * TIME),
    "hum": 0.5 * np.sin(2 * np.pi * 50 * TIME) + 1e-4 * WHITE,
    "square wave": np.sign(np.sin(2 * np.pi * 220 * TIME)),
    "clicks": 1e-3 * WHITE + (np.arange(len(TIME)) % 6000 == 3000),
    "noise between digital silences": np.pad(0.1 * WHITE, 8000),
    "fading noise": 0.05 * WHITE * TIME,
}


def sound(samples, rate=8000):
    return Audio(np.asarray(samples, np.float32), rate)


def framed(samples):
    return frame(sound(samples), window=160, hop=80)


@pytest.mark.parametrize("name", NOT_SPEECH)
def test_what_is_not_speech_is_refused(name):
    assert speech_seconds(sound(NOT_SPEECH[name])) == 0
    with pytest.raises(NoSpeechError, match="No speech was found"):
        extract(sound(NOT_SPEECH[name]), FrontEnd())


@pytest.mark.parametrize(
    ("samples", "cause"),
    [([], "too short"), (WHITE[:100], "too short"), (0 * TIME, "silent"), (WHITE, "steady noise")],
)
def test_the_refusal_names_its_cause(samples, cause):
    with pytest.raises(NoSpeechError, match=cause):
        extract(sound(samples), FrontEnd())


@pytest.mark.parametrize("vad", ["energy", "zcr", "pitch"])
@pytest.mark.parametrize("noise", [0, 1e-3, 1e-2])
def test_speech_is_found_where_it_was_put(vad, noise):
    samples = noise * WHITE
    samples[12000:28000] += babble(3)
    settings = FrontEnd(vad=vad)
    times = settings.times(extract(sound(samples), settings).positions)
    assert times.min() > 1.48
    assert times.max() < 3.52
    assert 100 < len(times) < 165  # The syllables fill 1.4 of the 2 seconds.


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 44100])
def test_the_amount_of_speech_does_not_depend_on_the_rate(rate):
    assert speech_seconds(sound(babble(3, rate=rate), rate)) == pytest.approx(1.4, abs=0.15)


@pytest.mark.parametrize("hz", [200, 1000, 3100])
def test_a_tone_crosses_zero_twice_a_cycle_whatever_its_offset(hz):
    rate = voicing.crossing_rate(framed(2 + np.sin(2 * np.pi * hz * TIME + 1)))
    assert rate.mean() == pytest.approx(2 * hz, abs=55)


@pytest.mark.parametrize("hz", [80, 123, 210, 280])
def test_the_pitch_of_a_buzz_is_its_fundamental(hz):
    buzz = sum(np.sin(2 * np.pi * k * hz * TIME) / k for k in range(2, 7))
    found, strength = voicing.pitch(framed(buzz))
    np.testing.assert_allclose(found, hz, rtol=0.01)
    assert strength.min() > 0.95


@pytest.mark.parametrize("vad", ["zcr", "pitch"])
def test_bursts_of_hiss_are_not_voiced(vad):
    hiss = np.diff(WHITE, prepend=0) * (np.sin(2 * np.pi * 2 * TIME) > 0) + 1e-3 * WHITE[::-1]
    both = sound(np.concatenate([0.1 * hiss, babble(3)]))
    assert np.sum(extract(both, FrontEnd()).positions < 495) > 200
    assert np.sum(extract(both, FrontEnd(vad=vad)).positions < 495) < 20


def test_speech_with_no_voicing_is_told_which_detector_would_do():
    whisper = WHITE * (np.sin(2 * np.pi * 2 * TIME) > 0) + 1e-3 * WHITE[::-1]
    with pytest.raises(NoSpeechError, match="'energy' finds speech"):
        extract(sound(whisper), FrontEnd(vad="pitch"))


def test_voicing_and_pitch_agree_with_praat_on_real_speech(readers):
    settings = FrontEnd(vad="pitch")
    same_voicing, same_pitch, kept = [], [], []
    for audio in readers:
        found, _ = voicing.pitch(framed(audio.samples))
        index = np.arange(len(found))
        track = parselmouth.Sound(audio.samples.astype(float), 8000).to_pitch_ac(time_step=0.01)
        nearest = np.rint((settings.times(index) - track.x1) / 0.01).astype(int)
        theirs = track.selected_array["frequency"].take(nearest, mode="clip")
        ours = np.isin(index, extract(audio, settings).positions)
        both = ours & (theirs > 0)
        same_voicing.append(np.mean(ours == (theirs > 0)))
        same_pitch.append(np.mean(abs(found[both] / theirs[both] - 1) < 0.05))
        kept.append(np.isin(index[theirs > 0], extract(audio, FrontEnd()).positions).mean())
    assert np.mean(same_voicing) > 0.88
    assert np.mean(same_pitch) > 0.92
    assert np.mean(kept) > 0.97
