"""The mastery rate of any subset of the tested students, with its 95% interval."""

from typing import NamedTuple, Self

import numpy as np

from skillsight.numerics.chunks import split_rows
from skillsight.numerics.lazy_scipy import scipy
from skillsight.results.item_parameters import NORMAL_QUANTILE_95


class MasteryRate(NamedTuple):
    """The expected proportion of masters, with an approximate 95% interval."""

    estimate: float
    low: float
    high: float

    @classmethod
    def from_array(cls, values: np.ndarray) -> Self | None:
        """`values` has the three fields, which are NaN where no student is assessed."""
        return None if np.isnan(values[0]) else cls(*values.tolist())


class SkillPosterior(NamedTuple):
    """The posterior of one skill's mastery for all rows.

    probabilities    [row]
    is_assessed      bool [row]
    is_unidentified  bool [row]: assessed, with an uncertainty that `joint_draws` and `rate_error` omit
    rate_error       the standard error of the rate that is due to the parameters; used without `joint_draws`
    joint_draws      uint8 [row, byte] as in `PersonPosterior`
    """

    probabilities: np.ndarray
    is_assessed: np.ndarray
    is_unidentified: np.ndarray
    rate_error: float | None
    joint_draws: np.ndarray | None = None


class RowSubsets(NamedTuple):
    """The subsets can overlap. Row `rows[i]` belongs to the subset `subset_index[i]`."""

    rows: np.ndarray
    subset_index: np.ndarray
    subset_count: int


def estimate_rate_intervals(posterior: SkillPosterior, subsets: RowSubsets) -> np.ndarray:
    """[subset, field of MasteryRate] among the assessed rows of each subset; NaN where there are none."""
    is_included = posterior.is_assessed[subsets.rows]
    rows = subsets.rows[is_included]
    subsets = RowSubsets(rows, subsets.subset_index[is_included], subsets.subset_count)

    def sum_by_subset(values: np.ndarray | None) -> np.ndarray:
        return np.bincount(subsets.subset_index, values, subsets.subset_count)

    probabilities = posterior.probabilities[rows].astype(float)
    row_variances = probabilities * (1 - probabilities)
    student_counts = sum_by_subset(None)
    master_counts = sum_by_subset(probabilities)
    # The variance of the master count under independence.
    independent_variances = sum_by_subset(row_variances)
    with np.errstate(invalid="ignore"):
        rates = (master_counts / student_counts).clip(0, 1)
        if posterior.joint_draws is None:
            # Louis's identity gives a lower bound, from the uncertainty of the population's rate alone.
            information_fractions = 1 - independent_variances / (student_counts * rates * (1 - rates) + 1)
            variances = np.maximum(
                independent_variances + (student_counts * (posterior.rate_error or 0)) ** 2,
                independent_variances / information_fractions,
            )
        else:
            deviations = count_masters(posterior.joint_draws, subsets) - master_counts[:, None]
            variances = np.maximum(independent_variances, (deviations**2).mean(1))
        # The errors of unidentified students can be perfectly correlated, so their rate is taken as uniform.
        variances = variances + 4 / 3 * sum_by_subset(row_variances * posterior.is_unidentified[rows]) ** 2
        margins = NORMAL_QUANTILE_95 * np.sqrt(variances) / student_counts
    return np.column_stack([rates, rates - margins, rates + margins]).clip(0, 1)


def count_masters(joint_draws: np.ndarray, subsets: RowSubsets) -> np.ndarray:
    """[subset, draw] from `joint_draws` [row, byte]."""
    row_count, byte_count = joint_draws.shape
    membership = scipy.sparse.csc_array(
        (np.ones(len(subsets.rows), np.float32), (subsets.subset_index, subsets.rows)),
        shape=(subsets.subset_count, row_count),
    )
    master_counts = np.zeros((subsets.subset_count, 8 * byte_count))
    for rows in split_rows(row_count, 8 * byte_count):
        master_counts += membership[:, rows] @ np.unpackbits(joint_draws[rows], axis=1)
    return master_counts
