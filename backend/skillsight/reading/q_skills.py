"""Parses a Q-matrix file's skills: one indicator column per skill, or columns of skill names."""

import re

from skillsight.errors import format_list
from skillsight.reading import limits
from skillsight.reading.cells import is_empty, normalize_text, parse_points, quote_text
from skillsight.reading.column import Column
from skillsight.reading.headers import normalize_header
from skillsight.reading.tables import Table

_CHECK_MARKS = {"x", "×", "*", "•", "●", "+"}
_CODE_SUFFIX = "(name|code|id|list)s?"
SKILL_HEADER_PATTERN = re.compile(
    f"((learning)?(skill|attribute|standard|topic|objective|outcome|target)|kc(default)?|tag"
    f"|knowledge(component|concept|point))s?({_CODE_SUFFIX})?|(knowledge|concept){_CODE_SUFFIX}"
    "|competenc(y|ies|es?|ias?)|kompetenz(en)?|lernziele?|habilidad(es?)?|知识点"
)
# A list as Python, JSON, SQL or R writes it.
_LIST_LITERAL_PATTERN = re.compile(r"\[(.*)\]|\{(.*)\}|c\((.*)\)", re.DOTALL)
_INTEGER_LIST_PATTERN = re.compile(r"\d+([\s_]+\d+)+")
_METADATA_HEADER_PATTERN = re.compile(
    "(question|item)?(text|label|description|stem|notes?|comments?)|key|(row)?(total\\w*|sum|count)"
    "|max(imum)?(score)?|(max)?(points|marks)|weight|difficulty|dok(level)?|blooms?(level)?"
)


def parse_level(cell: str) -> float | None:
    return 0 if is_empty(cell) else 1 if normalize_text(cell) in _CHECK_MARKS else parse_points(cell)


def is_skill_list_header(header: str) -> bool:
    return bool(SKILL_HEADER_PATTERN.fullmatch(normalize_header(header).rstrip("0123456789")))


def has_skill_list(table: Table, index: int) -> bool:
    """Whether the column lists each item's skills by name or code."""
    is_skill_column = is_skill_list_header(table.headers[index]) or _has_list_literals(table.columns[index])
    return is_skill_column and _is_metadata_column(table, index)


def _has_list_literals(column: Column) -> bool:
    literals = [_LIST_LITERAL_PATTERN.fullmatch(cell) for cell in column.values if cell]
    is_checkbox_column = {normalize_text(cell) for cell in column.values} <= {"", "[]", "[ ]", "[x]"}
    return all(literals) and not is_checkbox_column


def read_required_levels(table: Table, columns: list[int]) -> tuple[Table, dict[str, list[int]]]:
    """Each skill's required level by row: from a column each, or from names listed in one column."""
    metadata_indices = [index for index in columns if _is_metadata_column(table, index)]
    level_indices = [index for index in columns if index not in metadata_indices]
    list_columns = [index for index in metadata_indices if has_skill_list(table, index)]
    required_levels: dict[str, list[int]] = {}
    if list_columns and not level_indices:
        metadata_indices = [index for index in metadata_indices if index not in list_columns]
        required_levels = _read_skill_lists(table, list_columns)
    for skill_index, index in enumerate(level_indices):
        skill = " ".join(table.headers[index].split())
        cells = table.columns[index]
        if table.has_header_row and not skill:
            raise table.build_error("the skill has no name. Give the column a heading.", column=index)
        if normalize_text(skill) in map(normalize_text, required_levels):
            raise table.build_error("two skills have this name. Give each its own.", column=index)
        limits.check_limit(
            table.source, len(level_indices), limits.MAX_SKILLS, "skills", "If its rows are skills, turn it."
        )
        for cell in cells.values:
            if parse_level(cell) not in range(limits.MAX_LEVEL + 1):
                resolution_hint = (
                    "Use 1 or x where the item needs the skill, 0 or nothing where not, or a level up to "
                    f"{limits.MAX_LEVEL}."
                )
                raise table.build_error(
                    f"{quote_text(cell)} is not understood. {resolution_hint}",
                    cells.to_list().index(cell),
                    index,
                )
        if not (cells.is_empty and re.fullmatch(r"Skill \d", skill)):  # an unused template column
            required_levels[skill or f"A{skill_index + 1}"] = cells.map_to_array(parse_level, int).tolist()
    if not required_levels:
        raise table.build_error(
            "there are no skills in it. Give each skill a column, with 1 or x where an item needs it."
        )
    if ignored_names := [
        table.format_column_name(index)
        for index in metadata_indices
        if normalize_header(table.headers[index]) != "questiontext"
    ]:
        table = table.with_notice(f"Not read as skills of the Q-matrix: {format_list(ignored_names)}.")
    return table, required_levels


def _is_metadata_column(table: Table, index: int) -> bool:
    """Whether column `index` contains text, totals or points rather than required levels."""
    cells = table.columns[index]
    header = normalize_header(table.headers[index])
    if index == 0 and table.find_columns("item") and (not header or table.roles[0] == "detail"):
        return len(cells.values) == len(table)  # a row number column
    if _has_list_literals(cells):
        return True
    levels = {parse_level(cell) for cell in cells.values}
    if cells.compute_proportion(lambda cell: parse_level(cell) is None) > 0.5 and not cells.is_empty:
        # Text among check marks is a typing error, which the caller reports.
        has_check_marks = any(
            cell in ("0", "1") or normalize_text(cell) in _CHECK_MARKS for cell in cells.values
        )
        is_text = cells.compute_proportion(lambda cell: len(cell) > 3) > 0.5 or is_skill_list_header(header)
        return (is_text and not has_check_marks) or bool(
            _METADATA_HEADER_PATTERN.fullmatch(header) or SKILL_HEADER_PATTERN.fullmatch(header)
        )
    if SKILL_HEADER_PATTERN.fullmatch(header):  # skills identified by codes such as 5.1
        return not levels <= {0, 1} or bool(re.search(f"{_CODE_SUFFIX}$", header))
    return levels != {0, 1} and (
        table.roles[index] == "item" or bool(_METADATA_HEADER_PATTERN.fullmatch(header))
    )


def _read_skill_lists(table: Table, columns: list[int]) -> dict[str, list[int]]:
    list_columns = [table.columns[index].map(_normalize_list) for index in columns]
    cells = Column.combine(lambda *texts: "\n".join(texts), *list_columns)
    has_semicolons = any(";" in cell for column in list_columns for cell in column.values)
    separator = "[;|\n]" if has_semicolons else "[;|\n,]"
    canonical_names: dict[str, str] = {}
    rows = [
        {
            canonical_names.setdefault(normalize_text(name), name.strip())
            for name in re.split(separator, cell)
            if name.strip()
        }
        for cell in cells.to_list()
    ]
    limits.check_limit(
        table.source, len(canonical_names), limits.MAX_SKILLS, "skills", "Combine related ones."
    )
    return {skill: [int(skill in row) for row in rows] for skill in canonical_names.values()}


def _normalize_list(cell: str) -> str:
    """A list literal, "3 17", "3_17" or DataShop's "add~~carry", as names between separators."""
    if literal := _LIST_LITERAL_PATTERN.fullmatch(cell):
        cell = literal[literal.lastindex or 0].strip()
        if not _INTEGER_LIST_PATTERN.fullmatch(cell):
            elements = re.findall(r"""'([^']*)'|"([^"]*)"|([^,;\s][^,;]*)""", cell)
            return "".join(f"{''.join(groups)};" for groups in elements)
    names = re.findall(r"\d+", cell) if _INTEGER_LIST_PATTERN.fullmatch(cell) else cell.split("~~")
    return "|".join(names)
