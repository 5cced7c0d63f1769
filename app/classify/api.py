"""Classification through the API."""

from typing import Annotated, Any

from fastapi import Form, Request, Response

from app.classify import service
from app.classify.jobs import classify_later
from app.classify.service import Classification, ClassificationJob, Submission
from app.platform.database import find
from app.platform.jobs.orm import Job
from app.platform.refusals import NotFoundError
from app.platform.web.access import RateLimit, rate_limited, uploads
from app.platform.web.api import api_router
from app.platform.web.dependencies import AppSettings, Db

router = api_router("Classification")

Submitted = Annotated[Submission, Form(media_type="multipart/form-data")]
limited = rate_limited(RateLimit("classify", lambda settings: settings.classify_per_minute))


@router.post("/classify")
@uploads()
@limited
async def classify(request: Request, submission: Submitted) -> Classification:
    """Say which of a model's labels the speech resembles. The upload is not kept.

    This takes up to 10 minutes of audio. Send anything longer to `/api/v1/classifications`.
    """
    return await service.classify_now(request, submission)


@router.post("/classifications", status_code=202, response_model=ClassificationJob)
@uploads()
@limited
def queue_classification(
    db: Db, settings: AppSettings, submission: Submitted, response: Response
) -> Any:
    """Queue up to an hour of audio, then poll the address in the `Location` header.

    The upload is deleted when the job ends, and the answer a day later.
    """
    job = service.queue(db, settings, submission)
    response.headers["Location"] = f"/api/v1/classifications/{job.id}"
    return job


@router.get("/classifications/{job_id}", response_model=ClassificationJob)
def get_classification(db: Db, job_id: int) -> Any:
    job = find(db, Job, job_id)
    if job.kind != classify_later.kind:
        raise NotFoundError(f"Job {job_id} is not a classification.")
    return service.job_reply(db, job)
