"""The Classify page."""

from fastapi import APIRouter, Request, Response

from app.classify import api, service
from app.classify.answering import WAITING_SECONDS
from app.experiments.models import service as models
from app.platform.web.access import uploads
from app.platform.web.dependencies import AppSettings, Db
from app.platform.web.replies import page

router = APIRouter(include_in_schema=False)


@router.get("/classify")
def show_form(request: Request, db: Db, settings: AppSettings, model: str = "") -> Response:
    published = models.published(db)
    return page(
        request,
        "classify/form.html",
        models=published,
        chosen=models.choose(db, model) if published and model.strip() else models.default(db),
        max_seconds=WAITING_SECONDS,
        max_mb=settings.max_upload_mb,
    )


@router.post("/classify")
@uploads()
@api.limited
async def show_answer(request: Request, submission: api.Submitted) -> Response:
    """The part of the page that its script puts under the form."""
    in_full = submission.model_copy(update={"explain": True, "map": True})
    answer = await service.classify_now(request, in_full)
    return page(request, "classify/answer.html", answer=answer)
