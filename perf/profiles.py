"""What the timers and counters of one process have measured."""

from __future__ import annotations

from dataclasses import dataclass

UNTIMED = "(untimed)"
WAIT = "wait"  # the timer in which a rank waits for others


@dataclass(frozen=True)
class TimerTotals:
    """What one timer has measured.

    Attributes:
        calls, name: How often it was started, and the last part of its path.
        seconds, exclusive: Its time with and without that of the timers inside it.
    """

    calls: int = 0
    seconds: float = 0.0
    exclusive: float = 0.0
    name: str = ""


@dataclass(frozen=True)
class Profile:
    """All timers and counters of a process. Subtract two for what happened between them.

    Attributes:
        timers, counters: By path, such as ``"streamlines/advect"``, and by name.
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
        """Each timer wherever it ran, and the time outside all, by descending exclusive time.

        The inclusive time of one that ran inside itself is counted once.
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
