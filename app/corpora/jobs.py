"""Checking an upload, importing it, and clearing the cache after an erasure."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from app.corpora.balance import balance
from app.corpora.importing import import_corpus
from app.corpora.orm import StoredCorpus, Upload
from app.corpora.unpacking import unpack
from app.corpora.upload_preview import Offer
from app.platform import storage
from app.platform.database import find, lock
from app.platform.jobs.service import CancelledError, JobContext, job_kind
from app.platform.rewording import without_options
from engine.analysis.cache import forget
from engine.core.errors import IsoglossError
from engine.core.progress import part_of
from engine.corpus.manifest_options import ManifestOptions
from engine.formats.tables.table import TableError

if TYPE_CHECKING:
    from engine.corpus.check import CorpusCheck

ARCHIVE = "corpus.zip"
DIGESTS = "digests.txt"
"""Of the audio that any check has read, by which an erasure finds an upload."""
UNPACKED = "corpus"
_MOST_PROBLEMS = 1000


@job_kind("check-upload")
def check_upload(work: JobContext, upload_id: int, keep_files: bool = False) -> None:
    from engine.corpus.check import CorpusCheck

    db, settings = work.db, work.settings
    upload = find(db, Upload, upload_id)
    db.commit()
    try:
        _unpack_once(work, upload.folder)
    except IsoglossError as error:
        check, keep_files = CorpusCheck((), (str(error),)), False
    else:
        check = _check(work, settings.data_dir / upload.folder, upload.options)
    lock(db, upload)
    upload.findings = check.to_json() | {
        "problem_count": len(check.problems),
        "problems": list(check.problems[:_MOST_PROBLEMS]),
        "balance": balance(check.recordings),
    }
    work.finish()
    spent = None
    if check.problems and not keep_files:
        spent, upload.folder, upload.choices = upload.folder, "", None
    storage.commit_and_remove(db, settings, [spent])


def _unpack_once(work: JobContext, folder: str) -> None:
    """The zip is removed only when all its files are there."""
    settings, unpacked = work.settings, f"{folder}/{UNPACKED}"
    archive = settings.data_dir / folder / ARCHIVE
    if not archive.exists() and (settings.data_dir / unpacked).exists():
        return
    storage.remove(settings, unpacked)  # From a run that was stopped.
    try:
        unpack(
            archive,
            settings.data_dir / unpacked,
            max_mb=settings.max_unpacked_mb,
            progress=part_of(work.progress, 0, 2),
        )
    except (CancelledError, OSError):  # It was discarded, or there is no room for it.
        storage.remove(settings, unpacked)
        raise
    archive.unlink()


def _check(work: JobContext, folder: Path, options: ManifestOptions) -> "CorpusCheck":
    """The preview is saved first, for a researcher who stops a long check to take fewer rows."""
    from engine.corpus.check import check_manifest
    from engine.corpus.manifest import preview_corpus

    offer = Offer.load(folder)
    with suppress(TableError):  # The check reports it, and any earlier preview is still of use.
        offer.preview = preview_corpus(folder / UNPACKED, options=options, confined=True)
    offer.save(folder)
    progress = part_of(work.progress, 1, 2)
    check = check_manifest(folder / UNPACKED, options=options, confined=True, progress=progress)
    offer.tiers = list(dict.fromkeys([*offer.tiers, *check.tiers]))
    offer.save(folder)
    with (folder / DIGESTS).open("a") as digests:
        digests.writelines(f"\n{recording.digest}" for recording in check.recordings)
    return check


@job_kind("import-upload")
def import_upload(work: JobContext, upload_id: int) -> None:
    from engine.corpus.check import load_corpus

    db, settings = work.db, work.settings
    upload = find(db, Upload, upload_id)
    db.commit()

    def adopt(corpus: StoredCorpus) -> None:
        lock(db, upload)
        upload.corpus_id, upload.folder = corpus.id, ""
        work.finish()

    unpacked = settings.data_dir / upload.folder / UNPACKED
    progress = part_of(work.progress, 0, 2)
    corpus = load_corpus(unpacked, options=upload.options, confined=True, progress=progress)
    corpus = replace(corpus, notes=tuple(map(without_options, corpus.notes)))
    with storage.removing(settings, [upload.folder]):
        progress = part_of(work.progress, 1, 2)
        import_corpus(db, settings, corpus, upload.name, progress=progress, before_commit=adopt)


@job_kind("clear-cache", lane="long")
def clear_cache(work: JobContext, digests: list[str]) -> None:
    """It waits behind any experiment, which may have cached something more before it stopped."""
    for digest in digests:
        forget(work.settings.cache_dir, digest)
    work.finish().arguments = {}
    work.db.commit()
