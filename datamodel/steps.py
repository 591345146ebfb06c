"""Time as a source of steps: a series of files, a VTK pipeline, or a running simulation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Generic, Protocol, TypeVar

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


class StepSource(Protocol[T_co]):
    """Data that changes with time, and is read one step at a time."""

    @property
    def times(self) -> Sequence[float]:
        """The times of the steps that can be read now. Steady data has one, or none."""

    @property
    def is_live(self) -> bool:
        """Whether a simulation pushes the steps. Only its present step can be read then."""

    def read(self, step: int) -> T_co:
        """The data at ``times[step]``. Collective."""


class PrefetchedSteps(Generic[T]):
    """A ``StepSource`` whose first step to be asked for has been read already.

    An analysis is set up from ``first`` before its loop over time begins. The loop's first ``read``
    takes that step out, so that it is neither read twice nor kept in memory afterwards.
    """

    def __init__(
        self, times: Sequence[float], read: Callable[[int], T], first: T, is_live: bool = False
    ) -> None:
        self.times, self.is_live = times, is_live
        self._read, self._unread = read, [first]

    @property
    def first(self) -> T:
        return self._unread[0]

    def read(self, step: int) -> T:
        return self._unread.pop() if self._unread else self._read(step)
