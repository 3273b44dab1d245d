"""Computes the database size in bytes of each user's uploads, results, reports and jobs."""

from collections import Counter

from sqlalchemy import Column, FromClause, LargeBinary, Table, func, select

from skillsight_server.database import Session
from skillsight_server.models import Base


def count_bytes_by_owner(db: Session) -> Counter[str]:
    """Sums every binary column of every table, by the id of the user who owns the row."""
    bytes_by_owner: Counter[str] = Counter()
    for table in Base.metadata.sorted_tables:
        for column in table.c:
            if isinstance(column.type, LargeBinary) and (join := _join_to_owner(table)):
                source, owner_id = join
                query = select(owner_id, func.sum(func.length(column))).select_from(source).group_by(owner_id)
                bytes_by_owner.update({user_id: byte_count or 0 for user_id, byte_count in db.execute(query)})
    return bytes_by_owner


def _join_to_owner(table: Table) -> tuple[FromClause, Column[str]] | None:
    """Follows required foreign keys from `table` to the first table with an `owner_id`, or to `users`."""
    source: FromClause = table
    while "owner_id" not in table.c and table.name != "users":
        parents = [
            constraint.referred_table
            for constraint in table.foreign_key_constraints
            if not any(column.nullable for column in constraint.columns)
        ]
        if not parents:
            return None
        parent = min(parents, key=lambda candidate: (candidate.name == "users", candidate.name))
        source, table = source.join(parent, table.join(parent).onclause), parent
    return source, table.c["id" if table.name == "users" else "owner_id"]
