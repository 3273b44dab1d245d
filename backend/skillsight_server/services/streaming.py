"""Streams a stored value to a client one chunk at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import with_parent

from skillsight_server.database import Session
from skillsight_server.models import ReportFile, ResultPart


@dataclass(frozen=True)
class ContentStream:
    size: int
    chunks: Iterator[bytes]


type Content = bytes | ContentStream


def open_stream(db: Session, row: ReportFile | ResultPart) -> ContentStream:
    """The chunks are read after `db` has closed, each on a connection that is released immediately.

    If `row` is deleted meanwhile, the iterator raises NoResultFound and the client gets less than `size`.
    """
    relationship = type(row).remaining_chunks
    chunk_class, engine = relationship.property.mapper.class_, db.get_bind().engine
    is_remaining_chunk = with_parent(row, relationship)
    size_query = select(chunk_class.position, func.length(chunk_class.content)).where(is_remaining_chunk)
    size_by_position: dict[int, int] = dict(db.execute(size_query).all())
    first_chunk = row.first_chunk

    def read_chunks() -> Iterator[bytes]:
        yield first_chunk
        for position in sorted(size_by_position):
            query = select(chunk_class.content).where(is_remaining_chunk, chunk_class.position == position)
            with engine.connect() as connection:
                chunk = connection.scalars(query).one()
            yield chunk

    return ContentStream(len(first_chunk) + sum(size_by_position.values()), read_chunks())
