"""Publishing models, choosing one to answer with, and deleting them."""

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from app.experiments import service as experiments
from app.experiments.orm import StoredModel
from app.platform import storage
from app.platform.database import lock, now
from app.platform.display_names import rows_named
from app.platform.refusals import ConflictError, NotFoundError
from app.platform.settings import Settings

DEFAULT_GOES = "The default model. Until you choose another, requests must name a model."


def published(db: Session) -> list[StoredModel]:
    """The most recently published comes first."""
    query = select(StoredModel).where(StoredModel.published_at.is_not(None))
    return list(db.scalars(query.order_by(StoredModel.published_at.desc())))


def default(db: Session) -> StoredModel | None:
    """None after the default is withdrawn or deleted: no other model takes its place."""
    return db.scalar(select(StoredModel).filter_by(is_default=True))


def choose(db: Session, wanted: str | None) -> StoredModel:
    """A published model, by its number or its name. With neither, the default."""
    models = published(db)
    if not models:
        raise NotFoundError("No model is published. Run an experiment and publish its model.")
    if not (wanted := " ".join((wanted or "").split())):
        if model := default(db):
            return model
        raise ConflictError(
            "The default model was withdrawn or deleted. Make another the default on the Models "
            f"page, or choose by number from: {_listed(models)}."
        )
    matches = [model for model in models if str(model.id) == wanted] or rows_named(models, wanted)
    if len(matches) == 1:
        return matches[0]
    fault = "Several published models are" if matches else "No published model is"
    choices = _listed(matches or models)
    raise NotFoundError(f"{fault} called {wanted!r}. Choose by number from: {choices}.")


def _listed(models: list[StoredModel]) -> str:
    return "; ".join(f"{model.id} ({model.name})" for model in models)


def set_published(db: Session, model: StoredModel, publish: bool) -> None:
    """Publishing also makes it the default."""
    if publish:  # This locks every row, so two models cannot become the default at once.
        db.execute(update(StoredModel).values(is_default=StoredModel.id == model.id))
    lock(db, model)
    model.published_at, model.is_default = now() if publish else None, publish
    db.commit()


def delete(db: Session, settings: Settings, model: StoredModel) -> None:
    """An imported model takes its scores of any study's clips with it."""
    if model.experiment.model_only:
        experiments.delete(db, settings, model.experiment)
        return
    lock(db, model)  # An erasure may be moving it to a new folder.
    db.delete(model)
    storage.commit_and_remove(db, settings, [model.file])
