"""Store tables whose mapping is not confirmed yet, and each user's saved mappings."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

DRAFT_REFERENCES = {"owner_id": "users", "assessment_id": "assessments", "quiz_id": "quizzes"}


def build_foreign_key(table: str, column: str, target: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        [column], [f"{target}.id"], name=f"fk_{table}_{column}", ondelete="CASCADE"
    )


def upgrade() -> None:
    op.create_table(
        "mapping_drafts",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        *(sa.Column(column, sa.Text(), nullable=column != "owner_id") for column in DRAFT_REFERENCES),
        sa.Column("arguments", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("description", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_mapping_drafts"),
        *(build_foreign_key("mapping_drafts", column, target) for column, target in DRAFT_REFERENCES.items()),
    )
    for column in DRAFT_REFERENCES:
        op.create_index(f"ix_mapping_drafts_{column}", "mapping_drafts", [column])
    op.create_table(
        "mapping_draft_chunks",
        sa.Column("draft_id", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("draft_id", "position", name="pk_mapping_draft_chunks"),
        build_foreign_key("mapping_draft_chunks", "draft_id", "mapping_drafts"),
    )
    op.create_table(
        "saved_mappings",
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("headings_digest", sa.Text(), nullable=False),
        sa.Column("roles", sa.JSON(none_as_null=True), nullable=False),
        sa.PrimaryKeyConstraint("owner_id", "headings_digest", name="pk_saved_mappings"),
        build_foreign_key("saved_mappings", "owner_id", "users"),
    )
