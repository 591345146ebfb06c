"""What ``mpiexec`` or ``srun`` tells a process through its environment, before MPI has started.

Slurm's variables need care. A batch script has ``SLURM_NTASKS``, and yet is one process. Only the
tasks that ``srun`` starts, which Slurm calls a step, are meant to work together.
"""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from functools import cache

from parablocks.base import linux
from parablocks.base.errors import ParablocksError

# For each launcher, the variables that give the number of ranks and this one's place among them.
# Slurm comes last, since an mpiexec may use srun to reach the nodes.
_IN_JOB = (
    ("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"),
    ("PMI_SIZE", "PMI_RANK"),
    ("SLURM_STEP_NUM_TASKS", "SLURM_PROCID"),
)
_ON_NODE_BY_MPIEXEC = (
    ("OMPI_COMM_WORLD_LOCAL_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"),
    ("MPI_LOCALNRANKS", "MPI_LOCALRANKID"),
)
_ON_NODE = (
    *_ON_NODE_BY_MPIEXEC,
    ("PMI_LOCAL_SIZE", "PMI_LOCAL_RANK"),
    ("SLURM_STEP_TASKS_PER_NODE", "SLURM_LOCALID"),
)

_LEADING_NUMBER = re.compile(r"\s*([0-9]+)")
_COUNT_ON_NODES = re.compile(r"(?:^|,)([0-9]+)(?:\(x([0-9]+)\))?")


@dataclass(frozen=True)
class LaunchedRank:
    """This process is number ``rank`` of ``ranks`` that were started together."""

    rank: int = 0
    ranks: int = 1


@cache
def in_job() -> LaunchedRank:
    """This process among all that its launcher has started; without a launcher, 0 of 1."""
    return _first_of(_IN_JOB) or LaunchedRank(number_in("PMIX_RANK") if is_rank() else 0)


@cache
def on_node() -> LaunchedRank:
    """This process among those on its node."""
    return _first_of(_ON_NODE) or LaunchedRank()


@cache
def is_rank() -> bool:
    """Whether a launcher has started this process to work with others, through MPI."""
    if launched := _first_of(_IN_JOB):
        return launched.ranks > 1
    return "PMIX_RANK" in os.environ and not _is_in_slurms_shell()  # PMIx gives no count


def is_launched() -> bool:
    """Whether a launcher has started this process, with others or alone."""
    return is_rank() or _first_of(_IN_JOB) is not None


def is_from_mpich() -> bool:
    """Whether MPICH's mpiexec has started this process, and the process is Python itself."""
    return "MPI_LOCALNRANKS" in os.environ and linux.program_name() == "python"


def slurm_step() -> str | None:
    """The name of the step, such as "4711.0", if srun itself has started this process as a rank."""
    if is_rank() and "SLURM_STEP_ID" in os.environ and not _is_from_mpiexec():
        return f"{os.environ.get('SLURM_JOB_ID')}.{os.environ['SLURM_STEP_ID']}"
    return None


def cores_from_slurm() -> int:
    """How many of this node's cores Slurm has given to the job or to its step; else 0."""
    return number_in("SLURM_CPUS_ON_NODE")


def require_joined(size: int, program: str) -> None:
    """Refuse if MPI has left each of several processes alone.

    Each would take itself for rank 0, do all the work, and write the same files.

    Args:
        size: The number of ranks in ``MPI_COMM_WORLD``.
        program: What has started MPI, for the message.
    """
    if size > 1 or in_job().ranks == 1:
        return
    remedy = "Start it with the mpiexec of the MPI that it was built on."
    if slurm_step():
        remedy = (
            "Tell srun which MPI that is: --mpi=pmi2 for MPICH, or --mpi=pmix for Open MPI. "
            "To run one process, use srun --ntasks=1."
        )
    raise ParablocksError(
        f"{in_job().ranks} ranks were started, but {program} sees 1: its MPI has not joined them. "
        f"{remedy}"
    )


def number_in(variable: str) -> int:
    """The number that an environment variable begins with, as in "4,2" or "16(x2)"; or else 0."""
    digits = _LEADING_NUMBER.match(os.environ.get(variable, ""))
    return int(digits[1]) if digits else 0


def _first_of(launchers: tuple[tuple[str, str], ...]) -> LaunchedRank | None:
    for count_variable, rank_variable in launchers:
        if (ranks := _count_in(count_variable)) and not _is_in_slurms_shell():
            return LaunchedRank(number_in(rank_variable), ranks)
    return None


def _count_in(variable: str) -> int:
    """This node's count. Slurm lists all nodes': "4(x2),3" is 4 on two nodes, and then 3."""
    node = number_in("SLURM_NODEID")
    for count, nodes in _COUNT_ON_NODES.findall(os.environ.get(variable, "")):
        node -= int(nodes or 1)
        if node < 0:
            return int(count)
    return number_in(variable)


def _is_from_mpiexec() -> bool:
    return any(count_variable in os.environ for count_variable, _ in _ON_NODE_BY_MPIEXEC)


def _is_in_slurms_shell() -> bool:
    """Whether this is a plain command in a shell that has a step's variables, and yet is alone.

    That is the shell of ``srun --pty bash``, or a batch script that was submitted from there.
    """
    task = number_in("SLURM_TASK_PID")
    if not task or "SLURM_STEP_NUM_TASKS" not in os.environ or _is_from_mpiexec():
        return False
    is_interactive = task != os.getpid() and linux.reads_from_terminal(task)
    return is_interactive or "/slurm_script" in linux.command_line(task)
