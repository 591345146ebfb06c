"""The demo without ParaView: the filters as Python classes, the ray caster, and Matplotlib.

mpiexec -n 4 python -m mpi4py demo_vtk.py FOLDER [FILE]
"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import numpy as np
from mpi4py import MPI
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkImageData, vtkPolyData
from vtkmodules.vtkFiltersCore import vtkProbeFilter
from vtkmodules.vtkFiltersGeneral import vtkGradientFilter, vtkMergeVectorComponents

from parablocks import stopping
from parablocks.base.types import Floats
from parablocks.bridge import arrays, datasets
from parablocks.bridge.incoming import from_vtk
from parablocks.comm import Group, ParablocksError
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.samples import samples_of
from parablocks.filters import BlockThreshold, JetInCrossFlow
from parablocks.filters.parallel import BlockEntropy, BlockMorseSmale, BlockStreamlines
from parablocks.io.streaming import Feed
from parablocks.io.vtk.files import read_dataset
from parablocks.render.casting import Camera, RayCaster, preset, save_picture
from parablocks.scripts import choices, plots

WORLD = MPI.COMM_WORLD
_SIDE = 100  # points of the grid on which a mesh is sampled


def main(folder: Path, file: str | None = None) -> None:
    if file:
        data = read_dataset(file, WORLD)
    else:
        jet = JetInCrossFlow()
        jet.UpdatePiece(WORLD.rank, WORLD.size, 0)
        data = jet.GetOutput()
    found = choices.survey(WORLD, data)
    scalars = found.scalars or found.vectors
    assert scalars

    cells = _top_of(data, scalars, choices.high_value(WORLD, data, scalars))
    flow, vectors = _with_vectors(data, found)
    grid, sampled = _on_grid(flow, vectors)
    if not choices.is_solid(WORLD, flow):
        flow, vectors = grid, sampled
    seeds, slow = choices.seeds(WORLD, flow, vectors)
    tracer = BlockStreamlines()
    tracer.SetSeedSource(_cloud(seeds))
    tracer.SetTerminalSpeed(slow)
    tracer.SetAllowInvertedCells(True)
    lines = _run(tracer, flow, vectors)
    traced = WORLD.allreduce(lines.GetNumberOfCells())
    _say(f"BlockStreamlines traces {traced:,} lines along '{vectors.name}'.")

    _plot(folder / "both.png", {"threshold": cells}, {"streamlines": lines})

    local, bits = _run(BlockEntropy(), grid, sampled), SelectedArray(sampled.on_cells, "Entropy", 1)
    if not _cast(folder / "entropy.png", local, bits, "Viridis"):
        varied = _top_of(local, bits, choices.high_value(WORLD, local, bits, 0.05))
        _plot(folder / "entropy.png", {"high entropy": varied}, {})

    shown = _on_grid(data, found.scalars) if found.scalars else (grid, sampled)
    _cast(folder / "volume.png", *shown, "Cool to Warm")
    _show_complex(folder, *(shown if found.scalars else (local, bits)))


def _cast(picture: Path, grid: Any, array: SelectedArray, colors: str) -> bool:
    """Returns whether there is a picture: a flat grid has no volume to show."""
    with Group(WORLD) as group:
        samples = samples_of(from_vtk(group, datasets.populated(group, grid)), array)
        if samples.grid.flat.any():
            return False
        caster = RayCaster(group, Feed.of_arrays({array.name: samples.whole()}), samples.grid)
        camera = Camera.looking_at(samples.grid, aspect=1.5)
        save_picture(
            group, picture, caster.render(camera, caster.transfer(preset(colors)), (1200, 800))
        )
    _say(f"Saved {picture}")
    return True


def _show_complex(folder: Path, grid: Any, scalars: SelectedArray) -> None:
    found = BlockMorseSmale()
    found.SetComputeDescendingSeparatrices1(False)
    _run(found, grid, scalars)
    if WORLD.rank == 0:
        _save(
            plots.persistence_diagram(found.GetOutput(4), scalars.name), folder / "persistence.png"
        )
    if level := choices.persistence_threshold(WORLD, found.GetOutput(4)):
        found.SetPersistenceThreshold(level)
        found.SetThresholdIsAbsolute(True)
    points = _run(found, grid, scalars)
    kept = WORLD.allreduce(points.GetNumberOfPoints())
    _say(f"BlockMorseSmale keeps {kept:,} critical points of '{scalars.name}'.")
    _plot(folder / "complex.png", {"critical points": points}, {"separatrices": found.GetOutput(1)})


def _top_of(data: Any, array: SelectedArray, level: float) -> Any:
    threshold = BlockThreshold()
    threshold.SetThresholdMethod("Above Upper Threshold")
    threshold.SetUpperThreshold(level)
    threshold.SetSelectedComponent(array.components)  # the magnitude
    threshold.SetAllScalars(False)
    cells = _run(threshold, data, array)
    kept = WORLD.allreduce(cells.GetNumberOfCells())
    _say(f"BlockThreshold keeps {kept:,} cells with '{array.name}' from {level:g}.")
    return cells


def _run(algorithm: Any, data: Any, array: SelectedArray | None = None) -> Any:
    algorithm.SetInputDataObject(0, data)
    if array:
        algorithm.SetInputArrayToProcess(0, 0, 0, int(array.on_cells), array.name)
    if is_ours := hasattr(algorithm, "SetCommunicator"):
        algorithm.SetCommunicator(WORLD)
    algorithm.Update()
    if is_ours and algorithm.GetLastError():
        sys.exit(1)
    return algorithm.GetOutputDataObject(0)


def _with_vectors(data: Any, found: choices.Survey) -> tuple[Any, SelectedArray]:
    """Vectors, made from what there is."""
    if found.vectors:
        vectors = found.vectors
    elif found.parts:
        vectors, merge = (
            SelectedArray(found.parts[0].on_cells, "Vector", 3),
            vtkMergeVectorComponents(),
        )
        for axis, part in zip("XYZ", found.parts, strict=True):
            getattr(merge, f"Set{axis}ArrayName")(part.name)
        merge.SetAttributeType(int(vectors.on_cells))
        merge.SetOutputVectorName(vectors.name)
        data = _run(merge, data)
    else:
        assert found.scalars
        vectors, gradient = (
            SelectedArray(found.scalars.on_cells, "Gradient", 3),
            vtkGradientFilter(),
        )
        gradient.SetResultArrayName(vectors.name)
        data = _run(gradient, data, found.scalars)
    return data, vectors


def _on_grid(data: Any, array: SelectedArray) -> tuple[Any, SelectedArray]:
    if choices.is_grid(WORLD, data):
        return data, array
    _say(f"The data is not on an axis-aligned grid, so '{array.name}' is also resampled.")
    low, high = choices.bounds(WORLD, data)
    image, sides = vtkImageData(), np.where(low < high, _SIDE, 1)
    image.SetDimensions(sides)
    image.SetOrigin(low)
    image.SetSpacing(np.where(low < high, (high - low) / (_SIDE - 1), 1))

    values = np.full((sides.prod(), array.components), np.nan)
    for part in (part for part in datasets.leaves(data) if part.GetNumberOfCells()):
        probe = vtkProbeFilter()
        probe.SetSourceData(part)
        found = arrays.by_name(_run(probe, image).GetPointData())
        is_inside = found["vtkValidPointMask"] != 0
        values[is_inside] = found.get(array.name, values).reshape(values.shape)[is_inside]
    with Group(WORLD) as group:
        values = group.allreduce(values, np.fmax)
    image.GetPointData().AddArray(
        arrays.ArraySpec.new(array.name, float, array.components).holding(values)
    )
    return image, array._replace(on_cells=False)


def _cloud(places: Floats) -> Any:
    cloud, points = vtkPolyData(), vtkPoints()
    points.SetData(arrays.ArraySpec.new("", float, 3).holding(places))
    cloud.SetPoints(points)
    return cloud


def _plot(picture: Path, clouds: dict[str, Any], polylines: dict[str, Any]) -> None:
    """Gather the points of ``clouds`` and the lines of ``polylines``, and plot them on rank 0."""
    dots, strands = {}, {}
    for label, data in clouds.items():
        here = [np.zeros((0, 3)), *map(datasets.positions, datasets.leaves(data))]
        dots[label] = np.concatenate(WORLD.reduce(here) or here)
    for label, lines in polylines.items():
        offsets = arrays.to_numpy(lines.GetLines().GetOffsetsArray())
        strands[label] = WORLD.reduce(np.split(datasets.positions(lines), offsets[1:])[:-1])
    if WORLD.rank == 0:
        _save(plots.dots_and_lines(dots, strands), picture)


def _save(figure: Any, picture: Path) -> None:
    figure.savefig(picture)
    _say(f"Saved {picture}")


def _say(text: str) -> None:
    if WORLD.rank == 0:
        print(text, flush=True)


if __name__ == "__main__":
    try:
        with stopping.on_signals():
            main(Path(sys.argv[1]), *sys.argv[2:])
    except ParablocksError as error:
        _say(str(error))
        WORLD.Barrier()
        sys.exit(1)
