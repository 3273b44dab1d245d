"""Scores with their Q-matrix and roster."""

from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from skillsight import notebook
from skillsight.data.marking import Marking
from skillsight.data.qmatrix import QMatrix
from skillsight.data.wrong_answers import WrongAnswers
from skillsight.display import Display, Displayable
from skillsight.errors import InputError, format_list

MISSING = -1


@dataclass(frozen=True, eq=False, repr=False)
class Dataset(Displayable):
    """A row is a student, in the file's order; with occasions, a student on one occasion.

    students        [row] IDs, unique within an occasion
    scores          int8 [row, item] in the order of `q.items`: MISSING, or the number of steps passed
    names           [row] display names, or None if the IDs are displayed
    roster          the other columns by header, each [row] of strings
    occasions       the occasions' names in chronological order; empty for a single administration
    occasion        int [row] index into `occasions`, or None
    labels          the question text by item, where it is known
    markings        each quiz's scoring rules; empty if the scores were passed directly, None if unknown
    question_names  by occasion index: each item's name on that test form, in the form's order.
                    An occasion with no entry uses the item names
    occasion_dates  [occasion] each date, or None where it is unknown; empty if none is known
    wrong_answers   the incorrect options that students selected, where the file has them
    source_ids      for "student" and "occasion", if a data frame had non-integer IDs: the original
                    value by label, where the two differ
    """

    students: list[str]
    scores: np.ndarray
    q: QMatrix
    names: list[str] | None = None
    roster: dict[str, list[str]] = field(default_factory=dict)
    occasions: tuple[str, ...] = ()
    occasion: np.ndarray | None = None
    labels: dict[str, str] = field(default_factory=dict)
    notices: tuple[str, ...] = ()
    markings: tuple[Marking, ...] | None = ()
    question_names: tuple[dict[str, str], ...] = ()
    occasion_dates: tuple[date | None, ...] = ()
    wrong_answers: WrongAnswers = field(default_factory=WrongAnswers)
    source_ids: dict[str, dict[str, Any]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.scores)

    def to_frame(self, table: Literal["responses", "q"] = "responses") -> notebook.DataFrame:
        """The scores with their IDs and roster, or the Q-matrix, as a pandas data frame that `load` reads."""
        return notebook.build_dataset_frame(self, table)

    def _build_display(self) -> Display:
        return notebook.describe_dataset(self)

    @cached_property
    def responses(self) -> np.ndarray:
        """int8 [row, item_step]. A score of m gives 1 on m steps, 0 on the next and MISSING on the rest."""
        if all(item_step.step is None for item_step in self.q.item_steps):
            return np.ascontiguousarray(self.scores, np.int8)
        scores = self.scores[:, [self._item_indices[item_step.item] for item_step in self.q.item_steps]]
        step_numbers = np.array([item_step.step or 1 for item_step in self.q.item_steps], np.int8)
        return np.ascontiguousarray(np.clip(scores - step_numbers + 1, MISSING, 1), np.int8)

    @cached_property
    def student_index(self) -> np.ndarray:
        """int [row]: students are numbered in order of first appearance."""
        return np.arange(len(self)) if self.occasion is None else factorize_labels(self.students)[1]

    @cached_property
    def occasion_index(self) -> np.ndarray:
        """int [row]: `occasion`, or zeros for a single administration."""
        return np.zeros(len(self), int) if self.occasion is None else self.occasion

    @cached_property
    def latest_rows(self) -> np.ndarray:
        """int [student]: the row of each student's last occasion."""
        sorted_rows = np.lexsort((self.occasion_index, self.student_index))
        return sorted_rows[np.bincount(self.student_index).cumsum() - 1]

    @cached_property
    def is_latest(self) -> np.ndarray:
        """bool [row]: the row is its student's last occasion."""
        is_latest = np.zeros(len(self), bool)
        is_latest[self.latest_rows] = True
        return is_latest

    @cached_property
    def is_administered(self) -> np.ndarray:
        """bool [occasion, item]: some student has a score. Empty for a single administration."""
        is_administered = np.zeros((len(self.occasions), len(self.q.items)), bool)
        for occasion in range(len(self.occasions)):
            is_administered[occasion] = (self.scores[self.occasion == occasion] != MISSING).any(0)
        return is_administered

    @cached_property
    def linked_occasions(self) -> np.ndarray:
        """bool [occasion]: a chain of common items links it to occasion 0, ignoring student overlap."""
        occasion_indices = np.arange(len(self.occasions))
        is_linked = occasion_indices == 0
        for _ in occasion_indices:
            is_linked |= self.is_administered @ (is_linked @ self.is_administered)
        return is_linked

    def get_question_names(self, occasion_index: int) -> dict[str, str]:
        """Each item's name on that occasion's test form. The form's items come first, in its order."""
        names = self.question_names[occasion_index] if occasion_index < len(self.question_names) else {}
        form_names = {item: name for item, name in names.items() if item in self._item_indices}
        return form_names | {item: item for item in self.q.items if item not in form_names}

    def align_to_q(self, q: QMatrix) -> Self:
        """The same students under `q`. Items match by name, and an unmatched item of `q` is MISSING."""
        if q == self.q:
            return self
        if not any(item in self._item_indices for item in q.items):
            raise InputError(
                f"The responses have none of the items {format_list(q.items)}. Items match by name."
            )
        padded_scores = np.pad(self.scores, [(0, 0), (0, 1)], constant_values=MISSING)
        column_indices = [self._item_indices.get(item, -1) for item in q.items]
        return replace(self, q=q, scores=padded_scores[:, column_indices])

    def take(self, rows: np.ndarray) -> Self:
        """The subset at the indices `rows`, like `numpy.take`."""
        row_indices = rows.tolist()

        def select_cells(column: list[str]) -> list[str]:
            return [column[row] for row in row_indices]

        students = select_cells(self.students)
        source_ids = dict(self.source_ids)
        if ids := source_ids.get("student"):
            source_ids["student"] = {student: ids[student] for student in students if student in ids}
        return replace(
            self,
            students=students,
            source_ids=source_ids,
            scores=self.scores[rows],
            names=self.names and select_cells(self.names),
            roster={header: select_cells(column) for header, column in self.roster.items()},
            occasion=None if self.occasion is None else self.occasion[rows],
            wrong_answers=self.wrong_answers.take(rows),
        )

    @cached_property
    def _item_indices(self) -> dict[str, int]:
        return {item: index for index, item in enumerate(self.q.items)}


def factorize_labels(labels: list[str]) -> tuple[list[str], np.ndarray]:
    """The distinct `labels` in order of first appearance, and each label's index among them."""
    index_by_label = {label: index for index, label in enumerate(dict.fromkeys(labels))}
    return list(index_by_label), np.fromiter(map(index_by_label.__getitem__, labels), int, len(labels))
