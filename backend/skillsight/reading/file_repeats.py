"""Classifies the rows that share an id or name across the files of one quiz."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skillsight.reading.cells import normalize_text
from skillsight.reading.choices import ImportLog
from skillsight.reading.column import Column
from skillsight.reading.parsed_responses import ParsedResponses


class FileRepeats(NamedTuple):
    """bool [row] masks of the rows whose id or name is in several files.

    is_redundant  an absence, or a copy of another file's row
    is_same       attempts by one student
    is_distinct   different students
    is_ambiguous  either one student or different students
    """

    is_redundant: np.ndarray
    is_same: np.ndarray
    is_distinct: np.ndarray
    is_ambiguous: np.ndarray


def classify_file_repeats(
    parsed_file: ParsedResponses,
    group_keys: np.ndarray,
    rows: np.ndarray,
    names: Column | None,
    has_id: np.ndarray,
    scores: np.ndarray,
    log: ImportLog,
) -> FileRepeats:
    """Classify `rows`. Equal `group_keys` mean an equal id or name on one occasion."""
    repeats = FileRepeats(*np.zeros((4, len(group_keys)), bool))
    sections = next((source_column.cells for source_column in parsed_file.find_source_columns("group")), None)
    for group_rows in _list_cross_file_groups(parsed_file, group_keys, rows):
        is_identified = bool(has_id[group_rows].all())
        if (
            _have_different_names(names, group_rows)
            if is_identified
            else _have_different_cells(sections, group_rows)
        ):
            repeats.is_distinct[group_rows] = True
            continue
        is_answered = scores[group_rows].max(axis=1) >= 0
        kept_rows = group_rows[is_answered] if is_answered.any() else group_rows[:1]
        if is_identified and log.choices.repeats != "all":
            kept_rows = _drop_copies(parsed_file, kept_rows, scores)
        repeats.is_redundant[np.setdiff1d(group_rows, kept_rows)] = True
        if len(set(parsed_file.part_indices[kept_rows].tolist())) > 1:
            is_certain = is_identified and (parsed_file.kind != "plain" or names is not None)
            (repeats.is_same if is_certain else repeats.is_ambiguous)[kept_rows] = True
    return repeats


def _list_cross_file_groups(
    parsed_file: ParsedResponses, group_keys: np.ndarray, rows: np.ndarray
) -> Iterator[np.ndarray]:
    if not parsed_file.parts:
        return
    _, group_indices, group_sizes = np.unique(group_keys[rows], return_inverse=True, return_counts=True)
    repeated_rows = rows[group_sizes[group_indices] > 1]
    repeated_rows = repeated_rows[np.argsort(group_keys[repeated_rows], kind="stable")]
    for group_rows in np.split(repeated_rows, np.flatnonzero(np.diff(group_keys[repeated_rows])) + 1):
        if (
            len(group_rows)
            and parsed_file.part_indices[group_rows[0]] != parsed_file.part_indices[group_rows[-1]]
        ):
            yield group_rows


def _have_different_names(names: Column | None, rows: np.ndarray) -> bool:
    """False if one name has all words of the others, as "Ana Ash" has of "Ana" and "Ash, Ana"."""
    if names is None:
        return False
    word_sets = [
        set(normalize_text(name).replace(",", " ").split()) for name in names.take(rows).values if name
    ]
    return len(word_sets) > 1 and set.union(*word_sets) not in word_sets


def _have_different_cells(column: Column | None, rows: np.ndarray) -> bool:
    return column is not None and len({normalize_text(cell) for cell in column.take(rows).values if cell}) > 1


def _drop_copies(parsed_file: ParsedResponses, rows: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """`rows` without those whose scores are in an earlier file, as in a second download of one export."""
    file_index_by_scores: dict[bytes, int] = {}
    file_indices = parsed_file.part_indices[rows].tolist()
    return rows[
        [
            file_index_by_scores.setdefault(scores[row].tobytes(), file_index) == file_index
            for row, file_index in zip(rows, file_indices, strict=True)
        ]
    ]
