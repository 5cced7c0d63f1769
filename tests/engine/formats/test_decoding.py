import csv
import io
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile

from engine.core.audio import Audio
from engine.formats.audio.containers import AudioError
from engine.formats.audio.decoded_files import DecodedFileCache
from engine.formats.audio.decoding import decode, digest, resample
from tests.sounds import babble, encode

CODED = {"mp3": "libmp3lame", "opus": "libopus", "m4a": "aac", "webm": "libopus", "aac": "aac"}


def wave(samples, rate=8000):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, "FLOAT", format="WAV")
    return file


def save(path, samples, rate=16000):
    if codec := CODED.get(path.suffix[1:]):
        return encode(path, samples, rate, codec)
    soundfile.write(path, samples, rate)
    return path


def test_other_programs_files_are_read_at_their_true_length(shared):
    folder = shared / "formats"
    rows = list(csv.DictReader((folder / "index.csv").read_text(encoding="utf-8").splitlines()))
    assert len(rows) > 50
    for row in rows:
        if "ulaw_shn" in row["file"]:
            with pytest.raises(AudioError, match="sph2pipe -p -f wav"):
                decode(folder / row["file"])
        elif row["seconds"]:
            audio = decode(folder / row["file"], channel=int(row["channels"]))
            assert audio.seconds == pytest.approx(float(row["seconds"]), abs=0.001), row["file"]
        else:
            with pytest.raises(AudioError, match="not audio"):
                decode(folder / row["file"])


@pytest.mark.parametrize("name", ["123_2pcbe_shn", "123_2pcle_shn", "123_2alaw"])
def test_sphere_matches_the_ldcs_own_decoder(shared, name):
    folder = shared / "formats/sphere"
    expected, rate = soundfile.read(folder / f"reference/{name.removesuffix('_shn')}.wav")
    side = decode(folder / f"{name}.sph", channel=2, start=0.5, end=1.5)
    np.testing.assert_array_equal(side.samples, expected[rate // 2 : rate * 3 // 2, 1])


@pytest.mark.parametrize("kind", ["wav", "flac", "aiff", "nist", "w64", "au", "caf", *CODED])
def test_a_stretch_is_that_part_of_the_whole(tmp_path, kind):
    both = np.column_stack([babble(0, 12, 16000), babble(1, 12, 16000)])
    path = save(tmp_path / f"call.{kind}", both)
    whole = decode(path, channel=2)
    assert whole.seconds == pytest.approx(12, abs=0.15)
    for start, end in [(0, 1), (0.0371, 9.123), (4.096, 4.2), (7.77777, None), (11, 12.2)]:
        part = decode(path, channel=2, start=start, end=end)
        np.testing.assert_array_equal(part.samples, whole.cut(start, end or 99).samples)
    with pytest.raises(AudioError, match=r"end is 20 s, but the file is only 12\."):
        decode(path, start=1, end=20)


@pytest.mark.parametrize("count", [2, 3, 8, 12])
def test_channels_are_chosen_or_averaged(count):
    sides = np.column_stack([babble(seed) for seed in range(count)])
    np.testing.assert_array_equal(decode(wave(sides), channel=count).samples, sides[:, -1])
    np.testing.assert_allclose(decode(wave(sides)).samples, sides.mean(axis=1), atol=1e-6)
    with pytest.raises(AudioError, match=f"no channel 13: the file has {count}"):
        decode(wave(sides), channel=13)


@pytest.mark.parametrize(
    ("kind", "subtype", "channels"),
    [
        *(("wav", f"PCM_{bits}", 2) for bits in ("U8", 16, 24, 32)),
        ("wav", "DOUBLE", 1),
        ("flac", "PCM_24", 8),
        ("ogg", "VORBIS", 2),
    ],
)
def test_threads_that_decode_at_once_agree_with_libsndfile(tmp_path, kind, subtype, channels):
    """Each file fills several blocks."""
    paths = [tmp_path / f"{seed}.{kind}" for seed in range(3)]
    for seed, path in enumerate(paths):
        soundfile.write(
            path, np.outer(babble(seed, 20), np.linspace(0.5, 1, channels)), 8000, subtype
        )
    with ThreadPoolExecutor(3) as threads:
        decoded = list(threads.map(lambda path: decode(path, channel=channels), paths))
    for path, audio in zip(paths, decoded, strict=True):
        expected = soundfile.read(path, always_2d=True)[0][:, -1]
        np.testing.assert_allclose(audio.samples, expected, atol=1e-6)


@pytest.mark.parametrize(("gain", "offset", "hum"), [(1, 0, 0), (0.7, 0.3, 0), (1, 0, 0.3)])
def test_mixing_down_never_cancels_the_speech(gain, offset, hum):
    speech = babble(0)
    common = offset + hum * np.sin(2 * np.pi * 50 * np.arange(len(speech)) / 8000)
    mixed = decode(wave(np.column_stack([common + speech, common - gain * speech]))).samples
    assert abs(mixed @ speech / (speech @ speech)) > 0.9


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_samples_that_are_not_numbers_are_refused(value):
    with pytest.raises(AudioError, match=r"upload\.wav: some samples are not numbers"):
        decode(wave(np.append(babble(0), value)), name="upload.wav")


@pytest.mark.parametrize("kind", ["wav", "flac", "aiff", "nist", "au", "m4a", "opus"])
def test_a_file_cut_short_is_refused(tmp_path, kind):
    path = save(tmp_path / f"half.{kind}", babble(0, 10, 16000))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(AudioError, match=r"cut short|damaged"):
        decode(path)


@pytest.mark.parametrize("kind", ["mp3", "webm", "aac"])
def test_half_a_stream_counts_as_what_it_holds(tmp_path, kind):
    path = save(tmp_path / f"half.{kind}", babble(0, 10, 16000))
    whole = decode(path)
    half = decode(io.BytesIO(path.read_bytes()[: path.stat().st_size // 2]))
    assert half.seconds == pytest.approx(5, abs=0.6)
    np.testing.assert_array_equal(half.cut(0, 4).samples, whole.cut(0, 4).samples)


def test_a_wave_written_to_a_pipe_is_whole():
    data = bytearray(wave(babble(0)).getvalue())
    for place in (4, data.index(b"data") + 4):
        data[place : place + 4] = b"\xff" * 4
    np.testing.assert_array_equal(decode(io.BytesIO(data)).samples, babble(0))


def test_tags_after_an_mp3_are_not_damage(tmp_path):
    data = save(tmp_path / "a.mp3", babble(0, 4, 16000)).read_bytes()
    tagged = io.BytesIO(data + b"LYRICSBEGIN" + bytes(600) + b"TAG" + bytes(125))
    assert decode(tagged).seconds == pytest.approx(4, abs=0.1)


@pytest.mark.parametrize("kind", ["wav", "flac", "mp3", "opus", "m4a", "webm", "nist"])
def test_scrambled_files_give_audio_or_a_message(tmp_path, kind):
    data = np.fromfile(save(tmp_path / f"a.{kind}", babble(0, 1, 16000)), np.uint8)
    rng = np.random.default_rng(0)
    for reach in [64, 200, len(data)] * 15:
        broken = data.copy()
        broken[rng.integers(reach, size=4)] = rng.integers(256, size=4)
        try:
            assert np.isfinite(decode(io.BytesIO(broken.tobytes())).samples).all()
        except AudioError as error:
            assert str(error).startswith("audio: ")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.wav", "ffconcat version 1.0\nfile real.mp3\n"),
        ("a.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{}\n#EXT-X-ENDLIST\n"),
    ],
)
def test_a_playlist_opens_nothing(tmp_path, monkeypatch, name, text):
    monkeypatch.chdir(tmp_path)
    real = save(tmp_path / "real.mp3", babble(0, 2, 16000))
    (tmp_path / name).write_text(text.format(real))
    with pytest.raises(AudioError, match="not audio"):
        decode(tmp_path / name)


@pytest.mark.parametrize("kind", ["flac", "webm"])
def test_the_length_limit_holds_with_or_without_a_stated_length(tmp_path, kind):
    path = save(tmp_path / f"long.{kind}", babble(0, 10, 16000))
    with pytest.raises(AudioError, match="longer than the limit of 5 s"):
        decode(path, max_seconds=5)


def test_the_digest_follows_the_samples_and_not_the_file(tmp_path):
    samples = (babble(0) * 32767).astype(np.int16)
    same = [digest(decode(save(tmp_path / name, samples))) for name in ("a.wav", "b.flac")]
    assert same[0] == same[1] != digest(decode(save(tmp_path / "c.wav", samples, 8000)))


def test_resampling_keeps_a_tone_and_drops_what_would_alias():
    clock = np.arange(48000) / 48000
    tones = np.sin(2 * np.pi * 440 * clock) + np.sin(2 * np.pi * 7000 * clock)
    low = resample(Audio(tones.astype(np.float32), 48000), 8000).samples
    assert np.abs(low - np.sin(2 * np.pi * 440 * clock[::6]))[200:-200].max() < 1e-3


def test_decoded_files_are_dropped_when_too_large():
    cache, made = DecodedFileCache(max_bytes=2500, idle_seconds=3600), []
    for key in "abacab":
        cache.get(key, lambda key=key: made.append(key) or np.zeros(1000, np.uint8))
    assert made == list("abcb")


def test_decoded_files_are_dropped_when_idle():
    cache, dropped = DecodedFileCache(max_bytes=2500, idle_seconds=0.01), threading.Event()
    weakref.finalize(cache.get("a", lambda: np.zeros(10)), dropped.set)
    assert dropped.wait(300)
