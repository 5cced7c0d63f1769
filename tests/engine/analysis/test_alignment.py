from dataclasses import replace

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from app.cli import main
from engine.analysis.conditioning import RATE, conditioned, windows
from engine.analysis.phones import forced, sphinx
from engine.analysis.phones.alignment import Aligner, alignment_of
from engine.analysis.phones.recognition import SampledPhones, pcm
from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.core.audio import Audio
from engine.corpus.check import check_manifest
from engine.corpus.speaker_tiers.given import given_alignment
from engine.formats.audio.decoding import decode, resample
from engine.frontend.settings import FrontEnd
from engine.phonetics import transcripts
from tests.sounds import write_manifest

OPENING = (
    "Please call Stella. Ask her to bring these things with her from the store: "
    "Six spoons of fresh snow peas,"
)


@pytest.fixture(scope="module")
def reading(shared):
    """The passage's opening, and its alignment."""
    audio = decode(shared / "corpora/speech-accent-archive/audio/english254.opus").cut(0, 12)
    rough = alignment_of(Speech.of_audio(audio, OPENING + " five thick slabs of blue cheese"))
    peas = next(word for word in rough.words if word.label == "peas")
    audio = resample(audio.cut(0, peas.end + 0.05), 8000)
    return audio, alignment_of(Speech.of_audio(audio, OPENING))


def spliced(audio, *spans):
    return Audio(np.concatenate([audio.cut(a, b).samples for a, b in spans]), audio.rate)


def test_words_fall_where_the_montreal_aligner_puts_them(shared, tmp_path):
    audio = shared / "formats/other/mfa_michael.flac"
    rows = [["path", "speaker", "label"], [audio, "michael", "a"]]
    (recording,) = check_manifest(write_manifest(tmp_path, rows), training=False).usable
    theirs = given_alignment(recording, shared / "formats/textgrid/mfa_michael.TextGrid").words
    ours = alignment_of(Speech.of_audio(decode(audio), "Montreal Forced Aligner")).words
    assert ours.labels == theirs.labels
    assert [word.middle for word in ours] == pytest.approx([w.middle for w in theirs], abs=0.06)


def test_a_clean_reading_has_every_word_and_its_phones(reading):
    _, found = reading
    assert found.words.labels == transcripts.words(OPENING) and found.problem is None
    assert found.phones.cut(*found.words.intervals[0][:2]).labels == ["P", "L", "IY", "Z"]


def test_digits_and_an_unknown_word_move_no_other_word(reading):
    audio, clean = reading
    typed = OPENING.replace("Six", "6").replace("Stella", "Stellahh").upper()
    found = alignment_of(Speech.of_audio(audio, typed))
    middles = [word.middle for word in clean.words]
    assert [word.middle for word in found.words] == pytest.approx(middles, abs=0.08)
    assert found.phones.cut(*found.words.intervals[2][:2]).labels == ["spn"]


def test_the_users_lexicon_comes_first(reading):
    aligner = Aligner(lexicon={"ask": ("AA S K",)})
    found = Scheduler().get(aligner, Speech.of_audio(reading[0], OPENING))
    assert found.phones.cut(*found.words.intervals[3][:2]).labels == ["AA", "S", "K"]


def test_an_ipa_lexicons_own_symbols_are_the_units(reading, tmp_path):
    own = {"call": ("kʰ ɒː ɫ",), "ask": ("ɑː s k",), "store": ("s t ʊə",), "stella": ("s t ɛ ɫ̩",)}
    found = Scheduler().get(Aligner(lexicon=own), Speech.of_audio(reading[0], OPENING))
    said = {w.label: " ".join(found.phones.cut(w.start, w.end).labels) for w in found.words}
    assert {word: (said[word],) for word in own} == own
    assert said["please"] == "p l i z" and found.alphabet == "IPA"
    store = next(word for word in found.words if word.label == "store")
    assert store.end in [phone.end for phone in found.phones if phone.label == "ʊə"]


def test_a_reader_may_skip_and_repeat(reading):
    audio, clean = reading
    words, said = clean.words.intervals, clean.words.labels
    skipping = spliced(audio, (0, words[2].end), (words[14].start, audio.seconds))
    assert alignment_of(Speech.of_audio(skipping, OPENING)).words.labels == said[:3] + said[14:]
    repeating = spliced(audio, (0, words[8].end), (words[3].start, audio.seconds))
    assert alignment_of(Speech.of_audio(repeating, OPENING)).words.labels == said[:9] + said[3:]


@pytest.mark.parametrize(
    ("transcript", "problem"),
    [
        (
            "When the sunlight strikes raindrops in the air, they act as a prism and form a "
            "rainbow, which is a division of white light.",
            forced.MISMATCH,
        ),
        ("yes", forced.MISMATCH),
        (OPENING * 50, forced.MISMATCH),
        ("Пожалуйста, позвоните Стелле", forced.NOT_ENGLISH),
        ("...", "The transcript has no words."),
    ],
    ids=["another text", "far too short", "far too long", "another language", "no words"],
)
def test_a_wrong_transcript_is_reported_and_not_aligned(reading, transcript, problem):
    found = alignment_of(Speech.of_audio(reading[0], transcript))
    assert found.problem == problem and not found.words and not found.phones


def test_a_fluent_reading_is_checked_on_a_sample_which_refuses_other_speech(shared, monkeypatch):
    audio = decode(shared / "corpora/speech-accent-archive/audio/english254.opus").cut(0, 12)
    text = OPENING + " five thick slabs of blue cheese, and maybe a snack for her brother Bob"
    in_worker, recognised = sphinx.in_worker, []

    def counting(function, samples, *rest):
        if function is sphinx.recognise:
            recognised.append(len(samples) / 2 / RATE)
        return in_worker(function, samples, *rest)

    monkeypatch.setattr(sphinx, "in_worker", counting)
    speech = Speech.of_audio(audio, text)
    right = alignment_of(speech)
    assert len(right.words) > 30 and sum(recognised) < 6
    backwards = Speech.of_audio(Audio(audio.samples[::-1].copy(), audio.rate))
    same, other = (Scheduler().get(SampledPhones(FrontEnd()), s) for s in (speech, backwards))
    words = list(right.words.labels)
    assert (
        forced.match_score(right, words, same) > 0.3 > 2 * forced.match_score(right, words, other)
    )


def test_long_audio_is_aligned_piece_by_piece_to_the_same_result(reading, monkeypatch):
    audio, clean = reading
    monkeypatch.setattr(sphinx, "_LONGEST_PASS", 300)
    monkeypatch.setattr(sphinx, "in_worker", lambda function, *values: function(*values))
    found = alignment_of(Speech.of_audio(audio, OPENING))
    assert found.words.labels == clean.words.labels
    middles = [word.middle for word in clean.words]
    assert [word.middle for word in found.words] == pytest.approx(middles, abs=0.08)


def test_what_is_heard_ignores_gain_rate_and_sound_above_the_band(reading):
    audio = reading[0]
    wide = resample(audio, 44_100).samples
    whistle = 0.05 * np.sin(2 * np.pi * 6000 * np.arange(len(wide)) / 44_100)
    other = Audio(((wide + whistle) / 30).astype(np.float32), 44_100)
    a, b = (conditioned(one, FrontEnd())[800:50_000] for one in (audio, other))
    assert np.linalg.norm(a - b) < 0.01 * np.linalg.norm(a)


def test_silence_aligns_with_nothing():
    speech = Speech.of_audio(Audio(np.zeros(16_000, np.float32), 8000), "please call")
    assert len(pcm(speech.source, FrontEnd())) == 2 * 32_000
    assert alignment_of(speech).problem == forced.MISMATCH


@given(st.integers(0, 40 * RATE))
def test_windows_cover_any_length(length):
    found = windows(np.random.default_rng(length).random(length, np.float32), 3.0)
    assert [start for start, _ in found] + [length] == [0] + [end for _, end in found]
    assert all(end - start <= 3 * RATE and start % 640 == 0 for start, end in found)


def test_the_command_exports_textgrids_and_lists_what_does_not_match(reading, tmp_path):
    audio, clean = reading
    soundfile.write(tmp_path / "one.wav", audio.samples, audio.rate, "FLOAT")
    soundfile.write(tmp_path / "two.wav", audio.samples[:20_000], audio.rate)
    rows = [
        ["path", "speaker", "label", "transcript"],
        ["one.wav", "ann", "a", f'"{OPENING}"'],
        ["two.wav", "bob", "b", "the rainbow is a division of white light"],
    ]
    manifest = write_manifest(tmp_path, rows)
    command = ["align", str(manifest), "--out", str(tmp_path / "grids")]
    result = CliRunner().invoke(main, command)
    assert result.exit_code == 1 and f"two.wav: {forced.MISMATCH}" in result.output
    recording = next(r for r in check_manifest(manifest, training=False).usable if r.label == "a")
    assert given_alignment(recording, tmp_path / "grids/one.TextGrid") == clean
    assert "not empty" in CliRunner().invoke(main, command).output

    start, end = clean.words.intervals[3].start, clean.words.intervals[6].end
    cut = Speech.of_recording(recording).cut(start, end)
    clip = replace(Speech.of_audio(Scheduler().audio(cut)), origin=cut)
    assert alignment_of(clip).words.labels == ["ask", "her", "to", "bring"]
