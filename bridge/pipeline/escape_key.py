"""Aborting with the Esc key, for the ParaView versions whose abort button does not reach filters.

While a filter runs, the GUI reads no input, so the key's state is asked of the X server itself.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import byref, c_int, c_ulong, c_void_p

_ESCAPE = 0xFF1B


@contextmanager
def watched() -> Iterator[Callable[[], bool] | None]:
    """A test for "Esc is down in the window that has the focus now"; ``None`` without X11."""
    try:
        x11 = ctypes.CDLL("libX11.so.6")
    except OSError:
        yield None
        return
    x11.XOpenDisplay.restype, x11.XKeysymToKeycode.restype = c_void_p, ctypes.c_ubyte
    display = c_void_p(x11.XOpenDisplay(None))
    if not display:
        yield None
        return

    def focus() -> int:
        window = c_ulong()
        x11.XGetInputFocus(display, byref(window), byref(c_int()))
        return window.value

    def is_down() -> bool:
        keys = ctypes.create_string_buffer(32)
        x11.XQueryKeymap(display, keys)
        return bool(keys.raw[key // 8] >> key % 8 & 1) and focus() == own_window

    key, own_window = x11.XKeysymToKeycode(display, c_ulong(_ESCAPE)), focus()
    try:
        yield is_down
    finally:
        x11.XCloseDisplay(display)
