"""The fingerprint of each recording, by which a model's map finds it."""

import hashlib

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    column = sa.Column("fingerprint", sa.Text(), server_default="", nullable=False)
    op.add_column("recordings", column)
    connection = op.get_bind()
    if rows := [
        {"id": number, "fingerprint": hashlib.sha256(digest.encode()).hexdigest()[:16]}
        for number, digest in connection.execute(sa.text("SELECT id, digest FROM recordings"))
    ]:
        connection.execute(
            sa.text("UPDATE recordings SET fingerprint = :fingerprint WHERE id = :id"), rows
        )
    op.create_index("ix_recordings_fingerprint", "recordings", ["fingerprint"])
