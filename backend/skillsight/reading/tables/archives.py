"""The table inside a zip or a compressed file. Google Forms and Qualtrics deliver their exports zipped."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from typing import Any

from skillsight.errors import InputError, format_list
from skillsight.reading import limits

_TABLE_FILE_PATTERN = re.compile(
    r"(?!__MACOSX/).*\.(csv|tsv|txt|dat|xlsx?|ods|z?sav|dta|parquet)", re.IGNORECASE
)


def _open_zip_member(name: str, content: io.BytesIO) -> Any:
    archive = zipfile.ZipFile(content)
    members = list(filter(_TABLE_FILE_PATTERN.fullmatch, archive.namelist()))
    if not members:
        raise InputError(f"{name} holds no table. Unzip it, and save the table as CSV or xlsx.")
    if len(members) > 1:
        raise InputError(f"{name} holds several files: {format_list(members)}. Unzip it and choose one.")
    limits.check_limit(name, archive.getinfo(members[0]).file_size, limits.MAX_BYTES, "bytes when unpacked")
    return archive.open(members[0])


ARCHIVE_OPENERS: dict[str, Callable[[str, io.BytesIO], Any]] = {
    "application/zip": _open_zip_member,
    "application/gzip": lambda _, content: gzip.open(content),  # noqa: SIM115
    "application/x-bzip2": lambda _, content: bz2.open(content),  # noqa: SIM115
    "application/x-xz": lambda _, content: lzma.open(content),  # noqa: SIM115
}


def extract_content(name: str, content: bytes, media_type: str) -> bytes:
    """`media_type` is a key of ARCHIVE_OPENERS."""
    try:
        with ARCHIVE_OPENERS[media_type](name, io.BytesIO(content)) as stream:
            extracted_content: bytes = stream.read(limits.MAX_BYTES + 1)
    except zipfile.BadZipFile, zlib.error, lzma.LZMAError, RuntimeError, EOFError, OSError:
        raise InputError(f"{name} is damaged or locked with a password. Download or save it again.") from None
    limits.check_limit(name, len(extracted_content), limits.MAX_BYTES, "bytes or more when unpacked")
    return extracted_content
