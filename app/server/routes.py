"""The home page, the health check and the API's own documentation."""

from importlib.resources import files
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from sqlalchemy import select

from app.experiments.orm import Experiment
from app.platform.web.access import public
from app.platform.web.dependencies import Db
from app.platform.web.headers import PAGE_POLICY
from app.platform.web.replies import page
from app.studies.orm import Study

_RECENT = 5

router = APIRouter(include_in_schema=False)


@router.get("/")
def home(request: Request, db: Db) -> Response:
    return page(
        request,
        "home.html",
        experiments=db.scalars(
            select(Experiment).order_by(Experiment.id.desc()).limit(_RECENT)
        ).all(),
        studies=db.scalars(select(Study).order_by(Study.id.desc()).limit(_RECENT)).all(),
    )


@router.get("/healthz")
@public
def health(db: Db) -> dict[str, str]:
    """503 while the database is not answering."""
    db.execute(select(1))
    return {"status": "ok"}


@router.get("/openapi.json")
@public
def schema(request: Request) -> Any:
    return request.app.openapi()


@router.get("/docs")
@public
def docs(request: Request) -> Response:
    response = page(request, "docs.html")
    # Swagger UI styles its elements inline. The page shows nobody's data.
    policy = PAGE_POLICY.replace("style-src 'self'", "style-src 'self' 'unsafe-inline'")
    response.headers["Content-Security-Policy"] = policy
    return response


@router.get("/docs/{name}")
@public
def docs_asset(name: Literal["swagger-ui-bundle.js", "swagger-ui.css"]) -> Response:
    return Response(
        files("fastapi_swagger.resources").joinpath(name).read_bytes(),
        media_type="text/css" if name.endswith(".css") else "text/javascript",
        headers={"Cache-Control": "max-age=86400"},
    )
