import pytest

from engine.corpus.check import check_manifest, load_corpus
from engine.corpus.manifest import preview_corpus, read_manifest
from engine.corpus.manifest_options import ManifestOptions
from tests.engine.corpus.test_published_tables import listed, options
from tests.engine.corpus.test_sources import PEOPLE, people, put

SPEAKER_INFO = """ID  AGE  GENDER  ACCENTS  REGION COMMENTS
{p}225  23  F    English    Southern  England
{p}226  22  M    English
{p}227  38  M    English  New  Forest  (Text and mic2 files unavailable)
{p}228  22  F    Scottish (new speaker)
{p}229  23  F    Scottish\tFife
s5  21  F    Scottish    Fife
{p}376  22  M    Indian
"""
VCTK = ["p225", "p226", "p227", "p228", "p229", "s5"]
README = """# L2-ARCTIC
{prose}
|Index|ARPAbet|
|---|---|
|1|AA|

|Speaker|Gender|Native Language|# Wav Files|
|---|---|---|---|
|ABA|M|Arabic|2|
|SKA|F|Arabic|1|
|BWC|M|Chinese|1|
|**Total**|||**4**|
""".format(prose="Some words.\n" * 60)


def touch(root, *names):
    for name in names:
        put(root / name, "")


@pytest.mark.parametrize(
    ("prefix", "folder", "endings"),
    [("", "wav48", [".wav"]), ("p", "wav48_silence_trimmed", ["_mic1.flac", "_mic2.flac"])],
)
def test_both_releases_of_vctk(tmp_path, prefix, folder, endings):
    put(tmp_path / "VCTK/speaker-info.txt", SPEAKER_INFO.format(p=prefix))
    for seed, name in enumerate(VCTK):
        put(tmp_path / f"VCTK/txt/{name}/{name}_001.txt", f"I am {name}.\n")
        for ending in endings:
            put(tmp_path / f"VCTK/{folder}/{name}/{name}_001{ending}", seed)
    corpus = load_corpus(tmp_path, confined=True)
    third = corpus.recordings[2]
    assert people(corpus) == list(zip(["English"] * 3 + ["Scottish"] * 3, VCTK, strict=True))
    assert (third.id, third.transcript) == (f"p227/p227_001{endings[0]}", "I am p227.")
    assert (third.sex, third.age, third.metadata["region"]) == ("male", 38, "New Forest")
    assert [r.id for r in listed(tmp_path / "VCTK/speaker-info.txt")][2] == third.id
    confirmed = ManifestOptions(preview_corpus(tmp_path).mapping)
    assert load_corpus(tmp_path, options=confirmed).recordings == corpus.recordings


def test_a_preview_notes_that_a_table_of_speakers_is_not_in_unicode(tmp_path):
    put(tmp_path / "ann/a.wav", 0)
    (tmp_path / "speakers.csv").write_text("speaker,label\nann,Zürich\n", "cp1252")
    (note,) = preview_corpus(tmp_path).notes
    assert note.startswith("speakers.csv is not in UTF-8")


def test_vctks_second_microphone_and_a_speaker_that_its_table_lacks(tmp_path):
    put(tmp_path / "speaker-info.txt", SPEAKER_INFO.format(p=""))
    touch(tmp_path, *(f"wav48/{s}/{s}_1_mic{n}.flac" for s in [*VCTK, "p280"] for n in (1, 2)))
    (problem,) = read_manifest(tmp_path).problems
    assert problem.startswith("speaker-info.txt gives no label for 'p280'")
    chosen = listed(tmp_path, rows=["label=english", "mic_number=2"])
    assert [r.path.stem for r in chosen] == [f"{name}_1_mic2" for name in VCTK[:3]]


@pytest.mark.parametrize("above", [{}, {"ABA": "ar/", "SKA": "ar/", "BWC": "zh/"}])
def test_l2_arctic_with_or_without_label_folders(tmp_path, above):
    put(tmp_path / "README.md", README)
    for name in ("ABA", "BWC", "SKA"):
        folder = tmp_path / f"{above.get(name, '')}{name}"
        touch(folder, "wav/a1.wav", "textgrid/a1.TextGrid", "annotation/a1.TextGrid")
        put(folder / "transcript/a1.txt", f"From {name}")
    touch(tmp_path, "suitcase_corpus/wav/aba.wav")
    *read, suitcase = sorted(listed(tmp_path), key=lambda r: "suitcase" in r.id)
    labels = {"ABA": "Arabic", "SKA": "Arabic", "BWC": "Chinese"}
    assert {r.speaker: r.label for r in read} == ({k: v[:2] for k, v in above.items()} or labels)
    assert [r.transcript for r in read] == [f"From {r.speaker}" for r in read]
    assert (read[0].sex, read[0].alignment.parent.name) == ("male", "textgrid")
    assert (suitcase.speaker, suitcase.label) == ("ABA", read[0].label)
    assert "give --column alignment=annotation.textgrid" in read_manifest(tmp_path).notes[0]
    first = listed(tmp_path, "alignment=annotation.textgrid", "label=native language")[0]
    assert (first.alignment.parent.name, first.label) == ("annotation", "Arabic")


def test_a_folder_of_audio_is_not_taken_for_a_speaker(tmp_path):
    touch(tmp_path, "ABA/wav/a1.wav", "BWC/wav/a1.wav")
    assert "beside a table with speaker and label" in check_manifest(tmp_path).problems[0]


def test_a_table_of_speakers_that_fits_no_folders(tmp_path):
    touch(tmp_path, "ann/1.wav", "bo/1.wav")
    put(tmp_path / "speakers.csv", "speaker,label\nAnn Lee,north\nBo Day,south\n")
    as_folders, as_manifest = check_manifest(tmp_path).problems
    assert as_folders.startswith("no folder names the speaker of 'ann/1.wav'")
    assert as_manifest.startswith("speakers.csv: there is no 'path' column")


def test_timit(tmp_path):
    for folder in ("TRAIN/DR1/FCJF0", "TRAIN/DR2/MARC0", "TEST/DR1/MDAB0"):
        touch(tmp_path / "TIMIT" / folder, "SA1.WAV", "SA1.WAV.wav", "SA1.PHN", "SA1.WRD")
        put(tmp_path / "TIMIT" / folder / "SA1.TXT", "0 46797 She had your dark suit.\n")
    put(tmp_path / "TIMIT/DOC/SPKRINFO.TXT", ";ID  Sex DR Use\nCJF0  F  1  TRN\n")
    recordings = listed(tmp_path)
    assert [(r.split, r.label, r.speaker, r.sex) for r in recordings] == [
        ("test", "DR1", "MDAB0", "male"),
        ("train", "DR1", "FCJF0", "female"),
        ("train", "DR2", "MARC0", "male"),
    ]
    first = recordings[0]
    assert (first.alignment.name, first.transcript) == ("SA1.PHN", "She had your dark suit.")
    assert preview_corpus(tmp_path) is None


@pytest.mark.parametrize(
    ("name", "is_found"),
    [
        ("audio/x/ann/talk.eaf", True),
        ("audio/x/ann/ELAN/Talk.EAF", True),
        ("audio/x/elan/ann/talk.eaf", True),
        ("turns/x/ann/talk.rttm", True),
        ("turns/talk.rttm", True),
        ("audio/x/ann/talk.lab", True),
        ("audio/x/cy/talk.eaf", False),
        ("turns/x/cy/talk.eaf", False),
        ("turns/story.eaf", False),
    ],
)
def test_an_annotation_is_found_by_its_name_but_never_another_speakers(tmp_path, name, is_found):
    touch(tmp_path / "audio", "x/ann/talk.wav", "x/ann/story.wav", "y/bo/story.wav")
    put(tmp_path / name, "0 1200000 sil\n1200000 2000000 a\n")
    manifest = read_manifest(tmp_path)
    recordings = [entry.recording for entry in manifest.entries]
    found = {r.id: r.alignment.resolve() for r in recordings if r.alignment}
    assert [f"no audio has the name of {name!r}" in p for p in manifest.problems] == (
        [] if is_found else [True]
    )
    assert found == ({"x/ann/talk.wav": tmp_path / name} if is_found else {})


def test_interviews_named_after_the_speakers_of_a_table(tmp_path):
    put(tmp_path / "people.csv", "Informant;Dialect;Sex\n7;north;1\nBo;south;f\n")
    touch(tmp_path, "007.wav", "007.eaf", "bo.wav")
    first, second = listed(tmp_path, tier="INF")
    assert (first.speaker, first.label, first.sex, first.tier) == ("007", "north", None, "INF")
    assert (second.label, second.sex) == ("south", "female")
    assert "the sexes '1' are not understood" in read_manifest(tmp_path).notes[0]


def test_a_table_of_files_adds_to_a_tree_and_one_of_sentences_does_not(tmp_path):
    touch(tmp_path, *(f"{label}/{speaker}/1.wav" for label, speaker in PEOPLE))
    put(tmp_path / "metadata.csv", "file_name,transcription\nnorth/s0/1.wav,Good day\n")
    put(tmp_path / "sentences.csv", "id,text\n1,Good night\n")
    recordings = listed(tmp_path)
    assert sorted((r.label, r.speaker) for r in recordings) == sorted(PEOPLE)
    assert [r.transcript for r in recordings] == ["Good day"] + [None] * 5


def test_label_folders_stand_unless_the_tables_labels_are_asked_for(tmp_path):
    touch(tmp_path, "north/s0/a.wav", "south/s1/a.wav")
    put(tmp_path / "speakers.csv", "speaker,accent,start\ns0,Leeds,1990\ns1,Truro,1991\n")
    assert [(r.label, r.start) for r in listed(tmp_path)] == [("north", None), ("south", None)]
    assert "give --column label=accent" in read_manifest(tmp_path).notes[0]
    chosen = read_manifest(tmp_path, options=options("label=accent")).entries
    assert [entry.recording.label for entry in chosen] == ["Leeds", "Truro"]


def test_a_label_column_that_contradicts_the_folders_is_asked_about(tmp_path):
    touch(tmp_path, "2019/s0/a.wav", "2020/s1/a.wav")
    put(tmp_path / "speakers.csv", "speaker,label\ns0,north\ns1,south\n")
    (problem,) = check_manifest(tmp_path).problems
    assert "--column label=label or --column label=label_folder" in problem
    assert [r.label for r in listed(tmp_path, "label=label")] == ["north", "south"]


def test_a_table_that_names_each_files_speaker_overrules_the_folders(tmp_path):
    touch(tmp_path, "en/part0/a.wav", "cy/part0/b.wav")
    put(tmp_path / "metadata.csv", "file_name,speaker_id\na.wav,ann\nb.wav,bo\n")
    assert [(r.label, r.speaker) for r in listed(tmp_path)] == [("cy", "bo"), ("en", "ann")]


def test_transcripts_in_a_folder_of_an_unusual_name_are_noted(tmp_path):
    put(tmp_path / "speakers.csv", "speaker,label\nann,north\nbo,south\n")
    touch(tmp_path, "ann/1.wav", "bo/1.wav")
    put(tmp_path / "said/bo/1.txt", "Good day")
    assert [r.transcript for r in listed(tmp_path)] == [None, "Good day"]
    assert "the files in 'said'; to use none" in read_manifest(tmp_path).notes[0]
    assert [r.transcript for r in listed(tmp_path, "transcript=")] == [None, None]
