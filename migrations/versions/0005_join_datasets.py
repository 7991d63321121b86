"""Let a dataset consist of the stored rows of others"""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "parts",
        sa.Column("dataset_id", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("info", sa.JSON(), nullable=False),
        sa.Column("blob_id", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("dataset_id", "number", name="pk_parts"),
        sa.ForeignKeyConstraint(["dataset_id"], ["datasets.id"], name="fk_parts_dataset_id"),
        sa.ForeignKeyConstraint(["blob_id"], ["blobs.id"], name="fk_parts_blob_id"),
    )
    op.create_index("ix_parts_blob_id", "parts", ["blob_id"])
