"""Agreement with VTK's own filters on public datasets."""

import itertools

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.interpolate import RegularGridInterpolator
from vtkmodules.vtkFiltersCore import vtkCellCenters, vtkCellDataToPointData

from parablocks.analysis.streamlines import Reason
from parablocks.filters import BlockThreshold
from parablocks.filters.parallel import BlockPathlines, BlockStreamlines
from parablocks.io.vtk.files import read_dataset
from support.cells import assert_same_cells, vtk_threshold
from support.datasets import add, arrays_of, cloud, image, piece, points_of
from support.lines import assert_identical, gaps, lines_of, merged, paths_of, vtk_lines
from support.running import CELLS, POINTS, run
from support.volumes import reader_of

SCALARS = {
    "ironProt.vtk": (POINTS, "scalars"),
    "HeadMRVolume.mhd": (POINTS, "MetaImage"),
    "headsq/quarter.nhdr": (POINTS, "ImageFile"),
    "cth.vtr": (CELLS, "Mass for Body, Nose"),
    "carotid.vtk": (POINTS, "scalars"),
    "RectGrid2.vtk": (POINTS, "scalars"),
    "office.binary.vtk": (POINTS, "scalars"),
    "kitchen.vtk": (POINTS, "p1"),
    "curvGrid_bluntFin.vtk": (POINTS, "VelocityVectors"),
    "disk.vtu": (POINTS, "V"),
}
VECTORS = {
    "carotid.vtk": (POINTS, "vectors"),
    "RectGrid2.vtk": (POINTS, "vectors"),
    "office.binary.vtk": (POINTS, "vectors"),
    "kitchen.vtk": (POINTS, "velocity"),
    "cth.vtr": (POINTS, "velocity"),
    "tornado/1.vec": (POINTS, "velocity"),
}
MESHES = ["curvGrid_bluntFin.vtk", "disk.vtu"]
RULES = {
    "IntegratorType": 1,
    "IntegrationDirection": 2,
    "InitialIntegrationStep": 0.2,
    "MaximumSteps": 30,
}


@pytest.mark.parametrize("name", SCALARS)
def test_threshold_keeps_what_vtk_keeps(data, name):
    dataset, (where, array) = read_dataset(data / name), SCALARS[name]
    values = arrays_of(dataset.GetAttributes(where))[array].reshape(
        dataset.GetNumberOfElements(where), -1
    )[:, 0]
    lower, upper = np.quantile(values[values > values.min()], [0.9, 0.99])
    for every, method in itertools.product((0, 1), (0, 2)):
        rule = {
            "LowerThreshold": lower,
            "UpperThreshold": upper,
            "AllScalars": every,
            "ThresholdMethod": method,
        }
        ours = run(BlockThreshold, dataset, SCALARS[name], **rule)
        assert_same_cells(ours, vtk_threshold(dataset, SCALARS[name], **rule))
        assert ours.GetNumberOfCells() or every


def flow(folder, name, on_cells=False):
    if name.endswith(".vec"):
        dataset = image((48, 48, 48))
        add(
            dataset.GetPointData(),
            "velocity",
            np.fromfile(folder / name, "<f4", offset=12).reshape(-1, 3),
        )
        return dataset
    dataset = read_dataset(folder / name)
    if name != "cth.vtr":
        return dataset
    cells = arrays_of(dataset.GetCellData())
    velocity = np.stack([cells[f"{axis} Velocity"] for axis in "XYZ"], axis=1)
    dataset.GetCellData().Initialize()
    add(dataset.GetCellData(), "velocity", velocity)
    return dataset if on_cells else run(vtkCellDataToPointData, dataset)


def seeds_in(dataset, count=150):
    low, high = np.reshape(dataset.GetBounds(), (3, 2)).T
    return cloud(np.float32(np.random.default_rng(0).uniform(low, high, (count, 3))))


@pytest.mark.parametrize("name", VECTORS)
def test_streamlines_are_those_of_vtk(data, name):
    dataset = flow(data, name)
    ours = lines_of(
        run(BlockStreamlines, dataset, VECTORS[name], SeedSource=seeds_in(dataset), **RULES)
    )
    theirs = vtk_lines(dataset, VECTORS[name], seeds_in(dataset), **RULES)
    assert len(ours) > 10
    assert ours.keys() == theirs.keys()
    apart = gaps(ours, theirs) / dataset.GetLength()
    assert np.quantile(apart, 0.97) < 1e-6
    assert apart.max() < 1e-4  # a line that slides along a wall magnifies rounding
    # VTK takes a step more than it may, or a short one to the edge. It also goes on through still
    # flow, and a little way outside the grid.
    for key, line in ours.items():
        extra = len(theirs[key]["points"]) - len(line["points"])
        assert extra in (0, 1) or (
            extra > 1 and line["reason"] in (Reason.OUT_OF_DOMAIN, Reason.STAGNATION)
        )
    assert (
        np.mean([len(theirs[key]["points"]) - len(ours[key]["points"]) < 2 for key in ours]) > 0.95
    )
    assert np.mean([ours[key]["reason"] == theirs[key]["reason"] for key in ours]) > 0.95


@pytest.mark.parametrize("name", [*VECTORS, *MESHES])
def test_streamlines_have_the_same_bits_on_four_ranks(ranks, data, name):
    def body(comm):
        dataset = flow(data, name, on_cells=True)
        part = dataset if name == "kitchen.vtk" else piece(dataset, comm.rank, comm.size)
        return lines_of(
            run(BlockStreamlines, part, Communicator=comm, MaximumSteps=200, NumberOfSeeds=500)
        )

    [serial] = ranks.run(1, body)
    assert len(serial) > 10
    assert_identical(merged(ranks.run(4, body)), serial)


@pytest.mark.parametrize("name", MESHES)
def test_streamlines_on_a_real_mesh_are_those_of_vtk(data, name):
    """Half the seeds are in the middle of cells, which puts them into the boundary layers."""
    mesh = read_dataset(data / name)
    middles = points_of(run(vtkCellCenters, mesh))[:: mesh.GetNumberOfCells() // 150]
    seeds = cloud(np.concatenate([middles, points_of(seeds_in(mesh))]))
    ours = lines_of(run(BlockStreamlines, mesh, SCALARS[name], SeedSource=seeds, **RULES))
    theirs = vtk_lines(mesh, SCALARS[name], seeds, **RULES)
    assert len(ours.keys() & theirs.keys()) > max(0.99 * len(theirs), 400)
    apart = gaps(ours, theirs) / mesh.GetLength()
    assert np.quantile(apart, 0.97) < 1e-6 and apart.max() < 1e-3


def test_the_tornado_series_carries_particles_as_scipy_does(ranks, data):
    files = [data / f"tornado/{n}.vec" for n in range(1, 11)]
    seeds = np.random.default_rng(0).uniform(12, 36, (40, 3))

    def body(comm):
        steps = reader_of(files, comm, Dimensions=48, NumberOfScalarComponents=3, HeaderSize=12)
        rules = {"SeedSource": cloud(seeds), "LoadBalancing": "Always", "Communicator": comm}
        return paths_of(run(BlockPathlines, steps, **rules))

    [serial] = ranks.run(1, body)
    assert_identical(merged(ranks.run(4, body)), serial)
    steps = np.reshape([np.fromfile(file, "<f4", offset=12) for file in files], (10, 48, 48, 48, 3))
    between = RegularGridInterpolator([range(10), *[range(48)] * 3], steps.astype(float))

    def velocities(time, points):
        return between(np.insert(points.reshape(-1, 3)[:, ::-1], 0, time, axis=1)).ravel()

    ends = solve_ivp(velocities, (0, 9), seeds.ravel(), rtol=1e-7).y[:, -1].reshape(-1, 3)
    ours = np.array([serial[seed, 0]["points"][-1] for seed in range(40)])
    assert np.abs(ours - ends).max() < 1e-3 < np.abs(ours - seeds).max() / 100
