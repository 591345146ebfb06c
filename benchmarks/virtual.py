"""Any number of ranks in one process, without MPI, to count what each would send.

The patterns run unchanged, each rank in a greenlet. Only the transport differs: it packs a message
as usual, and puts it in the receiver's inbox once every rank has had its turn.
"""

from __future__ import annotations

import io
import pickle
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from greenlet import getcurrent, greenlet

from parablocks.comm import Group, wire
from parablocks.comm.transport import Transport
from parablocks.perf import timers


@dataclass
class Counts:
    """``chain`` is the longest run of messages and votes, each waiting for the one before."""

    sent: int = 0
    received: int = 0
    bytes_sent: int = 0
    bytes_received: int = 0
    votes: int = 0
    chain: int = 0
    metadata: int = 0


class VirtualGroup(Group):
    def __init__(self, machine: Machine, rank: int) -> None:
        super().__init__()
        self.rank, self.size, self.counts = rank, machine.size, Counts()
        self._transport = _VirtualTransport(machine, rank, self.counts)

    def _open(self, fingerprint: int) -> bool:
        """Real ranks meet, and then duplicate their communicator, which is as much as a vote."""
        self.barrier()
        self.barrier()
        return True

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None:
            self.barrier()

    def keeps(self, *things: object) -> None:
        """Count ``things`` as this rank's metadata, by the size of their pickle."""
        pickler = _Sizer(packed := io.BytesIO())
        pickler.dump(things)
        self.counts.metadata += packed.tell()


class Machine:
    """Runs ``program(group)`` on ``size`` ranks; or on ``only`` some, until each has to wait."""

    def __init__(
        self, size: int, program: Callable[[Any], Any], only: Iterable[int] | None = None
    ) -> None:
        self.size, self.results, self.scheduler = size, dict[int, Any](), getcurrent()
        self.ballots = defaultdict(lambda: [0, 0, 0])  # cast, "busy", and the longest chain
        self.under_way: deque[Callable[[], None]] = deque()
        self.groups = {rank: VirtualGroup(self, rank) for rank in only or range(size)}
        self.awake = dict.fromkeys(self.groups)

        ranks = {rank: greenlet(program) for rank in self.groups}
        outer = timers._thread.running
        # The ranks' times overlap, so their timers stay out of this process's profile.
        root = timers._Node("virtual ranks", is_analysis=True)
        stacks = {rank: [(root, 0.0)] for rank in ranks}
        try:
            while self.awake:
                turn, self.awake = self.awake, {}
                for rank in (rank for rank in turn if not ranks[rank].dead):
                    timers._thread.running = stacks[rank]
                    self.results[rank] = ranks[rank].switch(self.groups[rank])
                while self.under_way:
                    self.under_way.popleft()()
            self.waiting = [rank for rank in ranks if not ranks[rank].dead]
        finally:
            for rank in ranks:
                timers._thread.running = stacks[rank]
                ranks[rank].throw()
            timers._thread.running = outer
        if self.waiting and only is None:
            raise RuntimeError(f"Rank {self.waiting[0]} would hang.")

    def most(self) -> Counts:
        """Each count's greatest over the ranks."""
        return Counts(
            *np.max([[*vars(g.counts).values()] for g in self.groups.values()], 0).tolist()
        )


class _VirtualTransport(Transport):
    def __init__(self, machine: Machine, rank: int, counts: Counts) -> None:
        super().__init__(None)
        self.rank, self.size, self._machine, self._counts = rank, machine.size, machine, counts
        self._chains = defaultdict[tuple[int, int], list[int]](list)

    def _start_sending(
        self, rank: int, tag: int, buffer: wire.Buffer, out_of_band: Any = ()
    ) -> None:
        self._counts.sent += 1
        self._counts.bytes_sent += buffer.size
        if other := self._machine.groups.get(rank):
            arrival = partial(
                other.transport.arrive, self.rank, tag, buffer, self._counts.chain + 1
            )
            self._machine.under_way.append(arrival)

    def send_zero_copy(self, rank: int, tag: int, message: object) -> None:
        self.send(rank, tag, message)

    def arrive(self, sender: int, tag: int, buffer: wire.Buffer, chain: int) -> None:
        self._counts.received += 1
        self._counts.bytes_received += buffer.size
        self._inbox[tag].append((sender, wire.unpack(buffer, np.empty)))
        self._chains[tag, sender].append(chain)
        self._machine.awake[self.rank] = None

    def take(self, tag: int) -> list[tuple[int, Any]]:
        messages = super().take(tag)
        for sender, _ in messages:
            self._follow(tag, sender)
        return messages

    def receive(self, rank: int, tag: int) -> Any:
        message = super().receive(rank, tag)
        self._follow(tag, rank)
        return message

    def _follow(self, tag: int, sender: int) -> None:
        """What this rank does next has waited for the oldest message from ``sender``."""
        if chains := self._chains.pop((tag, sender), None):
            self._counts.chain = max(self._counts.chain, chains[0])
            if chains[1:]:
                self._chains[tag, sender] = chains[1:]

    def wait(self, done: Callable[[], bool], meanwhile: Callable[[], None] = lambda: None) -> None:
        meanwhile()
        while not done():
            self._machine.scheduler.switch()
            meanwhile()

    def start_vote(self, busy: bool = False, failed: bool = False) -> None:
        ballot = self._machine.ballots[self._counts.votes + 1]
        self._counts.votes += 1
        self._machine.under_way.append(partial(self._cast, ballot, busy, self._counts.chain))

    def _cast(self, ballot: list[int], busy: bool, chain: int) -> None:
        ballot[:] = ballot[0] + 1, ballot[1] + busy, max(ballot[2], chain)
        if ballot[0] == self.size:
            self._machine.awake |= dict.fromkeys(self._machine.groups)

    def anyone_busy(self) -> bool | None:
        cast, self._ballot[0], chain = self._machine.ballots[self._counts.votes]
        if cast < self.size:
            return None
        self._counts.chain = max(self._counts.chain, chain + 1)
        return bool(self._ballot[0])


class _Sizer(pickle.Pickler):
    def persistent_id(self, obj: Any) -> str | None:
        return "the group" if isinstance(obj, Group | Transport) else None
