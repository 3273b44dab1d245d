"""Microsoft Forms: "text", "Points - text", "Feedback - text". Its ID counts responses, so it is not kept."""

import re
from statistics import mode

from skillsight.reading.cells import normalize_text, parse_number
from skillsight.reading.column import Column
from skillsight.reading.layouts.export_fields import (
    build_parsed_export,
    build_points_cell,
    build_question_column,
    build_student_columns,
    find_answer_columns,
    find_identity_questions,
    find_total,
    is_identity_question,
    list_other_columns,
)
from skillsight.reading.parsed_responses import ParsedResponses
from skillsight.reading.tables import Table


def read_sheet(table: Table) -> ParsedResponses | None:
    parts = [re.split(" [-–] ", header, maxsplit=1) for header in table.headers]
    prefixes, suffixes = (
        [normalize_text(part[0]) for part in parts],
        [normalize_text("".join(part[1:])) for part in parts],
    )
    triples = [
        index
        for index, header in enumerate(table.headers[:-2])
        if header and suffixes[index + 1] == suffixes[index + 2] == normalize_text(header)
    ]
    # Repeated and long questions get altered headers, so match only the "Points" prefix.
    # Feedback can precede the points, but holds no numbers.
    numeric_prefixes = [
        prefixes[index]
        for start in triples
        for index in (start + 1, start + 2)
        if any(parse_number(cell) is not None for cell in table.columns[index].values)
    ]
    points_prefix = mode(numeric_prefixes) if numeric_prefixes else "points"
    texts = {
        index: parts[index][1]
        for index, suffix in enumerate(suffixes)
        if suffix and prefixes[index] == points_prefix
    }
    answer_indices = find_answer_columns(table, "Microsoft Forms", texts)
    if not answer_indices:
        return None
    prefixed_indices = {index for index, suffix in enumerate(suffixes) if suffix and index + 1 not in texts}
    answer_indices |= {
        index: index - 1
        for index in texts
        if index > min(answer_indices)
        and index not in answer_indices
        and index - 1 not in texts
        and not suffixes[index - 1]
    }
    texts |= {index: table.headers[answer_index] for index, answer_index in answer_indices.items()}

    unscored_indices = [index for index, text in texts.items() if _is_unscored(table.columns[index], text)]
    questions = [
        build_question_column(
            text,
            Column.combine(
                build_points_cell, table.columns[index], table.columns[answer_indices.get(index, index)]
            ),
            0 if index in unscored_indices else None,
            table.columns[answer_indices[index]] if index in answer_indices else None,
        )
        for index, text in texts.items()
        if not (index in unscored_indices and is_identity_question(text))
    ]
    other_indices = list_other_columns(table, prefixed_indices, texts, answer_indices.values())
    counter_index = next((index for index in other_indices if prefixes[index] == "id"), None)
    student_columns = build_student_columns(
        table, [index for index in other_indices if index != counter_index], {1: "attempt", 4: "name"}
    )
    student_columns += find_identity_questions(
        table,
        student_columns,
        [answer_indices[index] for index in unscored_indices if index in answer_indices],
    )
    # A question for the name or class is not one of the paper's numbered questions.
    student_headers = {source_column.name for source_column in student_columns}
    questions = [
        source_column
        for source_column in questions
        if source_column.maximum != 0 or source_column.label not in student_headers
    ]
    return build_parsed_export(
        table, "Microsoft Forms quiz", student_columns + find_total(table, other_indices), questions
    )


def _is_unscored(points: Column, text: str) -> bool:
    return points.is_empty or (is_identity_question(text) and set(points.values) <= {"", "0"})
