"""Splits a result into named parts, so that a page reads only those that it needs.

    dataset, result, calibration  the library's stored formats
    codes T                       [skill, student] on occasion T; see quantization.py
    rates T                       [cohort subset, skill, field of MasteryRate]; see `list_cohort_subsets`
    codes current, rates current  the same for the current mastery, if there are occasions
    history S                     codes [assessment, student] of skill S, on its "skill_occasions"
    classes, teachers             [student] index into the metadata's list of that name
    distractors C                 JSON by item, for cohort subset C; absent if empty
    responses T                   JSON of `summarize_answered_steps` on occasion T, if there are occasions
    letters, ends, alphabet, ids  the search index; see search.py
    block B                       the latest rows of BLOCK_SIZE consecutive students
    block B T                     their rows on occasion T, if there are occasions

Before version 3, "block B" has all rows of its students, and there are no rates, histories or teachers.
"unmeasured T" then has packed bits [skill, student]: assessed but not identified.

Students are indexed in order of first appearance in the dataset.
"""

import json
from collections.abc import Iterable, Iterator
from compression import zstd
from typing import Any

import numpy as np

from skillsight.data import Dataset
from skillsight.results.diagnosis_format import serialize_diagnosis
from skillsight.results.rate_intervals import RowSubsets
from skillsight.results.result import Result
from skillsight.results.scoring_result import ScoringResult
from skillsight.serialization.archive import COMPRESSION_LEVEL
from skillsight.serialization.dataset import serialize_dataset, serialize_dates, serialize_q_matrix
from skillsight.teaching import cohorts, dashboard, tracker
from skillsight.teaching.distractors import find_distractors
from skillsight.teaching.item_flags import flag_items, summarize_answered_steps
from skillsight.teaching.sections import find_filter_header
from skillsight_server.services.results import quantization, search

# Of the metadata and of the parts that have no separate version. Version 2 compresses the blocks' records.
FORMAT_VERSION = 3
BLOCK_SIZE = 64
PART_DTYPES = {
    "codes": "<u2",
    "history": "<u2",
    "rates": "<f8",
    "unmeasured": "u1",
    "classes": "<i4",
    "teachers": "<i4",
    "letters": "u1",
    "ends": "<i4",
    "alphabet": "<i4",
    "ids": "<u4",
}


def pack_result(result: ScoringResult) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The JSON metadata, and the parts by name."""
    data = result.data
    summary = result.summary()
    roster = data.take(data.latest_rows) if data.occasions else data
    section_header = find_filter_header(data, result.options.group)
    partitions = cohorts.partition_students(data, result.options.group)
    teachers = partitions.get("teacher")
    histories = tracker.build_histories(data, result.diagnosis) if data.occasions else []
    records = _build_records(result)
    arrays = {
        **dict(_iterate_occasion_arrays(result, cohorts.list_cohort_subsets(partitions, len(roster)))),
        **{
            f"history {skill_index}": quantization.quantize_probabilities(history.mastery)
            for skill_index, history in enumerate(histories)
        },
        "classes": partitions["class"].cohort_index,
        **({"teachers": teachers.cohort_index} if teachers else {}),
        **search.build_search_index(roster.students, roster.names),
    }
    parts = {
        **{name: np.asarray(array, PART_DTYPES[name.split()[0]]).tobytes() for name, array in arrays.items()},
        **dict(_iterate_blocks(data, records, partitions["class"])),
        **dict(_iterate_distractors(result, partitions.values())),
        **dict(_iterate_response_summaries(data)),
        "dataset": serialize_dataset(data),
        "result": result.to_bytes(),
        "calibration": result.calibration.to_json().encode(),
    }
    metadata = {
        "version": FORMAT_VERSION,
        "scored": not isinstance(result, Result),
        "summary": summary,
        "q": serialize_q_matrix(data.q),
        "labels": data.labels,
        "question_names": data.question_names,
        "occasions": data.occasions,
        "occasion_dates": serialize_dates(data.occasion_dates),
        "skill_occasions": [history.occasion_indices.tolist() for history in histories],
        "anchored": not dashboard.needs_common_items(result),
        "students": len(roster),
        "class_heading": section_header,
        "classes": partitions["class"].names,
        "teachers": teachers.names if teachers else [],
        "record": records.dtype.descr,
        "questions": flag_items(data, summary["items"]),
    }
    return metadata, parts


def format_occasion_key(occasion_index: int | None) -> str:
    return "current" if occasion_index is None else str(occasion_index)


def _iterate_occasion_arrays(result: ScoringResult, subsets: RowSubsets) -> Iterator[tuple[str, np.ndarray]]:
    occasion_count = len(result.data.occasions)
    for occasion_index in [*range(occasion_count), None] if occasion_count else [0]:
        key = format_occasion_key(occasion_index)
        probabilities = dashboard.select_probabilities(result, occasion_index)
        yield f"codes {key}", quantization.quantize_probabilities(probabilities)
        yield f"rates {key}", dashboard.estimate_rates(result, subsets, occasion_index)


def _iterate_distractors(
    result: ScoringResult, partitions: Iterable[cohorts.Partition]
) -> Iterator[tuple[str, bytes]]:
    data, diagnosis = result.data, result.diagnosis
    for distractors in find_distractors(data, diagnosis).values():
        yield "distractors 0", json.dumps(distractors).encode()
    first_subset_index = 1
    for names, cohort_index in partitions:
        row_subset_indices = first_subset_index + cohort_index[data.student_index]
        for subset_index, distractors in find_distractors(data, diagnosis, row_subset_indices).items():
            yield f"distractors {subset_index}", json.dumps(distractors).encode()
        first_subset_index += len(names)


def _iterate_response_summaries(data: Dataset) -> Iterator[tuple[str, bytes]]:
    for occasion_index in range(len(data.occasions)):
        occasion_data = data.take(np.flatnonzero(data.occasion_index == occasion_index))
        yield f"responses {occasion_index}", json.dumps(summarize_answered_steps(occasion_data)).encode()


def _build_records(result: ScoringResult) -> np.ndarray:
    """A structured array [row] of the scores and the diagnosis."""
    columns = {
        "student": result.data.student_index.astype("<i4"),
        "occasion": result.data.occasion_index.astype("<i2"),
        "scores": result.data.scores,
        **serialize_diagnosis(result.diagnosis),
    }
    records = np.empty(
        len(result.data), [(key, column.dtype, column.shape[1:]) for key, column in columns.items()]
    )
    for key, column in columns.items():
        records[key] = column
    return records


def _iterate_blocks(
    data: Dataset, records: np.ndarray, sections: cohorts.Partition
) -> Iterator[tuple[str, bytes]]:
    """A block is a JSON line of its rows' IDs, names and sections, and then their compressed `records`."""
    text_columns = np.array(
        [
            data.students,
            data.names or data.students,
            np.array(sections.names, object)[sections.cohort_index[data.student_index]],
        ],
        object,
    )
    rows_by_suffix = {"": data.latest_rows}
    for occasion_index in range(len(data.occasions)):
        rows = np.flatnonzero(data.occasion_index == occasion_index)
        rows_by_suffix[f" {occasion_index}"] = rows[data.student_index[rows].argsort()]
    block_start_indices = np.arange(BLOCK_SIZE, len(data.latest_rows), BLOCK_SIZE)
    for suffix, rows in rows_by_suffix.items():
        blocks = np.split(rows, data.student_index[rows].searchsorted(block_start_indices))
        for block_index, block_rows in enumerate(blocks):
            json_line = json.dumps(text_columns[:, block_rows].tolist(), separators=(",", ":"))
            compressed_records = zstd.compress(records[block_rows].tobytes(), COMPRESSION_LEVEL)
            yield f"block {block_index}{suffix}", json_line.encode() + b"\n" + compressed_records
