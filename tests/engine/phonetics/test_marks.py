import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.analysis.phones import forced
from engine.phonetics import transcripts


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        # Jefferson
        ("snake= =and (0.4) a (.) toy (2) frog", "snake and a toy frog"),
        ("so:: ye:s °very° ↑go↓od .hhh wo(h)rd", "so yes very good word"),
        ("call Ste[lla. Ask] her (h) [PLEASE] [yeah", "call stella ask her please yeah"),
        (">five thick< slabs >of< <blue cheese>", "five thick slabs of blue cheese"),
        ("a ((points at the map)) b ((door slams)) (I think) (   )", "a b i think"),
        # CORAAL
        ("(pause 0.70) to [bring these things]: (laughing)", "to bring these things"),
        ("[Mm-hm.] [<laugh>] <clears throat> [I was laughing]", "mm hm i was laughing"),
        ("at /RD-SCHOOL-4/ /unintelligible/ /??/ /Folumbus/ and/or", "at folumbus and or"),
        ("it- it w- was (atypical pronunciation)", "it it was"),
        ("[What's his name?] [Sounds good.] [knock it]", "what's his name sounds good knock it"),
        # Du Bois, and the Linguistic Data Consortium
        ("(Hx) <@ so funny @> (TSK) <X maybe X> %um", "so funny maybe um"),
        # CHAT
        ("*CHI:\t<I want> [/] I want &-um &=laughs &+fr xxx +...", "i want i want um"),
        (
            "goed [: went] [*] (be)cause 0is dog@c ice+cream \x15120_340\x15",
            "goed because dog ice cream",
        ),
        ("yes [=! cries] [x 3] +/.\n%mor:\tco|yes", "yes"),
        # Buckeye and FAVE
        ("{B_TRANS} <IVER> <LAUGH-yes> <VOCNOISE> <CUTOFF-th=the> <EXT-and_uh>", "yes and uh"),
        ("{LG} ((six spoons)) (( )) th- +these -- *fresh peas", "six spoons fresh peas"),
        # Other notes, and prose
        ("so [INT: oh yeah] we *laughs* left (tape cuts out) *then*", "so we left then"),
        ("[laughs] [phone rings] [inaudible 00:12:03] [noise] [00:14] ok", "ok"),
        ("[BLANK_AUDIO] [noise of a car] (pointing) [the music]", "the music"),
        ("he (and his brother) left (1984)", "he and his brother left nineteen eighty four"),
        ("2 + 2 = 4, R&D @ home", "two plus two equals four r and d at home"),
    ],
)
def test_marks_are_not_words_and_overlapped_words_are_kept(typed, said):
    assert " ".join(transcripts.words(typed)) == said


@given(st.lists(st.sampled_from(["(.)", "(0.25)", "[laughs]", "=", "{NS}", "<cough>", "(( ))"])))
def test_no_run_of_marks_changes_the_words_around_it(marks):
    assert transcripts.words(f"six {' '.join(marks)} spoons") == ["six", "spoons"]


@pytest.mark.parametrize("piece", ["(", "[", "<", "( ", "/ ", "1", "a:", "h", "(1", " ", "a"])
def test_time_grows_with_the_length_of_a_text_and_no_faster(piece):
    started = time.process_time()
    transcripts.words(f"({piece * 20_000})x")
    assert time.process_time() - started < 1


@pytest.mark.parametrize(
    "word",
    ["schön", "maße", "má", "mạ", "कमाल", "किताब", "น้ำ", "ไม่", "мой", "が", "ma3", "peut-être"],
)
def test_a_word_of_another_language_keeps_its_spelling(word):
    assert transcripts.as_spelled(f"“{word.upper() if 'ß' not in word else word}”, (0.4)") == [word]


def test_english_loses_its_accents_unless_the_lexicon_lists_them():
    assert transcripts.words("A naïve cafe\u0301, किताब") == ["a", "naive", "cafe", "किताब"]
    assert transcripts.words("Schön schon", {"schön"}) == ["schön", "schon"]


def test_spanish_is_not_taken_for_english_because_the_lexicon_has_its_short_words():
    spanish = transcripts.words("Yo no sé si es la casa de mi madre")
    assert forced.text_problem(spanish, {}) == forced.NOT_ENGLISH
    assert forced.text_problem(transcripts.words("Los Angeles, Las Vegas"), {}) is None
