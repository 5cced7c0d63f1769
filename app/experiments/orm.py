"""Experiments. Their results are files, in the form that `isogloss evaluate` writes."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.corpora.orm import StoredCorpus
from app.experiments.models.orm import StoredModel
from app.platform.database import Numbered, now
from app.platform.jobs.orm import Job
from engine.core.wording import counted

OWN_RECIPE = "own recipe"
"""What a recipe that a researcher typed is called."""


class Experiment(Numbered):
    __tablename__ = "experiments"

    corpus_id: Mapped[int | None] = mapped_column(
        ForeignKey("corpora.id", ondelete="CASCADE"), index=True
    )
    """None if it was imported."""
    name: Mapped[str]
    recipe: Mapped[str]
    recipe_text: Mapped[str | None]
    """The researcher's own TOML. Without it, `recipe` names a built-in one."""
    seed: Mapped[int]
    job_id: Mapped[int | None] = mapped_column(ForeignKey("jobs.id"))
    folder: Mapped[str | None]
    """Of results.json, scores.csv and the folds' models. Set only once they are all written."""
    headline: Mapped[dict[str, Any] | None]
    """The best system's name and figures, for lists."""
    erased_speakers: Mapped[int] = mapped_column(default=0)
    """How many of those whom its models were trained on have since been erased."""
    erased_fold_speakers: Mapped[int] = mapped_column(server_default="0", default=0)
    """How many of those only a fold's model had heard, as when test halves calibrate each other."""
    erased_test_speakers: Mapped[int] = mapped_column(server_default="0", default=0)
    """How many of those whom it only tested have since been erased."""
    audio_hashes: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    """If imported: by file, the hashes of the audio that each model heard or the results tested."""
    imported_synthetic: Mapped[bool | None]
    created_at: Mapped[datetime] = mapped_column(default=now)

    corpus: Mapped[StoredCorpus] = relationship(lazy="joined")
    job: Mapped[Job] = relationship(lazy="joined")
    model: Mapped[StoredModel | None] = relationship(viewonly=True)

    @property
    def model_id(self) -> int | None:
        return self.model.id if self.model else None

    @property
    def synthetic(self) -> bool:
        return self.corpus.synthetic

    @property
    def erasure_mark(self) -> str:
        """What must be said beside its figures. Empty unless one of its speakers was erased."""
        marks = []
        if self.erased_speakers:
            speakers = counted(self.erased_speakers, "speaker")
            marks.append(f"These figures and models come partly from {speakers} since erased.")
        if self.erased_test_speakers:
            speakers = counted(self.erased_test_speakers, "test speaker")
            marks.append(
                f"These figures include {speakers} since erased, on whom no model was trained."
            )
        return " ".join(marks)

    @property
    def model_erasure_mark(self) -> str:
        """What must be said beside its model. Empty unless a training speaker was erased."""
        if not (count := self.erased_speakers - self.erased_fold_speakers):
            return ""
        return f"The model was trained on {counted(count, 'speaker')} since erased."
