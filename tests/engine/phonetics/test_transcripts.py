import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.core.errors import IsoglossError
from engine.formats.lexicon_file import read_lexicon
from engine.phonetics import pronouncing, transcripts
from engine.phonetics.symbols import PHONES


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("Please,  CALL\u00a0Stella!", "please call stella"),
        ("“Don’t,” said Zoë—twice.", "don't said zoe twice"),
        ("snow-peas & 5% [laughs] <unk>", "snow peas and five percent"),
        ("6 spoons, 21 bags", "six spoons twenty one bags"),
        ("1,250 or 3.14", "one thousand two hundred fifty or three point one four"),
        (
            "in 1984, 1905 and 2005",
            "in nineteen eighty four nineteen oh five and two thousand five",
        ),
        ("the 3rd, 12th and 20th", "the third twelfth and twentieth"),
        ("the 1960s", "the nineteen sixties"),
        ("£1 or $2.50", "one pound or two dollars fifty"),
        ("007", "zero zero seven"),
        ("Mr. Smith's 'ﬁne' co\u00adop", "mister smith's fine coop"),
    ],
)
def test_a_typed_transcript_becomes_the_words_that_were_said(typed, said):
    assert " ".join(transcripts.words(typed)) == said


@given(st.text())
def test_every_word_of_any_text_can_be_given_to_the_aligner(typed):
    for word in transcripts.words(typed):
        for phones in pronouncing.known(word, {}) or (pronouncing.guess(word),):
            assert phones and set(phones.split()) <= PHONES


def test_a_possessive_is_built_from_its_stem():
    own = {"zorch": ("Z AO R CH",), "blip": ("B L IH P",)}
    assert pronouncing.known("zorch's", own) == ("Z AO R CH IH Z",)
    assert pronouncing.known("blip's", own) == ("B L IH P S",)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_lexicons_of_other_tools_read_alike(tmp_path, encoding):
    lines = [
        ";;; CMUdict",
        "BATH  B AA1 TH",
        "bath(2) B AE1 TH # northern",
        "",
        "Café\t0.99\t0.1\tK AE0 F EY1",
        "NEAR [near] n ia sp",
        "<unk> spn",
    ]
    (path := tmp_path / "words.dict").write_text("\r\n".join(lines), encoding)
    own = read_lexicon(path)
    assert own.pop("café") == own["cafe"]
    assert own == {"bath": ("B AA TH", "B AE TH"), "cafe": ("K AE F EY",), "near": ("N IH AH",)}
    assert pronouncing.known("bath", own)[0] != pronouncing.known("bath", {})[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("chat CH AE T\nbath b ɑː TH\n", "line 2 .*'ɑː' is not an ARPAbet phone"),
        ("cat\n", "line 1 .*no phones"),
        (";;; nothing\n", "no entries"),
        (None, "cannot be read"),
    ],
)
def test_a_bad_lexicon_is_refused_by_its_line(tmp_path, content, message):
    if content:
        (tmp_path / "words.dict").write_text(content, "utf-8")
    with pytest.raises(IsoglossError, match=message):
        read_lexicon(tmp_path / "words.dict")
