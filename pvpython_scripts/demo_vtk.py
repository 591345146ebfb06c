"""The demo without ParaView: the same filters as Python classes, and a plot by Matplotlib.

mpiexec -n 4 python -m mpi4py demo_vtk.py FOLDER [FILE]
"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from mpi4py import MPI
from mpl_toolkits.mplot3d.art3d import Line3DCollection
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkPolyData
from vtkmodules.vtkFiltersCore import vtkResampleToImage
from vtkmodules.vtkFiltersGeneral import vtkGradientFilter, vtkMergeVectorComponents

from parablocks.analysis.grid import Floats
from parablocks.comm import ParablocksError
from parablocks.filters import BlockThreshold, JetInCrossFlow
from parablocks.filters.array_choice import Chosen
from parablocks.filters.bridge import arrays, datasets
from parablocks.filters.parallel import BlockStreamlines
from parablocks.io.vtk_files import read_dataset
from parablocks.scripts import choices

WORLD = MPI.COMM_WORLD
_MOST_DOTS = 20_000


def main(folder: str, file: str | None = None) -> None:
    if file:
        data = read_dataset(file)
    else:
        jet = JetInCrossFlow()
        jet.UpdatePiece(WORLD.rank, WORLD.size, 0)
        data = jet.GetOutput()
    found = choices.survey(WORLD, data)
    scalars = found.scalars or found.vectors
    assert scalars

    threshold = BlockThreshold()
    threshold.SetThresholdMethod("Above Upper Threshold")
    threshold.SetUpperThreshold(level := choices.high_value(WORLD, data, scalars))
    threshold.SetSelectedComponent(scalars.components)  # the magnitude
    threshold.SetAllScalars(False)
    cells = _run(threshold, data, scalars)
    kept = WORLD.allreduce(cells.GetNumberOfCells())
    _say(f"BlockThreshold keeps {kept:,} cells with '{scalars.name}' from {level:g}.")

    flow, vectors = _flow(data, found)
    seeds, slow = choices.seeds(WORLD, flow, vectors)
    tracer = BlockStreamlines()
    tracer.SetSeedSource(_cloud(seeds))
    tracer.SetTerminalSpeed(slow)
    lines = _run(tracer, flow, vectors)
    traced = WORLD.allreduce(lines.GetNumberOfCells())
    _say(f"BlockStreamlines traces {traced:,} lines along '{vectors.name}'.")

    offsets = arrays.to_numpy(lines.GetLines().GetOffsetsArray())
    strands = WORLD.reduce(np.split(datasets.positions(lines), offsets[1:])[:-1])
    dots = WORLD.reduce([np.zeros((0, 3)), *map(datasets.positions, datasets.leaves(cells))])
    if WORLD.rank == 0:
        _plot(strands, np.concatenate(dots)).savefig(picture := Path(folder, "both.png"))
        _say(f"Saved {picture}")


def _run(algorithm: Any, data: Any, array: Chosen | None = None) -> Any:
    algorithm.SetInputDataObject(0, data)
    if array:
        algorithm.SetInputArrayToProcess(0, 0, 0, int(array.on_cells), array.name)
    if is_ours := hasattr(algorithm, "SetCommunicator"):
        algorithm.SetCommunicator(WORLD)
    algorithm.Update()
    if is_ours and algorithm.GetLastError():
        sys.exit(1)
    return algorithm.GetOutputDataObject(0)


def _flow(data: Any, found: choices.Survey) -> tuple[Any, Chosen]:
    """A grid with vectors, made from what there is."""
    if found.vectors:
        vectors = found.vectors
    elif found.parts:
        vectors, merge = Chosen(found.parts[0].on_cells, "Vector", 3), vtkMergeVectorComponents()
        for axis, part in zip("XYZ", found.parts, strict=True):
            getattr(merge, f"Set{axis}ArrayName")(part.name)
        merge.SetAttributeType(int(vectors.on_cells))
        merge.SetOutputVectorName(vectors.name)
        data = _run(merge, data)
    else:
        assert found.scalars
        vectors, gradient = Chosen(found.scalars.on_cells, "Gradient", 3), vtkGradientFilter()
        gradient.SetResultArrayName(vectors.name)
        data = _run(gradient, data, found.scalars)
    if not choices.is_grid(WORLD, data):
        _say("The data is not on an axis-aligned grid, so it is resampled for tracing.")
        resample = vtkResampleToImage()
        resample.SetSamplingDimensions(100, 100, 100)
        return _run(resample, data), vectors._replace(on_cells=False)
    return data, vectors


def _cloud(places: Floats) -> Any:
    cloud, points = vtkPolyData(), vtkPoints()
    points.SetData(arrays.Form.new("", float, 3).holding(places))
    cloud.SetPoints(points)
    return cloud


def _plot(strands: list[Floats], dots: Floats) -> Any:
    figure = Figure(figsize=(12, 8), layout="tight")
    axes = figure.add_subplot(projection="3d", xlabel="x", ylabel="y", zlabel="z")
    dots = dots[:: len(dots) // _MOST_DOTS + 1]
    axes.scatter(*dots.T, s=2, color="tab:red", alpha=0.25, label="threshold")
    if strands:
        axes.add_collection(Line3DCollection(strands, linewidths=0.5, label="streamlines"))
    axes.auto_scale_xyz(*np.concatenate([dots, *strands]).T)
    axes.set_aspect("equal")
    axes.legend(markerscale=5)
    return figure


def _say(text: str) -> None:
    if WORLD.rank == 0:
        print(text, flush=True)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except ParablocksError as error:
        _say(str(error))
        WORLD.Barrier()
        sys.exit(1)
