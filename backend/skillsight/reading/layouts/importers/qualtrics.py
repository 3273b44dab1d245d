"""Qualtrics: rows of names, texts and import ids, then the chosen answers.

Workbooks have no row of import ids. Nor has the legacy format, whose first columns are V1 to V10.
"""

import re
from dataclasses import replace

import numpy as np

from skillsight.errors import format_list
from skillsight.reading.cells import normalize_text, parse_points
from skillsight.reading.column import Column
from skillsight.reading.headers import Role, normalize_header
from skillsight.reading.layouts.export_fields import (
    build_parsed_export,
    build_question_column,
    build_state_column,
    build_student_columns,
    is_identity_question,
    list_other_columns,
    replace_cells,
)
from skillsight.reading.parsed_responses import NOT_SHOWN, SKIPPED, ParsedResponses, SourceColumn
from skillsight.reading.tables import Table

_ROLES: dict[str, Role] = {
    "recipientlastname": "last",
    "recipientfirstname": "first",
    "externaldatareference": "id",
    "startdate": "attempt",
}
_METADATA_PATTERN = re.compile(
    "(start|end|recorded)date|status|ipaddress|progress|durationinseconds|finished|response(id|set)"
    r"|recipient.*|external(data)?reference|location.*|distributionchannel|userlanguage|sc\d+(_?\d)?"
)
# Display order, page timers, browser details and the text beside an option "Other".
_AUXILIARY_PATTERN = re.compile(
    r".*_do(_.*)?|do-.*|.*_((first|last).click|page.submit|click.count|browser|version|resolution"
    r"|operating.system|os)|.*\d_\d+_text"
)
_PREVIEW, _TEST, _SPAM = 1, 2, 8  # bits of the numeric status: 9 is preview spam, 17 an offline preview
_EXCLUDED_STATUS_PATTERN = re.compile("preview|test|spam|vorschau|vista previa|aperçu|anteprima|voorbeeld")
_UNANSWERED_CODE = "-99"
# Empty cells this frequent, in the file or in one question, come from display logic and not from skipping.
_MAX_SKIP_RATE = 0.1
_MAX_QUESTION_SKIP_RATE = 0.25


def read_sheet(table: Table) -> ParsedResponses | None:
    if len(table) < 2 or not (column_ids := _read_import_ids(table) or _infer_column_ids(table)):
        return None
    texts = table.get_row(0)
    table = table.drop_rows([0, 1] if _read_import_ids(table) else [0])
    question_indices = [
        index
        for index, column_id in enumerate(column_ids)
        if re.match(r"qid\d", column_id)
        and not _AUXILIARY_PATTERN.fullmatch(column_id)
        and not is_identity_question(texts[index])
    ]
    headers = [
        text if is_identity_question(text) else name for text, name in zip(texts, table.headers, strict=True)
    ]
    assumed_roles = {index: _ROLES[name] for index, name in enumerate(column_ids) if name in _ROLES}
    student_columns = build_student_columns(
        replace(table, headers=headers), list_other_columns(table, question_indices), assumed_roles
    )
    columns, empty_column = (
        dict(zip(column_ids, table.columns, strict=True)),
        Column.from_cells([""] * len(table)),
    )
    reasons = Column.combine(
        _get_exclusion_reason,
        *(columns.get(name, empty_column) for name in ("status", "distributionchannel", "finished")),
    )
    student_columns.append(build_state_column(reasons))
    if "SC0" in table.headers:
        student_columns.append(SourceColumn("SC0", table.columns[table.headers.index("SC0")], "total"))

    answers = {table.headers[index]: table.columns[index] for index in question_indices}
    notices = []
    is_ambiguous = False
    if any(_UNANSWERED_CODE in column.values for column in answers.values()):
        replacements = {"": NOT_SHOWN, _UNANSWERED_CODE: SKIPPED}
        answers = {
            name: cells.map(lambda cell: replacements.get(cell, cell)) for name, cells in answers.items()
        }
    else:
        display_masks = _read_display_masks(table)
        unmasked_answers = {name: cells for name, cells in answers.items() if name not in display_masks}
        is_counted = ~reasons.map_to_array(bool)
        is_ambiguous = any("" in cells.take(is_counted).values for cells in unmasked_answers.values())
        if names := _find_conditional_questions(unmasked_answers, is_counted):
            display_masks |= {name: np.zeros(len(table), bool) for name in names}
            notices.append(
                f"So many answers to {format_list(names)} are empty that they were read as not shown."
            )
        answers |= {
            name: _fill_not_shown(answers[name], mask)
            for name, mask in display_masks.items()
            if name in answers
        }
    # The questions keep their export names, because the answer key refers to them.
    questions = [
        replace(build_question_column(texts[index], answers[table.headers[index]]), name=table.headers[index])
        for index in question_indices
    ]
    return build_parsed_export(
        table, "Qualtrics survey", student_columns, questions, "answers", notices, ["display"] * is_ambiguous
    )


def _read_import_ids(table: Table) -> list[str]:
    matches = [
        re.search(r"""importid["']+\s*:\s*["']+([^"']*)""", normalize_text(cell)) for cell in table.get_row(1)
    ]
    return [match[1] if match else "" for match in matches] if any(matches) else []


def _infer_column_ids(table: Table) -> list[str]:
    """Import ids for a file with two header rows. Embedded data has the same text in both."""
    names, texts = table.headers, table.get_row(0)
    metadata_names = [
        normalize_header(text if re.fullmatch(r"[Vv]\d+", name) else name)
        for name, text in zip(names, texts, strict=True)
    ]
    if "responseid" not in metadata_names or texts[metadata_names.index("responseid")].startswith("R_"):
        return []
    if not any(
        cell.startswith("R_") for cell in table.columns[metadata_names.index("responseid")].values[:9]
    ):
        return []
    return [
        metadata_name
        if _METADATA_PATTERN.fullmatch(metadata_name)
        or name == text
        or _AUXILIARY_PATTERN.fullmatch(normalize_text(name))
        else f"qid{index}"
        for index, (name, text, metadata_name) in enumerate(zip(names, texts, metadata_names, strict=True))
    ]


def _get_exclusion_reason(status: str, channel: str, finished: str) -> str:
    if status.isdecimal():
        is_invalid = bool(int(status) & (_PREVIEW | _TEST | _SPAM))
    else:
        is_invalid = bool(_EXCLUDED_STATUS_PATTERN.search(normalize_text(status))) or channel in (
            "preview",
            "test",
        )
    return "a preview, a test or spam" if is_invalid else "unfinished" if parse_points(finished) == 0 else ""


def _read_display_masks(table: Table) -> dict[str, np.ndarray]:
    """Which rows were shown each randomized question: from "Block_DO_Q1", or from "Block_DO" with "Q2|Q1"."""
    masks = {}
    for header, column in zip(table.headers, table.columns, strict=True):
        if "_DO_" in header:
            masks[header.rpartition("_DO_")[2]] = column.map_to_array(bool)
        elif header.endswith("_DO") or header.startswith("DO-BL-"):
            for name in {name for cell in column.values for name in cell.split("|")} & set(table.headers):
                masks[name] = column.map_to_array(lambda cell, name=name: name in cell.split("|"))  # type: ignore[misc]
    return masks


def _find_conditional_questions(answers: dict[str, Column], is_counted: np.ndarray) -> list[str]:
    empty_counts = {
        name: int((~cells.map_to_array(bool) & is_counted).sum()) for name, cells in answers.items()
    }
    row_count = int(is_counted.sum())
    if sum(empty_counts.values()) > max(2, _MAX_SKIP_RATE * row_count * len(answers)):
        return [name for name, count in empty_counts.items() if count]
    return [
        name for name, count in empty_counts.items() if count > max(1, _MAX_QUESTION_SKIP_RATE * row_count)
    ]


def _fill_not_shown(answers: Column, is_displayed: np.ndarray) -> Column:
    return replace_cells(answers, ~is_displayed & ~answers.map_to_array(bool), NOT_SHOWN)
