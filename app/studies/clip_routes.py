"""The researcher's pages for hearing a study's clips and conditions, and dropping recordings."""

import json
import math
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlencode

from fastapi import APIRouter, Form, Query, Request, Response
from sqlalchemy.orm import Session

from app.corpora.orm import StoredRecording
from app.corpora.service import recordings_of
from app.platform.database import find, lock
from app.platform.refusals import NotFoundError
from app.platform.settings import Settings
from app.platform.web.dependencies import AppSettings, Db
from app.platform.web.replies import page, redirect
from app.studies import service
from app.studies.clip_maker import ClipMaker
from app.studies.clips import clips_of, common_rate
from app.studies.dependencies import PathStudy
from app.studies.design.files import DesignError, build_design, message_for_pages
from app.studies.design.schema import Design
from app.studies.design.sections import MAX_CLIP_SECONDS
from app.studies.design.wording import Wording
from app.studies.material import plan_for
from app.studies.orm import Study
from app.studies.plan import MIN_SECONDS, ClipPlan
from app.studies.tasks.dealing import Candidate
from engine.conditions.condition import BABBLE_VOICES, Condition
from engine.conditions.level import wav_bytes
from engine.core.errors import IsoglossError

router = APIRouter(prefix="/studies/{study_id}", include_in_schema=False)

PAGE_SIZE = 100
_AUDIBLE_SETTINGS = {"seconds", "from_words", "to_words", "low_hz", "high_hz"}


class ListedClip(NamedTuple):
    recording: StoredRecording
    role: str
    address: str


def sample_address(
    study: Study, design: Design, plan: ClipPlan, level: Condition, clip: Candidate | None = None
) -> str:
    """The address of a planned clip's audio. It holds the settings, so they need not be saved."""
    clip, name = clip or min(plan.test), level.series or level.name
    table = design.conditions[name].model_dump(exclude_defaults=True) if name else {}
    table |= {level.varied: level.level} if level.varied else {}
    clips = design.clips.model_dump(include=_AUDIBLE_SETTINGS, exclude_defaults=True)
    settings = {"seed": design.seed, "clips": clips, "conditions": {"heard": table}}
    voices = [candidate.id for candidate, role in plan.roles.items() if role == "babble"]
    query = {"settings": json.dumps(settings), "seconds": plan.seconds or clip.seconds}
    return f"/studies/{study.id}/samples/{clip.id}?{urlencode(query | {'voice': voices}, True)}"


@router.get("/samples/{recording_id}")
def play_sample(
    db: Db,
    app_settings: AppSettings,
    study: PathStudy,
    recording_id: int,
    settings: str,
    seconds: Annotated[float, Query(ge=MIN_SECONDS, le=MAX_CLIP_SECONDS)],
    voice: Annotated[Sequence[int], Query(max_length=BABBLE_VOICES)] = (),
) -> Response:
    recording, *voices = rows = [find(db, StoredRecording, x) for x in (recording_id, *voice)]
    if any(row.corpus_id != study.corpus_id for row in rows):
        raise NotFoundError("The study's corpus has no such recording.")
    try:
        design = build_design({**json.loads(settings), "template": "accent"})
    except (ValueError, TypeError, RecursionError):
        raise NotFoundError("There is no such sample.") from None
    rate = common_rate(app_settings, design, [recording])
    maker = ClipMaker(app_settings, design, rate, voices)
    audio = maker.preview(recording, min(seconds, recording.seconds), design.levels[0].name)
    return Response(wav_bytes(audio.samples, audio.rate), media_type="audio/wav")


@router.get("/clips")
def show_clips(
    request: Request,
    db: Db,
    settings: AppSettings,
    study: PathStudy,
    condition: str = "",
    number: Annotated[int, Query(alias="page", ge=1)] = 1,
) -> Response:
    return _clips_page(request, db, settings, study, condition, number)


@router.post("/clips")
def drop_or_restore(
    request: Request,
    db: Db,
    settings: AppSettings,
    study: PathStudy,
    drop: Annotated[int | None, Form()] = None,
    restore: Annotated[str, Form()] = "",
    condition: Annotated[str, Form()] = "",
    number: Annotated[int, Form(alias="page", ge=1)] = 1,
) -> Response:
    lock(db, study)
    dropped = [name for name in study.design.clips.dropped if name != restore]
    if drop is not None:
        dropped = list(dict.fromkeys([*dropped, find(db, StoredRecording, drop).name]))
    try:
        service.revise(db, settings, study, study.design.dropping(dropped))
    except DesignError as error:
        db.rollback()
        refusal = f"Nothing was changed. {error.for_pages}"
        return _clips_page(request, db, settings, study, condition, number, refusal)
    return redirect(
        f"/studies/{study.id}/clips?{urlencode({'condition': condition, 'page': number})}"
    )


def _clips_page(
    request: Request,
    db: Session,
    settings: Settings,
    study: Study,
    condition: str,
    number: int,
    refusal: str = "",
) -> Response:
    levels, error = study.design.levels, refusal
    level = next((level for level in levels if level.name == condition), levels[0])
    try:
        clips = _listed(db, settings, study, level)
    except IsoglossError as problem:
        clips, error = [], message_for_pages(problem)
    clips.sort(key=lambda clip: (clip.recording.label, clip.recording.speaker, clip.recording.name))
    number = min(number, pages := max(math.ceil(len(clips) / PAGE_SIZE), 1))
    context: dict[str, Any] = {"level": level, "number": number, "pages": pages, "error": error}
    context |= {"clips": clips[(number - 1) * PAGE_SIZE : number * PAGE_SIZE], "count": len(clips)}
    status = 422 if refusal else 200
    return page(
        request, "studies/clips.html", status, study=study, synthetic=study.synthetic, **context
    )


def _listed(db: Session, settings: Settings, study: Study, level: Condition) -> list[ListedClip]:
    if study.status != "draft":
        return [
            ListedClip(
                clip.recording, clip.role, f"/studies/{study.id}/comparison/sounds/{clip.id}"
            )
            for clip in clips_of(db, study)
            if clip.condition == level.name
        ]
    plan = plan_for(db, settings, study, design := study.design)
    rows = {row.id: row for row in recordings_of(db, study.corpus_id)}
    return [
        ListedClip(rows[clip.id], role, sample_address(study, design, plan, level, clip))
        for clip, role in plan.roles.items()
        if role != "babble"
    ]


@router.get("/wording")
def show_wording(request: Request, study: PathStudy) -> Response:
    context = {"english": Wording().messages(), "synthetic": study.synthetic}
    return page(request, "studies/wording.html", study=study, **context)
