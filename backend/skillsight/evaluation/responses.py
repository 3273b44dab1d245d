"""Subsamples, cumulative scores and effective weights of encoded responses."""

from typing import NamedTuple

import numpy as np

from skillsight.data import MISSING
from skillsight.data.encoding import EncodedResponses
from skillsight.model import Model


class RowSubsample(NamedTuple):
    """`notes` describes the subsampling, and is empty if `rows` holds every row."""

    rows: np.ndarray
    notes: list[str]


class StudentSubsample(NamedTuple):
    """`encoded` holds the selected `rows`, with their students renumbered from 0."""

    rows: np.ndarray
    encoded: EncodedResponses
    notes: list[str]


def subsample_rows(row_count: int, max_count: int) -> RowSubsample:
    """Selects at most `max_count` rows at random, with a fixed seed."""
    if row_count <= max_count:
        return RowSubsample(np.arange(row_count), [])
    rows = np.sort(np.random.default_rng(0).choice(row_count, max_count, replace=False))
    return RowSubsample(rows, [f"This uses a random {max_count:,} of the {row_count:,} students."])


def subsample_students(encoded: EncodedResponses, max_count: int) -> StudentSubsample:
    """Selects at most `max_count` students at random, each with all of their occasions."""
    students, notes = subsample_rows(int(encoded.student.max()) + 1, max_count)
    rows = np.flatnonzero(np.isin(encoded.student, students))
    student_indices = np.searchsorted(students, encoded.student[rows])
    return StudentSubsample(rows, encoded.take(rows)._replace(student=student_indices), notes)


def compute_cumulative_scores(model: Model, responses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each bool [row, item_step]: the item was attempted, and its score is at least this step.

    A step after a failed one is missing not at random. A cumulative score is missing only with its item.
    """
    return responses[:, find_first_steps(model)] != MISSING, responses == 1


def find_first_steps(model: Model) -> np.ndarray:
    """[item_step] the index of the first step of the same item."""
    step_numbers = np.array([item_model.step.step or 1 for item_model in model.item_models])
    return np.arange(len(step_numbers)) + 1 - step_numbers


def compute_effective_weights(weights: np.ndarray) -> np.ndarray:
    """Rescales `weights` to sum to Kish's effective sample size."""
    return weights * weights.sum() / max(weights @ weights, 1e-300)
