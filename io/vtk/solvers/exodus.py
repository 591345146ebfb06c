"""Exodus II: one file, or a set with a file for each of the solver's ranks."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataObject

from parablocks.base.files import FileError, beginning, blaming, damaged
from parablocks.comm import Group
from parablocks.io import main_files
from parablocks.io.formats import classic, netcdf
from parablocks.io.vtk import vtk_readers
from parablocks.io.vtk.solvers.blocks import NamedBlock, assembled, blocks_in
from parablocks.io.vtk.solvers.output import SolverOutput

if TYPE_CHECKING:
    from netCDF4 import Dataset


class ExodusSet(SolverOutput):
    """Its element blocks, moved by their displacements, as ParaView shows them."""

    FORMAT = "Exodus"
    HAS_BOUNDARIES = True

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._pieces = main_files.exodus_pieces(path)
        if missing := next((file for file in self._pieces if not os.path.lexists(file)), None):
            raise FileError(
                f"{missing} is missing from its set of {len(self._pieces)}. Copy it too."
            )
        with _opened(path) as file:
            self.times = _times_in(file)

    @classmethod
    def recognises(cls, path: Path) -> bool:
        if not main_files.is_named_like_exodus(path):
            return netcdf.is_exodus(path)
        # Raw values may have any ending, such as .g for a picture's green.
        first = beginning(path, 4)
        return path.suffix.lower() not in (".e", ".g", ".gen", ".par") or any(
            mark.startswith(first[:3]) for mark in (b"CDF", b"\x89HD")
        )

    def files(self) -> list[Path]:
        return self._pieces

    def read(self, group: Group, step: int, with_boundaries: bool) -> vtkDataObject:
        """Ranks share the files; or of a single file, its blocks."""
        if len(self._pieces) == 1:
            read = {0: self._read_file(group, self.path, step, with_boundaries)}
        else:
            own = range(group.rank, len(self._pieces), group.size)
            read = {
                n: self._read_file(Group(), self._pieces[n], step, with_boundaries) for n in own
            }
        return assembled(group, self._pieces, read)

    def _read_file(
        self, sharing: Group, path: Path, step: int, with_boundaries: bool
    ) -> list[NamedBlock]:
        with _opened(path) as file:
            if self.times and _times_in(file)[step : step + 1] != self.times[step : step + 1]:
                raise FileError(
                    f"{path} lacks the time {self.times[step]:g}, which {self.path.name} has. "
                    "Copy it again, or choose another step."
                )
            if not _size_of(file, "num_elem"):  # a solver's rank may have had none
                return []
            blocks = range(1, _size_of(file, "num_el_blk") + 1)
            _require_nodes(path, file, blocks[sharing.rank :: sharing.size])
            # Without these maps every file would number its own nodes and elements from 1.
            is_alone = len(self._pieces) == 1
            has_ids = [is_alone or f"{kind}_num_map" in file.variables for kind in ("node", "elem")]

        reader = vtk_readers.new_reader("vtkIOExodus.vtkExodusIIReader", self.FORMAT)
        reader.SetFileName(bytes(path))
        with vtk_readers.blaming_vtk(path, self.FORMAT):
            reader.UpdateInformation()
        for kind in (reader.NODAL, reader.ELEM_BLOCK, reader.GLOBAL):
            reader.SetAllArrayStatus(kind, 1)
        reader.SetGenerateGlobalNodeIdArray(has_ids[0])
        reader.SetGenerateGlobalElementIdArray(has_ids[1])
        for kind, is_wanted in ((reader.ELEM_BLOCK, True), (reader.SIDE_SET, with_boundaries)):
            for number in range(reader.GetNumberOfObjects(kind)):
                is_own = number % sharing.size == sharing.rank
                reader.SetObjectStatus(kind, number, is_wanted and is_own)
        reader.SetTimeStep(step)
        return list(blocks_in(vtk_readers.read_piece(Group(), path, reader, None, self.FORMAT)))


@contextmanager
def _opened(path: Path) -> Iterator[Dataset]:
    import netCDF4  # slow to load, and most runs do without

    if beginning(path, 3) == b"CDF":
        classic.require_whole(path)
    with blaming(path, "read as Exodus", Exception), netCDF4.Dataset(path) as file:
        if "num_dim" not in file.dimensions:
            raise FileError(f"{path} is netCDF, but not Exodus. Let its name end in .nc.")
        file.set_auto_maskandscale(False)
        yield file


def _size_of(file: Dataset, dimension: str) -> int:
    return len(file.dimensions.get(dimension, ()))


def _times_in(file: Dataset) -> tuple[float, ...]:
    return tuple(file["time_whole"][:].tolist()) if "time_whole" in file.variables else ()


def _require_nodes(path: Path, file: Dataset, blocks: Sequence[int]) -> None:
    """VTK looks up an element's nodes without asking whether there are so many."""
    count = _size_of(file, "num_nodes")
    for block in blocks:
        if (variable := file.variables.get(f"connect{block}")) is not None:
            nodes = np.atleast_2d(variable[:])
            if len(wrong := np.argwhere((nodes < 1) | (nodes > count))):
                cause = f"has the node {nodes[tuple(wrong[0])]}, of only {count:,}"
                raise damaged(path, f"element {wrong[0][0] + 1} of its block {block} {cause}")
