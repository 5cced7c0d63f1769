"""The ledger of erasures, and the links through which each sign-in, token and password came."""

import secrets
from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    ledger = op.create_table(
        "ledger",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("details", sa.JSON(none_as_null=True), nullable=True),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_ledger_fingerprint"), "ledger", ["fingerprint"], unique=False)
    in_use = sa.text("SELECT id FROM researchers UNION SELECT id FROM corpora")
    if op.get_bind().execute(in_use).all():  # Whatever it has erased so far went unrecorded.
        now = datetime.now(UTC).replace(tzinfo=None)
        op.bulk_insert(ledger, [{"kind": "start", "fingerprint": secrets.token_hex(16), "at": now}])

    for table, name in (
        ("passes", "origin"),
        ("tokens", "origin"),
        ("researchers", "password_origin"),
    ):
        op.add_column(table, sa.Column(name, sa.JSON(none_as_null=True), nullable=True))
    op.add_column(
        "experiments",
        sa.Column("erased_fold_speakers", sa.Integer(), nullable=False, server_default="0"),
    )
