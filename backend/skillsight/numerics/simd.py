"""A SIMD vector of eight float64 lanes for compiled code, with the operators +, * and /.

LLVM vectorizes only long loops automatically, and most models have at most a few dozen latent classes.
No bounds are checked: every matrix must be C-contiguous float64, with its rows padded by `pad_to_lanes`.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, overload, register_model

from skillsight.numerics.jit import intrinsic

LANE_COUNT = 8
_LLVM_VECTOR = ir.VectorType(ir.DoubleType(), LANE_COUNT)
_LLVM_INDEX = ir.IntType(32)


class _SimdVectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("SimdVector")


_VECTOR = _SimdVectorType()
register_model(_SimdVectorType)(
    lambda manager, numba_type: models.PrimitiveModel(manager, numba_type, _LLVM_VECTOR)
)


def pad_to_lanes(length: int) -> int:
    """Rounds `length` up to a multiple of LANE_COUNT."""
    return -(-length // LANE_COUNT) * LANE_COUNT


def _emit_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """A vector pointer to matrix[row, column], which are the first three `arguments`."""
    matrix, row, column = arguments[:3]
    array = context.make_array(signature.args[0])(context, builder, matrix)
    offset = builder.add(builder.mul(row, builder.extract_value(array.shape, 1)), column)
    return builder.bitcast(builder.gep(array.data, [offset]), _LLVM_VECTOR.as_pointer())


def _build_shuffle_mask(lanes: list[int]) -> ir.Constant:
    return ir.Constant(ir.VectorType(_LLVM_INDEX, len(lanes)), lanes)


def emit_shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, _build_shuffle_mask(lanes))


def emit_lane_sum(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The pairwise sum of the lanes of `arguments[0]`, whose lane count is a power of two."""
    partial_sums = arguments[0]
    width = partial_sums.type.count
    while width := width // 2:
        lower_half = emit_shuffle(builder, partial_sums, list(range(width)))
        upper_half = emit_shuffle(builder, partial_sums, list(range(width, 2 * width)))
        partial_sums = builder.fadd(lower_half, upper_half)
    return builder.extract_element(partial_sums, _LLVM_INDEX(0))


@intrinsic
def load(typing_context: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Reads `matrix[row, column : column + LANE_COUNT]`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_emit_pointer(context, builder, signature, arguments), align=8)

    return _VECTOR(matrix, types.intp, types.intp), generate_code


@intrinsic
def store(typing_context: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    """Writes `vector` to `matrix[row, column : column + LANE_COUNT]`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _emit_pointer(context, builder, signature, arguments), align=8)

    return types.void(matrix, types.intp, types.intp, _VECTOR), generate_code


@intrinsic
def broadcast(typing_context: Any, scalar: Any) -> Any:
    """A vector with `scalar` in every lane."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = builder.insert_element(_LLVM_VECTOR(None), arguments[0], _LLVM_INDEX(0))
        return emit_shuffle(builder, vector, [0] * LANE_COUNT)

    return _VECTOR(types.float64), generate_code


@intrinsic
def reduce_sum(typing_context: Any, vector: Any) -> Any:
    """The sum of the lanes, by pairwise addition."""

    return types.float64(_VECTOR), emit_lane_sum


@intrinsic
def count_prefix_sums_at_most(typing_context: Any, vector: Any, threshold: Any) -> Any:
    """The number of lanes in which the inclusive prefix sum of `vector` is at most `threshold`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        prefix_sums, thresholds = arguments
        zeros = _LLVM_VECTOR(None)
        # A Hillis–Steele scan. The mask index LANE_COUNT selects a lane of `zeros`.
        for shift in (1, 2, 4):
            mask = _build_shuffle_mask([LANE_COUNT] * shift + list(range(LANE_COUNT - shift)))
            prefix_sums = builder.fadd(prefix_sums, builder.shuffle_vector(prefix_sums, zeros, mask))
        comparisons = builder.fcmp_ordered("<=", prefix_sums, thresholds)
        bit_mask = builder.bitcast(comparisons, ir.IntType(LANE_COUNT))
        return builder.zext(builder.ctpop(bit_mask), ir.IntType(64))

    return types.int64(_VECTOR, _VECTOR), generate_code


def _register_operators(instruction: str, *python_operators: Any) -> None:
    """Implements `python_operators` on two vectors by the LLVM `instruction`."""

    @intrinsic
    def apply_instruction(typing_context: Any, left: Any, right: Any) -> Any:
        def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments, flags=("contract",))

        return _VECTOR(_VECTOR, _VECTOR), generate_code

    # numba requires this signature to equal the lambda's, annotations included.
    def select_implementation(left, right):  # type: ignore[no-untyped-def]
        return (lambda left, right: apply_instruction(left, right)) if left == right == _VECTOR else None

    for python_operator in python_operators:
        overload(python_operator)(select_implementation)


_register_operators("fadd", operator.add, operator.iadd)
_register_operators("fmul", operator.mul, operator.imul)
_register_operators("fdiv", operator.truediv)
