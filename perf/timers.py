"""Nested timers and counters of this process, and the profile of what they have measured.

Timers form a tree, with a node for each path of names. Each thread has a stack of those that run.
There is no lock: CPython does not switch threads within the addition to a total.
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
from typing import Literal, NamedTuple, ParamSpec, TypeVar

from parablocks.perf import stubs

Parameters = ParamSpec("Parameters")
T = TypeVar("T")
Scope = Literal["all", "simulation", "analysis"]
UNTIMED = "(untimed)"
WAIT = "wait"  # the timer in which a rank waits for others


@dataclass(frozen=True)
class TimerTotals:
    """What one timer has measured.

    Attributes:
        calls: How often the timer was started.
        name: The last part of its path.
        seconds: Its time, with that of the timers that ran inside it.
        exclusive: Its time without theirs.
    """

    calls: int = 0
    seconds: float = 0.0
    exclusive: float = 0.0
    name: str = ""


@dataclass(frozen=True)
class Profile:
    """All timers and counters of a process. Subtract two for what happened between them.

    Attributes:
        timers: The totals of each timer, by its path, such as ``"streamlines/advect"``.
        counters: The value of each counter, by its name.
        seconds: The time that it covers.
    """

    timers: dict[str, TimerTotals]
    counters: dict[str, float]
    seconds: float = 0.0

    def __sub__(self, earlier: Profile) -> Profile:
        timers = {}
        for path, now in self.timers.items():
            if now != (then := earlier.timers.get(path, TimerTotals())):
                seconds, exclusive = now.seconds - then.seconds, now.exclusive - then.exclusive
                timers[path] = TimerTotals(now.calls - then.calls, seconds, exclusive, now.name)
        changed = ((name, n - earlier.counters.get(name, 0)) for name, n in self.counters.items())
        counters = {name: change for name, change in changed if change}
        return Profile(timers, counters, self.seconds - earlier.seconds)

    def by_name(self) -> dict[str, TimerTotals]:
        """The totals of each timer's name, summed over all the paths that end in it.

        They descend by exclusive time, and "(untimed)" has the time outside all timers. The
        inclusive time of a timer that ran inside itself is counted once.
        """
        untimed = max(self.seconds - sum(timing.exclusive for timing in self.timers.values()), 0)
        sums = {UNTIMED: TimerTotals(0, untimed, untimed, UNTIMED)} if untimed > 1e-9 else {}
        for path, timing in self.timers.items():
            name, before = timing.name, sums.get(timing.name, TimerTotals())
            is_inner = f"/{name}/" in f"/{path.removesuffix(name)}"
            seconds = before.seconds + (0 if is_inner else timing.seconds)
            exclusive = before.exclusive + timing.exclusive
            sums[name] = TimerTotals(before.calls + timing.calls, seconds, exclusive, name)
        return dict(sorted(sums.items(), key=lambda entry: -entry[1].exclusive))

    @property
    def busy(self) -> float:
        """The seconds in which this rank did not wait for another."""
        return self.seconds - sum(t.exclusive for t in self.timers.values() if t.name == WAIT)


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
_counters = {is_analysis: defaultdict[str, float](int) for is_analysis in (False, True)}
_analyses: list[_Node] = []  # the outermost timers of analysis
_events: deque[tuple[str, int, float, float]] = deque(maxlen=0)


def start(name: str, *, analysis: bool = False) -> None:
    """Start the timer ``name``. The arguments are those of ``phase``."""
    phase(name, analysis=analysis).__enter__()


def stop(name: str) -> None:
    """Stop the timer ``name``, and any that were left running inside it."""
    phase(name).__exit__(None, None, None)


class phase:
    """Times a ``with`` block or a decorated function, inside the timer that is running.

    Args:
        name: The timer's name.
        analysis: Whether its time counts as analysis, and not as the simulation's.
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

    def __call__(self, function: Callable[Parameters, T]) -> Callable[Parameters, T]:
        @functools.wraps(function)
        def timed(*arguments: Parameters.args, **named: Parameters.kwargs) -> T:
            with self:
                return function(*arguments, **named)

        return timed


def count(name: str, amount: float = 1) -> None:
    """Add ``amount`` to the counter ``name``."""
    counters = _counters[_thread.running[-1][0].is_analysis]
    counters[name] += amount
    if _tool and (handle := _tool.counter(name)):
        _tool.sample(handle, amount)


def snapshot(scope: Scope = "all") -> Profile:
    """The profile since this module was loaded, with this thread's running timers up to now.

    Args:
        scope: "analysis" is what happened in filters and in Catalyst, and "simulation" the rest.
    """
    if scope not in ("all", "simulation", "analysis"):
        raise ValueError(f"The scope is {scope!r} and must be 'all', 'simulation' or 'analysis'.")
    now, timers = perf_counter(), dict[str, TimerTotals]()
    so_far = {node: now - began for node, began in _thread.running}
    is_wanted = {False: scope != "analysis", True: scope != "simulation"}  # by is_analysis

    def visit(node: _Node, path: str) -> tuple[float, float]:
        """Add a subtree to ``timers``. Returns its seconds in all, and those within the scope."""
        seconds, inner, inner_wanted = node.seconds + so_far.get(node, 0), 0.0, 0.0
        for name, child in list(node.children.items()):
            whole, wanted = visit(child, f"{path}/{name}")
            inner, inner_wanted = inner + whole, inner_wanted + wanted
        own = max(seconds - inner, 0) if is_wanted[node.is_analysis] else 0.0
        if path and is_wanted[node.is_analysis]:
            calls = node.calls + 1 if node in so_far else node.calls
            timers[path[1:]] = TimerTotals(calls, own + inner_wanted, own, node.name)
        return seconds, own + inner_wanted

    _, seconds = visit(_root, "")
    counters: dict[str, float] = {}
    for is_analysis, amounts in _counters.items():
        if is_wanted[is_analysis]:
            for name, amount in list(amounts.items()):
                counters[name] = counters.get(name, 0) + amount
    return Profile(dict(sorted(timers.items())), counters, seconds)


def analysis_seconds() -> float:
    """The ``seconds`` of a snapshot of the analysis, at little cost."""
    running = (perf_counter() - began for node, began in _thread.running if node.is_analysis)
    return sum(node.seconds for node in _analyses) + next(running, 0.0)


def record(events: int = 100_000) -> None:
    """From now on keep the latest ``events`` runs of timers, for a trace. 0 keeps none."""
    global _events
    _events = deque(_events, events)


def events() -> list[Event]:
    """The recorded runs of timers, and then this thread's running timers up to now."""
    now, thread = perf_counter(), threading.get_ident()
    kept = list(_events)
    if _events.maxlen:
        kept += [(node.name, thread, began, now) for node, began in _thread.running[:0:-1]]
    return [Event(n, where, *(_epoch + round(1e9 * t) for t in span)) for n, where, *span in kept]


@atexit.register
def _close() -> None:
    """Stop the timers that still run, since a tool expects a stop for every start."""
    if _tool:
        while len(_thread.running) > 1:
            stop(_thread.running[-1][0].name)
        _tool.finalize()
