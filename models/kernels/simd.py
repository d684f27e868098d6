"""Float32 vectors for Numba kernels.

Numba's automatic vectoriser cannot keep a tile of sums in registers. These values can be held
there, and LLVM maps them to whatever vector instructions the CPU has. Indices count elements
of a C-contiguous array and are not bounds-checked.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]
LANES = 16  # The narrowest vector. Where channels are no multiple of it, the last one overlaps.
KEEP, ONCE = 2, 0  # What is prefetched ONCE does not push other data out of the last-level cache.

# Numba's annotations count the typing context as an argument that callers must pass.
intrinsic: Any = extending.intrinsic


class Vector(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"Vector{lanes}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(ir.FloatType(), vector.lanes))


def _element(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(data, [context.cast(builder, args[1], signature.args[1], types.intp)])


def _pointer(context: Any, builder: Any, signature: Any, args: Any, vector: Vector) -> Any:
    element = _element(context, builder, signature, args)
    return builder.bitcast(element, context.get_value_type(vector).as_pointer())


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    if kind == vector:
        return value
    scalar = context.cast(builder, value, kind, types.float32)
    empty = context.get_value_type(vector)(ir.Undefined)
    first = builder.insert_element(empty, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), vector.lanes)(None))


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    vector = Vector(lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, args, vector), align=4)

    return vector(array, index, lanes), emit


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _pointer(context, builder, signature, args, value), align=4)

    return types.void(array, index, value), emit


@intrinsic(prefer_literal=True)
def zeros(typing: Any, lanes: Any) -> Any:
    vector = Vector(lanes.literal_value)
    return vector(lanes), lambda context, *_: context.get_value_type(vector)(None)


@intrinsic
def number(typing: Any, array: Any, index: Any) -> Any:
    """`array[index]`, without Numba's test for a negative index."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_element(context, builder, signature, args))

    return array.dtype(array, index), emit


@intrinsic(prefer_literal=True)
def numbers(typing: Any, array: Any, first: Any, count: Any) -> Any:
    """`array[first : first + count]` as a tuple. Past the end, the last entry repeats."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        whole, found = context.make_array(array)(context, builder, args[0]), []
        last = builder.sub(whole.nitems, cgutils.intp_t(1))
        for n in range(count.literal_value):
            index = builder.add(args[1], cgutils.intp_t(n))
            index = builder.select(builder.icmp_signed("<", index, last), index, last)
            found.append(builder.load(builder.gep(whole.data, [index])))
        return cgutils.pack_array(builder, found)

    return types.UniTuple(array.dtype, count.literal_value)(array, first, count), emit


@intrinsic(prefer_literal=True)
def repeated(typing: Any, value: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.pack_array(builder, [args[0]] * count.literal_value)

    return types.UniTuple(value, count.literal_value)(value, count), emit


def _each(context: Any, builder: Any, kind: Any, array: Any, starts: Any, values: Any) -> Any:
    """Pointers to those places in the array, each with its value."""
    data = context.make_array(kind)(context, builder, array).data
    pointers = (builder.gep(data, [start]) for start in cgutils.unpack_tuple(builder, starts))
    return zip(pointers, cgutils.unpack_tuple(builder, values), strict=True)


@intrinsic
def add_products(typing: Any, sums: Any, array: Any, starts: Any, index: Any, factor: Any) -> Any:
    """Each sum plus `array[start + index] * factor`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        found = []
        for start, total in _each(context, builder, array, args[1], args[2], args[0]):
            value = builder.load(builder.gep(start, [args[3]]))
            value = _as_vector(context, builder, value, types.float32, factor)
            product = builder.fmul(value, args[4], flags=["contract"])
            found.append(builder.fadd(product, total, flags=["contract"]))
        return cgutils.pack_array(builder, found)

    return sums(sums, array, starts, index, factor), emit


@intrinsic
def store_each(typing: Any, array: Any, starts: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for start, value in _each(context, builder, array, *args):
            builder.store(value, builder.bitcast(start, value.type.as_pointer()), align=4)

    return types.void(array, starts, values), emit


def emit_prefetch(builder: Any, pointer: Any, to_write: bool = False, keep: int = KEEP) -> None:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    hints = map(cgutils.int32_t, (int(to_write), keep, 1))
    builder.call(function, [builder.bitcast(pointer, cgutils.voidptr_t), *hints])


@intrinsic(prefer_literal=True)
def prefetch(typing: Any, array: Any, index: Any, keep: Any) -> Any:
    """Harmless past the array's end."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        emit_prefetch(
            builder, _element(context, builder, signature, args), False, keep.literal_value
        )

    return types.void(array, index, keep), emit


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    """Let `operation` take a vector, or a number, on its left and a vector on its right."""

    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            first = _as_vector(context, builder, args[0], left, right)
            # `contract` allows fused multiply-adds.
            return getattr(builder, instruction)(first, args[1], flags=["contract"])

        return right(left, right), emit

    @overload(operation)
    def _(left: Any, right: Any) -> Any:
        def implementation(left: Any, right: Any) -> Any:
            return apply(left, right)

        return implementation if isinstance(right, Vector) else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
