"""Turns every error into a reply: a page for a browser, and an `ErrorReply` for other clients."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from sqlalchemy.exc import DataError, IntegrityError, OperationalError
from sqlalchemy.orm.exc import StaleDataError
from starlette.exceptions import HTTPException

from app.platform.database import describe_outage, driver_message
from app.platform.refusals import ConflictError, FormFieldError, NotFoundError
from app.platform.rewording import describe_field_error, without_paths
from app.platform.web.replies import add_headers, page
from engine.core.errors import IsoglossError
from engine.reports.exhibits import NoSuchExhibitError

log = logging.getLogger("isogloss")

SIGNED_OUT = "You are not signed in. Sign in and try again."
NOTHING_HERE = "There is nothing at this address. Check that it is complete."

_CODES_AND_TITLES = {
    400: ("bad_request", "That could not be read"),
    401: ("unauthorised", "Sign in first"),
    403: ("forbidden", "That is not allowed"),
    404: ("not_found", "Page not found"),
    405: ("method_not_allowed", "That is not allowed"),
    409: ("conflict", "That cannot be done now"),
    413: ("too_large", "That is too large"),
    422: ("invalid", "There is a problem"),
    429: ("too_many_requests", "Too many attempts"),
    500: ("server_error", "Something went wrong"),
    503: ("unavailable", "Try again shortly"),
}


class ErrorReply(BaseModel):
    error: str = Field(description="What went wrong.", examples=["There is no corpus 7."])
    code: str = Field(description="The kind of error, for programs.", examples=["not_found"])


def is_api(request: Request) -> bool:
    return bool(request.scope["path"].startswith("/api/"))


def wants_page(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "") and not is_api(request)


def error_reply(
    request: Request, status: int, message: str, headers: Mapping[str, str] | None = None
) -> Response:
    standard = HTTPStatus(status)
    code, title = _CODES_AND_TITLES.get(status, (standard.name.lower(), standard.phrase))
    response: Response
    if wants_page(request):
        response = page(request, "error.html", status, title=title, message=message, code=code)
    else:
        response = JSONResponse(ErrorReply(error=message, code=code).model_dump(), status)
    response.headers.update(headers or {})
    return response


def refused(request: Request, error: HTTPException) -> Response:
    if isinstance(error.__cause__, OSError):  # An upload could not be spooled to disk.
        return unavailable(request, error.__cause__)
    return error_reply(request, error.status_code, str(error.detail), error.headers)


def unavailable(request: Request, error: OperationalError | OSError) -> Response:
    cause = describe_outage(error)
    log.error("%s (%s)", cause, error if isinstance(error, OSError) else driver_message(error))
    headers = {"Retry-After": "5"}
    if request.scope["path"].startswith("/listen/"):  # A listener may not know to reload the page.
        headers["Refresh"] = "5"
    return error_reply(request, 503, f"{cause} Try again shortly.", headers)


def _file_error(request: Request, error: OSError) -> Response:
    if error.errno is None:  # Raised by a library, not the system: a missing template, say.
        raise error
    return unavailable(request, error)


def _user_error(request: Request, error: IsoglossError) -> Response:
    statuses = {NotFoundError: 404, NoSuchExhibitError: 404, ConflictError: 409}
    status = next((status for kind, status in statuses.items() if isinstance(error, kind)), 422)
    message = str(error)
    if isinstance(error, FormFieldError) and not is_api(request):
        message = error.for_pages
    data_dir = request.app.state.database.settings.data_dir
    return error_reply(request, status, without_paths(message, data_dir))


def _invalid_request(request: Request, error: RequestValidationError) -> Response:
    if not is_api(request):
        return _invalid_form(request, error.errors()[0])
    problems = (
        f"{'.'.join(map(str, problem['loc'][1:])) or problem['loc'][0]}: {problem['msg']}"
        for problem in error.errors()[:20]
    )
    return error_reply(request, 422, "\n".join(problems).encode(errors="replace").decode())


def _invalid_form(request: Request, problem: Mapping[str, Any]) -> Response:
    """For a page's script, the field is sent apart from the message, so it can show the label."""
    location, field = problem["loc"][0], problem["loc"][-1]
    if location == "path" or (location == "query" and problem["type"] == "missing"):
        return error_reply(request, 404 if location == "path" else 422, NOTHING_HERE)
    if location == "query":
        message = f"Part of this address is wrong. {describe_field_error(problem)}."
        return error_reply(request, 422, message)
    if problem["type"] == "missing":
        message = "A required field was left empty."
    elif "UploadFile" in problem["msg"]:
        message = "Choose a file."
    else:
        message = f"{describe_field_error(problem)}."
    if wants_page(request):
        return error_reply(request, 422, message)
    return JSONResponse({"error": message, "code": "invalid", "field": field}, 422)


def _unstorable_value(request: Request, error: Exception) -> Response:
    message = "A value is out of range, or holds a character that is not text."
    return error_reply(request, 422, message)


def _concurrent_change(request: Request, error: Exception) -> Response:
    log.warning("Two requests changed the same row at once (%s)", type(error).__name__)
    message = "Someone else changed this at the same time. Check it, and try again."
    return error_reply(request, 409, message)


def _server_error(request: Request, error: Exception) -> Response:
    message = "This is a fault in Isogloss. The server's log has the details."
    response = error_reply(request, 500, message)
    add_headers(response.headers, request.scope)  # This handler runs outside all middleware.
    return response


HANDLERS: dict[Any, Any] = {
    HTTPException: refused,
    IsoglossError: _user_error,
    RequestValidationError: _invalid_request,
    DataError: _unstorable_value,
    UnicodeEncodeError: _unstorable_value,
    IntegrityError: _concurrent_change,
    StaleDataError: _concurrent_change,
    OperationalError: unavailable,
    OSError: _file_error,
    Exception: _server_error,
}
