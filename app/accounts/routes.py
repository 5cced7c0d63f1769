"""Signing in and out, and the Account page: name, password, API tokens and colleagues."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.accounts import keys, service
from app.accounts.orm import Origin, Researcher, Token
from app.platform.database import find
from app.platform.refusals import ConflictError
from app.platform.web import error_replies
from app.platform.web.access import RateLimit, public, rate_limited
from app.platform.web.dependencies import Db
from app.platform.web.replies import page, redirect, set_cookie, site
from engine.core.errors import IsoglossError

ATTEMPTS_A_MINUTE = 10

router = APIRouter(include_in_schema=False)
limited = rate_limited(RateLimit("sign-in", lambda settings: ATTEMPTS_A_MINUTE, failures_only=True))
FormText = Annotated[str, Form()]


def identify(request: Request, db: Session) -> Researcher | None:
    """The researcher who sent a request, or None.

    A token is accepted only by the API, so it cannot be used to make accounts or more tokens.
    """
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer" and error_replies.is_api(request):
        request.state.credential = token.strip()
        return keys.researcher_for_token(db, token.strip())
    request.state.credential = cookie = request.cookies.get(keys.COOKIE, "")
    return keys.researcher_for(db, cookie, "cookie") if cookie else None


def _signed_in(request: Request, db: Session, researcher: Researcher, then: str) -> Response:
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
    request: Request, db: Db, name: FormText, password: FormText, then: FormText = "/"
) -> Response:
    if researcher := service.check_password(db, name, password):
        return _signed_in(request, db, researcher, then)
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
        return _signed_in(request, db, researcher, "/")
    return page(request, "accounts/link.html", 410, holder=None)


@router.post("/sign-out")
def sign_out(request: Request, db: Db) -> Response:
    keys.redeem(db, request.cookies[keys.COOKIE], "cookie")
    response = redirect("/sign-in")
    response.delete_cookie(keys.COOKIE)
    return response


def _account_page(
    request: Request, db: Session, status: int = 200, **overrides: object
) -> Response:
    own_id = request.state.researcher.id
    context: dict[str, object] = {
        "tokens": db.execute(
            select(Token, Researcher.name).join(Researcher).order_by(Token.id)
        ).all(),
        "colleagues": [other for other in service.all_researchers(db) if other.id != own_id],
        "secret": None,
        "saved": False,
        "typed": {},
        "errors": {},
    }
    return page(request, "accounts/account.html", status, **context | overrides)


def _show_error(
    request: Request, db: Session, field: str, error: Exception, **typed: str
) -> Response:
    return _account_page(request, db, 422, errors={field: str(error)}, typed=typed)


def _origin(request: Request, db: Session) -> Origin:
    """The origin of this browser's sign-in, which may have ended since the guard checked it."""
    origin = keys.origin_of(db, request.cookies[keys.COOKIE])
    if origin is None:
        raise HTTPException(401, error_replies.SIGNED_OUT)
    return origin


def _show_link(request: Request, db: Session, colleague: Researcher) -> Response:
    origin = keys.extend_origin(_origin(request, db), request.state.researcher)
    link = keys.sign_in_link(db, colleague, site(request), origin)
    about = (
        f"Send this link to {colleague.name}. It works once, within two days, and replaces any "
        "earlier link."
    )
    return _account_page(request, db, secret={"about": about, "text": link})


@router.get("/account")
def show_account(request: Request, db: Db, saved: bool = False) -> Response:
    return _account_page(request, db, saved=saved)


@router.post("/account")
def save_account(
    request: Request,
    db: Db,
    name: FormText = "",
    password: FormText = "",
    end_tokens: FormText = "",
) -> Response:
    researcher = find(db, Researcher, request.state.researcher.id)
    typed = {"name": name, "end_tokens": end_tokens}
    try:
        if password or end_tokens:
            service.require_strong(password)
    except IsoglossError as error:
        return _show_error(request, db, "password", error, **typed)
    try:
        service.rename(db, researcher, name)
    except IsoglossError as error:
        return _show_error(request, db, "name", error, **typed)
    if not password:
        return redirect("/account?saved=1")
    origin = _origin(request, db)
    service.set_password(db, researcher, password, origin=origin, end_tokens=bool(end_tokens))
    return _signed_in(request, db, researcher, "/account?saved=1")


@router.post("/account/tokens")
def create_token(request: Request, db: Db, token: FormText = "") -> Response:
    try:
        secret = keys.create_token(db, request.state.researcher, token, _origin(request, db))
    except IsoglossError as error:
        return _show_error(request, db, "token", error, token=token)
    return _account_page(request, db, secret={"about": "Here is the token.", "text": secret})


@router.post("/account/tokens/{token_id}/revoke")
def revoke_token(db: Db, token_id: int) -> Response:
    db.delete(find(db, Token, token_id))
    db.commit()
    return redirect("/account#tokens")


@router.post("/account/colleagues")
def add_colleague(request: Request, db: Db, colleague: FormText = "") -> Response:
    try:
        added = service.add(db, colleague)
    except IsoglossError as error:
        return _show_error(request, db, "colleague", error, colleague=colleague)
    return _show_link(request, db, added)


@router.post("/account/colleagues/{researcher_id}/link")
def make_link(request: Request, db: Db, researcher_id: int) -> Response:
    return _show_link(request, db, find(db, Researcher, researcher_id))


def _find_colleague(request: Request, db: Session, researcher_id: int) -> Researcher:
    if researcher_id == request.state.researcher.id:
        raise ConflictError("You cannot remove your own account. Ask a colleague to.")
    return find(db, Researcher, researcher_id)


@router.get("/account/colleagues/{researcher_id}/delete")
def confirm_removal(request: Request, db: Db, researcher_id: int) -> Response:
    colleague = _find_colleague(request, db, researcher_id)
    return page(
        request,
        "accounts/remove.html",
        colleague=colleague,
        tokens=db.scalar(select(func.count()).where(Token.researcher_id == colleague.id)),
        exposures=list(service.exposures(db, colleague, _origin(request, db))),
    )


@router.post("/account/colleagues/{researcher_id}/delete")
def remove_colleague(
    request: Request,
    db: Db,
    researcher_id: int,
    vouched_for: Annotated[list[int] | None, Form()] = None,
) -> Response:
    colleague = _find_colleague(request, db, researcher_id)
    service.remove(db, colleague, own_origin=_origin(request, db), vouched_for=vouched_for or ())
    return redirect("/account#colleagues")
