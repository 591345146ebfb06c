"""How kernels are compiled.

Kernels never allocate, which lets them run without reference counts or the GIL. They are compiled
without fast-math, so a result does not depend on which lane, thread or processor computes it.

The same code serves a GPU: Numba compiles a helper again for whichever device's kernel calls it.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TypeVar, cast

import numba
from numba.core import event
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.registry import CPUDispatcher
from numba.core.types import Type, unliteral
from numba.extending import is_jitted, overload

from parablocks.perf import progress
from parablocks.worklets.kernel_cache import KernelCache, cache_folder

F = TypeVar("F", bound=Callable[..., object])

_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """Compile ``function`` when it is first called, and keep the result on disk."""
    return _cached(function, _OPTIONS)


def callback(function: F) -> F:
    """Mark a function that kernels call by its ``address_of``, and so need not be compiled with."""
    options = _OPTIONS | {"no_cfunc_wrapper": False, "no_cpython_wrapper": True}
    return _cached(function, options)


def address_of(function: Callable[..., object], argument_types: tuple[Type, ...]) -> int:
    """The address at which a ``callback`` takes these arguments, as a C function does."""
    compiled = cast(CPUDispatcher, function)
    compiled.compile(argument_types)
    result = compiled.overloads[argument_types]
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_cfunc_wrapper_name))


def _cached(function: F, options: Mapping[str, object]) -> F:
    compiled = numba.njit(**options)(function)
    if is_jitted(compiled) and (folder := cache_folder()):  # NUMBA_DISABLE_JIT leaves it as it is
        KernelCache(compiled, folder).install()
    return cast(F, compiled)


def inline(function: F) -> F:
    """Mark a helper that is compiled into the kernels that call it."""
    return _helper(function, forceinline=True)


def subroutine(function: F) -> F:
    """Mark a helper that is too large to be copied to each place that calls it."""
    return _helper(function, forceinline=False)  # or it would follow an inlined caller


def by_type(helpers: Mapping[type, Callable[..., int]]) -> Callable[..., int]:
    """One helper that stands for several. The class of its first argument, which is a named tuple,
    chooses among them when a kernel is compiled."""

    def chosen(first: object, *others: object) -> int:
        return helpers[type(first)](first, *others)

    def source_for(first: Type, *_: Type) -> object:
        return cast(CPUDispatcher, helpers[first.instance_class]).py_func

    overload(chosen, strict=False, jit_options=_OPTIONS | {"forceinline": True})(source_for)
    vars(chosen)["helpers"] = tuple(helpers.values())  # for the fingerprint
    return chosen


def as_helper(compiled: F) -> F:
    """The code of a kernel as a helper, for a GPU's thread to call."""
    return inline(cast(CPUDispatcher, compiled).py_func)  # type: ignore[no-any-return]


def _helper(function: F, **options: bool) -> F:
    settings = {"nopython": True, "no_cpython_wrapper": True, **_OPTIONS, **options}
    return cast(F, _Helper(function, {}, settings, pipeline_class=_HelperCompiler))


class _HelperLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Stops short of machine code, since a kernel links in its own copy of a helper's IR."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _HelperCompiler(Compiler):  # type: ignore[misc]
    """Compiles into a ``_HelperLibrary``."""

    def compile_extra(self, function: Callable[..., object]) -> CompileResult:
        state = self.state
        state.flags.no_compile = True
        state.library = _HelperLibrary(state.targetctx.codegen(), function.__qualname__)
        result = super().compile_extra(function)
        result.library.finalize()
        key = partial(function)  # by which callers find it, in place of the address of its code
        state.targetctx.insert_user_function(key, result.fndesc, [result.library])
        return result._replace(entry_point=key)


class _Helper(CPUDispatcher):  # type: ignore[misc]
    """Only kernels can call it compiled. Python, as in the CUDA simulator, runs its source."""

    def __call__(self, *arguments: object) -> object:
        return self.py_func(*arguments)

    def get_call_template(self, kinds: Sequence[Type], named: Mapping[str, Type]) -> object:
        """Compile once for all constant arguments of one type, and not for each value."""
        return super().get_call_template(tuple(map(unliteral, kinds)), named)

    def add_overload(self, result: CompileResult) -> None:
        if not self.targetoptions["forceinline"]:  # or LLVM would copy it all the same
            function = result.library.get_function(result.fndesc.llvm_func_name)
            function.add_function_attribute("noinline")
        self.overloads[tuple(result.signature.args)] = result


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the pause when a kernel is not in the cache."""

    has_told = False

    def on_start(self, compiling: event.Event) -> None:
        if not compiling.data["dispatcher"].py_func.__module__.startswith("parablocks."):
            return
        progress.report(text="Compiling kernels")
        # ParaView shows sys.stderr as an error, and this is none.
        if not self.has_told and sys.__stderr__:
            self.has_told = True
            sys.__stderr__.write(
                "Parablocks is compiling kernels for first use; 'parablocks warm' does it ahead.\n"
            )
            sys.__stderr__.flush()

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
