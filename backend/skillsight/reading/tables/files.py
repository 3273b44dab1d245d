"""Selects a file's reader by its content, since Blackboard calls its text files .xls."""

import io
import re
import zipfile
from collections.abc import Callable, Iterable

import chardet

from skillsight.errors import InputError
from skillsight.reading import limits
from skillsight.reading.tables.archives import ARCHIVE_OPENERS, extract_content
from skillsight.reading.tables.delimited import parse_text
from skillsight.reading.tables.parquet import read_parquet
from skillsight.reading.tables.raw_sheet import RawSheet, extract_table
from skillsight.reading.tables.statistical import read_statistical_file
from skillsight.reading.tables.table import Table
from skillsight.reading.tables.workbooks import read_workbook_sheets

# The formats that chardet does not identify.
_SIGNATURES = re.compile(
    rb"(?P<SPSS>\$FL[23]@\(#\))|(?P<Stata><stata_dta>|[\x66-\x73][\x01\x02]\x01)"
    rb"|(?P<R>RD[ABX][23]\n|X\n\0\0\0[\2\3]|A\n[23]\n\d+\n\d+\n)"
)
_WORKBOOK_TYPES = re.compile(r"application/(x-ole-storage|.*spreadsheet.*)")
_MARKUP_PATTERN = re.compile(r"\s*(<(!doctype|html|table|meta|\?xml)\b|[\[\s]*\{\s*\")", re.IGNORECASE)


type TableExtractor = Callable[[RawSheet], Table | None]


def read_tables(
    name: str, content: bytes | str, is_extracted: bool = False, extractor: TableExtractor = extract_table
) -> list[Table]:
    """A table for each tab in which `extractor` finds one. An archive inside an archive is refused."""
    if isinstance(content, str):
        return _read_text(name, content, extractor)
    if signature := _SIGNATURES.match(content):
        if signature["R"]:
            raise InputError(
                f"{name} is an R data file (.RData, .rda or .rds), which Skillsight does not read. "
                'In R, save the table with write.csv(data, "data.csv").'
            )
        return [read_statistical_file(name, content, str(signature.lastgroup))]
    detection = chardet.detect(content, max_bytes=limits.MAX_BYTES)
    media_type = detection["mime_type"] or ""
    if detection["encoding"]:
        return _read_text(name, content.decode(detection["encoding"], errors="replace"), extractor)
    if media_type == "application/vnd.apache.parquet":
        return [read_parquet(name, content)]
    if _WORKBOOK_TYPES.fullmatch(media_type) or _has_workbook_manifest(content):
        return _find_tables(read_workbook_sheets(name, content), extractor)
    if media_type in ARCHIVE_OPENERS and not is_extracted:
        return read_tables(name, extract_content(name, content, media_type), True, extractor)
    raise InputError(f"{name} is not a table that can be read, or it is damaged. Save it as CSV or xlsx.")


def _has_workbook_manifest(content: bytes) -> bool:
    """chardet reads only a zip's first entries, and a workbook's parts may come in any order."""
    try:
        return bool({"[Content_Types].xml", "mimetype"} & {*zipfile.ZipFile(io.BytesIO(content)).namelist()})
    except zipfile.BadZipFile:
        return False


def _read_text(name: str, text: str, extractor: TableExtractor) -> list[Table]:
    text = text.removeprefix("\ufeff").replace("\0", "")
    if _MARKUP_PATTERN.match(text[:1000]):
        raise InputError(
            f"{name} holds HTML, XML or JSON, not a table. Download it as CSV or xlsx, or open it in a "
            "spreadsheet and save it as one of those."
        )
    return _find_tables([parse_text(name, text)], extractor) if text and not text.isspace() else []


def _find_tables(sheets: Iterable[RawSheet], extractor: TableExtractor) -> list[Table]:
    return [table for table in map(extractor, sheets) if table is not None]
