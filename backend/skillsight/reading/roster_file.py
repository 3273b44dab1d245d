"""Reads a roster: each student's ids, name, email, class and teacher."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from skillsight.errors import InputError, format_list
from skillsight.reading import limits
from skillsight.reading.cells import is_empty, normalize_text, quote_text
from skillsight.reading.headers import IDENTITY_ROLES, MAXIMUM_LABEL_PATTERN, infer_role, normalize_header
from skillsight.reading.tables import File, Table
from skillsight.reading.tables.cleaning import strip_zero_decimals
from skillsight.reading.tables.lists import check_row_lengths, read_list_tables

MAX_ROSTER_SIZE = 20_000
MAX_FIELD_LENGTH = 200

# These take precedence over `infer_role`, and are matched against the normalized header.
_ROLE_PATTERNS = {
    "teacher": "(class|form|section)?(teacher|instructor|tutor)s?(full|last)?(name)?|lehrer(in)?|lehrkraft"
    "|enseignante?|professeur|profesora?|docente?",
    "class": "homeroom|form|(tutor|form|teaching)group|(course|class)(section|period|code|group)|klas",
    "id": "(sislogin|integration|lms|canvas(user)?|moodle|login|local|orgdefined)id|login|upn"
    "|(admission|roll)(no|number)",
    "email": "(school|student)?(school)?emailaddress|schoolemail",
    "name": "sortablename|displayname|lastfirst|lastnamefirstname|namelastfirst",
}
_SCIENTIFIC_NOTATION = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)
# The account that Canvas adds to a gradebook for a teacher's student view.
_CANVAS_TEST_STUDENT = "Student, Test"


@dataclass(frozen=True)
class RosterRow:
    """`identifiers` has the non-empty id columns by header, with the primary id first."""

    name: str = ""
    email: str = ""
    identifiers: dict[str, str] = field(default_factory=dict)
    class_name: str = ""
    teacher: str = ""

    @property
    def primary_id(self) -> str:
        return next(iter(self.identifiers.values()), "")


class RosterFile(NamedTuple):
    """`notices` contain row numbers and headers, but no student data."""

    rows: list[RosterRow]
    notices: list[str]


def read_roster(file: File) -> RosterFile:
    """Read every tab of `file`. Where several tabs have no class column, each tab is a class."""
    tables = read_list_tables(file, _score_headers)
    if not tables:
        raise InputError(
            f"{file.name} has no heading such as Name, ID or Email. Put a row of headings above the students."
        )
    limits.check_limit(
        file.name, sum(map(len, tables)), MAX_ROSTER_SIZE, "rows", "Give each course its own roster."
    )
    rows: dict[tuple[str, ...], RosterRow] = {}
    notices = []
    for table in tables:
        check_row_lengths(table)
        indices_by_role = _assign_roles(table)
        default_class = (table.tab or "") if len(tables) > 1 else ""
        skipped_line_numbers, repeated_line_numbers = [], []
        for index, line_number in enumerate(table.line_numbers.tolist()):
            row = _read_row(table, index, indices_by_role, default_class)
            if row is None:
                skipped_line_numbers.append(line_number)
                continue
            key = (row.primary_id or row.email or row.class_name, normalize_text(row.name))
            if rows.setdefault(key, row) is not row:
                repeated_line_numbers.append(line_number)
        tab_prefix = f"{table.tab}: " if len(tables) > 1 else ""
        if skipped_line_numbers:
            notices.append(
                f"{tab_prefix}Rows left out, as they name no student: {format_list(skipped_line_numbers)}."
            )
        if repeated_line_numbers:
            notices.append(
                f"{tab_prefix}Rows left out, as they repeat a student: {format_list(repeated_line_numbers)}."
            )
        used_indices = {
            column_index for column_indices in indices_by_role.values() for column_index in column_indices
        }
        if unused_headers := [
            header
            for column_index, header in enumerate(table.headers)
            if header and column_index not in used_indices
        ]:
            notices.append(f"{tab_prefix}Columns left out: {format_list(map(quote_text, unused_headers))}.")
    if not rows:
        raise InputError(f"{file.name} has headings but no students below them. Check that it is complete.")
    return RosterFile(_disambiguate_classes(list(rows.values())), notices)


def infer_roster_role(header: str) -> str:
    """Return one of IDENTITY_ROLES, "class", "teacher" or "other"."""
    normalized_header = normalize_header(header)
    for role, pattern in _ROLE_PATTERNS.items():
        if re.fullmatch(pattern, normalized_header):
            return role
    inferred_role = infer_role(header)
    return (
        inferred_role if inferred_role in IDENTITY_ROLES else "class" if inferred_role == "group" else "other"
    )


def format_class_name(class_name: str, teacher: str) -> str:
    """Return the name of one of several teachers' classes that are all called `class_name`."""
    return f"{class_name} ({teacher})"


def _score_headers(headers: list[str]) -> int:
    roles = [infer_roster_role(header) for header in headers if not re.search(r"\d", header)]
    return sum(role != "other" for role in roles) if set(roles) & set(IDENTITY_ROLES) else 0


def _assign_roles(table: Table) -> dict[str, list[int]]:
    """Return the indices of the non-empty columns by role. Only "id" has more than one."""
    column_indices: dict[str, list[int]] = defaultdict(list)
    for index, header in enumerate(table.headers):
        role, cells = infer_roster_role(header), table.columns[index]
        # A header such as "Student" can denote an id, a name or an email.
        if role == "id" and re.fullmatch("(student|pupil|learner)s?", normalize_header(header)):
            if cells.compute_proportion(lambda cell: "@" in cell) > 0.5:
                role = "email"
            elif cells.compute_proportion(lambda cell: re.search(r"\d", cell)) < 0.5:
                role = "name"
        if role != "other" and not cells.is_empty:
            column_indices[role].append(index)
    # "Group" is the class only if no other column is.
    column_indices["class"].sort(key=lambda index: normalize_header(table.headers[index]).startswith("group"))
    if column_indices["first"] and column_indices["last"]:
        column_indices["name"] = []
    return {role: indices if role == "id" else indices[:1] for role, indices in column_indices.items()}


def _read_row(
    table: Table, row: int, column_indices: dict[str, list[int]], default_class: str
) -> RosterRow | None:
    """Return None if `row` is not a student."""

    def get_cell(column_index: int) -> str:
        cell = " ".join(table.columns[column_index][row].split())
        return "" if is_empty(cell) and cell not in ("Na", "Nan", "Null") else cell  # These are names.

    def join_cells(*roles: str) -> str:
        return " ".join(
            get_cell(column_index) for role in roles for column_index in column_indices.get(role, ())
        ).strip()

    used_indices = [column_index for indices in column_indices.values() for column_index in indices]
    filled_cells = list(filter(None, map(get_cell, used_indices)))
    if len(filled_cells) == 1 and re.search(r":( |$)| = |^totals?\b", filled_cells[0], re.IGNORECASE):
        return None
    for column_index in used_indices:
        if len(cell := get_cell(column_index)) > MAX_FIELD_LENGTH:
            raise table.build_error(
                f"it has over {MAX_FIELD_LENGTH} characters. Shorten it.", row, column_index
            )
        if column_index in column_indices.get("id", ()) and _SCIENTIFIC_NOTATION.fullmatch(cell):
            raise table.build_error(
                f"a spreadsheet has rounded this id to {cell}. Format the column as text, and save it again.",
                row,
                column_index,
            )
    identifiers = {
        table.headers[column_index]: strip_zero_decimals(cell)
        for column_index in column_indices.get("id", ())
        if (cell := get_cell(column_index))
    }
    name, email = join_cells("first", "name", "last"), join_cells("email").lower().removeprefix("mailto:")
    if not (name or email or identifiers) or name == _CANVAS_TEST_STUDENT:
        return None
    if MAXIMUM_LABEL_PATTERN.fullmatch(name) and " " in name:
        return None
    teacher = join_cells("teacher")
    return RosterRow(name, email, identifiers, join_cells("class") or default_class or teacher, teacher)


def _disambiguate_classes(rows: list[RosterRow]) -> list[RosterRow]:
    """Unify the letter case of classes and teachers, and split a class that has several teachers."""
    spellings = {
        normalize_text(text): text for row in reversed(rows) for text in (row.class_name, row.teacher)
    }
    rows = [
        replace(
            row,
            class_name=spellings[normalize_text(row.class_name)],
            teacher=spellings[normalize_text(row.teacher)],
        )
        for row in rows
    ]
    teachers_by_class = defaultdict(set)
    for row in rows:
        if row.teacher:
            teachers_by_class[row.class_name].add(row.teacher)
    return [
        replace(row, class_name=format_class_name(row.class_name, row.teacher))
        if row.teacher and len(teachers_by_class[row.class_name]) > 1
        else row
        for row in rows
    ]
