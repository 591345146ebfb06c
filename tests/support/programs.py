"""Running commands with a time limit, and without this machine's display."""

import os
import subprocess
import sys
from contextlib import contextmanager

from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOImage import vtkPNGReader

from support import ROOT

PARABLOCKS = [sys.executable, "-m", "parablocks"]
TIMEOUT = int(os.environ.get("PARABLOCKS_HANG_SECONDS", "300"))


@contextmanager
def started(command, cwd=None, **settings):
    """A running command, whose two streams are one. It is ended with the block."""
    environment = {k: v for k, v in os.environ.items() if k != "DISPLAY"}
    environment |= {name: str(value) for name, value in settings.items()}
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    arguments = list(map(str, command))
    with subprocess.Popen(arguments, cwd=cwd, env=environment, text=True, **streams) as job:
        try:
            yield job
        finally:
            job.terminate()


def outcome(command, cwd=None, **settings):
    """The status and the output."""
    with started(command, cwd, **settings) as job:
        output, _ = job.communicate(timeout=TIMEOUT)
    return job.returncode, output


def succeed(command, cwd=None, **settings):
    """The output of a command that ends well, and without a complaint from VTK."""
    status, output = outcome(command, cwd, **settings)
    assert status == 0, output
    assert not any(word in output for word in ("ERR|", "WARN|", "Traceback")), output
    return output


def pvbatch(script, *arguments, ranks=2, symmetric=False):
    return [*PARABLOCKS, "pvbatch", "-n", ranks, *["--symmetric"] * symmetric, script, *arguments]


def example(name):
    return ROOT / "pvpython_scripts" / name


def colourful_share(picture):
    """The share of a picture's pixels that are neither grey nor its background."""
    reader = vtkPNGReader()
    reader.SetFileName(str(picture))
    reader.Update()
    pixels = vtk_to_numpy(reader.GetOutput().GetPointData().GetScalars())[:, :3].astype(int)
    return (pixels.max(axis=1) - pixels.min(axis=1) > 45).mean()
