"""Store each quiz's date and the summary of its files."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("quizzes", sa.Column("date", sa.Text(), nullable=True))
    op.add_column("quizzes", sa.Column("files", sa.JSON(none_as_null=True), nullable=True))
