"""A running tally of each study's assigned clips, and indexes for a listener's entry."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("studies", sa.Column("tally", sa.JSON(), nullable=True))
    op.add_column("listeners", sa.Column("tallied", sa.JSON(), nullable=True))
    op.add_column("listeners", sa.Column("recount", sa.Text(), nullable=True))
    op.execute("UPDATE listeners SET recount = 'due' WHERE dealt_at IS NOT NULL")
    for table, *columns in (
        ("clips", "study_id", "condition", "recording_id"),
        ("listeners", "study_id", "resume_digest"),
        ("listeners", "study_id", "recount", "seen_at"),
        ("submissions", "prolific_pid", "study_id"),
        ("submissions", "session_id", "study_id"),
    ):
        op.create_index("_".join(["ix", table, *columns]), table, columns)
