"""Anderson acceleration of the EM map, on the square roots of the expected counts.

The M-step maps any nonnegative counts to feasible parameters, so the extrapolation needs no constraints,
and the square root stabilizes the counts' variance. A step that lowers the objective is replaced by an
unaccelerated one, which is monotone.
"""

from typing import NamedTuple

import numpy as np

from skillsight.numerics.elementary import dot
from skillsight.numerics.jit import jit_internal
from skillsight.numerics.linear_algebra import solve_in_place

_HISTORY_LENGTH = 5
_GAIN_WINDOW = 4
_MOMENTUM = 1.15
# Limits a root's decrease in one step: EM needs hundreds of iterations to restore a count that is near 0.
_MIN_ROOT_RATIO = 0.6

_STATUS_DTYPE = np.dtype(
    [
        ("best_objective", float),
        # The increase of the objective over the last _GAIN_WINDOW accepted iterations.
        ("recent_gain", float),
        ("ridge", float),
        ("iteration_count", np.int64),
        ("accepted_count", np.int64),
        # The differences stored since the last rejected step.
        ("difference_count", np.int64),
    ]
)


class AndersonState(NamedTuple):
    """The state of the fixed-point iteration x → g(x), where x is the vector of root counts.

    status                [1] of _STATUS_DTYPE
    recent_objectives     [_GAIN_WINDOW], a ring buffer
    proposal              [count] the latest x
    output, residual      [count] g(x) and g(x) − x at the last accepted x
    output_differences    [_HISTORY_LENGTH, count] between successive outputs, a ring buffer
    residual_differences  [_HISTORY_LENGTH, count] between successive residuals, a ring buffer
    """

    status: np.ndarray
    recent_objectives: np.ndarray
    proposal: np.ndarray
    output: np.ndarray
    residual: np.ndarray
    output_differences: np.ndarray
    residual_differences: np.ndarray


def create_anderson_state(vector_length: int) -> AndersonState:
    status = np.zeros(1, _STATUS_DTYPE)
    status["best_objective"] = -np.inf
    status["recent_gain"] = np.inf
    return AndersonState(
        status=status,
        recent_objectives=np.full(_GAIN_WINDOW, -np.inf),
        proposal=np.zeros(vector_length),
        output=np.zeros(vector_length),
        residual=np.zeros(vector_length),
        output_differences=np.empty((_HISTORY_LENGTH, vector_length)),
        residual_differences=np.empty((_HISTORY_LENGTH, vector_length)),
    )


@jit_internal
def accelerate_counts(state: AndersonState, objective: float, counts: np.ndarray) -> bool:
    """Overwrites the E-step's `counts` with their extrapolation. Returns whether `objective` is accepted."""
    status = state.status[0]
    status.iteration_count += 1
    is_accepted = (
        status.iteration_count <= 2 or not status.difference_count or objective >= status.best_objective
    )
    if is_accepted:
        _record_iteration(state, objective, counts)
    else:
        status.difference_count = 0
        status.ridge = min(status.ridge * 30, 1.0)
    _extrapolate_counts(state, counts)
    return is_accepted


@jit_internal
def _record_iteration(state: AndersonState, objective: float, counts: np.ndarray) -> None:
    status = state.status[0]
    proposal = state.proposal
    output = state.output
    residual = state.residual
    output_difference = state.output_differences[status.difference_count % _HISTORY_LENGTH]
    residual_difference = state.residual_differences[status.difference_count % _HISTORY_LENGTH]
    for index in range(len(counts)):
        root_count = np.sqrt(counts[index])
        output_difference[index] = root_count - output[index]
        residual_difference[index] = root_count - proposal[index] - residual[index]
        output[index] = root_count
        residual[index] = root_count - proposal[index]
    if status.iteration_count > 2:
        status.difference_count += 1
    status.ridge = max(status.ridge / 3, 1e-6)
    # The initial values may be infeasible, so the first objective is ignored.
    if status.iteration_count > 1:
        oldest_index = status.accepted_count % _GAIN_WINDOW
        status.recent_gain = objective - state.recent_objectives[oldest_index]
        state.recent_objectives[oldest_index] = objective
        status.best_objective = objective
        status.accepted_count += 1


@jit_internal
def _extrapolate_counts(state: AndersonState, counts: np.ndarray) -> None:
    """x = g − ΔG·γ, where γ minimizes ‖residual − ΔR·γ‖² with a ridge penalty."""
    status = state.status[0]
    output = state.output
    output_differences = state.output_differences
    residual_differences = state.residual_differences
    vector_length = len(counts)
    history_length = min(status.difference_count, _HISTORY_LENGTH)
    gram_matrix = np.empty((history_length, history_length))
    weights = np.empty(history_length)
    for row in range(history_length):
        for column in range(row + 1):
            gram_matrix[row, column] = dot(residual_differences[row], residual_differences[column])
        gram_matrix[row, row] *= 1 + status.ridge
        weights[row] = dot(residual_differences[row], state.residual)
    solve_in_place(gram_matrix, weights)

    # The step and then the new proposal overwrite the previous proposal.
    step = proposal = state.proposal
    step[:] = 0.0
    for row in range(history_length):
        for index in range(vector_length):
            step[index] -= weights[row] * output_differences[row, index]
    # Near a saddle point the extrapolation opposes the EM step, so momentum replaces it.
    if history_length and not dot(step, state.residual) > 0:
        newest_row = (status.difference_count - 1) % _HISTORY_LENGTH
        for index in range(vector_length):
            step[index] = _MOMENTUM * output_differences[newest_row, index]
    for index in range(vector_length):
        proposal[index] = max(output[index] + step[index], _MIN_ROOT_RATIO * output[index], 1e-20)
        counts[index] = proposal[index] ** 2
