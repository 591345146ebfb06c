"""Enzo's outputs: a text file with the hierarchy of grids, and HDF5 files with their values."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataObject

from parablocks.base.files import FileError, beginning, blaming, damaged, size_of
from parablocks.base.types import Array, Floats
from parablocks.comm import Group
from parablocks.io.formats import hdf5_links
from parablocks.io.stored import OpenFiles
from parablocks.io.vtk.solvers.amr import AmrOutput, ListedLevel, PatchArrays

_SETTING = re.compile(r"(?m)^\s*(\w+)\s*=[ \t]*(.*?)\s*$")
_POINTER = re.compile(r"Pointer: Grid\[(\d+)\]->NextGrid(This|Next)Level = (\d+)")
_VELOCITY = ("x-velocity", "y-velocity", "z-velocity")


class _EnzoGrid(NamedTuple):
    number: int
    cells: Array
    left: Floats
    right: Floats
    file: Path
    fields: int  # the least number of arrays that it has


class EnzoOutput(AmrOutput):
    """Its arrays, lengths and times are all in the code's own units, as ParaView shows them.

    In an expanding universe the mesh grows too. A series then also has ``comoving_velocity``, with
    which particles move through the mesh as they did in the run.
    """

    FORMAT = "Enzo"
    ENDINGS = (".hierarchy",)

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._parameter_file = path.with_suffix("")
        settings = dict(_SETTING.findall(_text_of(self._parameter_file)))
        if "InitialTime" not in settings:
            raise damaged(self._parameter_file, "it states no InitialTime")
        with blaming(self._parameter_file, "understood", ValueError):
            self.times = (float(settings["InitialTime"]),)
            self._expansion = _expansion(settings)

        self._grids = _grids_by_level(path)
        with blaming(path, "understood", ValueError):  # such as grids with different axes
            self.origin = np.min([grid.left for grid in self._grids[0]], axis=0)
            self.levels = list(map(self._level_of, self._grids))

    def files(self) -> list[Path]:
        named = {grid.file for level in self._grids for grid in level}
        return [self.path, self._parameter_file, *named]

    def read(self, group: Group, step: int, with_boundaries: bool) -> vtkDataObject:
        with OpenFiles() as self._open_files:
            return super().read(group, step, with_boundaries)

    def read_patch(self, level: int, index: int) -> PatchArrays:
        grid = self._grids[level][index]
        if not os.path.isfile(grid.file):  # noqa: PTH113 (any length)
            raise FileError(
                f"{self.path} keeps a grid in {grid.file}, which is missing. Copy it too."
            )
        shape = tuple(grid.cells[::-1].tolist())
        with blaming(grid.file, "read as HDF5", Exception):
            file = self._open_files.get(grid.file, lambda: hdf5_links.opened(grid.file))
            members = file.get(f"Grid{grid.number:08}", file).items()  # old runs have a file each
            found = {name: a[()] for name, a in members if getattr(a, "shape", None) == shape}
        if len(found) < grid.fields:
            cause = f"it has {len(found)} of the {grid.fields} arrays of grid {grid.number}"
            raise damaged(grid.file, cause)

        found = {n: v.astype(v.dtype.newbyteorder("="), copy=False) for n, v in found.items()}
        if self.is_in_series and self._expansion and _VELOCITY[0] in found:
            still = np.zeros_like(found[_VELOCITY[0]])
            velocity = np.stack([found.get(name, still) for name in _VELOCITY], axis=-1)
            found["comoving_velocity"] = velocity / velocity.dtype.type(self._expansion)
        return PatchArrays(found, {})

    def _level_of(self, grids: list[_EnzoGrid]) -> ListedLevel:
        """The spacing comes from the first level, since the edges of small grids are rounded."""
        top = self._grids[0][0]
        coarsest = (top.right - top.left) / top.cells
        spacing = coarsest / np.rint(coarsest * grids[0].cells / (grids[0].right - grids[0].left))
        low = np.rint([(grid.left - self.origin) / spacing for grid in grids]).astype(int)
        return ListedLevel(spacing, low, low + [grid.cells for grid in grids])


def _grids_by_level(path: Path) -> list[list[_EnzoGrid]]:
    text = _text_of(path)
    grids = {}
    for number, entry in re.findall(r"(?ms)^Grid = (\d+)(.*?)(?=^Grid = |\Z)", text):
        try:
            grids[int(number)] = _grid_of(path, int(number), dict(_SETTING.findall(entry)))
        except (KeyError, ValueError, OverflowError):
            raise damaged(path, f"the entry of grid {number} is cut short or wrong") from None

    # Every grid has two pointers, to a sibling and to a child. A grid comes after one to it.
    levels, pointers = {1: 0}, _POINTER.findall(text)
    for source, way, target in pointers:
        if int(target) and int(source) in levels:
            levels[int(target)] = levels[int(source)] + ("This", "Next").index(way)
    if levels.keys() != grids.keys() or len(pointers) < 2 * len(grids):
        raise damaged(path, f"it is cut short after grid {len(grids)}")
    found: list[list[_EnzoGrid]] = [[] for _ in range(max(levels.values()) + 1)]
    for number, grid in grids.items():
        found[levels[number]].append(grid)
    return found


def _grid_of(path: Path, number: int, entry: dict[str, str]) -> _EnzoGrid:
    first, last = (np.array(entry[f"Grid{end}Index"].split(), int) for end in ("Start", "End"))
    left, right = (np.array(entry[f"Grid{side}Edge"].split(), float) for side in ("Left", "Right"))
    is_box = len(first) == len(last) == len(left) == len(right) == int(entry["GridRank"])
    if not (is_box and (left < right).all()):
        raise ValueError
    # The folder in the name is where the run was.
    file = path.with_name(Path(entry.get("BaryonFileName") or entry["ParticleFileName"]).name)
    return _EnzoGrid(
        number, last - first + 1, left, right, file, int(entry["NumberOfBaryonFields"])
    )


def _expansion(settings: dict[str, str]) -> float | None:
    """How much the universe has grown since the run began. ``None`` without cosmology."""
    if settings.get("ComovingCoordinates") != "1":
        return None
    first, now = (float(settings.get(f"Cosmology{w}Redshift", 0)) for w in ("Initial", "Current"))
    return (1 + first) / (1 + now)


def _text_of(path: Path) -> str:
    return beginning(path, size_of(path)).decode(errors="replace")
