"""Tiers as real projects lay them out. Ann is the informant."""

from dataclasses import replace

import pytest
import soundfile

from engine.corpus.speaker_tiers.given import copy_alignment, given_alignment
from tests.annotations import write_elan, write_grid, write_rttm
from tests.engine.corpus import test_turns
from tests.engine.corpus.test_turns import ANN, ANN_ALONE, INTERVIEWER, WORDS, dependent_tier, only
from tests.sounds import babble

check = test_turns.check

SPOKEN = [word for word in WORDS if word[2] != "sp"]
PHONES = [(1, 1.2, "w"), (1.2, 1.3, "E"), (1.3, 1.4, "l")]
NAMES = [(0, 1, "Bob"), (1, 3, "Ann"), (5, 6, "Ann"), (6, 7, "Bob"), (7, 8.5, "Ann")]


def with_gaps(tier, label):
    edges = [0, *(time for interval in tier for time in interval[:2]), 10]
    gaps = [(a, b, label) for a, b in zip(edges[::2], edges[1::2], strict=True) if a < b]
    return sorted(tier + gaps)


def grid(tmp_path, tiers):
    return write_grid(tmp_path / "talk.TextGrid", tiers, 10)


@pytest.mark.parametrize(
    "tiers",
    [
        {"ann": ANN, "misc": INTERVIEWER},
        {"ann - words": WORDS, "int - words": with_gaps(INTERVIEWER, "<eps>")},
        {"ann": ANN, "int": INTERVIEWER, "interlinear-text-title-en": [(0, 10, "A life story")]},
        {"ann": with_gaps(ANN, "%ignore%")[1:], "int": INTERVIEWER},
        {"ann": [(a, b, "INT: so" if name == "Bob" else "oh yes") for a, b, name in NAMES]},
        {"default": NAMES},
        {"Tier 1": [*NAMES, (8.5, 10, "both at once")]},
        {"words": WORDS, "SPD": NAMES},
        {"Mary": [(start, end, f"{name}: and so on") for start, end, name in NAMES]},
    ],
    ids=", ".join,
)
def test_only_the_informant_is_taken(tmp_path, check, tiers):
    assert only(check(grid(tmp_path, tiers))).turns == ANN_ALONE


def test_a_person_may_have_the_initials_of_a_kind_of_tier(tmp_path, check):
    path = write_rttm(tmp_path / "talk.rttm", {"ann": ANN, "FT": INTERVIEWER})
    assert only(check(path)).turns == ANN_ALONE


@pytest.mark.parametrize("form", ["{}", "{}: and so on", "[{}]: and so on", "{}\tand so on"])
def test_audacity_labels_may_name_the_speakers(tmp_path, check, form):
    path = tmp_path / "talk.txt"
    path.write_text("".join(f"{a:f}\t{b:f}\t{form.format(name)}\n" for a, b, name in NAMES))
    assert only(check(path)).turns == ANN_ALONE


def test_phrases_that_were_labelled_in_a_stretch_are_timed_from_its_start(tmp_path, check):
    (path := tmp_path / "talk.txt").write_text("0.5\t2\tI was born here\n")
    assert only(check(path, {"start": 5, "end": 8})).turns == ((5.5, 7),)


def test_empty_intervals_that_elan_imported_from_praat_are_not_speech(tmp_path, check):
    tiers = {"ann": with_gaps(ANN, ""), "int": with_gaps(INTERVIEWER, "")}
    assert only(check(write_elan(tmp_path / "talk.eaf", tiers))).turns == ANN_ALONE
    del tiers["int"]
    assert only(check(write_elan(tmp_path / "one.eaf", tiers))).turns == ((1, 3), (5, 9))


@pytest.mark.parametrize(
    ("tiers", "chosen"),
    [
        ({"default": INTERVIEWER, "transcription": ANN}, "transcription"),
        ({"words": WORDS, "Bob": INTERVIEWER}, "words"),
        ({"words": WORDS, "default": INTERVIEWER}, "words"),
        ({"text": [(a, b, "INT: so" if n == "Bob" else "oh yes") for a, b, n in NAMES]}, "text"),
    ],
    ids=str,
)
def test_a_second_voice_under_no_clear_name_is_asked_about(tmp_path, check, tiers, chosen):
    path = grid(tmp_path, tiers)
    assert chosen in check(path).tiers
    assert only(check(path, {"tier": chosen})).turns == ANN_ALONE


def test_long_gaps_in_an_unnamed_alignment_are_noted_and_a_tier_cuts_them_out(tmp_path, check):
    path = grid(tmp_path, {"words": [(1, 1.5, "well"), (1.5, 2, "yes"), (8, 8.5, "no")]})
    checked = check(path)
    assert only(checked).turns is None and "has long gaps" in checked.notes[0]
    assert only(check(path, {"tier": "words"})).turns == ((1, 2), (8, 8.5))


@pytest.mark.parametrize(
    "tiers",
    [
        {"ORT-MAU": SPOKEN, "KAN-MAU": SPOKEN, "KAS-MAU": SPOKEN, "MAU": PHONES},
        {"words": SPOKEN, "canonical phones": PHONES[::-1], "phones": PHONES},
        {"words": SPOKEN, "phones": PHONES, "target word": SPOKEN[:1]},
        {"words": SPOKEN, "phones": PHONES, "V": PHONES[1:2], "F1": [(1.2, 1.25, "550")]},
        {"orthography": SPOKEN, "phones": PHONES},
    ],
    ids=", ".join,
)
def test_one_readers_other_tiers_are_not_people(tmp_path, check, tiers):
    recording = only(check(path := grid(tmp_path, tiers)))
    found = given_alignment(recording, path)
    assert recording.turns is None
    assert (list(found.words), list(found.phones)) == (SPOKEN, PHONES)


def test_doreco_s_tiers(tmp_path, check):
    glosses = [(start, end, "3SG") for start, end, _ in SPOKEN[:-1]] + [(7, 8.5, "go")]
    tiers = {"ref@ann": ANN, "gl@ann": glosses, "wd@ann": WORDS, "ph@ann": PHONES}
    recording = only(check(path := grid(tmp_path, tiers | {"tx@PH": INTERVIEWER})))
    found = given_alignment(recording, path)
    assert recording.turns == ANN_ALONE
    assert found.words.labels == ["well", "yes", "then", "away"] and len(found.phones) == 3


def test_a_dependent_tier_of_unknown_kind_does_not_replace_the_transcription(tmp_path, check):
    more = dependent_tier("nt", "ref", [("ref-0", "a dog barks here")])
    more += dependent_tier("tx", "ref", [("ref-0", "I was born here")])
    path = write_elan(tmp_path / "talk.eaf", {"ref": [(1, 3, "001")]}, more=more)
    assert given_alignment(only(check(path)), path).utterances.labels == ["I was born here"]


def test_pause_is_a_word_among_words_unless_it_is_the_tiers_mark(tmp_path, check):
    for said, kept in [("a silent pause", "a silent pause"), ("pause well pause no", "well no")]:
        words = [(1 + n / 2, 1.5 + n / 2, word) for n, word in enumerate(said.split())]
        path = write_grid(tmp_path / f"{len(said)}.TextGrid", {"words": words}, 10)
        assert given_alignment(only(check(path)), path).words.labels == kept.split()


def test_a_word_tier_and_a_phone_tier_that_share_their_names_with_others_pair_up(tmp_path, check):
    tiers = {"phone": PHONES, "word": WORDS, "PHONE": [(0, 0.1, "s")], "WORD": INTERVIEWER}
    path = grid(tmp_path, tiers)
    path.write_text(path.read_text().replace("PHONE", "phone").replace("WORD", "word"))
    recording = only(check(path, {"tier": "word 1"}))
    assert recording.turns == ANN_ALONE and len(given_alignment(recording, path).phones) == 3


def test_a_stored_copy_is_not_split_at_lengthened_words(tmp_path, check):
    spoken = [(1, 3, "So: I was born here"), (5, 9, "No: we moved")]
    recording = only(check(grid(tmp_path, {"ann": spoken})))
    copy = copy_alignment(recording, tmp_path / "copy.TextGrid")
    stored = given_alignment(replace(recording, turns=None), copy)
    assert stored.utterances.labels == [text for _, _, text in spoken]


def test_long_intervals_that_repeat_a_few_names_are_not_words(tmp_path, check):
    soundfile.write(tmp_path / "talk.wav", babble(0, 18), 8000)
    names = ["Mary", "Bob"] * 3
    path = tmp_path / "talk.txt"
    path.write_text("".join(f"{3 * n}\t{3 * n + 3}\t{name}\n" for n, name in enumerate(names)))
    assert check(path).tiers == ("Mary", "Bob")
    assert only(check(path, {"tier": "Mary"})).turns == ((0, 3), (6, 9), (12, 15))


def test_two_people_whose_tiers_cover_the_same_time_never_speak_alone(tmp_path, check):
    path = grid(tmp_path, {"ann - text": ANN, "Bob - text": ANN})
    assert "never speaks alone" in check(path).problems[0]


def test_rttm_as_other_tools_write_it(tmp_path, check):
    path = write_rttm(tmp_path / "talk.txt", {"int": [(-0.008, 0.5, ""), *INTERVIEWER], "ann": ANN})
    path.write_text(path.read_text().replace("<NA> ann", "adult_female ann"))
    assert only(check(path)).turns == ANN_ALONE


def test_an_interval_that_ends_before_it_starts_is_a_problem(tmp_path, check):
    path = write_elan(tmp_path / "talk.eaf", {"ann": ANN, "int": [(7, 6, "I see")]})
    assert "tier 'int', the interval at 7 s ends before" in check(path).problems[0]


@pytest.mark.parametrize(
    ("content", "step"),
    [
        (b"ooBinaryFile\x08TextGrid\x00\xff", "Save as text file"),
        (b'"Praat chronological TextGrid text file"\n0 10\n', "Save as text file"),
        (b"AS\tAnn\t1.0\t3.0\tI was born here\n", "import it into ELAN"),
    ],
)
def test_a_form_that_is_not_read_says_how_to_convert_it(tmp_path, check, content, step):
    (path := tmp_path / "talk.txt").write_bytes(content)
    assert step in check(path).problems[0]
