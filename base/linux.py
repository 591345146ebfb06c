"""Every call that only Linux or its C library has.

All of them are optional. Where one is missing, the function does nothing, or says that it does not
know, and its docstring tells what is lost.
"""

from __future__ import annotations

import ctypes
import mmap
import os
import re
import resource
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from ctypes import byref, c_int, c_ulong, c_void_p
from functools import cache
from pathlib import Path

IS_LINUX = sys.platform == "linux"
HUGE_PAGE = 2**21  # bytes

_PROC = Path("/proc")

# For each version of control groups: the mount point, and the files of limit and use.
_CONTROL_GROUPS = {
    "": ("/sys/fs/cgroup", "memory.max", "anon"),
    "memory": ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss"),
}

_M_MMAP_THRESHOLD, _M_TRIM_THRESHOLD = -3, -1  # glibc's names for two settings of malloc
_OWN_PAGES_FROM = 2**17  # bytes
_LINE_BUFFERED = 1  # _IOLBF, for setvbuf
_ESCAPE = 0xFF1B  # X11's symbol for the key


@cache
def program_name() -> str:
    """The running program, without a version: "pvbatch", "paraview" or "python".

    Elsewhere it is the name that Python reports, which may not be that of a program that embeds it.
    """
    program = _PROC / "self/exe" if IS_LINUX else Path(sys.executable)
    return re.split("[^a-z]", program.resolve().name)[0]


def loaded_libraries() -> str:
    """A text that has the path of each shared library in this process; elsewhere it is empty."""
    return _read(_PROC / "self/maps")


@contextmanager
def own_libraries_first() -> Iterator[None]:
    """A compiled module that is imported in the block prefers its libraries to the program's.

    Elsewhere each library names the one that it takes a function from, so there is no need.
    """
    flags = sys.getdlopenflags()
    sys.setdlopenflags(flags | getattr(os, "RTLD_DEEPBIND", 0))
    try:
        yield
    finally:
        sys.setdlopenflags(flags)


def children_with(parent: int, variable: str) -> Iterator[int]:
    """The child processes of ``parent`` that have an environment variable; elsewhere none."""
    with suppress(OSError):  # some have ended already
        for listing in (_PROC / f"{parent}/task").glob("*/children") if IS_LINUX else ():
            for child in listing.read_text().split():
                if f"\0{variable}=".encode() in (_PROC / child / "environ").read_bytes():
                    yield int(child)


def command_line(process: int) -> str:
    """The program and the arguments of a process, as one text; elsewhere it is empty."""
    return _read(_PROC / f"{process}/cmdline")


def reads_from_terminal(process: int) -> bool:
    """Whether the standard input of a process is a terminal; elsewhere that is not known."""
    with suppress(OSError):
        return IS_LINUX and (_PROC / f"{process}/fd/0").readlink().is_relative_to("/dev/pts")
    return False


def allowed_cores(process: int = 0) -> set[int]:
    """The cores on which a process may run, by default this one; elsewhere all of them."""
    return os.sched_getaffinity(process) if IS_LINUX else set(range(os.cpu_count() or 1))


def path_of_descriptor(descriptor: int) -> str:
    """A name by which an open file can be opened again."""
    return f"{_PROC}/self/fd/{descriptor}" if IS_LINUX else f"/dev/fd/{descriptor}"


def start_writing_to_disk(descriptor: int, offset: int, size: int) -> None:
    """Let the disk begin on bytes that were just written. Elsewhere fsync does all of it."""
    if IS_LINUX:
        os.posix_fadvise(descriptor, offset, size, os.POSIX_FADV_DONTNEED)


def load_into_page_cache(path: Path, offset: int, size: int) -> None:
    """Read bytes from the disk without copying them anywhere. Elsewhere they are read when used.

    Unlike ``posix_fadvise``, this waits, and fills the cache with large pages, which cost less.
    """
    if IS_LINUX:
        # Whoever reads the bytes will meet any error, and report it.
        with suppress(OSError), path.open("rb") as file, Path(os.devnull).open("wb") as nowhere:
            os.sendfile(nowhere.fileno(), file.fileno(), offset, size)


def exit_finally_with(status: int) -> None:
    """Replace the exit status that the program will give. Elsewhere the program's own stays."""
    if IS_LINUX:
        # C's exit handlers run last first, and only after Python and MPI have been shut down.
        at_exit = _libc()["__cxa_atexit"]
        at_exit(_libc()["_exit"], c_void_p(status), None)
        at_exit(_libc()["fflush"], None, None)


def flush_output_by_line() -> None:
    """Have C write each line of the standard output at once. Elsewhere a pipe gets it in blocks."""
    if IS_LINUX:
        stream = c_void_p.in_dll(_libc(), "stdout")
        _libc().fflush(stream)
        _libc().setvbuf(stream, None, _LINE_BUFFERED, c_ulong(0))


def memory_in_use(limit: int) -> int:
    """The bytes that count against ``RLIMIT_AS`` or ``RLIMIT_DATA``; 0 if that is unknown."""
    entry = "VmSize" if limit == resource.RLIMIT_AS else "VmData"
    return 1024 * (_entry(_PROC / "self/status", entry) or 0)


def memory_available() -> int:
    """The bytes that the node and its control groups leave. Elsewhere it is all that it has."""
    kibibytes = _entry(_PROC / "meminfo", "MemAvailable")
    room = os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE if kibibytes is None else 1024 * kibibytes
    return max(min([room, *_control_group_rooms()]), 0)


def return_freed_memory_at_once() -> None:
    """Left to itself, glibc comes to keep freed arrays of up to 32 MiB, with the gaps between."""
    if IS_LINUX and hasattr(_libc(), "mallopt"):
        _libc().mallopt(_M_MMAP_THRESHOLD, _OWN_PAGES_FROM)
        _libc().mallopt(_M_TRIM_THRESHOLD, _OWN_PAGES_FROM)


def use_huge_pages(address: int, size: int) -> None:
    """Ask for huge pages, whose first write is far quicker than that of many small ones."""
    skip = -address % HUGE_PAGE
    if IS_LINUX and size - skip >= HUGE_PAGE:
        _advise(address + skip, size - skip, mmap.MADV_HUGEPAGE)


def zero_pages(address: int, size: int) -> range:
    """Make the whole pages of some memory read as zeros, and take no room until they are written.

    Returns the offsets of the bytes that are now zero. Elsewhere there are none.
    """
    skip = -address % mmap.PAGESIZE
    whole = max(size - skip, 0) // mmap.PAGESIZE * mmap.PAGESIZE
    if IS_LINUX:
        _advise(address + skip, whole, mmap.MADV_NOHUGEPAGE)
        if _advise(address + skip, whole, mmap.MADV_DONTNEED):
            return range(skip, skip + whole)
    return range(0)


def release_pages(mapping: mmap.mmap, start: int = 0, size: int = sys.maxsize) -> None:
    """Take a part of a mapped file out of memory. Elsewhere the system chooses when to do that."""
    if IS_LINUX:
        mapping.madvise(mmap.MADV_DONTNEED, start, min(size, len(mapping) - start))


@contextmanager
def escape_key() -> Iterator[Callable[[], bool] | None]:
    """A test for "Esc is down in the window that has the focus now"; ``None`` without X11.

    While a filter runs, the GUI reads no input, so the key's state is asked of the X server itself.
    """
    display = c_void_p()
    if IS_LINUX:
        with suppress(OSError):
            x11 = ctypes.CDLL("libX11.so.6")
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


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def _advise(address: int, size: int, advice: int) -> bool:
    return not _libc().madvise(c_void_p(address), ctypes.c_size_t(size), advice)


def _control_group_rooms() -> Iterator[int]:
    """What each limit of a container or a batch system leaves."""
    for membership in _read(_PROC / "self/cgroup").splitlines():
        _, controller, name = membership.split(":", 2)
        if controller in _CONTROL_GROUPS:
            mount, limit_file, use = _CONTROL_GROUPS[controller]
            for level in (Path(name), *Path(name).parents):
                folder = Path(f"{mount}{level}")
                limit = _read(folder / limit_file).strip()  # "max" if there is none
                if limit.isdecimal() and (used := _entry(folder / "memory.stat", use)) is not None:
                    yield int(limit) - used


def _read(table: Path) -> str:
    """One of the kernel's tables. It is empty if this system has no such table."""
    with suppress(OSError):
        return table.read_text(errors="replace") if IS_LINUX else ""
    return ""


def _entry(table: Path, key: str) -> int | None:
    match = re.search(rf"^{key}:?\s+(\d+)", _read(table), re.MULTILINE)
    return int(match[1]) if match else None
