"""Signing in and out."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from sqlalchemy.orm import Session

from app.accounts import keys, service
from app.accounts.orm import Researcher
from app.platform.web.access import RateLimit, public, rate_limited
from app.platform.web.dependencies import Db
from app.platform.web.error_replies import is_api
from app.platform.web.replies import page, redirect, set_cookie

ATTEMPTS_A_MINUTE = 10

router = APIRouter(include_in_schema=False)
limited = rate_limited(RateLimit("sign-in", lambda settings: ATTEMPTS_A_MINUTE, failures_only=True))


def identify(request: Request, db: Session) -> Researcher | None:
    """The researcher who sent a request, or None.

    A token is accepted only by the API, so it cannot be used to make accounts or more tokens.
    """
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer" and is_api(request):
        request.state.credential = token.strip()
        return keys.researcher_for_token(db, token.strip())
    request.state.credential = cookie = request.cookies.get(keys.COOKIE, "")
    return keys.researcher_for(db, cookie, "cookie") if cookie else None


def signed_in(request: Request, db: Session, researcher: Researcher, then: str) -> Response:
    """Set the browser's cookie and redirect it to `then`, unless that is on another site."""
    response = redirect(then if re.fullmatch(r"/(?![/\\])[!-~]*", then) else "/")
    cookie = keys.issue(db, researcher, "cookie")
    set_cookie(request, response, keys.COOKIE, cookie, keys.LIFETIME["cookie"])
    return response


@router.get("/sign-in")
@public
def ask_for_password(request: Request, then: str = "/") -> Response:
    return page(request, "accounts/sign_in.html", name="", then=then, error=None)


@router.post("/sign-in")
@public
@limited
def sign_in_with_password(
    request: Request,
    db: Db,
    name: Annotated[str, Form()],
    password: Annotated[str, Form()],
    then: Annotated[str, Form()] = "/",
) -> Response:
    if researcher := service.check_password(db, name, password):
        return signed_in(request, db, researcher, then)
    error = "That name and password do not match."
    return page(request, "accounts/sign_in.html", 401, name=name, then=then, error=error)


@router.get("/sign-in/{secret}")
@public
def show_link(request: Request, db: Db, secret: str) -> Response:
    """Only the page's button uses up the link, since mail and chat programs fetch previews."""
    holder = keys.researcher_for(db, secret, "link")
    return page(request, "accounts/link.html", 200 if holder else 410, holder=holder)


@router.post("/sign-in/{secret}")
@public
@limited
def sign_in_with_link(request: Request, db: Db, secret: str) -> Response:
    if researcher := keys.redeem(db, secret, "link"):
        return signed_in(request, db, researcher, "/")
    return page(request, "accounts/link.html", 410, holder=None)


@router.post("/sign-out")
def sign_out(request: Request, db: Db) -> Response:
    keys.redeem(db, request.cookies[keys.COOKIE], "cookie")
    response = redirect("/sign-in")
    response.delete_cookie(keys.COOKIE)
    return response
