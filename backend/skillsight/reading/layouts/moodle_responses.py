"""The questions of Moodle's Responses report, which has responses but no points."""

import re
from collections import Counter
from collections.abc import Iterable

from skillsight.errors import format_list
from skillsight.reading.cells import is_same_answer, normalize_text, quote_text
from skillsight.reading.column import Column, group_rows
from skillsight.reading.layouts.export_fields import (
    build_parsed_export,
    build_question_column,
    find_numbered_columns,
)
from skillsight.reading.layouts.pivot import SHUFFLED_NOTICE, has_varying_text, match_positions_by_text
from skillsight.reading.parsed_responses import NOT_SHOWN, SKIPPED, Ambiguity, ParsedResponses, SourceColumn
from skillsight.reading.tables import Table

_LAYOUT = "Moodle quiz, Responses"
_MIN_CALCULATED_VARIANTS = 4
_COMPARISON_NOTICE = (
    "Each response was compared with the right answer in the file. "
    "If Moodle accepts other answers too, use its Grades report."
)


def read_responses_report(
    table: Table, student_columns: list[SourceColumn], column_groups: list[list[Column]], unfinished: Column
) -> ParsedResponses:
    """`column_groups` holds the responses, after any question texts and before any right answers."""
    texts, responses, keys = _identify_groups(table, column_groups)
    cells = responses
    notices = []
    if keys:
        cells = [_score_position(*columns, unfinished) for columns in zip(responses, keys, strict=True)]
        notices.append(_COMPARISON_NOTICE)
    maximum = 1 if keys else None
    ambiguities: list[Ambiguity] = []

    if texts:
        identities = [column.map(_normalize_summary) for column in texts]
        calculated_positions = _find_calculated_positions(identities)
        for position, column in enumerate(identities):
            if position in calculated_positions:
                identities[position] = column.map(_mask_numbers)
            elif keys:
                # Questions that differ only in an image share a text but not a right answer.
                identities[position] = Column.combine(
                    _join_identity, column, keys[position].map(_normalize_summary)
                )
        questions = [
            build_question_column(texts[match.slot][match.row], match.cells, maximum)
            for match in match_positions_by_text(table, identities, cells)
        ]
        if any(map(has_varying_text, identities)):
            notices.append(SHUFFLED_NOTICE)
        if labels := [quote_text(max(texts[position].values, key=len)) for position in calculated_positions]:
            notices.append(
                f"Read as one question each, with other numbers for each student: {format_list(labels)}."
            )
    else:
        questions = [build_question_column("", column, maximum) for column in cells]
        if not keys:
            ambiguities.append("random_questions")
        elif any(has_varying_text(column.map(_normalize_summary)) for column in keys):
            ambiguities.append("varying_keys")
    return build_parsed_export(
        table, _LAYOUT, student_columns, questions, "points" if keys else "answers", notices, ambiguities
    )


def _identify_groups(
    table: Table, column_groups: list[list[Column]]
) -> tuple[list[Column], list[Column], list[Column]]:
    """Texts, responses and right answers. A group that the report lacks is empty."""
    if len(column_groups) == 1:
        return [], column_groups[0], []
    if len(column_groups) == 3:
        return column_groups[0], column_groups[1], column_groups[2]
    first_group, second_group = column_groups
    numbered_columns = find_numbered_columns(table)
    if "question" in numbered_columns or "rightanswer" in numbered_columns:
        starts_with_texts = "rightanswer" not in numbered_columns
    else:
        # Responses vary more than texts and right answers do.
        starts_with_texts = _count_distinct(second_group) > _count_distinct(first_group)
    return (first_group, second_group, []) if starts_with_texts else ([], first_group, second_group)


def _count_distinct(columns: Iterable[Column]) -> int:
    return len(
        {
            (position, _normalize_summary(cell))
            for position, column in enumerate(columns)
            for cell in column.values
        }
    )


def _normalize_summary(summary: str) -> str:
    """Moodle lists a question's options in each student's shuffled order, so the parts are sorted."""
    parts = (normalize_text(part) for part in re.split("[:;{}]", summary))
    return (
        "" if summary == "-" else "; ".join(sorted(filter(None, parts), key=lambda part: (-len(part), part)))
    )


def _join_identity(text: str, key: str) -> str:
    return text and f"{text} = {key}"


def _mask_numbers(text: str) -> str:
    return "; ".join(sorted(re.sub(r"-?\d+([.,]\d+)?", "#", text).split("; ")))


def _find_calculated_positions(texts: list[Column]) -> list[int]:
    """The positions with many texts that differ only in their numbers and occur at no other position."""
    position_counts = Counter(text for column in texts for text in column.values)
    variants_by_position = [set(column.values) - {""} for column in texts]
    return [
        position
        for position, variants in enumerate(variants_by_position)
        if len(variants) >= _MIN_CALCULATED_VARIANTS
        and len(set(map(_mask_numbers, variants))) == 1
        and all(position_counts[text] == 1 for text in variants)
    ]


def _score_position(responses: Column, keys: Column, unfinished_states: Column) -> Column:
    """Score one position. Order is ignored for a key if any response differs from it in its parts."""
    unordered_keys = {
        _normalize_summary(key)
        for response, key in ((responses[row], keys[row]) for row in group_rows(responses, keys)[1])
        if ";" in key and response not in ("", "-") and not is_same_answer(response, key)
    }

    def score_response(response: str, key: str, is_unfinished: str) -> str:
        if key in ("", "-") or (is_unfinished and response in ("", "-")):
            return NOT_SHOWN
        if response in ("", "-"):
            return SKIPPED
        if ";" in key and _normalize_summary(key) not in unordered_keys:
            return str(int(_split_parts(response) == _split_parts(key)))
        return str(int(is_same_answer(response, key)))

    return Column.combine(score_response, responses, keys, unfinished_states)


def _split_parts(summary: str) -> list[str]:
    return [normalize_text(part) for part in summary.strip("; ").split(";")]
