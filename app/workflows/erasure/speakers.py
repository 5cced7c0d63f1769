"""Deleting a corpus or erasing a speaker: all of it, or none."""

from functools import partial

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.comparison.jobs import begin_scoring
from app.comparison.uploads.erasure import erase_from_comparisons
from app.comparison.uploads.row_removal import without_speaker
from app.corpora import uploads
from app.corpora.jobs import clear_cache
from app.corpora.orm import StoredCorpus, StoredRecording, Upload
from app.corpora.service import as_corpus
from app.experiments.erasure import Use, adopt, copy_without, use_of
from app.experiments.orm import Experiment
from app.platform import storage
from app.platform.database import find, lock
from app.platform.jobs.orm import Job
from app.platform.jobs.service import cancel
from app.platform.settings import Settings
from app.studies.orm import Scoring, Study
from app.workflows.erasure.extent import Reach, reach
from app.workflows.erasure.studies import erase_listeners_from_uploads
from app.workflows.ledger import kinds
from app.workflows.ledger.entries import record
from engine.analysis.cache import forget


def delete_corpus(db: Session, settings: Settings, corpus: StoredCorpus) -> None:
    """Uploads and uploaded tables were not made from it, so they lose only its listeners."""
    with storage.erasing(db) as erasure:
        erase_listeners_from_uploads(db, erasure, Study.corpus_id == corpus.id)
        lock(db, corpus)
        found = reach(db, settings, corpus)
        made: list[Experiment | Study] = [*found.experiments, *found.studies]
        for thing in made:
            if thing.job:
                cancel(db, thing.job)
        erasure.remove([corpus.folder, *(thing.folder for thing in made)], even_if_full=True)
        _drop_traces(db, corpus, found)
        db.execute(delete(StoredCorpus).filter_by(id=corpus.id))
    _forget(settings, found)


def erase_speaker(db: Session, settings: Settings, corpus: StoredCorpus, speaker: str) -> Reach:
    """Models that were trained on them stay, and are marked. Experiments under way are stopped.

    Files are copied without them before anything is locked, so that listeners do not wait.
    """
    found = reach(db, settings, corpus, speaker)
    copies: dict[str, tuple[Use, str]] = {}
    with storage.erasing(db) as erasure:

        def copy(experiment: Experiment, folder: str) -> tuple[Use, str]:
            if folder not in copies:
                use = use_of(experiment, settings, found.recordings)
                target = erasure.new_folder("experiments")
                copy_without(experiment, settings, speaker, use, found.unnamed, target)
                copies[folder] = use, storage.relative_path(settings, target)
            return copies[folder]

        for experiment in found.experiments:
            if experiment.folder:
                copy(experiment, experiment.folder)
        tables = erase_from_comparisons(db, erasure, partial(without_speaker, found.recordings))
        lock(db, corpus)
        db.expire_all()
        found, uses = reach(db, settings, corpus, speaker), {}
        for experiment in found.experiments:
            cancel(db, experiment.job)
            lock(db, experiment)
            if old := experiment.folder:
                uses[experiment], new = copy(experiment, old)
                adopt(db, experiment, uses[experiment], new)
                erasure.remove([old])
                _score_afresh(db, experiment)
        _count_in_studies(db, found)
        erasure.remove(path for r in found.recordings for path in (r.file, r.alignment))
        erasure.remove([*(clip.file for clip in found.clips), *_drop_uploads(db, found)])
        _drop_traces(db, corpus, found)
        record(db, kinds.SPEAKER, found.recordings[0])
        db.execute(delete(StoredRecording).filter_by(corpus_id=corpus.id, speaker=speaker))
        corpus.notes = list(map(found.unnamed, corpus.notes))
        remaining = as_corpus(db, corpus, settings)
        corpus.digest, corpus.labels = remaining.digest, list(remaining.labels)
    _forget(settings, found)
    return found.narrowed(uses, tables)


def _score_afresh(db: Session, experiment: Experiment) -> None:
    """A job that is scoring a study's clips would look for the models in the old folder."""
    for scoring in db.scalars(select(Scoring).filter_by(experiment_id=experiment.id)).all():
        if scoring.job.active:
            cancel(db, scoring.job)
            begin_scoring(db, find(db, Study, scoring.study_id), experiment)


def _count_in_studies(db: Session, found: Reach) -> None:
    tested = {clip.study_id for clip in found.clips if clip.role != "practice"}
    for study in found.studies:
        lock(db, study)
        if study.status != "draft" and study.id in tested:
            study.erased_speakers += 1


def _drop_uploads(db: Session, found: Reach) -> list[str]:
    """Returns their folders. The other uploads' findings no longer name the speaker."""
    for upload in found.uploads:
        lock(db, upload)
        cancel(db, upload.job)
        db.delete(upload)
    for upload in uploads.waiting(db):
        if said := upload.findings:
            lines = {kind: list(map(found.unnamed, said[kind])) for kind in ("problems", "notes")}
            upload.findings = said | lines
        if said and not upload.folder:  # No audio is left to show whether this is a namesake.
            speaker, seconds = found.recordings[0].speaker, said.get("speaker_seconds", {})
            others = {name: own for name, own in seconds.items() if name != speaker}
            upload.findings = said | lines | {"speaker_seconds": others}
    return [upload.folder for upload in found.uploads]


def _drop_traces(db: Session, corpus: StoredCorpus, found: Reach) -> None:
    """The findings of the corpus's own upload, and the errors of failed jobs, can name speakers."""
    db.execute(delete(Upload).filter_by(corpus_id=corpus.id))
    for job in db.scalars(select(Job).filter_by(state="failed")).all():
        job.error = job.error and found.unnamed(job.error)
    clear_cache.enqueue(db, digests=sorted({recording.digest for recording in found.recordings}))


def _forget(settings: Settings, found: Reach) -> None:
    with storage.after_commit():
        for recording in found.recordings:
            forget(settings.cache_dir, recording.digest)
