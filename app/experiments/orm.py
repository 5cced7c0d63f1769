"""Experiments and their models. Results are files, in the form that `isogloss evaluate` writes.

An imported experiment has no corpus. An imported model belongs to an experiment that has neither a
corpus nor results, and that lists of experiments leave out.
"""

from datetime import datetime
from typing import Any

from sqlalchemy import Connection, ForeignKey, and_, event, false, update
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.corpora.orm import StoredCorpus
from app.platform.database import Numbered, now
from app.platform.jobs.orm import Job
from engine.core.wording import counted

OWN_RECIPE = "own recipe"
"""The name given to a recipe that a researcher typed."""
FINAL_MODEL = "final.safetensors"
"""In an experiment's folder, the model that can be published."""


class StoredModel(Numbered):
    """A model that was trained at the end of an experiment, or imported."""

    __tablename__ = "models"

    experiment_id: Mapped[int] = mapped_column(
        ForeignKey("experiments.id", ondelete="CASCADE"), unique=True
    )
    name: Mapped[str]
    file: Mapped[str]
    labels: Mapped[list[str]]
    best: Mapped[str]
    synthetic: Mapped[bool]
    published_at: Mapped[datetime | None]
    is_default: Mapped[bool] = mapped_column(server_default=false(), default=False)
    """Whether it answers when no model is named. At most one does, and it is published."""
    created_at: Mapped[datetime] = mapped_column(default=now)

    experiment: Mapped["Experiment"] = relationship(viewonly=True, lazy="joined")

    @property
    def imported(self) -> bool:
        return self.experiment.imported

    @property
    def erased_speakers(self) -> int:
        return self.experiment.erased_speakers - self.experiment.erased_fold_speakers

    @property
    def erased_test_speakers(self) -> int:
        """Speakers who only calibrated a fold's model count as test speakers of this one."""
        return self.experiment.erased_test_speakers + self.experiment.erased_fold_speakers

    @property
    def erasure_mark(self) -> str:
        return self.experiment.model_erasure_mark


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
    """Holds results.json, scores.csv and the models. Set only once they are all written."""
    headline: Mapped[dict[str, Any] | None]
    """For lists: the best system's name and figures, and the number of fold models."""
    erased_speakers: Mapped[int] = mapped_column(default=0)
    """Speakers since erased, on whom any of its models was trained."""
    erased_fold_speakers: Mapped[int] = mapped_column(server_default="0", default=0)
    """How many of those only a fold's model heard, as when test halves calibrate each other."""
    erased_test_speakers: Mapped[int] = mapped_column(server_default="0", default=0)
    """Speakers since erased, who were only tested."""
    audio_hashes: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    """If imported: by file, hashes of each model's training audio and names, or of test audio."""
    imported_synthetic: Mapped[bool | None]
    created_at: Mapped[datetime] = mapped_column(default=now)

    corpus: Mapped[StoredCorpus | None] = relationship(lazy="joined")
    job: Mapped[Job] = relationship(lazy="joined")
    model: Mapped[StoredModel | None] = relationship(viewonly=True)

    @property
    def model_id(self) -> int | None:
        return self.model.id if self.model else None

    @property
    def synthetic(self) -> bool:
        return self.corpus.synthetic if self.corpus else bool(self.imported_synthetic)

    @property
    def imported(self) -> bool:
        return self.corpus_id is None

    @property
    def model_only(self) -> bool:
        return self.imported and self.headline is None

    @property
    def noun(self) -> str:
        if not self.imported:
            return "experiment"
        return "imported model" if self.model_only else "imported experiment"

    @property
    def address(self) -> str:
        return f"/models#model-{self.model_id}" if self.model_only else f"/experiments/{self.id}"

    @property
    def erasure_mark(self) -> str:
        """The notice to show beside its figures. Empty unless one of its speakers was erased."""
        if self.model_only:
            return self.model_erasure_mark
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
        """The notice to show beside its model. Empty unless a training speaker was erased."""
        if not (count := self.erased_speakers - self.erased_fold_speakers):
            return ""
        return f"The model was trained on {counted(count, 'speaker')} since erased."


MODEL_ONLY = and_(Experiment.corpus_id.is_(None), Experiment.headline.is_(None))


@event.listens_for(StoredModel, "after_update")
def _share_name(_mapper: object, connection: Connection, model: StoredModel) -> None:
    """Studies and erasure pages show an imported model under its experiment's name."""
    holder = update(Experiment).where(Experiment.id == model.experiment_id, MODEL_ONLY)
    connection.execute(holder.values(name=model.name))
