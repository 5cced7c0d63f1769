"""Clips under conditions, matched models' scores, and trials that play a pair of clips."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    unaligned = sa.Column("unaligned_recordings", sa.Integer(), server_default="0", nullable=False)
    op.add_column("studies", unaligned)
    op.add_column("clips", sa.Column("condition", sa.Text(), server_default="", nullable=False))
    op.add_column("clip_scores", sa.Column("matched", sa.JSON(), nullable=True))
    op.add_column("listeners", sa.Column("arm", sa.Integer(), nullable=True))
    # Alembic would copy SQLite's whole table to add a foreign key, which plain SQL need not do.
    op.execute(
        "ALTER TABLE trials ADD COLUMN second_clip_id INTEGER "
        "CONSTRAINT fk_trials_second_clip_id_clips REFERENCES clips (id) ON DELETE CASCADE"
    )
    op.create_index("ix_trials_second_clip_id", "trials", ["second_clip_id"])
