"""Scores selected answers against an answer key."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from skillsight.data import MISSING
from skillsight.errors import format_list
from skillsight.reading.answer_keys import AnswerKeys
from skillsight.reading.cells import is_empty, is_same_answer, normalize_text, parse_points, quote_text
from skillsight.reading.choices import ImportLog
from skillsight.reading.layouts.column_roles import contains_scores
from skillsight.reading.layouts.importers import google_sheets
from skillsight.reading.parsed_responses import (
    EMPTY_SCORE,
    NOT_SHOWN,
    SKIPPED_SCORE,
    ParsedResponses,
    SourceColumn,
)

_LETTERS_PATTERN = re.compile(r"\W*([A-H]{2,8}|[^\W\d](\W+[^\W\d])*)\W*")
_ABSENCE_PATTERN = re.compile(
    r"\W*(abs|absente?|absence|away|excused|sick|ill|not present|did not (sit|take|attend)|no.show|dns"
    r"|abwesend|fehlt|gefehlt|krank|ausente|assente|afwezig|nieobecn[ya]|отсутствовала?|缺考|缺席|欠席)\W*"
)
_KEY_HINT = (
    'In order, such as "CABD", or by name: "Q1=C; Q2=A|B" accepts A or B. '
    'To correct one, type only that: "Q7=B". Leave empty for scores.'
)


@dataclass
class AnswerMatcher:
    """Scores questions one at a time; `report_problems` then adds the notices and prompts to `log`."""

    sheet: ParsedResponses
    keys: AnswerKeys
    log: ImportLog
    _unkeyed_questions: list[SourceColumn] = field(default_factory=list)
    _never_correct_names: list[str] = field(default_factory=list)
    _absence_values: dict[str, None] = field(default_factory=dict)
    _non_letter_answers: dict[str, None] = field(default_factory=dict)

    def compare_to_key(self, question: SourceColumn, is_missing: list[bool]) -> np.ndarray:
        """int8 scores by row. `is_missing` flags the distinct values that are declared missing codes."""
        cells = question.cells
        keys = self.keys[question.name]
        scores = np.full(len(cells), EMPTY_SCORE, np.int8)
        # With a free-text key, "absent" can be a valid answer.
        if all(_LETTERS_PATTERN.fullmatch(key) or parse_points(key) is not None for key in keys.values()):
            is_missing = np.logical_or(is_missing, self.detect_absences(cells.values)).tolist()
        for version, key in keys.items():
            outcomes = np.where(is_missing, MISSING, [_score_answer(value, key) for value in cells.values])
            rows = self._find_version_rows(version) if version else ...
            scores[rows] = outcomes[cells.codes[rows]]
        if all(len(key) == 1 and key.isalpha() for key in keys.values()):
            incorrect_answers = cells.take(scores == 0).values
            self._non_letter_answers |= dict.fromkeys(
                cell for cell in incorrect_answers if not _LETTERS_PATTERN.fullmatch(cell)
            )
        if not (scores == 1).any():
            self._never_correct_names.append(question.name)
        return scores

    def detect_absences(self, values: Sequence[str]) -> list[bool]:
        """Whether each of `values` is a word such as "absent". The matches are reported in a notice."""
        is_absence = [bool(_ABSENCE_PATTERN.fullmatch(normalize_text(value))) for value in values]
        self._absence_values |= dict.fromkeys(compress(values, is_absence))
        return is_absence

    def lacks_key(self, question: SourceColumn) -> bool:
        """Whether a question with no key holds answers rather than points."""
        kind = self.sheet.kind
        if is_unkeyed := kind == "answers" or (kind == "plain" and _contains_answers(question)):
            self._unkeyed_questions.append(question)
        return is_unkeyed

    def report_problems(self, questions: Iterable[SourceColumn], could_be_answers: bool) -> None:
        keys_by_name = {
            question.name: self.keys[question.name] for question in questions if question.name in self.keys
        }
        problem = self._describe_problem(len(keys_by_name))
        if self._never_correct_names and not problem:
            self.log.add_notice(
                f"Nobody gave the key's answer to {format_list(self._never_correct_names)}. Check the key."
            )
        if self._absence_values:
            self.log.add_notice(
                "Read as absences, not as answers: "
                f"{format_list(map(quote_text, self._absence_values), max_count=4)}."
            )
        if self._non_letter_answers and not problem:
            invalid_answers = format_list(map(quote_text, self._non_letter_answers), max_count=4)
            resolution_hint = "If one means not taken, declare it (missing)."
            self.log.add_notice(
                f"Counted as wrong, though they are not letters: {invalid_answers}. {resolution_hint}"
            )
        if keys_by_name or problem or could_be_answers:
            key_text = "; ".join(f"{name}={key['']}" for name, key in keys_by_name.items() if "" in key)
            self.log.add_prompt(
                "key", "What are the right answers?", key_text, hint=_KEY_HINT, problem=problem
            )

    def _find_version_rows(self, version: str) -> np.ndarray:
        return (
            self.sheet.find_source_columns("version")[0]
            .cells.map(normalize_text)
            .map_to_array(normalize_text(version).__eq__)
        )

    def _describe_problem(self, keyed_count: int) -> str | None:
        parsed_file = self.sheet
        if self._unkeyed_questions and parsed_file.layout == google_sheets.LAYOUT:
            return (
                f"{parsed_file.source} is a Google Forms response sheet, which holds chosen answers. "
                "Give the "
                f"key for all {len(parsed_file.find_source_columns('question'))} questions "
                "(key), or download the responses as "
                "CSV from Forms."
            )
        if self._unkeyed_questions:
            first_question = self._unkeyed_questions[0]
            evidence = f"{parsed_file.source} holds chosen answers"
            if text_answers := [
                cell
                for cell in first_question.cells.values
                if not is_empty(cell) and parse_points(cell) is None
            ]:
                location = parsed_file.format_location(first_question, text_answers[0])
                evidence = f"{location}: {quote_text(text_answers[0])} is a chosen answer"
            names = format_list(question.name for question in self._unkeyed_questions)
            points_hint = (
                "; or, if these are marks, write them as numbers" if parsed_file.kind == "plain" else ""
            )
            return f"{evidence}, and there is no key for {names}. Give the right answers (key){points_hint}."
        if len(self._never_correct_names) == keyed_count > 3 and len(parsed_file.line_numbers) > 3:
            return (
                f"{parsed_file.source}: no answer matches the key. Write the key as the file writes answers."
            )
        return None


def _contains_answers(question: SourceColumn) -> bool:
    cells = question.cells.map(
        lambda cell: "" if cell == NOT_SHOWN or _ABSENCE_PATTERN.fullmatch(normalize_text(cell)) else cell
    )
    has_binary_score = any(parse_points(cell) in (0, 1) for cell in cells.values if cell.isdigit())
    return not has_binary_score and not contains_scores(cells)


def _score_answer(answer: str, key: str) -> int:
    if any(
        is_same_answer(answer, accepted_answer)
        for accepted_answer in (key, *key.split("|"))
        if accepted_answer
    ):
        return 1
    if answer == NOT_SHOWN:
        return EMPTY_SCORE
    return SKIPPED_SCORE if is_empty(answer) and normalize_text(answer) != "none" else 0
