"""Which of an alignment's vowels are charted, and under what names."""

from pathlib import Path

import pytest

from engine.corpus.recording import Recording
from engine.corpus.speaker_tiers.given import copy_alignment, given_alignment
from engine.formats.annotations.textgrid import write_textgrid
from engine.phonetics.conventions import Conventions
from engine.phonetics.tiers import Alignment, Tier
from engine.phonetics.vowels import Vowel, chart_vowels


def labelled(text, seconds=0.1):
    """From `word: phone phone, word: phone`. A word may be blank."""
    words, phones = [], []
    for word, _, symbols in (entry.partition(": ") for entry in text.split(", ")):
        start = len(phones) * seconds
        for symbol in symbols.split():
            phones.append((len(phones) * seconds, (len(phones) + 1) * seconds, symbol))
        words.append((start, len(phones) * seconds, word))
    return Alignment(Tier.of(word for word in words if word[2]), Tier.of(phones))


def names(alignment):
    conventions = Conventions.of(alignment.words.labels, alignment.phones.labels)
    return " ".join(vowel.name for vowel in chart_vowels(conventions.applied_to(alignment)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the: DH AH, cup: K AH P, for: F AO R, stella: S T EH L AH", "ʌ ɛ"),
        ("brother: B R AH DH ER, plastic: P L AE S T IH K, begin: B IH G IH N", "ʌ æ"),
        ("start: S T AA R T, sorry: S AA R IY, lot: L AA T", "ɑɹ ɑ ɑ"),
        ("begin: B IH0 G IH1 N, the: DH IY1, context: K AA1 N T EH2 K S T", "ɪ ɑ"),
        (": K AH P, : S IY", "i"),
        ("begin: b ɪ ˈɡ ɪ n, lot: l ɒ t, about: ə b ˈa͡ʊ t", "ɪ ɒ aʊ"),
        ("about: ə b aw t, green: ɡ ɹ iː n, face: f ej s", "aʊ iː eɪ"),
        (': b @ g "I n, : k "{ t', "ɪ æ"),
        ("schöne: ʃ øː n ə, größe: ɡ ʁ øː s ə, für: f yː ɐ̯", "øː ə øː ə yː"),
        ("妈: m a˥˥, 马: m a˨˩˦, 麻: m á, 安: ã", "a a a ã"),
    ],
)
def test_stressed_vowels_are_chosen_in_any_alphabet(text, expected):
    assert names(labelled(text)) == expected


def test_short_vowels_are_left_out():
    assert names(labelled("cat: K AE T", 0.05)) == "æ"
    assert names(labelled("cat: K AE T", 0.04)) == ""


def test_a_stored_copy_of_an_alignment_keeps_its_stress(tmp_path):
    write_textgrid(given := tmp_path / "given.TextGrid", labelled("begin: B IH0 G IH1 N"), 1)
    recording = Recording(
        id="r", path=Path("r.wav"), speaker="s", label="a", digest="", seconds=1, alignment=given
    )
    copy = given_alignment(recording, copy_alignment(recording, tmp_path / "copy.TextGrid"))
    assert copy.phones.labels == ["B", "IH", "G", "IH", "N"]
    assert chart_vowels(copy) == [Vowel("ɪ", 0.3, 0.4, "begin")]


def test_only_diphthongs_glide():
    gliding = ["aɪ", "ʉw", "ɪə", "waj", "ãĩ"]
    steady = ["iː", "juː", "ɑɹ", "aa", "ã", "ɝ"]
    assert [name for name in gliding + steady if Vowel(name, 0, 1, "").glides] == gliding
