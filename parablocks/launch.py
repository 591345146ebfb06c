"""Starting pvbatch or plain Python on several ranks, with a display if there is none."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from parablocks import installation, stopping
from parablocks.base import launcher
from parablocks.installation import SetupError

_TRIAL_SECONDS = 120
_WINDOW_VARIABLE = "VTK_DEFAULT_OPENGL_WINDOW"

# An mpiexec reaches the nodes through srun. That must not wait for cores that the calling shell
# holds, nor offer Slurm's PMIx, on which MPICH's ranks refuse to start.
_FOR_MPIEXEC_IN_SLURM = "env", "-u", "PMIX_NAMESPACE", "SLURM_MPI_TYPE=none", "SLURM_OVERLAP=1"


def pvbatch(
    arguments: Sequence[str],
    ranks: int = 1,
    symmetric: bool = False,
    radix_k: int | list[int] | None = None,
) -> list[str]:
    """The command that runs a script and its ``arguments`` in pvbatch, with the plugin loaded.

    With ``radix_k``, a target or a list of radices, all its views composite by radix-k.
    """
    program = installation.paraview_program("pvbatch")
    job = {"arguments": list(arguments), "ranks": ranks, "symmetric": symmetric, "radix_k": radix_k}
    settings = installation.plugin_settings() | {"PARABLOCKS_JOB": json.dumps(job)}
    return [
        *_on_ranks(program, ranks),
        "env",  # the one way to pass variables to other nodes that suits every mpiexec
        *(f"{name}={value}" for name, value in settings.items()),
        str(program),
        *(["--symmetric"] if symmetric else []),
        str(installation.PACKAGE / "startup" / "run_script.py"),
    ]


def python(arguments: Sequence[str], ranks: int = 1) -> list[str]:
    """The command that runs this Python on ``ranks`` ranks, which all end if one fails."""
    together = ["-m", "mpi4py"] if ranks > 1 else []
    return [*_on_ranks(Path(sys.executable), ranks), sys.executable, *together, *arguments]


def run(command: Sequence[str], *, display: bool = True) -> int:
    """Run ``command`` to its end and return its status. With ``display``, ParaView can draw."""
    with _started(command, display) as job:
        status = job.wait()
    status = 128 - status if status < 0 else status
    if status - 128 in stopping.SIGNALS:  # it was stopped, and leaves it to this process to say so
        stopping.stop(status - 128)
    return status


def trial(command: Sequence[str], *, display: bool = False) -> str:
    """What a short ``command`` prints. If it fails, that is the error."""
    with _started(command, display, subprocess.PIPE) as job:
        try:
            output, errors = job.communicate(timeout=_TRIAL_SECONDS)
        except subprocess.TimeoutExpired:
            job.terminate()
            raise SetupError(f"It did not end within {_TRIAL_SECONDS} seconds.") from None
    if job.returncode:
        words = (errors + output).strip().removeprefix("parablocks: ")
        raise SetupError(words or f"It ended with status {job.returncode}.")
    return output.strip()


def require_alone() -> None:
    """Refuse to start ranks from each of several ranks."""
    if (ranks := launcher.in_job().ranks) > 1:
        raise SetupError(
            f"This command starts ranks itself, and has been started {ranks} times. "
            "Run it without srun or mpiexec."
        )


def require_paraview() -> bool:
    """Refuse unless there is a ParaView that can run the plugin. Returns whether it has MPI."""
    require_alone()
    return "with MPI" in trial(pvbatch([installation.script("check_paraview"), "mpi"]))


def warm_in_background() -> None:
    """Compile kernels at a low priority, until this process ends or the program that replaces it.

    It is done in ParaView's Python, since a kernel is compiled for one version of Python and Numba.
    """
    program = installation.paraview_program("pvpython")
    # Nothing is sent through this pipe. The system closes it however this process ends.
    reading, writing = os.pipe()
    os.set_inheritable(writing, True)
    subprocess.Popen(
        ["nice", program, installation.PACKAGE / "warm.py", "while-input-is-open"],
        env=os.environ | installation.plugin_settings(),
        stdin=reading,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    os.close(reading)


@contextmanager
def virtual_display() -> Iterator[dict[str, str]]:
    """The settings for an X server that lasts for the block. None without Xvfb.

    That need not be a fault, since a script may draw nothing.
    """
    if not shutil.which("Xvfb"):
        yield {}
        return
    # Without -noreset the server restarts when one rank disconnects, and the others lose it.
    command = "Xvfb -displayfd 1 -noreset -nolisten tcp -screen 0 1920x1200x24".split()
    quiet = subprocess.DEVNULL
    with stopping.started(command, {}, stdout=subprocess.PIPE, stderr=quiet) as server:
        try:
            assert server.stdout
            number = server.stdout.readline().strip()
            yield {"DISPLAY": f":{number}"} if number else {}
        finally:
            server.terminate()


@contextmanager
def means_to_draw(needed: bool = True) -> Iterator[dict[str, str]]:
    """The settings with which ParaView can draw during the block. Xvfb is the last resort."""
    chosen = os.environ.get(_WINDOW_VARIABLE)
    may_use_x = chosen in (None, "", "vtkXOpenGLRenderWindow")
    if not needed or os.environ.get("DISPLAY") or not may_use_x:
        yield {}
    elif not chosen and (window := _window_without_x()):
        yield {_WINDOW_VARIABLE: window}  # or else VTK tries X first, and warns that there is none
    else:
        with virtual_display() as settings:
            yield settings


def _window_without_x() -> str:
    """ParaView is asked, since that depends on its build and on this node's drivers."""
    script = installation.PACKAGE / "startup" / "find_window.py"
    with suppress(SetupError):  # a driver may crash
        pvpython = str(installation.paraview_program("pvpython"))
        # Under srun, it must not take the place among the ranks that is meant for pvbatch.
        return trial([pvpython, "--no-mpi", str(script)]).split("\n")[-1]
    return ""


@contextmanager
def _started(
    command: Sequence[str], display: bool, output: int | None = None
) -> Iterator[subprocess.Popen[str]]:
    with (
        means_to_draw(needed=display) as settings,
        stopping.started(command, installation.mpi_settings() | settings, output, output) as job,
    ):
        yield job


def _on_ranks(program: Path, ranks: int) -> list[str]:
    """What starts the ranks. Nothing has to, if this process is one of them already."""
    if ranks in (1, launcher.in_job().ranks):
        return []
    require_alone()
    command = [*installation.mpiexec(program), "-n", str(ranks)]
    if "SLURM_JOB_ID" in os.environ and Path(command[0]).name != "srun":
        return [*_FOR_MPIEXEC_IN_SLURM, *command]
    return command
