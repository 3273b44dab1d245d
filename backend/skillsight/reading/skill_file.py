"""Reads a list of skills from a spreadsheet or from Canvas's outcomes CSV format."""

import re
from typing import NamedTuple

from markupsafe import Markup

from skillsight.errors import InputError, format_list
from skillsight.reading import limits
from skillsight.reading.cells import is_empty, quote_text
from skillsight.reading.headers import normalize_header
from skillsight.reading.tables import File, Table
from skillsight.reading.tables.lists import check_row_lengths, read_list_tables

MAX_TEXT_LENGTH = 1000
MAX_NAME_LENGTH = 255
_MAX_ROW_COUNT = 100_000

_SKILL_REGEX = "(learning)?(skill|standard|outcome|objective|target|competenc[ye]|attribute)s?"
# For each field, the patterns of its normalized header in order of precedence.
_HEADER_PATTERNS = {
    "name": (f"{_SKILL_REGEX}(name|title)", _SKILL_REGEX, "name|title", f"({_SKILL_REGEX})?code|topics?"),
    "description": (f"({_SKILL_REGEX})?(descriptions?|desc|details?|definition|statement)|ican(statement)?",),
    "next_step": ("nextsteps?|what(todo)?next|whattodo|advice|practice|resources?|links?",),
}
_HTML_BLOCK_PATTERN = re.compile(r"(?=</?(?:p|br|li|div|td|h\d)\b)")


class SkillRow(NamedTuple):
    name: str
    description: str
    next_step: str


class SkillFile(NamedTuple):
    rows: list[SkillRow]
    notices: list[str]


def read_skill_list(file: File) -> SkillFile:
    """Read the skills of every tab of `file`, in the file's order."""
    tables = read_list_tables(file, _score_headers)
    if not tables:
        raise InputError(
            f"{file.name} has no heading such as Skill or Standard. Put the headings Skill, Description and "
            "Next step above the skills, or use a Canvas outcomes file."
        )
    limits.check_limit(file.name, sum(map(len, tables)), _MAX_ROW_COUNT, "rows")
    skills: dict[str, SkillRow] = {}
    notices: list[str] = []
    truncated_names = []
    for table in tables:
        is_canvas = {"vendorguid", "objecttype", "title"} <= set(map(normalize_header, table.headers))
        for index, skill in (_read_outcomes(table) if is_canvas else _read_skills(table, notices)).items():
            if not skill.name or len(skill.name) > MAX_NAME_LENGTH:
                raise table.build_error(f"give the skill a name of 1 to {MAX_NAME_LENGTH} characters.", index)
            if max(map(len, skill)) > MAX_TEXT_LENGTH:
                truncated_names.append(skill.name)
                skill = SkillRow(*map(_truncate_text, skill))
            if skills.setdefault(skill.name.casefold(), skill)[1:] != skill[1:]:
                raise table.build_error(
                    f"an earlier skill is also called {quote_text(skill.name)}. Give each its own name.",
                    index,
                )
    if not skills:
        raise InputError(f"{file.name} has headings but no skills below them. Check that it is complete.")
    limits.check_limit(file.name, len(skills), limits.MAX_SKILLS, "skills", "Keep only this course’s rows.")
    if truncated_names:
        notices.append(f"Text was cut to {MAX_TEXT_LENGTH:,} characters for {format_list(truncated_names)}.")
    return SkillFile(list(skills.values()), notices)


def _find_columns(headers: list[str]) -> dict[str, int]:
    normalized_headers = list(map(normalize_header, headers))
    column_indices: dict[str, int] = {}
    for field_name, patterns in _HEADER_PATTERNS.items():
        for pattern in patterns:
            for index, header in enumerate(normalized_headers):
                if re.fullmatch(pattern, header):
                    column_indices.setdefault(field_name, index)
    return column_indices


def _score_headers(headers: list[str]) -> int:
    column_indices = _find_columns(headers)
    return len(column_indices) if "name" in column_indices else 0


def _read_skills(table: Table, notices: list[str]) -> dict[int, SkillRow]:
    """Return the skills by row index, and append the unused columns to `notices`."""
    check_row_lengths(table)
    column_indices = _find_columns(table.headers)
    if unused_headers := [
        header
        for index, header in enumerate(table.headers)
        if header and index not in column_indices.values()
    ]:
        notices.append(f"Columns left out: {format_list(map(quote_text, unused_headers))}.")
    skills = {}
    for row_index in range(len(table)):
        cells = [
            table.columns[column_indices[name]][row_index] if name in column_indices else ""
            for name in SkillRow._fields
        ]
        name, description, next_step = ("" if is_empty(cell) else cell for cell in cells)
        if name or description or next_step:
            skills[row_index] = SkillRow(" ".join(name.split()), description, next_step)
    return skills


def _read_outcomes(table: Table) -> dict[int, SkillRow]:
    """Return the active outcomes by row index. `friendly_description` takes precedence."""
    headers = list(map(normalize_header, table.headers))
    skills = {}
    for row_index in range(len(table)):
        cells = dict(zip(headers, table.get_row(row_index), strict=True))
        if cells["objecttype"].lower() not in ("outcome", "group"):
            raise table.build_error(
                'it must be "outcome" or "group".', row_index, headers.index("objecttype")
            )
        if cells["objecttype"].lower() == "outcome" and cells.get("workflowstate", "").lower() != "deleted":
            html = _HTML_BLOCK_PATTERN.sub(" ", cells.get("description", ""))
            # Canvas's editor stores HTML, whereas an imported description can be text such as "a < b > c".
            description = Markup(html).striptags() if re.search(r"</\w+>|<br|&\w+;", html) else html
            skills[row_index] = SkillRow(
                " ".join(cells["title"].split()),
                cells.get("friendlydescription") or description or cells.get("displayname", ""),
                "",
            )
    return skills


def _truncate_text(text: str) -> str:
    return text if len(text) <= MAX_TEXT_LENGTH else text[: MAX_TEXT_LENGTH - 1] + "…"
