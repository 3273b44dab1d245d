"""Wide tables with several columns for each question, such as "Sums Score", "Sums Max" and "Sums Views"."""

import re
from collections import Counter
from typing import NamedTuple

from skillsight.reading.cells import is_empty, normalize_text, parse_points
from skillsight.reading.headers import Role, infer_role
from skillsight.reading.tables import Table

# The first match wins, so "Q1 Max Score" is a maximum of Q1, not a score of "Q1 Max".
_REGEX_BY_ROLE: dict[Role, str] = {
    "maximum": r"max(imum)?([\W_]*(score|points|pts|marks?|possible))?|(points|pts|marks|score)[\W_]*"
    r"(possible|available|max)|possible([\W_]*(points|score))?|out[\W_]*of|full[\W_]*marks|worth|available",
    "key": r"(expected|correct|right)[\W_]*(response|answer)|(answer[\W_]*)?key|expected",
    "score": r"((user|student|earned)[\W_]*)?(score|points?|pts|marks?|grade|punkte)([\W_]*(earned|awarded))?"
    r"|earned|(is[\W_]*)?correct",
    "answer": r"((user|student|given)[\W_]*)?(response|answer)",
}
_SEPARATOR = r"(?:[\s_:.,(\[–-]+|(?<=\d)(?!\d)|(?<!\d)(?=\d))"
_PATTERNS = [
    (role, re.compile(pattern, re.IGNORECASE))
    for template in (rf"(?P<stem>.+?){_SEPARATOR}(?:%s)[)\]]?", rf"(?:%s){_SEPARATOR}(?P<stem>.+)")
    for role, header_regex in _REGEX_BY_ROLE.items()
    for pattern in [template % header_regex]
]
_TOTAL_PATTERN = re.compile(r"(total|overall|final)\b.{0,12}", re.IGNORECASE)


class HeaderParts(NamedTuple):
    """`stem` names the question. `role` is "question" for a header that is only a stem."""

    stem: str
    role: Role


def split_header(header: str) -> HeaderParts:
    for role, pattern in _PATTERNS if len(header) < 300 else ():
        if match := pattern.fullmatch(header):
            return HeaderParts(match["stem"], role)
    return HeaderParts(header, "question")


def infer_group_roles(table: Table, candidate_indices: list[int]) -> dict[int, Role]:
    """Roles for the `candidate_indices` that share a question with another column; empty if none do."""
    groups: dict[str, dict[Role, int]] = {}
    for index in candidate_indices:
        stem, role = split_header(table.headers[index])
        if role == "score" and table.columns[index].compute_proportion(_is_number, _is_filled) < 0.6:
            role = "key"  # "Q1 correct" with letters in it
        groups.setdefault(normalize_text(stem), {}).setdefault(role, index)
    groups = {stem: group for stem, group in groups.items() if stem and set(group) != {"question"}}
    grouped_indices = {index for group in groups.values() for index in group.values()}
    extra_columns = _find_extra_columns(
        table, [index for index in candidate_indices if index not in grouped_indices], groups
    )
    has_companions = [len(group) > 1 or stem in extra_columns.values() for stem, group in groups.items()]
    if sum(has_companions) < 2 and not any(
        len(group) > 1 and "maximum" in group for group in groups.values()
    ):
        return {}

    # A constant "Q1 points" column that accompanies a "Q1" column is the question's maximum.
    points_indices = [group["score"] for group in groups.values() if {"score", "question"} <= set(group)]
    are_maximums = len(table) > 2 and all(len(table.columns[index].values) == 1 for index in points_indices)
    roles: dict[int, Role] = dict.fromkeys(extra_columns, "ignore")
    for stem, group in groups.items():
        if are_maximums and group.get("score") in points_indices and "maximum" not in group:
            group["maximum"] = group.pop("score")
        primary_role = next((role for role in ("score", "question", "answer") if role in group), None)
        is_total = infer_role(stem) == "total" or _TOTAL_PATTERN.fullmatch(stem)
        for role, index in group.items():
            if role == primary_role:
                roles[index] = "total" if is_total else "question"
            elif (
                primary_role
                and not is_total
                and role == ("key" if primary_role != "score" and "key" in group else "maximum")
            ):
                roles[index] = role
            elif primary_role or is_total:
                roles[index] = "ignore"
    return roles


def _find_extra_columns(
    table: Table, indices: list[int], groups: dict[str, dict[Role, int]]
) -> dict[int, str]:
    """The stem of each column such as "Sums Views", whose other words recur with a second stem."""
    splits: dict[int, tuple[str, str]] = {}
    for index in indices if groups else ():
        header = normalize_text(table.headers[index])
        for separator in re.finditer(_SEPARATOR, header[:300]):
            prefix = header[: separator.start()]
            suffix = header[separator.end() :]
            for stem, header_regex in ((prefix, suffix), (suffix, prefix)):
                if stem in groups and sum(map(str.isalpha, header_regex)) > 2:
                    splits[index] = stem, header_regex
    counts = Counter(header_regex for _, header_regex in splits.values())
    return {index: stem for index, (stem, header_regex) in splits.items() if counts[header_regex] > 1}


def pair_columns(table: Table, question_indices: list[int], associated_indices: list[int]) -> dict[int, int]:
    """Each question's column among `associated_indices`: by stem, else in order, else the next column."""
    if not associated_indices:
        return {}
    question_by_stem = {
        normalize_text(split_header(table.headers[index]).stem): index for index in question_indices
    }
    stems = [normalize_text(split_header(table.headers[index]).stem) for index in associated_indices]
    if len(set(stems)) == len(stems) and all(stem and stem in question_by_stem for stem in stems):
        return {question_by_stem[stem]: index for stem, index in zip(stems, associated_indices, strict=True)}
    if len(question_indices) == len(associated_indices):
        return dict(zip(question_indices, associated_indices, strict=True))
    companion_by_question: dict[int, int] = {}
    for index in associated_indices:
        question_index = max(
            (question_index for question_index in question_indices if question_index < index), default=None
        )
        if question_index is None or question_index in companion_by_question:
            raise table.build_error(
                "this column has no question of its own to its left (columns).", column=index
            )
        companion_by_question[question_index] = index
    return companion_by_question


def _is_number(cell: str) -> bool:
    return parse_points(cell) is not None


def _is_filled(cell: str) -> bool:
    return not is_empty(cell)
