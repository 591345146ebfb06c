"""SIMD for kernels that advance many independent things in step, one in each lane.

A *table* has a column of float64 for each of ``WIDTH`` lanes, so many that their loads overlap.
``t[row]`` is a *pack*: the numbers of the first ``PACK`` lanes, few enough to stay in registers.
Arithmetic on packs reads like arithmetic on numbers, and a comparison gives a *mask*, for
``where``, ``&``, ``|`` and ``~``. Every lane rounds exactly as a lone number would.

On a GPU each thread has a table of one lane: a plain array, whose packs are plain numbers. The
Python bodies and the annotations in this module describe that one lane. NumPy's functions,
``min`` and ``max`` work on packs too, but only in kernels for the CPU alone.
"""

from __future__ import annotations

import math
import operator
from collections import defaultdict
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
from llvmlite import ir
from llvmlite.ir import Value
from numba import types
from numba.core.types import Type, float64, int64
from numba.extending import lower_builtin, models, register_model, type_callable

from parablocks.base.types import Floats
from parablocks.worklets.codegen import INT64, Emit, Emitter, call, compiles, portable, splat

WIDTH = 32
PACK = 16

Pack: TypeAlias = float  # a float in each lane
Mask: TypeAlias = int  # a bool in each lane


class Table(Protocol):
    """``t[row]`` is a pack. On the CPU, ``t[row, lane]`` means ``one_lane(t, lane)[row]``."""

    def __getitem__(self, index: int | tuple[int, int], /) -> Pack: ...
    def __setitem__(self, index: int | tuple[int, int], value: Pack, /) -> None: ...


def new_table(rows: int) -> Floats:
    """Zeros for the CPU's ``table``, aligned to cache lines."""
    room = np.zeros(rows * WIDTH + 8)
    skip = -room.ctypes.data % 64 // 8
    return room[skip : skip + rows * WIDTH].reshape(rows, WIDTH)


@portable
def table(storage: Floats) -> Table:
    """The table over an array from ``new_table``, or on a GPU over one number for each row."""
    return storage


@portable
def lane_count(lanes: Table) -> int:
    return 1


@portable
def from_lane(lanes: Table, first: int) -> Table:
    """The table whose lane 0 is lane ``first`` of ``lanes``."""
    return lanes


@portable
def one_lane(lanes: Table, lane: int) -> Table:
    """The table of ``lane`` alone, whose rows are numbers."""
    return lanes


@portable
def where(mask: Mask, chosen: Pack, otherwise: Pack) -> Pack:
    """``chosen`` in the lanes of ``mask``, and ``otherwise`` in the rest."""
    return np.float64(chosen if mask else otherwise)


@portable
def minimum(a: Pack, b: Pack) -> Pack:
    """The smaller; or ``b``, if either is NaN. Unlike ``min``, a GPU agrees on that."""
    return where(a < b, a, b)


@portable
def maximum(a: Pack, b: Pack) -> Pack:
    """The larger; or ``b``, if either is NaN."""
    return where(a > b, a, b)


@portable
def lane_bits(mask: Mask) -> np.uint64:
    """A word with a bit set for each lane of ``mask``."""
    return np.uint64(mask)


@portable
def sqrt(x: Pack) -> Pack:
    return np.float64(math.sqrt(x))


def floor(x: Pack) -> Pack:
    return np.float64(np.floor(x))


@compiles(floor, lambda x: x(x) if x == float64 else None, "generic")
def _floor(code: Emitter, x: Value) -> Value:
    return call(code.builder, "llvm.floor.f64", x.type, x)


def multiply_add(a: Pack, b: Pack, c: Pack) -> Pack:
    """``a * b + c``, rounded once on every processor."""
    rounded_twice = np.float64(a) * np.float64(b) + np.float64(c)
    if not np.isfinite(rounded_twice):
        return rounded_twice
    exact = Fraction(float(a)) * Fraction(float(b)) + Fraction(float(c))
    return np.float64(exact) if exact else rounded_twice  # which has the right sign of 0


@compiles(multiply_add, lambda *_: float64(float64, float64, float64), "cuda")
def _multiply_add(code: Emitter, a: Value, b: Value, c: Value) -> Value:
    return call(code.builder, "llvm.fma.f64", a.type, a, b, c)


class LaneType(Type):  # type: ignore[misc]
    """Numba's type for a pack, a mask or a table. A plain ``number`` may stand for a pack."""

    def __init__(self, name: str, machine_type: ir.Type, number: Type | None = None) -> None:
        super().__init__(name)
        self.number = number
        _MACHINE_TYPES[name] = machine_type


_MACHINE_TYPES: dict[str, ir.Type] = {}
_DOUBLES = ir.VectorType(ir.DoubleType(), PACK)
_PACK = LaneType("pack", _DOUBLES, float64)
_MASK = LaneType("mask", ir.VectorType(ir.IntType(1), PACK))
_TABLE = LaneType("table", ir.DoubleType().as_pointer())
_LANE = LaneType("lane", ir.DoubleType().as_pointer())
register_model(LaneType)(
    lambda dmm, kind: models.PrimitiveModel(dmm, kind, _MACHINE_TYPES[kind.name])
)

compiles(table, lambda storage: _TABLE(storage))(lambda code, storage: code.data_of(storage))
compiles(lane_count, lambda _: int64(_TABLE))(lambda code, lanes: INT64(WIDTH))


@compiles(from_lane, lambda lanes, _: _TABLE(lanes, int64))
@compiles(one_lane, lambda lanes, _: _LANE(lanes, int64))
def _shifted(code: Emitter, lanes: Value, lane: Value) -> Value:
    return code.builder.gep(lanes, [lane])


class _Meaning(NamedTuple):
    """What an operation does with some types. ``emit`` takes a builder, and the operands."""

    operands: tuple[LaneType, ...]
    result: Type
    emit: Emit

    def fits(self, given: tuple[Type, ...]) -> bool:
        return any(isinstance(kind, LaneType) for kind in given) and all(
            kind == wanted or (wanted.number and isinstance(kind, types.Number))
            for kind, wanted in zip(given, self.operands, strict=True)
        )


_MEANINGS: dict[object, list[_Meaning]] = defaultdict(list)


def as_pack(code: Emitter, wanted: LaneType, kind: Type, value: Value) -> Value:
    """``value`` as the pack ``wanted``, if its type ``kind`` is that of a plain number."""
    if isinstance(kind, LaneType):
        return value
    return splat(code.builder, code.context.cast(code.builder, value, kind, wanted.number), PACK)


def define(operation: object, operands: tuple[LaneType, ...], result: Type, emit: Emit) -> None:
    """Teach Numba a meaning of ``operation``. At least one operand must be no plain number."""
    meanings = _MEANINGS[operation]
    meanings.append(_Meaning(operands, result, emit))
    if len(meanings) > 1:
        return

    def typed(*given: Type) -> Type | None:
        return next((meaning.result for meaning in meanings if meaning.fits(given)), None)

    def lower(code: Emitter) -> Value:
        meaning = next(meaning for meaning in meanings if meaning.fits(code.signature.args))
        triples = zip(meaning.operands, code.signature.args, code.arguments, strict=True)
        return meaning.emit(code.builder, *(as_pack(code, *triple) for triple in triples))

    # Numba counts the parameters of what types a call.
    typers = (lambda a: typed(a), lambda a, b: typed(a, b), lambda a, b, c: typed(a, b, c))
    type_callable(operation)(lambda _: typers[len(operands) - 1])
    _lower_with(lower, operation, LaneType, *[types.Any] * (len(operands) - 1))
    if len(operands) == 2:
        _lower_with(lower, operation, types.Number, LaneType)


def _lower_with(emit: Callable[[Emitter], Value], operation: object, *kinds: type[Type]) -> None:
    lower_builtin(operation, *kinds)(lambda *call: emit(Emitter(*call)))


def _compare(symbol: str) -> Emit:
    return lambda builder, a, b: builder.fcmp_ordered(symbol, a, b)


def _choose(symbol: str) -> Emit:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(symbol, a, b), a, b)


def _function(name: str) -> Emit:
    def emit(builder: ir.IRBuilder, *packs: Value) -> Value:
        kind = packs[0].type
        return call(builder, f"llvm.{name}.v{PACK}{kind.element.intrinsic_name}", kind, *packs)

    return emit


def _to_bits(builder: ir.IRBuilder, mask: Value) -> Value:
    return builder.zext(builder.bitcast(mask, ir.IntType(PACK)), INT64)


def define_arithmetic(pack: LaneType) -> None:
    """Teach Numba the arithmetic of a pack of floating-point numbers."""
    for name, emit in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
        for spelling in (name, f"i{name}"):
            define(getattr(operator, spelling), (pack, pack), pack, getattr(ir.IRBuilder, emit))
    for name, symbol in {"lt": "<", "le": "<=", "eq": "==", "ge": ">=", "gt": ">"}.items():
        define(getattr(operator, name), (pack, pack), _MASK, _compare(symbol))
    for smaller, larger in ((minimum, maximum), (min, max)):
        define(smaller, (pack, pack), pack, _choose("<"))
        define(larger, (pack, pack), pack, _choose(">"))
    functions = {"sqrt": (sqrt, np.sqrt), "floor": (floor, np.floor), "fabs": (abs, np.abs)}
    for name, spellings in functions.items():
        for function in spellings:
            define(function, (pack,), pack, _function(name))
    define(multiply_add, (pack, pack, pack), pack, _function("fma"))
    define(where, (_MASK, pack, pack), pack, ir.IRBuilder.select)


def _define_masks() -> None:
    for name, emit in {"and_": "and_", "iand": "and_", "or_": "or_", "ior": "or_"}.items():
        define(getattr(operator, name), (_MASK, _MASK), _MASK, getattr(ir.IRBuilder, emit))
    define(operator.invert, (_MASK,), _MASK, ir.IRBuilder.not_)
    define(lane_bits, (_MASK,), types.uint64, _to_bits)


def _entry_type(lanes: Type, index: Type) -> Type | None:
    if lanes not in (_TABLE, _LANE):
        return None
    return _PACK if lanes == _TABLE and isinstance(index, types.Integer) else float64


def _entry(code: Emitter) -> Value:
    """A pointer to what an index names: a table's row, or one lane of it."""
    (lanes, kind), (first, index) = code.signature.args[:2], code.arguments[:2]
    builder = code.builder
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


def _get(code: Emitter) -> Value:
    return code.builder.load(_entry(code), align=8)


def _set(code: Emitter) -> Value:
    lanes, index, given = code.signature.args
    builder, entry, value = code.builder, _entry(code), code.arguments[-1]
    if _entry_type(lanes, index) == _PACK:
        builder.store(as_pack(code, _PACK, given, value), entry, align=8).__class__ = _WholeStore
    else:
        builder.store(code.context.cast(builder, value, given, float64), entry)
    return code.context.get_dummy_value()


def _define_indexing() -> None:
    type_callable(operator.getitem)(lambda _: _entry_type)
    type_callable(operator.setitem)(lambda _: lambda t, i, v: _entry_type(t, i) and types.none)
    _lower_with(_get, operator.getitem, LaneType, types.Any)
    _lower_with(_set, operator.setitem, LaneType, types.Any, types.Any)


define_arithmetic(_PACK)
_define_masks()
_define_indexing()
