"""The Account page: a researcher's name and password, API tokens and colleagues."""

from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.accounts import keys, removal, service, sign_in
from app.accounts.orm import Origin, Researcher, Token
from app.platform.database import find
from app.platform.refusals import ConflictError
from app.platform.web.dependencies import Db
from app.platform.web.replies import page, redirect, site
from engine.core.errors import IsoglossError

router = APIRouter(include_in_schema=False)
router.include_router(sign_in.router)

FormText = Annotated[str, Form()]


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
        raise HTTPException(401, "You are not signed in. Sign in and try again.")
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
    return sign_in.signed_in(request, db, researcher, "/account?saved=1")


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
        exposures=list(removal.exposures(db, colleague, _origin(request, db))),
    )


@router.post("/account/colleagues/{researcher_id}/delete")
def remove_colleague(
    request: Request,
    db: Db,
    researcher_id: int,
    vouched_for: Annotated[list[int] | None, Form()] = None,
) -> Response:
    colleague = _find_colleague(request, db, researcher_id)
    removal.remove(db, colleague, own_origin=_origin(request, db), vouched_for=vouched_for or ())
    return redirect("/account#colleagues")
