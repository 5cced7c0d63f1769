"""Check a model file that was made elsewhere, before the app stores or runs it."""

from dataclasses import fields, is_dataclass
from pathlib import Path

from pydantic import BaseModel, Field

from engine.analysis.encoders.encoder import EncoderSettings
from engine.analysis.phones.alignment import PhoneSettings
from engine.core.errors import IsoglossError
from engine.training.model import Model

_DEFAULT_SOURCES = ("", EncoderSettings.model, EncoderSettings.recogniser, PhoneSettings.ctc)
_SOURCE_FIELDS = ("model", "recogniser")
"""The fields in which a model's parts name a pretrained network, by its folder or hub name."""


class _EncoderFacts(BaseModel):
    model: str


class _SystemFacts(BaseModel):
    encoder: _EncoderFacts = _EncoderFacts(model="")


class _RecipeFacts(BaseModel):
    name: str
    systems: dict[str, _SystemFacts]


class _ModelFacts(BaseModel):
    """What the app reads from a model, whose file may hold any values at all."""

    labels: list[str] = Field(min_length=2)
    best: str = Field(pattern=r"^[^\x00]+$")
    synthetic: bool
    recipe: _RecipeFacts
    seed: int
    traits: dict[str, dict[str, bool]]
    notes: list[str]
    left_out: dict[str, str]
    erasure_mark: str = ""


def checked_model(path: Path, name: str, *, uploaded: bool) -> Model:
    """Messages call the file `name`. Like a recipe, an upload may use only default networks."""
    try:
        model = Model.load(path)
        stored = {"labels": model.labels, "best": model.best, "synthetic": model.synthetic}
        facts = _ModelFacts.model_validate(model.about | stored)
        hashes = model.heard_audio, model.heard_speakers
        if facts.traits.keys() != model.scorers.keys() or any(h.dtype != "<i8" for h in hashes):
            raise ValueError("its parts do not agree")
    except IsoglossError as error:
        raise IsoglossError(str(error).replace(path.name, name)) from None
    except (AttributeError, StopIteration, TypeError, ValueError):
        raise IsoglossError(f"{name} is not a model that Isogloss wrote.") from None
    if uploaded and (sources := _outside_sources(model)):
        raise IsoglossError(
            f"{name} names files or models of its own ({', '.join(sorted(sources))}), which an "
            "upload may not do. Import it on the server, with `isogloss model import` or "
            "`isogloss experiment import`."
        )
    return model


def _outside_sources(model: Model) -> set[str]:
    """Search the objects that will run. The recipe that the file records could say anything."""
    sources, seen = set(), set()
    pending: list[object] = [model]
    while pending:
        if id(part := pending.pop()) in seen:
            continue
        seen.add(id(part))
        if isinstance(part, dict | tuple):
            pending += part.values() if isinstance(part, dict) else part
        elif is_dataclass(part):
            for field in fields(part):
                pending.append(value := getattr(part, field.name, None))
                if field.name in _SOURCE_FIELDS and not is_dataclass(value):
                    sources.add(value[:200] if isinstance(value, str) else type(value).__name__)
    return sources.difference(_DEFAULT_SOURCES)
