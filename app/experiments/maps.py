"""The maps of experiments and models, with the stored recording that plays each point."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.corpora.orm import StoredRecording
from app.experiments.contents import read_model
from app.experiments.orm import Experiment, StoredModel
from app.experiments.service import results_of
from app.platform.database import find
from app.platform.refusals import ConflictError, NotFoundError
from app.platform.settings import Settings
from app.platform.web.api import Reply


class SpeakerOnMap(Reply):
    speaker: str | None = Field(examples=["anne"])
    """A model holds no names, so its speaker has none unless their audio is in a corpus here."""
    label: str = Field(examples=["Scottish"])
    x: float = Field(examples=[0.41])
    y: float = Field(examples=[-0.12])
    recording_id: int | None = Field(None, examples=[17])
    """Their longest recording, for `/recordings/{id}/audio`. Null if no corpus here has it."""


class MapPointReply(SpeakerOnMap):
    neighbours: list[int] = Field([], examples=[[4, 9]])
    """On an experiment's map, the nearest other speakers, as indices of `points`."""
    distances: list[float] = Field([], examples=[[0.52, 0.66]])


class MapReply(Reply):
    variance: tuple[float, float] = Field(examples=[[0.38, 0.17]])
    """The share of the speakers' variance along each axis."""
    points: list[MapPointReply]


class Playable(NamedTuple):
    id: int
    speaker: str
    label: str
    fingerprint: str
    seconds: float


def playable_by_fingerprint(
    db: Session, experiment: Experiment, among: Sequence[str] | None = None
) -> dict[str, Playable]:
    """Its corpus's recordings, shortest first. An import's audio may be in any corpus."""
    query = select(*(getattr(StoredRecording, name) for name in Playable._fields))
    if not experiment.imported:
        query = query.filter_by(corpus_id=experiment.corpus_id)
    if among is not None:
        query = query.where(StoredRecording.fingerprint.in_(among))
    order = StoredRecording.seconds, StoredRecording.id
    return {row.fingerprint: Playable(*row) for row in db.execute(query.order_by(*order))}


def identity(recording: Playable | None) -> dict[str, object]:
    """The fields that say who a point on a model's map is."""
    return {"speaker": recording and recording.speaker, "recording_id": recording and recording.id}


def experiment_map(db: Session, settings: Settings, number: int) -> MapReply:
    experiment = find(db, Experiment, number)
    results = results_of(experiment, settings)
    if not results.map:
        raise NotFoundError(f"Experiment {number} tested too few speakers to have a map.")
    stored = playable_by_fingerprint(db, experiment)
    by_name = {(row.speaker, row.label): row for row in stored.values()}

    def recordings(speaker: str, label: str) -> Iterable[Playable]:
        if experiment.imported:  # Here, the same name may be someone else's.
            return (stored[h] for h in results.audio_hashes.get(speaker, ()) if h in stored)
        return filter(None, [by_name.get((speaker, label))])

    def recording_id(speaker: str, label: str) -> int | None:
        ranked = ((r.label == label, r.seconds, r.id) for r in recordings(speaker, label))
        return max(ranked, default=(None,))[-1]

    points = [
        MapPointReply(**dict(point), recording_id=recording_id(point.speaker, point.label))
        for point in results.map.points
    ]
    return MapReply(variance=results.map.variance, points=points)


def model_map(db: Session, settings: Settings, number: int) -> MapReply:
    row = find(db, StoredModel, number)
    if not (model := read_model(settings.data_dir / row.file)):
        raise ConflictError(f"The file of model {number} is missing or damaged.")
    if not model.map:
        raise NotFoundError(f"Model {number} has no map: it has format 1, or too few speakers.")
    stored = playable_by_fingerprint(db, row.experiment)
    points = [
        vars(point) | identity(stored.get(point.fingerprint))
        for point in model.map.points(model.labels)
    ]
    return MapReply.model_validate(
        {"variance": model.map.space.variance.tolist(), "points": points}
    )
