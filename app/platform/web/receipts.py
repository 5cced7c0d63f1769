"""Storing the receipt of a request, and its reply.

A reply can hold a token or a person's name. So it is encrypted, with a secret that is made from
the request and is never stored: only someone who sends the same request again can read it.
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
class Claim:
    """A request that carries a key."""

    database: Database
    credential: str
    """The cookie or token that it came with. Empty on a public route."""
    key: str
    content: str
    """A digest of all that it sent."""
    committed: bool = False

    @property
    def digest(self) -> str:
        return self._derive("digest").hex()

    @property
    def fingerprint(self) -> str:
        return self._derive(f"fingerprint {self.content}").hex()

    def join(self, db: Session) -> None:
        """Store the receipt in the same transaction as whatever this session commits."""
        receipt = {"digest": self.digest, "fingerprint": self.fingerprint}
        receipt["sender"] = _sender(self.credential)
        event.listen(db, "before_commit", lambda _: db.merge(Receipt(**receipt)))
        event.listen(db, "after_commit", lambda _: setattr(self, "committed", True))

    def earlier_reply(self) -> Response | None:
        """None if the request has yet to be done."""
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
                "kept. Look at what it did, and start afresh if anything is missing.",
            )
        nonce, encrypted = receipt.reply[:_NONCE_BYTES], receipt.reply[_NONCE_BYTES:]
        head, _, body = self._cipher.decrypt(nonce, encrypted, None).partition(b"\n")
        status, headers = json.loads(head)
        reply = Response(body, status)
        reply.raw_headers = [(name.encode(), text.encode("latin-1")) for name, text in headers]
        return reply

    def settle(self, reply: Response) -> None:
        """Keep the reply. After a refusal, keep nothing, so that the request can be tried again."""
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


def any_from(database: Database, credential: str) -> bool:
    with database.session() as db:
        sent = select(Receipt).filter_by(sender=_sender(credential))
        return bool(db.scalar(select(sent.exists())))


def forget_old(db: Session) -> None:
    old = Receipt.created_at < now() - RECEIPT_LIFETIME
    old_reply = (Receipt.created_at < now() - REPLY_LIFETIME) & Receipt.reply.is_not(None)
    if db.scalar(select(select(Receipt).where(old | old_reply).exists())):
        db.execute(delete(Receipt).where(old))
        db.execute(update(Receipt).where(old_reply).values(reply=None))
        db.commit()


def _sender(credential: str) -> str:
    return hmac.digest(credential.encode(), b"sender", "sha256").hex()
