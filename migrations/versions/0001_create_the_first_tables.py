"""Create the first tables"""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "blobs",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("state", sa.Text, nullable=False, index=True),
        sa.Column("n_chunks", sa.Integer, nullable=False),
        sa.Column("touched_at", MOMENT, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "chunks",
        sa.Column("blob_id", sa.Integer, sa.ForeignKey("blobs.id"), primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    if op.get_context().dialect.name == "postgresql":
        # Trying to compress each chunk would take Postgres longer than all the rest of an upload.
        op.execute("ALTER TABLE chunks ALTER COLUMN content SET STORAGE EXTERNAL")
    op.create_table(
        "datasets",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("created_at", MOMENT, nullable=False, index=True),
        sa.Column("name", sa.Text),
        sa.Column("info", sa.JSON, nullable=False),
        sa.Column("blob_id", sa.Integer, sa.ForeignKey("blobs.id"), nullable=False),
    )
    op.create_table(
        "trees",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("created_at", MOMENT, nullable=False, index=True),
        sa.Column("dataset_id", sa.Text, nullable=False),
        sa.Column("validation_dataset_id", sa.Text),
        sa.Column("plan", sa.JSON, nullable=False),
        sa.Column("params", sa.JSON, nullable=False),
        sa.Column("spelling", sa.JSON, nullable=False),
        sa.Column("classes", sa.JSON),
        sa.Column("n_rows", sa.BigInteger, nullable=False),
        sa.Column("n_rows_left_out", sa.BigInteger, nullable=False),
        sa.Column("warnings", sa.JSON, nullable=False),
        sa.Column("status", sa.Text, nullable=False, index=True),
        sa.Column("progress", sa.Double, nullable=False),
        sa.Column("detail", sa.Text),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("n_steps", sa.Integer),
        sa.Column("model", sa.JSON),
        sa.Column("blob_id", sa.Integer, sa.ForeignKey("blobs.id")),
    )
    op.create_table(
        "steps",
        sa.Column("blob_id", sa.Integer, primary_key=True),
        sa.Column("step", sa.Integer, primary_key=True),
        sa.Column("n_leaves", sa.Integer, nullable=False),
        sa.Column("alpha", sa.Double, nullable=False),
        sa.Column("ccp_alpha", sa.Double, nullable=False),
        sa.Column("cp", sa.Double, nullable=False),
        sa.Column("risk", sa.Double, nullable=False),
        sa.Column("error", sa.Double),
        sa.Column("error_se", sa.Double),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "models",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("created_at", MOMENT, nullable=False, index=True),
        sa.Column("tree_id", sa.Text, sa.ForeignKey("trees.id"), index=True),
        sa.Column("summary", sa.JSON, nullable=False),
        sa.Column("blob_id", sa.Integer, sa.ForeignKey("blobs.id")),
    )
    op.create_table(
        "aliases",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("updated_at", MOMENT, nullable=False),
        sa.Column("model_id", sa.Text, nullable=False),
        sa.Column("previous_model_id", sa.Text),
        sa.Column("tree_id", sa.Text, sa.ForeignKey("trees.id")),
    )
    op.create_table(
        "workers",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("seen_at", MOMENT, nullable=False),
    )
    counter = op.create_table(
        "revision",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("number", sa.BigInteger, nullable=False),
    )
    op.bulk_insert(counter, [{"id": 1, "number": 0}])
