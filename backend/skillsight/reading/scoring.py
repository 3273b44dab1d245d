"""Converts each question's cells to scores: 0, 1, a step count or missing."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from skillsight.data import MISSING
from skillsight.errors import InputError, format_list
from skillsight.formatting import format_count
from skillsight.reading import limits
from skillsight.reading.answer_keys import AnswerKeys
from skillsight.reading.answer_matching import AnswerMatcher
from skillsight.reading.cells import is_empty, normalize_text, parse_number, parse_points, quote_text
from skillsight.reading.choices import ImportLog
from skillsight.reading.column import Column
from skillsight.reading.name_matching import match_names, parse_pairs
from skillsight.reading.parsed_responses import (
    EMPTY_SCORE,
    NOT_SHOWN,
    SKIPPED,
    SKIPPED_SCORE,
    ParsedResponses,
    SourceColumn,
)
from skillsight.reading.random_questions import confirm_same_questions
from skillsight.reading.totals import check_totals

_COMMON_MISSING_CODES = {9, 77, 88, 97, 98, 99, 999, 9999}
_ROUNDING_TOLERANCE = 0.0051  # exports round points to two decimals
_MAXIMUMS_HINT = 'Where nobody reached them, write them like "Q5=2; Q9=4". Otherwise the highest seen count.'
_DISPLAY_HINT = (
    "This file does not tell a skipped question from one that was never shown. It does if you export it "
    'with "Recode seen but unanswered questions as -99".'
)
_MARKS_LABELS = {
    "full": "Only full marks are right",
    "half": "Half marks or more are right",
    "steps": "Keep partial credit, as steps",
}


@dataclass
class Scorer:
    """Scores each question, then adds notices and prompts to `log`.

    A cell that cannot be scored is MISSING, and becomes the `problem` of the prompt that can resolve it.
    """

    sheet: ParsedResponses
    keys: AnswerKeys
    log: ImportLog
    steps: dict[str, int] = field(default_factory=dict)
    maximums: dict[str, float] = field(default_factory=dict)
    inferred_items: list[str] = field(default_factory=list)
    partial_items: list[str] = field(default_factory=list)
    _has_zero_mark: bool = False
    _problems: dict[str, str] = field(default_factory=dict)
    _observed_maximums: dict[str, float] = field(default_factory=dict)
    _points_by_word: dict[str, float] = field(default_factory=dict)
    _missing_code_counts: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self.choices = self.log.choices
        self.missing = {_normalize_code(code) for code in self.choices.missing}

    def score_questions(self, questions: Mapping[str, SourceColumn], steps: Mapping[str, int]) -> np.ndarray:
        """int8 [row, question], before `apply_missing_policy`. `steps` are the Q-matrix's step counts."""
        self.steps = dict(steps)
        maximums = self._resolve_maximums(questions)
        matcher = AnswerMatcher(self.sheet, self.keys, self.log)
        scores = np.empty((len(questions), len(self.sheet.line_numbers)), np.int8)
        for index, (item, question) in enumerate(questions.items()):
            if question.role != "question":
                scores[index] = MISSING
            elif question.name in self.keys:
                cells = question.cells
                is_missing = [self._is_missing(cells, code) for code in range(len(cells.values))]
                scores[index] = matcher.compare_to_key(question, is_missing)
            elif matcher.lacks_key(question):
                scores[index] = MISSING
            else:
                is_absence = matcher.detect_absences(question.cells.values)
                maximum = maximums.get(item, question.maximum)
                scores[index] = self._score_marks(item, question, maximum, is_absence)
        matcher.report_problems(
            questions.values(), could_be_answers=bool(self._points_by_word) or "marks" in self._problems
        )
        self._report_boolean_words()
        self._report_marks(steps)
        self._report_maximums()
        self._report_missing_codes()
        confirm_same_questions(self.sheet, self.log)
        if not any(prompt.problem for prompt in self.log.prompts):
            check_totals(self.sheet, questions.values(), scores, self.keys, self.log)
        return np.ascontiguousarray(scores.T)

    def _resolve_maximums(self, questions: Mapping[str, SourceColumn]) -> dict[str, float]:
        option = self.choices.maximums or {}
        if isinstance(option, str):
            texts = dict.fromkeys(questions, option)
            if not parse_number(option):
                texts = parse_pairs(option, "maximums", "Q5=2; Q9=4")
            option = {item: parse_number(value) or 0 for item, value in texts.items()}
        item_by_name = match_names(option, {item: question.name for item, question in questions.items()})
        if invalid_items := [
            item for item, value in option.items() if item not in item_by_name or not 0 < value < math.inf
        ]:
            raise InputError(
                f"Option maximums: check {format_list(invalid_items)}. Name a question and a number above 0."
            )
        return {item_by_name[item]: value for item, value in option.items()}

    def _is_missing(self, cells: Column, index: int) -> bool:
        if is_missing := _normalize_code(cells.values[index]) in self.missing:
            self._missing_code_counts[cells.values[index]] += int(cells.counts[index])
        return is_missing

    def _score_marks(
        self, item: str, question: SourceColumn, maximum: float | None, is_absence: list[bool]
    ) -> np.ndarray:
        cells = question.cells
        is_plain = self.sheet.kind == "plain"
        value_scores = np.full(len(cells.values), MISSING, np.int8)
        points: dict[int, float] = {}
        for index, cell in enumerate(cells.values):
            if self._is_missing(cells, index) or is_absence[index]:
                continue
            if cell == NOT_SHOWN or is_empty(cell):
                value_scores[index] = SKIPPED_SCORE if cell == SKIPPED and not is_plain else EMPTY_SCORE
            elif (value := parse_points(cell)) is None:
                self._reject_cell(
                    "missing", question, cell, f"is not a score. Correct it, or {_format_missing_hint(cell)}."
                )
            else:
                points[index] = value
                if parse_number(cell) is None:
                    self._points_by_word[cell.upper()] = value
        if is_plain:
            points = {
                index: value
                for index, value in points.items()
                if self._validate_mark(item, question, index, points, maximum)
            }
        if maximum:
            self.maximums[item] = maximum
        if points:
            value_scores[list(points)] = self._convert_marks(item, np.array(list(points.values())), maximum)
        return value_scores.take(cells.codes)

    def _validate_mark(
        self, item: str, question: SourceColumn, index: int, marks: dict[int, float], maximum: float | None
    ) -> bool:
        """Whether a plain table's score is valid, rather than a missing code or a typing error."""
        value = marks[index]
        cell = question.cells.values[index]
        step_count = self.steps.get(item)
        if value in (0, 1):
            return True
        missing_hint = _format_missing_hint(cell)
        if step_count and not maximum:
            if value not in range(step_count + 1):
                cause = f"is not a whole number of its {step_count} steps. Correct it, or {missing_hint}."
                return self._reject_cell("missing", question, cell, cause)
        elif maximum:
            if value > maximum + _ROUNDING_TOLERANCE:
                cause = f"is above the full marks, {maximum:g}. Correct it, or {missing_hint}."
                return self._reject_cell("missing", question, cell, cause)
        elif value < 0 or _is_isolated_code(value, marks.values()):
            cause = (
                f"is not 0 or 1 and looks like a code. To go on, {missing_hint}; or state the full marks "
                "(maximums)."
            )
            return self._reject_cell("missing", question, cell, cause)
        elif not self.choices.marks:
            cause = (
                "is not 0 or 1. If it is a mark, say how marks count (marks=full or marks=steps); if it is "
                f"a chosen option, give the key (key); or {missing_hint}."
            )
            return self._reject_cell("marks", question, cell, cause)
        return True

    def _reject_cell(self, prompt_key: str, question: SourceColumn, cell: str, cause: str) -> bool:
        if prompt_key not in self._problems:
            self._problems[prompt_key] = (
                f"{self.sheet.format_location(question, cell)}: {quote_text(cell)} {cause}"
            )
        return False

    def _convert_marks(self, item: str, marks: np.ndarray, maximum: float | None) -> np.ndarray:
        step_count = self.steps.get(item)
        marks = marks.clip(0)
        is_integral = bool((marks == marks.round()).all())
        if not maximum:
            self.inferred_items.append(item)
            self._has_zero_mark |= bool((marks == 0).any())
        if step_count and not maximum and is_integral and marks.max() <= step_count:
            self.maximums[item] = step_count
            return marks
        if not maximum:
            # In a plain table the maximum is at least 1, so 0.5 is partial credit.
            maximum = max(marks.max(), self.sheet.kind == "plain") or 1.0
            self.maximums[item] = self._observed_maximums[item] = float(maximum)
        tolerance = min(_ROUNDING_TOLERANCE, maximum / 100)
        if ((marks > 0) & (marks < maximum - tolerance)).any():
            self.partial_items.append(item)
        if not step_count and self.choices.marks == "steps":
            is_step_scale = self.sheet.kind == "plain" and is_integral and maximum <= limits.MAX_STEPS
            step_count = self.steps[item] = (
                int(maximum) if is_step_scale else _find_step_count(marks / maximum)
            )
        if step_count:
            return np.floor((marks + 2 * tolerance) / maximum * step_count).clip(0, step_count)
        return marks >= (maximum / 2 - 2 * tolerance if self.choices.marks == "half" else maximum - tolerance)

    def _report_boolean_words(self) -> None:
        if self._points_by_word:
            words = (
                f"{word} as {'right' if value else 'wrong'}" for word, value in self._points_by_word.items()
            )
            self.log.add_notice(
                f"Read {format_list(words)}. If these are the answers that students chose, give the key."
            )

    def _report_marks(self, q_step_counts: Mapping[str, int]) -> None:
        log = self.log
        problem = self._problems.get("marks")
        policy = self.choices.marks
        if problem or self.partial_items or policy or self.sheet.kind == "points":
            value = "" if problem else policy or "full"
            log.add_prompt("marks", "When is an answer right?", value, _MARKS_LABELS, problem=problem)
        if binary_items := [item for item in self.partial_items if item not in self.steps]:
            log.add_notice(
                f"Partial marks were given on {format_list(binary_items)}. {_MARKS_LABELS[policy or 'full']}."
            )
        if q_step_counts and policy in ("full", "half"):
            self.log.add_notice(
                f"The Q-matrix has steps for {format_list(q_step_counts)}, "
                f"so these keep their partial credit."
            )

    def _report_maximums(self) -> None:
        observed_text = format_list(
            f"{value:g} for {item}" for item, value in self._observed_maximums.items() if value != 1
        )
        if is_inferred := bool(observed_text or (self._observed_maximums and self.sheet.kind == "points")):
            self.log.add_notice(
                f"The file states no full marks, so the highest seen were taken: {observed_text or '1 each'}."
            )
        option = self.choices.maximums or ""
        if is_inferred or option or self._problems or (self.inferred_items and not self._has_zero_mark):
            option_text = (
                option
                if isinstance(option, str)
                else "; ".join(f"{item}={value:g}" for item, value in option.items())
            )
            # Unless every score is 0 or 1, the observed maximum can be partial credit.
            needs_review = bool(observed_text) or any(
                item in self._observed_maximums for item in self.partial_items
            )
            hint = f"The highest marks are {observed_text}. " * bool(observed_text) + _MAXIMUMS_HINT
            self.log.add_prompt(
                "maximums", "What are the full marks?", option_text, hint=hint, asks=needs_review
            )

    def _report_missing_codes(self) -> None:
        if self._missing_code_counts:
            self.log.add_notice(
                f"Read as not taken: {format_list(self._missing_code_counts)}, in "
                f"{format_count(self._missing_code_counts.total(), 'cell')}."
            )
        if self.sheet.kind != "points" or self.missing:
            question = "Do any codes mean that a question was not taken?"
            hint = "Such as 9, 99, -1."
            problem = self._problems.get("missing")
            self.log.add_prompt(
                "missing", question, ", ".join(self.choices.missing), hint=hint, problem=problem
            )

    def apply_missing_policy(self, scores: np.ndarray) -> None:
        """Makes skipped and empty cells 0 or MISSING, in place, after the rows are selected."""
        is_plain = self.sheet.kind == "plain"
        if is_plain:
            # A row with no scores is an absent student, so its skipped cells are MISSING.
            absent_rows = np.flatnonzero(scores.max(axis=1) < 0)
            scores[absent_rows] = np.where(scores[absent_rows] == SKIPPED_SCORE, MISSING, scores[absent_rows])
        empty_description = "empty" if is_plain else "unseen or unmarked"
        for code, key, value, description in (
            (SKIPPED_SCORE, "skipped", self.choices.skipped or "wrong", "skipped"),
            (EMPTY_SCORE, "blanks", self.choices.blanks or "blank", empty_description),
        ):
            if count := int(np.count_nonzero(mask := scores == code)):
                np.putmask(scores, mask, 0 if value == "wrong" else MISSING)
                alternatives = {"wrong": "As wrong", "blank": "As not taken: they count neither way"}
                question = f"How should {description} answers count?"
                hint = _DISPLAY_HINT if "display" in self.sheet.ambiguities else ""
                needs_review = bool(hint) or (is_plain and key == "blanks")
                self.log.add_prompt(key, question, value, alternatives, hint, asks=needs_review)
                outcome = "wrong" if value == "wrong" else "not taken"
                self.log.add_notice(f"Counted as {outcome}: {format_count(count, f'{description} answer')}.")


def _normalize_code(text: str) -> float | str:
    value = parse_number(text)
    return normalize_text(text) if value is None else value


def _is_isolated_code(value: float, marks: Iterable[float]) -> bool:
    return value in _COMMON_MISSING_CODES and not any(
        value / 2 < other_value < value for other_value in marks
    )


def _format_missing_hint(cell: str) -> str:
    return f"declare it a code for not taken (missing={quote_text(cell)[1:-1]})"


def _find_step_count(proportions: np.ndarray) -> int:
    """The smallest step count, up to 10, for which all `proportions` are integer multiples of a step."""
    return next(
        (
            step_count
            for step_count in range(1, 10)
            if np.allclose(proportions * step_count, (proportions * step_count).round(), atol=0.02)
        ),
        10,
    )
