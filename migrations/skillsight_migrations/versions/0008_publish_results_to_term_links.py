"""Store each assessment's published fit, and the student links that follow it."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def create_table(table: str, parents: dict[str, str], *elements: sa.Column | sa.Constraint) -> None:
    """`parents` has the referenced table of each indexed, cascading foreign key column."""
    foreign_keys = (
        sa.ForeignKeyConstraint([column], [f"{parent}.id"], name=f"fk_{table}_{column}", ondelete="CASCADE")
        for column, parent in parents.items()
    )
    op.create_table(table, *elements, *foreign_keys)
    for column in parents:
        op.create_index(f"ix_{table}_{column}", table, [column])


def upgrade() -> None:
    create_table(
        "publications",
        {"assessment_id": "assessments", "fit_id": "fits"},
        sa.Column("assessment_id", sa.Text(), nullable=False),
        sa.Column("fit_id", sa.Text(), nullable=False),
        sa.Column("published_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("assessment_id", name="pk_publications"),
    )
    create_table(
        "term_links",
        {"assessment_id": "assessments", "creator_id": "users"},
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("assessment_id", sa.Text(), nullable=False),
        sa.Column("student_id", sa.BigInteger(), nullable=False),
        sa.Column("record_ids", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("name_digests", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("creator_id", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_term_links"),
        sa.UniqueConstraint("digest", name="uq_term_links_digest"),
    )
