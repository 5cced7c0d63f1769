import io

import numpy as np
import pyloudnorm
import pytest
import soundfile
from scipy import signal

from app.listening import checks
from app.listening.checks import BEEP_COUNTS
from engine.conditions.condition import Condition
from engine.conditions.level import CEILING, LOUDNESS_LUFS, wav_bytes
from engine.conditions.rendering import Rendering, excerpt_start
from engine.core.audio import Audio
from engine.core.errors import IsoglossError
from engine.formats.audio.decoding import decode

RATE = 16_000


def noise(seconds, gain=0.1, rate=RATE):
    return gain * np.random.default_rng(0).standard_normal(round(seconds * rate), np.float32)


def rendered(samples, source_rate=RATE, start=0, seconds=2, **band):
    rendering = Rendering(Condition(**band), RATE)
    return rendering.clip(Audio(samples, source_rate), "0", start=start, seconds=seconds).samples


def loudness(samples, rate=RATE):
    return pyloudnorm.Meter(rate).integrated_loudness(samples)


@pytest.mark.parametrize("gain", [1e-5, 0.01, 0.9])
def test_a_997_hz_tone_comes_out_at_the_level_that_the_standard_defines(gain):
    # In BS.1770 a full-scale sine of 997 Hz reads -3.01 LUFS.
    tone = gain * np.sin(2 * np.pi * 997 * np.arange(3 * RATE) / RATE)
    assert 20 * np.log10(np.abs(rendered(tone)).max()) == pytest.approx(-26 + 3.01, abs=0.2)


def test_a_click_is_turned_down_and_the_loudness_is_kept():
    samples = noise(3, gain=0.002)
    samples[RATE] = 0.5
    clip = rendered(samples)
    assert 0.8 < np.abs(clip).max() <= CEILING * 1.001
    assert loudness(clip) == pytest.approx(LOUDNESS_LUFS, abs=0.1)


def test_real_recordings_come_out_equally_loud(shared):
    for path in sorted((shared / "corpora/speech-accent-archive/audio").glob("*.opus"))[::90]:
        audio = decode(path)
        clip = rendered(audio.samples, audio.rate, start=excerpt_start(audio, 8), seconds=8)
        assert loudness(clip) == pytest.approx(LOUDNESS_LUFS, abs=0.1)
        assert np.abs(clip).max() < 0.9


def test_files_of_any_source_have_one_bare_header():
    files = [wav_bytes(rendered(noise(2.5, rate=r), r), RATE) for r in (8000, 22_050, 96_000)]
    assert {len(file) for file in files} == {44 + 2 * 2 * RATE}
    assert len({file[:44] for file in files}) == 1
    assert soundfile.info(io.BytesIO(files[0])).subtype == "PCM_16"


def test_the_band_is_kept_and_the_rest_removed():
    clip = rendered(noise(3), low_hz=300, high_hz=3400)
    hertz, power = signal.welch(clip, RATE, nperseg=2048, detrend=False)
    inside = power[(hertz > 400) & (hertz < 3300)].mean()
    assert power[(hertz < 200) | (hertz > 3500)].max() < inside * 1e-5


def test_an_excerpt_starts_just_before_the_speech():
    samples = np.concatenate([noise(4, 1e-4), noise(0.1), noise(2, 1e-4), noise(5), noise(1, 1e-4)])
    assert excerpt_start(Audio(samples, RATE), 3) == pytest.approx(6.1 - 0.15, abs=0.03)
    assert excerpt_start(Audio(samples, RATE), 12.1) == 0


def test_silence_is_refused():
    with pytest.raises(IsoglossError, match="silent"):
        rendered(np.zeros(3 * RATE, np.float32))


@pytest.mark.parametrize("target", [1, 2, 3])
def test_only_the_huggins_target_differs_between_the_ears_and_only_near_600_hz(target):
    rate = checks.HUGGINS_RATE
    sound = checks.huggins(target, seed=target)
    for number in (1, 2, 3):
        left, right = sound[(number - 1) * rate * 3 // 2 :][:rate].T
        if number != target:
            assert np.array_equal(left, right)
            continue
        hertz, cross = signal.csd(left, right, rate, nperseg=rate // 5)
        assert (cross.real[(hertz >= 575) & (hertz <= 625)] < 0).all()
        assert (cross.real[(hertz <= 555) | (hertz >= 645)] > 0).all()
        assert right.std() == pytest.approx(left.std(), rel=0.005)
    assert not sound[rate : rate * 3 // 2].any()


def test_beeps_can_be_counted_by_ear_but_not_by_size():
    for count in BEEP_COUNTS:
        samples, rate = soundfile.read(io.BytesIO(checks.beeps(count)))
        sounding = np.abs(samples).reshape(-1, rate // 50).max(axis=1) > 0.01
        assert (np.diff(sounding.astype(int)) == 1).sum() == count
    assert len({len(checks.beeps(count)) for count in BEEP_COUNTS}) == 1


def test_the_volume_check_is_as_loud_as_a_clip():
    assert loudness(*soundfile.read(io.BytesIO(checks.volume_tune()))) == pytest.approx(
        LOUDNESS_LUFS, abs=0.1
    )
