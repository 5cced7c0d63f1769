"""The pages that say what a deletion takes with it, and then do it."""

from fastapi import APIRouter, Request, Response

from app.comparison.uploads.erasure import comparisons_naming
from app.corpora.orm import StoredCorpus
from app.corpora.schemas import Erased
from app.experiments.models.service import DEFAULT_GOES
from app.platform.database import find
from app.platform.display_names import shown_name
from app.platform.web.api import api_router
from app.platform.web.dependencies import AppSettings, Db
from app.platform.web.replies import page, redirect
from app.workflows.erasure import speakers
from app.workflows.erasure.extent import Reach, reach, reach_of_speaker
from app.workflows.erasure.studies import describe_deletion
from engine.core.wording import counted, quoted

router = APIRouter()
pages = APIRouter(prefix="/corpora/{corpus_id}", include_in_schema=False)
api = api_router("Corpora")


def _copies(found: Reach) -> list[str]:
    return [
        *(
            f"The copy of the same audio in the corpus “{shown_name(other)}”."
            for other in found.elsewhere
        ),
        *(
            f"The upload “{shown_name(one)}”, which has not been read in full."
            for one in found.unchecked
        ),
    ]


@pages.get("/delete")
def confirm_deletion(request: Request, db: Db, settings: AppSettings, corpus_id: int) -> Response:
    corpus = find(db, StoredCorpus, corpus_id)
    found = reach(db, settings, corpus)
    published = [shown_name(model) for model in found.models if model.published_at]
    goes = [f"{counted(len(found.recordings), 'recording')}, with audio and cached features."]
    goes += [
        f"The experiment “{shown_name(e)}”, with its results and models." for e in found.experiments
    ]
    if published:
        goes.append(f"The API will no longer answer with {quoted(published)}.")
    if any(model.is_default for model in found.models):
        goes.append(DEFAULT_GOES)
    goes += [
        f"The study “{shown_name(s)}”. {'; '.join(describe_deletion(db, s))}."
        for s in found.studies
    ]
    stays = [f"The upload “{shown_name(one)}”, which has the same audio." for one in found.uploads]
    stays += [
        f"The speakers’ rows in the comparison “{shown_name(one)}”."
        for one in comparisons_naming(db, found.recordings)
    ]
    return page(
        request,
        "confirm.html",
        question=f"Delete the corpus “{shown_name(corpus)}”?",
        goes=goes,
        stays=_copies(found) + stays,
        button="Delete the corpus",
        back=f"/corpora/{corpus.id}",
        synthetic=corpus.synthetic,
    )


@pages.post("/delete")
def submit_deletion(db: Db, settings: AppSettings, corpus_id: int) -> Response:
    speakers.delete_corpus(db, settings, find(db, StoredCorpus, corpus_id))
    return redirect("/corpora")


@pages.get("/erase")
def confirm_erasure(
    request: Request, db: Db, settings: AppSettings, corpus_id: int, speaker: str
) -> Response:
    corpus = find(db, StoredCorpus, corpus_id)
    found = reach_of_speaker(db, settings, corpus, speaker)
    goes = [f"{counted(len(found.recordings), 'recording')}, with audio and cached features."]
    goes += [
        f"Their clips in the study “{shown_name(s)}”, and all judgements of them."
        for s in found.studies
    ]
    for experiment, use in found.uses.items():
        if use.scored:
            goes.append(f"Their own scores in “{shown_name(experiment)}”.")
        if use.damaged:
            files = ", ".join(use.damaged)
            goes.append(
                f"Damaged files of “{shown_name(experiment)}”, which may name them: {files}."
            )
    goes += [f"The run of “{shown_name(e)}”, which is stopped." for e in found.under_way]
    goes += [f"{line}." for line in found.tables.described("Their")]
    goes += [
        f"The whole upload “{shown_name(one)}”, which holds their audio." for one in found.uploads
    ]
    remedy = "To be rid of those too, delete the experiment and run it again."
    stays = [
        f"The models and overall figures of “{shown_name(e)}”, which came partly from their "
        f"speech. {remedy}"
        for e in found.experiments
    ]
    stays += [
        f"The overall figures of “{shown_name(e)}”, which tested them but trained no model on "
        f"them. {remedy}"
        for e in found.only_tested
    ]
    return page(
        request,
        "confirm.html",
        question=f"Erase the speaker “{speaker}”?",
        goes=goes,
        stays=stays + _copies(found),
        button="Erase the speaker",
        back=f"/corpora/{corpus.id}",
        synthetic=corpus.synthetic,
    )


@pages.post("/erase")
def submit_erasure(
    request: Request, db: Db, settings: AppSettings, corpus_id: int, speaker: str
) -> Response:
    corpus = find(db, StoredCorpus, corpus_id)
    found = speakers.erase_speaker(db, settings, corpus, speaker)
    return page(
        request, "corpora/erased.html", corpus=corpus, found=found, synthetic=corpus.synthetic
    )


@api.delete("/corpora/{corpus_id}", status_code=204)
def delete_corpus(db: Db, settings: AppSettings, corpus_id: int) -> None:
    """Its experiments, models, studies and judgements go with it."""
    speakers.delete_corpus(db, settings, find(db, StoredCorpus, corpus_id))


@api.delete("/corpora/{corpus_id}/recordings")
def erase_speaker(db: Db, settings: AppSettings, corpus_id: int, speaker: str) -> Erased:
    """Erase one speaker's recordings, cached features, clips and the judgements of those."""
    found = speakers.erase_speaker(db, settings, find(db, StoredCorpus, corpus_id), speaker)
    return Erased(
        recordings=len(found.recordings),
        clips=len(found.clips),
        models=[model.id for model in found.models],
        experiments=[experiment.id for experiment in found.experiments],
        tested_experiments=[experiment.id for experiment in found.only_tested],
        damaged_experiments=[one.id for one, use in found.uses.items() if use.damaged],
        corpora=[corpus.id for corpus in found.elsewhere],
        comparisons=[comparison.id for comparison in found.comparisons],
        deleted_comparisons=[comparison.id for comparison in found.tables.deleted],
        discarded_uploads=[upload.id for upload in found.uploads],
        unchecked_uploads=[upload.id for upload in found.unchecked],
    )


router.include_router(pages)
router.include_router(api)
