"""Extracts the incorrect options that students selected from ParsedResponses that have their answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from skillsight.data.wrong_answers import Option, WrongAnswers
from skillsight.reading.answer_keys import AnswerKeys
from skillsight.reading.cells import is_empty, normalize_text
from skillsight.reading.column import Column
from skillsight.reading.parsed_responses import NOT_SHOWN, ParsedResponses, SourceColumn


@dataclass(frozen=True, eq=False)
class AnswerSource:
    """`fields` is [item], `orders` is from `group_rows_by_version`, and `rows` indexes `sheet`."""

    sheet: ParsedResponses
    fields: Sequence[SourceColumn]
    keys: AnswerKeys
    orders: Sequence[tuple[np.ndarray, np.ndarray]]
    rows: np.ndarray

    def collect_wrong_answers(self, items: Sequence[str], scores: np.ndarray) -> WrongAnswers:
        """The answers with a score of 0. An answer that occurs once, such as free text, is dropped."""
        options: list[Option] = []
        rows, option_indices = [], []
        for column_index, (item, source_column) in enumerate(zip(items, self.fields, strict=True)):
            for version_column, is_in_version, suffix in self._iterate_versions(source_column):
                answers = version_column.cells if version_column.name in self.keys else version_column.answers
                if answers is None:
                    continue
                incorrect_rows = np.flatnonzero((scores[:, column_index] == 0) & is_in_version)
                cells = answers.take(self.rows[incorrect_rows]).unify_spelling(normalize_text)
                is_option = (cells.counts > 1) & np.fromiter(map(_is_answer, cells.values), bool)
                is_entry = is_option[cells.codes]
                rows.append(incorrect_rows[is_entry])
                option_indices.append((len(options) + is_option.cumsum() - 1)[cells.codes[is_entry]])
                options += [Option(item, cells.values[code] + suffix) for code in np.flatnonzero(is_option)]
        if not options:
            return WrongAnswers()
        return WrongAnswers(
            options, *(np.concatenate(parts, dtype=np.int32) for parts in (rows, option_indices))
        )

    def _iterate_versions(
        self, source_column: SourceColumn
    ) -> Iterator[tuple[SourceColumn, np.ndarray | bool, str]]:
        """For each test version: its column for the question, a mask of its rows, and its options' suffix.

        Versions can order the options differently, so their answers are not pooled.
        """
        versions = self._get_versions()
        if versions is None:
            yield source_column, True, ""
            return
        questions = self.sheet.find_source_columns("question")
        question_names = [question.name for question in questions]
        for code, version in enumerate(versions.values):
            is_in_version = versions.codes == code
            order = next((order for rows, order in self.orders if is_in_version[rows[:1]].any()), None)
            version_column = source_column
            if order is not None and source_column.name in question_names:
                version_column = questions[order[question_names.index(source_column.name)]]
            yield version_column, is_in_version[self.rows], f" (version {version})" if version else ""

    def _get_versions(self) -> Column | None:
        source_columns = self.sheet.find_source_columns("version")
        return (
            source_columns[0].cells.map(str.upper)
            if source_columns and (self.orders or len(source_columns[0].cells.values) > 1)
            else None
        )


def _is_answer(cell: str) -> bool:
    return cell != NOT_SHOWN and (not is_empty(cell) or normalize_text(cell) == "none")
