import dataclasses
import json

import numpy as np
import pytest
from hypothesis import given, reject
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from engine.core.audio import Audio
from engine.core.errors import IsoglossError
from engine.frontend.features import NoSpeechError, extract
from engine.frontend.settings import FrontEnd
from tests.sounds import babble

ANALYSES = ["fft", "fir", "iir", "lp", "plp"]


def test_the_default_is_19_cepstra_and_49_sdc(talk):
    features = extract(talk, FrontEnd())
    assert features.frames.shape == (len(features.positions), 68)
    assert features.frames.dtype == np.float32


@pytest.mark.parametrize("analysis", ANALYSES)
@pytest.mark.parametrize("gain", [1e-6, 0.3, 32768])
def test_gain_changes_nothing(talk, analysis, gain):
    settings = FrontEnd(analysis=analysis, rasta=False, warp=False)
    one, other = extract(talk, settings), extract(Audio(talk.samples * gain, 8000), settings)
    np.testing.assert_array_equal(one.positions, other.positions)
    np.testing.assert_allclose(one.frames, other.frames, atol=2e-3)


@pytest.mark.parametrize("analysis", ANALYSES)
def test_a_constant_offset_changes_nothing(talk, analysis):
    settings = FrontEnd(analysis=analysis, warp=False)
    one, other = extract(talk, settings), extract(Audio(talk.samples + 0.3, 8000), settings)
    np.testing.assert_array_equal(one.positions, other.positions)
    np.testing.assert_allclose(one.frames, other.frames, atol=1e-2)


def test_digital_silence_around_a_recording_changes_little(readers):
    audio = readers[0]
    one = extract(audio, FrontEnd())
    other = extract(Audio(np.pad(audio.samples, 24000), 8000), FrontEnd())
    both, i, j = np.intersect1d(one.positions, other.positions - 300, return_indices=True)
    assert len(both) > 0.99 * max(len(one.positions), len(other.positions))
    assert np.abs(one.frames[i] - other.frames[j]).mean() < 0.02


AWKWARD = {
    "silence": np.zeros(8000),
    "dc": np.ones(8000),
    "clipping": np.clip(300 * babble(0), -1, 1),
    "nyquist": np.tile([1.0, -1.0], 4000),
    "one click": np.eye(1, 8000, 4000)[0],
    "one frame": babble(0)[:160],
    "subnormal": 1e-42 * babble(0).astype(float),
    "huge": 1e38 * babble(0).astype(float),
}


@pytest.mark.parametrize("analysis", ANALYSES)
@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.filterwarnings("error")
def test_awkward_sounds_give_finite_features(analysis, name):
    audio = Audio(AWKWARD[name].astype(np.float32), 8000)
    for extra in ({}, {"mvn": True, "c0": "energy", "telephone": True}):
        settings = FrontEnd(analysis=analysis, vad="none", deltas=True, warp=False, **extra)
        assert np.isfinite(extract(audio, settings).frames).all()


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_samples_that_are_not_numbers_are_refused(talk, value):
    samples = talk.samples.copy()
    samples[900] = value
    with pytest.raises(IsoglossError, match="not finite"):
        extract(Audio(samples, 8000), FrontEnd())


@hypothesis_settings(max_examples=80)
@given(
    st.fixed_dictionaries(
        {"analysis": st.sampled_from(ANALYSES)},
        optional={
            "rate": st.sampled_from([4000, 8000, 11025, 16000, 48000]),
            "low_hz": st.floats(0, 600),
            "high_hz": st.floats(1500, 4000),
            "window_ms": st.floats(10, 100),
            "hop_ms": st.floats(2, 30),
            "filters": st.integers(19, 30),
            "lp_order": st.integers(1, 19),
            "cepstra": st.integers(1, 19),
            "c0": st.sampled_from(["keep", "drop", "energy"]),
            "vad": st.sampled_from(["energy", "zcr", "pitch", "none"]),
            "sdc_spread": st.integers(1, 25),
            "warp_seconds": st.floats(0.1, 60),
        }
        | dict.fromkeys(
            ["telephone", "statics", "deltas", "double_deltas", "sdc", "rasta", "mvn", "warp"],
            st.booleans(),
        ),
    )
)
def test_whatever_settings_are_accepted_work_and_survive_json(values):
    try:
        settings = FrontEnd(**values)
    except IsoglossError:
        reject()
    assert FrontEnd(**json.loads(json.dumps(dataclasses.asdict(settings)))) == settings
    try:
        features = extract(Audio(babble(4, rate=settings.rate), settings.rate), settings)
    except NoSpeechError:
        assert settings.vad in ("zcr", "pitch")
        return
    assert features.frames.shape == (len(features.positions), settings.dimensions)
    assert features.frames.dtype == np.float32
    assert np.isfinite(features.frames).all()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"filters": 17}, "cepstra is 19: use at most 17, or set filters to 19"),
        ({"high_hz": 7000.0}, "high_hz is 7000.0: use a value from 500 to 4000"),
        ({"high_hz": 600}, "filters is 24: 64 to 600 Hz has room for"),
        ({"low_hz": float("nan")}, "low_hz is nan"),
        ({"hop_ms": 30}, "use at most window_ms"),
        ({"delta_frames": 4}, "use an odd number"),
        ({"statics": False, "sdc": False}, "leaves no features"),
    ],
)
def test_a_bad_setting_is_named_with_a_value_that_would_do(values, message):
    with pytest.raises(IsoglossError, match=message):
        FrontEnd(**values)
