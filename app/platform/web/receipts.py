"""Stores the receipt of a request, and its reply.

A reply can hold a token or a person's name. So it is encrypted with a key that is derived from the
request and never stored: only someone who sends the same request again can read it.
"""

import hmac
import json
import secrets
from dataclasses import dataclass
from datetime import timedelta

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from fastapi import HTTPException, Response
from sqlalchemy import delete, event, select, update
from sqlalchemy.orm import Session

from app.platform.database import Database, now
from app.platform.web.access import SIGN_IN_LIFETIME
from app.platform.web.orm import Receipt

REPLY_LIFETIME = timedelta(days=1)
RECEIPT_LIFETIME = SIGN_IN_LIFETIME
"""A form can be sent again for as long as the sign-in that sent it lasts."""

_NONCE_BYTES = 12


@dataclass
class KeyedRequest:
    """A request that carries an idempotency key."""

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


def forget_old(db: Session) -> None:
    """Delete expired receipts and replies. It reads first, to avoid a needless write lock."""
    old = Receipt.created_at < now() - RECEIPT_LIFETIME
    old_reply = (Receipt.created_at < now() - REPLY_LIFETIME) & Receipt.reply.is_not(None)
    if db.scalar(select(select(Receipt).where(old | old_reply).exists())):
        db.execute(delete(Receipt).where(old))
        db.execute(update(Receipt).where(old_reply).values(reply=None))
        db.commit()


def _sender(credential: str) -> str:
    return hmac.digest(credential.encode(), b"sender", "sha256").hex()
