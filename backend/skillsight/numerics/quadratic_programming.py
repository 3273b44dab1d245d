"""A Newton step under linear inequality constraints, by Goldfarb and Idnani's dual active-set method."""

from typing import NamedTuple

import numpy as np

from skillsight.numerics.elementary import dot
from skillsight.numerics.jit import jit_internal, jit_no_alloc
from skillsight.numerics.linear_algebra import factorize_cholesky, solve_lower, solve_lower_transposed

_FEASIBILITY_TOLERANCE = 1e-11
# A normal whose relative squared residual is smaller depends linearly on the active normals.
_DEPENDENCE_TOLERANCE = 1e-18


class _ActiveSet(NamedTuple):
    """The active constraints occupy the leading rows, where `normals` = `triangular_factor` @ `basis`.

    normals            [constraint, coefficient]
    basis              [constraint, coefficient], orthonormal
    triangular_factor  [constraint, constraint], lower triangular
    """

    normals: np.ndarray
    basis: np.ndarray
    triangular_factor: np.ndarray


@jit_internal
def solve_constrained_step(
    information: np.ndarray, gradient: np.ndarray, constraint_matrix: np.ndarray, lower_bounds: np.ndarray
) -> np.ndarray:
    """The step d that maximizes gᵀd − dᵀHd / 2 subject to `constraint_matrix` @ d ≥ `lower_bounds`.

    g is `gradient` and H is `information`, whose lower triangle is overwritten by its Cholesky factor.
    Columns of `constraint_matrix` beyond the length of `gradient` are padding, and are ignored.
    """
    size = len(gradient)
    # One allocation for all temporaries, since this runs for every item in every M-step.
    buffer = np.zeros((3 * size + 6, size))
    active_set = _ActiveSet(buffer[:size], buffer[size : 2 * size], buffer[2 * size : 3 * size])
    vectors = buffer[3 * size :]
    whitened_step = vectors[0]
    step = vectors[1]
    normal = vectors[2]
    primal_direction = vectors[3]
    dual_direction = vectors[4]
    multipliers = vectors[5]

    # In whitened coordinates H is the identity, and the solution is the projection of the unconstrained step.
    factorize_cholesky(information)
    solve_lower(information, gradient, whitened_step)
    active_count = 0
    for _ in range(10 * size + 10):
        solve_lower_transposed(information, whitened_step, step)
        constraint, violation = _find_largest_violation(constraint_matrix, lower_bounds, step)
        if constraint < 0:
            break
        solve_lower(information, constraint_matrix[constraint], normal)
        new_multiplier = 0.0
        while True:
            squared_norm = _orthogonalize(
                normal, active_set.basis, active_count, primal_direction, dual_direction
            )
            active_direction = dual_direction[:active_count]
            solve_lower_transposed(active_set.triangular_factor, active_direction, active_direction)
            is_independent = squared_norm > _DEPENDENCE_TOLERANCE * dot(normal, normal)
            step_length = violation / squared_norm if is_independent else np.inf
            # The step ends early where the multiplier of an active constraint reaches 0.
            blocking_index = -1
            for index in range(active_count):
                if dual_direction[index] > 0 and multipliers[index] < step_length * dual_direction[index]:
                    step_length = multipliers[index] / dual_direction[index]
                    blocking_index = index
            if step_length == np.inf:
                return step
            for index in range(size):
                whitened_step[index] += step_length * primal_direction[index]
                multipliers[index] -= step_length * dual_direction[index]
            violation -= step_length * squared_norm
            new_multiplier += step_length
            if blocking_index < 0:
                break
            active_count -= 1
            for index in range(blocking_index, active_count):
                multipliers[index] = multipliers[index + 1]
                _set_active_constraint(active_set, index, active_set.normals[index + 1])
        multipliers[active_count] = new_multiplier
        _set_active_constraint(active_set, active_count, normal)
        active_count += 1
    return step


@jit_no_alloc
def _find_largest_violation(
    constraint_matrix: np.ndarray, lower_bounds: np.ndarray, step: np.ndarray
) -> tuple[int, float]:
    """The index of the most violated constraint, or -1 if `step` is feasible, and its violation."""
    violated_constraint = -1
    max_violation = _FEASIBILITY_TOLERANCE
    for constraint in range(len(lower_bounds)):
        violation = lower_bounds[constraint] - dot(constraint_matrix[constraint], step)
        if violation > max_violation:
            violated_constraint = constraint
            max_violation = violation
    return violated_constraint, max_violation


@jit_no_alloc
def _set_active_constraint(active_set: _ActiveSet, row: int, normal: np.ndarray) -> None:
    """Stores `normal` in `row`, and extends the factorization of the preceding rows to it."""
    normals, basis, triangular_factor = active_set
    norm = np.sqrt(_orthogonalize(normal, basis, row, basis[row], triangular_factor[row]))
    triangular_factor[row, row] = norm
    for index in range(len(normal)):
        normals[row, index] = normal[index]
        basis[row, index] /= norm


@jit_no_alloc
def _orthogonalize(
    vector: np.ndarray, basis: np.ndarray, row_count: int, residual: np.ndarray, projections: np.ndarray
) -> float:
    """Modified Gram–Schmidt against the first `row_count` rows of `basis`.

    Fills `projections` and `residual`, and returns the squared norm of `residual`.
    """
    size = len(vector)
    for index in range(size):
        residual[index] = vector[index]
        projections[index] = 0.0
    for row in range(row_count):
        projections[row] = dot(basis[row], residual)
        for index in range(size):
            residual[index] -= projections[row] * basis[row, index]
    return dot(residual, residual) if row_count < size else 0.0
