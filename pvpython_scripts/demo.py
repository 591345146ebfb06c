"""Runs the filters on one time step of a file, or on a jet in cross-flow, and saves pictures.

parablocks pvbatch -n 4 --symmetric demo.py FOLDER [FILE]
"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

from paraview import simple

from parablocks.bridge.pipeline import host
from parablocks.comm import InputError, ParablocksError
from parablocks.datamodel.fields import SelectedArray
from parablocks.scripts import choices
from parablocks.scripts.scene import Scene, piece, say, selection

WORLD = host.communicator()

# For these ParaView takes the first of several readers, which seldom fits the file.
_AMBIGUOUS = (".nc", ".nc4", ".cdf", ".h5", ".hdf5")


def main(folder: Path, file: str | None = None) -> None:
    source = _opened(file) if file else simple.JetInCrossFlow()
    found = choices.survey(WORLD, piece(source))
    scalars = found.scalars or found.vectors
    assert scalars
    scene = Scene(source)

    cells = _top_of(source, scalars, choices.high_value(WORLD, piece(source), scalars))
    surface = scene.add(cells, scalars, "Inferno (matplotlib)", 0.35)
    scene.save(folder / "threshold.png", surface)

    flow, vectors = _with_vectors(source, found)
    gridded = _on_grid(flow, vectors)
    if not choices.is_solid(WORLD, piece(flow)):
        flow, vectors = gridded
    seeds, slow = choices.seeds(WORLD, piece(flow), vectors)
    lines = simple.BlockStreamlines(flow, Vectors=selection(vectors), TerminalSpeed=slow)
    lines.AllowInvertedCells = 1
    lines.SeedSource = simple.PolyPointSource(Points=seeds.ravel().tolist())
    say(f"BlockStreamlines traces {_count(lines):,} lines along '{vectors.name}'.")
    along = vectors._replace(on_cells=False)
    strands = scene.add(lines, along, "Viridis (matplotlib)", 0.2, LineWidth=1.6)
    scene.save(folder / "streamlines.png", strands)
    # With its near wall cut away, the surface does not hide the lines within.
    surface.BackfaceRepresentation = "Cull Frontface"
    scene.save(folder / "both.png", surface, strands)

    _show_entropy(scene, folder, *gridded)
    _show_complex(scene, folder, *_with_scalars(*_on_grid(source, scalars)))
    if frames := scene.compositing.frames:
        say(f"Radix-k composited {len(frames)} frames, the last in {frames[-1].seconds:.4f} s.")


def _show_entropy(scene: Scene, folder: Path, flow: Any, vectors: SelectedArray) -> None:
    entropy = simple.BlockEntropy(flow, Field=selection(vectors))
    bits = SelectedArray(vectors.on_cells, "Entropy", 1)
    _count(entropy)
    overall = piece(entropy).GetFieldData().GetArray("GlobalEntropy").GetValue(0)
    say(f"BlockEntropy finds {overall:.2f} bits in the directions of '{vectors.name}'.")
    varied = _top_of(entropy, bits, choices.high_value(WORLD, piece(entropy), bits, 0.05))
    scene.save(folder / "entropy.png", scene.add(varied, bits, "Plasma (matplotlib)", 0.1))


def _show_complex(scene: Scene, folder: Path, grid: Any, scalars: SelectedArray) -> None:
    found = simple.BlockMorseSmale(grid, Scalars=selection(scalars))
    found.ComputeDescendingSeparatrices1 = 0
    _count(found)
    pairs = piece(found[4])
    if pairs.GetNumberOfRows():  # on rank 0
        _plot(pairs, scalars, folder / "persistence.png")
    if level := choices.persistence_threshold(WORLD, pairs):
        found.PersistenceThreshold, found.ThresholdIsAbsolute = level, 1
    say(f"BlockMorseSmale keeps {_count(found):,} critical points of '{scalars.name}'.")

    kinds, heights = SelectedArray(False, "CellDimension", 1), SelectedArray(True, "Persistence", 1)
    points = scene.add(found[0], kinds, "Cool to Warm", PointSize=13, RenderPointsAsSpheres=1)
    ridges = scene.add(found[1], heights, "Viridis (matplotlib)", 0.3, LineWidth=2)
    scene.save(folder / "complex.png", points, ridges)


def _plot(pairs: Any, scalars: SelectedArray, picture: Path) -> None:
    try:
        from parablocks.scripts.plots import persistence_diagram
    except ImportError:
        say("The persistence diagram is left out, because ParaView's Python has no Matplotlib.")
        return
    persistence_diagram(pairs, scalars.name).savefig(picture)
    say(f"Saved {picture}")


def _opened(file: str) -> Any:
    if Path(file).suffix.lower() in _AMBIGUOUS:
        source = simple.BlockVolumeReader(FileName=file)
        _count(source)
        return source
    try:
        return simple.OpenDataFile(file)
    except RuntimeError:
        raise InputError(f"ParaView cannot read {file}.") from None


def _top_of(source: Any, array: SelectedArray, level: float) -> Any:
    cells = simple.BlockThreshold(source, Scalars=selection(array), AllScalars=0)
    cells.SelectedComponent = array.components  # the magnitude
    cells.ThresholdMethod, cells.UpperThreshold = "Above Upper Threshold", level
    say(f"BlockThreshold keeps {_count(cells):,} cells with '{array.name}' from {level:g}.")
    return cells


def _with_vectors(source: Any, found: choices.Survey) -> tuple[Any, SelectedArray]:
    """Vectors, made from what there is."""
    if found.vectors:
        return source, found.vectors
    if found.parts:
        vectors = SelectedArray(found.parts[0].on_cells, "Vector", 3)
        source = simple.MergeVectorComponents(source, OutputVectorName=vectors.name)
        source.AttributeType = "Cell Data" if vectors.on_cells else "Point Data"
        source.XArray, source.YArray, source.ZArray = (part.name for part in found.parts)
        return source, vectors
    assert found.scalars
    gradient = simple.Gradient(source, ScalarArray=selection(found.scalars))
    return gradient, SelectedArray(found.scalars.on_cells, "Gradient", 3)


def _with_scalars(source: Any, array: SelectedArray) -> tuple[Any, SelectedArray]:
    """The array itself, or a vector's magnitude."""
    if array.components == 1:
        return source, array
    size = simple.PythonCalculator(source, ArrayName="Magnitude")
    size.ArrayAssociation = "Cell Data" if array.on_cells else "Point Data"
    size.Expression = f"mag(inputs[0].{'Cell' if array.on_cells else 'Point'}Data[{array.name!r}])"
    return size, SelectedArray(array.on_cells, "Magnitude", 1)


def _on_grid(source: Any, array: SelectedArray) -> tuple[Any, SelectedArray]:
    if choices.is_grid(WORLD, piece(source)):
        return source, array
    say(f"The data is not on an axis-aligned grid, so '{array.name}' is also resampled.")
    return simple.ResampleToImage(source), array._replace(on_cells=False)


def _count(source: Any) -> int:
    """The cells of the first output. If the filter has failed, it has said why."""
    cells = piece(source).GetNumberOfCells()
    source.UpdatePropertyInformation()
    if source.GetPropertyValue("LastError"):
        sys.exit(1)
    return int(WORLD.allreduce(cells) if WORLD else cells)


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]), *sys.argv[2:])
    except ParablocksError as error:
        say(str(error))
        sys.exit(1)
