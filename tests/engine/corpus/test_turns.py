import shutil

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from engine.core.spans import Timeline, merged, without
from engine.corpus.check import check_manifest
from engine.corpus.export import write_manifest as export_manifest
from engine.corpus.samples import audio_pieces, load_audio
from engine.corpus.speaker_tiers.given import given_alignment
from engine.formats.audio.decoding import decode, digest
from engine.formats.audio.splicing import FADE_SECONDS, cut_spans
from tests.annotations import write_elan, write_grid, write_rttm
from tests.sounds import babble, encode, write_manifest

ANN = [(1, 3, "well I was born here"), (4, 4.2, "mm yes"), (5, 9, "and then we moved away")]
INTERVIEWER = [(0, 1, "where were you born"), (6, 7, "I see"), (8.5, 10, "and after that")]
ANN_ALONE = ((1, 3), (5, 6), (7, 8.5))
WRITERS = {
    "TextGrid": lambda path, tiers: write_grid(path, tiers, 10),
    "eaf": write_elan,
    "rttm": write_rttm,
}


@pytest.fixture
def check(tmp_path):
    """Checks ten seconds of talk against an annotation, with a row for each dictionary of cells."""
    soundfile.write(tmp_path / "talk.wav", babble(0, 10), 8000)

    def run(annotation, *rows):
        usual = {"path": "talk.wav", "speaker": "ann", "label": "a", "alignment": annotation.name}
        cells = [usual | row for row in rows or [{}]]
        manifest = write_manifest(tmp_path, [cells[0], *(row.values() for row in cells)])
        return check_manifest(manifest, training=False)

    return run


def only(checked):
    assert checked.problems == ()
    (recording,) = checked.recordings
    return recording


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_recording_is_its_speakers_turns_less_overlap_and_short_turns(tmp_path, check, suffix):
    path = WRITERS[suffix](tmp_path / f"talk.{suffix}", {"Interviewer": INTERVIEWER, "Ann": ANN})
    checked = check(path)
    recording, whole = only(checked), decode(tmp_path / "talk.wav")
    assert recording.turns == ANN_ALONE and checked.speaker_seconds == {"ann": 4.5}
    assert (recording.id, checked.notes) == ("talk.wav", ())
    audio = load_audio(recording)
    assert digest(audio) == recording.digest
    changed = audio.samples != np.concatenate([whole.cut(*turn).samples for turn in ANN_ALONE])
    times = np.flatnonzero(changed) / 8000
    assert changed.any() and np.minimum(abs(times - 2), abs(times - 3)).max() <= FADE_SECONDS + 1e-9


def test_turns_of_a_compressed_file_and_of_a_stretch(tmp_path, check):
    encode(tmp_path / "talk.mp3", babble(0, 10, 16_000), 16_000, "mp3")
    path = write_elan(tmp_path / "talk.eaf", {"int": INTERVIEWER, "ann": ANN})
    recording = only(check(path, {"path": "talk.mp3", "start": 2, "end": 5.5}))
    assert (recording.turns, recording.seconds) == (((2, 3), (5, 5.5)), 1.5)
    whole = decode(tmp_path / "talk.mp3")
    for found in (recording, only(check(path, {"path": "talk.mp3"}))):
        last = found.turns[-1][1]
        assert (load_audio(found).samples[-4000:] == whole.cut(last - 0.25, last).samples).all()
    assert list(given_alignment(recording, path).utterances) == [
        (0, 1, "well I was born here"),
        (1, 1.5, "and then we moved away"),
    ]


def test_two_rows_take_two_speakers_from_one_file(tmp_path, check):
    path = write_elan(tmp_path / "talk.eaf", {"A": ANN, "B": INTERVIEWER})
    checked = check(path, {"tier": "A"}, {"speaker": "bob", "tier": "b"})
    found = {recording.id: recording.turns for recording in checked.recordings}
    assert found == {"talk.wav#ann": ANN_ALONE, "talk.wav#bob": ((0, 1), (9, 10))}
    export_manifest(tmp_path / "again.csv", checked.usable)
    assert check_manifest(tmp_path / "again.csv", training=False).recordings == checked.recordings
    both = check(path, {"tier": "A"}, {"speaker": "bob", "tier": "A"})
    assert "the same audio under different speakers" in both.problems[0]


WORDS = [(1, 1.4, "well"), (1.4, 1.5, "sp"), (1.8, 3, "yes"), (5, 6, "then"), (7, 8.5, "away")]


@pytest.mark.parametrize(
    "tiers",
    [
        {"Interviewer": INTERVIEWER, "Informant": ANN},
        {"interviewer - words": WORDS},
        {"Speaker1": ANN},
        {"transcription": ANN, "Bob": INTERVIEWER},
        {"words": WORDS, "interviewer": INTERVIEWER},
        {"words": WORDS, "Mary": ANN, "Bob": INTERVIEWER},
        {"notes": ANN},
    ],
    ids=", ".join,
)
def test_a_tier_that_could_be_somebody_elses_is_a_problem_that_a_column_settles(
    tmp_path, check, tiers
):
    checked = check(path := write_grid(tmp_path / "talk.TextGrid", tiers, 10))
    (problem,) = checked.problems
    assert "talk.TextGrid" in problem and "tier column" in problem and not checked.usable
    assert checked.tiers == tuple(tiers) and all(repr(name) in problem for name in tiers)
    chosen = next(name for name, tier in tiers.items() if tier is not INTERVIEWER)
    assert only(check(path, {"tier": chosen})).turns[0] == (1, 3)
    assert "no tier or participant 'Cy'" in check(path, {"tier": "Cy"}).problems[0]


@pytest.mark.parametrize(
    "tiers",
    [
        {"ann - words": WORDS, "int - words": INTERVIEWER},
        {"utt@Ann": ANN, "utt@Bob": INTERVIEWER, "notes@Bob": [(0, 10, "a noisy room")]},
        {"ANN": ANN, "Bob": INTERVIEWER, "speech style": [(0, 10, "casual")]},
        {"ann": ANN, "default": INTERVIEWER},
        {"ann": ANN, "INT": INTERVIEWER, "English": [(a, b, "a translation") for a, b, _ in ANN]},
        {"ann": [*ANN, (9, 9.5, "(pause 0.5)")], "INT": [*INTERVIEWER, (1, 6, "(pause 5.00)")]},
        {"speaker": [(0, 1, "Bob"), (1, 3, "Ann"), (5, 6, "Ann"), (6, 7, "Bob"), (7, 8.5, "Ann")]},
        {"text": [(0, 1, "INT: so"), (1, 3, "Ann: yes"), (5, 6, "and"), (7, 8.5, "Ann: no")]},
    ],
    ids=", ".join,
)
def test_tiers_as_people_name_and_fill_them(tmp_path, check, tiers):
    path = write_grid(tmp_path / "talk.TextGrid", tiers, 10)
    assert only(check(path)).turns == ANN_ALONE


def test_a_tier_of_unknown_kind_is_never_used_or_ignored_without_a_note(tmp_path, check):
    tiers = {"ann": ANN, "Bob": INTERVIEWER, "Mood": [(0, 10, "calm")]}
    first, second = check(write_grid(tmp_path / "talk.TextGrid", tiers, 10)).notes
    assert "'Bob' is taken as another person" in first and "'Mood'" in second


def test_utterances_that_name_nobody_are_the_speakers_turns_with_a_note(tmp_path, check):
    checked = check(write_elan(tmp_path / "talk.eaf", {"default": ANN}))
    assert only(checked).turns == ((1, 3), (5, 9)) and "'default' names nobody" in checked.notes[0]


def test_a_long_turn_is_decoded_in_pieces_that_join_exactly(tmp_path, check):
    soundfile.write(tmp_path / "talk.wav", babble(0, 130), 8000)
    recording = only(check(write_rttm(tmp_path / "talk.rttm", {"ann": [(1.003, 129.5, "")]})))
    assert max(piece.seconds for piece in audio_pieces(recording)) <= 60
    assert recording.digest == digest(decode(tmp_path / "talk.wav", start=1.003, end=129.5))


def test_one_speakers_alignment_leaves_the_file_whole(tmp_path, check):
    tiers = {"words": WORDS, "phrase": ANN, "Mispronounced": [(1, 1.4, "x")]}
    recording = only(check(write_grid(tmp_path / "talk.TextGrid", tiers, 10)))
    assert (recording.turns, recording.seconds) == (None, 10)


@pytest.mark.parametrize("name", ["phones (IPA)", "phones_sampa", "Ann - X-SAMPA phones"])
def test_a_phone_tier_may_name_its_alphabet(tmp_path, check, name):
    phones = [(1, 1.1, "<p:>"), (1.1, 1.3, "a"), (1.3, 1.5, "p:"), (1.5, 1.6, "o")]
    path = write_grid(tmp_path / "talk.TextGrid", {name: phones}, 10)
    assert given_alignment(only(check(path)), path).phones.labels == ["a", "p:", "o"]


def test_two_tiers_of_one_name_are_both_offered(tmp_path, check):
    path = write_grid(tmp_path / "talk.TextGrid", {"text": INTERVIEWER, "TEXT": ANN}, 10)
    path.write_text(path.read_text().replace('"TEXT"', '"text"'))
    assert check(path).tiers == ("text 1", "text 2")
    assert only(check(path, {"tier": "text 2"})).turns == ANN_ALONE


def test_a_speaker_may_be_named_like_a_kind_of_tier(tmp_path, check):
    path = write_grid(tmp_path / "talk.TextGrid", {"Tone - words": WORDS, "int": INTERVIEWER}, 10)
    assert only(check(path, {"speaker": "Tone"})).turns == ANN_ALONE


def dependent_tier(name, parent, references):
    annotations = "".join(
        f'<ANNOTATION><REF_ANNOTATION ANNOTATION_ID="{name}-{index}" ANNOTATION_REF="{reference}">'
        f"<ANNOTATION_VALUE>{text}</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION>"
        for index, (reference, text) in enumerate(references)
    )
    return f'<TIER TIER_ID="{name}" PARENT_REF="{parent}">{annotations}</TIER>'


def test_elans_participants_dependent_tiers_and_media_offset(tmp_path, check):
    tiers = {"ref@A": [(0, 2, "001"), (4, 8, "002")], "ref@B": [(5, 6, "003"), (7.5, 9, "")]}
    path = write_elan(
        tmp_path / "talk.eaf",
        tiers,
        participants={"ref@A": "Ann", "ref@B": "Bob"},
        header='<MEDIA_DESCRIPTOR MEDIA_URL="file:///D:/film.mp4" TIME_ORIGIN="7000"/>'
        '<MEDIA_DESCRIPTOR MEDIA_URL="file:///D:/talk.wav" TIME_ORIGIN="1000"/>',
        more=dependent_tier("ft@A", "tx@A", [("tx@A-0", "oui"), ("tx@A-1", "non merci")])
        + dependent_tier("word@A", "tx@A", [("tx@A-1", "no"), ("tx@A-1", "thanks")])
        + dependent_tier("tx@A", "ref@A", [("ref@A-0", "yes"), ("ref@A-1", "no thanks")]),
    )
    recording = only(check(path))
    assert recording.turns == ANN_ALONE
    assert list(given_alignment(recording, path).utterances) == [
        (0, 2, "yes"),
        (2, 4.5, "no thanks"),
    ]


def test_a_participant_left_over_from_a_template_does_not_join_two_people(tmp_path, check):
    tiers = {"Interviewer": INTERVIEWER, "Informant": ANN}
    path = write_elan(tmp_path / "talk.eaf", tiers, dict.fromkeys(tiers, "ann"))
    assert check(path).tiers == tuple(tiers)
    assert only(check(path, {"tier": "Informant"})).turns == ANN_ALONE


def test_one_rttm_file_serves_a_whole_corpus(tmp_path, check):
    other = write_rttm(tmp_path / "other.rttm", {"ann": INTERVIEWER}, "other").read_text()
    path = write_rttm(tmp_path / "all.rttm", {"SPEAKER_00": INTERVIEWER, "ann": ANN})
    path.write_text(f";; a comment\n{other}{path.read_text()}")
    assert only(check(path)).turns == ANN_ALONE
    shutil.copy(tmp_path / "talk.wav", tmp_path / "third.wav")
    assert (
        "none of its recordings is called 'third'" in check(path, {"path": "third.wav"}).problems[0]
    )


@pytest.mark.parametrize(
    ("tiers", "cut", "message"),
    [
        ({"ann": ANN}, 200, "the ELAN file is damaged or cut short"),
        ({"ann": [(1, 30, "a long story")]}, None, "runs to 30.0 s, but the audio lasts 10.0 s"),
        ({"ann": [(6, 7, "oh yes")], "int": INTERVIEWER}, None, "'ann' never speaks alone"),
        ({"ann": [], "int": INTERVIEWER}, None, "none of its tiers is named after speaker 'ann'"),
        ({"ann": []}, None, "no tier of intervals that holds anything"),
    ],
)
def test_an_annotation_that_cannot_be_used_is_a_problem(tmp_path, check, tiers, cut, message):
    path = write_elan(tmp_path / "talk.eaf", tiers)
    path.write_text(path.read_text()[:cut])
    (problem,) = check(path).problems
    assert problem.startswith("row 2: talk.wav: talk.eaf: ") and message in problem


def test_a_tier_without_an_annotation_is_a_problem(tmp_path, check):
    (problem,) = check(tmp_path, {"alignment": "", "tier": "A"}).problems
    assert "a tier but no alignment" in problem


def test_only_the_named_speakers_count_in_real_textgrids(shared, tmp_path):
    shutil.copytree(shared / "cases/interviewer-counted-as-speaker", case := tmp_path / "case")
    (case / "audio").symlink_to(shared / "corpora/speech-accent-archive/audio")
    checked = check_manifest(case / "manifest.csv")
    assert checked.problems == () and list(checked.speaker_seconds.values()) == [2] * 6


SPANS = st.lists(st.tuples(st.integers(0, 60), st.integers(1, 15)), max_size=8).map(
    lambda pairs: sorted((start, start + length) for start, length in pairs)
)


def covered(spans):
    return [second for start, end in spans for second in range(start, end)]


@given(SPANS, SPANS)
def test_span_arithmetic_agrees_with_sets(own, others):
    alone = without(merged(own), merged(others))
    assert covered(alone) == sorted(set(covered(own)) - set(covered(others)))
    for place, second in enumerate(covered(alone)):
        assert Timeline(alone).in_recording(second) == place
        assert Timeline(alone).in_file(place, place + 1) == (second, second + 1)


@given(SPANS, st.integers(1, 20))
def test_spans_cut_from_blocks_are_slices_of_the_whole(spans, size):
    samples = np.arange(70)
    blocks = (samples[start : start + size] for start in range(0, 70, size))
    found = [list(piece) for piece in cut_spans(blocks, 1, spans)]
    assert found == [list(samples[start:end]) for start, end in spans]
