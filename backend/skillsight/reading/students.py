"""Identifies the student and occasion of each row, and selects the rows to score."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from skillsight.errors import InputError, format_list
from skillsight.formatting import format_count
from skillsight.reading.attempts import select_attempts
from skillsight.reading.cells import format_cell, is_empty, normalize_text, parse_number
from skillsight.reading.choices import ImportLog
from skillsight.reading.column import Column
from skillsight.reading.dates import parse_unambiguous_sort_keys
from skillsight.reading.file_repeats import classify_file_repeats
from skillsight.reading.headers import IDENTITY_ROLES, normalize_header
from skillsight.reading.parsed_responses import LINE_BITS, ParsedResponses, SourceColumn

# Matches the ids generated for rows with a missing or duplicate id.
GENERATED_ID_PATTERN = re.compile(r"Row \d+(?: of file \d+)?|.* \(row \d+(?: of file \d+)?\)", re.DOTALL)
_OCCASION_PREFIXES = ("baseline", "pre", "before", "mid", "post", "after", "delay", "follow", "retention")
_REPEAT_LABELS = {
    "first": "One student: the first attempt counts",
    "last": "One student: the last attempt counts",
    "best": "One student: the best attempt counts",
    "all": "Different students: keep them all",
}


@dataclass(frozen=True)
class StudentSelection:
    """`row_ids` covers every row of the file; the other fields cover the selected `rows`."""

    row_ids: Column
    rows: np.ndarray
    names: list[str] | None
    roster: dict[str, list[str]]
    occasions: tuple[str, ...]
    occasion: np.ndarray | None
    single_occasion_name: str | None


def identify_students(
    parsed_file: ParsedResponses, source_columns: list[SourceColumn], scores: np.ndarray, log: ImportLog
) -> StudentSelection:
    """Resolve ids, occasions and duplicate rows from the non-question `source_columns`."""
    ids, names, identity_columns = _resolve_identity(parsed_file, source_columns, log)
    has_id = ids.map_to_array(bool)
    if names is not None and not has_id.all():
        ids = Column.combine(lambda student_id, name: student_id or name, ids, names)
    if "" in ids.values:
        if not ids.is_empty:
            log.add_notice(
                f"No id or name, so known by their rows: "
                f"{_format_rows(parsed_file, ~ids.map_to_array(bool))}."
            )
        ids = _rename_rows(parsed_file, ids, ~ids.map_to_array(bool), lambda _, line: f"Row {line}")
    occasions, occasion = _read_occasions(parsed_file, source_columns, log)
    occasion_indices = np.zeros(len(ids), int) if occasion is None else occasion

    rows = _select_finished_rows(parsed_file, ids, log)
    ids, rows = _deduplicate_rows(parsed_file, ids, names, has_id, occasion_indices, rows, scores, log)
    if not len(rows):
        raise InputError(
            f"{parsed_file.source} has no finished attempt. Export it again when the quiz is marked."
        )
    if parsed_file.kind == "plain" and (is_blank := scores.max(axis=1) < 0).any() and not is_blank.all():
        log.add_notice(f"No answers, so no evidence: {_format_rows(parsed_file, is_blank)}.")

    hidden_roles = (
        "state",
        "namesake",
        "occasion",
        *(("attempt", "question", "total") * (parsed_file.kind != "plain")),
    )
    roster = {
        source_column.name: _normalize_weights(source_column).take(rows).to_list()
        for source_column in source_columns
        if source_column not in identity_columns and source_column.role not in hidden_roles
    }
    if names is not None and "" in names.values:
        names = Column.combine(lambda name, student_id: name or student_id, names, ids)
    return StudentSelection(
        ids,
        rows,
        None if names is None else names.take(rows).to_list(),
        roster,
        () if occasion is None else occasions,
        None if occasion is None else occasion_indices[rows],
        occasions[0] if len(occasions) == 1 else None,
    )


def _resolve_identity(
    parsed_file: ParsedResponses, source_columns: list[SourceColumn], log: ImportLog
) -> tuple[Column, Column | None, list[SourceColumn]]:
    """Each row's id ("" for none) and name, and their source columns."""
    columns_by_role = {
        role: [
            source_column
            for source_column in source_columns
            if source_column.role == role and not source_column.cells.is_empty
        ]
        for role in IDENTITY_ROLES
    }
    id_columns = columns_by_role["id"] + columns_by_role["email"]
    name_columns = columns_by_role["name"][:1] or columns_by_role["first"][:1] + columns_by_role["last"][:1]
    if (
        columns_by_role["name"] and columns_by_role["last"] and not columns_by_role["first"]
    ):  # "Nombre" beside "Apellidos"
        name_columns += columns_by_role["last"][:1]
    elif (
        columns_by_role["name"] and columns_by_role["first"] and not columns_by_role["last"]
    ):  # "Name" beside "Vorname"
        name_columns = columns_by_role["first"][:1] + name_columns
    if (
        not name_columns
        and len(columns_by_role["id"]) > 1
        and (
            student_columns := [
                source_column
                for source_column in id_columns
                if normalize_header(source_column.name) == "student"
            ]
        )
    ):
        name_columns = student_columns
        id_columns = [source_column for source_column in id_columns if source_column not in student_columns]
    if not id_columns and not name_columns:
        id_columns = [
            source_column
            for source_column in source_columns[:1]
            if source_column is parsed_file.fields[0] and _is_identifier_like(parsed_file, source_column)
        ]

    candidates = {
        source_column.name: source_column
        for source_column in source_columns
        if source_column.role in IDENTITY_ROLES
        or _is_identifier_like(parsed_file, source_column)
        or source_column in id_columns
    }
    if selected_name := log.choices.student_column:
        if selected_name not in candidates:
            resolution_hint = (
                f"Choose from {format_list(candidates)}." if candidates else "Leave the option out."
            )
            raise InputError(
                f"{parsed_file.source} has no column {selected_name} that identifies students. "
                f"{resolution_hint}"
            )
        if candidates[selected_name] not in name_columns:
            id_columns = [
                candidates[selected_name],
                *(source_column for source_column in id_columns if source_column.name != selected_name),
            ]
        else:
            id_columns = []
    if len(candidates) > max(1, len(name_columns)):
        alternatives = {name: name for name in candidates}
        log.add_prompt(
            "student_column",
            "Which column identifies a student?",
            (id_columns or name_columns or [*candidates.values()])[0].name,
            alternatives,
        )

    columns = [
        source_column.cells.map(str.lower) if source_column.role == "email" else source_column.cells
        for source_column in id_columns
    ]
    row_ids = columns[0] if columns else Column([""], np.zeros(len(parsed_file.line_numbers), np.uint8))
    if "" in row_ids.values and len(columns) > 1:
        row_ids = Column.combine(lambda *cells: next(filter(None, cells), ""), *columns)
    names = name_columns[0].cells if name_columns else None
    if len(name_columns) > 1:
        names = Column.combine(
            lambda *parts: " ".join(parts).strip(), *(source_column.cells for source_column in name_columns)
        )
    return row_ids, names, id_columns[:1] + name_columns


def _is_identifier_like(parsed_file: ParsedResponses, source_column: SourceColumn) -> bool:
    occasion_count = max(
        (
            len(occasion_column.cells.values)
            for occasion_column in parsed_file.find_source_columns("occasion")
        ),
        default=1,
    )
    is_mostly_unique = (
        len(source_column.cells.values) * occasion_count > 0.8 * len(source_column.cells)
        and not source_column.cells.is_empty
    )
    return is_mostly_unique and source_column.role in ("other", "detail", "question")


def _rename_rows(
    parsed_file: ParsedResponses, ids: Column, mask: np.ndarray, format_id: Callable[[str, str], str]
) -> Column:
    cells = zip(ids.to_list(), parsed_file.row_keys.tolist(), mask.tolist(), strict=True)
    return Column.from_cells(
        format_id(student_id, _format_row_key(row_key)) if should_rename else student_id
        for student_id, row_key, should_rename in cells
    )


def _format_row_key(row_key: int) -> str:
    file_number, line = divmod(row_key, 1 << LINE_BITS)
    return f"{line} of file {file_number + 1}" if file_number else str(line)


def _select_finished_rows(parsed_file: ParsedResponses, ids: Column, log: ImportLog) -> np.ndarray:
    states = parsed_file.find_source_columns("state")
    if not states or states[0].cells.is_empty:
        return np.arange(len(ids))
    reasons = states[0].cells
    policy = log.choices.absent or "out"
    is_excluded = reasons.map_to_array(bool)
    if (has_no_finished_attempt := is_excluded & ~np.isin(ids.codes, ids.codes[~is_excluded])).any():
        alternatives = {"out": "Leave them out", "kept": "Keep them, with any marks that they have"}
        log.add_prompt("absent", "What about students with no finished attempt?", policy, alternatives)
        is_excluded &= ~has_no_finished_attempt if policy == "kept" else True
    for code, reason in enumerate(reasons.values):
        if (rows := is_excluded & (reasons.codes == code)).any():
            log.add_notice(f"Left out ({reason}): {_format_rows(parsed_file, rows)}.")
    return np.flatnonzero(~is_excluded)


def _deduplicate_rows(
    parsed_file: ParsedResponses,
    ids: Column,
    names: Column | None,
    has_id: np.ndarray,
    occasion_indices: np.ndarray,
    rows: np.ndarray,
    scores: np.ndarray,
    log: ImportLog,
) -> tuple[Column, np.ndarray]:
    """One row for each student and occasion: drops other attempts, and makes duplicate ids unique."""
    group_keys = ids.codes.astype(np.int64) * (occasion_indices.max() + 1) + occasion_indices
    file_repeats = classify_file_repeats(parsed_file, group_keys, rows, names, has_id, scores, log)
    if file_repeats.is_redundant.any():
        log.add_notice(
            "Left out, as another file has these students' answers: "
            f"{_format_rows(parsed_file, file_repeats.is_redundant)}."
        )
        rows = rows[~file_repeats.is_redundant[rows]]
    is_repeated = np.zeros(len(ids), bool)
    if len(ids.values) < len(ids):
        _, group_indices, counts = np.unique(group_keys[rows], return_inverse=True, return_counts=True)
        is_repeated[rows] = counts[group_indices] > 1
    # Only an export's ids, or a column of attempts, show that two rows are the same person.
    attempts = parsed_file.find_source_columns("attempt")
    is_same_student = has_id & (parsed_file.kind != "plain") | (
        parsed_file.kind == "plain" and bool(attempts)
    )
    is_same_student = (is_same_student | file_repeats.is_same) & ~file_repeats.is_distinct
    policy = log.choices.repeats
    is_namesake = is_repeated & (policy == "all" if policy else ~is_same_student)
    if is_repeated.any():
        value = policy or (
            "first" if is_same_student[is_repeated].all() else "all" if is_namesake[is_repeated].all() else ""
        )
        question = "Who are the rows that share an id or name?"
        hint = _describe_repeats(ids, names, is_repeated)
        problem = None
        if not policy and file_repeats.is_ambiguous.any():
            value, problem = "", _describe_file_repeat(parsed_file, ids, file_repeats.is_ambiguous)
        asks = bool((is_namesake | file_repeats.is_same).any())
        log.add_prompt("repeats", question, value, _REPEAT_LABELS, hint, asks, problem)
    if is_namesake.any():
        log.add_notice(
            f"Kept as different students, though they share an id or name: "
            f"{_format_rows(parsed_file, is_namesake)}."
        )
    for source_column in parsed_file.find_source_columns("namesake"):
        is_namesake = is_namesake | (source_column.cells.map_to_array(bool) & (policy in (None, "all")))
    if is_namesake.any():
        ids = _rename_rows(
            parsed_file, ids, is_namesake, lambda student_id, line: f"{student_id} (row {line})"
        )

    repeated_rows = np.flatnonzero(is_repeated & ~is_namesake)
    if len(repeated_rows):
        selected_rows, rule = select_attempts(
            parsed_file, repeated_rows, group_keys, scores, policy or "first", log
        )
        is_dropped = is_repeated & ~is_namesake
        is_dropped[selected_rows] = False
        if rule:
            log.add_notice(
                f"Each student's {rule} counts. Left out: {_format_rows(parsed_file, is_dropped)}."
            )
        rows = rows[~is_dropped[rows]]
    return ids, rows


def _describe_file_repeat(parsed_file: ParsedResponses, ids: Column, is_ambiguous: np.ndarray) -> str:
    first_row = int(is_ambiguous.argmax())
    is_student_row = is_ambiguous & (ids.codes == ids.codes[first_row])
    sources = [
        parsed_file.parts[index].source for index in np.unique(parsed_file.part_indices[is_student_row])
    ]
    return (
        f"{ids[first_row]} has answers in more than one file: {format_list(sources)}. Say "
        "which attempt counts (repeats=first) or (repeats=last), or that they are different students "
        "(repeats=all)."
    )


def _describe_repeats(ids: Column, names: Column | None, is_repeated: np.ndarray) -> str:
    rows = np.flatnonzero(is_repeated)
    first_rows = np.sort(rows[np.unique(ids.codes[rows], return_index=True)[1]])
    display_names = [(names and names[row]) or ids[row] for row in first_rows.tolist()]
    verb = "has" if len(display_names) == 1 else "have"
    return f"{format_list(display_names, max_count=5)} {verb} more than one row."


def _read_occasions(
    parsed_file: ParsedResponses, source_columns: list[SourceColumn], log: ImportLog
) -> tuple[tuple[str, ...], np.ndarray | None]:
    """The names in chronological order, and the index [row], which is None without several occasions."""
    source_column = next(
        (source_column for source_column in source_columns if source_column.role == "occasion"), None
    )
    if source_column is None or source_column.cells.is_empty:
        return (), None
    if "" in source_column.cells.values:
        raise InputError(
            f"{parsed_file.format_location(source_column, '')}: the occasion is empty. Fill it in."
        )
    cells = source_column.cells.map(
        lambda cell: format_cell(value) if (value := parse_number(cell)) and value % 1 == 0 else cell
    )
    cells = cells.unify_spelling(normalize_text)
    if len(cells.values) == 1:
        return tuple(cells.values), None
    canonical_names = {normalize_text(cell): cell for cell in cells.values}
    requested_order = [
        canonical_names.get(normalize_text(name), name) for name in log.choices.occasions or ()
    ]
    if requested_order and sorted(requested_order) != sorted(cells.values):
        raise InputError(f"Option occasions: name each of {format_list(cells.values)} once, earliest first.")
    order = requested_order or _sort_chronologically(cells.values)
    names = order or cells.values
    hint = "Earliest first."
    log.add_prompt(
        "occasions", "In what order did the quizzes come?", "; ".join(names), hint=hint, asks=not order
    )
    if not order:
        log.add_notice(f"The quizzes were taken in the file's order: {format_list(names)}.")
    index_by_name = {name: index for index, name in enumerate(names)}
    return tuple(names), cells.map_to_array(index_by_name.__getitem__, int)


def _sort_chronologically(names: list[str]) -> list[str] | None:
    """`names` sorted as numbers, dates, numbered labels ("Week 2") or stages ("pre", "post"), else None."""
    if sort_keys := parse_unambiguous_sort_keys(names):
        return [name for _, name in sorted(zip(sort_keys, names, strict=True))]
    if len({re.sub(r"\d+", "#", normalize_text(name), count=1) for name in names}) == 1:
        from natsort import natsorted  # Deferred: most files have no occasions.

        return natsorted(sorted(names), key=normalize_text)
    stages = [
        next(
            (
                index
                for index, prefix in enumerate(_OCCASION_PREFIXES)
                if normalize_text(name).startswith(prefix)
            ),
            -1,
        )
        for name in names
    ]
    if -1 in stages or len(set(stages)) < len(names):
        return None
    return [name for _, name in sorted(zip(stages, names, strict=True))]


def _normalize_weights(source_column: SourceColumn) -> Column:
    """The cells of `source_column`; for a weight, with decimal commas and missing markers normalized."""
    if source_column.role != "weight" or not any(
        "," in cell or is_empty(cell) for cell in source_column.cells.values
    ):
        return source_column.cells
    return source_column.cells.map(
        lambda cell: "" if is_empty(cell) else cell if "." in cell else cell.replace(",", ".")
    )


def _format_rows(parsed_file: ParsedResponses, mask: np.ndarray) -> str:
    rows = np.flatnonzero(mask)
    if len(rows) > 8:
        return f"{format_count(len(rows), 'row')}, from row {parsed_file.format_line(rows[0])}"
    return f"row{'s' * (len(rows) > 1)} {format_list(map(parsed_file.format_line, rows))}"
