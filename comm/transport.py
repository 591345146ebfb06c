"""The only module that sends by MPI: messages, votes, and the recovery from a failure.

Nothing here blocks inside MPI while another rank might have failed. A rank that fails sends an
abort message, which spreads along a binary tree and ends every wait. All ranks then call
``agree_on_failure``. A *vote* is a nonblocking all-reduce of a few flags.
"""

from __future__ import annotations

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from parablocks import perf
from parablocks.base import node
from parablocks.base.types import Array, Communicator, DType
from parablocks.comm import wire
from parablocks.perf.timers import WAIT

if TYPE_CHECKING:
    from mpi4py.MPI import Datatype, Request

_ABORT_TAG = 0
_OUT_OF_BAND_TAG = 32767  # the largest tag that every MPI must accept
_LEAVING_TAG = 32766  # on the caller's own communicator, where no transport sends

# A waiting rank yields its core at first and then sleeps, so that oversubscribed runs stay quick.
_EAGER_SECONDS = 2e-3
_SLEEP_SECONDS = 1e-4

# A vote finds the maxima over all ranks of two flags, of a fingerprint, and of its negative.
_BUSY, _FAILED, _HIGHEST, _LOWEST = range(4)

_waiting = perf.phase(WAIT)


class PeerFailed(BaseException):
    """Another rank has failed. No ``Exception``, so that a driver cannot swallow it by chance."""


@dataclass(slots=True)
class _Incoming:
    """A message being received: first its ``buffer``, and then its out-of-band arrays."""

    sender: int
    tag: int
    requests: list[tuple[Request, Array]]  # each keeps its buffer alive
    buffer: wire.Buffer | None
    message: object = None

    def is_received(self) -> bool:
        while self.requests and self.requests[-1][0].Test():
            self.requests.pop()
        return not self.requests


class Transport:
    """Nonblocking messages on a duplicate of ``comm``; with ``None``, a rank on its own.

    Creating one blocks inside MPI, so the ranks must ``synchronise`` first.
    """

    def __init__(self, comm: Communicator) -> None:
        self.rank: int = 0 if comm is None else comm.Get_rank()
        self.size: int = 1 if comm is None else comm.Get_size()
        self._tag = _ABORT_TAG
        self._inbox: defaultdict[int, list[tuple[int, object]]] = defaultdict(list)
        self._sending: list[tuple[Request, wire.Buffer]] = []
        self._receiving: list[_Incoming] = []
        self._allocators: dict[int, wire.Allocator | None] = {}
        self.bytes_sent = 0
        self._is_aborting = False
        self._voting: Request | None = None
        self.votes_cast = 0
        self._ballot = np.zeros(4, np.int64)
        self._comm: Communicator = None
        if self.size > 1:
            node.ask_mpi(library(), comm)
            self._comm, self._status = comm.Dup(), library().Status()

    def spans(self, comm: Communicator) -> bool:
        """Whether ``comm`` has the same ranks as this transport, and more than one."""
        if self._comm is None or comm is None:
            return False
        return bool(library().Comm.Compare(self._comm, comm) != library().UNEQUAL)

    def new_tag(self) -> int:
        """A tag for one exchange. All ranks must draw their tags in the same order."""
        self._tag = self._tag % (_OUT_OF_BAND_TAG - 1) + 1
        return self._tag

    def send(
        self, rank: int, tag: int, message: object, out_of_band: list[wire.Buffer] | None = None
    ) -> None:
        """Start sending. A message to this rank itself is handed over without a copy."""
        if rank == self.rank:
            self._inbox[tag].append((rank, message))
            return
        self._start_sending(rank, tag, wire.pack(message, out_of_band), out_of_band or ())

    def send_to_each(self, ranks: Iterable[int], tag: int, message: object) -> None:
        """Start sending one message to several other ranks. It is packed once."""
        buffer = wire.pack(message)
        for rank in ranks:
            self._start_sending(rank, tag, buffer)

    def send_zero_copy(self, rank: int, tag: int, message: object) -> None:
        """Send without copying large arrays. They must not change until all is ``quiet``."""
        self.send(rank, tag, message, [])

    def receive_into(self, tag: int, allocate: wire.Allocator | None) -> None:
        """Have ``allocate`` make the out-of-band arrays of the messages with ``tag``."""
        self._allocators[tag] = allocate

    def take(self, tag: int) -> list[tuple[int, Any]]:
        """The (sender, message) pairs that have arrived, in the order each sender sent them."""
        return self._inbox.pop(tag, [])

    def has_message(self, tag: int, rank: int | None = None) -> bool:
        """Whether a message has arrived from ``rank``, or from anyone."""
        if tag not in self._inbox:
            return False
        return rank is None or rank in [sender for sender, _ in self._inbox[tag]]

    def receive(self, rank: int, tag: int) -> Any:
        """Wait for the next message from ``rank``."""
        self.wait(lambda: self.has_message(tag, rank))
        messages = self._inbox[tag]
        place = [sender for sender, _ in messages].index(rank)
        _, message = messages.pop(place)
        if not messages:
            del self._inbox[tag]
        return message

    def receive_some(self, tag: int) -> list[Any]:
        """Wait for at least one message from any rank, and return all that have arrived."""
        self.wait(lambda: self.has_message(tag))
        return [message for _, message in self.take(tag)]

    def wait_until_quiet(self) -> None:
        if not self.quiet:
            self.wait(lambda: self.quiet)

    @property
    def quiet(self) -> bool:
        """All that this rank sent has been matched, and nothing is half received."""
        return not self._sending and not self._receiving

    @property
    def bytes_in_flight(self) -> int:
        """How much of what this rank sent is still to be received."""
        return sum(buffer.size for _, buffer in self._sending)

    def poll(self) -> None:
        """Move messages along. Raises ``PeerFailed`` on an abort message."""
        if self._comm is None:
            return
        self._advance()
        if _ABORT_TAG in self._inbox:
            self._send_abort()
            if self._voting is None:  # else the vote may have passed elsewhere: see it through
                raise PeerFailed

    def wait(self, done: Callable[[], bool], meanwhile: Callable[[], None] = lambda: None) -> None:
        """Poll until ``done()``, and call ``meanwhile`` after each poll."""
        if done():
            return

        def polled() -> bool:
            self.poll()
            meanwhile()
            return done()

        if not polled():
            with _waiting:
                _spin(polled)

    def start_vote(self, busy: bool = False, failed: bool = False) -> None:
        """Cast this rank's vote, without waiting for the others."""
        self._ballot[_BUSY], self._ballot[_FAILED] = busy, failed
        if self._comm is not None:
            self._voting = self._comm.Iallreduce(library().IN_PLACE, self._ballot, library().MAX)
            self.votes_cast += 1

    def anyone_busy(self) -> bool | None:
        """The result of the vote, or ``None`` while it is open."""
        if not self._vote_ended():
            return None
        if self._ballot[_FAILED]:
            raise PeerFailed
        return bool(self._ballot[_BUSY])

    def vote(self, flag: bool, meanwhile: Callable[[], None] = lambda: None) -> bool:
        """Wait for all ranks' votes. Returns whether any has set its ``flag``."""
        if self._is_aborting or self._ballot[_FAILED]:  # a nested group has seen the failure
            raise PeerFailed
        self.start_vote(flag)
        self.wait(lambda: self.anyone_busy() is not None, meanwhile)
        return bool(self._ballot[_BUSY])

    def barrier(self, meanwhile: Callable[[], None] = lambda: None) -> None:
        """Wait until every message that any rank sent before its barrier has arrived."""
        self.wait(lambda: self.quiet, meanwhile)
        self.vote(False, meanwhile)
        self.wait(lambda: not self._receiving, meanwhile)

    def synchronise(self, fingerprint: int) -> bool:
        """A barrier that also tells whether all ranks have brought the same ``fingerprint``."""
        self._ballot[_HIGHEST], self._ballot[_LOWEST] = fingerprint, -fingerprint
        self.barrier()
        return bool(self._ballot[_HIGHEST] == -self._ballot[_LOWEST])

    def has_passed_vote_since(self, votes_cast: int) -> bool:
        """After an error within a barrier: whether the others have got past it all the same.

        A vote cannot be taken back, so this waits for the end of one that has been cast.
        """
        if self.votes_cast == votes_cast:
            return False
        self._discard_until(self._vote_ended)
        return not self._ballot[_FAILED]

    def agree_on_failure(self, failure: bytes | None) -> bytes:
        """Drain all ranks' messages. Returns the ``failure`` of the lowest rank that has one."""
        self._send_abort()
        self._discard_until(self._vote_ended)
        if not self._ballot[_FAILED]:
            self.start_vote(failed=True)
            self._discard_until(self._vote_ended)
        self._discard_until(lambda: not self._sending)
        self._discard_until(self._comm.Ibarrier().Test)
        self._discard_until(lambda: not self._receiving)
        first = self._comm.allreduce(self.rank if failure else self.size, library().MIN)
        return bytes(self._comm.bcast(failure, root=first))

    def close(self) -> None:
        self._comm.Free()

    def _start_sending(
        self, rank: int, tag: int, buffer: wire.Buffer, out_of_band: Iterable[wire.Buffer] = ()
    ) -> None:
        size = buffer.size
        # A synchronous send ends only once it is matched, which `quiet` relies on.
        request = self._comm.Issend((buffer, size // wire.WORD, _word()), rank, tag)
        self._sending.append((request, buffer))
        for array in out_of_band:
            self._sending.append((self._comm.Issend(array, rank, _OUT_OF_BAND_TAG), array))
            size += array.size
        self.bytes_sent += size
        perf.count("messages sent")
        perf.count("bytes sent", size)

    def _advance(self, discard: bool = False) -> None:
        self._match(discard)
        if self._sending:
            self._sending = [each for each in self._sending if not each[0].Test()]
        if not self._receiving:
            return
        unfinished, held_up = [], set()  # a small message must not overtake a large one
        try:
            while self._receiving:
                incoming = self._receiving[0]
                if incoming.sender in held_up or not self._complete(incoming, discard):
                    held_up.add(incoming.sender)
                    unfinished.append(incoming)
                elif not discard:
                    self._inbox[incoming.tag].append((incoming.sender, incoming.message))
                del self._receiving[0]
        finally:
            self._receiving[:0] = unfinished

    def _match(self, discard: bool) -> None:
        """Start receiving what has come. An out-of-band array waits for the message before it."""
        mpi, status = library(), self._status
        while self._comm.Iprobe(mpi.ANY_SOURCE, mpi.ANY_TAG, status):
            sender, tag = status.Get_source(), status.Get_tag()
            if tag == _OUT_OF_BAND_TAG and not discard:
                return
            unit = mpi.BYTE if tag == _OUT_OF_BAND_TAG else _word()
            count = status.Get_count(unit)
            try:
                buffer = np.empty(count * unit.size, np.uint8)
            except MemoryError:
                if not discard:
                    raise
                with suppress(mpi.Exception):  # cut short, which frees the sender all the same
                    self._comm.Recv(bytearray(), sender, tag)
                continue
            request = self._comm.Irecv((buffer, count, unit), sender, tag)
            self._receiving.append(_Incoming(sender, tag, [(request, buffer)], buffer))

    def _complete(self, incoming: _Incoming, discard: bool) -> bool:
        def receive_array(shape: tuple[int, ...], dtype: DType, offset: int | None) -> Array:
            allocate = self._allocators.get(incoming.tag)
            array = allocate(shape, dtype, offset) if allocate else np.empty(shape, dtype)
            request = self._comm.Irecv(wire.bytes_of(array), incoming.sender, _OUT_OF_BAND_TAG)
            incoming.requests.append((request, array))
            return array

        if incoming.is_received() and incoming.buffer is not None and not discard:
            incoming.message, incoming.buffer = wire.unpack(incoming.buffer, receive_array), None
            return incoming.is_received()
        return not incoming.requests

    def _discard_until(self, done: Callable[[], bool]) -> None:
        def advanced() -> bool:
            self._advance(discard=True)
            return done()

        _spin(advanced)

    def _vote_ended(self) -> bool:
        if self._voting is not None and self._voting.Test():
            self._voting = None
        return self._voting is None

    def _send_abort(self) -> None:
        if not self._is_aborting:
            self._is_aborting = True
            for rank in ((self.rank - 1) // 2, 2 * self.rank + 1, 2 * self.rank + 2):
                if 0 <= rank < self.size:
                    self.send(rank, _ABORT_TAG, None)


def synchronise(comm: Communicator, fingerprint: int) -> bool:
    """``Transport.synchronise`` for ranks that have no transport yet."""
    extremes = np.array([fingerprint, -fingerprint], np.int64)
    with _waiting:
        _spin(comm.Iallreduce(library().IN_PLACE, extremes, library().MAX).Test)
    return bool(extremes[0] == -extremes[1])


def do_all_come(comm: Communicator, seconds: float) -> bool:
    """A barrier for ranks that have failed, and cannot tell whether the others have.

    It gives up after ``seconds``. It is made of messages, since a collective call could be matched
    with one that the others are waiting in.
    """
    rank, size, deadline = comm.Get_rank(), comm.Get_size(), time.monotonic() + seconds
    requests: list[Request] = []

    def is_round_over() -> bool:
        return bool(library().Request.Testall(requests))

    for distance in (2**step for step in range((size - 1).bit_length())):
        requests.append(comm.Isend(b"", (rank + distance) % size, _LEAVING_TAG))
        requests.append(comm.Irecv(bytearray(), (rank - distance) % size, _LEAVING_TAG))
        _spin(lambda: is_round_over() or time.monotonic() > deadline)
        if not is_round_over():
            return False
    return True


def _spin(done: Callable[[], bool]) -> None:
    start = time.perf_counter()
    while not done():
        if time.perf_counter() - start < _EAGER_SECONDS:
            os.sched_yield()
        else:
            time.sleep(_SLEEP_SECONDS)


@cache
def library() -> ModuleType:
    """mpi4py's ``MPI``. Importing it starts MPI, which a serial run does not need."""
    return import_module("mpi4py.MPI")


def all_ranks() -> Communicator | None:
    """``COMM_WORLD``, or ``None`` where there is no mpi4py."""
    return library().COMM_WORLD if find_spec("mpi4py") else None


@cache
def _word() -> Datatype:
    return library().BYTE.Create_contiguous(wire.WORD).Commit()
