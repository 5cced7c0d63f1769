import numpy as np
import pytest

from engine.core.audio import Audio
from engine.core.errors import IsoglossError
from engine.formats.audio.decoding import resample
from engine.frontend.channel import band_limit
from engine.frontend.features import extract
from engine.frontend.settings import TELEPHONE_BAND, FrontEnd
from engine.frontend.silence import LENGTH, silence_profile
from tests.sounds import babble


def telephone(audio):
    return band_limit(resample(audio, FrontEnd(telephone=True).rate), *TELEPHONE_BAND)


def tone(hz, rate, seconds=1):
    return Audio(np.sin(2 * np.pi * hz * np.arange(seconds * rate) / rate).astype(np.float32), rate)


def gain_db(audio):
    middle = audio.samples[audio.rate // 4 : -audio.rate // 4]
    return 10 * np.log10(2 * np.mean(middle.astype(float) ** 2))


@pytest.mark.parametrize("rate", [8000, 16000, 22050, 44100])
def test_the_telephone_channel_passes_230_to_3400_hz(rate):
    gains = {hz: gain_db(telephone(tone(hz, rate))) for hz in (100, 230, 300, 1000, 3000, 3600)}
    assert telephone(tone(1000, rate)).rate == 8000
    assert max(gains[100], gains[3600]) < -70
    assert gains[230] == pytest.approx(-6, abs=0.2)
    np.testing.assert_allclose([gains[300], gains[1000], gains[3000]], 0, atol=0.1)


def test_sound_above_the_telephone_rate_does_not_fold_back():
    assert gain_db(telephone(tone(6000, 22050))) < -60


def test_a_sound_within_the_band_keeps_its_timing_across_blocks():
    audio = tone(1000, 8000, seconds=70)
    out = band_limit(audio, 300, 2000)
    np.testing.assert_allclose(out.samples[400:-400], audio.samples[400:-400], atol=1e-3)


@pytest.mark.parametrize("count", [0, 1, 5])
def test_the_shortest_recordings_keep_their_length(count):
    assert len(band_limit(Audio(np.ones(count, np.float32), 8000), 230, 3400).samples) == count


def test_an_empty_band_is_refused():
    with pytest.raises(IsoglossError, match="5000 to 6000 Hz is empty"):
        band_limit(tone(1000, 8000), 5000, 6000)


@pytest.mark.parametrize("analysis", ["fft", "fir", "iir", "lp", "plp"])
def test_features_are_deaf_to_what_lies_outside_their_band(talk, analysis):
    settings = FrontEnd(
        analysis=analysis, high_hz=2000, filters=19, vad="none", rasta=False, warp=False, c0="drop"
    )
    whistle = Audio(talk.samples + 0.1 * tone(3600, 8000, seconds=4).samples, 8000)
    change = extract(whistle, settings).frames - extract(talk, settings).frames
    assert np.abs(change[10:-30]).mean() < 0.02


def in_a_room(seed, room):
    rng = np.random.default_rng(seed)
    samples = np.pad(babble(seed), 8000)
    return Audio((samples + room(rng.normal(0, 1e-3, len(samples)))).astype(np.float32), 8000)


def test_the_silence_profile_tells_rooms_apart_and_not_speakers():
    def dull(noise):
        return np.convolve(noise, [1, 0.8], "same")

    one, other, elsewhere = (
        silence_profile(in_a_room(seed, room), FrontEnd())
        for seed, room in [(1, np.asarray), (2, np.asarray), (1, dull)]
    )
    assert one.shape == (LENGTH,)
    assert one[24] == pytest.approx(-60, abs=2.5)
    assert np.linalg.norm(one - elsewhere) > 4 * np.linalg.norm(one - other)


def test_digital_silence_has_no_profile():
    assert silence_profile(Audio(np.zeros(16000, np.float32), 8000), FrontEnd()) is None
