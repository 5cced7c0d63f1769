import shutil
import unicodedata
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from app.cli import main
from engine.corpus.check import check_manifest, load_corpus
from engine.corpus.manifest import read_manifest
from tests.annotations import write_grid
from tests.sounds import babble, small_corpus, write_manifest

PEOPLE = [(["north", "south"][index % 2], f"s{index}") for index in range(6)]


def put(path, content):
    """Text, samples, or the babble of a seed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content, encoding="utf-8")
    else:
        samples = babble(content) if isinstance(content, int) else content
        soundfile.write(path, samples, 8000, format="WAV")


def people(corpus):
    return [(recording.label, recording.speaker) for recording in corpus.recordings]


def tree(root):
    for seed, (label, speaker) in enumerate(PEOPLE):
        put(root / label / speaker / "take 1.WAV", seed)


def test_a_tree_inside_a_wrapper_with_the_clutter_of_a_zip(tmp_path):
    tree(root := tmp_path / "My corpus/audio")
    put(root / "north/s0/take 1.TXT", "0 46797 She had\nyour suit")
    write_grid(root / "north/s0/take 1.TextGrid", {"words": [(0.2, 0.6, "she")]}, 2)
    for name in ["__MACOSX/x/y/z.wav", "My corpus/README.txt", "My corpus/audio/north/s0/._a.wav"]:
        put(tmp_path / name, "clutter")
    corpus = load_corpus(tmp_path, confined=True)
    first = corpus.recordings[0]
    assert people(corpus) == PEOPLE
    assert (first.id, first.transcript) == ("north/s0/take 1.WAV", "She had your suit")
    assert first.alignment == root / "north/s0/take 1.TextGrid"


def test_top_folders_named_as_splits_are_not_taken_for_labels(tmp_path):
    for seed, (label, speaker) in enumerate(PEOPLE):
        put(tmp_path / ("TRAIN" if seed < 4 else "test") / label / speaker / "a.wav", seed)
    corpus = load_corpus(tmp_path)
    assert people(corpus) == PEOPLE
    assert [r.split for r in corpus.recordings] == ["train"] * 4 + ["test"] * 2


@pytest.mark.parametrize("above", ["", "wrapper", "train"])
def test_speakers_are_never_guessed(tmp_path, above):
    for seed, (label, speaker) in enumerate(PEOPLE):
        put(tmp_path / above / label / f"{speaker}.wav", seed)
    (problem,) = check_manifest(tmp_path).problems
    assert problem.startswith("no folder names the speaker of 'north/s0.wav'")


def test_a_trees_faults_name_files_and_its_assumptions_are_stated(tmp_path):
    tree(tmp_path)
    put(tmp_path / "south/s0/empty.wav", "")
    put(tmp_path / "speakers.csv", "speaker,age\ns0,30\n")
    check = check_manifest(tmp_path)
    assert check.problems == ("south/s0/empty.wav: the file is empty",)
    assert "'speakers.csv' has no 'path' column" in check.notes[0]
    assert "such as 's0', count as one person" in check.notes[1]


def test_links_are_followed_but_not_in_an_upload(tmp_path):
    tree(tmp_path / "real")
    (linked := tmp_path / "linked").mkdir()
    for label in ("north", "south"):
        (linked / label).symlink_to(tmp_path / "real" / label)
    (linked / "north/s0/loop").symlink_to(linked)
    assert people(load_corpus(linked)) == PEOPLE
    assert "no corpus was found" in check_manifest(linked, confined=True).problems[0]


def test_a_folders_manifest_is_found_or_the_choice_is_left_to_the_user(tmp_path):
    manifest = write_manifest(tmp_path, small_corpus(tmp_path))
    put(tmp_path / "speakers.csv", "speaker,age\ns0,30\n")
    shutil.copy(manifest, tmp_path / "list.csv")
    assert people(load_corpus(tmp_path)) == PEOPLE
    manifest.rename(tmp_path / "old.csv")
    assert "2 manifests ('list.csv', 'old.csv')" in check_manifest(tmp_path).problems[0]
    (tmp_path / "old.csv").unlink()
    assert people(load_corpus(tmp_path)) == PEOPLE
    put(tmp_path / "list.csv", "path,label\naudio/0.wav,north\n")
    assert "list.csv: there is no 'speaker' column" in check_manifest(tmp_path).problems[0]


def test_paths_from_a_disk_that_ignores_case_and_composition(tmp_path):
    put(file := tmp_path / "Audio" / unicodedata.normalize("NFD", "Zoë.WAV"), 0)
    manifest = write_manifest(tmp_path, [["path", "speaker", "label"], ["audio\\zoë.wav", 1, 1]])
    (recording,) = load_corpus(manifest, confined=True, training=False).recordings
    assert recording.path.samefile(file)


@pytest.fixture
def kaldi(tmp_path):
    """Three calls, with a speaker on each side, where a recipe would keep them."""
    folder = tmp_path / "data/train"
    for call in range(3):
        sides = np.column_stack([babble(2 * call), babble(2 * call + 1)])
        put(tmp_path / f"calls/{call}.sph", sides)
    tables = {
        "wav.scp": lambda i: f"r{i} /opt/sph2pipe -f wav -p -c {i % 2 + 1} calls/{i // 2}.sph |",
        "segments": lambda i: f"u{i} r{i} 0.25 {-1 if i else 1.125}",
        "utt2spk": lambda i: f"u{i}\ts{i}",
        "utt2lang": lambda i: f"u{i} {PEOPLE[i][0]}\r",
        "spk2gender": lambda i: f"s{i} {'fm'[i % 2]}",
        "text": lambda i: f"u{i} 2,5",
    }
    for name, line in tables.items():
        put(folder / name, "".join(line(i) + "\n" for i in range(6)))
    return folder


def test_a_kaldi_directory(kaldi, tmp_path):
    corpus = load_corpus(kaldi)
    first, second = corpus.recordings[:2]
    assert people(corpus) == PEOPLE
    assert (first.id, first.sex, first.transcript) == ("calls/0.sph#1@0.25-1.125", "female", "2,5")
    assert (second.channel, second.seconds, second.metadata) == (2, 1.75, {"utterance": "u1"})
    assert load_corpus(tmp_path, confined=True) == corpus
    assert not check_manifest(kaldi, confined=True).recordings


@pytest.mark.parametrize(
    ("entry", "read"),
    [
        ("my calls/0.wav", True),
        ("flac -c -d -s 0.wav |", True),
        ("/usr/bin/sox '0.wav' -t wav -r 16000 -b16 -c 1 -|", True),
        ("sox 0.wav -t wav - speed 0.9 |", False),
        ("sph2pipe -t 0:1 0.wav |", False),
        ("cat 0.wav; touch ran |", False),
        ("touch ran |", False),
    ],
)
def test_a_pipe_is_never_run(tmp_path, monkeypatch, entry, read):
    monkeypatch.chdir(tmp_path)
    files = {"0.wav": 0, "my calls/0.wav": 0, "utt2spk": "u s", "spk2label": "s New York"}
    for name, content in (files | {"wav.scp": f"u {entry}"}).items():
        put(tmp_path / name, content)
    check = check_manifest(tmp_path, training=False)
    assert [r.label for r in check.recordings] == ["New York"] * read
    assert ["commands are never run" in p for p in check.problems] == [True] * (not read)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("utt2spk", "", "utt2spk is missing or empty"),
        ("utt2spk", "u0 a\nu0 b", "utt2spk: line 2 repeats 'u0'"),
        ("utt2spk", "u0 s0", "utterance u1: calls/0.sph#2@0.25-: it is not in utt2spk"),
        ("utt2lang", "u0 north", "utt2lang gives it no label"),
        ("spk2accent", "s0 x", "utt2lang and spk2accent could each give the labels"),
        ("segments", "u0 r0 1", "utterance u0: segments has 'r0 1'"),
        ("segments", "u0 r0 0 1", "segments lacks 5 of utt2spk's utterances"),
        ("wav.scp", "r0 calls/0.sph", "utterance u1: its recording 'r1' is not in wav.scp"),
    ],
)
def test_faults_in_a_kaldi_directory(kaldi, name, text, message):
    put(kaldi / name, text)
    assert message in "\n".join(check_manifest(kaldi).problems)


def test_a_kaldi_directory_from_another_program(shared):
    folder = shared / "formats/kaldi/mini_librispeech"
    first = read_manifest(folder).entries[0].recording
    assert (first.speaker, first.sex) == ("lbi-1272-135031", "male")
    assert first.transcript.startswith("BECAUSE YOU WERE")
    lack, *pipes = check_manifest(folder).problems
    assert "has no labels; add utt2label" in lack
    assert ["commands are never run" in problem for problem in pipes] == [True] * 38


def common_voice(folder, accents, first_seed=0):
    lines = ["client_id\tpath\tsentence\tup_votes\tage\tgender\taccents\tlocale"]
    for seed, accent in enumerate(accents, first_seed):
        put(folder / f"clips/{seed}.mp3", seed)
        said = '"Well, he said' if seed % 2 else 'and left."'
        cells = [f"s{seed}", f"{seed}.mp3", said, "2", "teens", "male_masculine", accent]
        lines.append("\t".join([*cells, folder.name]))
    put(folder / "validated.tsv", "\n".join(lines))
    put(folder / "invalidated.tsv", lines[0])


def test_one_language_of_common_voice_is_labelled_by_accent(tmp_path):
    common_voice(tmp_path / "en", [label for label, _ in PEOPLE] + ["", "posh, I am told"])
    corpus = load_corpus(tmp_path / "en/validated.tsv")
    second = corpus.recordings[1]
    assert people(corpus) == PEOPLE
    assert (second.id, second.transcript, second.sex) == ("clips/1.mp3", '"Well, he said', "male")
    assert "2 of 8 clips are left out" in corpus.notes[0]
    assert load_corpus(tmp_path, confined=True) == corpus


def test_common_voice_saved_again_by_r_with_a_label_column(tmp_path):
    put(tmp_path / "clips/0.mp3", 0)
    put(tmp_path / "mine.tsv", '"client_id"\t"path"\t"label"\n"s0"\t"0.mp3"\t"north"\n')
    assert people(load_corpus(tmp_path / "mine.tsv", training=False)) == PEOPLE[:1]


def test_several_languages_of_common_voice_are_labelled_by_language(tmp_path):
    common_voice(tmp_path / "release/cy", ["north", "", ""])
    common_voice(tmp_path / "release/ga-IE", [""] * 3, 3)
    corpus = load_corpus(tmp_path)
    assert [r.label for r in corpus.recordings] == ["cy"] * 3 + ["ga-IE"] * 3
    assert corpus.recordings[-1].id == "ga-IE/clips/5.mp3"


def test_a_written_manifest_holds_the_same_recordings(kaldi, tmp_path):
    command = ["corpus", "manifest", str(kaldi), "--out", str(out := tmp_path / "new/m.csv")]
    assert CliRunner().invoke(main, command).exit_code == 0
    before, after = (
        [replace(r, id="", path=r.path.resolve()) for r in load_corpus(path).recordings]
        for path in (kaldi, out)
    )
    assert before == after
    assert "already exists" in CliRunner().invoke(main, command).stderr


def test_a_written_manifest_leaves_out_what_is_unusable(tmp_path):
    tree(root := tmp_path / "tree")
    put(root / "north/s0/z twice.wav", 0)
    put(root / "north/s0/silent.wav", np.zeros(8000))
    put(root / "north/s2/whose.wav", 9)
    put(root / "south/s3/whose.wav", 9)
    out = tmp_path / "m.csv"
    result = CliRunner().invoke(main, ["corpus", "manifest", str(root), "--out", str(out)])
    assert "Problems: 3" in result.stdout
    assert people(load_corpus(out)) == PEOPLE
