"""Nested timers and counters of this process.

Timers form a tree, with a node for each path of names. Each thread has a stack of those that run.
There is no lock: CPython does not switch threads within the addition to a tally.
"""

from __future__ import annotations

import atexit
import functools
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, Literal, NamedTuple, TypeVar, cast

from parablocks.perf import stubs
from parablocks.perf.profiles import Profile, Timing

F = TypeVar("F", bound=Callable[..., Any])
Scope = Literal["all", "simulation", "analysis"]


class Event(NamedTuple):
    """One run of a timer. It is in nanoseconds since 1970, so that ranks can be compared."""

    name: str
    thread: int
    began: int
    ended: int


@dataclass(eq=False, slots=True)
class _Node:
    name: str
    is_analysis: bool = False
    handle: int | None = None  # the tool's
    calls: int = 0
    seconds: float = 0.0
    children: dict[str, _Node] = field(default_factory=dict)


class _Thread(threading.local):
    def __init__(self) -> None:
        self.running = [(_root, _began)]
        if _tool and threading.current_thread() is not threading.main_thread():
            _tool.register_thread()


_tool, _root, _began = stubs.find_tool(), _Node("\0root"), perf_counter()
_epoch = time.time_ns() - round(1e9 * _began)
_thread = _Thread()
_counters = defaultdict[str, float](int), defaultdict[str, float](int)  # simulation's, analysis's
_analyses: list[_Node] = []  # the outermost timers of analysis
_events: deque[tuple[str, int, float, float]] = deque(maxlen=0)


def start(name: str, *, analysis: bool = False) -> None:
    """Start a timer, as ``phase`` does."""
    phase(name, analysis=analysis).__enter__()


def stop(name: str) -> None:
    """Stop a timer, and any that were left running inside it."""
    phase(name).__exit__(None, None, None)


class phase:
    """Times a ``with`` block or a decorated function, inside the timer that runs.

    With ``analysis``, its time is not the simulation's.
    """

    __slots__ = ("_analysis", "_name")

    def __init__(self, name: str, *, analysis: bool = False) -> None:
        self._name, self._analysis = name, analysis

    def __enter__(self) -> None:
        running = _thread.running
        node = running[-1][0].children.get(self._name) or self._new_node(running[-1][0])
        if _tool and node.handle:
            _tool.start(node.handle)
        running.append((node, perf_counter()))

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        running = _thread.running
        if running[-1][0].name != self._name:
            self._stop_inner_ones()
        (node, began), now = running.pop(), perf_counter()
        node.calls += 1
        node.seconds += now - began
        if _events.maxlen:
            _events.append((node.name, threading.get_ident(), began, now))
        if _tool and node.handle:
            _tool.stop(node.handle)

    def _new_node(self, parent: _Node) -> _Node:
        if not (isinstance(self._name, str) and self._name):
            raise ValueError(f"A timer's name must be some text, not {self._name!r}.")
        handle = _tool.timer(self._name) if _tool else None
        new = _Node(self._name, self._analysis or parent.is_analysis, handle)
        node = parent.children.setdefault(self._name, new)
        if node is new and node.is_analysis and not parent.is_analysis:
            _analyses.append(node)
        return node

    def _stop_inner_ones(self) -> None:
        names = [node.name for node, _ in _thread.running[1:]]
        if self._name not in names:
            raise ValueError(f"No timer '{self._name}' is running. Those that are: {names}.")
        while names[-1] != self._name:
            stop(names.pop())

    def __call__(self, function: F) -> F:
        @functools.wraps(function)
        def timed(*arguments: Any, **named: Any) -> Any:
            with self:
                return function(*arguments, **named)

        return cast(F, timed)


def count(name: str, amount: float = 1) -> None:
    """Add ``amount`` to a counter."""
    counters = _counters[_thread.running[-1][0].is_analysis]
    counters[name] += amount
    if _tool and (handle := _tool.counter(name)):
        _tool.sample(handle, amount)


def snapshot(scope: Scope = "all") -> Profile:
    """All since this module was loaded, with this thread's running timers up to now.

    "analysis" is what happened in filters and in Catalyst, and "simulation" is the rest.
    """
    if scope not in ("all", "simulation", "analysis"):
        raise ValueError(f"The scope is {scope!r} and must be 'all', 'simulation' or 'analysis'.")
    now, timers = perf_counter(), dict[str, Timing]()
    so_far = {node: now - began for node, began in _thread.running}
    kinds = [scope != "analysis", scope != "simulation"]

    counters: dict[str, float] = {}
    _, seconds = _visit(_root, "", so_far, kinds, timers)
    for tally, is_wanted in zip(_counters, kinds, strict=True):
        for name, amount in list(tally.items()) if is_wanted else ():
            counters[name] = counters.get(name, 0) + amount
    return Profile(dict(sorted(timers.items())), counters, seconds)


def _visit(
    node: _Node, path: str, so_far: dict[_Node, float], kinds: list[bool], found: dict[str, Timing]
) -> tuple[float, float]:
    """The node's seconds in all, and those of the wanted ``kinds``, whose timers are ``found``."""
    seconds, inner, inner_wanted = node.seconds + so_far.get(node, 0), 0.0, 0.0
    for name, child in list(node.children.items()):
        whole, wanted = _visit(child, f"{path}/{name}", so_far, kinds, found)
        inner, inner_wanted = inner + whole, inner_wanted + wanted
    own = max(seconds - inner, 0) * kinds[node.is_analysis]
    if path and kinds[node.is_analysis]:
        found[path[1:]] = Timing(node.calls + (node in so_far), own + inner_wanted, own, node.name)
    return seconds, own + inner_wanted


def analysis_seconds() -> float:
    """The ``seconds`` of a snapshot of the analysis, at little cost."""
    running = (perf_counter() - began for node, began in _thread.running if node.is_analysis)
    return sum(node.seconds for node in _analyses) + next(running, 0.0)


def record(events: int = 100_000) -> None:
    """From now on keep the latest ``events`` runs of timers, for a trace. 0 keeps none."""
    global _events
    _events = deque(_events, events)


def events() -> list[Event]:
    """Those that were kept, and then this thread's running timers up to now."""
    now, thread = perf_counter(), threading.get_ident()
    kept = list(_events)
    if _events.maxlen:
        kept += [(node.name, thread, began, now) for node, began in _thread.running[:0:-1]]
    return [Event(n, where, *(_epoch + round(1e9 * t) for t in span)) for n, where, *span in kept]


@atexit.register
def _close() -> None:
    """A tool must hear of a stop for every start."""
    if _tool:
        while len(_thread.running) > 1:
            stop(_thread.running[-1][0].name)
        _tool.finalize()
