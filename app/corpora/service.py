"""Stored corpora as the engine sees them."""

from collections.abc import Sequence
from functools import lru_cache
from math import ceil
from pathlib import Path

from sqlalchemy import distinct, func, select
from sqlalchemy.orm import Session

from app.corpora.orm import StoredCorpus, StoredRecording
from app.platform.settings import Settings
from engine.corpus.recording import Corpus, Recording

_MOST_EXAMINED = 200


def recordings_of(db: Session, corpus_id: int) -> list[StoredRecording]:
    query = select(StoredRecording).filter_by(corpus_id=corpus_id).order_by(StoredRecording.id)
    return list(db.scalars(query))


def size_of(db: Session, corpus: StoredCorpus) -> dict[str, float]:
    query = select(
        func.count().label("recordings"),
        func.count(distinct(StoredRecording.speaker)).label("speakers"),
        func.coalesce(func.sum(StoredRecording.seconds), 0).label("seconds"),
    )
    return db.execute(query.where(StoredRecording.corpus_id == corpus.id)).one()._asdict()


def as_recording(row: StoredRecording, settings: Settings) -> Recording:
    return Recording(
        id=row.name,
        path=settings.data_dir / row.file,
        speaker=row.speaker,
        label=row.label,
        digest=row.digest,
        seconds=row.seconds,
        sex=row.sex,
        age=row.age,
        transcript=row.transcript,
        alignment=settings.data_dir / row.alignment if row.alignment else None,
        split=row.split,
        metadata=row.details,
    )


def as_corpus(db: Session, corpus: StoredCorpus, settings: Settings) -> Corpus:
    rows = recordings_of(db, corpus.id)
    return Corpus(
        tuple(as_recording(row, settings) for row in rows), corpus.synthetic, tuple(corpus.notes)
    )


def mangled_tiers(rows: Sequence[StoredRecording], settings: Settings) -> list[str]:
    """Which of `phones` and `words` an earlier release changed as it imported these recordings."""
    stored = [row.alignment for row in rows if row.alignment]
    sample = stored[:: ceil(len(stored) / _MOST_EXAMINED) or 1]
    return _mangled(settings.data_dir, tuple(sample)) if sample else []


@lru_cache(maxsize=64)
def _mangled(data_dir: Path, files: tuple[str, ...]) -> list[str]:
    from engine.corpus.speaker_tiers.outdated import altered_tiers

    return altered_tiers(data_dir / file for file in files)
