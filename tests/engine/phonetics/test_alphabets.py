from dataclasses import replace

import numpy as np
import pytest

from engine.analysis.phones.alignment import alignment_of
from engine.analysis.speech import Speech
from engine.core.errors import IsoglossError
from engine.corpus.speaker_tiers.given import copy_alignment, given_alignment, given_turns
from engine.corpus.speaker_tiers.outdated import altered_tiers
from engine.formats.annotations.textgrid import write_textgrid
from engine.phonetics import units
from engine.systems.phonetic.vowel_evidence import vowel_pairs
from tests.engine.corpus.test_given import recording


def write_grid(path, tiers, encoding="utf-8"):
    """In Praat's short form. Each tier's labels last 0.1 s, and `|` separates them."""
    end = max(labels.count("|") + 1 for labels in tiers.values()) / 10
    lines = ['"ooTextFile"', '"TextGrid"', 0, end, "<exists>", len(tiers)]
    for name, labels in tiers.items():
        lines += ['"IntervalTier"', f'"{name}"', 0, end, labels.count("|") + 1]
        for index, label in enumerate(labels.split("|")):
            lines += [index / 10, (index + 1) / 10, '"' + label.replace('"', '""') + '"']
    path.write_text("\n".join(map(str, lines)) + "\n", encoding)
    return path


@pytest.fixture
def read(tmp_path):
    def read(encoding="utf-8", **tiers):
        return given_alignment(recording(), write_grid(tmp_path / "a.TextGrid", tiers, encoding))

    return read


def vowels(alignment):
    return [unit.phone for unit in units.phones(alignment, "phone", only_vowels=True)]


@pytest.mark.parametrize(
    ("name", "symbols", "alphabet", "its_vowels"),
    [
        ("MAU", "k|V|p|{|Q|T|I|N|S|3:|D|@", "X-SAMPA", "ʌ æ ɒ ɪ ɜː ə"),
        ("phones", 'z|y:|?|"OY|6|n=|9|r\\|E~', "X-SAMPA", "yː ɔʏ ɐ œ ɛ̃"),
        ("MAU", "D|V|T", "X-SAMPA", "ʌ"),
        ("MAU", "k|ʌ|p", "IPA", "ʌ"),
        ("MAU", "K|AH|P", "ARPAbet", "AH"),
        ("phones", "t|y", "IPA", "y"),
        ("phones", "h|aw|n|ˈow|j|ɫ̩", "IPA", "aw ow"),
        ("phones", "B|AA|DX|EL|Q|EN|Y", "ARPAbet", "AA"),
    ],
)
def test_a_file_keeps_its_symbols_and_its_vowels_follow(read, name, symbols, alphabet, its_vowels):
    found = read(**{name: symbols + "|<p:>"})
    assert (found.alphabet, found.phones.labels) == (alphabet, symbols.split("|"))
    assert vowels(found) == its_vowels.split()


@pytest.mark.parametrize(
    ("symbols", "kept"),
    [
        ("sil|dh_B|ah0_E|spn|K_B|AE1_I|t_E", "DH AH spn K AE T"),
        ("h#|dcl|jh|ix|tcl|s|kcl|k|ax-h|epi|gcl", "JH IH T S K AH G"),
        ("{B_TRANS}|IVER|aen|tq|VOCNOISE|ih+1|ns|lg", "AE Q IH"),
        ("DH,D,s|AH0, AA, s|sil,AH,a|K|AE1|T,sil,d", "DH AH K AE"),
    ],
    ids=["Kaldi", "TIMIT", "Buckeye and FAVE", "L2-ARCTIC"],
)
def test_each_corpus_s_arpabet_has_one_spelling(read, symbols, kept):
    assert read(phones=symbols).phones.labels == kept.split()


def test_units_are_the_same_in_every_alphabet(read):
    def names(symbols):
        return [
            unit.name for unit in units.phones(read(phones=symbols), "triphone", only_vowels=True)
        ]

    for symbols in ("TH|IH1|NG|K|AE1|T|G|AY1", "θ|ˈɪ|ŋ|k|æ|t|g|aj", 'T|"I|N|k|{|t|g|aI'):
        assert names(symbols) == ["TH-IH+NG", "K-AE+T", "G-AY+"]


def test_explanations_show_sampa_in_the_ipa(read):
    found = units.phones(read(words="cup|pot", MAU="V|Q"), "phone", only_vowels=True)
    (pair,) = vowel_pairs([(unit.phone, unit.word) for unit in found], np.ones(1), np.ones(1))
    assert pair["text"] == "The vowels of “cup” /ʌ/ and “pot” /ɒ/ are farther apart"


def test_a_stored_part_is_read_as_the_whole_file_was(tmp_path):
    tiers = {"words": "schön|größer|schon|3", "phones": "{|@|V|T"}
    part = recording(seconds=0.2, start=0.2, end=0.4, alignment=write_grid(tmp_path / "a", tiers))
    stored = copy_alignment(part, tmp_path / "part.TextGrid")
    found = given_alignment(replace(part, start=None, end=None), stored)
    assert (found.words.labels, found.phones.labels) == (["schon", "3"], ["V", "T"])
    assert vowels(found) == ["ʌ"] and not altered_tiers([stored])
    write_textgrid(exported := tmp_path / "exported.TextGrid", found, 0.2)
    assert given_alignment(recording(), exported).alphabet == "X-SAMPA"


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("Schön,|schon|Maße|Masse|3|<p:>", "schön|schon|maße|masse|3"),
        ("कमल|कमाल|ma|má|ไม่|ไม้", "कमल|कमाल|ma|má|ไม่|ไม้"),
        ("yo|no|se|si|sí|la|casa|de|mi|madre|2", "yo|no|se|si|sí|la|casa|de|mi|madre|2"),
        ("the|Siân|from|Llanfair|at|9", "the|sian|from|llanfair|at|nine"),
        ("A|naïve|café|sp|{LG}|&=laughs|21", "a|naive|cafe|twenty one"),
    ],
)
def test_only_english_words_are_read_as_english(read, typed, kept):
    assert read(words=typed).words.labels == kept.split("|")


def test_praat_s_latin_1_is_read_and_other_code_pages_are_refused(read, tmp_path):
    assert read("latin-1", words="schön|süß").words.labels == ["schön", "süß"]
    _, (note,) = given_turns(recording(), tmp_path / "a.TextGrid")
    assert note.startswith("a.TextGrid is not in UTF-8")
    for encoding, words in [("cp1251", "мама"), ("cp1250", "příliš"), ("mac-roman", "schön")]:
        with pytest.raises(IsoglossError, match=r"a\.TextGrid.*save it as UTF-8"):
            read(encoding, words=words)


@pytest.mark.parametrize(
    ("words", "phones", "changed"),
    [
        ("cup|cat", "K|V|P|K|{|T", ["phones"]),
        ("vu", "V|Y", ["phones"]),
        ("sehr|schon|grusse", "", ["words"]),
        ("la|casa|de|mi|madre", "", ["words"]),
        ("sehr|grusse", "Z|eː|ɐ", ["phones", "words"]),
        ("she|had", "SH|IY|HH|AE|dcl|D|q|spn", []),
        ("你好|世界", "", []),
    ],
)
def test_what_the_first_release_mangled_is_told_from_what_it_did_not(
    tmp_path, words, phones, changed
):
    stored = write_grid(tmp_path / "1.TextGrid", {"words": words, "phones": phones})
    assert altered_tiers([tmp_path / "lost.TextGrid", stored]) == changed
    assert given_alignment(recording(), stored).words.labels == words.split("|")


def test_words_of_another_language_are_not_aligned_as_english(tmp_path):
    grid = write_grid(tmp_path / "a.TextGrid", {"words": "das|ist|schon|schön|für|mich"})
    found = alignment_of(Speech.of_recording(recording(alignment=grid)))
    assert found.words.labels[2:4] == ["schon", "schön"] and not (found.phones or found.problem)
