"""The bridge to a PerfStubs tool, such as TAU, that is loaded in this process."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from ctypes import c_char_p, c_double, c_void_p
from functools import cache

from parablocks.base import linux


class Tool:
    """A tool's functions. All but ``ps_tool_initialize`` may be absent, and then do nothing."""

    def __init__(self, process: ctypes.CDLL) -> None:
        self._process = process
        self._function("initialize")()
        self.start = self._function("timer_start", c_void_p)
        self.stop = self._function("timer_stop", c_void_p)
        self.sample = self._function("sample_counter", c_void_p, c_double)
        self.register_thread = self._function("register_thread")
        self.timer = self._handles("timer_create")
        self.counter = self._handles("create_counter")

    def finalize(self) -> None:
        """A simulation that embeds Python goes on after it, and ends the tool itself."""
        if linux.program_name().startswith(("python", "pv", "paraview")):
            self._function("finalize")()

    def _handles(self, name: str) -> Callable[[str], int | None]:
        create, names = self._function(name, c_char_p, result=c_void_p), []

        @cache
        def handle(text: str) -> int | None:
            names.append(text.encode(errors="replace"))  # a tool may keep the pointer
            return create(names[-1])

        return handle

    def _function(
        self, name: str, *arguments: type, result: type | None = None
    ) -> Callable[..., int | None]:
        if not hasattr(self._process, f"ps_tool_{name}"):
            return lambda *_: None
        return ctypes.CFUNCTYPE(result, *arguments)((f"ps_tool_{name}", self._process))


def find_tool() -> Tool | None:
    process = ctypes.CDLL(None)
    return Tool(process) if hasattr(process, "ps_tool_initialize") else None
