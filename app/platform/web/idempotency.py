"""Makes a researcher's request take effect once, and get the same reply, if it is sent twice.

A form carries a key in a hidden field, and a program may send an `Idempotency-Key` header. After
the body is parsed, `claim_request` takes a file lock on the key, which works across web processes,
and looks for a receipt. `StoreReply` stores the reply before sending it, and releases the lock. A
request that commits nothing leaves no receipt, so a repeat just runs again.
"""

import asyncio
import hashlib
import hmac
import json
import secrets
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from fastapi import HTTPException, Request, Response
from filelock import Timeout
from sqlalchemy import delete, event, select, update
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.platform.database import Database, logging_outages, now
from app.platform.locks import temporary_lock
from app.platform.pages import FORM_KEY
from app.platform.web.access import SIGN_IN_LIFETIME
from app.platform.web.dependencies import SAFE_METHODS, form_of, is_form, takes_form
from app.platform.web.error_replies import is_api
from app.platform.web.orm import Receipt

_POLL_SECONDS = 0.02
REPLY_LIFETIME = timedelta(days=1)
RECEIPT_LIFETIME = SIGN_IN_LIFETIME
"""A form can be sent again for as long as the sign-in that sent it lasts."""

_NONCE_BYTES = 12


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
    lock = await _wait_for_lock(claim.database.settings.locks_dir / f"request-{claim.digest}.lock")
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
                lock.close()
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


async def _wait_for_lock(path: Path) -> ExitStack:
    """Closing the result releases the lock."""
    held = ExitStack()
    while True:
        with suppress(Timeout):
            held.enter_context(temporary_lock(path, blocking=False))
            return held
        await asyncio.sleep(_POLL_SECONDS)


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


@dataclass
class KeyedRequest:
    """A request that carries an idempotency key, and the store of its receipt and reply.

    A reply can hold a token or a person's name. So it is encrypted with a key that is derived from
    the request and never stored: only someone who sends the same request again can read it.
    """

    database: Database
    credential: str
    """The sender's cookie or token. Empty on a public route."""
    key: str
    content: str
    """A hash of the method, the URL and the body."""
    committed: bool = False

    @property
    def digest(self) -> str:
        return self._derive("digest").hex()

    @property
    def fingerprint(self) -> str:
        return self._derive(f"fingerprint {self.content}").hex()

    def attach(self, db: Session) -> None:
        """Store the receipt in the same transaction as whatever this session commits."""
        receipt = {"digest": self.digest, "fingerprint": self.fingerprint}
        receipt["sender"] = _sender(self.credential)
        event.listen(db, "before_commit", lambda _: db.merge(Receipt(**receipt)))
        event.listen(db, "after_commit", lambda _: setattr(self, "committed", True))

    def earlier_reply(self) -> Response | None:
        """The stored reply, or None if this request has not been carried out before."""
        with self.database.session() as db:
            receipt = db.get(Receipt, self.digest)
        if receipt is None:
            return None
        if receipt.fingerprint != self.fingerprint:
            raise HTTPException(422, "This Idempotency-Key was used for a different request.")
        if receipt.reply is None:
            raise HTTPException(
                409,
                "This was received before, so it has not been done again. Its reply is no longer "
                "kept. Check the result, and start again if anything is missing.",
            )
        nonce, encrypted = receipt.reply[:_NONCE_BYTES], receipt.reply[_NONCE_BYTES:]
        head, _, body = self._cipher.decrypt(nonce, encrypted, None).partition(b"\n")
        status, headers = json.loads(head)
        reply = Response(body, status)
        reply.raw_headers = [(name.encode(), text.encode("latin-1")) for name, text in headers]
        return reply

    def store_reply(self, reply: Response) -> None:
        """Store the reply. After a 4xx, delete the receipt so that the request can be retried."""
        with self.database.session() as db:
            if reply.status_code < 400:
                head = json.dumps([reply.status_code, reply.headers.items()]).encode()
                nonce = secrets.token_bytes(_NONCE_BYTES)
                encrypted = nonce + self._cipher.encrypt(nonce, head + b"\n" + reply.body, None)
                db.execute(update(Receipt).filter_by(digest=self.digest).values(reply=encrypted))
            elif reply.status_code < 500:
                db.execute(delete(Receipt).filter_by(digest=self.digest))
            db.commit()

    def _derive(self, purpose: str) -> bytes:
        secret = json.dumps([self.credential, self.key]).encode()
        return hmac.digest(secret, purpose.encode(), "sha256")

    @property
    def _cipher(self) -> AESGCM:
        return AESGCM(self._derive("cipher"))


def any_sent_with(database: Database, credential: str) -> bool:
    with database.session() as db:
        sent = select(Receipt).filter_by(sender=_sender(credential))
        return bool(db.scalar(select(sent.exists())))


def forget_old_receipts(db: Session) -> None:
    """Delete expired receipts and replies. It reads first, to avoid a needless write lock."""
    old = Receipt.created_at < now() - RECEIPT_LIFETIME
    old_reply = (Receipt.created_at < now() - REPLY_LIFETIME) & Receipt.reply.is_not(None)
    if db.scalar(select(select(Receipt).where(old | old_reply).exists())):
        db.execute(delete(Receipt).where(old))
        db.execute(update(Receipt).where(old_reply).values(reply=None))
        db.commit()


def _sender(credential: str) -> str:
    return hmac.digest(credential.encode(), b"sender", "sha256").hex()
