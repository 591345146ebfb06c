"""Single operations on memory and on bits: first the primitives, then the CPU's instructions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from llvmlite.ir import Value
from numba.core.cgutils import alloca_once, false_bit, raw_memcpy
from numba.core.types import CPointer, float32, int64, uint64, void

from parablocks.base.types import Array
from parablocks.worklets.codegen import (
    INT32,
    INT64,
    Emitter,
    instruction,
    primitive,
    shuffle,
    splat,
)

# Also keeps Numba from compiling a helper anew for each constant that is passed to it.
as_int = cast(Callable[[object], int], np.int64)


@primitive(lambda array: CPointer(array.dtype)(array), Emitter.data_of, "generic")
def raw(array: Array) -> Any:
    """A ``Pointer`` to a contiguous array. Indexing it skips the test for negative indices."""
    return array.reshape(-1)


@primitive(
    lambda pointer: pointer(pointer),
    lambda code, pointer: alloca_once(code.builder, pointer.type.pointee, size=8),
    "generic",
)
def scratch_like(pointer: Any) -> Any:
    """A pointer to room for 8 more such elements, which the compiler can keep in registers."""
    return np.empty(8, pointer.dtype)


@primitive(lambda _: int64(uint64), lambda code, word: code.builder.ctpop(word), "generic")
def count_ones(word: int | np.integer[Any]) -> int:
    """The number of set bits."""
    return int(word).bit_count()


@primitive(lambda _: int64(uint64), lambda code, w: code.builder.cttz(w, false_bit), "generic")
def lowest_one(word: int | np.integer[Any]) -> int:
    """The place of the lowest set bit; 64 if there is none."""
    return (int(word) & -int(word)).bit_length() - 1 if word else 64


@primitive(
    lambda *_: uint64(uint64, uint64, int64),
    lambda code, low, high, shift: code.call("fshr.i64", high, low, shift),
)
def straddle(low: np.uint64, high: np.uint64, shift: int) -> np.uint64:
    """The 64 bits that begin ``shift`` mod 64 bits into the pair of words."""
    return low >> np.uint64(shift & 63) | high << np.uint64(1) << np.uint64(63 - (shift & 63))


def _prefetch(code: Emitter, pointer: Value, index: Value) -> None:
    hints = INT32(0), INT32(3), INT32(1)  # for reading; into the nearest cache; data
    address = code.address(pointer, index, ir.IntType(8))
    code.call("prefetch.p0", address, *hints, result=ir.VoidType())


@primitive(lambda pointer, _: void(pointer, int64), _prefetch)
def prefetch(pointer: object, index: int | np.integer[Any]) -> None:
    """Start bringing ``pointer[index]`` into the CPU's cache. It need not exist."""


@instruction(lambda array, _, kind: CPointer(kind.instance_type)(array, int64, kind))
def pointer_at(code: Emitter, array: Value, index: Value, kind: Value) -> Value:
    """A pointer to an element of a flat array, which reads it and those after as ``kind``."""
    element = code.context.get_data_type(code.signature.return_type.dtype)
    return code.address(code.data_of(array), index, element)


@instruction(lambda: CPointer(int64)())
def scratch_words(code: Emitter) -> Value:
    """A pointer to room for 32 int64 on the stack."""
    return alloca_once(code.builder, INT64, size=32)


@instruction(lambda: CPointer(float32)())
def scratch_floats(code: Emitter) -> Value:
    """A pointer to room for 32 float32 on the stack."""
    return alloca_once(code.builder, ir.FloatType(), size=32)


@instruction(lambda target, _, source, *__: void(target, int64, source, int64, int64))
def copy_bytes(
    code: Emitter, target: Value, to: Value, source: Value, start: Value, size: Value
) -> None:
    """``target[to:][:size] = source[start:][:size]`` in bytes; one move if the size is known."""
    builder = code.builder
    raw_memcpy(builder, builder.gep(target, [to]), builder.gep(source, [start]), size, 1)


@instruction(lambda target, _, source, __: void(target, int64, source, int64))
def stream_line(code: Emitter, target: Value, to: Value, source: Value, start: Value) -> None:
    """Fill the cache line at ``target[to]`` from ``source[start]``, without reading it first."""
    builder, line = code.builder, ir.VectorType(INT64, 8)
    loaded = builder.load(code.address(source, start, line), align=1)
    store = builder.store(loaded, code.address(target, to, line), align=64)
    store.set_metadata("nontemporal", builder.module.add_metadata([INT32(1)]))


@instruction(lambda values, _, lower, __: uint64(values, int64, lower, lower))
def word_between(code: Emitter, values: Value, start: Value, lower: Value, upper: Value) -> Value:
    """A bit for each of the 64 values from ``start``: is it within the bounds, in their type?"""
    builder, loaded = code.builder, code.load_as(values, start, ir.VectorType(lower.type, 64))
    above = builder.fcmp_ordered(">=", loaded, splat(builder, lower, 64))
    below = builder.fcmp_ordered("<=", loaded, splat(builder, upper, 64))
    return builder.bitcast(builder.and_(above, below), INT64)


@instruction(lambda _: int64(uint64))
def highest_one(code: Emitter, word: Value) -> Value:
    """The place of the highest set bit; -1 if there is none."""
    return code.builder.sub(INT64(63), code.builder.ctlz(word, false_bit))


@instruction(lambda words, *_: int64(words, int64, int64))
def count_below(code: Emitter, words: Value, start: Value, limit: Value) -> Value:
    """How many of the eight int64 from ``words[start]`` on are less than ``limit``."""
    builder = code.builder
    loaded = builder.load(code.address(words, start, ir.VectorType(INT64, 8)), align=1)
    are_below = builder.icmp_signed("<", loaded, splat(builder, limit, 8))
    return builder.ctpop(builder.zext(builder.bitcast(are_below, ir.IntType(8)), INT64))


def _vector_of(code: Emitter, members: Value) -> Value:
    """A tuple of numbers as a SIMD vector."""
    vector = ir.VectorType(members.type.element, members.type.count)(ir.Undefined)
    for n in range(members.type.count):
        vector = code.builder.insert_element(
            vector, code.builder.extract_value(members, n), INT32(n)
        )
    return vector


@instruction(lambda words, _, numbers: void(words, int64, numbers))
def add_each(code: Emitter, words: Value, start: Value, numbers: Value) -> None:
    """Add a tuple of int64 to those from ``words[start]`` on."""
    more = _vector_of(code, numbers)
    pointer = code.address(words, start, more.type)
    code.builder.store(
        code.builder.add(code.builder.load(pointer, align=8), more), pointer, align=8
    )


@instruction(lambda words, _, numbers, are_maxima: void(words, int64, numbers, are_maxima))
def keep_extremes(
    code: Emitter, words: Value, start: Value, numbers: Value, are_maxima: Value
) -> None:
    """Replace the int64 from ``words[start]`` on by the lesser of each and its one of ``numbers``,
    or by the greater where ``are_maxima`` has a 1."""
    builder, new = code.builder, _vector_of(code, numbers)
    pointer = code.address(words, start, new.type)
    old = builder.load(pointer, align=8)
    flags = builder.icmp_signed("!=", _vector_of(code, are_maxima), new.type(None))
    is_kept = builder.xor(builder.icmp_signed("<", old, new), flags)
    builder.store(builder.select(is_kept, old, new), pointer, align=8)


@instruction(lambda counts, *_: int64(counts, int64, int64, int64))
def slide_counts(code: Emitter, counts: Value, target: Value, plus: Value, minus: Value) -> Value:
    """``counts[target] += counts[plus] - counts[minus]``, for 32. Returns which are not 0."""
    builder, vector = code.builder, ir.VectorType(counts.type.pointee, 32)
    pointers = [code.address(counts, index, vector) for index in (target, plus, minus)]
    before, more, fewer = (builder.load(pointer, align=1) for pointer in pointers)
    after = builder.add(before, builder.sub(more, fewer))
    builder.store(after, pointers[0], align=1)
    filled = builder.icmp_unsigned("!=", after, vector(None))
    return builder.zext(builder.bitcast(filled, INT32), INT64)


@instruction(lambda front, back, out, _: void(front, back, out, int64))
def floats_over(code: Emitter, front: Value, back: Value, out: Value, index: Value) -> None:
    """``out = front + (1 - alpha) * back``, for the four words from ``index`` as float32 RGBA."""
    builder, pixel = code.builder, ir.VectorType(ir.FloatType(), 4)
    near, far = (builder.load(code.address(row, index, pixel), align=4) for row in (front, back))
    alpha = shuffle(builder, near, near, [3, 3, 3, 3])
    behind = builder.fmul(builder.fsub(pixel([1.0] * 4), alpha), far)
    builder.store(builder.fadd(near, behind), code.address(out, index, pixel), align=4)
