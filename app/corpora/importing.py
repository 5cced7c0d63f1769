"""Copies a checked corpus into the data folder and the database, completely or not at all."""

import io
import shutil
from collections.abc import Callable
from operator import attrgetter
from pathlib import Path

import numpy as np
import soundfile
from sqlalchemy.orm import Session

from app.corpora.orm import StoredCorpus, StoredRecording
from app.platform import storage
from app.platform.display_names import tidy_name
from app.platform.settings import Settings
from engine.core.progress import Progress, no_progress
from engine.corpus.recording import Corpus, Recording
from engine.corpus.samples import load_audio


def import_corpus(
    db: Session,
    settings: Settings,
    corpus: Corpus,
    name: str,
    *,
    progress: Progress = no_progress,
    before_commit: Callable[[StoredCorpus], None] = lambda stored: None,
) -> StoredCorpus:
    name = tidy_name(name, "the corpus")
    with storage.new_folder(settings, "corpora") as folder:
        rows: list[StoredRecording] = []
        for recording in sorted(corpus.recordings, key=attrgetter("path", "id")):
            rows.append(_copy(recording, folder / str(len(rows) + 1), settings))
            progress("Copying recordings", len(rows) / len(corpus.recordings))
        storage.sync_folder(folder)
        stored = StoredCorpus(
            name=name,
            folder=storage.relative_path(settings, folder),
            digest=corpus.digest,
            labels=list(corpus.labels),
            synthetic=corpus.synthetic,
            notes=list(corpus.notes),
        )
        db.add(stored)
        db.flush()
        for row in rows:
            row.corpus_id = stored.id
        db.add_all(rows)
        before_commit(stored)
        db.commit()
    return stored


def _copy(recording: Recording, stem: Path, settings: Settings) -> StoredRecording:
    from engine.corpus.speaker_tiers.given import copy_alignment  # Slow to import.

    alignment = copy_alignment(recording, stem.with_suffix(".TextGrid"))
    return StoredRecording(
        name=recording.id,
        file=storage.relative_path(settings, _copy_audio(recording, stem)),
        speaker=recording.speaker,
        label=recording.label,
        digest=recording.digest,
        seconds=recording.seconds,
        sex=recording.sex,
        age=recording.age,
        transcript=recording.transcript,
        alignment=alignment and storage.relative_path(settings, alignment),
        split=recording.split,
        details=dict(recording.metadata),
    )


def _copy_audio(recording: Recording, stem: Path) -> Path:
    """Copy a whole file unchanged. For part of a file, write exactly its samples as WAV."""
    target = stem.with_suffix(".audio")
    if {recording.start, recording.end, recording.channel, recording.turns} == {None}:
        return shutil.copyfile(recording.path, target)
    audio, encoded = load_audio(recording), io.BytesIO()
    pcm16 = (audio.samples * 32768).clip(-32768, 32767).astype(np.int16)
    if np.array_equal(pcm16 / np.float32(32768), audio.samples):
        soundfile.write(encoded, pcm16, audio.rate, "PCM_16", format="WAV")
    else:
        soundfile.write(encoded, audio.samples, audio.rate, "FLOAT", format="WAV")
    target.write_bytes(encoded.getbuffer())
    return target
