"""Stores each user's mappings, and applies them to tables with identical headers."""

from sqlalchemy import delete

from skillsight.reading import TableMapping
from skillsight.reading.portable_mapping import (
    PortableMapping,
    compute_headers_digest,
    generalize_mapping,
    specialize_mapping,
)
from skillsight.reading.tables import Table
from skillsight_server.database import Session
from skillsight_server.models import SavedMapping, User

SAVED_MAPPING_NOTICE = (
    "The columns and rows were read as you chose for an earlier file with the same headings."
)


def apply_saved_mapping(db: Session, user: User, table: Table) -> tuple[Table, TableMapping]:
    """`table` with a notice and its saved mapping, or `table` and an empty mapping."""
    digest = compute_headers_digest(table)
    saved_mapping = db.get(SavedMapping, (user.id, digest)) if digest else None
    if saved_mapping is None:
        return table, TableMapping()
    return table.with_notice(SAVED_MAPPING_NOTICE), specialize_mapping(
        table, PortableMapping(**saved_mapping.roles)
    )


def save_mapping(db: Session, user: User, table: Table, mapping: TableMapping) -> None:
    if digest := compute_headers_digest(table):
        roles = generalize_mapping(table, mapping).model_dump()
        db.merge(SavedMapping(owner_id=user.id, headings_digest=digest, roles=roles))


def delete_mapping(db: Session, user: User, table: Table) -> None:
    db.execute(
        delete(SavedMapping).filter_by(owner_id=user.id, headings_digest=compute_headers_digest(table))
    )
