"""Running commands with a time limit, and without this machine's display."""

import os
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
from PIL import Image
from scipy import ndimage
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOImage import vtkPNGReader

from parablocks import installation
from parablocks.launch import means_to_draw
from support import HAS_MPI, ROOT

PARABLOCKS = [sys.executable, "-m", "parablocks"]
TIMEOUT = int(os.environ.get("PARABLOCKS_HANG_SECONDS", "300"))

# As it exits, ParaView may warn of textures that it has leaked itself, also without our plugin.
_COMPLAINT = r"Traceback|ERR\||WARN\|(?! There are still active textures| Leaked for texture)"


def wait_until(is_done, every=0.02):
    deadline = time.monotonic() + TIMEOUT
    while not is_done():
        assert time.monotonic() < deadline
        time.sleep(every)


@contextmanager
def started(command, cwd=None, **settings):
    """A running command, whose two streams are one. It is ended with the block."""
    environment = {k: v for k, v in os.environ.items() if k != "DISPLAY"}
    environment |= {name: str(value) for name, value in settings.items()}
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    arguments = list(map(str, command))
    with subprocess.Popen(arguments, cwd=cwd, env=environment, encoding="utf-8", **streams) as job:
        try:
            yield job
        finally:
            job.terminate()
            try:
                job.wait(15)
            except subprocess.TimeoutExpired:  # ParaView's handler of SIGTERM can deadlock
                job.kill()


def outcome(command, cwd=None, **settings):
    """The status and the output."""
    with started(command, cwd, **settings) as job:
        output, _ = job.communicate(timeout=TIMEOUT)
    assert_nothing_deprecated(output)
    return job.returncode, output


def assert_nothing_deprecated(output):
    """Python, ParaView, VTK and Open MPI all use this word for what a later release will drop."""
    assert "deprecat" not in output.lower(), output


def succeed(command, cwd=None, **settings):
    """The output of a command that ends well, and without a complaint from VTK."""
    status, output = outcome(command, cwd, **settings)
    assert status == 0, output
    assert not re.search(_COMPLAINT, output), output
    return output


def pvbatch(script, *arguments, ranks=2, symmetric=False):
    ranks = ranks if HAS_MPI else 1
    return [*PARABLOCKS, "pvbatch", "-n", ranks, *["--symmetric"] * symmetric, script, *arguments]


def example(name):
    return ROOT / "pvpython_scripts" / name


def bare(name, ranks=1):
    """The command for one of ParaView's programs, without our launcher."""
    program = installation.paraview_program(name)
    if ranks == 1 or not HAS_MPI:
        return [program]
    settings = (f"{name}={value}" for name, value in installation.mpi_settings().items())
    return ["env", *settings, *installation.mpiexec(program), "-n", ranks, program]


@contextmanager
def serving(command, **settings):
    """The port of the pvserver that ``command`` starts."""
    with socket.socket() as probe:
        probe.bind(("localhost", 0))
        port = probe.getsockname()[1]
    with started([*command, f"--server-port={port}"], **settings) as job:
        assert any(line.startswith("Accepting connection") for line in job.stdout)
        yield port


def on_pvserver(arguments, cwd=None):
    """The output of a pvpython script, whose last argument is the port of a server of two ranks."""
    with means_to_draw() as display:
        settings = installation.plugin_settings() | display
        with serving(bare("pvserver", 2), **settings) as port:
            return succeed([*bare("pvpython"), *arguments, port], cwd, **settings)


def pixels_of(picture):
    reader = vtkPNGReader()
    reader.SetFileName(str(picture))
    reader.Update()
    return vtk_to_numpy(reader.GetOutput().GetPointData().GetScalars()).astype(int)


def colourful_share(picture):
    """The share of a picture's pixels that are neither grey nor its background."""
    pixels = pixels_of(picture)[:, :3]
    return (pixels.max(axis=1) - pixels.min(axis=1) > 45).mean()


def count_of_dots(picture, hue=None):
    """The separate coloured marks in a plot; with ``hue``, those in which that channel leads."""
    pixels = np.asarray(Image.open(picture).convert("RGB"), int)
    brightest = pixels.max(axis=2) if hue is None else pixels[..., "RGB".index(hue)]
    is_marked = (brightest == pixels.max(axis=2)) & (brightest - pixels.min(axis=2) > 45)
    return ndimage.label(is_marked)[1]


def assert_demo_pictures(folder):
    for picture in ("threshold", "streamlines", "both", "entropy", "complex"):
        assert colourful_share(folder / f"{picture}.png") > 0.004  # more than the colour bars
    assert count_of_dots(folder / "persistence.png") > 8  # the legend has three
