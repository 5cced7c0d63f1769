"""Deletes a corpus or erases a speaker, completely or not at all."""

from functools import partial

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.classify.jobs import forget_neighbours
from app.comparison.jobs import begin_scoring
from app.comparison.uploads.erasure import erase_from_comparisons
from app.comparison.uploads.row_removal import without_speaker
from app.corpora import uploads
from app.corpora.jobs import clear_cache
from app.corpora.orm import StoredCorpus, StoredRecording, Upload
from app.corpora.service import as_corpus
from app.experiments.erasure import SpeakerUse, adopt_copy, copy_without, use_of
from app.experiments.orm import Experiment
from app.platform import storage
from app.platform.database import find, lock
from app.platform.jobs.orm import Job
from app.platform.jobs.service import cancel
from app.platform.settings import Settings
from app.studies.listeners.tally import mark_for_recount
from app.studies.orm import Scoring, Study
from app.studies.plan import TEST_ROLES
from app.workflows.erasure.extent import ErasureExtent, find_extent
from app.workflows.erasure.studies import erase_listeners_from_uploads
from app.workflows.erasure.voices import BabbleRemaker, forget_names
from app.workflows.ledger import kinds
from app.workflows.ledger.entries import record
from engine.analysis.cache import forget


def delete_corpus(db: Session, settings: Settings, corpus: StoredCorpus) -> None:
    """Delete a corpus with its experiments and studies, and any imports that share its audio.

    Uploads and uploaded comparisons were not made from it, so they lose only its studies'
    listeners.
    """
    with storage.erasing(db) as erasure:
        erase_listeners_from_uploads(db, erasure, Study.corpus_id == corpus.id)
        lock(db, corpus)
        extent = find_extent(db, settings, corpus)
        for experiment in extent.experiments:
            if experiment.imported:
                lock(db, experiment)  # An erasure in another corpus may be moving its folder.
        owners: list[Experiment | Study] = [*extent.experiments, *extent.studies]
        for owner in owners:
            if owner.job:
                cancel(db, owner.job)
        erasure.remove([corpus.folder, *(owner.folder for owner in owners)], even_if_full=True)
        _remove_traces(db, corpus, extent)
        imports = [experiment.id for experiment in extent.experiments if experiment.imported]
        db.execute(delete(Experiment).where(Experiment.id.in_(imports)))
        db.execute(delete(StoredCorpus).filter_by(id=corpus.id))
    _clear_cached_features(settings, extent)


def erase_speaker(
    db: Session, settings: Settings, corpus: StoredCorpus, speaker: str
) -> ErasureExtent:
    """Erase a speaker. Models trained on them are kept but marked, and running experiments stop.

    Files are copied without the speaker before any row is locked, so that listeners do not wait.
    """
    extent = find_extent(db, settings, corpus, speaker)
    copies: dict[str, tuple[SpeakerUse, str]] = {}
    with storage.erasing(db) as erasure:

        def copy(experiment: Experiment, folder: str) -> tuple[SpeakerUse, str]:
            if folder not in copies:
                use = use_of(experiment, settings, extent.recordings)
                target = erasure.new_folder("experiments")
                copy_without(experiment, settings, extent.recordings, use, target)
                copies[folder] = use, storage.relative_path(settings, target)
            return copies[folder]

        for experiment in extent.experiments:
            if experiment.folder:
                copy(experiment, experiment.folder)
        babble = BabbleRemaker(db, settings, erasure, extent.recordings)
        babble.prepare()
        affected = erase_from_comparisons(db, erasure, partial(without_speaker, extent.recordings))
        lock(db, corpus)
        db.expire_all()
        extent, uses = find_extent(db, settings, corpus, speaker), {}
        for experiment in extent.experiments:
            cancel(db, experiment.job)
            lock(db, experiment)
            if old := experiment.folder:
                uses[experiment], new = copy(experiment, old)
                adopt_copy(db, experiment, uses[experiment], new)
                erasure.remove([old])
                _restart_scoring(db, experiment)
        _count_in_studies(db, extent)
        babble.switch()
        forget_names(db, extent.recordings)
        erasure.remove(path for row in extent.recordings for path in (row.file, row.alignment))
        erasure.remove([*(clip.file for clip in extent.clips), *_discard_uploads(db, extent)])
        _remove_traces(db, corpus, extent)
        record(db, kinds.SPEAKER, extent.recordings[0])
        db.execute(delete(StoredRecording).filter_by(corpus_id=corpus.id, speaker=speaker))
        for study in extent.studies:
            mark_for_recount(db.connection(), study.id)
        corpus.notes = list(map(extent.redact, corpus.notes))
        remaining = as_corpus(db, corpus, settings)
        corpus.digest, corpus.labels = remaining.digest, list(remaining.labels)
    _clear_cached_features(settings, extent)
    return extent.narrow(uses, affected)


def _restart_scoring(db: Session, experiment: Experiment) -> None:
    """Restart any job that is scoring clips, since it would read models from the old folder."""
    for scoring in db.scalars(select(Scoring).filter_by(experiment_id=experiment.id)).all():
        if scoring.job.active:
            cancel(db, scoring.job)
            begin_scoring(db, find(db, Study, scoring.study_id), experiment)


def _count_in_studies(db: Session, extent: ErasureExtent) -> None:
    tested = {clip.study_id for clip in extent.clips if clip.role in TEST_ROLES}
    for study in extent.studies:
        lock(db, study)
        if study.status != "draft" and study.id in tested:
            study.erased_speakers += 1


def _discard_uploads(db: Session, extent: ErasureExtent) -> list[str]:
    """Delete uploads that hold the audio, and return their folders. Redact the others' findings."""
    for upload in extent.uploads:
        lock(db, upload)
        cancel(db, upload.job)
        db.delete(upload)
    for upload in uploads.waiting(db):
        if findings := dict(upload.findings or {}):
            for kind in ("problems", "notes"):
                findings[kind] = list(map(extent.redact, findings[kind]))
            if not upload.folder:  # Without audio, a namesake is erased too.
                findings["speaker_seconds"] = dict(findings.get("speaker_seconds", {}))
                findings["speaker_seconds"].pop(extent.recordings[0].speaker, None)
            upload.findings = findings
    return [upload.folder for upload in extent.uploads]


def _remove_traces(db: Session, corpus: StoredCorpus, extent: ErasureExtent) -> None:
    """Remove speakers' names from the corpus's upload and from jobs, and clear the cache."""
    forget_neighbours(db, extent.experiments)
    db.execute(delete(Upload).filter_by(corpus_id=corpus.id))
    for job in db.scalars(select(Job).filter_by(state="failed")).all():
        job.error = job.error and extent.redact(job.error)
    clear_cache.enqueue(db, digests=sorted({recording.digest for recording in extent.recordings}))


def _clear_cached_features(settings: Settings, extent: ErasureExtent) -> None:
    with storage.after_commit():
        for recording in extent.recordings:
            forget(settings.cache_dir, recording.digest)
