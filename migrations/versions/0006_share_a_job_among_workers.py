"""Share a job among workers"""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "shares",
        sa.Column("tree_id", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("start", sa.Integer(), nullable=False),
        sa.Column("stop", sa.Integer(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("blob_id", sa.Integer()),
        sa.PrimaryKeyConstraint("tree_id", "number", name="pk_shares"),
        sa.ForeignKeyConstraint(["blob_id"], ["blobs.id"], name="fk_shares_blob_id"),
    )
