"""Erased listeners and speakers, cancelled and resumed invitations, and plays of a clip."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    departures = op.create_table(
        "departures",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("erased_by", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=True),
        sa.Column("key_digest", sa.Text(), nullable=True),
        sa.Column("resume_digest", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_departures_study_id"), "departures", ["study_id"], unique=False)
    counts = op.get_bind().execute(sa.text("SELECT id, withdrawals FROM studies")).all()
    earlier = [study for study, count in counts for _ in range(count)]
    op.bulk_insert(departures, [{"study_id": s, "erased_by": "unrecorded"} for s in earlier])
    op.drop_column("studies", "withdrawals")

    op.add_column("listeners", sa.Column("resume_digest", sa.Text(), nullable=True))
    op.add_column("trials", sa.Column("plays", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("trials", sa.Column("played_to", sa.Double(), nullable=True))
    op.add_column(
        "invitations",
        sa.Column("cancelled", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    for table, count in (("studies", "erased_speakers"), ("experiments", "erased_test_speakers")):
        op.add_column(table, sa.Column(count, sa.Integer(), nullable=False, server_default="0"))
