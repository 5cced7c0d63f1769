"""Clips under conditions, matched models' scores, and trials that play a pair of clips."""

import json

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
    _record_material_as_played()
    # SQLite copies the table, and would forget the highest id that it has given out.
    sqlite = op.get_bind().dialect.name == "sqlite"
    if sqlite:
        op.execute("UPDATE sqlite_sequence SET name = 'kept' WHERE name = 'trials'")
    with op.batch_alter_table("trials", table_kwargs={"sqlite_autoincrement": True}) as table:
        table.add_column(sa.Column("second_clip_id", sa.Integer(), nullable=True))
        table.create_foreign_key(
            "fk_trials_second_clip_id_clips",
            "clips",
            ["second_clip_id"],
            ["id"],
            ondelete="CASCADE",
        )
    if sqlite:
        op.execute("DELETE FROM sqlite_sequence WHERE name = 'trials'")
        op.execute("UPDATE sqlite_sequence SET name = 'trials' WHERE name = 'kept'")
    op.create_index("ix_trials_second_clip_id", "trials", ["second_clip_id"])


def _record_material_as_played() -> None:
    """Studies that are already open played any material, whatever their experiment tested."""
    connection = op.get_bind()
    opened = sa.text("SELECT id, design_json FROM studies WHERE status != 'draft'")
    for number, text in connection.execute(opened).all():
        design = json.loads(text)
        design.setdefault("clips", {})["follow_experiment"] = False
        update = sa.text("UPDATE studies SET design_json = :design WHERE id = :id")
        connection.execute(update, {"design": json.dumps(design), "id": number})
