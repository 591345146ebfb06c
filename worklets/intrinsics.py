"""Single operations that Numba's Python cannot express, written in LLVM's terms."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic

# Also keeps Numba from compiling a helper anew for each constant that is passed to it.
as_int = cast(Callable[[Any], int], np.int64)

INT32 = ir.IntType(32)
INT64 = ir.IntType(64)


@intrinsic
def raw(typing: Any, array: Any) -> Any:
    """A pointer to an array's first element. Indexing it skips the test for negative indices."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    return types.CPointer(array.dtype)(array), build


@intrinsic
def pointer_at(typing: Any, array: Any, index: Any, kind: Any) -> Any:
    """A pointer to an element of a flat array, which reads it and those after as ``kind``."""
    result = types.CPointer(kind.instance_type)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        return builder.bitcast(builder.gep(data, [arguments[1]]), context.get_value_type(result))

    return result(array, types.int64, kind), build


@intrinsic
def scratch_like(typing: Any, pointer: Any) -> Any:
    """A pointer to room for 8 more such elements, which the compiler can keep in registers."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_data_type(pointer.dtype), size=8)

    return pointer(pointer), build


@intrinsic
def scratch_words(typing: Any) -> Any:
    """A pointer to room for 32 int64 on the stack."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once(builder, INT64, size=32)

    return types.CPointer(types.int64)(), build


@intrinsic
def scratch_floats(typing: Any) -> Any:
    """A pointer to room for 32 float32 on the stack."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once(builder, ir.FloatType(), size=32)

    return types.CPointer(types.float32)(), build


@intrinsic
def copy_bytes(typing: Any, target: Any, to: Any, source: Any, start: Any, size: Any) -> Any:
    """``target[to:][:size] = source[start:][:size]`` in bytes; one move if the size is known."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        into, out_of = (builder.gep(arguments[i], [arguments[i + 1]]) for i in (0, 2))
        cgutils.raw_memcpy(builder, into, out_of, arguments[4], 1)

    return types.void(target, types.int64, source, types.int64, types.int64), build


@intrinsic
def stream_line(typing: Any, target: Any, to: Any, source: Any, start: Any) -> Any:
    """Fill the cache line at ``target[to]`` from ``source[start]``, without reading it first."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        line = ir.VectorType(INT64, 8).as_pointer()
        starts = (builder.gep(arguments[i], [arguments[i + 1]]) for i in (0, 2))
        into, out_of = (builder.bitcast(pointer, line) for pointer in starts)
        store = builder.store(builder.load(out_of, align=1), into, align=64)
        store.set_metadata("nontemporal", builder.module.add_metadata([INT32(1)]))

    return types.void(target, types.int64, source, types.int64), build


@intrinsic
def prefetch(typing: Any, pointer: Any, index: Any) -> Any:
    """Start bringing ``pointer[index]`` into the cache. It need not exist."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(builder.gep(arguments[0], [arguments[1]]), cgutils.voidptr_t)
        call(builder, "llvm.prefetch.p0", ir.VoidType(), [address, INT32(0), INT32(3), INT32(1)])

    return types.void(pointer, types.int64), build


@intrinsic
def count_ones(typing: Any, word: Any) -> Any:
    """The number of set bits."""
    return types.int64(types.uint64), lambda _, builder, __, values: builder.ctpop(values[0])


@intrinsic
def lowest_one(typing: Any, word: Any) -> Any:
    """The place of the lowest set bit; 64 if there is none."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.uint64), build


@intrinsic
def straddle(typing: Any, low: Any, high: Any, shift: Any) -> Any:
    """The 64 bits that begin ``shift`` mod 64 bits into the pair of words."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return call(builder, "llvm.fshr.i64", INT64, [arguments[1], arguments[0], arguments[2]])

    return types.uint64(types.uint64, types.uint64, types.int64), build


@intrinsic
def word_between(typing: Any, values: Any, start: Any, lower: Any, upper: Any) -> Any:
    """A bit for each of the 64 values from ``start``: is it within the bounds, in their type?"""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        floats = ir.VectorType(arguments[2].type, 64)
        loaded = load_as(builder, values.dtype, arguments[0], arguments[1], floats)
        above = builder.fcmp_ordered(">=", loaded, splat(builder, arguments[2], 64))
        below = builder.fcmp_ordered("<=", loaded, splat(builder, arguments[3], 64))
        return builder.bitcast(builder.and_(above, below), INT64)

    return types.uint64(values, types.int64, lower, lower), build


@intrinsic
def slide_counts(typing: Any, counts: Any, target: Any, plus: Any, minus: Any) -> Any:
    """``counts[target] += counts[plus] - counts[minus]``, for 32. Returns which are not 0."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(arguments[0].type.pointee, 32)
        starts = (builder.gep(arguments[0], [index]) for index in arguments[1:])
        pointers = [builder.bitcast(start, vector.as_pointer()) for start in starts]
        before, more, fewer = (builder.load(pointer, align=1) for pointer in pointers)
        after = builder.add(before, builder.sub(more, fewer))
        builder.store(after, pointers[0], align=1)
        filled = builder.icmp_unsigned("!=", after, vector(None))
        return builder.zext(builder.bitcast(filled, ir.IntType(32)), INT64)

    return types.int64(counts, types.int64, types.int64, types.int64), build


@intrinsic
def floats_over(typing: Any, front: Any, back: Any, out: Any, index: Any) -> Any:
    """``out = front + (1 - alpha) * back``, for the four words from ``index`` as float32 RGBA."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pixel = ir.VectorType(ir.FloatType(), 4)
        starts = (builder.gep(pointer, [arguments[3]]) for pointer in arguments[:3])
        *sources, target = (builder.bitcast(start, pixel.as_pointer()) for start in starts)
        one, two = (builder.load(source, align=4) for source in sources)
        alpha = builder.shuffle_vector(one, one, ir.VectorType(INT32, 4)([3] * 4))
        behind = builder.fmul(builder.fsub(pixel([1.0] * 4), alpha), two)
        builder.store(builder.fadd(one, behind), target, align=4)

    return types.void(front, back, out, types.int64), build


def splat(builder: Any, scalar: Any, width: int) -> Any:
    """A vector of ``width`` copies."""
    empty = ir.VectorType(scalar.type, width)(ir.Undefined)
    first = builder.insert_element(empty, scalar, INT32(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(INT32, width)(None))


def call(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    """Call one of LLVM's own functions."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def load_as(builder: Any, dtype: Any, pointer: Any, start: Any, floats: Any) -> Any:
    """Values of ``dtype`` from ``start`` on, as a vector of the type ``floats``."""
    first = builder.gep(pointer, [start])
    vector = ir.VectorType(pointer.type.pointee, floats.count)
    loaded = builder.load(builder.bitcast(first, vector.as_pointer()), align=1)
    if isinstance(dtype, types.Integer):
        return (builder.sitofp if dtype.signed else builder.uitofp)(loaded, floats)
    return loaded if vector == floats else builder.fpext(loaded, floats)
