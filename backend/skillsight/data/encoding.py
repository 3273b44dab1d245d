"""Encodes a dataset as the numeric arrays that the engines read."""

from typing import NamedTuple

import numpy as np

from skillsight.data.covariates import Covariate, encode_covariates
from skillsight.data.dataset import MISSING, Dataset
from skillsight.errors import InputError, format_list

MAX_GROUPS = 100


class EncodedResponses(NamedTuple):
    """
    responses  int8 [row, item_step] of MISSING, 0 and 1
    group      [row] index into the model's groups
    weight     [row] sampling weights, with a mean of 1
    student    [row] the student's index, which the rows of one student have in common
    occasion   [row] index into the model's occasions
    covariates [row, effect] from `encode_covariates`; None if the model has none
    """

    responses: np.ndarray
    group: np.ndarray
    weight: np.ndarray
    student: np.ndarray
    occasion: np.ndarray
    covariates: np.ndarray | None = None

    def take(self, rows: slice | np.ndarray) -> EncodedResponses:
        return EncodedResponses._make(None if array is None else array[rows] for array in self)


def encode_responses(
    data: Dataset,
    groups: tuple[str, ...] = ("",),
    occasions: tuple[str, ...] = (),
    group_column: str | None = None,
    weight_column: str | None = None,
    covariates: tuple[Covariate, ...] = (),
) -> EncodedResponses:
    """`groups` and `occasions` are the model's. A dataset without occasions is assigned to the first."""
    row_count = len(data)
    group = (
        np.zeros(row_count, np.int64) if group_column is None else _encode_groups(data, group_column, groups)
    )
    weight = np.ones(row_count) if weight_column is None else _parse_weights(data, weight_column)
    if data.occasion is None or not occasions:
        occasion_index = np.zeros(row_count, np.int64)
        design = encode_covariates(data, covariates) if covariates else None
        return EncodedResponses(data.responses, group, weight, np.arange(row_count), occasion_index, design)
    if unknown_names := [name for name in data.occasions if name not in occasions]:
        raise InputError(
            f"The fit knows the occasions {format_list(occasions)}, not {format_list(unknown_names)}."
        )
    occasion = np.array([occasions.index(name) for name in data.occasions])[data.occasion]
    return EncodedResponses(data.responses, group, weight, data.student_index, occasion)


def list_group_names(data: Dataset, column: str | None) -> tuple[str, ...]:
    """The distinct values of the roster's `column`, or one unnamed group if it is None."""
    if column is None:
        return ("",)
    names = tuple(dict.fromkeys(_get_required_column(data, column, "group")))
    if len(names) > MAX_GROUPS:
        raise InputError(
            f"Option group: column {column!r} has {len(names):,} different values, and the limit is "
            f"{MAX_GROUPS}. Choose a column such as class or school."
        )
    return names


def find_repeated_steps(encoded: EncodedResponses) -> tuple[int, ...]:
    """The indices of the item steps that any student answered on more than one occasion."""
    response_counts = np.zeros((encoded.student.max() + 1, encoded.responses.shape[1]), np.int16)
    np.add.at(response_counts, encoded.student, encoded.responses != MISSING)
    return tuple(np.flatnonzero(response_counts.max(0) > 1).tolist())


def _encode_groups(data: Dataset, column: str, groups: tuple[str, ...]) -> np.ndarray:
    cells = _get_required_column(data, column, "group")
    if unknown_names := set(cells) - set(groups):
        raise InputError(
            f"Column {column!r}: the fit knows the groups {format_list(groups)}, "
            f"not {format_list(sorted(unknown_names))}."
        )
    group_indices = {name: index for index, name in enumerate(groups)}
    return np.array([group_indices[cell] for cell in cells])


def _parse_weights(data: Dataset, column: str) -> np.ndarray:
    """[row], normalized to a mean of 1."""
    weights = np.empty(len(data))
    for row, cell in enumerate(_get_required_column(data, column, "weight")):
        try:
            weights[row] = float(cell)
        except ValueError:
            weights[row] = np.nan
        if not 0 <= weights[row] < np.inf:
            raise InputError(
                f"Column {column!r}: student {data.students[row]} has the weight {cell!r}. "
                "A weight is a number such as 1.5, and not negative."
            )
    if not weights.any():
        raise InputError(f"Column {column!r}: every weight is 0. Give some students a positive weight.")
    return weights / weights.mean()


def _get_required_column(data: Dataset, column: str, option_name: str) -> list[str]:
    """Raises InputError, naming `option_name`, if the roster's `column` is absent or has a blank."""
    if column not in data.roster:
        hint = f"They have {format_list(data.roster)}" if data.roster else "Add it beside the items"
        raise InputError(f"Option {option_name}: the responses have no roster column {column!r}. {hint}.")
    cells = data.roster[column]
    if "" in cells:
        raise InputError(
            f"Column {column!r}: student {data.students[cells.index('')]} has no {option_name}. Fill it in."
        )
    return cells
