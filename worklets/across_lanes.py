"""Packs of an array's consecutive values, and reductions across their lanes, on the CPU."""

from __future__ import annotations

from llvmlite import ir
from numba.core.types import float64, int64, uint64

from parablocks.worklets.codegen import INT32, Emit, Emitter, instruction, shuffle
from parablocks.worklets.lanes import MASK_TYPE, PACK, PACK_TYPE, as_pack, builder_method, choose


@instruction(lambda number: PACK_TYPE(number))
def pack_of(code: Emitter, number: ir.Value) -> ir.Value:
    """``number`` in every lane."""
    return as_pack(code, PACK_TYPE, code.signature.args[0], number)


@instruction(lambda pointer, _: PACK_TYPE(pointer, int64))
def pack_from(code: Emitter, pointer: ir.Value, start: ir.Value) -> ir.Value:
    """The pack of the numbers from ``pointer[start]`` on, as float64."""
    return code.load_as(pointer, start, ir.VectorType(ir.DoubleType(), PACK))


@instruction(lambda _: MASK_TYPE(uint64))
def mask_of(code: Emitter, word: ir.Value) -> ir.Value:
    """The mask of the lanes whose bits are set."""
    bits = code.builder.trunc(word, ir.IntType(PACK))
    return code.builder.bitcast(bits, ir.VectorType(ir.IntType(1), PACK))


@instruction(lambda _: float64(PACK_TYPE))
def sum_of(code: Emitter, pack: ir.Value) -> ir.Value:
    return _reduced(code, pack, builder_method("fadd"))


@instruction(lambda _: float64(PACK_TYPE))
def least_of(code: Emitter, pack: ir.Value) -> ir.Value:
    return _reduced(code, pack, choose("<"))


@instruction(lambda _: float64(PACK_TYPE))
def greatest_of(code: Emitter, pack: ir.Value) -> ir.Value:
    return _reduced(code, pack, choose(">"))


def _reduced(code: Emitter, pack: ir.Value, combine: Emit) -> ir.Value:
    """Combine the two halves, until one lane is left."""
    while (half := pack.type.count // 2) > 0:
        halves = (shuffle(code.builder, pack, pack, list(range(n, n + half))) for n in (0, half))
        pack = combine(code, *halves)
    return code.builder.extract_element(pack, INT32(0))
