"""Which ranks share this rank's node, and so its cores and its GPUs.

MPI knows, whatever started the ranks. It is asked when a group first opens on a communicator. Until
then, and for ranks that work alone or in a part of the job, the launcher's variables have to do.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from types import ModuleType

from parablocks.base import launcher
from parablocks.base.linux import allowed_cores
from parablocks.base.types import Communicator


@dataclass(frozen=True)
class NodeShare:
    """This process is number ``rank`` of the ``ranks`` on its node, and ``cores`` are its share."""

    rank: int
    ranks: int
    cores: int
    knows_whole_job: bool = False


_from_mpi: NodeShare | None = None


def node_share() -> NodeShare:
    """This rank's share of its node, from MPI if it has been asked. Not collective."""
    if _from_mpi and (_from_mpi.knows_whole_job or _from_mpi.ranks >= _from_launcher().ranks):
        return _from_mpi
    return _from_launcher()


def ask_mpi(mpi: ModuleType, comm: Communicator) -> None:
    """Learn which ranks of ``comm`` are on this node. Collective, and free after the first time."""
    global _from_mpi
    if comm.Get_attr(_asked_keyval(mpi)):
        return
    node = comm.Split_type(mpi.COMM_TYPE_SHARED)
    allowed = node.allgather(allowed_cores())
    rank = node.Get_rank()
    node.Free()
    comm.Set_attr(_asked_keyval(mpi), True)
    if _from_mpi is None or len(allowed) >= _from_mpi.ranks:
        is_whole_job = comm.Get_size() == mpi.COMM_WORLD.Get_size()
        cores = share_of_cores(allowed, rank)
        if granted := launcher.cores_from_slurm():  # a job that is not bound may run on any core
            cores = min(cores, max(1, granted // len(allowed)))
        _from_mpi = NodeShare(rank, len(allowed), cores, is_whole_job)


def share_of_cores(allowed: Sequence[set[int]], rank: int) -> int:
    """The cores of ``rank``, if each core is shared evenly by the ranks that are allowed on it."""
    users = Counter(core for cores in allowed for core in cores)
    return max(1, int(sum(Fraction(1, users[core]) for core in allowed[rank])))


def _from_launcher() -> NodeShare:
    own, place = allowed_cores(), launcher.on_node()
    of_job = own
    if place.ranks > 1:
        # A launcher may bind each rank to a few cores, but is itself allowed all of the job's.
        with suppress(OSError):
            of_job = own | allowed_cores(os.getppid())
    cores = (launcher.cores_from_slurm() or len(of_job)) // place.ranks
    return NodeShare(place.rank, place.ranks, max(1, min(len(own), cores)))


@cache
def _asked_keyval(mpi: ModuleType) -> int:
    """The key of an attribute that stays with a communicator, whichever object wraps it."""
    return int(mpi.Comm.Create_keyval())
