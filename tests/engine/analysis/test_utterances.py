from dataclasses import replace

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from app.cli import main
from engine.analysis.phones import forced
from engine.analysis.phones.alignment import Aligner, alignment_of, grouped
from engine.analysis.scheduler import Scheduler
from engine.analysis.speech import Speech
from engine.corpus.check import check_manifest
from engine.corpus.speaker_tiers.given import copy_alignment
from engine.formats.annotations.textgrid import parse_textgrid
from engine.formats.audio.decoding import decode, resample
from engine.formats.text import read_text
from engine.phonetics.tiers import Tier
from tests.annotations import write_elan, write_grid, write_rttm
from tests.sounds import write_manifest

FIRST, SECOND = "Please call Stella.", "Ask her to bring these things with her from the store."


@pytest.fixture(scope="module")
def interview(shared, tmp_path_factory):
    """Ann's two sentences with another reader between them, and where each word truly lies."""
    folder = tmp_path_factory.mktemp("interview")
    audio = shared / "corpora/speech-accent-archive/audio"
    ann, bob = (resample(decode(audio / f"english{n}.opus"), 16_000) for n in (254, 11))
    words = alignment_of(Speech.of_audio(ann.cut(0, 8), f"{FIRST} {SECOND} Six spoons of")).words
    pause = round((words.intervals[2].end + words.intervals[3].start) / 2, 2)
    end = round(words.intervals[13].end + 0.1, 2)
    parts = [ann.cut(0, pause), bob.cut(0, 3), ann.cut(pause, end)]
    soundfile.write(folder / "talk.wav", np.concatenate([p.samples for p in parts]), 16_000)
    tiers = {
        "ann": [(0, pause, FIRST), (pause + 3, end + 3, SECOND)],
        "interviewer": [(pause, pause + 3, "Please call Stella, ask her")],
    }
    truth = [(word.middle + 3 * (word.start > pause), word.label) for word in words.cut(0, end)]
    return folder, tiers, truth


def recording_of(annotation, **cells):
    row = {"path": "talk.wav", "speaker": "ann", "label": "a", "alignment": annotation.name} | cells
    manifest = write_manifest(annotation.parent, [row, row.values()])
    (recording,) = check_manifest(manifest, training=False).usable
    return recording


def aligned(recording):
    return alignment_of(Speech.of_recording(recording))


def test_utterances_are_aligned_in_their_bounds_and_exported_on_the_files_clock(
    interview, tmp_path
):
    folder, tiers, truth = interview
    recording = recording_of(write_elan(folder / "talk.eaf", tiers))
    command = ["align", str(folder / "manifest.csv"), "--out", str(tmp_path)]
    assert CliRunner().invoke(main, command).exit_code == 0
    exported, _ = parse_textgrid(read_text(tmp_path / "talk.TextGrid").text)
    assert [(word.middle, word.label) for word in exported["words"]] == [
        (pytest.approx(middle, abs=0.06), label) for middle, label in truth
    ]

    again = recording_of(folder / "talk.eaf", alignment=tmp_path / "talk.TextGrid")
    assert (again.digest, aligned(again).phones.labels) == (
        recording.digest,
        exported["phones"].labels,
    )


def test_an_imported_copy_and_a_page_of_it_align_as_the_original_does(interview, tmp_path):
    folder, tiers, _ = interview
    recording = recording_of(write_elan(folder / "talk.eaf", tiers))
    speech = Speech.of_recording(recording)
    soundfile.write(tmp_path / "1.wav", Scheduler().audio(speech).samples, 16_000)
    grid = copy_alignment(recording, tmp_path / "1.TextGrid")
    copy = replace(recording, path=tmp_path / "1.wav", alignment=grid, turns=None)
    whole = alignment_of(speech)
    assert aligned(copy).phones.labels == whole.phones.labels
    assert "ask her" not in read_text(grid)
    assert Aligner().align_between(speech, 3, 5, Scheduler()) == whole.cut(3, 5)


def test_an_utterance_resumes_after_words_that_were_overlapped(interview):
    folder, tiers, truth = interview
    start = tiers["ann"][1][0]
    talked_over = (start - 3, (truth[7][0] + truth[8][0]) / 2, "and what did she say")
    path = write_elan(folder / "over.eaf", tiers | {"interviewer": [talked_over]})
    words = aligned(recording_of(path)).words.labels
    assert words[:3] + words[-5:] == [label for _, label in truth[:3] + truth[-5:]]
    assert "bring" not in words


def test_turns_without_text_take_the_manifests_transcript(interview, tmp_path):
    folder, tiers, truth = interview
    path = write_rttm(folder / "talk.rttm", tiers)
    recording = recording_of(path, transcript=f"{FIRST} {SECOND}")
    assert aligned(recording).words.labels == [label for _, label in truth]
    assert copy_alignment(recording, tmp_path / "copy.TextGrid") is None


def test_the_utterances_of_other_audio_are_not_used(shared, tmp_path):
    wrong = "when the sunlight strikes raindrops in the air they act as a prism"
    grid = write_grid(tmp_path / "a.TextGrid", {"ann": [(0, 5, wrong), (6, 11, wrong)]}, 11)
    audio = shared / "corpora/speech-accent-archive/audio/english254.opus"
    assert aligned(recording_of(grid, path=audio)).problem == forced.MISMATCH


def test_timed_words_gain_phones_and_are_not_lost_where_the_aligner_misses_them(interview):
    folder, _, _ = interview
    words = aligned(recording_of(write_elan(folder / "talk.eaf", interview[1]))).words.intervals[:3]
    found = aligned(recording_of(write_grid(folder / "w.TextGrid", {"words": words}, 5)))
    assert found.words.labels == ["please", "call", "stella"] and len(found.phones) == 12
    late = [(0.3 * n + words[2].start, 0.3 * n + 0.29 + words[2].start, "please") for n in range(2)]
    tier = [*late, (late[1][1], late[1][1] + 0.02, "international")]
    found = aligned(recording_of(write_grid(folder / "x.TextGrid", {"words": tier}, 5)))
    assert found.words.labels == ["please", "please", "international"] and not found.phones


def test_timed_words_are_grouped_at_their_pauses():
    starts = [index / 2 + index // 30 for index in range(7200)]
    groups = grouped(Tier.of((start, start + 0.5, "la") for start in starts), 4000)
    assert [len(label.split()) for label in groups.labels] == [30] * 240
    assert groups.intervals[1][:2] == (15.75, 31.25)
