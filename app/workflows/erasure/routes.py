"""The pages and API routes that erase or delete, and a listener's withdrawal. Pages ask first."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from pydantic import Field
from sqlalchemy import select

from app.comparison.uploads.erasure import affected_comparisons, comparisons_naming
from app.comparison.uploads.row_removal import without_listeners
from app.corpora.orm import StoredCorpus
from app.corpora.service import recordings_of
from app.experiments import service as experiments
from app.experiments.audio_matching import imports_sharing_audio
from app.experiments.models.service import DEFAULT_GOES
from app.experiments.orm import Experiment
from app.listening import arrival
from app.listening.visit import Visit, read_visit
from app.platform.database import find
from app.platform.display_names import shown_name
from app.platform.refusals import ConflictError
from app.platform.web.access import public
from app.platform.web.api import Reply, api_router
from app.platform.web.dependencies import AppSettings, Db
from app.platform.web.replies import page, redirect
from app.studies.dependencies import PathStudy
from app.studies.listeners.orm import Listener
from app.studies.listeners.service import find_listener
from app.studies.orm import Scoring, Study
from app.workflows.erasure import speakers, studies
from app.workflows.erasure.extent import ErasureExtent, find_extent, speaker_extent

pages = APIRouter(include_in_schema=False)
api = api_router()
withdrawal = APIRouter(include_in_schema=False)
"""The listener's own pages."""


class Erased(Reply):
    recordings: int = Field(examples=[2])
    clips: int = Field(examples=[1])
    models: list[int]
    """Models that were trained on the speaker. They remain until they are deleted."""
    experiments: list[int]
    """Experiments with any model that was trained or calibrated on the speaker."""
    tested_experiments: list[int]
    """Experiments that only tested on the speaker."""
    damaged_experiments: list[int]
    """Experiments whose damaged files were deleted, since they may have named the speaker."""
    corpora: list[int]
    """Other corpora that have the same audio."""
    comparisons: list[int]
    """Uploaded comparisons from which the speaker's rows were removed."""
    deleted_comparisons: list[int]
    """Those comparisons that were deleted, because they had no other rows or were damaged."""
    discarded_uploads: list[int]
    """Uploads that held the speaker's audio and had not been imported."""
    unchecked_uploads: list[int]
    """Uploads that have not been read in full, and so may hold the speaker's audio."""


def _corpus_page(
    request: Request, name: str, corpus: StoredCorpus, extent: ErasureExtent, **context: object
) -> Response:
    context |= {"corpus": corpus, "extent": extent, "default_goes": DEFAULT_GOES}
    return page(request, f"corpora/{name}.html", synthetic=corpus.synthetic, **context)


@pages.get("/corpora/{corpus_id}/delete")
def confirm_deleting_corpus(
    request: Request, db: Db, settings: AppSettings, corpus_id: int
) -> Response:
    corpus = find(db, StoredCorpus, corpus_id)
    extent = find_extent(db, settings, corpus)
    contents = {study: studies.describe_deletion(db, study) for study in extent.studies}
    comparisons = comparisons_naming(db, extent.recordings)
    return _corpus_page(
        request, "delete", corpus, extent, studies=contents, comparisons=comparisons
    )


@pages.post("/corpora/{corpus_id}/delete")
def delete_corpus_by_form(db: Db, settings: AppSettings, corpus_id: int) -> Response:
    speakers.delete_corpus(db, settings, find(db, StoredCorpus, corpus_id))
    return redirect("/corpora")


@pages.get("/corpora/{corpus_id}/erase")
def confirm_erasing_speaker(
    request: Request, db: Db, settings: AppSettings, corpus_id: int, speaker: str
) -> Response:
    corpus = find(db, StoredCorpus, corpus_id)
    extent = speaker_extent(db, settings, corpus, speaker)
    return _corpus_page(request, "erase", corpus, extent, speaker=speaker)


@pages.post("/corpora/{corpus_id}/erase")
def erase_speaker_by_form(
    request: Request, db: Db, settings: AppSettings, corpus_id: int, speaker: str
) -> Response:
    corpus = find(db, StoredCorpus, corpus_id)
    extent = speakers.erase_speaker(db, settings, corpus, speaker)
    return _corpus_page(request, "erased", corpus, extent)


@api.delete("/corpora/{corpus_id}", tags=["Corpora"], status_code=204)
def delete_corpus(db: Db, settings: AppSettings, corpus_id: int, imports: bool = False) -> None:
    """This also deletes its experiments, models, studies and judgements.

    Imported models and experiments that share its audio must go too. Unless `imports` is true, the
    reply is 409 and names them.
    """
    corpus = find(db, StoredCorpus, corpus_id)
    if not imports and (sharing := imports_sharing_audio(db, recordings_of(db, corpus.id))):
        named = "; ".join(f"the {row.noun} “{shown_name(row)}”" for row in sharing)
        raise ConflictError(
            f"Deleting the corpus also deletes the imports that share its audio: {named}. To go "
            "ahead, add ?imports=true."
        )
    speakers.delete_corpus(db, settings, corpus)


@api.delete("/corpora/{corpus_id}/recordings", tags=["Corpora"])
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


@pages.get("/experiments/{experiment_id}/delete")
def confirm_deleting_experiment(request: Request, db: Db, experiment_id: int) -> Response:
    experiment = find(db, Experiment, experiment_id)
    scored = Study.id.in_(select(Scoring.study_id).filter_by(experiment_id=experiment.id))
    studies = select(Study).where(scored | (Study.corpus_id == experiment.corpus_id))
    return page(
        request,
        "experiments/delete.html",
        experiment=experiment,
        studies=db.scalars(studies).all(),
        default_goes=DEFAULT_GOES,
        synthetic=experiment.synthetic,
    )


@pages.post("/experiments/{experiment_id}/delete")
def delete_experiment_by_form(db: Db, settings: AppSettings, experiment_id: int) -> Response:
    experiments.delete(db, settings, find(db, Experiment, experiment_id))
    return redirect("/experiments")


@api.delete("/experiments/{experiment_id}", tags=["Experiments"], status_code=204)
def delete_experiment(db: Db, settings: AppSettings, experiment_id: int) -> None:
    """This also deletes its model, and its scores of any study's clips."""
    experiments.delete(db, settings, find(db, Experiment, experiment_id))


@pages.get("/studies/{study_id}/listeners/{pseudonym}/erase")
def confirm_erasing_listener(
    request: Request, db: Db, study: PathStudy, pseudonym: str
) -> Response:
    listener = find_listener(db, study, pseudonym)
    uploaded = affected_comparisons(db, partial(without_listeners, [listener.pseudonym]))
    return page(request, "studies/erase_listener.html", listener=listener, uploaded=uploaded)


@api.delete("/studies/{study_id}/listeners/{pseudonym}", tags=["Studies"], status_code=204)
def erase_listener(db: Db, study: PathStudy, pseudonym: str) -> None:
    """Erase all of a listener's data, as their own withdrawal does."""
    studies.erase_listener(db, find_listener(db, study, pseudonym), by="researcher")


@pages.post("/studies/{study_id}/listeners/{pseudonym}/erase")
def erase_listener_by_form(db: Db, study: PathStudy, pseudonym: str) -> Response:
    erase_listener(db, study, pseudonym)
    return redirect(f"/studies/{study.id}/listeners")


@pages.get("/studies/{study_id}/prolific/erase")
def confirm_erasing_prolific_ids(request: Request, study: PathStudy) -> Response:
    studies.require_not_open(study)
    return page(request, "studies/erase_prolific_ids.html", study=study)


@pages.post("/studies/{study_id}/prolific/erase")
def erase_prolific_ids(db: Db, study: PathStudy) -> Response:
    studies.erase_prolific_ids(db, study)
    return redirect(f"/studies/{study.id}/recruitment")


@pages.get("/studies/{study_id}/delete")
def confirm_deleting_study(request: Request, db: Db, study: PathStudy) -> Response:
    goes = studies.describe_deletion(db, study)
    return page(request, "studies/delete.html", study=study, goes=goes, synthetic=study.synthetic)


@api.delete("/studies/{study_id}", tags=["Studies"], status_code=204)
def delete_study(db: Db, settings: AppSettings, study: PathStudy) -> None:
    """This also deletes its clips, scores, listeners, judgements, invitations and Prolific ids."""
    studies.delete_study(db, settings, study)


@pages.post("/studies/{study_id}/delete")
def delete_study_by_form(db: Db, settings: AppSettings, study: PathStudy) -> Response:
    delete_study(db, settings, study)
    return redirect("/studies")


@withdrawal.get("/listen/{link}/withdraw")
@public
def ask_to_withdraw(request: Request, db: Db) -> Response:
    visit = read_visit(request, db.connection())
    return visit.page("withdraw") if visit.may_withdraw else _cannot_withdraw(visit)


@withdrawal.post("/listen/{link}/withdraw")
@public
def withdraw(request: Request, db: Db, listener: Annotated[str, Form()] = "") -> Response:
    visit = read_visit(request, db.connection())
    if not (visit.listener and visit.may_withdraw and visit.listener.pseudonym == listener):
        return _cannot_withdraw(visit)
    if stored := db.get(Listener, visit.listener.id):  # Another tab may just have erased them.
        studies.erase_listener(db, stored, by="listener")
    if visit.preview:  # A preview leaves no record for the home page to show.
        return arrival.withdrawn_page(visit, "listener", visit.listener.status)
    return visit.go_home()


def _cannot_withdraw(visit: Visit) -> Response:
    if visit.erased_with(visit.key):
        return visit.go_home()
    if visit.listener and not visit.may_withdraw:
        return visit.turn_away("resumed")
    return visit.turn_away("preview_over" if visit.preview else "nobody")
