"""Converts a file, pasted text, data frame or array to tables of strings."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from skillsight.errors import InputError
from skillsight.reading import limits
from skillsight.reading.tables.frames import convert_frame
from skillsight.reading.tables.table import Table

__all__ = ["File", "Table", "read_source_tables"]


class File(NamedTuple):
    """A file that is not on disk: an upload's bytes, or pasted text."""

    name: str
    content: bytes | str


def read_source_tables(source: Any, default_name: str, allow_single_row: bool = False) -> list[Table]:
    """A table for each non-empty tab. `default_name` is used if `source` has no name.

    With `allow_single_row`, a single row is accepted and returned as headers.
    """
    if isinstance(source, str) and "\n" in source:
        raise InputError(f"{default_name} is text, not a path. Give it as io.StringIO(text).")
    if isinstance(source, str | os.PathLike):
        source = _read_file(Path(source))
    elif hasattr(source, "read"):
        source = File(
            Path(str(getattr(source, "name", default_name))).name, source.read(limits.MAX_BYTES + 1)
        )
    if not isinstance(source, File):
        return [convert_frame(source, default_name)]

    from skillsight.reading.tables.files import read_tables

    limits.check_limit(source.name, len(source.content), limits.MAX_BYTES, "bytes")
    all_tables = read_tables(*source)
    if not all_tables:
        raise InputError(f"{source.name} is empty. Choose a file with a row of headings and rows below it.")
    tables = [table for table in all_tables if len(table)]
    if not tables and not allow_single_row:
        raise all_tables[0].build_error(
            "there are headings but no rows below them. Check that the file is complete."
        )
    return tables or all_tables


def _read_file(path: Path) -> File:
    try:
        limits.check_limit(path.name, path.stat().st_size, limits.MAX_BYTES, "bytes")
        with path.open("rb") as stream:
            return File(path.name, stream.read(limits.MAX_BYTES + 1))
    except OSError as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}. Check the file's name.") from None
