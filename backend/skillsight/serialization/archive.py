"""The stored format of uploads, datasets and results: a zip of one JSON file and .npy arrays, never pickle.

Version 2 compresses integer and boolean arrays, so that a matrix of mostly missing responses takes space in
proportion to the responses, and stores the line numbers of a long file as sparse arrays.
"""

import io
import json
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np

from skillsight.serialization.versions import check_format_version

VERSION = 2
COMPRESSION_LEVEL = 1


def pack_archive(header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> bytes:
    header_json = json.dumps({"version": VERSION, **header}, allow_nan=False).encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as zip_file:
        _write_array(zip_file, "header", np.frombuffer(header_json, np.uint8), is_compressed=False)
        for name, value in arrays.items():
            array = np.asarray(value)
            _write_array(zip_file, name, array, is_compressed=array.dtype.kind != "f")
    return buffer.getvalue()


def unpack_archive(content: bytes) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    with np.load(io.BytesIO(content), allow_pickle=False) as members:
        header = json.loads(members["header"].tobytes())
        check_format_version("data", header.pop("version"), VERSION)
        return header, {name: members[name] for name in members.files if name != "header"}


def get_unpacked_size(content: bytes) -> int:
    """The byte count that `unpack_archive` would decompress, read from the zip directory alone."""
    with zipfile.ZipFile(io.BytesIO(content)) as zip_file:
        return sum(member.file_size for member in zip_file.infolist())


def _write_array(zip_file: zipfile.ZipFile, name: str, array: np.ndarray, is_compressed: bool) -> None:
    member = zipfile.ZipInfo(f"{name}.npy")
    member.compress_type = zipfile.ZIP_ZSTANDARD if is_compressed else zipfile.ZIP_STORED
    member.compress_level = COMPRESSION_LEVEL
    with zip_file.open(member, "w", force_zip64=True) as stream:
        np.save(stream, array, allow_pickle=False)


def select_arrays_by_prefix(arrays: Mapping[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    """The arrays stored as "prefix/key", by key."""
    return {path.partition("/")[2]: array for path, array in arrays.items() if path.startswith(f"{prefix}/")}
