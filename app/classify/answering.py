"""From an upload to an answer. This runs beside the web process or in the worker."""

import io
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from app.platform.refusals import ConflictError
from app.platform.resources import DEMO_CORPUS
from app.platform.settings import Settings
from engine.core.errors import IsoglossError

if TYPE_CHECKING:
    from engine.training.model import Model

WAITING_SECONDS = 600
"""The longest audio that is classified while the caller waits."""
QUEUED_SECONDS = 3600


@dataclass(frozen=True)
class Question:
    """What is asked about some audio."""

    file: str
    model_id: int
    model_file: str
    transcript: str | None
    labels: list[str] | None
    mark: dict[str, Any] = field(default_factory=dict)
    """Of the model's erased speakers, which goes into the answer."""


def answer(
    settings: Settings, question: Question, source: bytes | Path, max_seconds: float
) -> dict[str, Any]:
    """Nothing of the audio, or computed from it, is written anywhere."""
    from engine.formats.audio.decoding import decode

    readable = source if isinstance(source, Path) else io.BytesIO(source)
    audio = decode(readable, name=question.file, max_seconds=max_seconds)
    try:
        model = _load(settings.data_dir / question.model_file)
    except IsoglossError as error:
        raise ConflictError(f"Model {question.model_id} cannot be used. {error}") from None
    try:
        found = model.classify(
            audio,
            runtime=settings.runtime(cache=False),
            transcript=question.transcript,
            labels=question.labels,
        )
    except IsoglossError as error:
        raise IsoglossError(f"{question.file}: {error}") from None
    about = {"file": question.file, "model": question.model_id, "seconds": audio.seconds}
    return about | question.mark | found.to_json()


def warm_up(settings: Settings, model_file: str) -> None:
    """Load a model and compile the front end, so that the first caller need not wait for that."""
    question = Question("", 0, model_file, None, None)
    answer(settings, question, min(DEMO_CORPUS.parent.glob("audio/*")), WAITING_SECONDS)


@lru_cache(maxsize=2)
def _load(path: Path) -> "Model":
    """A model's file never changes, and its path is never used again."""
    from engine.training.model import Model

    return Model.load(path)
