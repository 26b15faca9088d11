"""A SIMD vector of 32 lanes as a numba type, with the usual operators.

LLVM turns each operation into the widest instructions that the processor has (AVX-512, AVX2
or NEON). The results are the same on all of them.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

LANES = 32
_I32 = ir.IntType(32)
intrinsic: Any = extending.intrinsic  # untyped, because callers leave out the first parameter


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


def _build_index_vector(values: list[int]) -> Any:
    return ir.Constant(ir.VectorType(_I32, len(values)), values)


def _convert_to_vector(
    context: Any, builder: Any, value: Any, value_type: Any, vector_type: Lanes
) -> Any:
    """Broadcast a scalar to every lane; return a vector unchanged."""
    if isinstance(value_type, Lanes):
        return value
    undefined = ir.Constant(context.get_value_type(vector_type), ir.Undefined)
    scalar = context.cast(builder, value, value_type, vector_type.dtype)
    first = builder.insert_element(undefined, scalar, _I32(0))
    return builder.shuffle_vector(first, undefined, _build_index_vector([0] * LANES))


def _get_row_pointer(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array, row = signature.args[:2]
    data = context.make_array(array)(context, builder, args[0]).data
    offset = builder.mul(context.cast(builder, args[1], row, types.int64), ir.IntType(64)(LANES))
    pointer = context.get_value_type(Lanes(array.dtype)).as_pointer()
    return builder.bitcast(builder.gep(data, [offset]), pointer)


@intrinsic
def load_vector(typing_context: Any, array: Any, row: Any) -> Any:
    """Load row `row` of a contiguous array, viewed as rows of LANES elements."""

    def emit_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_get_row_pointer(context, builder, signature, args), align=1)

    return Lanes(array.dtype)(array, row), emit_code


@intrinsic
def store_vector(typing_context: Any, array: Any, row: Any, value: Any) -> Any:
    """Store `value` where `load_vector` reads. A scalar fills the row."""

    def emit_code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = _convert_to_vector(context, builder, args[2], value, Lanes(array.dtype))
        builder.store(vector, _get_row_pointer(context, builder, signature, args), align=1)

    return types.void(array, row, value), emit_code


@intrinsic
def broadcast_scalar(typing_context: Any, scalar: Any) -> Any:
    def emit_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _convert_to_vector(context, builder, args[0], scalar, signature.return_type)

    return Lanes(scalar)(scalar), emit_code


@intrinsic
def convert_to_float(typing_context: Any, lanes: Any) -> Any:
    """Convert integers below 2**31 to float32."""

    def emit_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        resize = builder.zext if lanes.dtype.bitwidth < 32 else builder.trunc
        integers = resize(args[0], ir.VectorType(_I32, LANES))
        return builder.sitofp(integers, ir.VectorType(ir.FloatType(), LANES))

    return Lanes(types.float32)(lanes), emit_code


@intrinsic
def select_lanes(typing_context: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    def emit_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = _convert_to_vector(context, builder, args[1], if_true, if_false)
        return builder.select(args[0], vector, args[2])

    return if_false(condition, if_true, if_false), emit_code


@intrinsic
def interleave_lanes(typing_context: Any, first: Any, second: Any) -> Any:
    """Return first[0], second[0], first[1], ... as two vectors."""

    def emit_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        order = [lane + side for lane in range(LANES) for side in (0, LANES)]
        halves = (order[:LANES], order[LANES:])
        vectors = [builder.shuffle_vector(*args, _build_index_vector(half)) for half in halves]
        return cgutils.pack_array(builder, vectors)

    return types.UniTuple(first, 2)(first, second), emit_code


@intrinsic
def load_quarters(typing_context: Any, planes: Any, row: Any) -> Any:
    """Load planes[:, row] of a 4 x rows x LANES/4 array, as one vector."""

    def emit_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(planes)(context, builder, args[0])
        pointer = ir.VectorType(context.get_value_type(planes.dtype), LANES // 4).as_pointer()
        row_index = context.cast(builder, args[1], row, types.intp)
        zero = ir.IntType(64)(0)
        quarters = []
        for plane in map(ir.IntType(64), range(4)):
            indices = [plane, row_index, zero]
            element = cgutils.get_item_pointer(context, builder, planes, array, indices)
            quarters.append(builder.load(builder.bitcast(element, pointer), align=1))
        half_indices = _build_index_vector(list(range(LANES // 2)))
        low = builder.shuffle_vector(*quarters[:2], half_indices)
        high = builder.shuffle_vector(*quarters[2:], half_indices)
        return builder.shuffle_vector(low, high, _build_index_vector(list(range(LANES))))

    return Lanes(planes.dtype)(planes, row), emit_code


@intrinsic
def multiply_add(typing_context: Any, first: Any, second: Any, addend: Any) -> Any:
    """Return first * second + addend, rounded once. `second` may be a scalar."""

    def emit_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        factor = _convert_to_vector(context, builder, args[1], second, first)
        function_type = ir.FunctionType(factor.type, [factor.type] * 3)
        fused = cgutils.get_or_insert_function(
            builder.module, function_type, f"llvm.fma.v{LANES}f32"
        )
        return builder.call(fused, [args[0], factor, args[2]])

    return first(first, second, addend), emit_code


@intrinsic
def sum_lanes(typing_context: Any, lanes: Any) -> Any:
    """Sum float lanes pairwise, so that every processor rounds identically."""

    def emit_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = args[0]
        lane_count = LANES
        while lane_count > 1:
            lane_count //= 2
            halves = (
                _build_index_vector(list(range(start, start + lane_count)))
                for start in (0, lane_count)
            )
            vector = builder.fadd(*(builder.shuffle_vector(vector, vector, h) for h in halves))
        return builder.extract_element(vector, _I32(0))

    return lanes.dtype(lanes), emit_code


def _create_binary_intrinsic(
    emit_operation: Callable[..., Any], is_comparison: bool = False
) -> Any:
    """Create a lanewise operation on a vector and a vector or scalar. Integers are unsigned."""

    @intrinsic
    def binary_intrinsic(typing_context: Any, left: Any, right: Any) -> Any:
        def emit_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return emit_operation(
                builder, args[0], _convert_to_vector(context, builder, args[1], right, left)
            )

        return (Lanes(types.boolean) if is_comparison else left)(left, right), emit_code

    return binary_intrinsic


def _is_float(vector: Any) -> bool:
    return not isinstance(vector.type.element, ir.IntType)


def _create_arithmetic(name: str) -> Any:
    def emit_arithmetic(builder: Any, left: Any, right: Any) -> Any:
        return getattr(builder, f"f{name}" if _is_float(left) else name)(left, right)

    return _create_binary_intrinsic(emit_arithmetic)


def _emit_comparison(builder: Any, symbol: str, a: Any, b: Any) -> Any:
    return (builder.fcmp_ordered if _is_float(a) else builder.icmp_unsigned)(symbol, a, b)


def _create_comparison(symbol: str) -> Any:
    return _create_binary_intrinsic(
        lambda builder, a, b: _emit_comparison(builder, symbol, a, b), is_comparison=True
    )


def _register_operator(operation: Any, binary_intrinsic: Any) -> None:
    @overload(operation, jit_options={"forceinline": True})
    def select_implementation(left: Any, right: Any) -> Any:
        def apply_to_lanes(left: Any, right: Any) -> Any:
            return binary_intrinsic(left, right)

        return apply_to_lanes if isinstance(left, Lanes) else None


minimum = _create_binary_intrinsic(
    lambda builder, a, b: builder.select(_emit_comparison(builder, "<", a, b), a, b)
)
maximum = _create_binary_intrinsic(
    lambda builder, a, b: builder.select(_emit_comparison(builder, ">", a, b), a, b)
)

for _operation, _binary_intrinsic in {
    operator.add: _create_arithmetic("add"),
    operator.sub: _create_arithmetic("sub"),
    operator.mul: _create_arithmetic("mul"),
    operator.truediv: _create_arithmetic("div"),
    operator.and_: _create_arithmetic("and_"),
    operator.or_: _create_arithmetic("or_"),
    operator.xor: _create_arithmetic("xor"),
    operator.rshift: _create_arithmetic("lshr"),
    operator.gt: _create_comparison(">"),
    operator.le: _create_comparison("<="),
    operator.eq: _create_comparison("=="),
}.items():
    _register_operator(_operation, _binary_intrinsic)
