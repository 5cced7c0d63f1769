import pytest

from engine.core.errors import IsoglossError
from engine.formats.lexicon_file import read_lexicon
from engine.phonetics import pronouncing
from engine.phonetics.symbols import PHONES, for_model, is_vowel, nearest

BRITISH = {"call": ("k ɔː l",), "near": ("n ɪə",), "church": ("tʃ ɜː tʃ",)}


@pytest.fixture
def read(tmp_path):
    def read(content, encoding="utf-8"):
        (path := tmp_path / "words.dict").write_text(content, encoding, errors="replace")
        return read_lexicon(path)

    return read


@pytest.mark.parametrize(
    "content",
    [
        "CALL, k ˈɔː l\nNEAR(1), n ˈɪə\nNEAR(2), n ˌɪə\nCHURCH, tʃ ˈɜː tʃ\n",
        'word;pronunciation\n"call";"k ɔ: l"\n;\n"near";"n ɪə"\n"church";"tʃ ɜ: tʃ"\n',
        "<eps>\t1.0\t0.0\tsil\ncall\t0.99\t1e-05\tk ɔː l\nnear\t1\tn ɪə\nchurch\tt͡ʃ ɜː t͡ʃ\n",
        "call\t/kˈɔːl/\nnear\t/nˈɪə/, /nɪə/\nnew york\t/njuːjɔːk/\nchurch\t/tʃˈɜːtʃ/\n",
        "call\t[kɔːl]\nnear\t[nɪ\u200də]\nchurch\t[t\u200dʃɜːt\u200dʃ]\n",
        'call k "O: l\nnear n I@\nchurch tS 3: tS\n',
    ],
    ids=["Britfone", "a spreadsheet", "Montreal", "no spaces", "brackets", "X-SAMPA"],
)
def test_british_lexicons_keep_their_own_symbols(read, content):
    assert read(content) == BRITISH


def test_the_likeliest_pronunciation_comes_first(read):
    assert read("lot\t0.1\tl ɑ t\nlot\t0.9\tl ɒ t\n") == {"lot": ("l ɒ t", "l ɑ t")}


def test_every_symbol_of_british_lexicons_has_phones_of_its_own_kind_in_the_model():
    vowels = (
        "a aj aw e ej i iː ɐ ɑ ɑː ɒ ɒː ɔj ə əw ɛ ɛː ɜ ɜː ɪ ʉ ʉː ʊ æ ɔː uː eɪ aɪ ɔɪ əʊ aʊ ɪə ɛə ʊə"
    )
    consonants = "bʲ c cʰ cʷ dʒ d̪ g h j kʷ pʲ tʃ t̪ vʷ ç ð ŋ ɟ ɟʷ ɡ ɡʷ ɫ ɲ ɹ ʃ ʎ ʒ ʔ θ ɱ ɾ"
    for symbol in f"{vowels} {consonants}".split():
        assert nearest(symbol) and set(nearest(symbol)) <= PHONES
        assert {is_vowel(p) for p in (symbol, *nearest(symbol))} == {symbol in vowels.split()}
    assert for_model("kʰ ɒː ɫ̩ ç ʉː n ɪə") == "K AO AH L HH UW N IH AH"


def test_a_diphthong_that_begins_with_a_glide_is_a_vowel():
    assert list(filter(is_vowel, ["juː", "j", "wa", "w", "ɥi", "W"])) == ["juː", "wa", "ɥi"]


def test_words_that_differ_by_an_accent_keep_their_own_entries(read):
    own = read("schön ʃ øː n\nschon ʃ oː n\nCafé k a f eː\n")
    assert [own[word][0] for word in ("schön", "schon", "cafe")] == ["ʃ øː n", "ʃ oː n", "k a f eː"]


def test_a_possessive_is_in_its_stems_alphabet():
    assert pronouncing.known("church's", BRITISH) == ("tʃ ɜː tʃ ɪ z",)


@pytest.mark.parametrize(
    ("content", "encoding", "message"),
    [
        ("bath b ɑː θ\nlot l ɒ t\ncat K AE T\n", "utf-8", "line 3 .*'K' is not an IPA phone"),
        ("bath b ɑː θ\nlot l ɒ t\nnear n ɪə\n", "cp1252", "question marks.*UTF-8"),
        ("мама M AA M AH\n", "cp1251", "save it as UTF-8"),
        ("こんにちは K OW N IY CH IY W AA\n", "shift_jis", "save it as UTF-8"),
    ],
)
def test_a_lexicon_that_would_be_misread_is_refused(read, content, encoding, message):
    with pytest.raises(IsoglossError, match=rf"words\.dict.*{message}"):
        read(content, encoding)


def test_a_lexicon_in_latin_1_is_read(read):
    assert read("DÉJÀ D EY ZH AA\n", "latin-1")["déjà"] == ("D EY ZH AA",)


@pytest.mark.parametrize(
    ("british", "american"),
    [
        *[("neighbourhoods", "neighborhoods"), ("apologised", "apologized"), ("litres", "liters")],
        *[("colourised", "colorized"), ("paralysing", "paralyzing"), ("quarrelled", "quarreled")],
        *[("pretences", "pretenses"), ("anaesthetic", "anesthetic"), ("skilfully", "skillfully")],
        *[("manoeuvring", "maneuvering"), ("ploughing", "plowing"), ("centred", "centered")],
    ],
)
def test_a_british_spelling_is_said_as_the_american_one(british, american):
    assert pronouncing.known(british, {})[0] == pronouncing.known(american, {})[0]


@pytest.mark.parametrize(("word", "said"), [("erm", "ER M"), ("mmhm", "M HH M"), ("uhm", "AH M")])
def test_hesitations_are_known_words(word, said):
    assert said in pronouncing.known(word, {})
