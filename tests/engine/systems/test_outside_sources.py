"""No recipe or uploaded model can make the app open a file, whatever systems are added."""

import re
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal, get_type_hints

from engine.analysis.encoders.encoder import EncoderSettings
from engine.core.stored import CLASSES
from engine.systems.neural.embedding import Embedding
from engine.training.model import Model


@dataclass(frozen=True, kw_only=True)
class Forgetful(Embedding):
    weights: str = "usual/weights"
    lists: tuple[str, ...] = ()
    folder: Path | None = None
    pooling: Literal["mean", "max"] = "mean"


def test_every_free_text_setting_counts_without_the_system_saying_so():
    assert Forgetful(pooling="max", penalty=1).outside_sources() == []
    assert Forgetful(weights="own").outside_sources() == ["own"]
    assert Forgetful(folder=Path("own")).outside_sources() == ["own"]
    assert "own" in Forgetful(lists=("own",)).outside_sources()[0]
    assert Forgetful(encoder=EncoderSettings(model="own")).outside_sources() == ["own"]
    assert not Forgetful(
        encoder=EncoderSettings(model=EncoderSettings.recogniser)
    ).outside_sources()


def test_stored_text_names_a_file_or_network_only_in_the_fields_that_an_import_checks():
    """Before adding a field here, see that it is never opened, or that `checked_model` sees it."""
    checked = {"model", "recogniser"}
    never_opened = {"examples", "fingerprint", "labels", "lexicon", "names", "symbols"}
    never_opened |= {"about", "calibrations", "groups", "held_out", "novelty_limits", "scorers"}
    never_opened |= {"novelty_system", "revision"}
    classes = [entry.cls for entry in CLASSES.values() if entry.cls.__module__.startswith("engine")]
    holding_text = {
        field.name
        for cls in classes
        for field in fields(cls)
        if field.init and re.search(r"\b(str|Path)\b", str(get_type_hints(cls)[field.name]))
    }
    assert Model in classes and holding_text == checked | never_opened
