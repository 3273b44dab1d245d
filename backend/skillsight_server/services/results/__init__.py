"""Stores fit results, and adapts them to the library's teaching summaries for pages and the API."""

from skillsight_server.services.results.result_reader import StoredResultReader
from skillsight_server.services.results.storage import (
    cache_artifact,
    cache_record,
    find_result_reader,
    get_cached_artifact,
    get_cached_record,
    get_result_reader,
    load_dataset,
    load_result,
    load_scoring_result,
    read_calibration_json,
    store_result,
)

__all__ = [
    "StoredResultReader",
    "cache_artifact",
    "cache_record",
    "find_result_reader",
    "get_cached_artifact",
    "get_cached_record",
    "get_result_reader",
    "load_dataset",
    "load_result",
    "load_scoring_result",
    "read_calibration_json",
    "store_result",
]
