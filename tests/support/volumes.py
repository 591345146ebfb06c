"""Reading through our VTK readers, and putting the ranks' pieces together again."""

import numpy as np

from parablocks.io import BlockVolumeReader
from support.datasets import arrays_of
from support.running import messages


def reader_of(file, comm=None, kind=BlockVolumeReader, **properties):
    reader = kind()
    reader.SetFileName(file)
    reader.SetCommunicator(comm)
    for name, value in properties.items():
        getattr(reader, f"Set{name}")(value)
    return reader


def read(file, comm=None, time=None, ghosts=0, **properties):
    """This rank's piece, from a run without errors."""
    reader = reader_of(file, comm, **properties)
    piece = (comm.rank, comm.size, ghosts) if comm else (0, 1, 0)
    with messages():
        reader.UpdatePiece(*piece) if time is None else reader.UpdateTimeStep(time, *piece)
    assert not reader.GetLastError(), reader.GetLastError()
    return reader.GetOutput()


def refusal(file, comm=None, time=0, **properties):
    """The error of a run, which leaves the output empty; nothing if there is none."""
    reader = reader_of(file, comm, **properties)
    with messages():
        reader.UpdateTimeStep(time)
    assert not (reader.GetLastError() and reader.GetOutput().GetNumberOfElements(0))
    return reader.GetLastError()


def point_arrays(grid):
    """The point arrays with the axes z, y, x."""
    shape = np.diff(np.reshape(grid.GetExtent(), (3, 2))[::-1]).ravel() + 1
    found = arrays_of(grid.GetPointData())
    return {name: values.reshape(*shape, *values.shape[1:]) for name, values in found.items()}


def share_of(grid):
    return grid.GetExtent(), point_arrays(grid)


def assert_shares(shares, expected):
    """Each share is its part of the ``expected`` arrays, and together they are all of them."""
    for name, whole in expected.items():
        covered = np.zeros(whole.shape[:3], bool)
        for extent, found in shares:
            cut = tuple(slice(a, b + 1) for a, b in np.reshape(extent, (3, 2))[::-1])
            np.testing.assert_array_equal(found[name], whole[cut], err_msg=name)
            assert found[name].dtype == whole.dtype.newbyteorder("="), name
            covered[cut] = True
        assert covered.all()


def assert_reads(file, expected, **properties):
    """On one rank. ``expected`` is the arrays by name, or the only one. Returns the grid."""
    grid = read(file, **properties)
    found = point_arrays(grid)
    expected = expected if isinstance(expected, dict) else dict.fromkeys(found, expected)
    assert found.keys() == expected.keys() != set()
    assert_shares([share_of(grid)], expected)
    return grid


def ramp(shape, dtype="<f4"):
    return (np.arange(np.prod(shape)) % 251).reshape(shape).astype(dtype)
