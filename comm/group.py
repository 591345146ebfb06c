"""A group of ranks that succeed or fail together."""

from __future__ import annotations

import functools
import hashlib
import operator
import pickle
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import islice
from typing import TypeVar, cast

from parablocks import perf
from parablocks.base import launcher
from parablocks.base.errors import ParablocksError
from parablocks.base.types import Communicator
from parablocks.comm.subgroups import Combine, Subgroup
from parablocks.comm.transport import PeerFailed, Transport, all_ranks, synchronise

T = TypeVar("T")

_open: ContextVar[tuple[Transport, ...]] = ContextVar("the open groups' transports", default=())
_SHARED = "_is_on_all_ranks"  # an attribute of an exception


class Group:
    """The ranks of an mpi4py communicator, for the length of a ``with`` block.

    An exception that leaves the block on one rank is raised on every rank, wherever the others are
    waiting. Every method is collective: all ranks call it, in the same order. Values are anything
    that pickles; NumPy arrays within them travel as buffers.

    Args:
        comm: The communicator, such as ``MPI.COMM_WORLD``. Without one, the group is this rank
            alone, and needs neither MPI nor a ``with`` block.
        remembers: Whether to reuse its set-up, such as layouts, when it is opened again.

    Attributes:
        rank, size: This rank's number, and the number of ranks.

    >>> from parablocks.comm import Group
    >>> with Group() as group:
    ...     group.allreduce(len(group.share(10)))
    10
    """

    def __init__(self, comm: Communicator | None = None, *, remembers: bool = False) -> None:
        self._comm = comm
        self._cache: dict[str, tuple[object, object]] | None = {} if remembers else None
        self.rank: int = 0 if comm is None else comm.Get_rank()
        self.size: int = 1 if comm is None else comm.Get_size()
        self.has_mpi = comm is not None
        self._transport = Transport(None) if self.size == 1 else None

    @property
    def transport(self) -> Transport:
        """What sends and receives this group's messages, for the patterns of this package."""
        if self._transport is None:
            raise ParablocksError("This group is not open. Use it inside 'with Group(comm):'.")
        return self._transport

    def __enter__(self) -> Group:
        self._open(fingerprint=0)
        return self

    def __exit__(self, kind: object, error: BaseException | None, frames: object) -> None:
        _open.set(_open.get()[:-1])
        if self.size == 1:
            if error is not None:
                _as_shared(error)
            return
        transport, self._transport = self.transport, None
        try:
            if error is None:
                votes_cast = transport.votes_cast
                try:
                    transport.barrier()
                    return
                except BaseException as late:
                    if transport.has_passed_vote_since(votes_cast):
                        raise  # on this rank alone, as it would be just after the block
                    error = late
            mine = None if isinstance(error, PeerFailed) else _portable(error, self.rank)
            rank, agreed = pickle.loads(transport.agree_on_failure(mine))
        finally:
            transport.close()
        if rank == self.rank and type(agreed) is type(error):
            raise _as_shared(error)
        raise _as_shared(agreed) from ParablocksError(f"Rank {rank} of {self.size} failed.")

    @contextmanager
    def comparing(self, settings: str) -> Iterator[bool]:
        """Open the group, and learn whether all ranks have the same ``settings``.

        It costs no message: a fingerprint of them travels in the round that opens any group.
        """
        digest = hashlib.blake2b(ascii(settings).encode(), digest_size=7).digest()
        are_same = self._open(int.from_bytes(digest, "little"))
        # An ExitStack would unchain the errors, whose frames could then not be cleared.
        try:
            yield are_same
        except BaseException as error:
            self.__exit__(type(error), error, error.__traceback__)
            raise
        self.__exit__(None, None, None)

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """An error in this block is raised on every rank, and may be caught: the group goes on."""
        outer = self.transport
        try:
            with self:
                yield
        finally:
            self._transport = outer

    def barrier(self) -> None:
        """Either all ranks get past this or none does, so blocking MPI calls may follow it."""
        if self.size > 1:
            self.transport.barrier()

    def allreduce(self, value: T, combine: Combine[T] = operator.add) -> T:
        """Every rank's ``value``, joined by ``combine`` in rank order; by default their sum."""
        return value if self.size == 1 else self._everyone().allreduce(value, combine)

    def fold(self, values: Iterable[T], combine: Combine[T]) -> T | None:
        """``allreduce`` for any number of ``values`` on each rank; ``None`` if no rank has one."""
        found = self.allreduce(folded(combine, list(values)), lambda a, b: folded(combine, a + b))
        return found[0] if found else None

    def all_if_few(self, items: list[T], most: int) -> list[T] | None:
        """All ranks' ``items`` in rank order; or ``None`` if there are more than ``most``."""

        def joined(ones: list[T] | None, others: list[T] | None) -> list[T] | None:
            if ones is None or others is None or len(ones) + len(others) > most:
                return None
            return ones + others

        return self.allreduce(items if len(items) <= most else None, joined)

    def gather(self, value: T) -> list[T]:
        """On rank 0, the list of every rank's ``value``; on the others, an empty list."""
        return self._everyone().reduce([value]) or []

    def any(self, flag: object) -> bool:
        """Whether ``flag`` is true on some rank. It is quicker than ``allreduce``."""
        return bool(flag) if self.size == 1 else self.transport.vote(bool(flag))

    def all(self, flag: object) -> bool:
        """Whether ``flag`` is true on every rank."""
        return not self.any(not flag)

    def offset(self, amount: int) -> tuple[int, int]:
        """Two sums of ``amount``: that over the ranks before this one, and that over all ranks."""
        before, total = self._everyone().scan(amount)
        return before or 0, total

    def same(self, value: object) -> bool:
        """Whether ``value`` is equal on all ranks."""
        return bool(self.allreduce([value], lambda a, b: a if a == b else []))

    def exchange(self, outgoing: Mapping[int, T]) -> dict[int, T]:
        """Send ``outgoing[rank]`` to each rank named. Returns the messages received, by sender."""
        if self.size == 1:
            return dict(outgoing)
        tag = self.transport.new_tag()
        for rank, message in outgoing.items():
            self.transport.send(rank, tag, message)
        self.transport.barrier()
        return dict(sorted(self.transport.take(tag), key=operator.itemgetter(0)))

    def stream(
        self, batches: Iterable[Mapping[int, T]], receive: Callable[[T], None], window: int
    ) -> None:
        """Send each of ``batches`` as it is made, and ``receive`` messages as they come.

        The next batch is not made while more than ``window`` bytes are under way from here, so any
        amount moves through little memory. Ranks may have different numbers of batches.
        """
        transport, tag = self.transport, self.transport.new_tag()

        def drain() -> None:
            for _, message in transport.take(tag):
                receive(message)

        for batch in batches:
            for rank, message in batch.items():
                transport.send(rank, tag, message)
            transport.poll()
            drain()
            transport.wait(lambda: transport.bytes_in_flight <= window, drain)
        transport.barrier(drain)
        drain()

    def in_step(self, items: Iterable[T]) -> Iterator[T | None]:
        """Loop over ``items`` in lockstep: yields ``None`` here until every rank has finished."""
        own = iter(items)
        while self.any(held := list(islice(own, 1))):  # a list, which lets go of what it yields
            yield held.pop() if held else None

    def remembered(self, name: str, key: object, make: Callable[[], T]) -> T:
        """What ``make()`` gave last time, unless some rank's ``key`` has changed since."""
        if self._cache is None:
            return make()
        old_key, value = self._cache.pop(name, (object(), None))  # no key equals a new object
        if not self.all(old_key == key):
            del old_key, value  # their memory may be needed
            perf.count("set-ups")
            value = make()
        self._cache[name] = key, value
        return cast(T, value)

    def forget(self, *names: str) -> None:
        """Drop what is remembered under ``names``, or else all of it. Not collective."""
        if self._cache:
            for name in names or list(self._cache):
                self._cache.pop(name, None)

    def share(self, total: int) -> range:
        """This rank's part of ``range(total)``, when that is divided evenly. Not collective."""
        return range(total * self.rank // self.size, total * (self.rank + 1) // self.size)

    def _open(self, fingerprint: int) -> bool:
        """Wait for all ranks. Returns whether they have brought the same ``fingerprint``."""
        if self.size == 1 and self.has_mpi and launcher.is_rank() and self._comm == all_ranks():
            launcher.require_joined(self.size, "mpi4py")
        # A rank that has failed in an enclosing group will never come to open this one.
        if outer := next((p for p in reversed(_open.get()) if p.spans(self._comm)), None):
            return self._open_within(outer, fingerprint)
        are_same = self.size == 1 or synchronise(self._comm, fingerprint)
        self._connect()
        return are_same

    def _open_within(self, outer: Transport, fingerprint: int) -> bool:
        votes_cast = outer.votes_cast
        try:
            are_same = outer.synchronise(fingerprint)
            self._connect()
        except BaseException:
            # The others would then block inside MPI, or wait in a group that this rank is not in.
            if outer.has_passed_vote_since(votes_cast):
                traceback.print_exc()
                cast(Communicator, self._comm).Abort(1)
            raise
        return are_same

    def _connect(self) -> None:
        self._transport = Transport(self._comm)
        _open.set((*_open.get(), self._transport))

    def _everyone(self) -> Subgroup:
        return Subgroup(self.transport, range(self.size))


def is_shared(error: BaseException) -> bool:
    """Whether ``error`` has come out of a ``Group``, and so has been raised on all its ranks."""
    return _SHARED in vars(error)


def _as_shared(error: BaseException) -> BaseException:
    vars(error)[_SHARED] = True
    return error


def folded(combine: Combine[T], values: list[T]) -> list[T]:
    """``values`` combined into a list of one, or an empty list if there are none."""
    return [functools.reduce(combine, values)] if values else []


def _portable(error: BaseException, rank: int) -> bytes:
    """``error`` pickled, or its text if it would not unpickle as itself."""
    with suppress(Exception):
        packed = pickle.dumps((rank, error))
        if str(pickle.loads(packed)[1]) == str(error):
            return packed
    return pickle.dumps((rank, ParablocksError(f"{type(error).__name__}: {error}")))
