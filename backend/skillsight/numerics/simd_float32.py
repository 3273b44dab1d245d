"""Vectors of 16 single-precision lanes for numba kernels, with arithmetic and elementary functions.

`load` and `store` address a C-contiguous array of any shape as a flat sequence of vectors, and do not check
bounds. In arithmetic, a scalar operand is broadcast to every lane.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import models, overload, register_model

from skillsight.numerics.jit import intrinsic, jit_inline
from skillsight.numerics.simd import emit_lane_sum, emit_shuffle

LANE_COUNT = 16
# A value of the numba type `Float32Vector`, which exists only in compiled code.
type Vector = Any

_VECTOR_BYTES = 4 * LANE_COUNT
_INT32 = ir.IntType(32)
_FLOAT_VECTOR = ir.VectorType(ir.FloatType(), LANE_COUNT)
_INT_VECTOR = ir.VectorType(_INT32, LANE_COUNT)
_MANTISSA_BITS = 23
# Adding this rounds a float32 to an integer n and leaves the biased exponent n + 127 in its low bits.
_ROUNDING_OFFSET = 1.5 * 2**_MANTISSA_BITS + 127
_SQRT_HALF_BITS = 0x3F3504F3
_LOG_2 = math.log(2)


class Float32Vector(types.Type):
    def __init__(self) -> None:
        super().__init__("Float32Vector")


_vector = Float32Vector()
register_model(Float32Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOAT_VECTOR))


def pad_to_lanes(count: int) -> int:
    return -(-count // LANE_COUNT) * LANE_COUNT


def allocate_aligned(*shape: int) -> np.ndarray:
    """float32 zeros whose address is a multiple of the vector size, so that no load splits a cache line."""
    size = math.prod(shape)
    buffer = np.zeros(size + LANE_COUNT, np.float32)
    start = -buffer.ctypes.data % _VECTOR_BYTES // buffer.itemsize
    return buffer[start : start + size].reshape(shape)


def copy_aligned(array: np.ndarray) -> np.ndarray:
    aligned_array = allocate_aligned(*array.shape)
    aligned_array[...] = array
    return aligned_array


def _build_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(builder.bitcast(array.data, _FLOAT_VECTOR.as_pointer()), [arguments[1]])


def _build_broadcast(builder: Any, scalar: Any) -> Any:
    undefined = ir.VectorType(scalar.type, LANE_COUNT)(ir.Undefined)
    return emit_shuffle(builder, builder.insert_element(undefined, scalar, _INT32(0)), [0] * LANE_COUNT)


def _build_operands(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    return [
        value
        if kind == _vector
        else _build_broadcast(builder, context.cast(builder, value, kind, types.float32))
        for kind, value in zip(signature.args, arguments, strict=True)
    ]


def _build_integers(value: int) -> Any:
    return _INT_VECTOR([value] * LANE_COUNT)


@intrinsic
def load(typing_context: Any, array: Any, vector_index: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_build_address(context, builder, signature, arguments), align=4)

    return _vector(array, types.intp), generate_code


@intrinsic
def store(typing_context: Any, array: Any, vector_index: Any, value: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _build_address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, _vector), generate_code


@intrinsic
def broadcast(typing_context: Any, scalar: Any) -> Any:
    return _vector(scalar), lambda *call: _build_operands(*call)[0]


@intrinsic
def reduce_sum(typing_context: Any, value: Any) -> Any:
    return types.float32(_vector), emit_lane_sum


@intrinsic
def select_if_less(typing_context: Any, left: Any, right: Any, if_less: Any, otherwise: Any) -> Any:
    """In each lane, `if_less` where `left` < `right`, and `otherwise` elsewhere."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = _build_operands(context, builder, signature, arguments)
        return builder.select(builder.fcmp_ordered("<", *operands[:2]), *operands[2:])

    return _vector(left, right, if_less, otherwise), generate_code


@intrinsic
def generate_uniform(typing_context: Any, keys: Any, counter: Any) -> Any:
    """Counter-based uniform variates in (0, 1). The bits of each lane of `keys` select its stream.

    The hash is two rounds of MurmurHash3's 32-bit finalizer: one of `counter`, and one after adding the key.
    """

    def build_hash(builder: Any, bits: Any, build_constant: Callable[[int], Any]) -> Any:
        for shift, multiplier in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
            bits = builder.xor(bits, builder.lshr(bits, build_constant(shift)))
            bits = builder.mul(bits, build_constant(multiplier))
        return builder.xor(bits, builder.lshr(bits, build_constant(16)))

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        counter_bits = _build_broadcast(
            builder, build_hash(builder, builder.trunc(arguments[1], _INT32), _INT32)
        )
        bits = builder.add(builder.bitcast(arguments[0], _INT_VECTOR), counter_bits)
        bits = builder.lshr(build_hash(builder, bits, _build_integers), _build_integers(8))
        odd_integers = builder.sitofp(builder.or_(bits, _build_integers(1)), _FLOAT_VECTOR)
        return builder.fmul(odd_integers, _FLOAT_VECTOR([2.0**-24] * LANE_COUNT))

    return _vector(_vector, types.int64), generate_code


@intrinsic
def _compute_power_of_two(typing_context: Any, offset_exponent: Any) -> Any:
    """2**n, given n + _ROUNDING_OFFSET."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.shl(builder.bitcast(arguments[0], _INT_VECTOR), _build_integers(_MANTISSA_BITS))
        return builder.bitcast(bits, _FLOAT_VECTOR)

    return _vector(_vector), generate_code


@intrinsic
def _extract_exponent(typing_context: Any, value: Any) -> Any:
    """The integer n for which `value` / 2**n is in [√½, √2)."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.sub(builder.bitcast(arguments[0], _INT_VECTOR), _build_integers(_SQRT_HALF_BITS))
        return builder.sitofp(builder.ashr(bits, _build_integers(_MANTISSA_BITS)), _FLOAT_VECTOR)

    return _vector(_vector), generate_code


def _define_operator(instruction: str, *operators: Any) -> None:
    @intrinsic
    def apply_instruction(typing_context: Any, left: Any, right: Any) -> Any:
        def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            operands = _build_operands(context, builder, signature, arguments)
            return getattr(builder, instruction)(*operands, flags=("contract",))

        return _vector(left, right), generate_code

    def select_implementation(left, right):  # type: ignore[no-untyped-def]  # numba compares the signatures
        return (lambda left, right: apply_instruction(left, right)) if _vector in (left, right) else None

    for python_operator in operators:
        overload(python_operator)(select_implementation)


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub, operator.isub)
_define_operator("fmul", operator.mul, operator.imul)
_define_operator("fdiv", operator.truediv)


@jit_inline
def accumulate(array: np.ndarray, vector_index: int, value: Vector) -> None:
    store(array, vector_index, load(array, vector_index) + value)


@jit_inline
def clip(value: Vector, bound: float) -> Vector:
    """Limits each lane to [−bound, bound]."""
    value = select_if_less(value, bound, value, bound)
    return select_if_less(-bound, value, value, -bound)


@jit_inline
def exp(value: Vector) -> Vector:
    """For |value| < 87, with a relative error under 1e-5."""
    exponent = value * (1 / _LOG_2)
    rounded_exponent = exponent + _ROUNDING_OFFSET
    remainder = exponent - (rounded_exponent - _ROUNDING_OFFSET)
    square = remainder * remainder
    high_terms = 0.24022349 + remainder * 0.05592198 + square * 0.00966637
    return (1.0 + remainder * 0.69312103 + square * high_terms) * _compute_power_of_two(rounded_exponent)


@jit_inline
def log(value: Vector) -> Vector:
    """For `value` in (1e-37, 1e37), by the series of artanh."""
    exponent = _extract_exponent(value)
    mantissa = value * _compute_power_of_two(_ROUNDING_OFFSET - exponent)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    square = ratio * ratio
    return ratio * (2.0 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7)))) + exponent * _LOG_2


@jit_inline
def expit(value: Vector, bound: float) -> Vector:
    """The logistic function of `value` clipped to [−bound, bound]."""
    return 1.0 / (1.0 + exp(clip(0.0 - value, bound)))


@jit_inline
def approximate_centered_expit(value: Vector) -> Vector:
    """expit(value) − ½ within 1e-4, by a minimax rational function with half the latency of `expit`."""
    value = clip(value, 9.5)
    square = value * value
    numerator = value * (310.35786 + square * (7.9577937 + square * 0.013183827))
    return numerator / (1241.6092 + square * (135.16438 + square))


@jit_inline
def compute_logistic_log_density(value: Vector) -> Vector:
    """Of the standard logistic distribution."""
    negative_magnitude = select_if_less(value, 0.0, value, 0.0 - value)
    return negative_magnitude - 2.0 * log(1.0 + exp(clip(negative_magnitude, 30.0)))
