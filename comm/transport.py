"""The only module that sends by MPI: messages, votes, and the way out after a failure.

Nothing here blocks inside MPI while another rank might have failed. A rank that fails sounds an
alarm, which spreads along a binary tree and ends every wait. All ranks then meet in ``settle``.
"""

from __future__ import annotations

import os
import time
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from parablocks import perf
from parablocks.base import node
from parablocks.base.types import Communicator, DType
from parablocks.comm import wire
from parablocks.perf.profiles import WAIT

_ALARM = 0
_LOAN = 32767  # the largest tag that every MPI must accept

# A waiting rank yields its core at first and then sleeps, so that oversubscribed runs stay quick.
_EAGER_SECONDS = 2e-3
_NAP_SECONDS = 1e-4

_waiting = perf.phase(WAIT)


class PeerFailed(BaseException):
    """Another rank has failed. No ``Exception``, so that a driver cannot swallow it by chance."""


@dataclass
class _Arrival:
    """A message on its way in: first its ``buffer``, and once that is unpacked, its loans."""

    sender: int
    tag: int
    requests: list[Any]
    buffer: wire.Buffer | None
    message: Any = None

    def has_landed(self) -> bool:
        self.requests = [request for request in self.requests if not request[0].Test()]
        return not self.requests


class Transport:
    """A mailbox on a private copy of an mpi4py communicator; with ``None``, a rank on its own.

    Making one blocks inside MPI, so the ranks must ``meet`` first.
    """

    def __init__(self, comm: Communicator) -> None:
        self.rank: int = 0 if comm is None else comm.Get_rank()
        self.size: int = 1 if comm is None else comm.Get_size()
        self._tag = _ALARM
        self._inbox: defaultdict[int, deque[tuple[int, Any]]] = defaultdict(deque)
        self._sending: list[tuple[Any, wire.Buffer]] = []
        self._receiving: list[_Arrival] = []
        self._rooms: dict[int, wire.Room | None] = {}
        self.bytes_sent = 0
        self._alarmed = False
        self._voting: Any = None
        # The maxima over all ranks of: being busy, having failed, a fingerprint, and its negative.
        self._tally = np.zeros(4, np.int64)
        self._comm: Communicator = None
        if self.size > 1:
            node.ask_mpi(library(), comm)
            self._comm = comm.Dup()

    def spans(self, comm: Communicator) -> bool:
        """Whether ``comm`` has the same ranks as this mailbox, and more than one."""
        if self._comm is None or comm is None:
            return False
        return bool(library().Comm.Compare(self._comm, comm) != library().UNEQUAL)

    def new_tag(self) -> int:
        """A tag for one conversation. All ranks must draw their tags in the same order."""
        self._tag = self._tag % (_LOAN - 1) + 1
        return self._tag

    def send(
        self, rank: int, tag: int, message: object, loans: list[wire.Buffer] | None = None
    ) -> None:
        """Start sending. A message to this rank itself is handed over without a copy."""
        if rank == self.rank:
            self._inbox[tag].append((rank, message))
            return
        buffer = wire.pack(message, loans)
        # A synchronous send ends only once it is matched, which is what `quiet` stands on.
        self._sending.append((self._comm.Issend(_in_words(buffer), rank, tag), buffer))
        for loan in loans or ():
            self._sending.append((self._comm.Issend(loan, rank, _LOAN), loan))
        size = buffer.size + sum(loan.size for loan in loans or ())
        self.bytes_sent += size
        perf.count("messages sent")
        perf.count("bytes sent", size)

    def lend(self, rank: int, tag: int, message: object) -> None:
        """Send large arrays from where they lie. They must not change until all is ``quiet``."""
        self.send(rank, tag, message, [])

    def receive_into(self, tag: int, room: wire.Room | None) -> None:
        """Have ``room`` make the arrays in which a conversation's loans land."""
        self._rooms[tag] = room

    def take(self, tag: int) -> list[tuple[int, Any]]:
        """The (sender, message) pairs that have arrived, in the order each sender sent them."""
        return list(self._inbox.pop(tag, ()))

    def has_mail(self, tag: int, rank: int | None = None) -> bool:
        """Whether a message has arrived from ``rank``, or from anyone."""
        return any(rank in (sender, None) for sender, _ in self._inbox.get(tag, ()))

    def receive(self, rank: int, tag: int) -> Any:
        """Wait for the next message from ``rank``."""
        self.wait(lambda: self.has_mail(tag, rank))
        mail = self.take(tag)
        _, message = mail.pop([sender for sender, _ in mail].index(rank))
        if mail:
            self._inbox[tag].extend(mail)
        return message

    @property
    def quiet(self) -> bool:
        """All that this rank sent has been matched, and nothing is half received."""
        return not self._sending and not self._receiving

    @property
    def bytes_in_flight(self) -> int:
        """How much of what this rank sent is still to be received."""
        return sum(buffer.size for _, buffer in self._sending)

    def poll(self) -> None:
        """Move messages along. Raises ``PeerFailed`` on an alarm."""
        if self._comm is None:
            return
        self._advance()
        if self.has_mail(_ALARM):
            self._sound_alarm()
            if self._voting is None:  # else the vote may have passed elsewhere: see it through
                raise PeerFailed

    def wait(self, done: Callable[[], bool], meanwhile: Callable[[], None] = lambda: None) -> None:
        """Poll until ``done()``, and call ``meanwhile`` after each poll."""

        def polled() -> bool:
            self.poll()
            meanwhile()
            return done()

        if not (done() or polled()):
            with _waiting:
                _spin(polled)

    def start_vote(self, busy: bool = False, failed: bool = False) -> None:
        """Cast this rank's vote, without waiting for the others."""
        self._tally[:2] = busy, failed
        if self._comm is not None:
            self._voting = self._comm.Iallreduce(library().IN_PLACE, self._tally, library().MAX)

    def anyone_busy(self) -> bool | None:
        """The result of the vote, or ``None`` while it is open."""
        if not self._vote_ended():
            return None
        if self._tally[1]:
            raise PeerFailed
        return bool(self._tally[0])

    def vote(self, flag: bool, meanwhile: Callable[[], None] = lambda: None) -> bool:
        """Wait for all ranks' votes. Returns whether any has set its ``flag``."""
        if self._alarmed or self._tally[1]:  # a filter inside the group has heard of it already
            raise PeerFailed
        self.start_vote(flag)
        self.wait(lambda: self.anyone_busy() is not None, meanwhile)
        return bool(self._tally[0])

    def barrier(self, meanwhile: Callable[[], None] = lambda: None) -> None:
        """Wait until every message that any rank sent before its barrier has arrived."""
        self.wait(lambda: self.quiet, meanwhile)
        self.vote(False, meanwhile)
        self.wait(lambda: not self._receiving, meanwhile)

    def meet(self, fingerprint: int) -> bool:
        """A barrier that also tells whether all ranks have brought the same ``fingerprint``."""
        self._tally[2:] = fingerprint, -fingerprint
        self.barrier()
        return bool(self._tally[2] == -self._tally[3])

    def settle(self, failure: bytes | None) -> bytes:
        """Bring all ranks to rest after a failure, and return that of the lowest failed rank."""
        self._sound_alarm()
        self._discard_until(self._vote_ended)
        if not self._tally[1]:
            self.start_vote(failed=True)
            self._discard_until(self._vote_ended)
        self._discard_until(lambda: not self._sending)
        self._discard_until(self._comm.Ibarrier().Test)
        self._discard_until(lambda: not self._receiving)
        first = self._comm.allreduce(self.rank if failure else self.size, library().MIN)
        return bytes(self._comm.bcast(failure, root=first))

    def close(self) -> None:
        if self._comm is not None:
            self._comm.Free()

    def _advance(self, discard: bool = False) -> None:
        self._match(discard)
        self._sending = [entry for entry in self._sending if not entry[0].Test()]
        unfinished, held_up = [], set()  # a small message must not overtake a large one
        try:
            while self._receiving:
                arrival = self._receiving[0]
                if arrival.sender in held_up or not self._complete(arrival, discard):
                    held_up.add(arrival.sender)
                    unfinished.append(arrival)
                elif not discard:
                    self._inbox[arrival.tag].append((arrival.sender, arrival.message))
                del self._receiving[0]
        finally:
            self._receiving[:0] = unfinished

    def _match(self, discard: bool) -> None:
        """Start receiving what has come, up to a loan: the message before it says where it goes."""
        mpi = library()
        status = mpi.Status()
        while self._comm.Iprobe(mpi.ANY_SOURCE, mpi.ANY_TAG, status):
            sender, tag = status.Get_source(), status.Get_tag()
            if tag == _LOAN and not discard:
                return
            unit = mpi.BYTE if tag == _LOAN else _word()
            try:
                buffer = np.empty(status.Get_count(unit) * unit.size, np.uint8)
            except MemoryError:
                if not discard:
                    raise
                with suppress(mpi.Exception):  # cut short, which frees the sender all the same
                    self._comm.Recv(bytearray(), sender, tag)
                continue
            request = self._comm.Irecv([buffer, buffer.size // unit.size, unit], sender, tag)
            self._receiving.append(_Arrival(sender, tag, [(request, buffer)], buffer))

    def _complete(self, arrival: _Arrival, discard: bool) -> bool:
        def borrow(shape: tuple[int, ...], dtype: DType, address: Any) -> Any:
            room = self._rooms.get(arrival.tag)
            array = room(shape, dtype, address) if room else np.empty(shape, dtype)
            request = self._comm.Irecv(wire.bytes_of(array), arrival.sender, _LOAN)
            arrival.requests.append((request, array))
            return array

        if arrival.has_landed() and arrival.buffer is not None and not discard:
            arrival.message, arrival.buffer = wire.unpack(arrival.buffer, borrow), None
            return arrival.has_landed()
        return not arrival.requests

    def _discard_until(self, done: Callable[[], bool]) -> None:
        def advanced() -> bool:
            self._advance(discard=True)
            return done()

        _spin(advanced)

    def _vote_ended(self) -> bool:
        if self._voting is not None and self._voting.Test():
            self._voting = None
        return self._voting is None

    def _sound_alarm(self) -> None:
        if not self._alarmed:
            self._alarmed = True
            for rank in ((self.rank - 1) // 2, 2 * self.rank + 1, 2 * self.rank + 2):
                if 0 <= rank < self.size:
                    self.send(rank, _ALARM, None)


def meet(comm: Communicator, fingerprint: int) -> bool:
    """``Transport.meet`` for ranks that have no mailbox yet."""
    extremes = np.array([fingerprint, -fingerprint], np.int64)
    with _waiting:
        _spin(comm.Iallreduce(library().IN_PLACE, extremes, library().MAX).Test)
    return bool(extremes[0] == -extremes[1])


def _spin(done: Callable[[], bool]) -> None:
    start = time.perf_counter()
    while not done():
        if time.perf_counter() - start < _EAGER_SECONDS:
            os.sched_yield()
        else:
            time.sleep(_NAP_SECONDS)


@cache
def library() -> Any:
    """mpi4py's ``MPI``."""
    from mpi4py import MPI  # importing it starts MPI, which a serial run does not need

    return MPI


def all_ranks() -> Any:
    """``COMM_WORLD``, or ``None`` where there is no mpi4py."""
    return library().COMM_WORLD if find_spec("mpi4py") else None


@cache
def _word() -> Any:
    return library().BYTE.Create_contiguous(wire.WORD).Commit()


def _in_words(buffer: wire.Buffer) -> list[Any]:
    return [buffer, buffer.size // wire.WORD, _word()]
