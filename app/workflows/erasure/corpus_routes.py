"""Pages and API routes that delete a corpus or erase a speaker. The pages first list what goes."""

from fastapi import APIRouter, Request, Response

from app.comparison.uploads.erasure import comparisons_naming
from app.corpora.orm import StoredCorpus
from app.corpora.schemas import Erased
from app.experiments.models.service import DEFAULT_GOES
from app.platform.database import find
from app.platform.web.api import api_router
from app.platform.web.dependencies import AppSettings, Db
from app.platform.web.replies import page, redirect
from app.workflows.erasure import speakers
from app.workflows.erasure.extent import ErasureExtent, find_extent, speaker_extent
from app.workflows.erasure.studies import describe_deletion

pages = APIRouter(prefix="/corpora/{corpus_id}", include_in_schema=False)
api = api_router("Corpora")


def _page(
    request: Request, name: str, corpus: StoredCorpus, extent: ErasureExtent, **context: object
) -> Response:
    context |= {"corpus": corpus, "extent": extent, "default_goes": DEFAULT_GOES}
    return page(request, f"corpora/{name}.html", synthetic=corpus.synthetic, **context)


@pages.get("/delete")
def confirm_deletion(request: Request, db: Db, settings: AppSettings, corpus_id: int) -> Response:
    corpus = find(db, StoredCorpus, corpus_id)
    extent = find_extent(db, settings, corpus)
    studies = {study: describe_deletion(db, study) for study in extent.studies}
    comparisons = comparisons_naming(db, extent.recordings)
    return _page(request, "delete", corpus, extent, studies=studies, comparisons=comparisons)


@pages.post("/delete")
def submit_deletion(db: Db, settings: AppSettings, corpus_id: int) -> Response:
    speakers.delete_corpus(db, settings, find(db, StoredCorpus, corpus_id))
    return redirect("/corpora")


@pages.get("/erase")
def confirm_erasure(
    request: Request, db: Db, settings: AppSettings, corpus_id: int, speaker: str
) -> Response:
    corpus = find(db, StoredCorpus, corpus_id)
    extent = speaker_extent(db, settings, corpus, speaker)
    return _page(request, "erase", corpus, extent, speaker=speaker)


@pages.post("/erase")
def submit_erasure(
    request: Request, db: Db, settings: AppSettings, corpus_id: int, speaker: str
) -> Response:
    corpus = find(db, StoredCorpus, corpus_id)
    return _page(request, "erased", corpus, speakers.erase_speaker(db, settings, corpus, speaker))


@api.delete("/corpora/{corpus_id}", status_code=204)
def delete_corpus(db: Db, settings: AppSettings, corpus_id: int) -> None:
    """This also deletes its experiments, models, studies and judgements."""
    speakers.delete_corpus(db, settings, find(db, StoredCorpus, corpus_id))


@api.delete("/corpora/{corpus_id}/recordings")
def erase_speaker(db: Db, settings: AppSettings, corpus_id: int, speaker: str) -> Erased:
    """Erase one speaker's recordings, cached features, clips and the judgements of those."""
    extent = speakers.erase_speaker(db, settings, find(db, StoredCorpus, corpus_id), speaker)
    return Erased(
        recordings=len(extent.recordings),
        clips=len(extent.clips),
        models=[model.id for model in extent.models],
        experiments=[experiment.id for experiment in extent.experiments],
        tested_experiments=[experiment.id for experiment in extent.only_tested],
        damaged_experiments=[
            experiment.id for experiment, use in extent.uses.items() if use.damaged
        ],
        corpora=[corpus.id for corpus in extent.other_corpora],
        comparisons=[comparison.id for comparison in extent.comparisons],
        deleted_comparisons=[comparison.id for comparison in extent.affected.deleted],
        discarded_uploads=[upload.id for upload in extent.uploads],
        unchecked_uploads=[upload.id for upload in extent.unchecked_uploads],
    )
