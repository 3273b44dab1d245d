"""Checks the scores against the totals that the file states."""

import re
from collections.abc import Collection, Iterator

import numpy as np

from skillsight.data import MISSING
from skillsight.formatting import format_count
from skillsight.reading.cells import parse_number, parse_points
from skillsight.reading.choices import ImportLog
from skillsight.reading.headers import normalize_header
from skillsight.reading.parsed_responses import EMPTY_SCORE, ParsedResponses, SourceColumn

_ROUNDING_ERROR = 0.0051  # of each score, which exports round to two decimals
_TOTAL_SCALES = (1, 10, 20, 100)  # a plain table's total can be a proportion, a grade or a percentage
_NON_SUM_HEADER_PATTERN = re.compile("grade|result|mean|average|outof$")


def check_totals(
    parsed_file: ParsedResponses,
    questions: Collection[SourceColumn],
    scores: np.ndarray,
    keyed_names: Collection[str],
    log: ImportLog,
) -> None:
    """Adds a prompt to `log` if no total column agrees with `scores`, which is [question, row]."""
    names = {source_column.name for source_column in questions}
    total_columns = [
        source_column
        for source_column in parsed_file.find_source_columns("total")
        if source_column.name not in names
        and (
            parsed_file.kind != "plain"
            or not _NON_SUM_HEADER_PATTERN.search(normalize_header(source_column.name))
        )
    ]
    unselected_columns = [
        source_column
        for source_column in parsed_file.find_source_columns("question")
        if source_column.name not in names
    ]
    if not total_columns or any(
        parsed_file.kind == "answers" or source_column.name in keyed_names
        for source_column in unselected_columns
    ):
        return
    points = np.zeros((len(parsed_file.line_numbers), len(questions)), np.float32, order="F")
    for index, (source_column, item_scores) in enumerate(zip(questions, scores, strict=True)):
        if source_column.name in keyed_names:
            points[:, index] = (item_scores > 0) * (source_column.maximum or 1)
        else:
            points[:, index] = _parse_column_points(source_column) * (item_scores != MISSING)
    sums = points.sum(axis=1, dtype=float)
    full_sums = sum(map(_parse_column_points, unselected_columns), sums)
    has_unknown_weights = any(
        source_column.name in keyed_names and not source_column.maximum for source_column in questions
    )
    maximum = sum(
        source_column.maximum or max(1, float(points[:, index].max()))
        for index, source_column in enumerate(questions)
    )
    is_counted = np.ones(len(sums), bool)
    for source_column in parsed_file.find_source_columns("state"):
        is_counted &= ~source_column.cells.map_to_array(bool)

    def find_mismatches(total_column: SourceColumn, totals: np.ndarray) -> Iterator[np.ndarray]:
        """A row mask for each way in which the file could have computed `totals`."""
        tolerance = _ROUNDING_ERROR * (len(questions) + len(unselected_columns) + 1)
        if parsed_file.kind != "plain" and total_column.maximum:
            # The export weights its questions but does not say how, so only the extremes are known.
            full_maximum = maximum + len(unselected_columns)
            if total_column.maximum != full_maximum:
                is_full = totals >= total_column.maximum - _ROUNDING_ERROR
                yield (is_full != (full_sums >= full_maximum)) | ((totals == 0) & (full_sums > 0))
                return
        yield np.abs(full_sums.clip(0) - totals.clip(0)) > tolerance
        if parsed_file.kind == "plain":
            yield np.abs(sums - totals) > tolerance
            yield (scores > 0).sum(axis=0) != totals
            decimals = next(
                (
                    digit_count
                    for digit_count in range(2)
                    if np.allclose(totals, totals.round(digit_count), equal_nan=True)
                ),
                2,
            )
            for scale in _TOTAL_SCALES:
                yield np.abs(sums * scale / maximum - totals) > 0.51 * 10.0**-decimals
        if has_unknown_weights and _is_weighted_sum(points, totals):
            yield np.zeros(len(totals), bool)

    disagreements = []
    for source_column in total_columns:
        totals = source_column.cells.map_to_array(_parse_total, float)
        is_checked = is_counted & ~np.isnan(totals)
        if parsed_file.kind == "points":  # a total can include a provisional score for an ungraded answer
            is_checked &= ~((scores == EMPTY_SCORE).any(axis=0) & (totals > full_sums))
        # A constant column in a plain table is the quiz's maximum.
        is_constant = parsed_file.kind == "plain" and is_checked.sum() > 1 and np.ptp(totals[is_checked]) == 0
        if not is_checked.any() or is_constant:
            continue
        mismatches = []
        for rows in find_mismatches(source_column, totals):
            mismatches.append(np.flatnonzero(rows & is_checked))
            if not len(mismatches[-1]):
                return
        rows = mismatches[0]
        disagreements.append((source_column.name, rows, totals[rows[0]]))
    if disagreements:
        name, rows, total = disagreements[0]
        summary = f"The column {name} disagrees with the questions in {format_count(len(rows), 'row')}."
        # A notice persists after a student's deletion, so only the prompt has a row's scores.
        line_number, row_sum = parsed_file.format_line(rows[0]), full_sums[rows[0]]
        example = f"Row {line_number} has {total:g} there, but its questions give {row_sum:.4g}."
        log.add_notice(summary)
        log.add_prompt(
            "totals",
            "The file's totals differ from the scores that were read. Are the scores right?",
            log.choices.totals or "",
            {"ignore": "Yes, use the scores as they were read"},
            hint=f"{summary} {example} A question may be missing, a right answer wrong or a total adjusted.",
            asks=True,
        )


def _parse_column_points(source_column: SourceColumn) -> np.ndarray:
    return source_column.cells.map_to_array(lambda cell: parse_points(cell) or 0, float)


def _parse_total(cell: str) -> float:
    total = parse_number(cell.partition("/")[0])
    return np.nan if total is None else total


def _is_weighted_sum(points: np.ndarray, totals: np.ndarray) -> bool:
    """Whether positive question weights reproduce `totals` in an overdetermined system."""
    has_total = ~np.isnan(totals)
    design = points[has_total][:, points[has_total].any(axis=0)].astype(float)
    weights, _, rank, _ = np.linalg.lstsq(design, totals[has_total])
    is_exact = np.allclose(design @ weights, totals[has_total], atol=0.05)
    return bool(is_exact and len(design) > rank and (weights > 0.05).all())
