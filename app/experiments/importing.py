"""Import a model file, or an experiment's folder or zip, that was made outside the app.

Either is stored as an experiment with no corpus, so that scoring a study, erasure and backup treat
it like any other. Only the files that Isogloss reads are copied, and it is the copies that are
checked. A refusal leaves nothing behind.
"""

import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sqlalchemy.orm import Session

from app.corpora.unpacking import unpack
from app.experiments.contents import is_incomplete
from app.experiments.import_checks import checked_model
from app.experiments.jobs import store_model, store_results
from app.experiments.orm import FINAL_MODEL, Experiment
from app.platform import storage
from app.platform.database import MAX_ID, now
from app.platform.jobs.orm import Job
from app.platform.settings import Settings
from engine.core.errors import IsoglossError
from engine.core.fingerprints import as_hex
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

_MAX_UPLOADED_MB = {RESULTS_FILE: 50, SCORES_FILE: 200}


def import_model(db: Session, settings: Settings, file: Path, name: str, uploaded: bool) -> int:
    """Return the new experiment's id. Its `model` is unpublished."""
    with storage.new_folder(settings, "experiments") as folder:
        shutil.copyfile(file, folder / FINAL_MODEL)
        model = checked_model(folder / FINAL_MODEL, file.name, uploaded=uploaded)
        storage.sync_folder(folder)
        about, hashes = model.about, {FINAL_MODEL: as_hex(model.heard_audio)}
        experiment = _new_experiment(name, about)
        experiment.folder = storage.relative_path(settings, folder)
        experiment.audio_hashes, experiment.imported_synthetic = hashes, model.synthetic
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
            for file in {model.file for model in results.models}:
                if not (original / file).is_file():
                    raise IsoglossError(f"The experiment's {file} is missing. Include every file.")
                (folder / file).parent.mkdir(exist_ok=True)
                shutil.copyfile(original / file, folder / file)
                model = checked_model(folder / file, file, uploaded=uploaded)
                if list(model.labels) != results.labels or model.best != results.best:
                    raise IsoglossError(f"{file} belongs to a different experiment.")
                hashes[file] = as_hex(model.heard_audio)
        storage.sync_folder(folder)
        experiment = _new_experiment(name, dict(results))
        experiment.audio_hashes = hashes
        experiment.imported_synthetic = results.corpus.synthetic
        store_results(experiment, results, storage.relative_path(settings, folder))
        db.add(experiment)
        db.commit()
    return experiment.id


def _new_experiment(name: str, about: Mapping[str, Any]) -> Experiment:
    """`about` is a model's, or the results. Any erasure mark in it gives the erased speakers."""

    def count(noun: str) -> int:
        match = re.search(rf"\b(\d[\d,]{{0,6}}) {noun}", about.get("erasure_mark", ""))
        return int(match[1].replace(",", "")) if match else 0

    return Experiment(
        name=name,
        recipe="".join(filter(str.isprintable, str(about["recipe"].get("name")))),
        seed=about["seed"] if 0 <= about["seed"] <= MAX_ID else 0,  # The files keep any seed.
        job=Job(kind="import", lane="short", arguments={}, state="done", finished_at=now()),
        erased_speakers=count("speaker"),
        erased_test_speakers=count("test speaker"),
    )


@contextmanager
def _opened(settings: Settings, source: Path, room: Path, uploaded: bool) -> Iterator[Path]:
    """The folder that holds results.json. A zip is unpacked under `room` for the block."""
    if source.is_dir():
        yield source
        return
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
