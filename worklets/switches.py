"""Compiling a kernel without the branches that a run will not take.

A kernel reads its options from a record, as in ``if rules.on_surface``. ``fixed`` gives a view of
the record whose *type* holds the values of some fields. Numba compiles a kernel anew for that type,
and drops the dead branches first. So it compiles in less time, and runs without testing them.
"""

from __future__ import annotations

from functools import cache

import numpy as np
from numba.core import ir, ir_utils, rewrites, types
from numba.core.compiler import StateDict

from parablocks.base.types import DType


def fixed(record: np.void, **switches: bool) -> np.void:
    """A view of ``record`` in which ``switches`` are constants, for a CPU kernel's argument."""
    view: np.void = record.view(_with_constants(record.dtype, tuple(switches.items())))
    return view


@cache
def _with_constants(dtype: DType, switches: tuple[tuple[str, bool], ...]) -> DType:
    """The constants are in the names of their fields, so no kernel can read those by mistake."""
    renamed = {name: _name_of(name, value) for name, value in switches}
    fields = [(renamed.get(name, name), dtype[name]) for name in dtype.names or ()]
    return np.dtype(fields, align=dtype.isalignedstruct)


def _name_of(field: str, value: bool) -> str:
    return f"{field} is {bool(value)}"


@rewrites.register_rewrite("before-inference")
class _PutInConstants(rewrites.Rewrite):  # type: ignore[misc]
    """Replaces each reading of a fixed field of an argument by its value."""

    def __init__(self, state: StateDict) -> None:
        super().__init__(state)
        kinds = enumerate(state.args)
        self._fields = {n: kind.fields for n, kind in kinds if isinstance(kind, types.Record)}

    def match(self, function: ir.FunctionIR, block: ir.Block, *_: object) -> bool:
        self._block, self._found = block, []
        for statement in block.find_insts(ir.Assign) if self._fields else ():
            if isinstance(read := statement.value, ir.Expr) and read.op == "getattr":
                source = ir_utils.guard(ir_utils.get_definition, function, read.value)
                fields = self._fields.get(source.index, ()) if isinstance(source, ir.Arg) else ()
                values = (value for value in (False, True) if _name_of(read.attr, value) in fields)
                self._found += [(statement, value) for value in values]
        return bool(self._found)

    def apply(self) -> ir.Block:
        for statement, value in self._found:
            statement.value = ir.Const(value, statement.loc)
        return self._block
