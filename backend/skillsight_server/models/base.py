"""The declarative base and the columns that all models share."""

import secrets
from datetime import UTC, datetime
from typing import Any, ClassVar

from sqlalchemy import JSON, Double, ForeignKey, MetaData, Text
from sqlalchemy.orm import DeclarativeBase, Mapped, MappedColumn, mapped_column


def get_utc_now() -> datetime:
    """Return the UTC time as a naive datetime, since SQLite stores no time zone."""
    return datetime.now(UTC).replace(tzinfo=None)


def generate_id() -> str:
    return secrets.token_hex(8)


def create_cascade_foreign_key(table: str, **options: Any) -> MappedColumn[Any]:
    """Create an indexed foreign key to `table`.id with ON DELETE CASCADE."""
    return mapped_column(ForeignKey(f"{table}.id", ondelete="CASCADE"), index=True, **options)


class Base(DeclarativeBase):
    # Named constraints can be altered by later migrations, on SQLite too.
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        str: Text,
        float: Double,
        dict[str, Any]: JSON(none_as_null=True),
        list[Any]: JSON(none_as_null=True),
        list[str]: JSON(none_as_null=True),
    }


class Entity(Base):
    """A row with a random id, which is unguessable and stays unique across installations."""

    __abstract__ = True

    id: Mapped[str] = mapped_column(primary_key=True, sort_order=-2)
    created_at: Mapped[datetime] = mapped_column(sort_order=-1)

    def __init__(self, **columns: Any) -> None:
        super().__init__(**{"id": generate_id(), "created_at": get_utc_now()} | columns)
