"""Records a quiz's scoring rules as a Marking, and applies them to new responses."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from skillsight.data import ItemMarking, Marking
from skillsight.errors import InputError, format_list
from skillsight.reading.answer_keys import AnswerKeys
from skillsight.reading.cells import is_empty, normalize_text, parse_number, quote_text
from skillsight.reading.choices import ImportLog
from skillsight.reading.name_matching import parse_pairs
from skillsight.reading.parsed_responses import NOT_SHOWN, ParsedResponses, SourceColumn
from skillsight.reading.scoring import Scorer
from skillsight.reading.versions import list_version_names

_INHERITED_CHOICES = ("marks", "skipped", "blanks", "repeats", "absent", "versions", "order")
_STATE_MAXIMUMS = 'State the full marks (maximums), such as 1 or "Q5=2; Q9=4".'
_UNKNOWN_MARKING = "The earlier fit does not record how its class was marked"


def record_marking(questions: Mapping[str, SourceColumn], scorer: Scorer) -> Marking:
    """The rules that `scorer` applied to `questions`."""
    items = {
        item: ItemMarking(
            key=scorer.keys.get(question.name, {}),
            maximum=scorer.maximums.get(item),
            stated_key=question.key,
            stated_maximum=question.maximum,
            is_maximum_inferred=item in scorer.inferred_items,
        )
        for item, question in questions.items()
        if question.role == "question"
    }
    choices = scorer.choices.model_dump(include={"missing", *_INHERITED_CHOICES})
    return Marking(items=items, version_names=list_version_names(scorer.sheet), **choices)


@dataclass
class MarkingInheritance:
    """Scores new responses by an earlier quiz's `marking`, which is None where the fit did not record it.

    Precedence: the user's choices, a key or maximum that the new file states differently, then `marking`.
    """

    marking: Marking | None
    _inferred_maximums: dict[str, float] = field(default_factory=dict)

    def apply(
        self,
        parsed_file: ParsedResponses,
        questions: Mapping[str, SourceColumn],
        keys: AnswerKeys,
        log: ImportLog,
    ) -> tuple[dict[str, SourceColumn], AnswerKeys]:
        """Update `log.choices`, and return `questions` and `keys` with the inherited values."""
        if self.marking is not None:
            _inherit_choices(self.marking, parsed_file, log)
        # The fitted Q-matrix fixes each item's steps, so new responses must not add any.
        if log.choices.marks == "steps":
            log.choices = log.choices.model_copy(update={"marks": "full"})
        items = {} if self.marking is None else self.marking.items
        common_items = {item: items[item] for item in questions if item in items}
        inherited_keys = _inherit_keys(common_items, parsed_file, questions, keys, log)
        return self._inherit_maximums(common_items, questions, log), inherited_keys

    def _inherit_maximums(
        self, items: Mapping[str, ItemMarking], questions: Mapping[str, SourceColumn], log: ImportLog
    ) -> dict[str, SourceColumn]:
        updated_questions = dict(questions)
        changed_names = []
        for item, item_marking in items.items():
            question = questions[item]
            if item_marking.maximum is None:
                continue
            if question.maximum in (None, item_marking.stated_maximum):
                updated_questions[item] = replace(question, maximum=item_marking.maximum)
                if item_marking.is_maximum_inferred:
                    self._inferred_maximums[item] = item_marking.maximum
            elif question.maximum != item_marking.maximum:
                changed_names.append(question.name)
        if changed_names and not log.choices.maximums:
            log.add_notice(
                f"This file states other full marks than the earlier fit's for {format_list(changed_names)}."
            )
        return updated_questions

    def validate(self, questions: Mapping[str, SourceColumn], scorer: Scorer, scores: np.ndarray) -> None:
        """Raise InputError where a score would depend on a value inferred from the new responses alone."""
        if any(prompt.problem for prompt in scorer.log.prompts):
            return
        if not scorer.choices.maximums:
            for item, maximum in self._inferred_maximums.items():
                _validate_range(questions[item], maximum, scorer)
        inferred_items = scorer.inferred_items
        if unknown_names := [
            item for item in inferred_items if scorer.maximums[item] != scorer.steps.get(item, 1)
        ]:
            raise InputError(
                f"Neither this file nor the earlier fit has full marks for {format_list(unknown_names)}. "
                f"{_STATE_MAXIMUMS}"
            )
        if self.marking is not None:
            return
        if inferred_items and not (scores[:, [item in inferred_items for item in questions]] == 0).any():
            raise InputError(f"{_UNKNOWN_MARKING}, so 1 may be a partial mark. {_STATE_MAXIMUMS}")
        partial_items = [item for item in scorer.partial_items if item not in scorer.steps]
        if partial_items and not scorer.choices.marks:
            raise InputError(
                f"{_UNKNOWN_MARKING}, and there are partial marks on {format_list(partial_items)}. "
                "Say when an answer is right (marks=full or marks=half)."
            )
        assumption = " A mark of 1 was taken as full marks." if inferred_items else ""
        scorer.log.add_notice(
            f"{_UNKNOWN_MARKING}.{assumption} Check that the full marks and the key are that class's, "
            "or fit the class again."
        )


def _inherit_choices(marking: Marking, parsed_file: ParsedResponses, log: ImportLog) -> None:
    requested_choices = log.choices
    inherited_choices = marking.model_dump(include=set(_INHERITED_CHOICES), exclude_none=True)
    if marking.order and not (requested_choices.order or requested_choices.versions == "same"):
        inherited_choices["order"] = _select_orders(marking, parsed_file, log)
    explicit_choices = requested_choices.model_dump(include=set(_INHERITED_CHOICES), exclude_none=True)
    defaults = {"marks": "full", "skipped": "wrong", "blanks": "blank"}
    for name, earlier_value in (defaults | inherited_choices).items():
        if marking.items and explicit_choices.get(name, earlier_value) != earlier_value:
            log.add_notice(
                f"The choice {name}={explicit_choices[name]} was used; "
                f"the earlier fit had {name}={earlier_value}."
            )
    missing_codes = list(dict.fromkeys([*marking.missing, *requested_choices.missing]))
    log.choices = requested_choices.model_copy(
        update=inherited_choices | explicit_choices | {"missing": missing_codes}
    )


def _select_orders(marking: Marking, parsed_file: ParsedResponses, log: ImportLog) -> str | None:
    """The part of `marking.order` for the versions in `parsed_file`."""
    names = list_version_names(parsed_file)
    if unknown_names := [name for name in names if name not in marking.version_names]:
        raise InputError(
            f"{parsed_file.source} has version {format_list(unknown_names)}, "
            "which the earlier fit did not have. "
            "Give each version's order (order), or say that they are the same (versions=same)."
        )
    if not names:
        log.add_notice(
            "This file names no version, so its questions were taken in the first version's order."
        )
    orders = parse_pairs(marking.order or "", "order", "B=3,1,2").items()
    return "; ".join(f"{name}={order}" for name, order in orders if name.upper() in names) or None


def _inherit_keys(
    items: Mapping[str, ItemMarking],
    parsed_file: ParsedResponses,
    questions: Mapping[str, SourceColumn],
    keys: AnswerKeys,
    log: ImportLog,
) -> AnswerKeys:
    keyed_items = {item: item_marking for item, item_marking in items.items() if item_marking.key}
    if parsed_file.kind == "points" or _is_already_scored(keyed_items, questions):
        return keys
    updated_keys = dict(keys)
    changed_names = []
    for item, item_marking in keyed_items.items():
        question = questions[item]
        key = keys.get(question.name, {})
        if key == question.key and key in ({}, item_marking.stated_key):
            if "" in item_marking.key or parsed_file.find_source_columns("version"):
                updated_keys[question.name] = item_marking.key
        elif any(
            normalize_text(item_marking.key.get(version, answer)) != normalize_text(answer)
            for version, answer in key.items()
        ):
            changed_names.append(question.name)
    if changed_names:
        log.add_notice(f"The key differs from the earlier fit's for {format_list(changed_names)}.")
    return updated_keys


def _is_already_scored(items: Mapping[str, ItemMarking], questions: Mapping[str, SourceColumn]) -> bool:
    """Whether the questions with a non-numeric key hold only numbers, with a 0 or 1 among them."""
    values = {
        parse_number(cell)
        for item, item_marking in items.items()
        if all(parse_number(answer.split("|")[0]) is None for answer in item_marking.key.values())
        for cell in questions[item].cells.values
        if cell != NOT_SHOWN and not is_empty(cell)
    }
    return None not in values and bool(values & {0, 1})


def _validate_range(question: SourceColumn, maximum: float, scorer: Scorer) -> None:
    """`maximum` is the earlier class's highest score, so a value out of range is a code or a new scale."""
    missing_codes = set(map(parse_number, scorer.choices.missing))
    for cell in question.cells.values:
        value = parse_number(cell)
        if value is None or value in missing_codes:
            continue
        if value > maximum or (value < 0 and scorer.sheet.kind == "plain"):
            raise InputError(
                f"{scorer.sheet.format_location(question, cell)}: "
                f"{quote_text(cell)} is outside the earlier class's marks, "
                f"0 to {maximum:g}. Declare it a code for not taken (missing), or state the full marks "
                "(maximums)."
            )
