"""AMReX and BoxLib plot folders: a Header, and for each level a list of boxes and their values."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from parablocks.base.files import beginning, blaming, damaged, size_of
from parablocks.base.types import Array
from parablocks.io.vtk.solvers.amr import AmrOutput, ListedLevel, PatchArrays

_DOING = "understood as a part of an AMReX plot file"
# Its first and last index, and for each axis whether those count nodes or cells.
_BOX = re.compile(r"\(\(([-\d,]+)\)\s*\(([-\d,]+)\)\s*\(([01,]+)\)\)")
# The number of bytes in a real, and their order.
_REAL = re.compile(r"\)\),\s*\((\d+),\s*\((\d+)[\d ]*\)\)\)")
_COMPONENT = re.compile(r"amrexvec_(.+)_([xyz])")


class _MultiFab(NamedTuple):
    """Some variables on all boxes of a level. A box's values, with ghosts round them, are a FAB."""

    names: list[str]
    boxes: Array  # indexed by box, the three rows of _BOX, and axis
    fabs: list[tuple[Path, int]]
    ghosts: Array
    dtype: np.dtype[np.floating] | None  # unless each FAB has a header that states it


class AmrexPlot(AmrOutput):
    FORMAT = "AMReX"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._lists: list[Path] = []
        lines = _text_of(path).splitlines()
        try:
            with blaming(path, _DOING, ValueError), blaming(path, _DOING, OverflowError):
                self._read_header(iter(lines))
        except (StopIteration, IndexError):
            raise damaged(path, "it is cut short") from None

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return path.name == "Header"

    def files(self) -> list[Path]:
        fabs = {file for level in self._fabs for each in level for file, _ in each.fabs}
        return [self.path, *self._lists, *fabs]

    def read_patch(self, level: int, index: int) -> PatchArrays:
        found = PatchArrays({}, {})
        for multifab in self._fabs[level]:
            on_nodes = multifab.boxes[index, 2]
            if on_nodes.all() or not on_nodes.any():  # VTK has no place for values on faces
                values = dict(zip(multifab.names, _read_fab(multifab, index), strict=True))
                (found.on_points if on_nodes.all() else found.on_cells).update(_joined(values))
        return found

    def _read_header(self, lines: Iterator[str]) -> None:
        next(lines)  # the version
        names = [next(lines).strip() for _ in range(int(next(lines)))]
        axes, time, count = int(next(lines)), float(next(lines)), int(next(lines)) + 1
        self.times, self.origin = (time,), np.array(next(lines).split()[:axes], float)
        domains = next(filter(None, map(_boxes_in, lines)))
        next(lines)  # how many steps each level has taken
        spacings = [np.array(next(lines).split()[:axes], float) for _ in range(count)]
        words = iter(" ".join(lines).split()[2:])  # after the coordinate system, and a zero

        self._fabs, self.levels = [], []
        for number, spacing in enumerate(spacings):
            _, patches, _, _ = [next(words) for _ in range(4)]
            for _ in range(2 * axes * int(patches)):  # their bounds, which the boxes say exactly
                next(words)
            self._fabs.append([multifab := self._multifab(next(words), names, int(patches))])
            low, last, on_nodes = multifab.boxes.transpose(1, 0, 2)
            corner = np.array(domains[number][0])
            self.levels.append(ListedLevel(spacing, low - corner, last + 1 - on_nodes - corner))

        for _ in range(int(next(words, 0))):  # some codes add variables on the nodes
            names = [next(words) for _ in range(int(next(words)))]
            for level in self._fabs:
                level.append(self._multifab(next(words), names, len(level[0].fabs)))

    def _multifab(self, prefix: str, names: list[str], count: int) -> _MultiFab:
        self._lists.append(path := self.path.parent / f"{prefix}_H")
        text = _text_of(path)
        boxes, fabs = _boxes_in(text), re.findall(r"FabOnDisk:\s*(\S+)\s+(\d+)\s", text)
        if not len(boxes) == len(fabs) == count:
            raise damaged(path, f"it lists {min(len(boxes), len(fabs))} of its {count} boxes")
        with blaming(path, _DOING, ValueError):
            version, _, components, ghosts = text.split()[:4]
            if int(components) != len(names):
                raise damaged(path, f"it has {components} variables, and the Header {len(names)}")
            dtype = None if version == "1" else _dtype_in(text)
            layers = np.array(ghosts.strip("()").split(","), int)
        places = [(path.parent / name, int(offset)) for name, offset in fabs]
        return _MultiFab(names, np.array(boxes, int), places, layers, dtype)


def _read_fab(multifab: _MultiFab, index: int) -> Array:
    """A box's values without its ghosts, indexed [variable, z, y, x]."""
    (path, offset), (low, last, _) = multifab.fabs[index], multifab.boxes[index]
    size, dtype = size_of(path), multifab.dtype
    first, end = low - multifab.ghosts, last + 1 + multifab.ghosts
    cut_short = damaged(path, f"it is cut short, after {size:,} bytes")
    with blaming(path), blaming(path, _DOING, ValueError), path.open("rb") as file:
        file.seek(offset)
        if dtype is None:
            if not (header := file.readline(1024).decode(errors="replace")).endswith("\n"):
                raise cut_short
            [(stored_low, stored_last, _)], dtype = _boxes_in(header), _dtype_in(header)
            first, end = np.array(stored_low), np.array(stored_last) + 1
        if (first > low).any() or (end <= last).any():
            raise damaged(path, f"the values at byte {offset:,} are those of another box")
        shape = (len(multifab.names), *(end - first)[::-1].tolist())
        if file.tell() + math.prod(shape) * dtype.itemsize > size:
            raise cut_short
        values = np.fromfile(file, dtype, math.prod(shape)).reshape(shape)
    own = tuple(map(slice, low - first, last + 1 - first))[::-1]
    return values[(slice(None), *own)].astype(dtype.newbyteorder("="), copy=False)


def _joined(variables: dict[str, Array]) -> dict[str, Array]:
    """``variables`` with one vector for names such as amrexvec_u_x, as AMReX means them."""
    found: dict[str, Array] = {}
    for name, values in variables.items():
        if match := _COMPONENT.fullmatch(name):
            vector = found.setdefault(match[1], np.zeros((*values.shape, 3), values.dtype))
            vector[..., "xyz".index(match[2])] = values
        else:
            found[name] = values
    return found


def _text_of(path: Path) -> str:
    return beginning(path, size_of(path)).decode(errors="replace")


def _boxes_in(text: str) -> list[list[list[int]]]:
    return [[list(map(int, row.split(","))) for row in box] for box in _BOX.findall(text)]


def _dtype_in(text: str) -> np.dtype[np.floating]:
    if not (match := _REAL.search(text)) or match[1] not in ("4", "8"):
        raise ValueError("it does not state reals of 4 or 8 bytes")
    return np.dtype(f"{'>' if match[2] == '1' else '<'}f{match[1]}")
