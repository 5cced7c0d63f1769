import threading
import weakref
from dataclasses import dataclass, replace

import numpy as np
import pytest

from engine.analysis import decoder
from engine.analysis.features import FeatureFrames, FrameCount, SpokenSeconds
from engine.analysis.phones import forced
from engine.analysis.phones.alignment import Aligner
from engine.analysis.scheduler import Input, Scheduler
from engine.analysis.speech import Speech
from engine.compute import spill
from engine.compute.device import cpu
from engine.compute.runtime import Runtime
from engine.core.arrays import Array
from engine.core.audio import Audio
from engine.frontend.settings import FrontEnd
from engine.phonetics.tiers import Alignment
from tests.sounds import babble


@dataclass(frozen=True)
class Scaled(Input[Array]):
    model: Array
    large = True

    def compute(self, speech, scheduler):
        return self.model * speech.seconds


@dataclass(frozen=True)
class Meeting(Input[int]):
    """It ends only if another is computed at the same time."""

    barrier: threading.Barrier
    name: str
    slow_step = "meeting"

    def compute(self, speech, scheduler):
        return self.barrier.wait(60)


@dataclass(frozen=True)
class Transcript(Input[str | None]):
    def compute(self, speech, scheduler):
        return speech.transcript


@pytest.fixture
def upload():
    return Speech.of_audio(Audio(babble(0), 8000))


@pytest.mark.parametrize("cached", [True, False])
def test_a_recording_is_decoded_once_for_all_inputs_and_cuts(
    accents, tmp_path, monkeypatch, cached
):
    load_audio, decoded = decoder.load_audio, []
    monkeypatch.setattr(decoder, "load_audio", lambda r: decoded.append(r.id) or load_audio(r))
    whole = [Speech.of_recording(r) for r in accents.recordings[:2]]
    speech = whole + [item.cut(1, 3) for item in whole]
    inputs = [SpokenSeconds(), FrameCount(FrontEnd()), FrameCount(FrontEnd(cepstra=9))]
    scheduler = Scheduler(Runtime(cpu(2), tmp_path if cached else None))
    scheduler.precompute(inputs, speech)
    scheduler.fork().precompute(inputs, speech)
    assert sorted(decoded) == sorted(item.recording.id for item in whole)


def test_nothing_of_an_upload_reaches_the_disk_though_memory_is_full(upload, tmp_path, monkeypatch):
    monkeypatch.setattr(spill, "MEMORY_BYTES", 0)
    scheduler = Scheduler(Runtime(cpu(), tmp_path / "absent"))
    scheduler.precompute([FeatureFrames(FrontEnd()), scaled := Scaled(np.ones(9))], [upload])
    assert scheduler.get(scaled, upload) is scheduler.get(scaled, upload)
    assert not list(tmp_path.iterdir())


def test_values_are_shared_under_one_model_and_freed_with_it(upload):
    scheduler, model = Scheduler(), np.ones(3)
    value = weakref.ref(scheduler.get(Scaled(model), upload))
    assert scheduler.get(Scaled(model), upload) is value()
    assert scheduler.get(Scaled(model.copy()), upload) is not value()
    del model
    assert value() is None


def test_one_uploads_slow_inputs_are_computed_side_by_side(upload):
    barrier, scheduler = threading.Barrier(2), Scheduler(Runtime(cpu(2)))
    inputs = [Meeting(barrier, "alignment"), Meeting(barrier, "encoding")]
    scheduler.precompute(inputs, [upload])
    assert {scheduler.get(wanted, upload) for wanted in inputs} == {0, 1}


def test_a_recordings_text_is_aligned_once_for_all_its_cuts(accents, monkeypatch):
    aligned = []
    monkeypatch.setattr(forced, "align", lambda speech, *_: aligned.append(speech) or Alignment())
    whole = Speech.of_recording(replace(accents.recordings[0], alignment=None))
    Scheduler().precompute([Aligner()], [whole, whole.cut(0, 1), whole.cut(1, 2)])
    assert aligned == [whole]


def test_equal_audio_with_other_text_or_another_span_has_its_own_values(accents, tmp_path):
    recording, scheduler = accents.recordings[0], Scheduler(Runtime(cpu(2), tmp_path))
    whole = Speech.of_recording(recording)
    speech = [whole, whole.cut(0, 1), Speech.of_recording(replace(recording, transcript="other"))]
    scheduler.precompute([Transcript(), SpokenSeconds()], speech)
    assert scheduler.map(Transcript(), speech) == [recording.transcript, None, "other"]
    first, cut, twin = scheduler.map(SpokenSeconds(), speech)
    assert cut < first == twin
