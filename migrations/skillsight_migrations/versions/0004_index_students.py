"""Give students internal ids, and record who made each student link.

`schema.migrate` fills the student indexes and the links' student columns once all revisions have run.
"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    _create_index_table("assessment_student_indexes", "assessment_id", "assessments")
    _create_index_table("fit_student_indexes", "fit_id", "fits")

    op.add_column("student_links", sa.Column("student_id", sa.BigInteger(), nullable=True))
    op.add_column("student_links", sa.Column("student_name", sa.Text(), nullable=True))
    op.add_column("student_links", sa.Column("creator_id", sa.Text(), nullable=True))
    # The audit log has an entry for the creation of every link.
    op.execute(
        """
        UPDATE student_links SET creator_id = (
            SELECT coalesce(min(audit.user_id), min(assessments.owner_id))
            FROM fits
            JOIN assessments ON assessments.id = fits.assessment_id
            LEFT JOIN audit ON audit.assessment_id = assessments.id
                AND audit.action = 'shared' AND audit.what = 'one report, by link ' || student_links.id
            WHERE fits.id = student_links.fit_id
        )
        """
    )
    # A link ends if its creator can no longer edit the assessment.
    op.execute(
        """
        DELETE FROM student_links WHERE NOT EXISTS (
            SELECT 1
            FROM fits
            JOIN assessments ON assessments.id = fits.assessment_id
            JOIN users ON users.id = student_links.creator_id
            LEFT JOIN shares ON shares.assessment_id = assessments.id AND shares.role = 'editor'
            LEFT JOIN members ON members.team_id = shares.team_id
            WHERE fits.id = student_links.fit_id AND (
                users.id = assessments.owner_id
                OR users.active AND users.id IN (shares.user_id, members.user_id)
            )
        )
        """
    )
    with op.batch_alter_table("student_links") as batch:
        batch.alter_column("creator_id", existing_type=sa.Text(), nullable=False)
        batch.create_foreign_key(
            "fk_student_links_creator_id", "users", ["creator_id"], ["id"], ondelete="CASCADE"
        )
        batch.create_index("ix_student_links_creator_id", ["creator_id"])


def _create_index_table(table: str, key_column: str, parent_table: str) -> None:
    op.create_table(
        table,
        sa.Column(key_column, sa.Text(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint(key_column, name=f"pk_{table}"),
        sa.ForeignKeyConstraint(
            [key_column], [f"{parent_table}.id"], name=f"fk_{table}_{key_column}", ondelete="CASCADE"
        ),
    )
    op.create_index(f"ix_{table}_{key_column}", table, [key_column])
    chunk_table = f"{table.removesuffix('es')}_chunks"
    op.create_table(
        chunk_table,
        sa.Column(key_column, sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint(key_column, "position", name=f"pk_{chunk_table}"),
        sa.ForeignKeyConstraint(
            [key_column], [f"{table}.{key_column}"], name=f"fk_{chunk_table}_{key_column}", ondelete="CASCADE"
        ),
    )
