from pathlib import Path

import parselmouth
import pytest
from parselmouth.praat import call

from engine.core.errors import IsoglossError
from engine.corpus.recording import Recording
from engine.corpus.speaker_tiers.given import copy_alignment, given_alignment, given_phones
from engine.formats.annotations.textgrid import parse_textgrid, write_textgrid
from engine.formats.text import read_text
from engine.phonetics import units
from engine.phonetics.tiers import Alignment, Tier

BATH = Alignment(
    Tier.of([(1.0, 1.4, "bath"), (2.0, 2.3, "cat")]),
    Tier.of(
        [
            *[(1.0, 1.1, "B"), (1.1, 1.3, "AA"), (1.3, 1.4, "TH")],
            *[(2.0, 2.1, "K"), (2.1, 2.2, "AE"), (2.2, 2.3, "T")],
        ]
    ),
)


def recording(path="/audio/one.wav", seconds=1000.0, speaker="ann", **more):
    return Recording(
        id=path, path=Path(path), speaker=speaker, label="a", digest="0", seconds=seconds, **more
    )


def in_praat(path):
    grid, tiers = parselmouth.read(str(path)), {}
    for tier in range(1, call(grid, "Get number of tiers") + 1):
        if call(grid, "Is interval tier", tier):
            asked = ("Get start time of interval", "Get end time of interval")
            tiers[call(grid, "Get tier name", tier)] = [
                (*(call(grid, question, tier, n) for question in asked), label)
                for n in range(1, call(grid, "Get number of intervals", tier) + 1)
                if (label := call(grid, "Get label of interval", tier, n).strip())
            ]
    return tiers


def test_every_sample_textgrid_reads_as_it_does_in_praat(shared):
    paths = sorted((shared / "formats/textgrid").glob("*.TextGrid"))
    assert len(paths) > 10
    for path in paths:
        ours, _ = parse_textgrid(read_text(path).text)
        assert {name: list(tier) for name, tier in ours.items()} == in_praat(path), path.name


def test_praat_reads_what_is_exported_and_so_do_we(tmp_path):
    write_textgrid(path := tmp_path / "one.TextGrid", BATH, 3.0)
    assert in_praat(path) == {"words": list(BATH.words), "phones": list(BATH.phones)}
    assert given_alignment(recording(), path) == BATH


def test_the_montreal_aligners_tiers_are_chosen_by_speaker(shared):
    path = shared / "formats/textgrid/mfa_test_phones_speaker1_speaker2_yes.TextGrid"
    tiers, _ = parse_textgrid(read_text(path).text)
    found = given_alignment(recording(speaker="speaker2"), path)
    assert found.words.labels == [word.lower() for word in tiers["Speaker2 - words"].labels]
    with pytest.raises(IsoglossError, match="speaker 'ann'; its tiers are 'Speaker1 - words', "):
        given_alignment(recording(), path)


def test_vowels_are_found_in_the_ipa_and_in_stressed_arpabet(shared):
    def vowels(name):
        found = given_alignment(recording(), shared / "formats/textgrid" / name)
        return [unit.phone for unit in units.phones(found, "phone", only_vowels=True)]

    assert vowels("mfa_michael.TextGrid") == ["ɑ", "i", "ɒ", "ɒ", "ə", "aj", "ɚ"]
    assert vowels("bobby_phones.TextGrid") == ["AA", "IY", "IH", "AH", "EH", "ER"]


def test_a_stretch_takes_its_own_part_however_the_file_is_timed(tmp_path):
    write_textgrid(whole := tmp_path / "whole.TextGrid", BATH, 3.0)
    stretch = recording(seconds=1.0, start=1.5, end=2.5, alignment=whole)
    copy_alignment(stretch, own := tmp_path / "own.TextGrid")
    for path in (whole, own):
        (word,) = given_alignment(stretch, path).words
        assert word == (pytest.approx(0.5), pytest.approx(0.8), "cat")


def test_an_alignment_of_other_audio_or_a_damaged_one_is_refused(tmp_path):
    write_textgrid(path := tmp_path / "one.TextGrid", BATH, 3.0)
    with pytest.raises(IsoglossError, match=r"runs to 3\.0 s, but the audio lasts 1\.0 s"):
        given_alignment(recording(seconds=1.0), path)
    (short := tmp_path / "short.TextGrid").write_text(path.read_text()[:500])
    with pytest.raises(IsoglossError, match=r"short\.TextGrid: .*damaged"):
        given_alignment(recording(), short)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("one.rec", "0 1000000 pau -3.1\n1000000 2000000 S -9\n2000000 3000000 a: -2\n"),
        ("one.lab", "1000000 2000000 sil-S+a:\r\n2000000 3000000 S-a:+sil\r\n///\r\n0 9 x"),
        ("one.PHN", "0 1600 h#\n1600 3200 S\n3200 4800 a:\n"),
        ("one.lab", "0.1\t0.2\tS\n0.2\t0.3\ta:\n"),
        (
            "all.mlf",
            '#!MLF!#\n"*/two.rec"\n0 1000000 x\n.\n'
            '"/runs/one.rec"\n1000000 2000000 S\n2000000 3000000 a:\n.\n',
        ),
        ("all.ctm", ";; made\ntwo 1 0 1 x\none 1 0.2 0.1 a: 0.9\n\none 1 0.1 0.1 S 0.8\n"),
    ],
)
def test_phone_strings_are_the_same_in_every_format(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    source = tmp_path / name if name.startswith("all") else tmp_path
    phones = given_phones(recording(), source)
    assert [(round(a, 6), round(b, 6), c) for a, b, c in phones] == [
        (0.1, 0.2, "S"),
        (0.2, 0.3, "a:"),
    ]
    assert given_phones(recording("/audio/three.wav"), source) is None


def test_files_of_one_name_are_told_apart_by_their_folders(tmp_path):
    for speaker in ("ann", "bob"):
        (tmp_path / speaker).mkdir()
        (tmp_path / speaker / "001.lab").write_text(f"0 1000000 {speaker[0]}\n")
    assert given_phones(recording("/audio/bob/001.wav"), tmp_path).labels == ["b"]
    assert given_phones(recording("/audio/cy/001.wav"), tmp_path) is None


def test_a_ctm_is_read_by_channel(tmp_path):
    (path := tmp_path / "call.ctm").write_text("one A 0 0.1 a\none B 0 0.1 b\n")
    assert given_phones(recording(channel=2), path).labels == ["b"]
    with pytest.raises(IsoglossError, match="several channels"):
        given_phones(recording(), path)


def test_sample_label_files_give_words_or_phones(shared):
    timit = given_alignment(recording(), shared / "formats/htk/test.PHN")
    assert timit.phones.intervals[0] == (0.15, 4260 / 16000, "SH") and not timit.words
    ctm = shared / "formats/kaldi/supervision_with_scores.ctm"
    kaldi = given_alignment(recording("/audio/recording-1.wav"), ctm)
    assert kaldi.words.labels[:4] == ["transcript", "of", "the", "first"] and not kaldi.phones


def test_units_are_named_by_their_context():
    def names(context):
        return [unit.name for unit in units.phones(BATH, context, only_vowels=True)]

    assert names("triphone") == ["B-AA+TH", "K-AE+T"]
    assert names("word") == ["bath 1", "cat 1"]
    assert units.commonest([["a", "a", "a", "b"], ["b", "c"], ["c", "b"]], 5) == ("b", "c")
