"""Stores and loads results, and caches the artifacts derived from them."""

import json
from typing import Any

from sqlalchemy import delete, insert, select

from skillsight.data import Dataset
from skillsight.errors import InputError
from skillsight.results.result import Result
from skillsight.results.scoring_result import ScoringResult
from skillsight.serialization.dataset import deserialize_dataset
from skillsight.serialization.versions import check_format_version
from skillsight_server.database import Session
from skillsight_server.errors import NotFound
from skillsight_server.models import Fit, ResultPart, StoredResult
from skillsight_server.models.chunks import ResultPartChunk, split_chunks
from skillsight_server.services.results.packing import pack_result
from skillsight_server.services.results.result_reader import StoredResultReader

CACHED_RECORD_VERSION = 1
NO_RESULT_MESSAGE = "This fit has no results: it is still running, or it failed or was cancelled."


def store_result(db: Session, fit: Fit, result: ScoringResult) -> None:
    """Replaces the fit's result and its artifacts. Packing precedes the first write, to keep locks short."""
    metadata, parts = pack_result(result)
    stored_result = StoredResult(fit=fit, header=metadata)
    db.execute(delete(StoredResult).where(StoredResult.fit_id == fit.id))
    db.add(stored_result)
    db.flush()
    first_chunks = []
    remaining_chunks = []
    for name, content in parts.items():
        key = {"result_id": stored_result.id, "name": name}
        chunks = split_chunks(content)
        first_chunks.append({**key, "first_chunk": chunks[0]})
        remaining_chunks += [
            {**key, "position": position, "content": chunk} for position, chunk in enumerate(chunks[1:], 1)
        ]
    db.execute(insert(ResultPart), first_chunks)
    if remaining_chunks:
        db.execute(insert(ResultPartChunk), remaining_chunks)


def find_result_reader(db: Session, fit: Fit) -> StoredResultReader | None:
    stored_result = db.scalar(select(StoredResult).where(StoredResult.fit_id == fit.id))
    return StoredResultReader(db, stored_result) if stored_result else None


def get_result_reader(db: Session, fit: Fit) -> StoredResultReader:
    """Raises NotFound if `fit` has no result. Only the metadata is read, so the cost is constant."""
    if reader := find_result_reader(db, fit):
        return reader
    raise NotFound(NO_RESULT_MESSAGE)


def load_dataset(reader: StoredResultReader) -> Dataset:
    return deserialize_dataset(reader.read_parts(["dataset"])[0])


def load_scoring_result(reader: StoredResultReader) -> ScoringResult:
    """A Result, unless the students were only scored against another fit."""
    result_type = ScoringResult if reader.metadata["scored"] else Result
    return result_type.from_bytes(
        reader.read_parts(["result"])[0], load_dataset(reader), is_stored_together=True
    )


def load_result(reader: StoredResultReader) -> Result:
    if reader.metadata["scored"]:
        raise InputError("These students were scored against an earlier fit. Open that fit for this.")
    return Result.from_bytes(reader.read_parts(["result"])[0], load_dataset(reader), is_stored_together=True)


def read_calibration_json(reader: StoredResultReader) -> bytes:
    return reader.read_parts(["calibration"])[0]


def cache_artifact(reader: StoredResultReader, name: str, content: bytes) -> None:
    """Stores derived `content`. Deleting a student deletes it, so it may contain student data."""
    reader.db.merge(ResultPart(result_id=reader.id, name=f"kept {name}", content=content))


def get_cached_artifact(reader: StoredResultReader, name: str) -> bytes | None:
    return reader.find_parts([f"kept {name}"]).get(f"kept {name}")


def cache_record(reader: StoredResultReader, name: str, record: dict[str, Any]) -> None:
    """Caches a JSON object, such as an analysis result, with the format version."""
    cache_artifact(reader, name, json.dumps({**record, "version": CACHED_RECORD_VERSION}).encode())


def get_cached_record(reader: StoredResultReader, name: str) -> dict[str, Any] | None:
    if (content := get_cached_artifact(reader, name)) is None:
        return None
    record = json.loads(content)
    check_format_version("analysis", record.pop("version", 1), CACHED_RECORD_VERSION)
    return record
