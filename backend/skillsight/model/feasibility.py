"""The region of an item step's valid coefficients, and points in it that have specified coefficients."""

from functools import lru_cache

import numpy as np

from skillsight.model.measurement import ItemDesign
from skillsight.model.measurement.item_model import SpecifiedValues
from skillsight.model.measurement.links import MIN_PROBABILITY
from skillsight.numerics.lazy_scipy import scipy

# The allowed constraint violation of specified values, because reported estimates are rounded.
_TOLERANCE = 1e-4
_MIN_SLACK = 1e-7
# Among the points of equal slack, this weight on the L1 norm selects the one nearest to 0.
_NORM_WEIGHT = 1e-4
_MAX_BOUNDARY_FRACTION = 0.8


def build_constraints(design: ItemDesign, monotone: bool) -> tuple[np.ndarray, np.ndarray]:
    """The matrix [constraint, term] and bounds [constraint] of: matrix @ coefficients ≥ bounds."""
    matrix = design.matrix
    min_predictor, max_predictor = design.link.apply(np.array([MIN_PROBABILITY, 1 - MIN_PROBABILITY]))
    if monotone:
        # Bounds on the two extreme latent groups imply those on the others.
        blocks = [design.monotonicity_constraints, matrix[:1], -matrix[[design.full_mastery_group]]]
    else:
        blocks = [matrix[:0], matrix, -matrix]
    return np.concatenate(blocks), np.repeat([0, min_predictor, -max_predictor], list(map(len, blocks)))


@lru_cache(maxsize=1024)
def find_interior_point(
    design: ItemDesign, monotone: bool, specified_values: SpecifiedValues
) -> np.ndarray | None:
    """[term] with `specified_values`, and the other terms strictly feasible. None if no such point exists."""
    point = np.array(specified_values, float)
    is_free = np.isnan(point)
    matrix, bounds = build_constraints(design, monotone)
    bounds = bounds - matrix @ np.nan_to_num(point)
    is_adjustable = matrix[:, is_free].any(1)
    if (bounds[~is_adjustable] > _TOLERANCE).any():
        return None
    if not is_free.any():
        return point
    # The variables are the positive and the negative parts of the free coefficients, and the minimum slack.
    free_columns = matrix[is_adjustable][:, is_free]
    split_variable_count = 2 * is_free.sum()
    solution = scipy.optimize.linprog(
        np.append(np.full(split_variable_count, _NORM_WEIGHT), -1),
        np.column_stack([-free_columns, free_columns, np.ones(len(free_columns))]),
        -bounds[is_adjustable],
        bounds=[*[(0, None)] * split_variable_count, (None, 1)],
    ).x
    point[is_free] = np.subtract(*solution[:-1].reshape(2, -1))
    return point if solution[-1] > _MIN_SLACK else None


def impose_values(
    design: ItemDesign, monotone: bool, specified_values: SpecifiedValues, proposal: np.ndarray
) -> np.ndarray:
    """`proposal` [term] with the `specified_values`. Free terms are shrunk towards an interior point."""
    if not specified_values:
        return proposal
    # A sampler's initial values are monotone wherever the specified values allow it.
    for is_monotone in (True, monotone):
        if (center := find_interior_point(design, is_monotone, specified_values)) is not None:
            break
    else:
        raise ValueError(f"the specified values {specified_values} are infeasible")
    matrix, bounds = build_constraints(design, is_monotone)
    step = np.where(np.isnan(np.array(specified_values, float)), proposal - center, 0)
    constraint_slopes = matrix @ step
    max_step_lengths = (bounds - matrix @ center)[constraint_slopes < 0] / constraint_slopes[
        constraint_slopes < 0
    ]
    return center + step * min(1, _MAX_BOUNDARY_FRACTION * max_step_lengths.min(initial=np.inf))
