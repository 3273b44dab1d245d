"""Aligns test versions whose question orders differ."""

import re

import numpy as np

from skillsight.errors import InputError, format_list
from skillsight.reading.cells import normalize_text
from skillsight.reading.choices import ImportLog
from skillsight.reading.name_matching import match_names, parse_pairs
from skillsight.reading.parsed_responses import ParsedResponses

_ALTERNATIVES = {
    "same": "Yes, the same questions in the same order",
    "mapped": "The same questions in another order, given below",
}


def list_version_names(parsed_file: ParsedResponses) -> list[str]:
    columns = parsed_file.find_source_columns("version")
    return sorted({name.upper() for name in columns[0].cells.values if name}) if columns else []


def group_rows_by_version(
    parsed_file: ParsedResponses, question_count: int, log: ImportLog, has_key: bool
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each reordered version: its row indices, and its index of each of the first version's questions."""
    names = list_version_names(parsed_file)
    choices = log.choices
    problem = None
    orders = {}
    # A file with a single version still needs reordering if `order` names that version.
    order_texts = parse_pairs(choices.order, "order", "B=3,1,2") if choices.order and names else {}
    if len(names) < 2 and not match_names(order_texts, dict.fromkeys(names)):
        return []
    cells = parsed_file.find_source_columns("version")[0].cells.map(str.upper)
    # The headers of a plain table of scores name questions; those of an answer sheet only number them.
    default_mode = "" if has_key or parsed_file.kind != "plain" else "same"
    mode = choices.versions or ("mapped" if choices.order else default_mode)
    example_order = ",".join(map(str, [2, 1, *range(3, min(question_count, 4) + 1)]))
    example = f"{names[:2][-1]}={example_order}{',…' * (question_count > 4)}"
    if not mode:
        problem = (
            f"{parsed_file.source} mixes the versions {format_list(names)}, so a "
            "question's number may not mean the "
            f'same question for everyone. Say that it does (versions=same), or map them (order="{example}").'
        )
    elif mode == "mapped":
        orders = _parse_orders(choices.order or "", names, question_count)
        if unmapped_versions := [name for name in names[1:] if name not in orders and names[0] not in orders]:
            problem = (
                f"{parsed_file.source}: give the order of version {format_list(unmapped_versions)}, "
                f'like "{example}" (order).'
            )
    question = f"Do the versions {format_list(names)} ask the same questions?"
    log.add_prompt("versions", question, mode, _ALTERNATIVES, asks=True, problem=problem)
    hint = f'For each of its questions in turn, the number that it has in version {names[0]}: "{example}".'
    log.add_prompt("order", "In what order does each other version ask them?", choices.order or "", hint=hint)
    outcome = "put in one order" if orders else "taken as numbered"
    log.add_notice(f"The file mixes the versions {format_list(names)}. Their questions were {outcome}.")
    return [
        (np.flatnonzero(cells.map_to_array(name.__eq__)), np.argsort(order)) for name, order in orders.items()
    ]


def _parse_orders(text: str, names: list[str], question_count: int) -> dict[str, list[int]]:
    order_texts = parse_pairs(text, "order", "B=3,1,2; C=2,3,1") if text else {}
    version_by_name = match_names(order_texts, dict.fromkeys(names))
    orders = {}
    for name, numbers in order_texts.items():
        order = [int(digits) for digits in re.findall(r"\d{1,5}", normalize_text(numbers))]
        if name not in version_by_name or sorted(order) != list(range(1, question_count + 1)):
            raise InputError(
                f"Option order: check {name}. Name a version "
                f"({format_list(names)}) and give each number from 1 "
                f"to {question_count} once. Versions with different questions go in separate files."
            )
        orders[version_by_name[name]] = order
    return orders
