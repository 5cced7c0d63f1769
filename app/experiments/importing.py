"""Import a model file, or an experiment's folder or zip, that was made outside the app.

Either is stored as an experiment with no corpus, so that scoring a study, erasure and backup treat
it like any other. Only the files that Isogloss reads are copied, and it is the copies that are
checked. A refusal leaves nothing behind.
"""

import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from app.corpora.unpacking import unpack
from app.experiments.contents import is_incomplete
from app.experiments.jobs import store_model, store_results
from app.experiments.orm import FINAL_MODEL, Experiment
from app.platform import storage
from app.platform.database import MAX_ID, now
from app.platform.jobs.orm import Job
from app.platform.settings import Settings
from engine.analysis.encoders.encoder import EncoderSettings
from engine.analysis.phones.alignment import PhoneSettings
from engine.core.errors import IsoglossError
from engine.core.fingerprints import as_hex, fingerprints
from engine.experiments.folder import (
    RESULTS_FILE,
    SCORES_FILE,
    DamagedResultsError,
    read_results,
    read_score_table,
    write_evaluation,
)
from engine.experiments.results import Evaluation
from engine.reports.experiment.report import report_body
from engine.training.model import Model

_MAX_UPLOADED_MB = {RESULTS_FILE: 50, SCORES_FILE: 200}
_DEFAULT_SOURCES = ("", EncoderSettings.model, EncoderSettings.recogniser, PhoneSettings.ctc)
_SOURCE_FIELDS = ("model", "recogniser")
"""The fields in which a model's parts name a pretrained network, by its folder or hub name."""


def import_model(db: Session, settings: Settings, file: Path, name: str, uploaded: bool) -> int:
    """Return the new experiment's id. Its `model` is unpublished."""
    if file.is_dir() or _is_zip(file):
        raise IsoglossError(
            "A model is the one file that `isogloss train` wrote, not a folder or a zip. If this "
            "came from `isogloss evaluate`, import it as an experiment."
        )
    with storage.new_folder(settings, "experiments") as folder:
        shutil.copyfile(file, folder / FINAL_MODEL)
        model = _checked_model(folder / FINAL_MODEL, file.name, uploaded=uploaded)
        storage.sync_folder(folder)
        hashes = {FINAL_MODEL: _heard_by(model)}
        experiment = _new_experiment(name, model.about, hashes, synthetic=model.synthetic)
        experiment.folder = storage.relative_path(settings, folder)
        db.add(experiment)
        db.flush()
        store_model(db, experiment, model)
        db.commit()
    return experiment.id


def import_experiment(
    db: Session, settings: Settings, source: Path, name: str, uploaded: bool
) -> int:
    """`source` is the folder that `isogloss evaluate` wrote, or a zip of it. Return the new id."""
    with storage.new_folder(settings, "experiments") as folder:
        with _opened(settings, source, folder, uploaded) as original:
            results, _ = evaluation = _checked_evaluation(original, uploaded)
            write_evaluation(evaluation, folder)
            hashes = {RESULTS_FILE: [h for some in results.audio_hashes.values() for h in some]}
            for file, held_out in {fold.file: fold.speakers for fold in results.models}.items():
                if not (original / file).is_file():
                    raise IsoglossError(f"The experiment's {file} is missing. Include every file.")
                (folder / file).parent.mkdir(exist_ok=True)
                shutil.copyfile(original / file, folder / file)
                model = _checked_model(folder / file, file, uploaded=uploaded)
                heard_them = np.isin(fingerprints(held_out), model.heard_speakers).any()
                if heard_them or list(model.labels) != results.labels or model.best != results.best:
                    raise IsoglossError(f"{file} belongs to a different experiment or fold.")
                hashes[file] = _heard_by(model)
        storage.sync_folder(folder)
        experiment = _new_experiment(
            name, dict(results), hashes, synthetic=results.corpus.synthetic
        )
        store_results(experiment, results, storage.relative_path(settings, folder))
        db.add(experiment)
        db.commit()
    return experiment.id


def _new_experiment(
    name: str, about: Mapping[str, Any], hashes: dict[str, list[str]], *, synthetic: bool
) -> Experiment:
    """`about` is a model's, or the results. Any erasure mark in it gives the erased speakers."""

    def count(noun: str) -> int:
        match = re.search(rf"\b(\d[\d,]{{0,6}}) {noun}", about.get("erasure_mark", ""))
        return int(match[1].replace(",", "")) if match else 0

    return Experiment(
        name=name,
        recipe="".join(filter(str.isprintable, str(about["recipe"].get("name")))),
        seed=about["seed"] if 0 <= about["seed"] <= MAX_ID else 0,  # The files keep any seed.
        job=Job(kind="import", lane="short", arguments={}, state="done", finished_at=now()),
        audio_hashes=hashes,
        imported_synthetic=synthetic,
        erased_speakers=count("speaker"),
        erased_test_speakers=count("test speaker"),
    )


@contextmanager
def _opened(settings: Settings, source: Path, room: Path, uploaded: bool) -> Iterator[Path]:
    """The folder that holds results.json. A zip is unpacked under `room` for the block."""
    if source.is_dir():
        yield source
        return
    if not _is_zip(source):
        raise IsoglossError(
            "This is not a zip file. An experiment is the folder that `isogloss evaluate` wrote, "
            "or a zip of it. Import a file from `isogloss train` as a model."
        )
    with TemporaryDirectory(dir=room) as temporary:
        limit = settings.max_upload_mb if uploaded else settings.max_unpacked_mb
        unpack(source, unpacked := Path(temporary, "zip"), max_mb=limit)
        matches = list(unpacked.rglob(RESULTS_FILE))
        if len(matches) != 1:
            raise IsoglossError(
                f"The zip holds {len(matches) or 'no'} {RESULTS_FILE}. Zip one folder that "
                "`isogloss evaluate` wrote."
            )
        yield matches[0].parent


def _is_zip(path: Path) -> bool:
    if not path.is_file():
        raise IsoglossError(f"There is no file or folder at {path}.")
    with path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04"


def _checked_evaluation(folder: Path, uploaded: bool) -> Evaluation:
    for name, limit in _MAX_UPLOADED_MB.items():
        if uploaded and (folder / name).exists() and (folder / name).stat().st_size > limit * 2**20:
            raise IsoglossError(f"{name} is larger than the limit of {limit} MB.")
    results, scores = read_results(folder), read_score_table(folder)
    try:
        report_body(results)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise DamagedResultsError(RESULTS_FILE) from error
    if (
        scores.labels != results.labels
        or any(row.system not in results.systems for row in scores.rows)
        or is_incomplete(scores, results, erased_from=bool(results.erasure_mark))
    ):
        raise IsoglossError(f"{SCORES_FILE} is incomplete, or belongs to a different experiment.")
    return Evaluation(results, scores)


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


def _heard_by(model: Model) -> list[str]:
    return [*as_hex(model.heard_audio), *as_hex(model.heard_speakers)]


def _checked_model(path: Path, name: str, *, uploaded: bool) -> Model:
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
