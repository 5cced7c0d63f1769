"""The jobs that check an upload, import it, and clear the cache after an erasure."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pydantic import BaseModel, ValidationError

from app.corpora.importing import import_corpus
from app.corpora.orm import StoredCorpus, Upload
from app.corpora.service import label_balance
from app.corpora.unpacking import unpack
from app.platform import storage
from app.platform.database import find, lock
from app.platform.jobs.service import CancelledError, JobContext, job_kind
from app.platform.rewording import without_options
from engine.analysis.cache import forget
from engine.core.errors import IsoglossError
from engine.core.files import read_if_present
from engine.core.progress import part_of
from engine.corpus.manifest_options import ManifestOptions
from engine.formats.tables.table import TableError
from engine.formats.tables.view import TablePreview

if TYPE_CHECKING:
    from engine.corpus.check import CorpusCheck

ARCHIVE = "corpus.zip"
DIGESTS = "digests.txt"
"""Lists the hashes of all the audio that a check has read, so that an erasure can find it."""
UNPACKED = "corpus"
_PREVIEW = "offer.json"
_CHECK_CACHE = "cache"
"""Saves decoding the audio again for each check and for the import. It goes with the upload."""
_MAX_PROBLEMS = 1000


class UploadPreview(BaseModel):
    """The table and tiers of an upload, from which the researcher chooses how it is read.

    It quotes the corpus, so it is stored among the upload's files and is deleted with them.
    """

    preview: TablePreview | None = None
    """None for a corpus that has no table."""
    tiers: list[str] = []

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Empty if the upload has not been read yet, or was read by an earlier release."""
        try:
            return cls.model_validate_json(read_if_present(folder / _PREVIEW) or b"")
        except ValidationError:
            return cls()

    def save(self, folder: Path) -> None:
        (folder / _PREVIEW).write_text(self.model_dump_json(), "utf-8")


@job_kind("check-upload")
def check_upload(job: JobContext, upload_id: int, keep_files: bool = False) -> None:
    from engine.corpus.check import CorpusCheck

    db, settings = job.db, job.settings
    upload = find(db, Upload, upload_id)
    db.commit()
    try:
        _unpack_once(job, upload.folder)
    except IsoglossError as error:
        check, keep_files = CorpusCheck((), (str(error),)), False
    else:
        check = _check(job, settings.data_dir / upload.folder, upload.options)
    lock(db, upload)
    upload.findings = check.to_json() | {
        "problem_count": len(check.problems),
        "problems": list(check.problems[:_MAX_PROBLEMS]),
        "balance": label_balance(check.recordings),
    }
    job.finish()
    to_remove = None
    if check.problems and not keep_files:
        to_remove, upload.folder, upload.choices = upload.folder, "", None
    storage.commit_and_remove(db, settings, [to_remove])


def _unpack_once(job: JobContext, folder: str) -> None:
    """Unpack the zip unless that has been done. The zip is deleted only after it succeeds."""
    settings, unpacked = job.settings, f"{folder}/{UNPACKED}"
    archive = settings.data_dir / folder / ARCHIVE
    if not archive.exists() and (settings.data_dir / unpacked).exists():
        return
    storage.remove(settings, unpacked)  # Left by an interrupted run.
    try:
        unpack(
            archive,
            settings.data_dir / unpacked,
            max_mb=settings.max_unpacked_mb,
            progress=part_of(job.progress, 0, 2),
        )
    except (CancelledError, OSError):  # The upload was discarded, or the disk is full.
        storage.remove(settings, unpacked)
        raise
    archive.unlink()


def _check(job: JobContext, folder: Path, options: ManifestOptions) -> "CorpusCheck":
    """Check the corpus. The preview is saved first, in case the researcher stops a long check."""
    from engine.corpus.check import check_manifest
    from engine.corpus.manifest import preview_corpus

    upload_preview = UploadPreview.load(folder)
    with suppress(TableError):  # The check will report this. An earlier preview is kept.
        upload_preview.preview = preview_corpus(folder / UNPACKED, options=options, confined=True)
    upload_preview.save(folder)
    progress = part_of(job.progress, 1, 2)
    check = check_manifest(
        folder / UNPACKED,
        options=options,
        confined=True,
        cache=folder / _CHECK_CACHE,
        progress=progress,
    )
    upload_preview.tiers = list(dict.fromkeys([*upload_preview.tiers, *check.tiers]))
    upload_preview.save(folder)
    with (folder / DIGESTS).open("a") as digests:
        digests.writelines(f"\n{recording.digest}" for recording in check.recordings)
    return check


@job_kind("import-upload")
def import_upload(job: JobContext, upload_id: int) -> None:
    from engine.corpus.check import load_corpus

    db, settings = job.db, job.settings
    upload = find(db, Upload, upload_id)
    db.commit()

    def link_upload(corpus: StoredCorpus) -> None:
        lock(db, upload)
        upload.corpus_id, upload.folder = corpus.id, ""
        job.finish()

    folder, progress = settings.data_dir / upload.folder, part_of(job.progress, 0, 2)
    corpus = load_corpus(
        folder / UNPACKED,
        options=upload.options,
        confined=True,
        cache=folder / _CHECK_CACHE,
        progress=progress,
    )
    corpus = replace(corpus, notes=tuple(map(without_options, corpus.notes)))
    with storage.removing(settings, [upload.folder]):
        progress = part_of(job.progress, 1, 2)
        import_corpus(
            db, settings, corpus, upload.name, progress=progress, before_commit=link_upload
        )


@job_kind("clear-cache", lane="long")
def clear_cache(job: JobContext, digests: list[str]) -> None:
    """Runs in the long lane, after any cancelled experiment that may still be filling the cache."""
    for digest in digests:
        forget(job.settings.cache_dir, digest)
    job.finish().arguments = {}
    job.db.commit()
