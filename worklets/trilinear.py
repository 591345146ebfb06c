"""Trilinear interpolation of a 3-vector in a cell, whose components lie side by side in memory.

The CPU keeps the components in one register, which takes four values. At the cell's lower x it
reads one value too many, and at its upper x it starts one early, so both extra values lie inside
the cell's own stretch of memory. Only if the x stride is 0 must the values have a spare element at
each end.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from llvmlite import ir
from llvmlite.ir import Value
from numba.core import cgutils
from numba.core.types import Type, UniTuple, float64, int64
from numba.core.typing.templates import Signature

from parablocks.worklets.bits import Pointer
from parablocks.worklets.codegen import INT32, INT64, Emitter, compiles, portable, shuffle, splat
from parablocks.worklets.jit import inline
from parablocks.worklets.lanes import Pack, multiply_add

Strides = tuple[int, ...]  # from a corner to the next along x, y and z, in elements
Numbers = tuple[float, ...]


@portable
def trilinear3(values: Pointer, start: int, strides: Strides, fractions: Numbers) -> Numbers:
    """The vector in float64, at ``fractions`` of the cell whose lowest corner is at ``start``."""
    return (
        _component(values, start, strides, fractions),
        _component(values, start + 1, strides, fractions),
        _component(values, start + 2, strides, fractions),
    )


@portable
def trilinear3_twice(
    one: Pointer, other: Pointer, start: int, strides: Strides, fractions: Numbers
) -> Numbers:
    """The vectors of two arrays. With two ``strides`` and ``fractions`` they lie in a plane.

    The CPU works in the arrays' own precision, and so does two of float32 at the price of one.
    """
    steps, place = (strides + (0,))[:3], (fractions + (0.0,))[:3]  # noqa: RUF005
    return trilinear3(one, start, steps, place) + trilinear3(other, start, steps, place)


@inline
def _component(values: Pointer, start: int, strides: Strides, fractions: Numbers) -> Pack:
    near = _face(values, start, strides, fractions)
    return _blend(near, _face(values, start + strides[0], strides, fractions), fractions[0])


@inline
def _face(values: Pointer, start: int, strides: Strides, fractions: Numbers) -> Pack:
    _, dy, dz = strides
    lower = _blend(values[start], values[start + dy], fractions[1])
    upper = _blend(values[start + dz], values[start + dz + dy], fractions[1])
    return _blend(lower, upper, fractions[2])


@inline
def _blend(a: float, b: float, fraction: float) -> Pack:
    return multiply_add(fraction, np.float64(b) - np.float64(a), a)


def _signature(arrays: list[Type], axes: int) -> Signature:
    vectors = UniTuple(float64, 3 * len(arrays))
    return vectors(*arrays, int64, UniTuple(int64, axes), UniTuple(float64, axes))


@compiles(trilinear3, lambda values, *_: _signature([values], 3))
def _once(code: Emitter, values: Value, start: Value, strides: Value, fractions: Value) -> Value:
    four = ir.VectorType(ir.DoubleType(), 4)
    return _blended(code, lambda at: code.load_as(values, at, four), four)


@compiles(trilinear3_twice, lambda one, *others: _signature([one, one], len(others[-1])))
def _twice(
    code: Emitter, one: Value, other: Value, start: Value, strides: Value, fractions: Value
) -> Value:
    four = ir.VectorType(one.type.pointee, 4)

    def load(at: Value) -> Value:
        halves = code.load_as(one, at, four), code.load_as(other, at, four)
        return shuffle(code.builder, *halves, list(range(8)))

    return _blended(code, load, ir.VectorType(four.element, 8))


def _blended(code: Emitter, load: Callable[[Value], Value], register: ir.VectorType) -> Value:
    """Blend the registers that ``load`` gives at a cell's corners. Each four hold one vector."""
    builder, number, width = code.builder, register.element, register.count
    corner, strides, fractions = code.arguments[-3:]
    dx, dy, *dz = cgutils.unpack_tuple(builder, strides)
    fx, fy, *fz = (
        splat(builder, builder.fptrunc(fraction, number), width)
        for fraction in cgutils.unpack_tuple(builder, fractions)
    )
    fma = f"fma.v{width}{number.intrinsic_name}"

    def blend(a: Value, b: Value, fraction: Value) -> Value:
        return code.call(fma, fraction, builder.fsub(b, a), a)

    def edge(at: Value) -> Value:
        return blend(load(at), load(builder.add(at, dy)), fy)

    def face(at: Value) -> Value:
        return blend(edge(at), edge(builder.add(at, dz[0])), fz[0]) if dz else edge(at)

    early = face(builder.add(corner, builder.sub(dx, INT64(1))))
    upper = shuffle(builder, early, early, [1, 2, 3, 3, 5, 6, 7, 7][:width])
    vector = blend(face(corner), upper, fx)
    found = (builder.extract_element(vector, INT32(n)) for n in range(width) if n % 4 < 3)
    return code.result([builder.fpext(value, ir.DoubleType()) for value in found])
