import gzip
import json
import random
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from app.cli import main
from app.cli.corpus import list_counts
from engine.core.errors import IsoglossError
from engine.corpus.check import CorpusCheck, check_manifest, load_corpus
from engine.corpus.manifest import preview_corpus, read_manifest
from engine.corpus.manifest_options import ManifestOptions
from engine.corpus.recording import Recording
from engine.formats.tables import reader
from engine.formats.tables.mapping import ColumnMapping
from tests.engine.corpus.test_sources import PEOPLE, common_voice, people, put
from tests.sounds import babble


def options(*columns, rows=(), per_speaker=None, tier=""):
    return ManifestOptions(ColumnMapping.from_options(columns, rows), per_speaker, tier)


def listed(path, *columns, **others):
    """The recordings of a corpus that has no fault short of its audio, which is not opened."""
    manifest = read_manifest(path, options=options(*columns, **others))
    assert [*manifest.problems, *(entry.faults for entry in manifest.entries if entry.faults)] == []
    return [entry.recording for entry in manifest.entries]


def json_lines(path, objects):
    text = "".join(json.dumps(each) + "\n" for each in objects).encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path


def one_row(folder, **cells):
    cells = {"path": "a.wav", "speaker": "s", "label": "x"} | cells
    put(folder / "m.csv", f"{','.join(cells)}\n{','.join(cells.values())}\n")
    return folder / "m.csv"


def test_a_hugging_face_folder_with_a_table_for_each_split(tmp_path):
    for split, seeds in (("train", range(4)), ("validation", range(4, 6))):
        rows = []
        for seed in seeds:
            put(tmp_path / "data" / split / f"{seed % 4}.wav", seed)
            label, speaker = PEOPLE[seed]
            row = {"file_name": f"{seed % 4}.wav", "speaker_id": speaker, "accent": label}
            rows.append(row | {"language": "en", "transcription": "Hello"})
        json_lines(tmp_path / "data" / split / "metadata.jsonl", rows)
    corpus = load_corpus(tmp_path, confined=True)
    last = corpus.recordings[-1]
    assert people(corpus) == PEOPLE
    assert (last.id, last.split, last.transcript) == ("validation/1.wav", "dev", "Hello")
    assert last.metadata == {"accent": "south", "language": "en"}
    assert "label from 'accent'" in corpus.notes[0]


def test_two_columns_that_could_be_the_label_are_asked_about(tmp_path):
    put(tmp_path / "t.csv", "file,spk,accent,L1\na.wav,a,x,p\nb.wav,b,y,q\n")
    (problem,) = check_manifest(tmp_path).problems
    assert "give --column label=accent or --column label=L1" in problem
    (question,) = preview_corpus(tmp_path).questions
    assert question.candidates == ["accent", "L1"]
    assert [r.label for r in listed(tmp_path, "label=l1")] == ["p", "q"]


def test_a_folders_table_under_unknown_headings_is_previewed_and_mapped(tmp_path):
    put(tmp_path / "a.wav", "")
    put(tmp_path / "Liste.csv", "Datei;Sprecher;Mundart\na.wav;Uta;Platt\n")
    assert preview_corpus(tmp_path).headings == ["Datei", "Sprecher", "Mundart"]
    (recording,) = listed(tmp_path, "path=Datei", "speaker=Sprecher", "label=Mundart")
    assert (recording.id, recording.speaker, recording.label) == ("a.wav", "Uta", "Platt")


@pytest.mark.parametrize(
    ("cells", "stretch"),
    [
        ({"offset": "1.5", "duration": "2"}, (1.5, 3.5)),
        ({"start": "1", "duration": "2"}, (1, 3)),
        ({"start": "1", "end": "2", "duration": "long"}, (1, 2)),
        ({"onset": "1", "offset": "2"}, (1, 2)),
        ({"Start Time": "0:01", "End Time": "0:02.5"}, (1, 2.5)),
        ({"begin_ms": "1500", "duration (ms)": "250"}, (1.5, 1.75)),
        ({"startTime": "1", "end.time": "2"}, (1, 2)),
        ({"offset": "1.5E+00", "dur": "2.5E-01"}, (1.5, 1.75)),
        ({"startMs": "1000", "endMs": "2000"}, (1, 2)),
        ({"duration": "2"}, (None, None)),
        ({"onset": "p", "start_time": "2021-03-04 10:00"}, (None, None)),
    ],
)
def test_the_usual_headings_of_a_stretch(tmp_path, cells, stretch):
    (recording,) = listed(one_row(tmp_path, **cells))
    assert (recording.start, recording.end) == stretch


@pytest.mark.parametrize(
    ("cells", "column"),
    [
        ({"offset": "1"}, "start"),
        ({"start": "1", "offset": "2"}, "end"),
        ({"text": "a b", "sentence": "c d"}, "transcript"),
        ({"normalized_text": "what did you buy"}, "transcript"),
        ({"eaf": "a.eaf", "textgrid": "a.TextGrid"}, "alignment"),
    ],
)
def test_a_doubtful_column_is_asked_about_and_can_be_declined(tmp_path, cells, column):
    (problem,) = check_manifest(manifest := one_row(tmp_path, **cells)).problems
    assert f"--column {column}= for none" in problem
    assert getattr(listed(manifest, f"{column}=")[0], column) is None


@pytest.mark.parametrize(
    ("cell", "transcript"),
    [
        ("Call her.", "Call her."),
        ("你好", "你好"),
        ("said.txt", "A b"),
        ("S01", None),
        ("spa", None),
    ],
)
def test_a_sentence_is_the_transcript_only_if_it_is_words(tmp_path, cell, transcript):
    put(tmp_path / "said.txt", "A\nb\n")
    manifest = read_manifest(one_row(tmp_path, sentence=cell))
    recording = manifest.entries[0].recording
    assert (recording.transcript, recording.metadata) == (transcript, {"sentence": cell})
    assert "'sentence'" in manifest.notes[0]


def test_a_prompt_beside_our_own_headings_stays_metadata(tmp_path):
    (recording,) = listed(one_row(tmp_path, prompt="What did you buy?"))
    assert (recording.transcript, recording.metadata) == (None, {"prompt": "What did you buy?"})


def test_times_under_unusual_headings_are_asked_about(tmp_path):
    put(
        tmp_path / "m.csv", "file,speaker,accent,Begin Time - ss.msec,end_sample\na.wav,s,x,1.5,9\n"
    )
    with pytest.raises(IsoglossError, match=r'--column "start=Begin Time - ss.msec" or'):
        listed(tmp_path / "m.csv")
    chosen = options("start=Begin Time - ss.msec", "end=end_sample")
    (entry,) = read_manifest(tmp_path / "m.csv", options=chosen).entries
    assert entry.recording.start == 1.5
    assert "convert it to seconds" in entry.faults["end"]


def test_a_row_filter_finds_an_accent_in_common_voices_lists(tmp_path):
    accents = ["England English", "Essex,England English", "England English,Kent", "Filipino"]
    lines = [f"s{n}\t{n}.mp3\t{accent}\n" for n, accent in enumerate(accents)]
    put(tmp_path / "validated.tsv", "client_id\tpath\taccents\n" + "".join(lines))
    recordings = listed(tmp_path, rows=["label=England English"])
    assert [recording.label for recording in recordings] == ["England English"] * 3


def test_a_column_that_may_bear_on_the_audio_is_pointed_out_even_when_loading_fails(tmp_path):
    with pytest.raises(IsoglossError, match="if it is the start, give --column start=vowel_start"):
        load_corpus(one_row(tmp_path, vowel_start="0.2"))


def test_a_duration_much_shorter_than_its_file_is_noted(tmp_path):
    put(tmp_path / "a.wav", 0)
    notes = [
        load_corpus(one_row(tmp_path, duration=seconds), training=False).notes
        for seconds in ("1.9", "0.5")
    ]
    assert notes[0] == ()
    assert "shorter in row 2 (0.5 s of 2.0 s in the first)" in notes[1][0]


def test_a_nemo_manifest_from_another_machine(tmp_path):
    put(tmp_path / "wavs/a.wav", 0)
    row = {"audio_filepath": "/data/set/wavs/a.wav", "speaker": 7, "label": "x", "text": "yes"}
    for extra, name in (({}, "wavs/a.wav@0-1.125"), ({"offset": 0.5}, "wavs/a.wav@0.5-1.625")):
        json_lines(tmp_path / "lists/all.json", [row | extra | {"duration": 1.125}])
        corpus = load_corpus(tmp_path, confined=True, training=False)
        (recording,) = corpus.recordings
        assert (recording.id, recording.seconds) == (f"../{name}", 1.125)
        assert (recording.speaker, recording.transcript) == ("7", "yes")


def test_the_speech_accent_archives_names_have_no_folder_or_extension(tmp_path):
    lines = ["age,age_onset,filename,native_language,sex,speakerid,country,file_missing?,,"]
    for seed, (label, _) in enumerate(PEOPLE):
        put(tmp_path / f"recordings/recordings/{label}{seed}.mp3", seed)
        lines.append(f"30,9,{label}{seed},{label},male,s{seed},land{seed},FALSE,,")
    put(tmp_path / "speakers_all.csv", "\n".join([*lines, "30,9,lost,north,male,s9,x,TRUE,,"]))
    assert check_manifest(tmp_path).problems == ("row 8: lost: the file was not found",)
    assert people(load_corpus(tmp_path, options=options(rows=["file_missing?=false"]))) == PEOPLE


def test_an_extension_is_found_only_if_one_audio_file_fits(tmp_path):
    for name in ("v1.2.WAV", "v1.2.txt", "b.wav", "b.mp3", "old/c.wav"):
        put(tmp_path / name, "")
    put(tmp_path / "m.csv", "path,speaker,label\nv1.2,s,x\nb,s,x\nc.wav,s,x\n")
    first, second, third = read_manifest(tmp_path / "m.csv").entries
    assert first.recording.path == tmp_path / "v1.2.WAV"
    assert second.faults == {"path": "path 'b' could be b.mp3 or b.wav; add the extension"}
    assert third.recording.path == tmp_path / "c.wav"


@pytest.fixture
def lhotse(tmp_path):
    """A stereo call, in which each side has five supervisions."""
    put(tmp_path / "calls/0.wav", np.column_stack([babble(0), babble(1)]))
    source = {"type": "file", "channels": [0, 1], "source": "calls/0.wav"}
    recording = {"id": "r", "sources": [source], "sampling_rate": 8000, "duration": 2.0}
    supervisions = [
        {"id": f"u{n}", "recording_id": "r", "start": n / 8, "duration": 0.5, "channel": n % 2}
        | {"text": "a b", "language": "English", "speaker": f"s{n % 2}", "gender": "f"}
        | {"custom": {"accent": PEOPLE[n % 2][0]}}
        for n in range(10)
    ]
    return recording, supervisions


@pytest.mark.parametrize("given", ["", "a_supervisions.jsonl.gz", "a_recordings.jsonl"])
def test_lhotses_supervisions_and_recordings(tmp_path, lhotse, given):
    json_lines(tmp_path / "data/a_recordings.jsonl", lhotse[:1])
    json_lines(tmp_path / "data/a_supervisions.jsonl.gz", lhotse[1])
    second = listed(tmp_path / "data" / given)[1]
    assert (second.id, second.path) == ("calls/0.wav#2@0.125-0.625", tmp_path / "calls/0.wav")
    assert (second.speaker, second.label, second.sex) == ("s1", "south", "female")
    assert second.transcript == "a b"


@pytest.mark.parametrize("count", [2, 10])
def test_a_cuts_supervisions_are_timed_from_its_start(tmp_path, lhotse, count):
    cut = {"id": "c", "start": 0.25, "duration": 1.75, "channel": [0, 1], "type": "MultiCut"}
    cut |= {"recording": lhotse[0], "supervisions": lhotse[1][:count]}
    recordings = listed(json_lines(tmp_path / "cuts.jsonl.gz", [cut]))
    assert len(recordings) == count
    assert (recordings[1].id, recordings[1].label) == ("calls/0.wav#2@0.375-0.875", "south")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (None, "need their recordings; put both files in one folder"),
        ({"id": "other"}, "recording 'r' is not in recordings.jsonl"),
        ({"transforms": [{"name": "Speed"}]}, "from before augmentation"),
        ({"sources": [{"type": "command", "channels": [0], "source": "x"}]}, "from a command"),
    ],
)
def test_faults_in_lhotses_manifests(tmp_path, lhotse, change, message):
    if change:
        json_lines(tmp_path / "recordings.jsonl", [lhotse[0] | change])
    (problem,) = check_manifest(json_lines(tmp_path / "supervisions.jsonl", lhotse[1])).problems
    assert problem.startswith("supervisions.jsonl: ")
    assert message in problem


def test_common_voices_lists_of_accents(tmp_path):
    england, india = "England English", "India and South Asia (India, Pakistan, Sri Lanka)"
    labels = {
        f"{england},Essex": england,
        f"Cumbrian, {england}": england,
        f"{england}|posh": england,
        india: india,
        f"Tamil,{india}": india,
        f"{india},Essex": india,
        "Scouse": "Scouse",
        "scouse": "Scouse",
        "Scouse.": "Scouse",
        "soft,Scouse": "Scouse",
    }
    common_voice(tmp_path, [*labels, f"{england},Welsh English", "Essex"])
    manifest = read_manifest(tmp_path)
    assert [entry.recording.label for entry in manifest.entries] == list(labels.values())
    assert "1 of 12 clips are left out, since they list two accents" in manifest.notes[1]
    confirmed = ManifestOptions(preview_corpus(tmp_path).mapping)
    assert read_manifest(tmp_path, options=confirmed) == manifest


@pytest.mark.parametrize(
    ("splits", "read"),
    [(["unassigned"] * 6, None), (["train"] * 6, "train"), (["train", "unassigned"] * 3, None)],
)
def test_common_voices_spontaneous_speech(tmp_path, splits, read):
    lines = ["client_id\taudio_file\tduration_ms\tprompt\ttranscription\taccents\tlanguage\tsplit"]
    for (label, name), split in zip(PEOPLE, splits, strict=True):
        lines.append(f"{name}\t{name}.mp3\t900\tWhy so?\tI did.\t{label}\tEnglish\t{split}")
    put(tmp_path / "sps/ss-corpus-en.tsv", "\n".join(lines))
    first = listed(tmp_path)[0]
    assert (first.id, first.label, first.transcript) == ("audios/s0.mp3", "north", "I did.")
    assert first.split == read


@pytest.mark.parametrize("seed", range(3))
def test_each_speakers_sample_is_the_same_in_any_order_of_rows(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(reader, "MAX_ROWS", 9)
    rows = [f"{s}{x}{n}.wav,{s},{x}\n" for s in "ab" for x in "xy" for n in range(9)]
    random.Random(seed).shuffle(rows)
    put(tmp_path / "m.csv", "".join(["path,speaker,label\n", *rows, "c.wav,c,x\n"]))
    assert "--rows HEADING=VALUE or --per-speaker N" in check_manifest(tmp_path).problems[0]
    names = sorted(r.path.stem for r in listed(tmp_path, per_speaker=4))
    assert names == ["ax0", "ax1", "ay0", "ay1", "bx0", "bx1", "by0", "by1", "c"]
    assert len(listed(tmp_path, per_speaker=1, rows=["label=y"])) == 2


def test_annotations_beside_a_manifests_audio_and_the_tier_option(tmp_path):
    for name in ("a.wav", "a.EAF", "b.wav", "b.TextGrid", "c.wav"):
        put(tmp_path / name, "")
    put(tmp_path / "m.csv", "path,speaker,label,tier\na.wav,a,x,Ann\nb.wav,b,x,\nc.wav,c,x,\n")
    assert [r.alignment for r in listed(tmp_path)] == [tmp_path / "a.EAF", None, None]
    assert "'b.TextGrid') are not used" in read_manifest(tmp_path).notes[1]
    assert [r.tier for r in listed(tmp_path, tier="Informant")] == ["Ann", "Informant", None]
    only_c = options(rows=["speaker=c"], tier="Informant")
    assert "no recording has an annotation" in read_manifest(tmp_path, options=only_c).problems[0]


def test_options_are_stored_as_json():
    chosen = options("label=L1", "end=", rows=["a=1", "a=2"], per_speaker=3, tier="Zoë")
    assert ManifestOptions.from_dict(json.loads(json.dumps(chosen.to_dict()))) == chosen
    bad_mappings = ([], {"columns": {"label": 1}}, {"rows": {"a": "12"}}, {"codes": []})
    for stored in ({"per_speaker": 0}, {"per_speaker": "2"}, {"tier": 1}, *bad_mappings):
        with pytest.raises(IsoglossError):
            ManifestOptions.from_dict(stored)


def test_the_command_takes_the_options_and_gives_each_speakers_minutes(tmp_path):
    lines = ["wav,who,town,task"]
    for seed, (label, speaker) in enumerate(PEOPLE):
        put(tmp_path / f"{seed}.wav", seed)
        lines += [f"{name},{speaker},{label},read" for name in (seed, "unopened")]
    put(tmp_path / "t.csv", "\n".join([*lines, "0,s9,west,talk"]))
    given = [
        "--column",
        "speaker=who",
        "--column",
        "label=town",
        "--rows",
        "task=read",
        "--per-speaker",
        "1",
    ]
    result = CliRunner().invoke(main, ["corpus", "check", str(tmp_path), *given])
    assert result.exit_code == 0
    assert "Minutes of each speaker:\n    0.03  s0\n" in result.stdout
    assert "task is 'read' are read, which leaves out 1" in result.stdout
    assert "6 of 12 recordings are used" in result.stdout


@pytest.mark.parametrize("command", ["evaluate", "train", "corpus manifest", "corpus import"])
def test_every_command_that_reads_a_manifest_takes_the_options(tmp_path, monkeypatch, command):
    monkeypatch.setenv("ISOGLOSS_DATA_DIR", str(tmp_path / "data"))
    out = [] if "import" in command else ["--out", str(tmp_path / "out")]
    given = ["--column", "label=town", "--rows", "town=York", "--per-speaker", "1", "--tier", "A"]
    arguments = [*command.split(), str(one_row(tmp_path, town="Hull")), *out, *given]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 1
    assert "there is no row where town is 'York'; town holds 'Hull'" in result.output


def test_the_minutes_of_many_speakers_are_summarised(capsys):
    recordings = [
        Recording(id="", path=Path(), speaker=f"s{n}", label="x", digest="", seconds=60.0 * n)
        for n in range(1, 6000)
    ]
    list_counts(CorpusCheck(tuple(recordings), ()))
    lines = capsys.readouterr().out.partition("Minutes of each speaker:\n")[2].splitlines()
    assert (len(lines), lines[0], lines[-1]) == (11, "    1.00  s1", "5,999.00  s5999")
    assert lines[5].startswith("3,000.00  (the median")
