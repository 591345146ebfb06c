"""Packs of float32, and of the int32 *places* from which each lane gathers its own values.

They have the arithmetic and the masks of ``lanes``, in registers that hold twice as many.
"""

from __future__ import annotations

import operator
from typing import Any

from llvmlite import ir
from numba import types

from parablocks.worklets.intrinsics import INT32, INT64, intrinsic
from parablocks.worklets.lanes import PACK, LaneType, as_pack, define, define_arithmetic

Singles = Any
Places = Any

_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), PACK), ir.VectorType(INT32, PACK)
_SINGLES = LaneType("singles", _FLOATS, types.float32)
_PLACES = LaneType("places", _INTEGERS, types.int32)


def truncated(values: Singles) -> Places:
    """Without the fractions. The values must be numbers that int32 can hold."""
    return values.astype("i4")


def converted(places: Places) -> Singles:
    return places.astype("f4")


@intrinsic
def singles_of(typing: Any, number: Any) -> Any:
    """``number`` in every lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return as_pack(context, builder, _SINGLES, number, arguments[0])

    return _SINGLES(number), build


@intrinsic
def load(typing: Any, pointer: Any, start: Any) -> Any:
    """The float32 from ``start`` on."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pack_at(builder, *arguments), align=4)

    return _SINGLES(pointer, types.int64), build


@intrinsic
def store(typing: Any, pointer: Any, start: Any, values: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _pack_at(builder, *arguments[:2]), align=4)

    return types.void(pointer, types.int64, _SINGLES), build


@intrinsic
def gather(typing: Any, pointer: Any, shift: Any, places: Any) -> Any:
    """For each lane, the float32 at its place plus ``shift``. Every lane's must exist."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _gathered(builder, ir.FloatType(), *arguments)

    return _SINGLES(pointer, types.int64, _PLACES), build


@intrinsic
def gather_pairs(typing: Any, pointer: Any, shift: Any, places: Any) -> Any:
    """That, and the one after it, for little more than the price of one."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words = _gathered(builder, ir.DoubleType(), *arguments)
        both = builder.bitcast(words, ir.VectorType(ir.FloatType(), 2 * PACK))
        lanes = (_INTEGERS(list(range(first, 2 * PACK, 2))) for first in (0, 1))
        halves = [builder.shuffle_vector(both, both, chosen) for chosen in lanes]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(_SINGLES, 2)(pointer, types.int64, _PLACES), build


def _pack_at(builder: Any, pointer: Any, start: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [start]), _FLOATS.as_pointer())


def _gathered(builder: Any, number: Any, pointer: Any, shift: Any, places: Any) -> Any:
    """By a load for each lane, which every processor can do."""
    first, found = builder.gep(pointer, [shift]), ir.VectorType(number, PACK)(ir.Undefined)
    for lane in map(INT32, range(PACK)):
        address = builder.gep(first, [builder.zext(builder.extract_element(places, lane), INT64)])
        value = builder.load(builder.bitcast(address, number.as_pointer()), align=4)
        found = builder.insert_element(found, value, lane)
    return found


def _define_places() -> None:
    for name, emit in {"add": "add", "mul": "mul", "rshift": "ashr", "and_": "and_"}.items():
        define(getattr(operator, name), (_PLACES, _PLACES), _PLACES, getattr(ir.IRBuilder, emit))
    define(truncated, (_SINGLES,), _PLACES, lambda builder, a: builder.fptosi(a, _INTEGERS))
    define(converted, (_PLACES,), _SINGLES, lambda builder, a: builder.sitofp(a, _FLOATS))


define_arithmetic(_SINGLES)
_define_places()
