"""Codes roster columns as the centered design matrix of a regression."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from skillsight.data.dataset import Dataset
from skillsight.errors import InputError, format_list

MAX_CATEGORIES = 30
MAX_EFFECTS = 60
_BLANK_CELLS = {"", ".", "na", "n/a", "#n/a", "nan", "null"}
_MAX_MAGNITUDE = 1e100
# Digits with separators or a unit sign, which are never the name of a category.
_FORMATTED_NUMBER = re.compile(r"[-+]?[$€£]?\d[\d.,' ]*[%$€£]?")
_COMMA_NUMBER = re.compile(r"[-+]?\d+,\d+")
_THOUSANDS_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


class Covariate(NamedTuple):
    """One roster column. A blank cell is coded as the mean, so its centered values are 0.

    categories  sorted, and the first is the reference; empty for a numeric column
    means       [effect] of the number, or of the indicator of each later category
    scale       the standard deviation of a numeric column, and otherwise 1
    """

    column: str
    categories: tuple[str, ...]
    means: tuple[float, ...]
    scale: float

    @property
    def effect_names(self) -> list[str]:
        return [f"{self.column}={category}" for category in self.categories[1:]] or [self.column]


def build_covariates(data: Dataset, names: Sequence[str]) -> tuple[Covariate, ...]:
    """`names` is the fit option `covariates`."""
    covariates = tuple(_build_covariate(data, name) for name in names)
    if (effect_count := sum(len(covariate.means) for covariate in covariates)) > MAX_EFFECTS:
        raise InputError(
            f"Option covariates: these columns have {effect_count} effects, and the limit is {MAX_EFFECTS}."
        )
    return covariates


def encode_covariates(data: Dataset, covariates: Sequence[Covariate]) -> np.ndarray:
    """[row, effect], centered and scaled as in the fit that built `covariates`."""
    columns = [
        (_encode_cells(data, covariate.column, covariate.categories) - covariate.means) / covariate.scale
        for covariate in covariates
    ]
    return np.nan_to_num(np.hstack(columns))


def count_blanks(data: Dataset, column: str) -> int:
    return sum(map(_is_blank, _get_cells(data, column)))


def require_full_rank(covariates: Sequence[Covariate], design: np.ndarray, group: np.ndarray) -> None:
    """Raises InputError if `design` [row, effect] is rank deficient after centering by `group` [row]."""
    group_counts = np.bincount(group).clip(min=1)
    group_means = np.stack([np.bincount(group, column) / group_counts for column in design.T], axis=1)
    residual_norms = np.abs(np.linalg.qr(design - group_means[group], mode="r").diagonal())
    names = [name for covariate in covariates for name in covariate.effect_names]
    for index, name in enumerate(names):
        if index >= len(residual_norms) or residual_norms[index] < 1e-6 * math.sqrt(len(design)):
            dependency_text = "the other covariates and the group" if group.any() else "the other covariates"
            raise InputError(
                f"Option covariates: {name} follows from {dependency_text}, so its effect cannot be "
                "estimated. Leave one of them out."
            )


def _build_covariate(data: Dataset, name: str) -> Covariate:
    factor_match = None if name in data.roster else re.fullmatch(r"factor\((.+)\)", name)
    column = factor_match[1].strip() if factor_match else name
    cell_counts = Counter(cell.strip() for cell in _get_cells(data, column) if not _is_blank(cell))
    # Each category is labeled with its most frequent spelling.
    distinct_values = {
        _normalize_category(cell): cell for cell, _ in reversed(cell_counts.most_common())
    }.values()
    number_by_value = _parse_numbers(distinct_values)
    number_count = sum(
        number is not None or bool(_FORMATTED_NUMBER.fullmatch(value))
        for value, number in number_by_value.items()
    )
    # Non-numeric values in a mostly numeric column are entry errors, which `_encode_cells` reports.
    is_numeric = not factor_match and number_count > len(distinct_values) / 2
    if is_numeric and None in number_by_value.values():
        _encode_cells(data, column, ())  # Raises InputError with the first invalid cell.
    if len(set(number_by_value.values()) if is_numeric else distinct_values) < 2:
        raise InputError(f"Option covariates: column {column!r} does not vary between the students.")
    if not is_numeric and len(distinct_values) > MAX_CATEGORIES:
        raise InputError(
            f"Option covariates: column {column!r} has {len(distinct_values):,} categories, and the limit is "
            f"{MAX_CATEGORIES}. If it holds numbers, write them like 3.5."
        )
    categories = (
        ()
        if is_numeric
        else tuple(sorted(distinct_values, key=lambda value: (number_by_value[value] or 0, value)))
    )
    coded_values = _encode_cells(data, column, categories)
    scale = float(np.nanstd(coded_values)) if is_numeric else 1.0
    return Covariate(column, categories, tuple(np.nanmean(coded_values, axis=0).tolist()), scale)


def _encode_cells(data: Dataset, column: str, categories: tuple[str, ...]) -> np.ndarray:
    """[row, effect] the numbers, or the indicators of `categories[1:]`. A blank is NaN."""
    cells = _get_cells(data, column)
    encoding_by_cell: dict[str, list[float]] = {}
    number_by_cell = _parse_numbers(dict.fromkeys(cells))
    category_keys = [_normalize_category(category) for category in categories]
    for cell, number in number_by_cell.items():
        if _is_blank(cell):
            encoding_by_cell[cell] = [math.nan] * max(len(categories) - 1, 1)
        elif (key := _normalize_category(cell)) in category_keys:
            encoding_by_cell[cell] = [key == category_key for category_key in category_keys[1:]]
        elif not categories and number is not None:
            encoding_by_cell[cell] = [number]
        else:
            expected_text = f"one of {format_list(categories)}" if categories else "a number such as 1200.5"
            raise InputError(
                f"Covariate {column!r}: student {data.students[cells.index(cell)]} has {cell!r}, which is "
                f"not {expected_text}. Correct it, or leave it blank."
            )
    return np.array([encoding_by_cell[cell] for cell in cells], float)


def _get_cells(data: Dataset, column: str) -> list[str]:
    if column not in data.roster:
        roster_hint = f"They have {format_list(data.roster)}. " if data.roster else ""
        raise InputError(
            f"Option covariates: the responses have no roster column {column!r}. {roster_hint}"
            "Add it beside the items, or join a file of students as the roster."
        )
    return data.roster[column]


def _is_blank(cell: str) -> bool:
    return cell.strip().lower() in _BLANK_CELLS


def _normalize_category(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", cell).casefold().split())


def _parse_numbers(cells: Collection[str]) -> dict[str, float | None]:
    """A comma is a decimal separator if no cell has a point, and one is like "3,5" and not "1,200"."""
    comma_cells = {cell for cell in cells if _COMMA_NUMBER.fullmatch(cell)}
    has_point = any("." in cell and not _is_blank(cell) for cell in cells)
    has_decimal_comma = not has_point and not all(map(_THOUSANDS_NUMBER.fullmatch, comma_cells))
    return {cell: _parse_number(cell.replace(",", ".") if has_decimal_comma else cell) for cell in cells}


def _parse_number(cell: str) -> float | None:
    try:
        number = float(cell)
    except ValueError:
        return None
    return number if abs(number) < _MAX_MAGNITUDE else None
