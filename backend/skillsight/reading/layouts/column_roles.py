"""Infers the column roles of a plain table, and whether its format is wide or long."""

import re
from collections.abc import Collection, Mapping

import numpy as np

from skillsight.reading.cells import is_empty, normalize_text, parse_number, parse_points
from skillsight.reading.column import Column
from skillsight.reading.headers import IDENTITY_ROLES, Role, get_long_role, infer_role, normalize_header
from skillsight.reading.layouts.column_groups import infer_group_roles
from skillsight.reading.layouts.orientation import QUESTION_NUMBER
from skillsight.reading.layouts.privacy import is_private
from skillsight.reading.mapping import ColumnRole
from skillsight.reading.tables import Table

SOURCE_COLUMN_ROLES: dict[ColumnRole, Role] = {
    "student": "id", "name": "name", "first_name": "first", "last_name": "last", "email": "email",
    "class": "group", "question": "question", "score": "score", "maximum": "maximum", "key": "key",
    "attempt": "attempt", "occasion": "occasion", "version": "version", "weight": "weight",
    "detail": "detail", "ignore": "ignore",
}  # fmt: skip
_QUESTION_HEADER_PATTERN = re.compile(r"(q|i|item|question)\W?\d+\w?|\d+|.*\?")
_CORRECTNESS_HEADERS = (
    "correct",
    "iscorrect",
    "correctness",
    "richtig",
    "success",
    "accuracy",
    "acc",
    "answeredcorrectly",
)
_AMBIGUOUS_POINTS_HEADERS = (
    "points",
    "marks",
    "value",
    "pts",
    "itempoints",
    "itemmarks",
    "questionpoints",
    "questionmarks",
)
_SAMPLE_ROW_COUNT = 20_000
_SUBTOTAL_ROW_COUNT = 200


def get_column_name(table: Table, index: int, mapped_role: ColumnRole | None) -> str:
    """Reports select the class column by header, so a column assigned that role is named "class"."""
    header = table.headers[index]
    if mapped_role == "class" and infer_role(header) != "group":
        return "class"
    return header or f"Column {index + 1}"


def get_replaced_roles(mapped_columns: Mapping[int, ColumnRole]) -> set[Role]:
    """The roles that `mapped_columns` excludes from inference for other columns."""
    roles = {SOURCE_COLUMN_ROLES[role] for role in mapped_columns.values()} - {
        "question",
        "score",
        "detail",
        "ignore",
    }
    return roles | {"first", "last"} if "name" in roles else roles


def merge_header_roles(table: Table, mapped_columns: dict[int, ColumnRole]) -> list[Role]:
    """Each column's given role, else the role of its header."""
    replaced_roles = get_replaced_roles(mapped_columns)
    roles: list[Role] = []
    for index, role in enumerate(table.roles):
        if mapped_columns.get(index) == "detail" and role in ("total", "score"):
            roles.append("total")  # The scores are still checked against it.
        elif index in mapped_columns:
            roles.append(SOURCE_COLUMN_ROLES[mapped_columns[index]])
        elif is_private(table, index):
            roles.append("private")
        else:
            roles.append("other" if role == "private" else "detail" if role in replaced_roles else role)
    return roles


def infer_wide_roles(
    body: Table, roles: list[Role], mapped_columns: Collection[int], keyed_indices: Collection[int]
) -> list[Role]:
    """A Q-matrix may still name a column that is not inferred to be a question."""
    roles = [
        ("question" if index in mapped_columns else "total") if role == "score" else role
        for index, role in enumerate(roles)
    ]
    candidate_indices = [index for index, role in enumerate(roles) if role == "other"]
    group_roles = infer_group_roles(body, candidate_indices)
    has_identity = any(role in IDENTITY_ROLES for role in roles)
    question_indices = [
        index
        for index in candidate_indices
        if index not in group_roles
        and (body.headers[index] or not body.has_header_row)
        and (index in keyed_indices or _is_question_candidate(body, index, has_identity))
    ]
    # Among Q1, Q2 and so on, an unnumbered column at either end is not a question.
    numbered_indices = [index for index in question_indices if re.search(r"\d", body.headers[index])]
    if len(numbered_indices) > max(2, 0.6 * len(question_indices)):
        question_indices = [
            index
            for index in question_indices
            if numbered_indices[0] <= index <= numbered_indices[-1] or index in keyed_indices
        ]
    if not keyed_indices:
        subtotal_indices = _find_subtotal_columns(body, question_indices)
        question_indices = [index for index in question_indices if index not in subtotal_indices]
    # A form whose questions are images has empty headers.
    headerless_indices = [
        index for index in candidate_indices if index and not body.headers[index] and body.has_header_row
    ]
    if len(headerless_indices) > 1:
        question_indices += [index for index in headerless_indices if len(body.columns[index].values) <= 200]
    inferred_roles: dict[int, Role] = dict.fromkeys(question_indices, "question")
    inferred_roles |= group_roles
    # Values that recur in a first column under an unknown header may be one student's attempts.
    if not has_identity and 0 in candidate_indices and 3 * len(body.columns[0].values) > max(len(body), 6):
        inferred_roles.setdefault(0, "id")
    return [inferred_roles.get(index, role) for index, role in enumerate(roles)]


def _find_subtotal_columns(body: Table, question_indices: list[int]) -> set[int]:
    """The `question_indices`, such as "Part A", that equal the sum of those since the previous subtotal."""
    subtotal_indices: set[int] = set()
    sums, term_count = np.zeros(min(len(body), _SUBTOTAL_ROW_COUNT)), 0
    for index in question_indices if len(body) >= 5 and body.has_header_row else ():
        column = body.columns[index].take(slice(_SUBTOTAL_ROW_COUNT))
        points = column.map_to_array(lambda cell: parse_points(cell) or 0, float)
        is_numbered = _QUESTION_HEADER_PATTERN.fullmatch(normalize_text(body.headers[index]))
        if term_count > 1 and not is_numbered and points.max() > 1 and np.allclose(points, sums):
            subtotal_indices.add(index)
            sums, term_count = np.zeros_like(sums), 0
        else:
            sums, term_count = sums + points, term_count + 1
    return subtotal_indices


def _is_question_candidate(body: Table, index: int, has_identity: bool) -> bool:
    column = body.columns[index]
    if index == 0 and len(column.values) == len(body) and not has_identity:
        return len(body) <= 2 and all(
            parse_points(value) in (0, 1) or is_empty(value) for value in column.values
        )
    if len(column.values) > 200:
        return False
    if _QUESTION_HEADER_PATTERN.fullmatch(normalize_text(body.headers[index])):
        return True
    return not column.is_empty and (
        contains_scores(column) or column.compute_proportion(lambda cell: len(cell) <= 2) >= 0.8
    )


def contains_scores(column: Column) -> bool:
    return (
        len(column.values) <= 200
        and column.compute_proportion(is_score, lambda cell: not is_empty(cell)) >= 0.6
    )


def is_score(cell: str) -> bool:
    value = parse_points(cell)
    return value is not None and abs(value) <= 100


def infer_long_roles(
    table: Table, header_roles: list[Role], mapped_columns: dict[int, ColumnRole], student_column: str | None
) -> list[Role] | None:
    """None if the table is wide. A long table's roles may lack the student, the item or the score."""
    mapped_roles = list(mapped_columns.values())
    if mapped_roles.count("question") > 1 or mapped_roles.count("score") > 1:
        return None
    roles = list(header_roles)
    replaced_roles = get_replaced_roles(mapped_columns)
    for index, header in enumerate(table.headers):
        if index in mapped_columns:
            roles[index] = "item" if roles[index] == "question" else roles[index]
        elif roles[index] in ("other", "total") and (role := get_long_role(header)) not in replaced_roles:
            roles[index] = role
    if student_column in table.headers:
        roles = ["detail" if role == "id" else role for role in roles]
        roles[table.headers.index(student_column)] = "id"
    elif "item" in roles and {"score", "answer"} & set(roles):
        for index in _find_row_key_columns(table, roles):
            roles[index] = roles[index] if index in mapped_columns else "ignore"

    def find_columns(*selected_roles: Role) -> list[int]:
        indices = [index for index, role in enumerate(roles) if role in selected_roles]
        return [index for index in indices if index in mapped_columns] or indices

    is_stated = {"item", "score"} <= {roles[index] for index in mapped_columns} or (
        not {"question", "score"} & set(mapped_roles)
        and "item" in header_roles
        and bool({"score", "answer"} & set(header_roles))
    )
    # A lone question column that has no scores names the questions, even if no score column is mapped.
    if (
        "question" in mapped_roles
        and "other" not in roles
        and not contains_scores(table.columns[roles.index("item")])
    ):
        is_stated = True
    if not is_stated and not _is_long_format(table, roles):
        return None

    sampled_columns = [column.take(slice(_SAMPLE_ROW_COUNT)) for column in table.columns]
    other_indices = find_columns("other")
    item_indices = find_columns("item") or [
        index
        for index in other_indices
        if not sampled_columns[index].is_empty
        and sampled_columns[index].compute_proportion(
            lambda cell: QUESTION_NUMBER.fullmatch(normalize_text(cell))
        )
        == 1
    ]
    identity_indices = [index for index, role in enumerate(roles) if role in IDENTITY_ROLES]
    # A column with one value per student is that student's total.
    score_indices = sorted(
        find_columns("score"),
        key=lambda index: (
            normalize_header(table.headers[index]) in _AMBIGUOUS_POINTS_HEADERS,
            _is_determined_by(sampled_columns, index, identity_indices),
        ),
    )
    score_index = next(iter(score_indices or find_columns("answer")), None)
    item_index = (
        _select_item_column(table, sampled_columns, item_indices, identity_indices, header_roles)
        if item_indices
        else None
    )
    if not identity_indices and item_index is not None:
        student_index = _find_student_column(
            sampled_columns, roles, [index for index in other_indices if index != item_index], item_index
        )
        roles = ["id" if index == student_index else role for index, role in enumerate(roles)]

    roles = ["other" if role in ("item", "score", "answer") else role for role in roles]
    if item_index is not None:
        roles[item_index] = "item"
    if score_index is not None:
        roles[score_index] = "score"
        if item_index is not None and "maximum" not in roles and score_indices[1:]:
            is_maximum = _contains_maximums(
                table, sampled_columns, item_index, score_index, score_indices[-1]
            )
            roles[score_indices[-1]] = "maximum" if is_maximum else "other"
        # A score needs no key, and a correctness flag always has the maximum 1.
        is_flag = normalize_header(table.headers[score_index]) in _CORRECTNESS_HEADERS and _is_binary(
            table.columns[score_index]
        )
        unused_roles = {"key"} if score_indices else {"maximum"}
        unused_roles |= {"maximum"} if is_flag else set()
        roles = [
            "ignore" if role in unused_roles and index not in mapped_columns else role
            for index, role in enumerate(roles)
        ]
    return roles


def _find_row_key_columns(table: Table, roles: list[Role]) -> list[int]:
    """Id columns that are unique per row while another identity column recurs: "id" and "user_id"."""
    value_counts = {
        index: len(table.columns[index].values) for index, role in enumerate(roles) if role in IDENTITY_ROLES
    }
    if not any(1 < count <= len(table) / 2 for count in value_counts.values()):
        return []
    return [index for index, count in value_counts.items() if count == len(table) and roles[index] == "id"]


def _select_item_column(
    table: Table,
    sampled_columns: list[Column],
    candidate_indices: list[int],
    identity_indices: list[int],
    header_roles: list[Role],
) -> int:
    """The candidate that distinguishes a student's rows, unless it is a position in a shuffled test."""
    row_counts = {
        index: _count_distinct_rows(sampled_columns, [*identity_indices, index])
        for index in candidate_indices
    }
    item_index = max(candidate_indices, key=lambda index: (row_counts[index], header_roles[index] == "item"))
    alternative_indices = [
        index
        for index in candidate_indices
        if identity_indices
        and row_counts[index] == row_counts[item_index]
        and len(sampled_columns[index].values) <= len(sampled_columns[index]) / 2
        and not _is_determined_by(sampled_columns, index, [item_index])
    ]
    return max([item_index, *alternative_indices], key=lambda index: _rank_item_header(table.headers[index]))


def _rank_item_header(header: str) -> int:
    """Higher for a header that identifies the question, lower for one that may be its position."""
    normalized_header = normalize_header(header)
    suffix_ranks = {("id", "code", "key"): 3, ("text", "title", "name"): 2, ("number", "num", "no", "nr"): 0}
    return next((rank for suffixes, rank in suffix_ranks.items() if normalized_header.endswith(suffixes)), 1)


def _is_determined_by(columns: list[Column], index: int, key_indices: list[int]) -> bool:
    return _count_distinct_rows(columns, [*key_indices, index]) == _count_distinct_rows(columns, key_indices)


def _is_long_format(table: Table, roles: list[Role]) -> bool:
    """Whether each student has several rows, and the columns are not a series of questions."""
    headers = [
        normalize_text(header) for header, role in zip(table.headers, roles, strict=True) if role == "other"
    ]
    if not table.has_header_row or sum(bool(re.search(r"\d|\?$", header)) for header in headers) > 1:
        return False
    sampled_columns = [column.take(slice(_SAMPLE_ROW_COUNT)) for column in table.columns]
    other_indices = [
        index for index, role in enumerate(roles) if role == "other" and not sampled_columns[index].is_empty
    ]
    score_indices = [index for index in other_indices if contains_scores(sampled_columns[index])]
    has_score = any(
        role == "score" and contains_scores(sampled_columns[index]) for index, role in enumerate(roles)
    )
    # With no known header, a long table has a score and at most one other column of small numbers.
    if "score" not in roles and not (
        0 < len(score_indices) <= 2 and (len(other_indices) > 1 or "item" in roles)
    ):
        return False
    binary_indices = [
        index
        for index in score_indices
        if len(sampled_columns[index].values) > 1 and _is_binary(sampled_columns[index])
    ]
    if not {"score", "item"} & set(roles) and len(binary_indices) > 1:
        return False
    if (
        "item" not in roles
        and len(score_indices) > 2
        and not (has_score and _is_binary(sampled_columns[roles.index("score")]))
    ):
        return False
    identity_indices = [
        index
        for index, role in enumerate(roles)
        if role in IDENTITY_ROLES and not sampled_columns[index].is_empty
    ]
    repeat_indices = [index for index, role in enumerate(roles) if role in ("occasion", "attempt")]
    if identity_indices:
        return 3 * _count_distinct_rows(sampled_columns, identity_indices + repeat_indices) <= 2 * len(
            sampled_columns[0]
        )
    # With no known header, the students' column is one whose values recur and are not scores or letters.
    return any(
        1 < len(sampled_columns[index].values) <= len(sampled_columns[0]) / 2
        and not _is_binary(sampled_columns[index])
        for index in other_indices
        if index not in score_indices or (index == 0 and "item" in roles)
        if sampled_columns[index].compute_proportion(lambda cell: len(cell) == 1 and cell.isalpha()) < 0.5
    )


def _find_student_column(
    sampled_columns: list[Column], roles: list[Role], candidate_indices: list[int], item: int
) -> int | None:
    """The only candidate whose values recur and which has one row for each item, if there is one."""
    if len(candidate_indices) == 1:
        return candidate_indices[0]
    keys = [item, *(index for index, role in enumerate(roles) if role in ("occasion", "attempt"))]
    row_count = len(sampled_columns[item])
    matches = [
        index
        for index in candidate_indices
        if len(sampled_columns[index].values)
        < row_count
        == _count_distinct_rows(sampled_columns, [index, *keys])
    ]
    return matches[0] if len(matches) == 1 or 0 in matches else None


def _contains_maximums(
    table: Table, sampled_columns: list[Column], item: int, score: int, points: int
) -> bool:
    """Whether a column such as "points", beside the score, contains the item maximums."""
    if normalize_header(table.headers[points]) not in _AMBIGUOUS_POINTS_HEADERS or _is_binary(
        table.columns[score]
    ):
        return False
    earned_points, possible_points = (
        sampled_columns[index].map_to_array(lambda cell: parse_number(cell) or 0, float)
        for index in (score, points)
    )
    return _count_distinct_rows(sampled_columns, [item, points]) == len(
        sampled_columns[item].values
    ) and bool((earned_points <= possible_points).all())


def _is_binary(column: Column) -> bool:
    return all(parse_points(cell) in (0, 1) or is_empty(cell) for cell in column.values)


def _count_distinct_rows(columns: list[Column], indices: list[int]) -> int:
    return len(set(zip(*(columns[index].codes.tolist() for index in indices), strict=True)))
