"""``parablocks info``. Of our own formats it reads the headers alone."""

from __future__ import annotations

import argparse
import math
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from vtkmodules.vtkCommonCore import vtkAbstractArray
from vtkmodules.vtkCommonDataModel import vtkDataObject

from parablocks.base.text import counted
from parablocks.base.types import DType
from parablocks.bridge import arrays, datasets
from parablocks.bridge.components import joinable_vectors
from parablocks.bridge.units import read_units
from parablocks.comm import Group, InputError
from parablocks.comm.memory import format_size
from parablocks.commands.job import reader_for
from parablocks.datamodel import coordinates, dates
from parablocks.datamodel.projection import Projection
from parablocks.datamodel.units import DataUnits
from parablocks.io import BlockFile, BlockFileReader, BlockVolumeReader, Volume, series
from parablocks.io.stored import OpenFiles
from parablocks.io.vtk import pieces, solvers, tree
from parablocks.io.vtk.listings import is_listing
from parablocks.io.vtk.native_reader import NativeReader, read_parts
from parablocks.io.vtk.reader import Reader
from parablocks.io.vtk.solvers import blocks

Facts = Iterator[tuple[str, str]]


def describe(options: argparse.Namespace) -> None:
    """Print what the files hold.

    Files are one series if their names differ only in numbers, or they hold different variables of
    the same steps.
    """
    groups = defaultdict(list)
    for path in (paths := series.expand(options.files)):
        groups[re.sub(r"[\d.]*\d", "0", str(path))].append(path)
    if len(groups) > 1:
        reader = reader_for(paths, options)
        volume = reader.if_opens() if isinstance(reader, BlockVolumeReader) else None
        if volume and (volume.is_joined or set(volume.grid_files) & set(paths)):
            _describe(paths, reader, options.verify)
            return
    for members in groups.values():
        _describe(members, reader_for(members, options), options.verify)


def _describe(members: list[Path], reader: Reader[object], verify: bool) -> None:
    if verify and not isinstance(reader, BlockFileReader):
        raise InputError(f"{members[0]} is no block file, and only those have checksums.")
    if isinstance(reader, BlockVolumeReader):
        _print(members, _volume(reader.opened()))
        for warning in reader.opened().warnings:
            print(f"parablocks: {warning}", file=sys.stderr)
    elif isinstance(reader, BlockFileReader):
        for path in members:
            _print([path], _blocks(BlockFile(path), verify))
    elif isinstance(reader, NativeReader):
        _print(members, _native(members[0], reader))


def _native(file: Path, reader: NativeReader) -> Facts:
    opened, boundaries = reader.opened(), list[str]()
    if output := reader.last_output:
        data = solvers.read_step(Group(), output, opened.steps[0].time_in_file)
        if output.HAS_BOUNDARIES:
            everything = solvers.read_step(Group(), output, opened.steps[0].time_in_file, True)
            usual = blocks.names_in(data)
            boundaries = [
                n for n in blocks.names_in(everything) if n.removesuffix("/Internal") not in usual
            ]
            data = everything if reader.MeshRegions else data
    else:
        data = read_parts(Group(), opened.steps[0].parts if is_listing(file) else [file])
    if reader.MeshRegions:
        data, boundaries = blocks.only_named(data, reader.MeshRegions), []
    yield "format", output.FORMAT if output else "VTK"
    yield from _vtk(data)
    yield from (("regions", name) for name in blocks.names_in(data) if name and output)
    yield from (("on request", name) for name in boundaries)
    yield from _units(units := read_units(data))
    yield from _times(reader.times(opened), units)


def _times(times: Sequence[float], units: DataUnits) -> Facts:
    if not times:
        return
    span = f"{len(times)}, from {times[0]:g} to {times[-1]:g}"
    yield "time steps", f"{span} {units.time}".strip()
    if first := dates.date_at(times[0], units):
        calendar = f", in the calendar {units.calendar}" if units.calendar else ""
        yield "dates", f"{first} to {dates.date_at(times[-1], units)}{calendar}"


def _units(units: DataUnits) -> Facts:
    if any(units.axes):
        stated = zip("xyz", units.axes, strict=True)
        way = f", positive {units.positive}" if units.positive else ""
        yield "units", ", ".join(f"{axis} in {unit}" for axis, unit in stated if unit) + way
    if projection := Projection.of(units):
        yield "projection", projection.name
    if units.are_geographic:
        yield "sphere", f"radius {(units.radius or coordinates.EARTH_RADIUS) / 1000:.7g} km"


def _print(members: Sequence[Path], facts: Facts) -> None:
    more = f" to {members[-1].name}, {len(members)} files" if len(members) > 1 else ""
    lines, before = [f"{members[0]}{more}"], None
    for name, value in facts:
        lines.append(f"  {'' if name == before else name:12}{value}")
        before = name
    for line in lines:  # a name in a file may hold anything
        print("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line))


def _volume(volume: Volume) -> Facts:
    grid = volume.grid
    yield "format", volume.format
    if volume.model:
        yield "model", volume.model
    yield from (("grid file", str(path)) for path in volume.grid_files)
    sizes = f"{_crossed(grid.dimensions)} {'cells' if volume.on_cells else 'points'}"
    if volume.is_curvilinear:
        yield "grid", f"curvilinear, {sizes}"
    elif grid.is_uniform:
        yield "grid", f"image, {sizes}"
        yield "origin", _spaced(grid.origin) + (" (the first centre)" if volume.on_cells else "")
        yield "spacing", _spaced(grid.spacing)
        if not np.array_equal(grid.direction, np.eye(3)):
            yield "direction", _spaced(grid.direction.flat)
    else:
        yield "grid", f"rectilinear, {sizes}"
        for axis, ticks in zip("xyz", grid.ticks, strict=True):
            yield axis, f"{ticks[0]:g} to {ticks[-1]:g}"
    yield from _units(volume.units)
    yield from _times(volume.times if volume.has_time else (), volume.units)
    for name in volume.names:
        variable = volume.variable(name)
        size = math.prod(volume.shape) * variable.components * variable.dtype.itemsize
        kind = _array(name, variable.dtype, variable.components, variable.units.units)
        yield "arrays", f"{kind}, {format_size(size)}"
    for label in volume.grids if len(volume.grids) > 1 else ():
        yield "grids", label


def _blocks(file: BlockFile, verify: bool) -> Facts:
    yield "format", f"block file, version {file.version}"
    yield "blocks", f"{len(file):,}, {format_size(file.path.stat().st_size)}"
    kinds: dict[str, None] = {}
    sizes: dict[str, int] = {}
    with file.validating("a header"), OpenFiles() as handles:
        is_vtk = isinstance(file.description, dict) and "vtk" in file.description
        if is_vtk:
            root = file.description["vtk"]
            extent = root.get("extent")
            points = f", {_crossed(datasets.box_of(extent).shape[::-1])} points" if extent else ""
            yield "holds", f"{root['kind']}{points}"
        for number in range(len(file)):
            block = file.unread_block(handles, number)
            for key, array in block.arrays.items():
                place = key.partition("/")[0]
                if not is_vtk:
                    kinds[f"{key}: {array.dtype.name}"] = None
                elif place in pieces.PLACES:
                    spec = pieces.spec_of(block.header, key)
                    dtype = "text" if array.dtype.kind == "S" else array.dtype
                    kind = _array(spec.name, dtype, len(spec.component_names), spec.units)
                    kinds[f"{kind} ({place})"] = None
                elif key.endswith(" offsets") and "Faces" not in key:
                    sizes["cells"] = sizes.get("cells", 0) + array.shape[0] - 1
                elif key == "points" and "extent" not in block.header:
                    sizes["points"] = sizes.get("points", 0) + array.shape[0]
    yield from ((name, f"{size:,}") for name, size in sizes.items())
    yield from (("arrays", kind) for kind in kinds)
    if verify:
        file.verify()
        yield "checksums", "all correct"


def _vtk(data: vtkDataObject) -> Facts:
    parts = [part for some in tree.split_into_leaves(data)[1].values() for part in some]
    holds = data.GetClassName()
    if datasets.is_composite(data):
        holds += f" of {counted(len(parts), 'parts')}"
    elif datasets.is_structured(data):
        holds += f", {_crossed(datasets.shape_of(data)[::-1])} points"
    yield "holds", holds
    if datasets.is_amr(data):
        yield "levels", str(data.GetNumberOfLevels())
    for place in ("point", "cell", "row"):
        if count := sum(part.GetNumberOfElements(pieces.PLACES[place]) for part in parts):
            yield f"{place}s", f"{count:,}"
    filled = [part for part in parts if part.IsA("vtkDataSet") and part.GetNumberOfPoints()]
    if filled:
        yield "bounds", _spaced(datasets.bounds_of(filled))
    found = (pair for part in parts for pair in pieces.data_arrays(part))
    kinds = (f"{_vtk_array(array)} ({place})" for place, array in found)
    yield from (("arrays", kind) for kind in dict.fromkeys(kinds))
    joinable = (vector for part in filled for _, vector in joinable_vectors(part))
    vectors = (f"{name}: {', '.join(names)}" for name, names in joinable)
    yield from (("can join", vector) for vector in dict.fromkeys(vectors))


def _vtk_array(array: vtkAbstractArray) -> str:
    dtype = arrays.to_numpy(array).dtype if arrays.is_plain(array) else array.GetDataTypeAsString()
    spec = arrays.ArraySpec.of(array)
    return _array(spec.name, dtype, len(spec.component_names), spec.units)


def _array(name: str, dtype: DType | str, components: int, units: str) -> str:
    kind = f"{dtype} x {components}" if components > 1 else dtype
    return f"{name}: {kind} in {units}" if units else f"{name}: {kind}"


def _crossed(sizes: Iterable[int]) -> str:
    return " x ".join(map(str, sizes))


def _spaced(numbers: Iterable[float]) -> str:
    return " ".join(f"{number:g}" for number in numbers)
