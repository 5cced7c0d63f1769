"""The design editor's page. What was typed is returned even if the study has changed since."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Self

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field, ValidationError
from sqlalchemy.orm import Session

from app.corpora.orm import StoredCorpus
from app.platform.database import MAX_ID, find, lock
from app.platform.refusals import NotFoundError
from app.platform.web.dependencies import AppSettings, Db, FormFields
from app.platform.web.replies import page, redirect
from app.studies import service
from app.studies.design import editor
from app.studies.design.files import QUESTION_LISTS, DesignError, build_design, title_of
from app.studies.design.questions import Question
from app.studies.design.schema import Design
from app.studies.orm import Study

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
        words=editor.controls(Design, draft),
        names=draft["names"],
        sections={
            name: editor.controls(section, draft[name], f"{name}.")
            for name, section in editor.sections().items()
        },
        questions={
            name: [
                editor.controls(Question, question, f"{name}.{number}.")
                for number, question in enumerate(draft[name], 1)
            ]
            for name in QUESTION_LISTS
        },
        problems={_control_of(name): fault for name, fault in problems.items()},
        conflicts=conflicts,
        title_of=title_of,
        focus=focus,
    )


def _control_of(name: str) -> str:
    """The input that holds a setting. All of a question's options share one text box."""
    parts = name.split(".")
    return ".".join(parts[:3]) if parts[0] in QUESTION_LISTS else name
