"""Makes a researcher's request take effect once, and get the same reply, if it is sent twice.

A form carries a key in a hidden field, and a program may send an `Idempotency-Key` header. After
the body is parsed, `claim_request` takes a file lock on the key, which works across web processes,
and looks for a receipt. `StoreReply` stores the reply before sending it, and releases the lock. A
request that commits nothing leaves no receipt, so a repeat just runs again.
"""

import asyncio
import hashlib
import json
from contextlib import suppress
from pathlib import Path

from fastapi import HTTPException, Request, Response
from filelock import FileLock, Timeout
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.platform.outages import logging_outages
from app.platform.pages import FORM_KEY
from app.platform.web.bodies import SAFE_METHODS, form_of, is_form, takes_form
from app.platform.web.error_replies import is_api
from app.platform.web.receipts import KeyedRequest

_POLL_SECONDS = 0.02


class RepeatedRequestError(Exception):
    """Stops a repeated request before its route, and carries the earlier reply."""

    def __init__(self, reply: Response) -> None:
        self.reply = reply


async def claim_request(request: Request) -> None:
    """Lock the request's key and look for its receipt. All but listeners' routes depend on this."""
    if request.method in SAFE_METHODS or not (key := await _idempotency_key(request)):
        return
    content = await _content_digest(request)
    if not is_api(request):
        key += content  # A form that was changed and sent again is a new request.
    claim = KeyedRequest(request.app.state.database, request.state.credential, key, content)
    lock = FileLock(claim.database.settings.locks_dir / f"request-{claim.digest}.lock")
    while not _acquired(lock):
        await asyncio.sleep(_POLL_SECONDS)
    request.state.claim, request.state.claim_lock = claim, lock
    if reply := await run_in_threadpool(claim.earlier_reply):
        raise RepeatedRequestError(reply)


class StoreReply:
    """ASGI middleware that stores the reply to a claimed request, or sends the earlier reply."""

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
                with logging_outages("A reply could not be kept."):
                    await run_in_threadpool(state["claim"].store_reply, reply)
        except RepeatedRequestError as repeated:
            reply = repeated.reply
        finally:
            if lock := state.pop("claim_lock", None):
                with suppress(OSError):
                    Path(lock.lock_file).unlink()
                lock.release()
        await reply(scope, receive, send)


async def earlier_redirect(request: Request) -> Response | None:
    """The stored redirect of a repeated form that ended its sign-in, as a new password does."""
    try:
        await claim_request(request)
    except RepeatedRequestError as repeated:
        return repeated.reply if repeated.reply.status_code == 303 else None
    except HTTPException:
        pass
    return None


def _acquired(lock: FileLock) -> bool:
    with suppress(Timeout):
        lock.acquire(blocking=False)
    return lock.is_locked


async def _idempotency_key(request: Request) -> str:
    if is_api(request):
        return request.headers.get("idempotency-key", "").strip()
    key = (await form_of(request)).get(FORM_KEY)
    return key if isinstance(key, str) else ""


async def _content_digest(request: Request) -> str:
    """A form is hashed field by field, since its multipart boundary differs each time."""
    digest = hashlib.sha256(
        repr([request.method, request.scope["path"], request.scope["query_string"]]).encode()
    )
    if is_form(request):
        digest.update(await run_in_threadpool(_serialise_form, await form_of(request)))
    elif not takes_form(request):
        digest.update(await request.body())
    return digest.hexdigest()


def _serialise_form(form: FormData) -> bytes:
    fields = [
        (name, _file_digest(value) if isinstance(value, UploadFile) else value)
        for name, value in form.multi_items()
    ]
    return json.dumps(fields).encode()


def _file_digest(upload: UploadFile) -> tuple[str | None, str]:
    digest = hashlib.file_digest(upload.file, "sha256")  # type: ignore[call-overload]
    upload.file.seek(0)
    return upload.filename, digest.hexdigest()
