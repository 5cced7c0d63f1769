"""Checking an upload, importing it, and clearing the cache after an erasure."""

from app import folders
from app.corpora.balance import balance
from app.corpora.importing import import_corpus
from app.corpora.tables import StoredCorpus, Upload
from app.corpora.unpacking import unpack
from app.database import find, lock
from app.jobs.service import CancelledError, Work, task
from engine.cache import forget
from engine.errors import IsoglossError
from engine.progress import part_of

ARCHIVE = "corpus.zip"
DIGESTS = "digests.txt"
"""Of the audio that was checked, by which an erasure finds an upload."""
UNPACKED = "corpus"
_MOST_PROBLEMS = 1000


@task("check-upload")
def check_upload(work: Work, upload_id: int) -> None:
    from engine.corpus.check import CorpusCheck, check_manifest

    db, settings = work.db, work.settings
    upload = find(db, Upload, upload_id)
    db.commit()
    folder = settings.data_dir / upload.folder
    folders.remove(settings, f"{upload.folder}/{UNPACKED}")  # From a run that was stopped.
    try:
        unpack(
            folder / ARCHIVE,
            folder / UNPACKED,
            max_mb=settings.max_unpacked_mb,
            progress=part_of(work.progress, 0, 2),
        )
    except IsoglossError as error:
        check = CorpusCheck((), (str(error),))
    except (CancelledError, OSError):  # It was discarded, or there is no room for it.
        folders.remove(settings, f"{upload.folder}/{UNPACKED}")
        raise
    else:
        progress = part_of(work.progress, 1, 2)
        check = check_manifest(folder / UNPACKED, confined=True, progress=progress)
        (folder / DIGESTS).write_text("\n".join(r.digest for r in check.recordings))
    lock(db, upload)
    upload.findings = check.to_json() | {
        "problem_count": len(check.problems),
        "problems": list(check.problems[:_MOST_PROBLEMS]),
        "balance": balance(check.recordings),
    }
    work.finish()
    spent = f"{upload.folder}/{ARCHIVE}"
    if check.problems:
        spent, upload.folder = upload.folder, ""
    folders.commit_and_remove(db, settings, [spent])


@task("import-upload")
def import_upload(work: Work, upload_id: int) -> None:
    from engine.corpus.check import load_corpus

    db, settings = work.db, work.settings
    upload = find(db, Upload, upload_id)
    db.commit()

    def adopt(corpus: StoredCorpus) -> None:
        lock(db, upload)
        upload.corpus_id, upload.folder = corpus.id, ""
        work.finish()

    unpacked = settings.data_dir / upload.folder / UNPACKED
    corpus = load_corpus(unpacked, confined=True, progress=part_of(work.progress, 0, 2))
    with folders.removing(settings, [upload.folder]):
        progress = part_of(work.progress, 1, 2)
        import_corpus(db, settings, corpus, upload.name, progress=progress, before_commit=adopt)


@task("clear-cache", lane="long")
def clear_cache(work: Work, digests: list[str]) -> None:
    """It waits behind any experiment, which may have cached something more before it stopped."""
    for digest in digests:
        forget(work.settings.cache_dir, digest)
    work.finish().arguments = {}
    work.db.commit()
