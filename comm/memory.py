"""Refusing work that will not fit, before the kernel kills a rank for it."""

from __future__ import annotations

import os
import re
import resource
import socket
import sys
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from parablocks.comm.errors import InputError, TooLargeError
from parablocks.comm.group import Group

LIMIT_VARIABLE = "PARABLOCKS_MEMORY"

_UNITS = {"": 1, "K": 2**10, "M": 2**20, "G": 2**30, "T": 2**40}

# For each version of control groups: the mount point, and the files of limit and use.
_CONTROL_GROUPS = {
    "": ("/sys/fs/cgroup", "memory.max", "anon"),
    "memory": ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss"),
}

_needs: ContextVar[list[tuple[int, str]] | None] = ContextVar("the needs noted", default=None)


def require_memory(group: Group, size: int, what: str, remedy: str = "") -> None:
    """Refuse unless each rank can take its ``size`` bytes more, all at once. Collective."""
    _refuse_above(_rank_room(), size, what, remedy)
    if (heard := _needs.get()) is not None:
        heard.append((size, what))
    room = _node_room() if size else sys.maxsize  # finding it out takes a while
    if group.any(size * group.size > room):  # only then does it matter who shares a node
        _refuse_above(room, _over_node(group, size), what, remedy)


@contextmanager
def noting_needs() -> Iterator[list[tuple[int, str]]]:
    """A list of every size that ``require_memory`` grants inside the block, with its purpose."""
    token = _needs.set(heard := list[tuple[int, str]]())
    try:
        yield heard
    finally:
        _needs.reset(token)


def free_share(group: Group) -> int:
    """The bytes that every rank could take at once. Collective."""
    return group.allreduce(min(_rank_room(), _node_room() // _over_node(group, 1)), min)


def _over_node(group: Group, amount: int) -> int:
    """The sum for this rank's node, which one rank adds up, chosen by the node's name."""
    node = socket.gethostname()
    heard = group.exchange({zlib.crc32(node.encode()) % group.size: Counter({node: amount})})
    totals = sum(heard.values(), Counter[str]())
    [total] = group.exchange({r: totals[name] for r, own in heard.items() for name in own}).values()
    return total


def free_memory() -> int:
    """The bytes that this rank could take if the other ranks of its node took none."""
    return min(_rank_room(), _node_room())


def format_size(size: float) -> str:
    unit = max((u for u in _UNITS if _UNITS[u] <= size), key=_UNITS.__getitem__, default="")
    return f"{size / _UNITS[unit]:.1f} {unit}iB" if unit else f"{size:.0f} bytes"


def parse_size(text: str, name: str) -> int:
    """The bytes that the setting ``name`` means by, say, "512M"."""
    match = re.fullmatch(r"(\d{1,30}(?:\.\d+)?) ?([KMGT]?)(?:I?B)?", text.strip().upper())
    if not match:
        raise InputError(f"{name} is '{text}' and must be a size such as 512M.")
    return int(float(match[1]) * _UNITS[match[2]])


def size_to_ask_for(size: int) -> str:
    """``size`` as ``parse_size`` takes it, rounded up by less than 1%."""
    unit = max((u for u in _UNITS if 100 * _UNITS[u] <= size), key=_UNITS.__getitem__, default="")
    return f"{-(-size // _UNITS[unit])}{unit}"


def _refuse_above(room: int, size: int, what: str, remedy: str) -> None:
    if size > room:
        raise TooLargeError(
            f"{what} needs {format_size(size)} of memory, but {format_size(room)} is available. "
            f"{remedy or 'Run on more nodes.'}"
        )


def _rank_room() -> int:
    room = sys.maxsize
    if setting := os.environ.get(LIMIT_VARIABLE):
        room = parse_size(setting, LIMIT_VARIABLE)
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    if limit != resource.RLIM_INFINITY:
        with suppress(OSError):
            limit -= 1024 * _entry(Path("/proc/self/status"), "VmSize")
        room = min(room, limit)
    return max(room, 0)


def _node_room() -> int:
    try:
        room = 1024 * _entry(Path("/proc/meminfo"), "MemAvailable")
    except OSError:
        room = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return max(min([room, *_control_group_rooms()]), 0)


def _control_group_rooms() -> Iterator[int]:
    """What each limit of a container or a batch system leaves."""
    try:
        memberships = Path("/proc/self/cgroup").read_text().splitlines()
    except OSError:
        return
    for membership in memberships:
        _, controller, name = membership.split(":", 2)
        if controller in _CONTROL_GROUPS:
            mount, limit, used = _CONTROL_GROUPS[controller]
            for level in (Path(name), *Path(name).parents):
                folder = Path(f"{mount}{level}")
                with suppress(OSError, ValueError):  # no such level here, or no limit on it
                    yield int((folder / limit).read_text()) - _entry(folder / "memory.stat", used)


def _entry(table: Path, key: str) -> int:
    match = re.search(rf"^{key}:?\s+(\d+)", table.read_text(), re.MULTILINE)
    if not match:
        raise OSError(f"{table} has no {key}.")
    return int(match[1])
