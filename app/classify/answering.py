"""Decode an upload and classify it. This runs in the analysis process or in the worker."""

import io
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from app.platform.refusals import ConflictError
from app.platform.settings import DEMO_CORPUS, Settings
from engine.core.errors import IsoglossError

if TYPE_CHECKING:
    from engine.training.model import Model

WAITING_SECONDS = 600
"""The longest audio that is classified while the caller waits."""
QUEUED_SECONDS = 3600


@dataclass(frozen=True)
class ClassifyOptions:
    """All of a request but its audio. A queued job stores it as question.json."""

    file: str
    model_id: int
    model_file: str
    transcript: str | None
    labels: list[str] | None
    mark: dict[str, Any] = field(default_factory=dict)
    """The model's erasure mark, to include in the answer."""
    explain: bool = True
    map: bool = False
    """Whether to give the nearest speakers, whom a caller might pass on unawares."""
    model_name: str | None = None
    accuracy: float | None = None
    """The accuracy that the model's experiment measured, if it has one."""


def answer(
    settings: Settings, options: ClassifyOptions, source: bytes | Path, max_seconds: float
) -> dict[str, Any]:
    """Neither the audio nor anything computed from it is written to disk."""
    from engine.formats.audio.decoding import decode

    readable = source if isinstance(source, Path) else io.BytesIO(source)
    audio = decode(readable, name=options.file, max_seconds=max_seconds)
    try:
        model = _load(settings.data_dir / options.model_file)
    except IsoglossError as error:
        raise ConflictError(f"Model {options.model_id} cannot be used. {error}") from None
    if not options.map:
        model = replace(model, map=None)
    try:
        classification = model.classify(
            audio,
            runtime=settings.runtime(cache=False),
            transcript=options.transcript,
            labels=options.labels,
            explain=options.explain,
            name=options.model_name,
        )
    except IsoglossError as error:
        raise IsoglossError(f"{options.file}: {error}") from None
    if options.accuracy is not None:
        classification = replace(classification, held_out_accuracy=options.accuracy)
    about = {"file": options.file, "model": options.model_id, "seconds": audio.seconds}
    return about | options.mark | classification.to_json()


def warm_up(settings: Settings, model_file: str) -> None:
    """Load a model and compile the front end, so that the first caller need not wait for that."""
    options = ClassifyOptions("", 0, model_file, None, None, explain=False, map=True)
    answer(settings, options, min(DEMO_CORPUS.parent.glob("audio/*")), WAITING_SECONDS)


@lru_cache(maxsize=2)
def _load(path: Path) -> "Model":
    """Caching by path is safe: a model's file never changes, and its path is never reused."""
    from engine.training.model import Model

    return Model.load(path)
