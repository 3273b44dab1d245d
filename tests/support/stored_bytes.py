"""Searches everything that a database stores, inside archives too."""

import io
import zipfile

from sqlalchemy import select

from skillsight_server.models import Base


def decompress_value(value):
    if not isinstance(value, bytes):
        return str(value).encode()
    if not value.startswith(b"PK\x03\x04"):
        return value
    with zipfile.ZipFile(io.BytesIO(value)) as archive:
        return value + b"".join(decompress_value(archive.read(name)) for name in archive.namelist())


def find_tables_containing(db, *texts):
    """The names of the tables that contain any of the ASCII `texts`, in any letter case."""
    patterns = [text.lower().encode("ascii") for text in texts]
    return {
        table.name
        for table in Base.metadata.sorted_tables
        for row in db.execute(select(table))
        for content in (decompress_value(value).lower() for value in row)
        if any(pattern in content for pattern in patterns)
    }
