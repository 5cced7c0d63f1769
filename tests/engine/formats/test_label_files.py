import numpy as np
import pytest
import soundfile

from engine.core.errors import IsoglossError
from engine.corpus.speaker_tiers.given import given_alignment
from tests.engine.corpus.test_given import recording

PHONES = [(0.1, 0.2, "SH"), (0.2, 0.3, "IY")]
WORDS = [(0.1, 0.3, "she")]
HEADER = "signal one\ntype 0\ncolor 121\nseparator ;\nnfields 1\n#\n"


@pytest.fixture
def read(tmp_path):
    def read(files, rate=16_000, seconds=0.4, encoding="utf-8"):
        soundfile.write(audio := tmp_path / "one.wav", np.zeros(round(rate * seconds)), rate)
        for name, content in files.items():
            (tmp_path / name).write_text(content, encoding)
        return given_alignment(recording(str(audio), seconds), tmp_path / next(iter(files)))

    return read


def rounded(tier):
    return [(round(start, 4), round(end, 4), label) for start, end, label in tier]


def timit(rate):
    marks = [round(rate * tenths / 10) for tenths in range(5)]
    return {
        "one.PHN": "{0} {1} h#\n{1} {2} sh\n{2} {3} iy\n{3} {4} h#\n".format(*marks),
        "one.WRD": "{1} {3} she\n".format(*marks),
    }


@pytest.mark.parametrize(
    "content",
    [
        HEADER + "  0.10 125 pau\n  0.20 125 sh\n  0.30 26 iy ; *\n",
        "0.1 100 pau\n0.2 100 sh\n0.3 100 iy\n",
        "0,1\t0,2\tsh\n\\\t100\t4000\n0,2\t0,3\tiy\n0,3\t0,3\tcheck this\n0,3\t0,4\t\n",
        "0 1000000 x^x-pau+sh=iy@x_x/A:0_0_0/B:x-x-x@x-x&x-x#x-x$x-x!x-x;x-x|x/C:1+1+2\n"
        "1000000 2000000 x^pau-sh+iy=pau@1_2/A:0_0_0/B:1-1-2@1-1|iy/C:0+0+0\n"
        "2000000 3000000 pau^sh-iy+pau=x@2_1/A:0_0_0/B:1-1-2@1-1|iy/C:0+0+0\n",
        "1000000 1500000 x^x-sh+iy=x[2]\n1500000 2000000 x^x-sh+iy=x[3]\n"
        "2000000 2500000 x^sh-iy+x=x[2] x^sh-iy+x=x\n2500000 3000000 x^sh-iy+x=x[3]\n",
    ],
    ids=["xlabel", "xlabel with no header", "Audacity", "HTS", "HTS by state"],
)
def test_phones_are_the_same_in_every_layout(read, content):
    found = read({"one.lab": content})
    assert rounded(found.phones) == PHONES and not found.words


@pytest.mark.parametrize(
    "files",
    [
        timit(16_000),
        dict(reversed(timit(16_000).items())),
        {
            "one.phones": HEADER + "0.1 122 {B_TRANS}\n0.2 122 sh\n0.3 122 iy\n0.4 122 IVER\n",
            "one.words": HEADER + "0.1 122 <SIL>; S; S; null\n0.3 122 she; sh iy; sh iy; PRP\n",
        },
        {
            "one.rec": "0 1000000 sil -9.1 SIL\n1000000 2000000 sh -8.5 SHE -20.5\n"
            "2000000 3000000 iy -12.0\n3000000 4000000 sp -1.0\n"
        },
        {
            "one.rec": "1000000 1500000 s2 -1.5 sh -8.5 SHE\n1500000 2000000 s3 -1.5\n"
            "2000000 3000000 s2 -2.5 iy -12.0\n"
        },
    ],
    ids=["TIMIT's phones", "TIMIT's words", "Buckeye", "HTK", "HTK by state"],
)
def test_words_come_with_their_phones(read, files):
    found = read(files)
    assert (rounded(found.words), rounded(found.phones)) == (WORDS, PHONES)


@pytest.mark.parametrize(
    ("counted", "audio"), [(8000, 8000), (44_100, 44_100), (16_000, 8000), (8000, 16_000)]
)
def test_samples_are_counted_at_the_rate_that_fits_the_audio(read, counted, audio):
    found = read(timit(counted), rate=audio)
    assert (rounded(found.words), rounded(found.phones)) == (WORDS, PHONES)


def test_samples_that_could_be_at_either_rate_are_refused(read):
    with pytest.raises(IsoglossError, match=r"one\.PHN: its times count samples"):
        read(timit(8000), rate=8000, seconds=5)


def test_a_closure_is_timed_with_its_release(read):
    found = read({"one.phn": "0 1600 dcl\n1600 3200 d\n3200 6400 aa\n"})
    assert rounded(found.phones) == [(0, 0.2, "D"), (0.2, 0.4, "AA")]


def test_an_audacity_label_is_the_whole_phrase(read):
    found = read({"one.txt": "0.0\t0.4\tPlease call Stella\n"})
    assert rounded(found.utterances) == [(0, 0.4, "Please call Stella")]


def test_htk_s_escapes_and_short_chinese_words_are_words(read):
    assert read({"a.lab": "0 3000000 sch\\303\\266ner\n"}).words.labels == ["schöner"]
    assert read({"a.ctm": "a 1 0 0.1 我\na 1 0.1 0.2 知道\n"}).words.labels == ["我", "知道"]


@pytest.mark.parametrize(
    ("content", "encoding", "message"),
    [
        ("Please call Stella.\n", "utf-8", "transcript column"),
        ("0.1 sh\n0.2 iy\n", "utf-8", "line 1 .*both times"),
        ("0.1 0.1 sh\n0.2 0.05 iy\n", "utf-8", "line 2 ends before it starts"),
        ("100 200 sh\n200 300 iy\n", "utf-8", "neither seconds nor"),
        ("0 60000 She had your dark suit\n", "utf-8", "neither seconds nor"),
        ("0 0.1 17\n0.1 0.2 42\n", "utf-8", "phones are numbers"),
        ("0 0.3 čas\n", "cp1250", "save it as UTF-8"),
    ],
)
def test_a_file_that_would_be_misread_is_refused_by_name(read, content, encoding, message):
    with pytest.raises(IsoglossError, match=rf"one\.lab.*{message}"):
        read({"one.lab": content}, encoding=encoding)


def test_a_file_of_many_utterances_has_one_alphabet(read):
    found = read({"all.ctm": "two 1 0 0.1 {\ntwo 1 0.1 0.1 @\none 1 0 0.1 D\none 1 0.1 0.1 V\n"})
    assert (found.alphabet, found.phones.labels) == ("X-SAMPA", ["D", "V"])
