"""The design editor's page. What was typed is returned even if the study has changed since."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field, ValidationError
from sqlalchemy.orm import Session

from app.corpora.orm import StoredCorpus
from app.platform.database import MAX_ID, find, lock
from app.platform.refusals import NotFoundError
from app.platform.web.dependencies import AppSettings, Db, FormFields
from app.platform.web.replies import page, redirect
from app.studies import service
from app.studies.clip_routes import sample_address
from app.studies.dependencies import PathStudy
from app.studies.design import editor
from app.studies.design.fields import read_number
from app.studies.design.files import (
    QUESTION_LISTS,
    DesignError,
    build_design,
    message_for_pages,
    title_of,
)
from app.studies.design.questions import Question
from app.studies.design.schema import Design
from app.studies.design.steps import STEPS
from app.studies.forecast import Forecast
from app.studies.orm import Study
from app.studies.tasks.registry import TASKS
from engine.conditions.settings import ConditionSettings
from engine.core.errors import IsoglossError

USUAL_HALF_WIDTH = 7

router = APIRouter(prefix="/studies/{study_id}/design", include_in_schema=False)


class FormOrigin(BaseModel):
    """The state of the study when its form was opened, which the form carries as a hidden field."""

    corpus_id: int
    experiment_id: int | None = Field(ge=1, le=MAX_ID)
    labels: list[str]
    digests: dict[str, str]

    @classmethod
    def of(cls, study: Study) -> Self:
        return cls(
            corpus_id=study.corpus_id,
            experiment_id=study.experiment_id,
            labels=study.labels,
            digests=editor.digests(study.design),
        )


@router.get("")
def show_design(request: Request, db: Db, study_id: int) -> Response:
    study = find(db, Study, study_id)
    return _editor_page(request, db, study, FormOrigin.of(study), study.design.model_dump())


@router.post("")
def change_design(
    request: Request, db: Db, settings: AppSettings, study_id: int, form: FormFields
) -> Response:
    study = _lock_if_present(db, study_id)
    origin = _read_origin(db, study_id, form)
    draft = editor.read_form(form, origin.labels)
    if "action" in form:
        focus = editor.rearrange(draft, form["action"][0])
        return _editor_page(request, db, study, origin, draft, focus=focus)
    revising = study if study and study.editable and "as_new" not in form else None
    if not revising and "as_new" not in form:
        return _editor_page(request, db, study, origin, draft, 409)
    try:
        design = build_design(draft)
        if study:
            draft, conflicts = editor.merge(origin.digests, design, study.design)
            origin = FormOrigin.of(study)
            if conflicts:
                return _editor_page(request, db, study, origin, draft, 409, conflicts=conflicts)
            design = build_design(draft)
        if revising:
            service.revise(db, settings, revising, design)
            return redirect(f"/studies/{study_id}")
        copy = service.create_copy(db, settings, origin.corpus_id, origin.experiment_id, design)
    except DesignError as error:
        return _editor_page(request, db, study, origin, draft, 422, problems=error.problems)
    return redirect(f"/studies/{copy.id}")


@router.post("/summary")
def summarise_design(request: Request, db: Db, study: PathStudy, form: FormFields) -> Response:
    """The summary of the form as it stands, for the page's script. Nothing is saved."""
    draft = editor.read_form(form, _read_origin(db, study.id, form).labels)
    context = _summary(db, study, draft, form.get("half_width", [""])[0])
    return page(request, "studies/design_summary.html", study=study, **context)


def _summary(db: Session, study: Study, draft: editor.DesignValues, width: str) -> dict[str, Any]:
    try:
        design = build_design(draft)
        plan = service.checked_plan(db, db.info["settings"], study, design)
    except IsoglossError as error:
        return {"forecast": None, "fault": message_for_pages(error)}
    try:
        points = read_number(width or str(USUAL_HALF_WIDTH))
    except ValueError:
        points = 0
    samples = {level.name: sample_address(study, design, plan, level) for level in design.levels}
    task = TASKS[design.task]
    return {"forecast": Forecast(design, plan), "task": task, "points": points, "samples": samples}


def _lock_if_present(db: Session, study_id: int) -> Study | None:
    with suppress(NotFoundError):
        lock(db, study := find(db, Study, study_id))
        return study
    return None


def _read_origin(db: Session, study_id: int, form: Mapping[str, list[str]]) -> FormOrigin:
    """A form with no origin is treated as if any of its settings may be out of date."""
    with suppress(ValidationError):
        return FormOrigin.model_validate_json(form.get("origin", [""])[0])
    return FormOrigin.of(find(db, Study, study_id)).model_copy(update={"digests": {}})


def _editor_page(
    request: Request,
    db: Session,
    study: Study | None,
    origin: FormOrigin,
    draft: editor.DesignValues,
    status: int = 200,
    *,
    problems: Mapping[str, str] = {},
    conflicts: Mapping[str, str] = {},
    focus: str = "",
) -> Response:
    typed, editable = request.method == "POST", study is not None and study.editable
    inputs = editor.controls(Design, draft)
    for name, section in editor.sections().items():
        inputs += editor.controls(section, draft[name], f"{name}.")
    conditions = list(draft["conditions"])
    return page(
        request,
        "studies/design.html",
        status,
        study=study,
        synthetic=find(db, StoredCorpus, origin.corpus_id).synthetic,
        origin=origin,
        typed=typed,
        frozen=not editable and not typed,
        as_new=not editable and typed,
        steps=STEPS,
        inputs={control.name: control for control in inputs},
        names=draft["names"],
        conditions={
            name: editor.controls(ConditionSettings, settings, f"conditions.{number}.")
            for number, (name, settings) in enumerate(draft["conditions"].items(), 1)
        },
        presets=editor.PRESETS,
        summary=_summary(db, study, draft, "") if study and editable else None,
        usual_half_width=USUAL_HALF_WIDTH,
        questions={
            name: [
                editor.controls(Question, question, f"{name}.{number}.")
                for number, question in enumerate(draft[name], 1)
            ]
            for name in QUESTION_LISTS
        },
        problems={_control_of(name, conditions): fault for name, fault in problems.items()},
        titles={_control_of(name, conditions): title_of(name) for name in problems},
        conflicts=conflicts,
        title_of=title_of,
        focus=focus,
    )


def _control_of(name: str, conditions: list[str]) -> str:
    """The input that holds a setting. All the items of a list or a table share one text box."""
    first, *rest = parts = name.split(".")
    if first == "conditions" and rest and rest[0] in conditions:
        parts[1] = str(conditions.index(rest[0]) + 1)
    depths = {"names": len(parts), "wording": 1, "conditions": 3} | dict.fromkeys(QUESTION_LISTS, 3)
    return ".".join(parts[: depths.get(first, 2)])
