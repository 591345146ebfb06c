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
from collections.abc import Callable
from fractions import Fraction
from typing import Any, Protocol, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.types import Type, float64, int64
from numba.core.typing.templates import Signature
from numba.extending import models, register_model

from parablocks.base.types import Floats
from parablocks.worklets.codegen import (
    INT64,
    Emit,
    Emitter,
    compiles,
    instruction,
    portable,
    primitive,
    splat,
)

WIDTH = 32
PACK = 16

Pack: TypeAlias = float  # a float in each lane
Mask: TypeAlias = int  # a bool in each lane
Operation = Callable[..., object]


class Table(Protocol):
    """``t[row]`` is a pack. On the CPU, ``t[row, lane]`` means ``one_lane(t, lane)[row]``."""

    def __getitem__(self, index: int | tuple[int, int], /) -> Pack: ...
    def __setitem__(self, index: int | tuple[int, int], value: Pack, /) -> None: ...


def new_table(rows: int) -> Floats:
    """Zeros for the CPU's ``table``."""
    return aligned_zeros(rows, WIDTH)


def aligned_zeros(rows: int, width: int) -> Floats:
    """An array that begins where a cache line does."""
    room = np.zeros(rows * width + 8)
    skip = -room.__array_interface__["data"][0] % 64 // 8
    return room[skip : skip + rows * width].reshape(rows, width)


@primitive(lambda storage: TABLE(storage), Emitter.data_of)
def table(storage: Floats) -> Table:
    """The table over an array from ``new_table``, or on a GPU over one number for each row."""
    return storage


@primitive(lambda _: int64(TABLE), lambda code, lanes: INT64(WIDTH))
def lane_count(lanes: Table) -> int:
    return 1


@primitive(lambda t, _: TABLE(t, int64), lambda code, t, lane: code.builder.gep(t, [lane]))
def from_lane(lanes: Table, first: int) -> Table:
    """The table whose lane 0 is lane ``first`` of ``lanes``."""
    return lanes


@primitive(lambda t, _: _LANE(t, int64), lambda code, t, lane: code.builder.gep(t, [lane]))
def one_lane(lanes: Table, lane: int) -> Table:
    """The table of ``lane`` alone, whose rows are numbers."""
    return lanes


@instruction(lambda lanes, _: types.CPointer(float64)(TABLE, int64))
def rows_from(code: Emitter, lanes: ir.Value, row: ir.Value) -> ir.Value:
    """The memory of a table on the CPU from ``row`` on, as a plain pointer."""
    return code.builder.gep(lanes, [code.builder.mul(row, INT64(WIDTH))])


@instruction(lambda pointer: TABLE(pointer))
def table_at(code: Emitter, pointer: ir.Value) -> ir.Value:
    """The table whose rows begin at a plain ``pointer``."""
    return pointer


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


@primitive(
    lambda x: x(x) if x == float64 else None, lambda code, x: code.call("floor.f64", x), "generic"
)
def floor(x: Pack) -> Pack:
    return np.float64(np.floor(x))


@primitive(
    lambda *_: float64(float64, float64, float64),
    lambda code, a, b, c: code.call("fma.f64", a, b, c),
    "cuda",
)
def multiply_add(a: Pack, b: Pack, c: Pack) -> Pack:
    """``a * b + c``, rounded once on every processor."""
    rounded_twice = np.float64(a) * np.float64(b) + np.float64(c)
    if not np.isfinite(rounded_twice):
        return rounded_twice
    exact = Fraction(float(a)) * Fraction(float(b)) + Fraction(float(c))
    return np.float64(exact) if exact else rounded_twice  # which has the right sign of 0


class LaneType(Type):  # type: ignore[misc]
    """Numba's type for a pack, a mask or a table. A plain ``number`` may stand for a pack."""

    def __init__(self, name: str, machine_type: ir.Type, number: Type | None = None) -> None:
        super().__init__(name)
        self.number = number
        _MACHINE_TYPES[name] = machine_type

    def accepts(self, kind: Type) -> bool:
        return kind == self or (self.number is not None and isinstance(kind, types.Number))


_MACHINE_TYPES: dict[str, ir.Type] = {}
_DOUBLES = ir.VectorType(ir.DoubleType(), PACK)
PACK_TYPE: LaneType = LaneType("pack", _DOUBLES, float64)
MASK_TYPE: LaneType = LaneType("mask", ir.VectorType(ir.IntType(1), PACK))
TABLE: LaneType = LaneType("table", ir.DoubleType().as_pointer())
_LANE: LaneType = LaneType("lane", ir.DoubleType().as_pointer())
register_model(LaneType)(
    lambda dmm, kind: models.PrimitiveModel(dmm, kind, _MACHINE_TYPES[kind.name])
)


def as_pack(code: Emitter, wanted: LaneType, kind: Type, value: ir.Value) -> ir.Value:
    """``value`` as the pack ``wanted``, if its type ``kind`` is that of a plain number."""
    if isinstance(kind, LaneType):
        return value
    width = _MACHINE_TYPES[wanted.name].count
    return splat(code.builder, code.context.cast(code.builder, value, kind, wanted.number), width)


def define(operation: Operation, operands: tuple[LaneType, ...], result: Type, emit: Emit) -> None:
    """Teach Numba ``operation`` on ``operands``, of which all but one may be plain numbers."""

    def signature_for(*given: Type) -> Signature | None:
        if len(given) != len(operands) or not any(isinstance(kind, LaneType) for kind in given):
            return None
        return result(*given) if all(map(LaneType.accepts, operands, given)) else None

    def lower(code: Emitter) -> ir.Value:
        triples = zip(operands, code.signature.args, code.arguments, strict=True)
        return emit(code, *(as_pack(code, *triple) for triple in triples))

    # Numba counts an emitter's parameters.
    emitters = lambda e, a: lower(e), lambda e, a, b: lower(e), lambda e, a, b, c: lower(e)
    compiles(operation, signature_for, "generic")(emitters[len(operands) - 1])


def builder_method(name: str) -> Emit:
    return lambda code, *operands: getattr(code.builder, name)(*operands)


def _compare(symbol: str) -> Emit:
    return lambda code, a, b: code.builder.fcmp_ordered(symbol, a, b)


def choose(symbol: str) -> Emit:
    return lambda code, a, b: code.builder.select(code.builder.fcmp_ordered(symbol, a, b), a, b)


def llvm_function(name: str) -> Emit:
    def emit(code: Emitter, first: ir.Value, *others: ir.Value) -> ir.Value:
        kind = f"v{first.type.count}{first.type.element.intrinsic_name}"
        return code.call(f"{name}.{kind}", first, *others)

    return emit


def _to_bits(code: Emitter, mask: ir.Value) -> ir.Value:
    return code.builder.zext(code.builder.bitcast(mask, ir.IntType(PACK)), INT64)


def define_arithmetic(pack: LaneType) -> None:
    """Teach Numba the arithmetic of a pack of floating-point numbers."""
    for name, method in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
        for spelling in (name, f"i{name}"):
            define(getattr(operator, spelling), (pack, pack), pack, builder_method(method))
    for name, symbol in {"lt": "<", "le": "<=", "eq": "==", "ge": ">=", "gt": ">"}.items():
        define(getattr(operator, name), (pack, pack), MASK_TYPE, _compare(symbol))
    for smaller, larger in ((minimum, maximum), (min, max)):
        define(smaller, (pack, pack), pack, choose("<"))
        define(larger, (pack, pack), pack, choose(">"))
    for function in (sqrt, np.sqrt, floor, np.floor):
        define(function, (pack,), pack, llvm_function(function.__name__))
    define(abs, (pack,), pack, llvm_function("fabs"))
    define(np.abs, (pack,), pack, llvm_function("fabs"))
    define(multiply_add, (pack, pack, pack), pack, llvm_function("fma"))
    define(where, (MASK_TYPE, pack, pack), pack, builder_method("select"))


define_arithmetic(PACK_TYPE)
for _name, _method in {"and_": "and_", "iand": "and_", "or_": "or_", "ior": "or_"}.items():
    define(getattr(operator, _name), (MASK_TYPE, MASK_TYPE), MASK_TYPE, builder_method(_method))
define(operator.invert, (MASK_TYPE,), MASK_TYPE, builder_method("not_"))
define(lane_bits, (MASK_TYPE,), types.uint64, _to_bits)


def _reading(lanes: Type, index: Type) -> Signature | None:
    if lanes not in (TABLE, _LANE):
        return None
    entry = PACK_TYPE if lanes == TABLE and isinstance(index, types.Integer) else float64
    return entry(lanes, index)


def _entry(code: Emitter) -> ir.Value:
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


@primitive(
    lambda pointer, _: PACK_TYPE(pointer, int64),
    lambda code, pointer, at: code.builder.load(code.address(pointer, at, _DOUBLES), align=8),
)
def load_pack(values: Any, start: int) -> Pack:
    """The float64 from ``start`` on, one in each lane."""
    return np.float64(values[start])


def _store_pack(code: Emitter, values: ir.Value, start: ir.Value, pack: ir.Value) -> None:
    code.builder.store(pack, code.address(values, start, _DOUBLES), align=8)


@primitive(lambda pointer, *_: types.none(pointer, int64, PACK_TYPE), _store_pack)
def store_pack(values: Any, start: int, pack: Pack) -> None:
    values[start] = pack


@compiles(operator.getitem, _reading, "generic")
def _get(code: Emitter, lanes: ir.Value, index: ir.Value) -> ir.Value:
    return code.builder.load(_entry(code), align=8)


@compiles(operator.setitem, lambda t, i, v: _reading(t, i) and types.none(t, i, v), "generic")
def _set(code: Emitter, lanes: ir.Value, index: ir.Value, value: ir.Value) -> None:
    builder, entry, given = code.builder, _entry(code), code.signature.args[2]
    if entry.type.pointee == _DOUBLES:
        builder.store(
            as_pack(code, PACK_TYPE, given, value), entry, align=8
        ).__class__ = _WholeStore
    else:
        builder.store(code.context.cast(builder, value, given, float64), entry)
