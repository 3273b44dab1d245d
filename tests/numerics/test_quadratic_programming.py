import numpy as np
import pytest
from numba import njit
from scipy.optimize import nnls

from skillsight.numerics.quadratic_programming import solve_constrained_step


@njit
def call_solver(information, gradient, constraint_matrix, lower_bounds):
    return solve_constrained_step(information.copy(), gradient, constraint_matrix, lower_bounds)


@pytest.mark.parametrize("padding_width", [0, 3])
@pytest.mark.parametrize("size", [1, 2, 5, 9])
def test_constrained_step_satisfies_kkt_conditions(size, padding_width):
    rng = np.random.default_rng(size)
    for _ in range(50):
        factor = rng.normal(size=(size, size + 2))
        information = factor @ factor.T
        gradient = 3 * rng.normal(size=size)
        constraint_matrix = rng.normal(size=(2 * size, size))
        lower_bounds = -0.1 * rng.random(2 * size)
        # NaN padding corrupts the step if the solver reads it.
        padded_matrix = np.pad(constraint_matrix, [(0, 0), (0, padding_width)], constant_values=np.nan)

        step = call_solver(information, gradient, padded_matrix, lower_bounds)

        slack = constraint_matrix @ step - lower_bounds
        assert slack.min() > -1e-9
        active_normals = constraint_matrix * (slack < 1e-9)[:, None]
        _, stationarity_error = nnls(active_normals.T, information @ step - gradient)
        assert stationarity_error < 1e-8
