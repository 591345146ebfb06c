"""Packs of float32, and of the int32 *places* from which each lane gathers its own values.

They have the arithmetic and the masks of ``lanes``, in registers that hold twice as many. Only the
CPU has them.
"""

from __future__ import annotations

import operator
from typing import TypeAlias

from llvmlite import ir
from numba.core.types import UniTuple, float32, int32, int64, void

from parablocks.worklets import lanes
from parablocks.worklets.codegen import INT32, INT64, Emitter, instruction, shuffle
from parablocks.worklets.lanes import PACK, LaneType, as_pack, builder_method, define

Singles: TypeAlias = float  # a float in each lane
Places: TypeAlias = int  # an int in each lane

_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), PACK), ir.VectorType(INT32, PACK)
_SINGLES = LaneType("singles", _FLOATS, float32)
_PLACES = LaneType("places", _INTEGERS, int32)


def truncated(values: Singles) -> Places:
    """``values`` without their fractions. They must be numbers that int32 can hold."""
    return int(values)


def converted(places: Places) -> Singles:
    return float(places)


@instruction(lambda number: _SINGLES(number))
def singles_of(code: Emitter, number: ir.Value) -> ir.Value:
    """``number`` in every lane."""
    return as_pack(code, _SINGLES, code.signature.args[0], number)


@instruction(lambda pointer, _: _SINGLES(pointer, int64))
def load(code: Emitter, pointer: ir.Value, start: ir.Value) -> ir.Value:
    """The pack of float32 from ``start`` on."""
    return code.builder.load(code.address(pointer, start, _FLOATS), align=4)


@instruction(lambda pointer, *_: void(pointer, int64, _SINGLES))
def store(code: Emitter, pointer: ir.Value, start: ir.Value, values: ir.Value) -> None:
    code.builder.store(values, code.address(pointer, start, _FLOATS), align=4)


@instruction(lambda pointer, *_: _SINGLES(pointer, int64, _PLACES))
def gather(code: Emitter, pointer: ir.Value, shift: ir.Value, places: ir.Value) -> ir.Value:
    """For each lane, the float32 at its place plus ``shift``. Every lane's must exist."""
    return _gathered(code, ir.FloatType())


@instruction(lambda pointer, *_: UniTuple(_SINGLES, 2)(pointer, int64, _PLACES))
def gather_pairs(code: Emitter, pointer: ir.Value, shift: ir.Value, places: ir.Value) -> ir.Value:
    """What ``gather`` gives at ``shift`` and at ``shift + 1``, for about the price of one."""
    words = _gathered(code, ir.DoubleType())
    both = code.builder.bitcast(words, ir.VectorType(ir.FloatType(), 2 * PACK))
    halves = (list(range(first, 2 * PACK, 2)) for first in (0, 1))
    return code.result([shuffle(code.builder, both, both, picks) for picks in halves])


def _gathered(code: Emitter, number: ir.Type) -> ir.Value:
    """Gather with a load for each lane, which every processor can do."""
    builder, (pointer, shift, places) = code.builder, code.arguments
    first, found = builder.gep(pointer, [shift]), ir.VectorType(number, PACK)(ir.Undefined)
    for lane in map(INT32, range(PACK)):
        place = builder.zext(builder.extract_element(places, lane), INT64)
        value = builder.load(code.address(first, place, number), align=4)
        found = builder.insert_element(found, value, lane)
    return found


lanes.define_arithmetic(_SINGLES)
for _name, _method in {"add": "add", "mul": "mul", "rshift": "ashr", "and_": "and_"}.items():
    define(getattr(operator, _name), (_PLACES, _PLACES), _PLACES, builder_method(_method))
define(truncated, (_SINGLES,), _PLACES, lambda code, a: code.builder.fptosi(a, _INTEGERS))
define(converted, (_PLACES,), _SINGLES, lambda code, a: code.builder.sitofp(a, _FLOATS))
