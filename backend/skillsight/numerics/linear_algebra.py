"""Cholesky factorization and triangular solves for small matrices, in compiled code.

At these sizes a LAPACK call costs more than the arithmetic, and numba takes many seconds to compile one.
"""

import numpy as np

from skillsight.numerics.jit import jit_no_alloc

_MIN_RELATIVE_PIVOT = 1e-14
_MIN_PIVOT = 1e-100


@jit_no_alloc
def factorize_cholesky(matrix: np.ndarray) -> None:
    """Overwrites the lower triangle of a symmetric `matrix` with L, where L·Lᵀ = `matrix`.

    The upper triangle is ignored. Pivots are bounded below, so that L is invertible even if `matrix` is not.
    """
    for row in range(len(matrix)):
        for column in range(row + 1):
            residual = matrix[row, column]
            for index in range(column):
                residual -= matrix[row, index] * matrix[column, index]
            if column < row:
                matrix[row, column] = residual / matrix[column, column]
            else:
                matrix[row, row] = np.sqrt(max(residual, _MIN_RELATIVE_PIVOT * matrix[row, row], _MIN_PIVOT))


@jit_no_alloc
def solve_lower(lower: np.ndarray, vector: np.ndarray, solution: np.ndarray) -> None:
    """Solves `lower` @ `solution` = `vector` by forward substitution. `solution` may be `vector`.

    If `vector` is longer than `lower`, its trailing entries are ignored.
    """
    for row in range(len(lower)):
        residual = vector[row]
        for column in range(row):
            residual -= lower[row, column] * solution[column]
        solution[row] = residual / lower[row, row]


@jit_no_alloc
def solve_lower_transposed(lower: np.ndarray, vector: np.ndarray, solution: np.ndarray) -> None:
    """Solves `lower`ᵀ @ `solution` = `vector` by back substitution. `solution` may be `vector`.

    If `vector` is shorter than `lower`, the leading block of `lower` is used.
    """
    size = len(vector)
    for row in range(size - 1, -1, -1):
        residual = vector[row]
        for column in range(row + 1, size):
            residual -= lower[column, row] * solution[column]
        solution[row] = residual / lower[row, row]


@jit_no_alloc
def solve_in_place(matrix: np.ndarray, vector: np.ndarray) -> None:
    """Overwrites `vector` with `matrix`⁻¹ @ `vector`, and the positive definite `matrix` with its factor."""
    factorize_cholesky(matrix)
    solve_lower(matrix, vector, vector)
    solve_lower_transposed(matrix, vector, vector)
