"""Traced lines by seed and direction."""

import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkFiltersFlowPaths import vtkStreamTracer

from support.datasets import arrays_of, points_of
from support.running import run


def lines_of(polydata):
    """For each (seed, sign): the "points", the "reason", and each point array."""
    return _lines(polydata, lambda line: int(np.sign(line["IntegrationTime"][-1])))


def paths_of(polydata, times="IntegrationTime"):
    """The same for each (seed, first time)."""
    return _lines(polydata, lambda line: float(line[times][0]))


def _lines(polydata, which):
    if not polydata.GetNumberOfLines():
        return {}
    along = {"points": points_of(polydata), **arrays_of(polydata.GetPointData())}
    each, lines = arrays_of(polydata.GetCellData()), {}
    ids = vtk_to_numpy(polydata.GetLines().GetConnectivityArray())
    offsets = vtk_to_numpy(polydata.GetLines().GetOffsetsArray())
    for n, rows in enumerate(np.split(ids, offsets[1:-1])):
        line = {name: values[rows] for name, values in along.items()}
        key = int(each["SeedIds"][n]), which(line)
        assert key not in lines
        lines[key] = line | {"reason": each["ReasonForTermination"][n]}
    return lines


def merged(shares):
    """All ranks' lines, none of which may be there twice."""
    lines = {key: line for share in shares for key, line in share.items()}
    assert len(lines) == sum(map(len, shares))
    return lines


def assert_identical(found, expected):
    assert found.keys() == expected.keys()
    for key, line in expected.items():
        assert found[key].keys() == line.keys()
        for name, values in line.items():
            assert found[key][name].tobytes() == values.tobytes(), (key, name)


def vtk_lines(data, array, SeedSource, MaximumSteps, MaximumStreamlineLength=1e30, **properties):
    tracer = {
        "SourceData": SeedSource,
        "MaximumNumberOfSteps": MaximumSteps,
        "MaximumPropagation": MaximumStreamlineLength,
        "ComputeVorticity": False,
    }
    return lines_of(run(vtkStreamTracer, data, array, **tracer, **properties))


def gaps(ours, theirs, name="points"):
    """For each line of both, the largest difference over the points that both have."""
    found = []
    for key in ours.keys() & theirs.keys():
        shared = min(len(ours[key][name]), len(theirs[key][name]))
        found.append(
            np.abs(ours[key][name][:shared] - theirs[key][name][:shared].astype(float)).max()
        )
    return np.array(found)
