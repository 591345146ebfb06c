"""SIMD for kernels that advance many independent things in step, one in each lane.

A *table* has a column of float64 for each of ``WIDTH`` lanes, so many that their loads overlap.
``t[row, lane]`` is one number, and ``t[row]`` is a *pack*: those of the first ``PACK`` lanes, few
enough to stay in registers. ``from_lane(t, lane)`` is the table of the lanes further on.

Arithmetic on packs reads like arithmetic on numbers, and a comparison gives a *mask*, for
``where``, ``&``, ``|`` and ``~``. Every lane rounds exactly as a lone number would.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from parablocks.analysis.worklets.intrinsics import INT64, call, intrinsic, splat

WIDTH = 32
PACK = 16

Pack = Any
Mask = Any
Table = Any


def new_table(rows: int) -> NDArray[np.float64]:
    """Zeros for ``table``, aligned to cache lines."""
    room = np.zeros(rows * WIDTH + 8)
    skip = -room.ctypes.data % 64 // 8
    return room[skip : skip + rows * WIDTH].reshape(rows, WIDTH)


class LaneType(types.Type):  # type: ignore[misc]
    """Numba's name for a pack, a mask or a table."""


_PACK, _MASK, _TABLE = map(LaneType, ("pack", "mask", "table"))
_DOUBLES = ir.VectorType(ir.DoubleType(), PACK)
_MACHINE_TYPES = {
    _PACK: _DOUBLES,
    _MASK: ir.VectorType(ir.IntType(1), PACK),
    _TABLE: ir.DoubleType().as_pointer(),
}
register_model(LaneType)(lambda dmm, kind: models.PrimitiveModel(dmm, kind, _MACHINE_TYPES[kind]))


def _as_pack(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, LaneType):
        return value
    return splat(builder, context.cast(builder, value, kind, types.float64), PACK)


def _define(
    operation: Callable[..., Any], operands: tuple[Any, ...], result: Any, emit: Callable[..., Any]
) -> None:
    """Teach Numba ``operation``. A plain number may stand for a pack, beside another operand."""

    def fits(*given: Any) -> Any:
        if len(given) == len(operands) and any(isinstance(kind, LaneType) for kind in given):
            pairs = zip(given, operands, strict=True)
            if all(a == b or (b == _PACK and isinstance(a, types.Number)) for a, b in pairs):
                return result
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(signature.args, values, strict=True)
        return emit(builder, *(_as_pack(context, builder, *pair) for pair in pairs))

    typers = (lambda a: fits(a), lambda a, b: fits(a, b), lambda a, b, c: fits(a, b, c))
    type_callable(operation)(lambda _: typers[len(operands) - 1])
    lower_builtin(operation, LaneType, *[types.Any] * (len(operands) - 1))(lower)
    if len(operands) == 2:
        lower_builtin(operation, types.Number, LaneType)(lower)


def where(mask: Mask, chosen: Pack, otherwise: Pack) -> Pack:
    """``chosen`` in the lanes of ``mask``, and ``otherwise`` in the rest."""
    return np.where(mask, chosen, otherwise)


def multiply_add(a: Pack, b: Pack, c: Pack) -> Pack:
    """``a * b + c``, rounded once on every processor."""
    return a * b + c


def lane_bits(mask: Mask) -> Any:
    """A word with a bit set for each lane of ``mask``."""
    return sum(np.uint64(1) << np.uint64(lane) for lane in np.flatnonzero(mask))


def _compare(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(symbol, a, b)


def _choose(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(symbol, a, b), a, b)


def _function(name: str) -> Callable[..., Any]:
    return lambda builder, *packs: call(builder, f"llvm.{name}.v{PACK}f64", _DOUBLES, list(packs))


def _to_bits(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(PACK)), INT64)


def _define_operations() -> None:
    build = ir.IRBuilder
    for name, emit in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
        for spelling in (name, f"i{name}"):
            _define(getattr(operator, spelling), (_PACK, _PACK), _PACK, getattr(build, emit))
    for name, symbol in {"lt": "<", "le": "<=", "eq": "==", "ge": ">=", "gt": ">"}.items():
        _define(getattr(operator, name), (_PACK, _PACK), _MASK, _compare(symbol))
    for name, emit in {"and_": "and_", "iand": "and_", "or_": "or_", "ior": "or_"}.items():
        _define(getattr(operator, name), (_MASK, _MASK), _MASK, getattr(build, emit))
    _define(operator.invert, (_MASK,), _MASK, build.not_)
    _define(min, (_PACK, _PACK), _PACK, _choose("<"))
    _define(max, (_PACK, _PACK), _PACK, _choose(">"))
    _define(np.sqrt, (_PACK,), _PACK, _function("sqrt"))
    _define(np.floor, (_PACK,), _PACK, _function("floor"))
    _define(np.abs, (_PACK,), _PACK, _function("fabs"))
    _define(multiply_add, (_PACK, _PACK, _PACK), _PACK, _function("fma"))
    _define(where, (_MASK, _PACK, _PACK), _PACK, build.select)
    _define(lane_bits, (_MASK,), types.uint64, _to_bits)


@intrinsic
def table(typing: Any, array: Any) -> Any:
    """The table over an array from ``new_table``."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    return _TABLE(array), build


@intrinsic
def from_lane(typing: Any, lanes: Any, first: Any) -> Any:
    """The table whose lane 0 is lane ``first`` of ``lanes``."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.gep(arguments[0], [arguments[1]])

    return _TABLE(lanes, types.int64), build


def _entry_type(index: Any) -> Any:
    return _PACK if isinstance(index, types.Integer) else types.float64


def _entry(builder: Any, first: Any, kind: Any, index: Any) -> Any:
    """A pointer to a table's row, or to one lane of it."""
    if isinstance(kind, types.Integer):
        row = builder.gep(first, [builder.mul(index, INT64(WIDTH))])
        return builder.bitcast(row, _DOUBLES.as_pointer())
    row, lane = builder.extract_value(index, 0), builder.extract_value(index, 1)
    return builder.gep(first, [builder.add(builder.mul(row, INT64(WIDTH)), lane)])


class _WholeStore(ir.StoreInstr):  # type: ignore[misc]
    """Keeps LLVM from making a masked store of ``where``, which is very slow on AMD's AVX2."""

    def descr(self, text: list[str]) -> None:
        super().descr(text)
        text[-1] = text[-1].replace("store", "store volatile", 1)


def _get(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_entry(builder, values[0], signature.args[1], values[1]), align=8)


def _set(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    _, index, given = signature.args
    entry = _entry(builder, values[0], index, values[1])
    if isinstance(index, types.Integer):
        value = _as_pack(context, builder, given, values[2])
        builder.store(value, entry, align=8).__class__ = _WholeStore
    else:
        builder.store(context.cast(builder, values[2], given, types.float64), entry)
    return context.get_dummy_value()


def _define_indexing() -> None:
    type_callable(operator.getitem)(lambda _: lambda t, i: _entry_type(i) if t == _TABLE else None)
    type_callable(operator.setitem)(lambda _: lambda t, i, v: types.none if t == _TABLE else None)
    lower_builtin(operator.getitem, LaneType, types.Any)(_get)
    lower_builtin(operator.setitem, LaneType, types.Any, types.Any)(_set)


_define_operations()
_define_indexing()
