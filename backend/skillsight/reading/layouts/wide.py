"""A plain table with a row for each student, of scores or of chosen answers."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from skillsight.errors import format_list
from skillsight.reading.cells import normalize_text
from skillsight.reading.column import Column
from skillsight.reading.layouts.assignment import RoleAssignment
from skillsight.reading.layouts.column_groups import pair_columns, split_header
from skillsight.reading.layouts.column_roles import is_score
from skillsight.reading.layouts.extra_rows import KEY_LABEL_PATTERN
from skillsight.reading.layouts.stated_values import (
    apply_header_maximums,
    apply_key_cells,
    apply_maximum_cells,
    repeat_cell,
)
from skillsight.reading.parsed_responses import ParsedResponses, SourceColumn

_GRADEBOOK_PATTERN = re.compile(
    r"(current|final) score|course total|.*\[total pts:.*\].*|.*\((real|percentage)\)"
)
EXPORT_HINT = (
    "Download the export with a mark for each question: Student Analysis in Canvas (Quiz Statistics or "
    "Reports), the quiz's Results > Grades in Moodle, Download Results in Blackboard, or Download responses "
    "in Google Forms."
)


def read_sheet(assignment: RoleAssignment) -> ParsedResponses:
    _validate_layout(assignment)
    body = assignment.body
    questions = _build_questions(assignment)
    source_columns = [
        questions.get(index) or SourceColumn(name, body.columns[index], role)
        for index, (name, role) in enumerate(
            zip(_build_names(assignment), assignment.column_roles, strict=True)
        )
        if role not in ("private", "ignore", "maximum", "key")
    ]
    notices = [*body.notices, *_describe_roles(assignment)]
    if zero_point_items := [
        source_column.name for source_column in source_columns if source_column.maximum == 0
    ]:
        notices.append(f"Left out as worth no points: {format_list(zero_point_items)}.")
        source_columns = [source_column for source_column in source_columns if source_column.maximum != 0]
    if classes := _build_class_column(assignment):
        notices.append(f"Read as classes, not students: {format_list(filter(None, classes.values))}.")
        source_columns.append(SourceColumn("class", classes, "group"))
    has_key = any(source_column.key for source_column in source_columns)
    layout = "Answer sheet with a key" if has_key else "Table with a row for each student"
    source_columns = apply_header_maximums(source_columns)
    return ParsedResponses(
        body.source,
        body.tab,
        layout,
        "plain",
        source_columns,
        body.line_numbers,
        tuple(notices),
        body.has_header_row,
    )


def _validate_layout(assignment: RoleAssignment) -> None:
    body = assignment.body
    mapped_roles = set(assignment.mapped_columns.values())
    if {"question", "score"} <= mapped_roles:
        raise body.build_error(
            "a table with a row for each answer has one question column and one score column; a table with "
            "a row for each student has only question columns. Choose one or the other (columns)."
        )
    is_gradebook = any(
        _GRADEBOOK_PATTERN.fullmatch(normalize_text(header)) for header in body.headers
    ) and not any(set(column.values) == {"0", "1"} for column in body.columns)
    if is_gradebook and not {"question", "score"} & mapped_roles:
        raise body.build_error(f"this is a gradebook, which has only each quiz's total. {EXPORT_HINT}")
    # An extra delimiter shifts a row's last score beyond the last header.
    last_column = body.columns[-1]
    is_headerless = assignment.column_roles[-1] == "other" and body.has_header_row and not body.headers[-1]
    if is_headerless and "" in last_column.values and last_column.compute_proportion(is_score) == 1:
        raise body.build_error(
            "there are more cells than headings. Put quotation marks around any name that holds the "
            "separator, or give the last column a heading.",
            int(np.argmax(last_column.map_to_array(bool))),
        )


def _build_questions(assignment: RoleAssignment) -> dict[int, SourceColumn]:
    """The SourceColumn of each question, and of each column that a Q-matrix may make one, by column index."""
    table = assignment.table
    body = assignment.body
    names = _build_names(assignment)
    questions = assignment.find_columns("question")
    maximum_indices = pair_columns(table, questions, assignment.find_columns("maximum"))
    key_indices = pair_columns(table, questions, assignment.find_columns("key"))
    maximum_rows = assignment.find_rows("maximum")
    text_rows = assignment.find_rows("question")
    keys = _read_key_rows(assignment)
    source_columns = {}
    for index in assignment.find_columns("question", "other"):
        column = table.columns[index]
        role = assignment.column_roles[index]
        label = " ".join(filter(None, (column[row] for row in text_rows)))
        source_column = SourceColumn(names[index], body.columns[index], role, label or None)
        maximum = next(filter(None, (column[row] for row in maximum_rows)), "")
        if role == "question":
            source_column = replace(
                source_column, key={version: key[index] for version, key in keys.items() if key[index]}
            )
            if table.headers[index] not in ("", source_column.name):
                source_column = replace(source_column, label=source_column.label or table.headers[index])
        if index in maximum_indices:
            source_column = apply_maximum_cells(
                table.source, source_column, body.columns[maximum_indices[index]]
            )
        elif maximum and (role == "question" or is_score(maximum)):
            source_column = apply_maximum_cells(table.source, source_column, repeat_cell(maximum, len(body)))
        if index in key_indices:
            source_column = apply_key_cells(source_column, body.columns[key_indices[index]])
        source_columns[index] = source_column
    return source_columns


def _read_key_rows(assignment: RoleAssignment) -> dict[str, list[str]]:
    """The cells of the key by version, or under "" if there is one key."""
    table = assignment.table
    rows = assignment.find_rows("key")
    version_indices = assignment.find_columns("version")
    questions = set(assignment.find_columns("question"))
    keys: dict[str, list[str]] = {}
    for row in rows:
        cells = [cell if index in questions else "" for index, cell in enumerate(table.get_row(row))]
        cells[0] = "" if KEY_LABEL_PATTERN.fullmatch(cells[0]) else cells[0]
        version = table.columns[version_indices[0]][row] if version_indices and len(rows) > 1 else ""
        if keys.setdefault(version, cells) != cells:
            raise table.build_error('this is a second key. Keep one, or add a column "version".', row)
    return keys


def _build_class_column(assignment: RoleAssignment) -> Column | None:
    """Each student's class, from the nearest title row above."""
    table = assignment.table
    rows = assignment.find_rows("class")
    if not rows:
        return None
    titles = Column.from_cells(["", *(" ".join(filter(None, table.get_row(row))) for row in rows)])
    return titles.take(np.searchsorted(table.line_numbers[rows], assignment.body.line_numbers))


def _describe_roles(assignment: RoleAssignment) -> list[str]:
    """Notices of the rows and columns that are read as something other than students and questions."""
    lines = assignment.table.line_numbers
    get_name = assignment.get_column_name
    subjects = {
        "The questions' texts were read from row": lines[assignment.find_rows("question")].tolist(),
        "The key was read from row": lines[assignment.find_rows("key")].tolist(),
        "Each question's full marks were read from row": lines[assignment.find_rows("maximum")].tolist(),
        "Full marks were read from": list(map(get_name, assignment.find_columns("maximum"))),
        "The key was read from": list(map(get_name, assignment.find_columns("key"))),
        "These columns were left out:": list(map(get_name, assignment.find_columns("ignore"))),
        "Not kept, for privacy:": list(map(get_name, assignment.find_columns("private"))),
    }
    return [f"{text} {format_list(names)}." for text, names in subjects.items() if names]


def _build_names(assignment: RoleAssignment) -> list[str]:
    """A distinct name for each column. A question is named by its header's stem or else its number."""
    table = assignment.table
    questions = assignment.find_columns("question")
    names = [assignment.get_column_name(index) for index in range(len(table.columns))]
    stems = [split_header(table.headers[index]).stem for index in questions]
    companion_indices = assignment.find_columns("maximum", "key", "ignore")
    is_grouped = len(set(stems)) == len(stems) and any(
        stem and stem in table.headers[index] for stem in stems[:2] for index in companion_indices
    )
    for number, (index, stem) in enumerate(zip(questions, stems, strict=True), 1):
        if not table.headers[index] and f"Q{number}" not in table.headers:
            names[index] = f"Q{number}"
        elif is_grouped:
            names[index] = stem
    counts = Counter[str]()
    for index in sorted(range(len(names)), key=lambda index: index in companion_indices):
        counts[name := names[index]] += 1
        if counts[name] > 1 and assignment.column_roles[index] == "question":
            raise table.build_error(
                "two columns have this heading. Give each question its own name.", column=index
            )
        names[index] = name if counts[name] == 1 else f"{name} ({counts[name]})"
    return names
