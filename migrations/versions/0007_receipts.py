"""Receipts of requests, a default model that is chosen, and researchers' names for studies."""

import re

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_DATA_FOLDER = re.compile(
    r"(?<!\S)/[^:\n]*?/(?=(corpora|experiments|uploads|studies|pending|comparisons)/[0-9a-f]{16}\b)"
)


def upgrade() -> None:
    op.create_table(
        "receipts",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("sender", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("reply", sa.LargeBinary(), nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("digest"),
    )
    for column in ("sender", "created_at"):
        op.create_index(op.f(f"ix_receipts_{column}"), "receipts", [column], unique=False)

    op.add_column(
        "models", sa.Column("is_default", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.execute(
        "UPDATE models SET is_default = true WHERE id = (SELECT id FROM models "
        "WHERE published_at IS NOT NULL ORDER BY published_at DESC LIMIT 1)"
    )

    op.add_column("studies", sa.Column("name", sa.Text(), nullable=False, server_default=""))
    op.execute("UPDATE studies SET name = title")

    connection = op.get_bind()
    failed = connection.execute(sa.text("SELECT id, error FROM jobs WHERE error IS NOT NULL"))
    for job, error in failed.all():
        connection.execute(
            sa.text("UPDATE jobs SET error = :error WHERE id = :id"),
            {"id": job, "error": _DATA_FOLDER.sub("", error)},
        )
