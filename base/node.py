"""Which ranks share this rank's node, and so its cores and its GPUs.

MPI knows, whatever started the ranks. It is asked when a group first opens on a communicator. Until
then, and for ranks that work alone or in a part of the job, the launcher's variables have to do.
"""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from types import ModuleType

from parablocks.base.linux import allowed_cores
from parablocks.base.types import Communicator

# For each launcher, the variables that give the number of ranks on this node, and this one's place.
_LAUNCHERS = (
    ("OMPI_COMM_WORLD_LOCAL_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"),
    ("MPI_LOCALNRANKS", "MPI_LOCALRANKID"),
    ("PMI_LOCAL_SIZE", "PMI_LOCAL_RANK"),
    ("SLURM_STEP_TASKS_PER_NODE", "SLURM_LOCALID"),
)

_LEADING_NUMBER = re.compile(r"\s*([0-9]+)")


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
        _from_mpi = NodeShare(rank, len(allowed), share_of_cores(allowed, rank), is_whole_job)


def share_of_cores(allowed: Sequence[set[int]], rank: int) -> int:
    """The cores of ``rank``, if each core is shared evenly by the ranks that are allowed on it."""
    users = Counter(core for cores in allowed for core in cores)
    return max(1, int(sum(Fraction(1, users[core]) for core in allowed[rank])))


def number_in(variable: str) -> int:
    """The number that an environment variable begins with, as in "4,2" or "16(x2)"; or else 0."""
    digits = _LEADING_NUMBER.match(os.environ.get(variable, ""))
    return int(digits[1]) if digits else 0


def _from_launcher() -> NodeShare:
    own, (rank, ranks) = allowed_cores(), _launched_as()
    if not ranks:
        return NodeShare(0, 1, len(own))
    # A launcher may bind each rank to a few cores, but is itself allowed all of the job's.
    of_job = own
    with suppress(OSError):
        of_job = own | allowed_cores(os.getppid())
    return NodeShare(rank, ranks, max(1, min(len(own), len(of_job) // ranks)))


@cache
def _launched_as() -> tuple[int, int]:
    """This rank's place among those of its node, and their number; or zeros without a launcher."""
    for count_variable, rank_variable in _LAUNCHERS:
        if ranks := number_in(count_variable):
            return number_in(rank_variable), ranks
    return 0, 0


@cache
def _asked_keyval(mpi: ModuleType) -> int:
    """The key of an attribute that stays with a communicator, whichever object wraps it."""
    return int(mpi.Comm.Create_keyval())
