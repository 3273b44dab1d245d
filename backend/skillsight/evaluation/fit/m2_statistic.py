"""The limited-information statistic M2 (Maydeu-Olivares and Joe).

M2 is the squared norm of the whitened residuals of the first- and second-order margins, after projecting
out the column space of their Jacobian. It is valid for any consistent estimate, including a posterior mean.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, cholesky, lstsq, solve_triangular

from skillsight.data.encoding import EncodedResponses
from skillsight.evaluation.analysis_result import UndefinedStatisticError
from skillsight.evaluation.fit import moments
from skillsight.evaluation.fit.margins import compute_pair_moments, count_pairs, select_group
from skillsight.evaluation.point_estimate import PointEstimateContext
from skillsight.evaluation.responses import compute_cumulative_scores, find_first_steps
from skillsight.model import Model
from skillsight.numerics.chunks import split_rows

MIN_STUDENTS = 100
MAX_ITEM_STEPS = 130

# The normal approximation fails for a margin with fewer students.
_MIN_STUDENTS_PER_MARGIN = 20
_MAX_JACOBIAN_ELEMENTS = 5e7
_MAX_OVERLAP_MULTIPLICATIONS = 2e11


class M2Test(NamedTuple):
    """`effective_student_count` is the mean over the margins."""

    statistic: float
    df: int
    effective_student_count: float


class _WhitenedMargins(NamedTuple):
    """For one group. The Jacobians are [margin, parameter], and the other fields are [margin]."""

    residuals: np.ndarray
    item_jacobian: np.ndarray
    structural_jacobian: np.ndarray
    effective_student_counts: np.ndarray


def limit_problem_size(context: PointEstimateContext) -> tuple[PointEstimateContext, list[str]]:
    """Raises UndefinedStatisticError outside the limits of M2, and subsamples above `max_booklets`."""
    context.require_enumerable("M2")
    model = context.model
    step_count = len(model.item_models)
    margin_count = step_count * (step_count + 1) // 2
    if context.row_count < MIN_STUDENTS:
        raise UndefinedStatisticError(
            f"M2 needs at least {MIN_STUDENTS} students; use the predictive checks instead."
        )
    if step_count > MAX_ITEM_STEPS:
        raise UndefinedStatisticError(
            f"M2 takes at most {MAX_ITEM_STEPS} items or steps, and this test has {step_count:,}."
        )
    if margin_count * len(model.groups) * model.count_parameters(identified=True) > _MAX_JACOBIAN_ELEMENTS:
        raise UndefinedStatisticError(
            "M2 cannot hold this many profile shares; try the higher-order structure."
        )
    max_booklets = int(_MAX_OVERLAP_MULTIPLICATIONS / margin_count**2)
    if context.row_count > max_booklets and len(_find_booklets(model, context.encoded)[0]) > max_booklets:
        return context.subsample(max_booklets)
    return context, []


def compute_m2(context: PointEstimateContext) -> M2Test:
    blocks = [
        block for group in range(len(context.model.groups)) if (block := _whiten_margins(context, group))
    ]
    if not blocks:
        raise UndefinedStatisticError(
            f"M2 needs items that at least {_MIN_STUDENTS_PER_MARGIN} students of one group took."
        )
    residuals = np.concatenate([block.residuals for block in blocks])
    # The item parameters are common to all groups, and each group has its own structural parameters.
    item_jacobian = np.vstack([block.item_jacobian for block in blocks])
    item_jacobian = np.delete(item_jacobian, np.flatnonzero(context.model.is_fixed), axis=1)
    jacobian = np.hstack([item_jacobian, block_diag(*(block.structural_jacobian for block in blocks))])
    jacobian /= np.linalg.norm(jacobian, axis=0) + 1e-300
    solution, _, rank, _ = lstsq(jacobian, residuals, cond=1e-8, lapack_driver="gelsy", check_finite=False)
    if rank >= len(residuals):
        raise UndefinedStatisticError(
            f"The model has as many parameters as the {len(residuals):,} margins that M2 could test, "
            "so no degrees of freedom are left."
        )
    projected_residuals = residuals - jacobian @ solution
    student_counts = np.concatenate([block.effective_student_counts for block in blocks])
    return M2Test(
        float(projected_residuals @ projected_residuals),
        len(residuals) - int(rank),
        float(student_counts.mean()),
    )


def _whiten_margins(context: PointEstimateContext, group: int) -> _WhitenedMargins | None:
    """None if the group has no testable margin."""
    model = context.model
    encoded = select_group(context.encoded, group)
    counts = count_pairs(model, encoded.responses, encoded.weight)
    observed_margins = _prepend_constant(counts.both_correct / counts.attempted)
    min_weight = _MIN_STUDENTS_PER_MARGIN * encoded.weight.sum() / max(len(encoded.weight), 1)
    has_enough_students = _prepend_constant(counts.attempted) > min_weight
    has_variance = np.append(True, np.abs(observed_margins[0, 1:] - 0.5) < 0.5 - 1e-6)
    item_index = np.append(-1, find_first_steps(model))
    is_testable = has_enough_students & has_variance & has_variance[:, None]
    margins = moments.Margins.from_mask(is_testable & (item_index != item_index[:, None]))
    if not len(margins.first):
        return None

    overlap = _compute_overlap(model, encoded, margins)
    covariance = moments.compute_margin_covariance(context, group, margins) * overlap
    covariance[np.diag_indices_from(covariance)] *= 1 + 1e-9
    cholesky_factor = cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)
    residuals = (observed_margins - compute_pair_moments(context, group))[margins.first, margins.second]
    item_jacobian = moments.compute_item_jacobian(context, group, margins)
    structural_jacobian = moments.compute_structural_jacobian(context, group, margins)
    stacked_columns = np.column_stack([residuals, item_jacobian, structural_jacobian])
    whitened_columns = solve_triangular(cholesky_factor, stacked_columns, lower=True, check_finite=False)
    item_end = 1 + item_jacobian.shape[1]
    return _WhitenedMargins(
        residuals=whitened_columns[:, 0],
        item_jacobian=whitened_columns[:, 1:item_end],
        structural_jacobian=whitened_columns[:, item_end:],
        effective_student_counts=np.broadcast_to(1 / overlap.diagonal(), len(residuals)),
    )


def _prepend_constant(pair_values: np.ndarray) -> np.ndarray:
    """Extends [item_step, item_step] by a first row and column for the constant 1, equal to the diagonal."""
    extended_values = np.pad(pair_values, (1, 0), mode="edge")
    extended_values[0, 1:] = extended_values[1:, 0] = pair_values.diagonal()
    return extended_values


def _find_booklets(model: Model, encoded: EncodedResponses) -> tuple[np.ndarray, np.ndarray]:
    """The distinct sets of attempted items, bool [booklet, item_step], and the booklet index [row]."""
    is_attempted, _ = compute_cumulative_scores(model, encoded.responses)
    if is_attempted.all():
        return is_attempted[:1], np.zeros(len(is_attempted), int)
    packed_rows = np.ascontiguousarray(np.packbits(is_attempted, axis=1))
    keys = packed_rows.view(f"V{packed_rows.shape[1]}").ravel()
    _, first_rows, booklet_index = np.unique(keys, return_index=True, return_inverse=True)
    return is_attempted[first_rows], booklet_index


def _compute_overlap(model: Model, encoded: EncodedResponses, margins: moments.Margins) -> np.ndarray:
    """The factor [margin, margin] from the covariance of one student to that of the sample means.

    It is Σ w² over the students in both margins, divided by the Σ w of each margin. With a single booklet
    it is constant, and its shape is [1, 1].
    """
    booklets, booklet_index = _find_booklets(model, encoded)
    weight_sums = np.bincount(booklet_index, encoded.weight)
    square_sums = np.bincount(booklet_index, encoded.weight**2)
    if len(booklets) == 1:
        return (square_sums / weight_sums**2)[None]
    booklets = np.column_stack([np.ones(len(booklets), bool), booklets])
    margin_count = len(margins.first)
    # With few booklets the covariance is nearly singular, and single precision is insufficient.
    dtype = np.float64 if len(booklets) < 1000 else np.float32
    overlap = np.zeros((margin_count, margin_count), dtype)
    margin_weights = np.zeros(margin_count)
    for rows in split_rows(len(booklets), margin_count // 16):
        incidence = (booklets[rows][:, margins.first] & booklets[rows][:, margins.second]).astype(dtype)
        margin_weights += weight_sums[rows].astype(dtype) @ incidence
        incidence *= np.sqrt(square_sums[rows, None])
        overlap += incidence.T @ incidence
    overlap /= margin_weights
    overlap /= margin_weights[:, None]
    return overlap
