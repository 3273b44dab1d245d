"""SourceColumn builders and column detection shared by the importers."""

import html
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

import numpy as np

from skillsight.errors import InputError, format_list
from skillsight.reading.cells import normalize_text, parse_number, quote_text
from skillsight.reading.column import Column
from skillsight.reading.headers import IDENTITY_ROLES, Role, infer_role, normalize_header
from skillsight.reading.parsed_responses import NOT_SHOWN, SKIPPED, Ambiguity, ParsedResponses, SourceColumn
from skillsight.reading.tables import Table

_STUDENT_FIELD_ROLES: tuple[Role, ...] = (*IDENTITY_ROLES, "group", "version", "attempt")
_MAX_OPTION_LENGTH = 200
_TOTAL_HEADERS = {"score", "totalscore", "totalpoints", "overallscore", "earnedpoints", "earnedpts"}
_TIMESTAMP_PATTERN = re.compile(r"(\d{4}|\d[/.]\d\d?[/.]\d).*\d:\d\d|\d:\d\d.*\d{4}")


def build_question_column(
    label: str, cells: Column, maximum: float | None = None, answers: Column | None = None
) -> SourceColumn:
    """`cells` has the points. An answer too long to be an option, such as an essay, is not kept."""
    answers = answers and answers.map(lambda text: text if len(text) <= _MAX_OPTION_LENGTH else "")
    return SourceColumn("", cells, label=" ".join(label.split()), maximum=maximum, answers=answers)


def build_points_cell(earned_points: str, answer: str = "given") -> str:
    """The cell for `earned_points`. NOT_SHOWN if it is not a number, as for an ungraded question."""
    value = parse_number(earned_points)
    if value is None:
        return NOT_SHOWN
    return SKIPPED if value == 0 and not answer else f"{value:.10g}"


def apply_question_numbers(questions: list[SourceColumn], numbers: list[str]) -> list[SourceColumn]:
    """`questions` named and sorted by `numbers`, or unchanged unless those are distinct integers."""
    if not all(map(str.isdecimal, numbers)) or len(set(map(int, numbers))) < len(numbers):
        return questions
    question_by_number = dict(zip(map(int, numbers), questions, strict=True))
    return [replace(question_by_number[number], name=f"Q{number}") for number in sorted(question_by_number)]


def replace_cells(cells: Column, row_mask: np.ndarray, value: str) -> Column:
    values = Column.from_cells([*cells.values, value])
    return Column.from_codes(values.values, np.where(row_mask, values.codes[-1], cells.codes))


def strip_markup(markup: str) -> str:
    return html.unescape(re.sub(r"</?[a-zA-Z][^<>]*>", " ", markup)).strip()


def find_timestamp_columns(table: Table, indices: Iterable[int]) -> list[int]:
    return [
        index
        for index in indices
        if not table.columns[index].is_empty
        and table.columns[index].compute_proportion(_TIMESTAMP_PATTERN.search) > 0.5
    ]


def find_total(table: Table, indices: Iterable[int], default_index: int | None = None) -> list[SourceColumn]:
    """The total among `indices`, if any. `default_index` is its index in a translated file."""
    index = next(
        (index for index in indices if normalize_header(table.headers[index]) in _TOTAL_HEADERS),
        default_index,
    )
    if index is None:
        return []
    earned_points = table.columns[index].map(lambda cell: cell.partition("/")[0].strip())
    return [SourceColumn(table.headers[index], earned_points, "total")]


def find_numbered_columns(table: Table) -> dict[str, dict[int, int]]:
    """The columns with headers such as "Answer 3": by the header's words, then by its number."""
    columns: dict[str, dict[int, int]] = {}
    for index, header in enumerate(table.headers):
        if match := re.fullmatch(r"([^\d/]+)(\d{1,5})", header):
            columns.setdefault(normalize_header(match[1]), {})[int(match[2])] = index
    return {words: dict(sorted(numbers.items())) for words, numbers in columns.items()}


def order_column_groups(columns: dict[str, dict[int, int]], english_headers: str) -> list[list[int]]:
    """The index groups of `columns`, ordered by `english_headers` or, in another language, by position."""
    words = [word for word in english_headers.split() if word in columns]
    return [list(columns[word].values()) for word in (words if len(words) == len(columns) else columns)]


def list_other_columns(table: Table, *questions: Iterable[int]) -> list[int]:
    return sorted(set(range(len(table.columns))).difference(*questions))


def build_student_columns(
    table: Table, columns: Iterable[int], assumed_roles: dict[int, Role] | None = None
) -> list[SourceColumn]:
    """The identity, group, version and attempt columns among `columns`. Other columns are dropped.

    `assumed_roles` assigns roles by column index, for headers in an unrecognized language.
    """
    source_columns = []
    columns = list(columns)
    header_roles = {table.roles[index] for index in columns}
    assumed_roles = {index: role for index, role in (assumed_roles or {}).items() if role not in header_roles}
    for index in columns:
        cells = table.columns[index]
        role = table.roles[index]
        if any("@" in value for value in cells.values[:50]) and cells.compute_proportion(_is_email) > 0.5:
            role = "email"
        elif role not in _STUDENT_FIELD_ROLES:
            role = assumed_roles.get(index, "other")
        if role in IDENTITY_ROLES:
            cells = cells.map(lambda cell: "" if cell.casefold() == "anonymous" else cell)
        if role == "email":
            cells = cells.map(lambda cell: cell if "@" in cell else "")
        if role in _STUDENT_FIELD_ROLES and not cells.is_empty:
            source_columns.append(SourceColumn(table.headers[index] or f"Column {index + 1}", cells, role))
    return source_columns


def _is_email(cell: str) -> bool:
    return "@" in cell or cell.casefold() == "anonymous"


def find_identity_questions(
    table: Table, known_columns: list[SourceColumn], unscored_indices: list[int]
) -> list[SourceColumn]:
    """A form's questions that identify the student. The fallback for the name is the first one."""
    source_columns = build_student_columns(table, unscored_indices)
    roles = {source_column.role for source_column in known_columns + source_columns}
    other_indices = [index for index in unscored_indices if table.roles[index] == "other"]
    name_indices = [
        index for index in other_indices if re.search(r"\bname\b", table.headers[index].casefold())
    ]
    name_indices += [] if roles & set(IDENTITY_ROLES) else other_indices
    if name_indices and not roles & {"name", "first", "last"}:
        return build_student_columns(table, unscored_indices, {name_indices[0]: "name"})
    return source_columns


def build_rearranged_error(table: Table, tool: str, column: int) -> InputError:
    """The error for moved columns, which invalidate an export's positional question numbers."""
    return table.build_error(
        f"this looks like an export from {tool}, but the columns of this question were moved, renamed or "
        "removed. Use the file as it was downloaded.",
        column=column,
    )


def find_answer_columns(table: Table, tool: str, texts: dict[int, str]) -> dict[int, int]:
    """For each column of points with its question's text, the column of answers, unless that was deleted."""
    headers = [normalize_text(header) for header in table.headers]
    answers = {
        index: index - 1
        for index, text in texts.items()
        if index and headers[index - 1] == normalize_text(text)
    }
    # The feedback column, whose header also contains the text, can precede the points.
    answers |= {
        index: index - 2
        for index, text in texts.items()
        if index > 1
        and index not in answers
        and index - 1 not in texts
        and headers[index - 2] == normalize_text(text) in headers[index - 1]
    }
    other_headers = {headers[index] for index in list_other_columns(table, answers.values())}
    for index, text in texts.items():
        if index not in answers and normalize_text(text) in other_headers:
            raise build_rearranged_error(table, tool, index)
    return answers


def is_identity_question(text: str) -> bool:
    return infer_role(text) in _STUDENT_FIELD_ROLES


def build_state_column(reasons: Column) -> SourceColumn:
    """A column with each attempt's exclusion reason, such as "unfinished", or "" if it is included."""
    return SourceColumn("state", reasons, "state")


def build_parsed_export(
    table: Table,
    layout: str,
    student_columns: list[SourceColumn],
    questions: list[SourceColumn],
    kind: Literal["points", "answers"] = "points",
    notices: Iterable[str] = (),
    ambiguities: Iterable[Ambiguity] = (),
) -> ParsedResponses:
    """Unnamed questions are named Q1 to Qn. A zero-point question has a number but no column."""
    notices = [*table.notices, *notices]
    questions = [
        replace(source_column, name=source_column.name or f"Q{number}")
        for number, source_column in enumerate(questions, 1)
    ]
    zero_point_questions = [source_column for source_column in questions if source_column.maximum == 0]
    if labels := [
        f"{source_column.name} ({quote_text(source_column.label or '')})"
        for source_column in zero_point_questions
    ]:
        notices.append(f"Left out as worth no points: {format_list(labels)}. The others keep their numbers.")
    scored_questions = [source_column for source_column in questions if source_column.maximum != 0]
    if not scored_questions:
        raise table.build_error(
            "no question is worth any points. Give the questions points and export it again."
        )

    unseen_mask = np.all(
        [source_column.cells.map_to_array(NOT_SHOWN.__eq__) for source_column in scored_questions], axis=0
    )
    stated_reasons = next(
        (source_column.cells.to_list() for source_column in student_columns if source_column.role == "state"),
        [""] * len(table),
    )
    reasons = Column.from_cells(
        reason or ("no marks" if is_unseen else "")
        for reason, is_unseen in zip(stated_reasons, unseen_mask, strict=True)
    )
    student_columns = [
        *(source_column for source_column in student_columns if source_column.role != "state"),
        build_state_column(reasons),
    ]
    return ParsedResponses(
        table.source,
        table.tab,
        layout,
        kind,
        student_columns + scored_questions,
        table.line_numbers,
        tuple(notices),
        zero_point_items=tuple(source_column.name for source_column in zero_point_questions),
        ambiguities=tuple(ambiguities),
    )
