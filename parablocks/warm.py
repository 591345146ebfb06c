"""``parablocks warm``: each filter on a tiny input of every common type, to fill the cache."""

from __future__ import annotations

import os
import pickle
import sys
import threading
import time
from collections.abc import Callable

import numpy as np
from vtkmodules.vtkCommonDataModel import (
    vtkDataObject,
    vtkImageData,
    vtkNonOverlappingAMR,
    vtkStructuredGrid,
    vtkUniformGrid,
    vtkUnstructuredGrid,
)

from parablocks.analysis import Grid
from parablocks.bridge import tables, units
from parablocks.bridge.pipeline.algorithm import Filter
from parablocks.comm import Group
from parablocks.datamodel.units import DataUnits
from parablocks.filters import BlockThreshold, parallel
from parablocks.io.streaming import Feed
from parablocks.render import composite, pixels
from parablocks.render.casting import Camera, RayCaster, Transfer
from parablocks.render.strips import encoded, unread
from parablocks.worklets.kernel_cache import cache_folder

_NUMBER_TYPES = ("f4", "f8", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8")


def main() -> int:
    start = time.perf_counter()
    if cache_folder() is None:
        print("parablocks: There is nowhere to keep kernels. Set NUMBA_CACHE_DIR.", file=sys.stderr)
        return 1
    _warm_likeliest()
    image = _image()
    for name in _NUMBER_TYPES:
        _run(BlockThreshold, image, scalars=name, output_mode="Mask")
    narrow = _run(BlockThreshold, image, scalars="f4", upper_threshold=20)
    wide = vtkUnstructuredGrid()
    wide.DeepCopy(narrow)
    wide.GetCells().ConvertTo64BitStorage()
    for mesh in (narrow, wide):  # with ids of 32 bits, and of 64
        _run(BlockThreshold, mesh, scalars="f4", upper_threshold=15)
    for name in ("f4", "f8"):
        _run(parallel.BlockEntropy, image, field=name)
        _run(parallel.BlockEntropy, image, field=f"vectors {name}")
        _run(parallel.BlockKMeans, image, variables=[name], standardize=1)
        growing = {"upper_threshold": 9, "grow": 1, "blocks_per_rank": 2}
        _run(parallel.BlockFeatures, image, scalars=name, **growing)
    mesh = _run(BlockThreshold, image, scalars="f4", upper_threshold=99)
    for cells in (mesh, wide):
        _run(parallel.BlockFeatures, cells, scalars="f4", upper_threshold=9, grow=1)
        _run(parallel.BlockFeatures, cells, scalars="on cells")
    _run(parallel.BlockEntropy, mesh, field="f4")
    _run(parallel.BlockFeatures, _ocean(), scalars="temperature")
    for space in (image, mesh, wide):
        _track(space)
    in_blocks = {"compute_saddle_connectors": 1, "blocks_per_rank": 8}
    _run(parallel.BlockMorseSmale, image, scalars="noise f8", **in_blocks)
    for space in (image, mesh):
        _run(parallel.BlockMorseSmale, space, scalars="noise f8", compute_saddle_connectors=1)
        _run(parallel.BlockMorseSmale, space, scalars="noise f8", keep_pairs="On")
        _run(parallel.BlockMergeTree, space, scalars="f4")
    _run(parallel.BlockVoronoi, image)
    _composite()
    _cast()
    warm_tracing()
    print(f"The kernels are in {cache_folder()}. That took {time.perf_counter() - start:.1f} s.")
    return 0


def _warm_likeliest() -> None:
    """What a user is likeliest to apply first, while the rest compiles: filters on an image."""
    image = _image()
    for name in ("f4", "f8"):
        _run(BlockThreshold, image, scalars=name, upper_threshold=20)
        _run(parallel.BlockStreamlines, image, vectors=f"vectors {name}")
        _run(parallel.BlockMorseSmale, image, scalars=f"noise {name}")
        _run(parallel.BlockFeatures, image, scalars=name)
        _run(parallel.BlockEntropy, image, field=name)
        _run(parallel.BlockMergeTree, image, scalars=name)
        _run(parallel.BlockFTLE, image, vectors=f"vectors {name}")


def warm_tracing() -> None:
    """The kernels that move particles. They take half of the time, so they come last."""
    image = _image()
    for name in ("f4", "f8"):
        _run(parallel.BlockStreamlines, image, vectors=f"vectors {name}", compute_vorticity=1)
        for place in ({}, {"coordinates": "Geographic", "velocity_units": "m/s"}):
            _run(parallel.BlockFTLE, image, vectors=f"vectors {name}", **place)
    for cells in (_run(BlockThreshold, image, scalars="f4", upper_threshold=99), _amr(image)):
        _run(parallel.BlockStreamlines, cells, vectors="vectors f4", compute_vorticity=1)
    _run(parallel.BlockStreamlines, _ocean(), velocity_units="m/s", compute_vorticity=1)


def _track(data: vtkDataObject) -> None:
    """The same data as two steps of a simulation. An image wraps round."""
    kind: Callable[..., Filter] = parallel.BlockFeatureTracks
    periodic = data.IsA("vtkImageData"), 0, 0
    tracker = kind(communicator=None, time_source="Simulation", scalars="f4", periodic=periodic)
    for step in (0, 1):
        (copy := data.NewInstance()).ShallowCopy(data)
        copy.GetInformation().Set(vtkDataObject.DATA_TIME_STEP(), step)
        tracker.SetInputData(copy)
        tracker.Update()
        if tracker.GetLastError():
            sys.exit(1)


def _composite() -> None:
    """A single rank neither merges nor sends, so those steps are taken by hand."""
    color, depth = np.ones((2, 64, 4), np.uint8), np.ones((2, 64), np.float32)
    depth[:, 0] = 0
    composite(None, color, depth)
    strip, _ = encoded(unread(color, depth), *depth.shape)
    pixels.sampled_share(strip.colors, strip.depths, strip.words, *depth.shape)
    pickle.dumps(strip.over(strip, pixels.NEAREST))


def _cast() -> None:
    grid, transfer = Grid.uniform((2, 2, 2)), Transfer([(0, 1, 1, 1)], [(0, 1)])
    caster = RayCaster(Group(), Feed.of_arrays({"": np.zeros(grid.shape)}), grid)
    caster.render(Camera.looking_at(grid, (0, 1, 0)), transfer, (4, 4))


def _image() -> vtkImageData:
    image = vtkImageData()
    image.SetDimensions(6, 6, 6)
    columns = {name: (np.arange(216) // 8).astype(name) for name in _NUMBER_TYPES}
    columns |= {f"vectors {name}": np.ones((216, 3), name) for name in ("f4", "f8")}
    columns |= {
        f"noise {name}": np.random.default_rng(0).random(216, name) for name in ("f4", "f8")
    }
    tables.add_columns(image.GetPointData(), columns)
    tables.add_columns(image.GetCellData(), {"on cells": np.zeros(125, "f4")})
    return image


def _amr(image: vtkImageData) -> vtkNonOverlappingAMR:
    """``image``, and a finer copy of it in one corner."""
    amr = vtkNonOverlappingAMR()
    try:
        amr.Initialize([1, 1])
    except TypeError:  # older VTK also wants the number of levels
        amr.Initialize(2, [1, 1])
    for level, spacing in enumerate((1, 0.2)):
        patch = vtkUniformGrid()
        patch.ShallowCopy(image)
        patch.SetSpacing(spacing, spacing, spacing)
        amr.SetDataSet(level, 0, patch)
    return amr


def _ocean() -> vtkStructuredGrid:
    """A model's C grid, as the reader gives it."""
    z, y, x = np.indices((2, 6, 6), float).reshape(3, -1)
    ocean = vtkStructuredGrid()
    ocean.SetDimensions(6, 6, 2)
    ocean.SetPoints(tables.points_of(np.column_stack([x + y / 4, y, -z])))
    columns = {"temperature": (72,), "current": (72, 3), "current_faces": (72, 4)}
    tables.add_columns(
        ocean.GetPointData(), {name: np.ones(shape, "f4") for name, shape in columns.items()}
    )
    ocean.GetPointData().SetActiveVectors("current")
    units.write_units(ocean, DataUnits(("degrees_east", "degrees_north", "m")))
    return ocean


def _run(kind: Callable[..., Filter], data: vtkDataObject, **properties: object) -> vtkDataObject:
    filter_ = kind(communicator=None, input_data=data, **properties)
    filter_.Update()
    if filter_.GetLastError():
        sys.exit(1)
    return filter_.GetOutput()


def _exit_when_input_closes() -> None:
    os.read(0, 1)
    os._exit(0)  # a kernel's file appears whole or not at all


if __name__ == "__main__":
    if "while-input-is-open" in sys.argv:
        threading.Thread(target=_exit_when_input_closes, daemon=True).start()
    sys.exit(main())
