"""Name trees, and keep their requests and the moves of aliases"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("trees", sa.Column("name", sa.Text()))
    op.add_column("trees", sa.Column("request", sa.JSON()))
    op.create_index("ix_trees_name", "trees", ["name"])
    op.add_column("aliases", sa.Column("features", sa.JSON()))
    op.add_column("aliases", sa.Column("sent", sa.JSON()))
    op.create_table(
        "moves",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("moved_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("model_id", sa.Text()),
        sa.Column("previous_model_id", sa.Text()),
        sa.Column("features", sa.JSON()),
        sa.PrimaryKeyConstraint("name", "number", name="pk_moves"),
    )
    op.execute("UPDATE aliases SET previous_model_id = NULL WHERE previous_model_id = model_id")
    # Only the last move has a known time.
    op.execute(
        "INSERT INTO moves (name, number, moved_at, model_id, previous_model_id) "
        "SELECT name, 0, updated_at, model_id, previous_model_id FROM aliases"
    )
