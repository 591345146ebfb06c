"""Teaching Numba the operations that its Python cannot express.

An *instruction* is written in LLVM's terms, and only the CPU has it. A *primitive* is one that a
GPU has too. It is a plain Python function, whose body gives its meaning and is what Numba's CUDA
simulator runs. A GPU compiles that body too, unless the primitive has machine code for it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, Literal, NamedTuple, TypeVar

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing.templates import Signature, infer_global, make_intrinsic_template

F = TypeVar("F", bound=Callable[..., object])

Emit = Callable[..., "ir.Value | None"]  # takes an Emitter, and the value of each argument
SignatureRule = Callable[..., "Signature | None"]  # takes Numba's types, and may decline them
Target = Literal["cpu", "cuda", "generic"]  # "generic" is both devices

INT32 = ir.IntType(32)
INT64 = ir.IntType(64)


class Emitter(NamedTuple):
    """Writes the machine code of one call."""

    context: BaseContext
    builder: ir.IRBuilder
    signature: Signature
    arguments: Sequence[ir.Value]

    def data_of(self, array: ir.Value) -> ir.Value:
        """A pointer to the first element of ``array``, which is the call's first argument."""
        kind = self.signature.args[0]
        return self.context.make_array(kind)(self.context, self.builder, array).data

    def address(self, pointer: ir.Value, index: ir.Value, kind: ir.Type) -> ir.Value:
        """The address of ``pointer[index]``, as a pointer to ``kind``."""
        return self.builder.bitcast(self.builder.gep(pointer, [index]), kind.as_pointer())

    def load_as(self, pointer: ir.Value, start: ir.Value, floats: ir.VectorType) -> ir.Value:
        """The values from ``pointer[start]`` on, as ``floats``. They have the type of those of the
        call's first argument."""
        builder, dtype = self.builder, self.signature.args[0].dtype
        vector = ir.VectorType(pointer.type.pointee, floats.count)
        loaded = builder.load(self.address(pointer, start, vector), align=1)
        if isinstance(dtype, types.Integer):
            return (builder.sitofp if dtype.signed else builder.uitofp)(loaded, floats)
        return loaded if vector == floats else builder.fpext(loaded, floats)

    def call(self, name: str, *arguments: ir.Value, result: ir.Type | None = None) -> ir.Value:
        """Call one of LLVM's own functions. By default it returns its first argument's type."""
        kind = ir.FunctionType(result or arguments[0].type, [value.type for value in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, kind, f"llvm.{name}")
        return self.builder.call(function, arguments)

    def result(self, members: Sequence[ir.Value]) -> ir.Value:
        """The tuple that the call returns."""
        return self.context.make_tuple(self.builder, self.signature.return_type, members)


def compiles(
    function: Callable[..., object], signature_for: SignatureRule, target: Target = "cpu"
) -> Callable[[Emit], Emit]:
    """Mark what emits the machine code for a call of ``function``."""

    def register(emit: Emit) -> Emit:
        @wraps(emit)  # Numba reads the names of the parameters
        def define(_: object, *kinds: types.Type) -> tuple[Signature, Emit] | None:
            if (signature := signature_for(*kinds)) is None:
                return None
            return signature, lambda *call: emit(Emitter(*call), *call[-1])

        options = {"target": target}
        template = make_intrinsic_template(function, define, function.__name__, kwargs=options)
        infer_global(function, types.Function(template))
        return emit

    return register


def instruction(signature_for: SignatureRule) -> Callable[[Emit], Callable[..., Any]]:
    """Mark an emitter that the CPU's kernels call by its own name, without the first argument."""
    return lambda emit: compiles(emit, signature_for)(emit)


def portable(function: F) -> F:
    """Mark a primitive whose Python body is what a GPU compiles."""
    extending.overload(function, target="cuda", strict=False)(lambda *_: function)
    return function


def primitive(signature_for: SignatureRule, emit: Emit, target: Target = "cpu") -> Callable[[F], F]:
    """Mark a primitive whose machine code on ``target`` comes from ``emit``."""

    def register(function: F) -> F:
        compiles(function, signature_for, target)(emit)
        return portable(function) if target == "cpu" else function

    return register


def splat(builder: ir.IRBuilder, scalar: ir.Value, width: int) -> ir.Value:
    """A vector of ``width`` copies of ``scalar``."""
    empty = ir.VectorType(scalar.type, width)(ir.Undefined)
    first = builder.insert_element(empty, scalar, INT32(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(INT32, width)(None))


def shuffle(builder: ir.IRBuilder, one: ir.Value, other: ir.Value, picks: list[int]) -> ir.Value:
    """The elements numbered ``picks`` among those of the two vectors."""
    return builder.shuffle_vector(one, other, ir.VectorType(INT32, len(picks))(picks))
