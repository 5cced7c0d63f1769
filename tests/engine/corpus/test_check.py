import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

import app
from app.cli import main
from engine.corpus import inspection, parallel_inspection
from engine.corpus.check import CorpusError, check_manifest, load_corpus
from engine.corpus.samples import load_audio
from engine.formats.audio.containers import Track
from engine.formats.audio.decoding import digest
from tests.sounds import babble, encode, small_corpus, write_manifest


@pytest.fixture
def rows(tmp_path):
    return small_corpus(tmp_path)


def with_column(rows, heading, cells):
    return [[*row, cell] for row, cell in zip(rows, [heading, *cells], strict=True)]


def test_the_command_counts_a_sound_corpus(tmp_path, rows):
    manifest = str(write_manifest(tmp_path, rows))
    result = CliRunner().invoke(main, ["corpus", "check", manifest, "--json"])
    assert result.exit_code == 0
    assert json.loads(result.stdout) == {
        "recordings": 6,
        "speakers": 6,
        "labels": {"north": 3, "south": 3},
        "seconds": 12,
        "speaker_seconds": {f"s{index}": 2 for index in range(6)},
        "synthetic": False,
        "problems": [],
        "notes": [],
        "tiers": [],
    }


def test_every_problem_is_reported_in_one_go(tmp_path, rows):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "notes.wav").write_text("These are notes. " * 50)
    soundfile.write(tmp_path / "silent.wav", np.zeros(16000), 8000)
    soundfile.write(tmp_path / "short.wav", babble(7, 0.2), 8000)
    soundfile.write(tmp_path / "nameless.wav", babble(8), 8000)
    shutil.copy(tmp_path / "audio/0.wav", tmp_path / "copy.wav")
    names = ["missing", "empty", "notes", "silent", "short", "copy"]
    rows += [[f"{name}.wav", name, "north"] for name in names]
    rows += [["nameless.wav", "", "north"], ["audio", "S1", "South"]]
    manifest = write_manifest(tmp_path, rows)
    result = CliRunner().invoke(main, ["corpus", "check", str(manifest)])
    assert result.exit_code == 1
    expected = [
        "row 8: missing.wav: the file was not found",
        "row 9: empty.wav: the file is empty",
        "row 10: notes.wav: the file is not audio",
        "row 11: silent.wav: no speech: it is silent",
        "row 12: short.wav: too short",
        "row 14: nameless.wav: speaker is blank",
        "row 15: audio: this is a folder",
        "labels 'south' (rows 3, 5 and 7) and 'South' (row 15) differ only in case",
        "speakers 's1' (row 3) and 'S1' (row 15) differ only in case",
        "audio/0.wav (row 2) and copy.wav (row 13) are the same audio under different speakers",
        "label 'South' (row 15) has too few speakers: 1",
    ]
    assert [text for text in expected if text not in result.stdout] == []
    assert "Recordings: 10," in result.stdout
    with pytest.raises(CorpusError, match=f"manifest.csv has {len(expected)} problems"):
        load_corpus(manifest)


@pytest.mark.parametrize(
    ("splits", "message"),
    [
        ("train,train,Train,training,test,dev", None),
        (",,,,,", None),
        ("train,train,train,train,test,", "split is blank in row 7"),
        ("train,train,train,train,train,dev", None),
        ("train,test,train,test,test,test", "label 'south' (rows 3, 5 and 7) has too few"),
        ("train,train,train,train,test,tset", "row 7: audio/5.wav: split 'tset' is not"),
    ],
)
def test_splits(tmp_path, rows, splits, message):
    manifest = write_manifest(tmp_path, with_column(rows, "split", splits.split(",")))
    assert [message in p for p in check_manifest(manifest).problems] == [True] * bool(message)


def test_a_speaker_in_two_splits_or_of_two_sexes(tmp_path, rows):
    rows[5][1] = "s0"
    rows = with_column(with_column(rows, "split", ["train"] * 4 + ["test"] * 2), "sex", "FFFFMM")
    first, second = check_manifest(write_manifest(tmp_path, rows)).problems
    assert first == (
        "speaker 's0' is in more than one split: train (row 2) and test (row 6); keep them in one, "
        "or cross-validate with --column split="
    )
    assert second.startswith("speaker 's0' is both female (row 2) and male (row 6)")


def test_a_corpus_that_is_only_scored_may_be_small(tmp_path, rows):
    manifest = write_manifest(tmp_path, rows[:2])
    assert "the only label is 'north'" in check_manifest(manifest).problems[0]
    assert load_corpus(manifest, training=False).labels == ("north",)


def test_the_digest_follows_every_cell_and_the_alignments_but_not_the_rows_order(tmp_path, rows):
    def digest_with(column, cell, order=1):
        header, *body = with_column(rows, column, [cell] + [""] * 5)
        return load_corpus(write_manifest(tmp_path, [header, *body[::order]])).digest

    digests = [digest_with(*change) for change in [("age", ""), ("age", 30), ("town", "Leeds")]]
    for text in ("a 1 0 1 yes", "a 1 0 1 no"):
        (tmp_path / "a.ctm").write_text(text)
        digests.append(digest_with("alignment", "a.ctm"))
    assert len(set(digests)) == 5
    assert digest_with("town", "Leeds", order=-1) == digests[2]


def test_cells_as_people_type_them(tmp_path, rows):
    (tmp_path / "m.csv").write_text(
        "Path;Speaker;Label;Gender;Age;Start;End;Channel;Home Town\n"
        "audio\\0.wav;007;NA;Woman;20-29;0,25;0:01,75;A;Leeds\n"
        f"{tmp_path}/audio/1.wav;8;NA;n/a;31,5;NA;;;\n"
    )
    first, second = load_corpus(tmp_path / "m.csv", training=False).recordings
    assert (first.id, first.speaker, first.label) == ("audio/0.wav#1@0.25-1.75", "007", "NA")
    assert (first.sex, first.age, first.seconds) == ("female", None, 1.5)
    assert first.metadata == {"gender": "Woman", "age": "20-29", "home_town": "Leeds"}
    assert (second.sex, second.age, second.seconds) == (None, 31.5, 2)


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("sex", "2", "sex '2' is not understood"),
        ("transcript", "a\0b", "holds a control character"),
        ("channel", "0", "1 for the first channel"),
        ("channel", "2", "there is no channel 2"),
        ("start", "-1", "start '-1' is not a time"),
        ("start", "1500", "start is 1500 s, but the file is only 2.00 s long"),
        ("end", "0", "end (0 s) is not after start"),
        ("alignment", "a.TextGrid", "alignment 'a.TextGrid' was not found"),
    ],
)
def test_a_bad_cell_is_named(tmp_path, rows, column, cell, message):
    manifest = write_manifest(tmp_path, with_column(rows, column, [cell] + [""] * 5))
    (problem,) = check_manifest(manifest).problems
    assert problem.startswith("row 2: audio/0.wav")
    assert message in problem


def test_an_upload_cannot_reach_outside_its_folder(tmp_path, rows):
    (upload := tmp_path / "upload").mkdir()
    (upload / "link.wav").symlink_to(tmp_path / "audio/3.wav")
    paths = ["../audio/0.wav", "..\\audio\\1.wav", tmp_path / "audio/2.wav", "link.wav"]
    manifest = write_manifest(upload, [rows[0]] + [[path, "s", "l"] for path in paths])
    assert len(load_corpus(manifest, training=False).recordings) == 4
    check = check_manifest(manifest, confined=True, training=False)
    assert not check.recordings
    assert ["leads outside" in problem for problem in check.problems] == [True] * 4


@pytest.mark.parametrize(("name", "codec"), [("a.flac", "flac"), ("a.mp3", "libmp3lame")])
def test_many_rows_of_one_file_share_its_decoding(tmp_path, monkeypatch, name, codec):
    encode(tmp_path / name, babble(0, 200, 16000), 16000, codec)
    rows = [[name, i, "ab"[i % 2], 5 * i, 5 * i + 4] for i in range(40)]
    decoded, blocks = [], Track.blocks
    monkeypatch.setattr(
        Track, "blocks", lambda *args: (decoded.append(len(b)) or b for b in blocks(*args))
    )
    header = ["path", "speaker", "label", "start", "end"]
    corpus = load_corpus(write_manifest(tmp_path, [header, *rows]))
    assert all(digest(load_audio(r)) == r.digest for r in corpus.recordings)
    assert sum(decoded) < 4 * 200 * 16000


def test_the_demo_corpus_is_small_synthetic_and_crosses_voice_with_accent():
    folder = Path(app.__file__).parent / "workflows/demo/corpus"
    corpus = load_corpus(folder / "manifest.csv")
    assert corpus.synthetic
    assert len({(r.speaker, r.label) for r in corpus.recordings}) == 10 * 6
    assert len({r.speaker for r in corpus.recordings}) == 10
    assert sum(file.stat().st_size for file in folder.rglob("*")) < 4e6


def test_real_sentences_in_twelve_languages_check_clean(shared):
    found = check_manifest(shared / "corpora/common-voice/languages.csv").to_json()
    assert (found["recordings"], found["speakers"], found["problems"]) == (1200, 914, [])
    assert found["seconds"] == pytest.approx(99 * 60, abs=60)


def test_processes_find_what_threads_do(tmp_path, rows, monkeypatch):
    (tmp_path / "empty.wav").touch()
    manifest = write_manifest(tmp_path, [*rows, ["empty.wav", "s9", "north"]])
    on_threads = check_manifest(manifest)
    monkeypatch.setattr("loky.cpu_count", lambda: 2)
    monkeypatch.setattr(parallel_inspection, "_RECORDINGS_A_PROCESS", 3)
    monkeypatch.setattr(parallel_inspection, "_RECORDINGS_A_TASK", 2)
    monkeypatch.setattr(inspection, "inspect", None)  # Only other processes still have it.
    in_processes = check_manifest(manifest)
    assert in_processes.problems == on_threads.problems != ()
    assert list(map(vars, in_processes.recordings)) == list(map(vars, on_threads.recordings))
