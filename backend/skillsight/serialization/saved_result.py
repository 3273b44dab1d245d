"""The file that `save` writes: the archives of a result and of its dataset, in one archive."""

import hashlib
import json
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skillsight.data import Dataset
from skillsight.serialization import archive
from skillsight.serialization.dataset import deserialize_dataset, serialize_dataset, serialize_q_matrix

FORMAT_NAME = "skillsight-result"


class SavedResult(NamedTuple):
    """`result_content` is from `to_bytes`. `is_fitted` is false for students who were only scored."""

    data: Dataset
    result_content: bytes
    is_fitted: bool


def pack_saved_result(saved_result: SavedResult) -> bytes:
    members = {"dataset": serialize_dataset(saved_result.data), "result": saved_result.result_content}
    return archive.pack_archive(
        {"format": FORMAT_NAME, "fitted": saved_result.is_fitted},
        {name: np.frombuffer(content, np.uint8) for name, content in members.items()},
    )


def unpack_saved_result(content: bytes) -> SavedResult:
    header, arrays = archive.unpack_archive(content)
    if header["format"] != FORMAT_NAME:
        raise ValueError(f"format is {header['format']!r}, expected {FORMAT_NAME!r}")
    data = deserialize_dataset(arrays["dataset"].tobytes())
    return SavedResult(data, arrays["result"].tobytes(), header["fitted"])


def compute_dataset_digest(data: Dataset, roster_columns: Sequence[str | None]) -> str:
    """A SHA-256 digest of the labels, Q-matrix, scores and `roster_columns` of `data`, in their order."""
    roster_cells = [data.roster.get(column or "") for column in roster_columns]
    labels = [data.students, data.names, serialize_q_matrix(data.q), data.occasions, roster_cells]
    digest = hashlib.sha256(json.dumps(labels).encode())
    digest.update(np.ascontiguousarray(data.scores, np.int8))
    digest.update(np.ascontiguousarray(data.occasion_index, "<i8"))
    return digest.hexdigest()
