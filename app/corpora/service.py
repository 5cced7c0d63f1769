"""Reads stored corpora: their size, their balance, and their recordings as engine objects."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import ceil
from pathlib import Path
from typing import Any

from sqlalchemy import distinct, func, select
from sqlalchemy.orm import Session

from app.corpora.orm import StoredCorpus, StoredRecording
from app.platform.settings import Settings
from engine.core.grouping import group_pairs
from engine.corpus.recording import Corpus, Recording

_MAX_EXAMINED = 200
_SIZES = {
    "recordings": func.count(),
    "speakers": func.count(distinct(StoredRecording.speaker)),
    "seconds": func.sum(StoredRecording.seconds),
}


def recordings_of(db: Session, corpus_id: int) -> list[StoredRecording]:
    query = select(StoredRecording).filter_by(corpus_id=corpus_id).order_by(StoredRecording.id)
    return list(db.scalars(query))


def sizes_of(db: Session, corpora: Iterable[StoredCorpus]) -> dict[int, dict[str, float]]:
    """The recordings, speakers and seconds that each corpus has, by its id."""
    sizes: dict[int, dict[str, float]] = {corpus.id: dict.fromkeys(_SIZES, 0) for corpus in corpora}
    corpus_id = StoredRecording.corpus_id
    query = select(corpus_id, *_SIZES.values()).where(corpus_id.in_(sizes)).group_by(corpus_id)
    return sizes | {row[0]: dict(zip(_SIZES, row[1:], strict=True)) for row in db.execute(query)}


def size_of(db: Session, corpus: StoredCorpus) -> dict[str, float]:
    return sizes_of(db, [corpus])[corpus.id]


def label_balance(recordings: Iterable[Recording | StoredRecording]) -> list[dict[str, Any]]:
    """The speakers, recordings and seconds of speech that each label has."""
    by_label = group_pairs((row.label, row) for row in recordings if row.label)
    return [
        {
            "label": label,
            "speakers": len({row.speaker for row in group}),
            "female": len({row.speaker for row in group if row.sex == "female"}),
            "male": len({row.speaker for row in group if row.sex == "male"}),
            "recordings": len(group),
            "seconds": sum(row.seconds for row in group),
        }
        for label, group in sorted(by_label.items())
    ]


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
    recordings = tuple(as_recording(row, settings) for row in recordings_of(db, corpus.id))
    return Corpus(recordings, corpus.synthetic, tuple(corpus.notes))


def mangled_tiers(rows: Sequence[StoredRecording], settings: Settings) -> list[str]:
    """Which of the `phones` and `words` tiers an earlier release altered when it imported them."""
    stored = [row.alignment for row in rows if row.alignment]
    sample = stored[:: ceil(len(stored) / _MAX_EXAMINED) or 1]
    return _mangled(settings.data_dir, tuple(sample)) if sample else []


@lru_cache(maxsize=64)
def _mangled(data_dir: Path, files: tuple[str, ...]) -> list[str]:
    from engine.corpus.speaker_tiers.outdated import altered_tiers

    return altered_tiers(data_dir / file for file in files)
