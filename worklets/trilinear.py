"""The 3-vector within a cell, with its components side by side in one register.

A register takes four values. At the cell's lower x it reads one value too many, and at its upper x
it starts one early, so both extra values lie inside the cell's own stretch of memory. Only if the x
stride is 0 must the values have a spare element at each end.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from parablocks.worklets.intrinsics import INT32, INT64, call, intrinsic, load_as, splat

_STRIDES, _TRIPLE = types.UniTuple(types.int64, 3), types.UniTuple(types.float64, 3)


@intrinsic
def trilinear3(typing: Any, values: Any, start: Any, strides: Any, fractions: Any) -> Any:
    """In float64."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def load(at: Any) -> Any:
            four = ir.VectorType(ir.DoubleType(), 4)
            return load_as(builder, values.dtype, arguments[0], at, four)

        found = _blended(builder, load, ir.DoubleType(), 4, *arguments[1:])
        return context.make_tuple(builder, signature.return_type, found)

    return _TRIPLE(values, types.int64, _STRIDES, _TRIPLE), build


@intrinsic
def trilinear3_twice(
    typing: Any, one: Any, other: Any, start: Any, strides: Any, fractions: Any
) -> Any:
    """In two arrays at once, and in their own precision: for float32 at the price of one.

    With two ``strides`` and two ``fractions`` it is bilinear, in a plane.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        number = context.get_value_type(one.dtype)

        def load(at: Any) -> Any:
            four = ir.VectorType(number, 4)
            halves = (load_as(builder, one.dtype, array, at, four) for array in arguments[:2])
            return builder.shuffle_vector(*halves, _places(range(8)))

        found = _blended(builder, load, number, 8, *arguments[2:])
        return context.make_tuple(builder, signature.return_type, found)

    where = types.UniTuple(types.int64, len(strides)), types.UniTuple(types.float64, len(strides))
    return types.UniTuple(types.float64, 6)(one, one, types.int64, *where), build


def _blended(
    builder: Any,
    load: Callable[[Any], Any],
    number: Any,
    width: int,
    corner: Any,
    strides: Any,
    fractions: Any,
) -> list[Any]:
    """The first three of each four among ``width`` numbers, as float64."""
    dx, dy, *dz = cgutils.unpack_tuple(builder, strides)
    fx, fy, *fz = (
        splat(builder, builder.fptrunc(fraction, number), width)
        for fraction in cgutils.unpack_tuple(builder, fractions)
    )
    fma = f"llvm.fma.v{width}{number.intrinsic_name}"

    def blend(a: Any, b: Any, fraction: Any) -> Any:
        return call(builder, fma, a.type, [fraction, builder.fsub(b, a), a])

    def edge(at: Any) -> Any:
        return blend(load(at), load(builder.add(at, dy)), fy)

    def face(at: Any) -> Any:
        return blend(edge(at), edge(builder.add(at, dz[0])), fz[0]) if dz else edge(at)

    early = face(builder.add(corner, builder.sub(dx, INT64(1))))
    upper = builder.shuffle_vector(early, early, _places([n + (n % 4 < 3) for n in range(width)]))
    vector = blend(face(corner), upper, fx)
    found = (builder.extract_element(vector, INT32(n)) for n in range(width) if n % 4 < 3)
    return [builder.fpext(value, ir.DoubleType()) for value in found]


def _places(numbers: Sequence[int]) -> Any:
    return ir.VectorType(INT32, len(numbers))(list(numbers))
