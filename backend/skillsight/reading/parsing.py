"""Parses a source's tables into an Upload."""

import os
from collections.abc import Sequence
from typing import Any

from skillsight.errors import InputError
from skillsight.reading.export_dates import attach_dates
from skillsight.reading.file_alignment import combine_uploads
from skillsight.reading.layouts import build_parsed_file
from skillsight.reading.layouts.importers import kahoot
from skillsight.reading.mapping import ReadOptions, TableMapping
from skillsight.reading.name_matching import match_names
from skillsight.reading.tables import File, Table, read_source_tables
from skillsight.reading.upload import Upload


def load_tables(source: Any) -> list[Table]:
    tables = read_source_tables(source, "The table of responses")
    # The other tabs of a Kahoot report repeat its raw data, with points for speed in place of scores.
    return [table for table in tables if kahoot.find_columns(table)] or tables


def parse_upload(source: Any, options: ReadOptions | None = None) -> Upload:
    """Parse a path, File, data frame or array, or a list of one quiz's files, into an Upload."""
    options = options or ReadOptions()
    if not _is_file_list(source):
        return _parse_file(load_tables(source), options)
    uploads = [attach_dates(_parse_file(tables, options), tables) for tables in map(load_tables, source)]
    return combine_uploads(uploads, options.tab)


def _is_file_list(source: Any) -> bool:
    """A list of rows is one table, and a File is a tuple."""
    if isinstance(source, File) or not isinstance(source, list | tuple) or not source:
        return False
    return all(
        isinstance(element, str | os.PathLike | File)
        or hasattr(element, "read")
        or hasattr(element, "columns")
        for element in source
    )


def _parse_file(tables: Sequence[Table], options: ReadOptions) -> Upload:
    tab = options.tab and match_names([options.tab], {table.tab or "": None for table in tables}).get(
        options.tab
    )
    return parse_tables(tables, [options] * len(tables), tab, options.student_column)


def parse_tables(
    tables: Sequence[Table],
    mappings: Sequence[TableMapping],
    tab: str | None = None,
    student_column: str | None = None,
) -> Upload:
    """Applies each table's mapping. With `tab`, that table must be readable and the others need not be."""
    parsed_files, errors = [], []
    for table, mapping in zip(tables, mappings, strict=True):
        try:
            parsed_files.append(build_parsed_file(table, mapping, student_column))
        except InputError as error:
            if tab and table.tab == tab:
                raise
            errors.append((len(table) * len(table.columns), str(error)))
    # An unreadable tab of responses must not be replaced by a smaller tab of notes.
    largest_size = max(
        (len(parsed_file.line_numbers) * len(parsed_file.fields) for parsed_file in parsed_files), default=0
    )
    is_selected = tab or any(mapping.columns for mapping in mappings)
    if errors and (not parsed_files or (not is_selected and max(errors)[0] >= largest_size)):
        raise InputError(max(errors)[1])
    parsed_files = [
        parsed_file
        for parsed_file in parsed_files
        if parsed_file.find_source_columns("question") or parsed_file.tab == tab
    ] or parsed_files[:1]
    return Upload(tuple(parsed_files), tuple(table.tab for table in tables if table.tab))
