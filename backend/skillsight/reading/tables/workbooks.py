"""The cells of an xlsx, xls or ods file."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from typing import Any

import python_calamine as calamine

from skillsight.errors import InputError
from skillsight.reading import limits
from skillsight.reading.cells import format_cell
from skillsight.reading.column import Column
from skillsight.reading.tables.raw_sheet import RawSheet

_STRAY_CELLS_HINT = "Delete any stray cells far from the table, or save it as CSV."


def read_workbook_sheets(name: str, content: bytes) -> Iterator[RawSheet]:
    try:
        _check_size(name, content)
        workbook = calamine.load_workbook(io.BytesIO(content))
        for tab in workbook.sheets_metadata:
            is_visible = tab.visible == calamine.SheetVisibleEnum.Visible
            if is_visible and tab.typ == calamine.SheetTypeEnum.WorkSheet:
                sheet = workbook.get_sheet_by_name(tab.name, load_merged_cells=False)
                limits.check_limit(
                    name, sheet.height * sheet.width, limits.MAX_WORKBOOK_CELLS, "cells", _STRAY_CELLS_HINT
                )
                rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
                yield RawSheet(name, tab.name, [_build_column(cells) for cells in zip(*rows, strict=True)])
    except calamine.PasswordError:
        raise InputError(f"{name} is locked with a password. Save a copy without one.") from None
    except calamine.CalamineError, zipfile.BadZipFile, OSError:
        raise InputError(
            f"{name} is not a table that can be read, or it is damaged. Save it as CSV, xlsx, xls or ods."
        ) from None


def _build_column(cells: Sequence[Any]) -> Column:
    cells = [cell.value if isinstance(cell, calamine.CellError) else cell for cell in cells]
    texts = {cell: format_cell(cell) for cell in set(cells)}
    return Column.from_cells(map(texts.__getitem__, cells))


def _check_size(name: str, content: bytes) -> None:
    """Check size limits before loading, because calamine allocates each sheet as a dense matrix."""
    if not content.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as workbook:
        uncompressed_size = sum(member.file_size for member in workbook.infolist())
        limits.check_limit(
            name, uncompressed_size, 2 * limits.MAX_BYTES, "bytes when unpacked", "Save it as CSV."
        )
        for member in workbook.namelist():
            if member.startswith("xl/worksheets/") and member.endswith(".xml"):
                with workbook.open(member) as stream:
                    last_cell = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', stream.read(4096))
                if last_cell:
                    width = sum((letter - 64) * 26**power for power, letter in enumerate(last_cell[1][::-1]))
                    limits.check_limit(
                        name, width * int(last_cell[2]), limits.MAX_WORKBOOK_CELLS, "cells", _STRAY_CELLS_HINT
                    )
