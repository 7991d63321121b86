"""Add the ensemble's error to trees"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("trees", sa.Column("ensemble_error", sa.Double))
