"""Trilinear interpolation of 3-vectors, whose components lie side by side in memory.

It blends along y, then z, then x, and each way of doing it here rounds alike.

For one cell, the CPU keeps the components in a register of four values. At the cell's lower x it
reads one value too many, and at its upper x it starts one early, so both extra values lie inside
the cell's own stretch of memory.

For a pack of cells, a register holds both ends of an edge along x. Each lane blends its four such
edges. The lanes' registers are then transposed into packs, which are blended along x all at once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
from llvmlite import ir
from llvmlite.ir import Value
from numba.core import cgutils
from numba.core.types import Type, UniTuple, float64, int64
from numba.core.typing.templates import Signature

from parablocks.worklets.bits import Pointer
from parablocks.worklets.codegen import INT32, INT64, Emitter, compiles, portable, shuffle, splat
from parablocks.worklets.jit import inline
from parablocks.worklets.lanes import PACK, PACK_TYPE, Pack, multiply_add

Strides = tuple[int, ...]  # from a corner to the next along x, y and z, in elements
Numbers = tuple[float, ...]

_EDGE_ROOM = 8  # the values in a register that holds the two vectors of an edge


@portable
def trilinear3(values: Pointer, start: int, strides: Strides, fractions: Numbers) -> Numbers:
    """The vector in float64, at ``fractions`` of the cell whose lowest corner is at ``start``."""
    return (
        _component(values, start, strides, fractions),
        _component(values, start + 1, strides, fractions),
        _component(values, start + 2, strides, fractions),
    )


@portable
def trilinear_pack(values: Pointer, starts: Pack, strides: Strides, fractions: Numbers) -> Numbers:
    """``trilinear3`` in each lane. The x stride is 3; or 0, if three spare values follow."""
    return trilinear3(values, int(starts), strides, fractions)


@portable
def trilinear_pack_twice(
    one: Pointer, other: Pointer, starts: Pack, strides: Strides, fractions: Numbers
) -> Numbers:
    """The same in two arrays that are laid out alike.

    The CPU works in the arrays' own precision, and so does two of float32 at the price of one.
    """
    start = int(starts)
    return trilinear3(one, start, strides, fractions) + trilinear3(other, start, strides, fractions)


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


@compiles(
    trilinear3,
    lambda values, *_: UniTuple(float64, 3)(
        values, int64, UniTuple(int64, 3), UniTuple(float64, 3)
    ),
)
def _in_cell(code: Emitter, values: Value, start: Value, strides: Value, fractions: Value) -> Value:
    builder, four = code.builder, ir.VectorType(ir.DoubleType(), 4)
    dx, dy, dz = cgutils.unpack_tuple(builder, strides)
    fx, fy, fz = (splat(builder, each, 4) for each in cgutils.unpack_tuple(builder, fractions))

    def face(corner: Value) -> Value:
        return _blended_face(
            code, lambda at: code.load_as(values, at, four), corner, dy, dz, fy, fz
        )

    early = face(builder.add(start, builder.sub(dx, INT64(1))))
    vector = _blended(code, face(start), shuffle(builder, early, early, [1, 2, 3, 3]), fx)
    return code.result([builder.extract_element(vector, INT32(axis)) for axis in range(3)])


def _pack_signature(*arrays: Type) -> Signature:
    vectors = UniTuple(PACK_TYPE, 3 * len(arrays))
    return vectors(*arrays, PACK_TYPE, UniTuple(int64, 3), UniTuple(PACK_TYPE, 3))


@compiles(trilinear_pack, lambda values, *_: _pack_signature(values))
def _in_pack(code: Emitter, values: Value, starts: Value, strides: Value, parts: Value) -> Value:
    return code.result(_blended_packs(code, [values], ir.DoubleType()))


@compiles(trilinear_pack_twice, lambda one, *_: _pack_signature(one, one))
def _in_pack_twice(
    code: Emitter, one: Value, other: Value, starts: Value, strides: Value, parts: Value
) -> Value:
    number = one.type.pointee
    groups = [[one, other]] if number == ir.FloatType() else [[one], [other]]
    return code.result([pack for arrays in groups for pack in _blended_packs(code, arrays, number)])


def _blended_packs(code: Emitter, arrays: list[Value], number: ir.Type) -> list[Value]:
    """A pack for each component of each of ``arrays``, with arithmetic in the type ``number``."""
    builder, (starts, strides, fractions) = code.builder, code.arguments[-3:]
    width, numbers = _EDGE_ROOM * len(arrays), ir.VectorType(number, PACK)
    dx, dy, dz = cgutils.unpack_tuple(builder, strides)
    fx, fy, fz = (builder.fptrunc(f, numbers) for f in cgutils.unpack_tuple(builder, fractions))
    corners = builder.fptosi(starts, ir.VectorType(INT64, PACK))

    def edge_at(start: Value) -> Value:
        edges = [_load_edge(code, array, start) for array in arrays]
        both = shuffle(builder, edges[0], edges[-1], list(range(width)))
        return builder.fpext(both, ir.VectorType(number, width))

    edges = []
    for corner, y, z in zip(*(_each_lane(code, pack) for pack in (corners, fy, fz)), strict=True):
        y, z = splat(builder, y, width), splat(builder, z, width)
        edges.append(_blended_face(code, edge_at, corner, dy, dz, y, z))
    squares = [_transposed(builder, edges[n : n + width]) for n in range(0, PACK, width)]
    lanes = list(range(PACK))
    packs = [shuffle(builder, *two, lanes) for two in zip(squares[0], squares[-1], strict=True)]

    found, is_flat = [], builder.icmp_signed("==", dx, INT64(0))
    for first in range(0, width, _EDGE_ROOM):
        for lower, upper in zip(packs[first : first + 3], packs[first + 3 :], strict=False):
            component = _blended(code, lower, builder.select(is_flat, lower, upper), fx)
            found.append(builder.fpext(component, starts.type))
    return found


def _load_edge(code: Emitter, values: Value, start: Value) -> Value:
    """The six values from ``start`` on. The two after them may not exist, and are not read."""
    room = ir.VectorType(values.type.pointee, _EDGE_ROOM)
    is_read = ir.VectorType(ir.IntType(1), _EDGE_ROOM)([n < 6 for n in range(_EDGE_ROOM)])
    name, address = (
        f"masked.load.v8{room.element.intrinsic_name}.p0",
        code.address(values, start, room),
    )
    return code.call(name, address, INT32(1), is_read, room(None), result=room)


class _VolatileLoad(ir.LoadInstr):  # type: ignore[misc]
    def descr(self, text: list[str]) -> None:
        super().descr(text)
        text[-1] = text[-1].replace("load", "load volatile", 1)


def _each_lane(code: Emitter, pack: Value) -> Iterator[Value]:
    """The numbers of a pack, by way of memory. Taking them from registers would need shuffles."""
    builder = code.builder
    room = cgutils.alloca_once(builder, pack.type)
    builder.store(pack, room)
    numbers = builder.bitcast(room, pack.type.element.as_pointer())
    for lane in range(PACK):
        number = builder.load(builder.gep(numbers, [INT64(lane)]))
        number.__class__ = _VolatileLoad
        yield number


def _transposed(builder: ir.IRBuilder, rows: list[Value]) -> list[Value]:
    """A square matrix's columns: swap the quarters off its diagonal, then theirs, and so on."""
    rows, size = list(rows), len(rows)
    for half in (size >> n for n in range(1, size.bit_length())):
        upper_picks = [size + n - half if n & half else n for n in range(size)]
        lower_picks = [pick + half for pick in upper_picks]
        for upper in (n for n in range(size) if not n & half):
            two = rows[upper], rows[upper + half]
            rows[upper] = shuffle(builder, *two, upper_picks)
            rows[upper + half] = shuffle(builder, *two, lower_picks)
    return rows


def _blended_face(
    code: Emitter,
    load: Callable[[Value], Value],
    corner: Value,
    dy: Value,
    dz: Value,
    fy: Value,
    fz: Value,
) -> Value:
    """Blend what ``load`` gives at ``corner``, and at the three others along y and z."""

    def along_y(at: Value) -> Value:
        return _blended(code, load(at), load(code.builder.add(at, dy)), fy)

    return _blended(code, along_y(corner), along_y(code.builder.add(corner, dz)), fz)


def _blended(code: Emitter, a: Value, b: Value, fraction: Value) -> Value:
    fma = f"fma.v{a.type.count}{a.type.element.intrinsic_name}"
    return code.call(fma, fraction, code.builder.fsub(b, a), a)
