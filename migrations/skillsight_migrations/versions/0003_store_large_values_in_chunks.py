"""Store large binary values in chunks, and split those that are stored already."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

CHUNK_SIZE = 16 * 2**20

# chunk table: (owner table, its binary column, {key column of the chunk table: key column of the owner})
CHUNK_TABLES = {
    "quiz_chunks": ("quizzes", "upload", {"quiz_id": "id"}),
    "job_file_chunks": ("job_files", "content", {"job_id": "job_id", "key": "key"}),
    "result_part_chunks": ("result_parts", "content", {"result_id": "result_id", "name": "name"}),
    "report_file_chunks": ("report_files", "content", {"report_file_id": "id"}),
}


def upgrade() -> None:
    for table_name, (owner_name, value_name, keys) in CHUNK_TABLES.items():
        chunks = op.create_table(
            table_name,
            *(sa.Column(name, sa.Text(), nullable=False) for name in keys),
            sa.Column("position", sa.Integer(), nullable=False),
            sa.Column("content", sa.LargeBinary(), nullable=False),
            sa.PrimaryKeyConstraint(*keys, "position", name=f"pk_{table_name}"),
            sa.ForeignKeyConstraint(
                list(keys),
                [f"{owner_name}.{name}" for name in keys.values()],
                name=f"fk_{table_name}_{next(iter(keys))}",
                ondelete="CASCADE",
            ),
        )
        owners = sa.table(owner_name, sa.column(value_name), *map(sa.column, keys.values()))
        _split_values(chunks, owners, owners.c[value_name], [owners.c[name] for name in keys.values()])


def _split_values(
    chunks: sa.Table,
    owners: sa.TableClause,
    value: sa.ColumnClause[bytes],
    keys: list[sa.ColumnClause[str]],
) -> None:
    """The database does the slicing, since Postgres cannot return a value above 537 MB."""
    size = sa.func.length(value)
    max_size = op.get_bind().scalar(sa.select(sa.func.max(size))) or 0
    for position, start in enumerate(range(CHUNK_SIZE, max_size, CHUNK_SIZE), 1):
        slices = sa.select(*keys, sa.literal(position), sa.func.substr(value, start + 1, CHUNK_SIZE))
        op.execute(chunks.insert().from_select(list(chunks.c), slices.where(size > start)))
    op.execute(owners.update().where(size > CHUNK_SIZE).values({value: sa.func.substr(value, 1, CHUNK_SIZE)}))
