"""Store each assessment's roster, its derived student list, and the tags copied from an earlier course."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def create_assessment_table(table: str, *columns: sa.Column, key_columns: tuple[str, ...] = ()) -> None:
    op.create_table(
        table,
        sa.Column("assessment_id", sa.Text(), nullable=False),
        *columns,
        sa.PrimaryKeyConstraint("assessment_id", *key_columns, name=f"pk_{table}"),
        sa.ForeignKeyConstraint(
            ["assessment_id"], ["assessments.id"], name=f"fk_{table}_assessment_id", ondelete="CASCADE"
        ),
    )
    op.create_index(f"ix_{table}_assessment_id", table, ["assessment_id"])


def build_json_columns(*names: str) -> list[sa.Column]:
    return [sa.Column(name, sa.JSON(none_as_null=True), nullable=False) for name in names]


def upgrade() -> None:
    create_assessment_table(
        "rosters",
        sa.Column("revision", sa.Integer(), nullable=False),
        *build_json_columns("teachers", "summary", "proposals", "content"),
    )
    create_assessment_table(
        "course_students",
        sa.Column("student_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        *(
            sa.Column(name, sa.Text(), nullable=False)
            for name in ("search_text", "class_name", "label", "name", "email")
        ),
        sa.Column("is_imported", sa.Boolean(), nullable=False),
        sa.Column("quiz_count", sa.Integer(), nullable=False),
        *build_json_columns("identifiers", "spellings"),
        key_columns=("student_id",),
    )
    op.create_index(
        "ix_course_students_assessment_id_position", "course_students", ["assessment_id", "position"]
    )
    create_assessment_table("question_banks", *build_json_columns("content"))
