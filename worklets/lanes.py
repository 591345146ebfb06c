"""SIMD for kernels that advance many independent things in step, one in each lane.

A *table* has a column of float64 for each of ``WIDTH`` lanes, so many that their loads overlap.
``t[row, lane]`` is one number, and ``t[row]`` is a *pack*: those of the first ``PACK`` lanes, few
enough to stay in registers. ``from_lane(t, lane)`` is the table of the lanes further on, and
``one_lane(t, lane)`` that lane alone, whose rows are numbers.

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

from parablocks.base.types import Floats
from parablocks.worklets.intrinsics import INT64, call, intrinsic, splat

WIDTH = 32
PACK = 16

Pack = Any
Mask = Any
Table = Any


def new_table(rows: int) -> Floats:
    """Zeros for ``table``, aligned to cache lines."""
    room = np.zeros(rows * WIDTH + 8)
    skip = -room.ctypes.data % 64 // 8
    return room[skip : skip + rows * WIDTH].reshape(rows, WIDTH)


class LaneType(types.Type):  # type: ignore[misc]
    """Numba's name for a pack, a mask or a table. A plain ``number`` may stand for a pack."""

    def __init__(self, name: str, machine_type: Any, number: Any = None) -> None:
        super().__init__(name)
        self.number = number
        _MACHINE_TYPES[name] = machine_type


_MACHINE_TYPES: dict[str, Any] = {}
_DOUBLES = ir.VectorType(ir.DoubleType(), PACK)
_PACK = LaneType("pack", _DOUBLES, types.float64)
_MASK = LaneType("mask", ir.VectorType(ir.IntType(1), PACK))
_TABLE = LaneType("table", ir.DoubleType().as_pointer())
_LANE = LaneType("lane", ir.DoubleType().as_pointer())
register_model(LaneType)(
    lambda dmm, kind: models.PrimitiveModel(dmm, kind, _MACHINE_TYPES[kind.name])
)

# For each operation, its meanings: the operands, the result, and what emits the instructions.
_MEANINGS: dict[Any, list[tuple[tuple[Any, ...], Any, Callable[..., Any]]]] = {}


def as_pack(context: Any, builder: Any, wanted: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, LaneType):
        return value
    return splat(builder, context.cast(builder, value, kind, wanted.number), PACK)


def define(
    operation: Callable[..., Any], operands: tuple[Any, ...], result: Any, emit: Callable[..., Any]
) -> None:
    """Teach Numba a meaning of ``operation``. At least one operand must be no plain number."""
    meanings = _MEANINGS.setdefault(operation, [])
    meanings.append((operands, result, emit))
    if len(meanings) > 1:
        return

    def meant(*given: Any) -> Any:
        for meaning in meanings if any(isinstance(kind, LaneType) for kind in given) else ():
            pairs = zip(given, meaning[0], strict=True)
            if all(a == b or (b.number and isinstance(a, types.Number)) for a, b in pairs):
                return meaning
        return None, None, None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wanted, _, emit = meant(*signature.args)
        triples = zip(wanted, signature.args, values, strict=True)
        return emit(builder, *(as_pack(context, builder, *triple) for triple in triples))

    typers = (lambda a: meant(a)[1], lambda a, b: meant(a, b)[1], lambda a, b, c: meant(a, b, c)[1])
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
    def emit(builder: Any, *packs: Any) -> Any:
        kind = packs[0].type
        return call(builder, f"llvm.{name}.v{PACK}{kind.element.intrinsic_name}", kind, list(packs))

    return emit


def _to_bits(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(PACK)), INT64)


def define_arithmetic(pack: LaneType) -> None:
    """That of packs of floating-point numbers."""
    build = ir.IRBuilder
    for name, emit in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
        for spelling in (name, f"i{name}"):
            define(getattr(operator, spelling), (pack, pack), pack, getattr(build, emit))
    for name, symbol in {"lt": "<", "le": "<=", "eq": "==", "ge": ">=", "gt": ">"}.items():
        define(getattr(operator, name), (pack, pack), _MASK, _compare(symbol))
    define(min, (pack, pack), pack, _choose("<"))
    define(max, (pack, pack), pack, _choose(">"))
    define(np.sqrt, (pack,), pack, _function("sqrt"))
    define(np.floor, (pack,), pack, _function("floor"))
    define(np.abs, (pack,), pack, _function("fabs"))
    define(multiply_add, (pack, pack, pack), pack, _function("fma"))
    define(where, (_MASK, pack, pack), pack, build.select)


def _define_masks() -> None:
    build = ir.IRBuilder
    for name, emit in {"and_": "and_", "iand": "and_", "or_": "or_", "ior": "or_"}.items():
        define(getattr(operator, name), (_MASK, _MASK), _MASK, getattr(build, emit))
    define(operator.invert, (_MASK,), _MASK, build.not_)
    define(lane_bits, (_MASK,), types.uint64, _to_bits)


@intrinsic
def table(typing: Any, array: Any) -> Any:
    """The table over an array from ``new_table``."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    return _TABLE(array), build


def _shifted(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.gep(arguments[0], [arguments[1]])


@intrinsic
def from_lane(typing: Any, lanes: Any, first: Any) -> Any:
    """The table whose lane 0 is lane ``first`` of ``lanes``."""
    return _TABLE(lanes, types.int64), _shifted


@intrinsic
def one_lane(typing: Any, lanes: Any, lane: Any) -> Any:
    return _LANE(lanes, types.int64), _shifted


def _entry_type(lanes: Any, index: Any) -> Any:
    if lanes not in (_TABLE, _LANE):
        return None
    return _PACK if lanes == _TABLE and isinstance(index, types.Integer) else types.float64


def _entry(builder: Any, signature: Any, values: Any) -> Any:
    """A pointer to a table's row, or to one lane of it."""
    (lanes, kind), (first, index) = signature.args[:2], values[:2]
    if isinstance(kind, types.Integer):
        row = builder.gep(first, [builder.mul(index, INT64(WIDTH))])
        return row if lanes == _LANE else builder.bitcast(row, _DOUBLES.as_pointer())
    row, lane = builder.extract_value(index, 0), builder.extract_value(index, 1)
    return builder.gep(first, [builder.add(builder.mul(row, INT64(WIDTH)), lane)])


class _WholeStore(ir.StoreInstr):  # type: ignore[misc]
    """Keeps LLVM from making a masked store of ``where``, which is very slow on AMD's AVX2."""

    def descr(self, text: list[str]) -> None:
        super().descr(text)
        text[-1] = text[-1].replace("store", "store volatile", 1)


def _get(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_entry(builder, signature, values), align=8)


def _set(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    lanes, index, given = signature.args
    entry = _entry(builder, signature, values)
    if _entry_type(lanes, index) == _PACK:
        value = as_pack(context, builder, _PACK, given, values[2])
        builder.store(value, entry, align=8).__class__ = _WholeStore
    else:
        builder.store(context.cast(builder, values[2], given, types.float64), entry)
    return context.get_dummy_value()


def _define_indexing() -> None:
    type_callable(operator.getitem)(lambda _: _entry_type)
    type_callable(operator.setitem)(lambda _: lambda t, i, v: _entry_type(t, i) and types.none)
    lower_builtin(operator.getitem, LaneType, types.Any)(_get)
    lower_builtin(operator.setitem, LaneType, types.Any, types.Any)(_set)


define_arithmetic(_PACK)
_define_masks()
_define_indexing()
