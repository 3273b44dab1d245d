"""Matches a Q-matrix to an export whose zero-point questions have numbers but no scores."""

from skillsight.data import QMatrix
from skillsight.errors import format_list
from skillsight.reading.choices import ImportLog
from skillsight.reading.name_matching import match_names
from skillsight.reading.parsed_responses import ParsedResponses


def match_consecutive_numbers(q: QMatrix, parsed_file: ParsedResponses, allow_subset: bool) -> dict[str, str]:
    """Each item's column name if `q` numbers only the scored questions, from 1 without gaps. Otherwise empty.

    Version 0.1.0 numbered exports that way. Such a Q-matrix uses a zero-point question's number, and none
    above the count of scored questions. Unless `allow_subset`, it must also have every scored question.
    """
    if not match_names(q.items, dict.fromkeys(parsed_file.zero_point_items)):
        return {}
    names = {
        f"Q{number}": source_column.name
        for number, source_column in enumerate(parsed_file.find_source_columns("question"), 1)
    }
    number_by_item = match_names(q.items, dict.fromkeys(names))
    if len(number_by_item) < len(q.items) or (len(number_by_item) < len(names) and not allow_subset):
        return {}
    return {item: names[name] for item, name in number_by_item.items()}


def drop_zero_point_items(q: QMatrix, parsed_file: ParsedResponses, log: ImportLog) -> QMatrix:
    """`q` without its rows for `parsed_file.zero_point_items`."""
    items = match_names(q.items, dict.fromkeys(parsed_file.zero_point_items))
    if len(items) in (0, len(q.items)) or match_consecutive_numbers(q, parsed_file, allow_subset=False):
        return q
    log.add_notice(f"Not used, as worth no points: the Q-matrix's {format_list(items)}.")
    return QMatrix(q.skills, tuple(row for row in q.rows if row.item not in items))
