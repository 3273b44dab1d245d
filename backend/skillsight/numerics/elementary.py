"""Elementary functions and vector operations as plain loops, which compile quickly and vectorize.

`exp` and `log` are accurate to 11 digits.
"""

import math
from typing import Any

import numpy as np
from numba import types

from skillsight.numerics.jit import intrinsic, jit_no_alloc

# The argument of `exp` is clipped to ±MAX_EXPONENT, so that a product of two results is finite.
MAX_EXPONENT = 300.0
_LOG_2 = math.log(2)
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
# The IEEE 754 binary64 format.
_MANTISSA_BIT_COUNT = 52
_EXPONENT_BIAS = 1023


@intrinsic
def _bitcast(typing_context: Any, value: Any) -> Any:
    """Reinterprets an int64 as a float64, or a float64 as an int64."""
    result_type = types.int64 if value == types.float64 else types.float64

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(result_type))

    return result_type(value), generate_code


@jit_no_alloc
def exp(x: float) -> float:
    """eˣ = 2ᵏ·eʳ with |r| ≤ log(2) / 2, and eʳ from its Taylor series."""
    x = min(max(x, -MAX_EXPONENT), MAX_EXPONENT)
    exponent = np.floor(x * (1 / _LOG_2) + 0.5)
    r = x - exponent * _LOG_2
    high_order_terms = 1 / 120 + r * (1 / 720 + r * (1 / 5040 + r * (1 / 40320 + r * (1 / 362880))))
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * high_order_terms))))
    return series * _bitcast((np.int64(np.int32(exponent)) + _EXPONENT_BIAS) << _MANTISSA_BIT_COUNT)


@jit_no_alloc
def log(x: float) -> float:
    """log(2ᵏ·m) = k·log(2) + 2·artanh(s), with √½ ≤ m < √2 and s = (m − 1) / (m + 1). Needs 0 < `x` < ∞."""
    bits = _bitcast(x)
    exponent = (bits - _SQRT_HALF_BITS) >> _MANTISSA_BIT_COUNT
    mantissa = _bitcast(bits - (exponent << _MANTISSA_BIT_COUNT))
    s = (mantissa - 1) / (mantissa + 1)
    s2 = s * s
    series = 2 + s2 * (2 / 3 + s2 * (2 / 5 + s2 * (2 / 7 + s2 * (2 / 9 + s2 * (2 / 11 + s2 * (2 / 13))))))
    return s * series + np.int32(exponent) * _LOG_2


@jit_no_alloc
def sum_values(values: np.ndarray) -> float:
    total = 0.0
    for index in range(len(values)):
        total += values[index]
    return total


@jit_no_alloc
def dot(left: np.ndarray, right: np.ndarray) -> float:
    """The dot product over the shorter length, so that either vector may be padded."""
    total = 0.0
    for index in range(min(len(left), len(right))):
        total += left[index] * right[index]
    return total


@jit_no_alloc
def add_matrix_product(matrix: np.ndarray, operand: np.ndarray, output: np.ndarray, transpose: bool) -> None:
    """Adds `matrix` @ `operand` to `output`, with the square `matrix` transposed if `transpose`."""
    for row in range(len(matrix)):
        for column in range(len(matrix)):
            if factor := (matrix[column, row] if transpose else matrix[row, column]):
                operand_row = operand[column]
                output_row = output[row]
                for index in range(len(operand_row)):
                    output_row[index] += factor * operand_row[index]
