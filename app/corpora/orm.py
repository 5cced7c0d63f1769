"""Corpora, recordings and uploads. Paths are relative to the data folder, so that it can move."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Text
from sqlalchemy.orm import Mapped, mapped_column, relationship, validates

from app.platform.database import Numbered, now
from app.platform.jobs.orm import Job
from engine.core.fingerprints import as_hex, fingerprints
from engine.corpus.manifest_options import ManifestOptions
from engine.corpus.recording import Sex, Split


class StoredCorpus(Numbered):
    __tablename__ = "corpora"

    name: Mapped[str]
    folder: Mapped[str]
    digest: Mapped[str]
    labels: Mapped[list[str]]
    synthetic: Mapped[bool]
    notes: Mapped[list[str]]
    """What was left out or assumed when the corpus was read."""
    created_at: Mapped[datetime] = mapped_column(default=now)


class StoredRecording(Numbered):
    """Each recording has its own file, so that erasing one speaker affects no other."""

    __tablename__ = "recordings"

    corpus_id: Mapped[int] = mapped_column(ForeignKey("corpora.id", ondelete="CASCADE"), index=True)
    name: Mapped[str]
    """The engine's `Recording.id`, and the `recording` column of every export."""
    file: Mapped[str]
    speaker: Mapped[str]
    label: Mapped[str]
    digest: Mapped[str] = mapped_column(index=True)
    fingerprint: Mapped[str] = mapped_column(index=True, server_default="")
    """The short hash of `digest` by which models and results know it."""
    seconds: Mapped[float]
    sex: Mapped[Sex | None] = mapped_column(Text)
    age: Mapped[float | None]
    transcript: Mapped[str | None]
    alignment: Mapped[str | None]
    split: Mapped[Split | None] = mapped_column(Text)
    details: Mapped[dict[str, Any]]
    """The manifest's other columns."""

    @validates("digest")
    def _set_fingerprint(self, _key: str, digest: str) -> str:
        (self.fingerprint,) = as_hex(fingerprints([digest]))
        return digest


class Upload(Numbered):
    """A zip that is being checked or imported, or waits for the researcher's decision."""

    __tablename__ = "uploads"

    name: Mapped[str]
    folder: Mapped[str]
    """Empty once the upload is imported, or if it has problems and its files were not kept."""
    choices: Mapped[dict[str, Any] | None]
    """The researcher's choice of columns, rows and tier. `options` parses it."""
    job_id: Mapped[int | None] = mapped_column(ForeignKey("jobs.id"))
    findings: Mapped[dict[str, Any] | None]
    corpus_id: Mapped[int | None] = mapped_column(ForeignKey("corpora.id", ondelete="CASCADE"))
    created_at: Mapped[datetime] = mapped_column(default=now)

    job: Mapped[Job] = relationship(lazy="joined")

    @property
    def options(self) -> ManifestOptions:
        return ManifestOptions.from_dict(self.choices or {})

    @options.setter
    def options(self, options: ManifestOptions) -> None:
        self.choices = options.to_dict()

    @property
    def importable(self) -> bool:
        return self.findings is not None and not self.findings["problems"]

    @property
    def has_unread_audio(self) -> bool:
        """Whether the files may include recordings that no check has read."""
        return bool(self.folder) and (self.options.leave_rows_out or not self.importable)
