"""A researcher's request that is sent twice happens once, and gets the same reply.

A form carries a key from `form_keys`, and a program may send one as `Idempotency-Key`. Once the
body is parsed, `claim_request` takes a file lock on the key, which holds across web processes, and
looks for a receipt. `Once` stores the reply before sending it, and frees the lock. A request that
commits nothing leaves no receipt, and is simply answered again.
"""

import asyncio
import hashlib
import json
import logging
from contextlib import suppress
from pathlib import Path

from fastapi import HTTPException, Request, Response
from filelock import FileLock, Timeout
from sqlalchemy.exc import OperationalError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.platform import form_keys
from app.platform.outages import describe_outage
from app.platform.web.bodies import READING, form_of, is_form, takes_form
from app.platform.web.error_replies import is_api
from app.platform.web.receipts import Claim

log = logging.getLogger("isogloss")

_POLL_SECONDS = 0.02


class RepeatedError(Exception):
    """Keeps a request that has been done from reaching its route."""

    def __init__(self, reply: Response) -> None:
        self.reply = reply


async def claim_request(request: Request) -> None:
    """A dependency of every route but the listeners'."""
    if request.method in READING or not (key := await _key(request)):
        return
    content = await _content(request)
    if not is_api(request):
        key += content  # A form that was changed and sent again is a new request.
    claim = Claim(request.app.state.database, request.state.credential, key, content)
    lock = FileLock(claim.database.settings.locks_dir / f"request-{claim.digest}.lock")
    while not _acquired(lock):
        await asyncio.sleep(_POLL_SECONDS)
    request.state.claim, request.state.claim_lock = claim, lock
    if reply := await run_in_threadpool(claim.earlier_reply):
        raise RepeatedError(reply)


class Once:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        state = scope["state"]
        held: list[Message] = []

        async def hold_if_claimed(message: Message) -> None:
            if "claim" in state:
                held.append(message)
            else:
                await send(message)

        try:
            await self.app(scope, receive, hold_if_claimed)
            if not held:
                return
            reply = Response(b"".join(part["body"] for part in held[1:]), held[0]["status"])
            reply.raw_headers = list(held[0]["headers"])
            if state["claim"].committed:
                await run_in_threadpool(_settle, state["claim"], reply)
        except RepeatedError as repeated:
            reply = repeated.reply
        finally:
            if lock := state.pop("claim_lock", None):
                with suppress(OSError):
                    Path(lock.lock_file).unlink()
                lock.release()
        await reply(scope, receive, send)


async def earlier_redirect(request: Request) -> Response | None:
    """Where a form led the first time, for a sender whom it signed out: a new password does."""
    try:
        await claim_request(request)
    except RepeatedError as repeated:
        return repeated.reply if repeated.reply.status_code == 303 else None
    except HTTPException:
        pass
    return None


def _acquired(lock: FileLock) -> bool:
    with suppress(Timeout):
        lock.acquire(blocking=False)
    return lock.is_locked


def _settle(claim: Claim, reply: Response) -> None:
    try:
        claim.settle(reply)
    except OperationalError as error:  # The request was done, so its sender must hear of it.
        log.warning("A reply could not be kept. %s", describe_outage(error))


async def _key(request: Request) -> str:
    if is_api(request):
        return request.headers.get("idempotency-key", "").strip()
    key = (await form_of(request)).get(form_keys.FIELD)
    return key if isinstance(key, str) else ""


async def _content(request: Request) -> str:
    """A form is taken by its fields, since a browser separates them differently each time."""
    digest = hashlib.sha256(
        repr([request.method, request.scope["path"], request.scope["query_string"]]).encode()
    )
    if is_form(request):
        digest.update(await run_in_threadpool(_fields, await form_of(request)))
    elif not takes_form(request):
        digest.update(await request.body())
    return digest.hexdigest()


def _fields(form: FormData) -> bytes:
    fields = [
        (name, _file(value) if isinstance(value, UploadFile) else value)
        for name, value in form.multi_items()
    ]
    return json.dumps(fields).encode()


def _file(upload: UploadFile) -> tuple[str | None, str]:
    digest = hashlib.file_digest(upload.file, "sha256")  # type: ignore[call-overload]
    upload.file.seek(0)
    return upload.filename, digest.hexdigest()
