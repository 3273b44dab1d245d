"""Parses answer keys from a file, an option string or ParsedResponses."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from skillsight.errors import InputError, format_list
from skillsight.formatting import format_count
from skillsight.reading import questions
from skillsight.reading.cells import format_cell, normalize_text
from skillsight.reading.choices import Choices
from skillsight.reading.headers import infer_role
from skillsight.reading.layouts.extra_rows import KEY_LABEL_PATTERN
from skillsight.reading.name_matching import match_names, parse_pairs
from skillsight.reading.parsed_responses import ParsedResponses
from skillsight.reading.tables import File, Table, read_source_tables

AnswerKeys = dict[str, dict[str, str]]  # by column name, then by version ("" for all)

_ANSWER_HEADER_PATTERN = re.compile(r"\b(key|correct|right|answer)\b", re.IGNORECASE)
_NUMBERING_PATTERN = re.compile(
    r"(?:^|(?<=[\s,;]))Q?(\d{1,4})(?:[.):]\s+|[.):-]? ?(?=[A-H]\b))", re.IGNORECASE
)


def normalize_key_option(key: Any) -> str | list[str] | dict[str, str] | None:
    """Convert any `key` that `load` accepts to the type of `Choices.key`."""
    if key is None or (isinstance(key, str) and not _is_path(key)):
        return key
    if isinstance(key, str | os.PathLike | File) or hasattr(key, "columns") or hasattr(key, "read"):
        tables = read_source_tables(key, "The key", allow_single_row=True)
        return _read_key_table(
            next((table for table in tables if KEY_LABEL_PATTERN.fullmatch(table.tab or "")), tables[0])
        )
    is_named_series = hasattr(key, "index") and hasattr(key, "items") and key.index.dtype.kind != "i"
    if isinstance(key, Mapping) or is_named_series:
        return {format_cell(item): format_cell(answer) for item, answer in key.items()}
    if not hasattr(key, "__iter__"):
        return format_cell(key)
    return [format_cell(answer) for answer in key]


def _is_path(text: str) -> bool:
    return len(text) < 250 and bool(
        re.search(r"\.(csv|tsv|txt|xlsx?|ods)$", text.lower()) or Path(text).is_file()
    )


def _read_key_table(table: Table) -> str | list[str] | dict[str, str]:
    rows = [table.headers] * table.has_header_row + [table.get_row(row) for row in range(len(table))]
    has_header_row = "item" in map(infer_role, rows[0]) or any(
        KEY_LABEL_PATTERN.fullmatch(cell) for cell in rows[0][1:]
    )
    if len(rows[0]) == 1:
        answers = [row[0] for row in rows[bool(KEY_LABEL_PATTERN.fullmatch(rows[0][0])) :]]
        if not answers or (len(answers) > 1 and infer_role(answers[0]) == "item"):
            raise table.build_error('there are no answers in it. Give it the columns "item" and "key".')
        return answers[0] if len(answers) == 1 else answers
    if len(rows) <= 2 < len(rows[0]) and not any(KEY_LABEL_PATTERN.fullmatch(cell) for cell in rows[0][1:]):
        label_count = bool(KEY_LABEL_PATTERN.fullmatch(rows[-1][0]))
        return (
            dict(zip(rows[0][label_count:], rows[1][label_count:], strict=True))
            if rows[1:]
            else rows[0][label_count:]
        )
    item_index = next((index for index, cell in enumerate(rows[0]) if infer_role(cell) == "item"), 0)
    other_indices = [index for index in range(len(rows[0])) if index != item_index]
    key_indices = [
        index
        for index in other_indices
        if _ANSWER_HEADER_PATTERN.search(rows[0][index]) or KEY_LABEL_PATTERN.fullmatch(rows[0][index])
    ]
    if not key_indices and len(other_indices) > 1:
        raise table.build_error('it is not clear which column has the right answers. Head that one "key".')
    answer_index = min(
        key_indices or other_indices, key=lambda index: not KEY_LABEL_PATTERN.fullmatch(rows[0][index])
    )
    key: dict[str, str] = {}
    for row in rows[has_header_row:]:
        if normalize_text(key.setdefault(row[item_index], row[answer_index])) != normalize_text(
            row[answer_index]
        ):
            raise table.build_error(
                f'{row[item_index]} has two right answers. Give it one row, such as "A|B" for either.'
            )
    return key


def resolve_keys(parsed_file: ParsedResponses, choices: Choices) -> AnswerKeys:
    """The keys of `parsed_file`, overridden by the non-empty answers of `choices.key`."""
    keys = {
        source_column.name: source_column.key for source_column in parsed_file.fields if source_column.key
    }
    return keys | {
        name: {"": answer} for name, answer in _resolve_key(parsed_file, choices).items() if answer
    }


def merge_key(parsed_file: ParsedResponses, previous_choices: Choices, updated_choices: Choices) -> Choices:
    """`updated_choices`, where a key by item name changes only those entries of `previous_choices.key`.

    An empty answer removes its entry. A key that lists the answers in order replaces the previous key.
    """
    has_item_names = isinstance(updated_choices.key, dict) or (
        isinstance(updated_choices.key, str) and "=" in updated_choices.key
    )
    if not has_item_names or not previous_choices.key or previous_choices.tab != updated_choices.tab:
        return updated_choices
    answers = _resolve_key(parsed_file, previous_choices) | _resolve_key(parsed_file, updated_choices)
    key = {name: answer for name, answer in answers.items() if answer}
    return updated_choices.model_copy(update={"key": key or None})


def name_key_entries(parsed_file: ParsedResponses, choices: Choices) -> Choices:
    """`choices` with its key by column name, so that it stays valid if the questions are reordered."""
    key = {name: answer for name, answer in _resolve_key(parsed_file, choices).items() if answer}
    return choices.model_copy(update={"key": key or None})


def _resolve_key(parsed_file: ParsedResponses, choices: Choices) -> dict[str, str]:
    """The answers of `choices.key` by column name, including the empty ones."""
    key = choices.key
    if not key:
        return {}
    if parsed_file.kind == "points":
        raise InputError(f"{parsed_file.source} is marked already, so it takes no key. Leave the key out.")
    names = choices.questions or questions.infer_question_names(parsed_file)
    if isinstance(key, list):
        key = _parse_numbered_answers("\n".join(key)) or key
    elif isinstance(key, str) and "=" in key:
        key = parse_pairs(key, "key", "Q1=C; Q2=A")
    elif isinstance(key, str):
        key = _parse_numbered_answers(key) or _split_answers(key, len(names))
    if isinstance(key, list):
        # Free-text columns are classified as questions only if the key's length matches their count.
        candidate_names = [
            source_column.name for source_column in parsed_file.find_source_columns("question", "other")
        ]
        names = candidate_names if len(names) != len(key) == len(candidate_names) else names
        if len(key) != len(names):
            raise InputError(
                f"The key has {format_count(len(key), 'answer')}, but {parsed_file.source} has "
                f'{format_count(len(names), "question")}. Give one for each, or name them: "Q1=C; Q2=A".'
            )
        key = dict(zip(names, key, strict=True))
    key = {item: answer.strip() for item, answer in key.items()}
    name_by_item = match_names(key, questions.get_question_labels(parsed_file))
    if unknown_items := [item for item, answer in key.items() if answer and item not in name_by_item]:
        raise InputError(
            f"The key names {format_list(unknown_items)}, but the questions of "
            f"{parsed_file.source} are {format_list(names)}. "
            "Use the same names in both."
        )
    return {name: key[item] for item, name in name_by_item.items()}


def _parse_numbered_answers(text: str) -> list[str]:
    """The answers of "1. C 2. A", "Q1: C, Q2: A" or "1C 2A". Empty unless the numbers count up from 1."""
    prefix, *parts = _NUMBERING_PATTERN.split(text.strip())
    numbers = parts[::2]
    answers = [answer.strip(" \t\r\n,;") for answer in parts[1::2]]
    is_consecutive = len(numbers) > 1 and list(map(int, numbers)) == list(range(1, len(numbers) + 1))
    return answers if is_consecutive and not prefix else []


def _split_answers(text: str, question_count: int) -> list[str]:
    """The answers of "C, A, B", "C A B" or "CAB"."""
    text = text.strip()
    for separator in "\n\t;,":
        if separator in text:
            return text.strip(separator).split(separator)
    return text.split() if len(text.split()) == question_count else list("".join(text.split()))
