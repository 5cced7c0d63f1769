"""Experiments and models that were made elsewhere, and outside systems' scores of clips."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    # SQLite alters a table by copying it, which forgets the highest number that it gave out.
    sqlite = op.get_bind().dialect.name == "sqlite"
    if sqlite:
        op.execute("UPDATE sqlite_sequence SET name = 'kept' WHERE name = 'experiments'")
    with op.batch_alter_table("experiments", table_kwargs={"sqlite_autoincrement": True}) as table:
        table.alter_column("corpus_id", existing_type=sa.Integer(), nullable=True)
        table.add_column(sa.Column("audio_hashes", sa.JSON(), nullable=True))
        table.add_column(sa.Column("imported_synthetic", sa.Boolean(), nullable=True))
    if sqlite:
        op.execute("DELETE FROM sqlite_sequence WHERE name = 'experiments'")
        op.execute("UPDATE sqlite_sequence SET name = 'experiments' WHERE name = 'kept'")

    op.create_table(
        "outside_systems",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("pretrained", sa.Boolean(), nullable=False),
        sa.Column("text", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("study_id", "name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "outside_scores",
        sa.Column("system_id", sa.Integer(), nullable=False),
        sa.Column("clip_id", sa.Integer(), nullable=False, index=True),
        sa.Column("answer", sa.Text(), nullable=False),
        sa.Column("probabilities", sa.JSON(), nullable=True),
        sa.ForeignKeyConstraint(["system_id"], ["outside_systems.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["clip_id"], ["clips.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("system_id", "clip_id"),
    )
