"""CGNS, in HDF5 or in the older ADF."""

from __future__ import annotations

import mmap
from pathlib import Path

from vtkmodules.vtkCommonDataModel import vtkDataObject
from vtkmodules.vtkCommonExecutionModel import vtkAlgorithm

from parablocks.base.files import FileError, beginning, blaming, damaged, size_of
from parablocks.bridge.pipeline.time_steps import times_of
from parablocks.comm import Group
from parablocks.io.formats import hdf5_links
from parablocks.io.vtk import vtk_readers, vtkhdf
from parablocks.io.vtk.solvers.blocks import assembled, blocks_in
from parablocks.io.vtk.solvers.output import SolverOutput

_ADF = b"ADF Database Version "  # which follows the first four bytes
_STEPS = b"BaseIterativeData_t"  # the label of the node that has the times
_ADF_BLOCK = 4096
_ADF_END = slice(146, 158)  # where the header says in which block the file ends, and where in it


class CgnsFile(SolverOutput):
    """All its bases. Ranks share the zones."""

    FORMAT = "CGNS"
    HAS_BOUNDARIES = True
    ENDINGS = (".cgns",)

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        is_hdf5 = hdf5_links.is_hdf5(path)
        (_require_whole_hdf5 if is_hdf5 else _require_whole_adf)(path)
        self.times = times_of(self._informed_reader().GetOutputInformation(0))
        if self.times == (0,) and not (_has_steps_hdf5 if is_hdf5 else _has_steps_adf)(path):
            self.times = ()  # the reader has made that one up

    def files(self) -> list[Path]:
        return [self.path, *hdf5_links.linked_files(self.path)]

    def read(self, group: Group, step: int, with_boundaries: bool) -> vtkDataObject:
        reader = self._informed_reader()
        reader.EnableAllBases()
        reader.EnableAllFamilies()
        reader.EnableAllPointArrays()
        reader.EnableAllCellArrays()
        reader.SetLoadBndPatch(with_boundaries)
        # It shares out the zones if it is asked for a piece, but offers that only under VTK's MPI.
        reader.GetOutputInformation(0).Set(reader.CAN_HANDLE_PIECE_REQUEST(), 1)
        time = self.time_for(reader, step)
        data = vtk_readers.read_piece(group, self.path, reader, time, self.FORMAT)
        return assembled(group, [self.path], {0: list(blocks_in(data))})

    def _informed_reader(self) -> vtkAlgorithm:
        reader = vtk_readers.new_reader("vtkIOCGNSReader.vtkCGNSReader", self.FORMAT)
        reader.SetController(None)
        reader.SetFileName(bytes(self.path))
        with vtk_readers.blaming_vtk(self.path, self.FORMAT):
            reader.UpdateInformation()
        return reader


def _has_steps_hdf5(path: Path) -> bool:
    with blaming(path, "read as CGNS", Exception), hdf5_links.opened(path) as file:
        bases = (base for base in file.values() if hasattr(base, "values"))
        return any(node.attrs.get("label") == _STEPS for base in bases for node in base.values())


def _has_steps_adf(path: Path) -> bool:
    with (
        blaming(path),
        path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        return content.find(_STEPS) >= 0


def _require_whole_hdf5(path: Path) -> None:
    with blaming(path, "read as CGNS", Exception), hdf5_links.opened(path) as file:
        if "CGNSLibraryVersion" not in file:
            raise FileError(f"{path} is HDF5, but not CGNS. Let its name end in .h5.")
        groups = hdf5_links.groups_below(file["/"])
        names = {name for group in groups for name in hdf5_links.hdf5_files_named_in(group)}
    for name in sorted(names):
        vtkhdf.require_linked(path, name)


def _require_whole_adf(path: Path) -> None:
    header = beginning(path, _ADF_END.stop)
    if header[4:].partition(_ADF)[0] or len(header) < _ADF_END.stop:
        raise damaged(path, "it does not begin as a CGNS file does")
    end = header[_ADF_END]
    if header[4 + len(_ADF) :].startswith(b"A"):  # the first version has its numbers in text
        with blaming(path, "read as CGNS", ValueError):
            block, offset = int(end[:8], 16), int(end[8:], 16)
    else:
        is_big_endian = header[100:101] == b"B"
        block, offset = (
            int.from_bytes(part, "big" if is_big_endian else "little")
            for part in (end[:8], end[8:])
        )
    if (size := size_of(path)) < (needed := block * _ADF_BLOCK + offset):
        raise damaged(path, f"it is cut short, after {size:,} of {needed:,} bytes")
