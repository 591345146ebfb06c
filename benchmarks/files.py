"""Reading and writing a 2 GiB volume, beside a plain read and VTK's readers and writer.

The files, one at a time, go into build/files.
"""

from __future__ import annotations

import importlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import netCDF4
import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOParallelXML import vtkXMLPImageDataWriter

from measure import Measurement, apart, in_turns, measure, once, world
from parablocks.comm import Decomposition, Group, RegularLayout
from parablocks.io import BlockFileReader, BlockFileWriter, BlockVolumeReader, Volume, read_field
from parablocks.io.vtk.xml_writing import write_xml
from report import Row, require_agreement
from workloads import smooth

SHAPE = 512, 1024, 1024
FOLDER = Path(__file__).parents[1] / "build" / "files"
RAW = FOLDER / "f.raw"
SIZES = " ".join(map(str, SHAPE[::-1]))
RUNS = 4  # the first touch of so much memory is slow in a virtual machine
PROBE = 4099  # every so many values are summed, to compare results


def rows() -> Iterator[Row]:
    with _raw_file():
        for is_cold in (False, True):
            for ranks, blocks in ((1, 1), (2, 1), (2, 8)):
                yield _raw_row(ranks, blocks, is_cold)
        yield from _format_rows()
        for ranks in (1, 2):
            yield from _writing_rows(ranks, (".pvti", ".pblk"))
        yield _block_file_row()


def headline() -> Iterator[Row]:
    with _raw_file():
        for blocks in (1, 8):
            yield _raw_row(2, blocks, is_cold=True)
        yield from _writing_rows(1, (".pvti",))


@contextmanager
def _raw_file() -> Iterator[None]:
    FOLDER.mkdir(parents=True, exist_ok=True)
    try:
        _write_raw()
        yield
    finally:
        shutil.rmtree(FOLDER)


def _raw_row(ranks: int, blocks: int, is_cold: bool) -> Row:
    ours, plain = in_turns(
        partial(apart, blocks_with_ghosts, blocks, is_cold, ranks=ranks),
        partial(apart, plain_read, is_cold, ranks=ranks),
    )
    require_agreement(np.isclose(ours.summary, plain.summary, 1e-9), ours, plain)
    cut = f"{ranks * blocks} blocks with ghosts, two ranks" if ranks > 1 else "one block"
    name = f"Reading 2 GiB raw {'from disk' if is_cold else 'from the cache'}, {cut}"
    return Row(name, ranks, ours, "a plain read", plain)


def _format_rows() -> Iterator[Row]:
    for name, (make, peer) in FORMATS.items():
        path = make()
        ours, theirs = in_turns(
            *(partial(apart, reading, kind, str(path)) for kind in ("", peer)), turns=2
        )
        require_agreement(ours.summary == theirs.summary, ours, theirs)
        yield Row(f"Reading {name}", 1, ours, peer.rpartition(".")[2], theirs)
        if path != RAW:
            path.unlink()


def _writing_rows(ranks: int, endings: tuple[str, ...]) -> Iterator[Row]:
    runs = (partial(apart, writing, how, ranks=ranks) for how in ("VTK", *endings))
    theirs, *each = in_turns(*runs, turns=2)
    for ending, ours in zip(endings, each, strict=True):
        yield Row(f"Writing 2 GiB as {ending}", ranks, ours, "vtkXMLPImageDataWriter", theirs)


def _block_file_row() -> Row:
    back, plain = in_turns(
        partial(apart, reading, "", str(FOLDER / "out.pblk")), partial(apart, plain_read, False)
    )
    require_agreement(np.isclose(back.summary, plain.summary, 1e-9), back, plain)
    return Row("Reading .pblk", 1, back, "plain read", plain)


def _write_raw() -> None:
    """Waves with 1% of noise, so that they compress as badly as a simulation's floats do."""
    waves, random = np.tile(smooth(256), (1, 4, 4)), np.random.default_rng(0)
    with RAW.open("wb") as file:
        for z in range(SHAPE[0]):
            (waves[z % 256] + 0.01 * random.standard_normal(SHAPE[1:], np.float32)).tofile(file)
        os.fsync(file.fileno())


def _header(name: str, *lines: str) -> Path:
    (FOLDER / name).write_text("\n".join([*lines, ""]))
    return FOLDER / name


def _hdf5(**storage: Any) -> Path:
    """In VTK's own layout, the only one that its HDF5 reader takes."""
    with h5py.File(path := FOLDER / "f.hdf", "w") as file:
        root = file.create_group("VTKHDF")
        root.attrs.update(Version=[1, 0], Type=np.bytes_("ImageData"), Direction=np.eye(3).ravel())
        root.attrs.update(Origin=np.zeros(3), Spacing=np.ones(3))
        root.attrs["WholeExtent"] = [i for n in SHAPE[::-1] for i in (0, n - 1)]
        _copy_into(root.create_dataset("PointData/f", SHAPE, "f4", **storage))
    return path


def _netcdf(form: str, **storage: Any) -> Path:
    with netCDF4.Dataset(path := FOLDER / "f.nc", "w", format=form) as file:
        file.set_fill_off()
        for axis, size in zip("zyx", SHAPE, strict=True):
            file.createDimension(axis, size)
        _copy_into(file.createVariable("f", "f4", ("z", "y", "x"), **storage))
    return path


def _copy_into(variable: Any) -> None:
    values = np.memmap(RAW, "f4", "r", shape=SHAPE)
    for z in range(0, SHAPE[0], 64):
        variable[z : z + 64] = values[z : z + 64]


_NRRD = "NRRD0004", "type: float", "dimension: 3", f"sizes: {SIZES}", "encoding: raw"
_META = "NDims = 3", f"DimSize = {SIZES}", "ElementType = MET_FLOAT"
_CHUNKS = 64, 64, 64
FORMATS: dict[str, tuple[Callable[[], Path], str]] = {
    "raw": (lambda: RAW, "vtkIOImage.vtkImageReader"),
    "NRRD": (
        partial(_header, "f.nhdr", *_NRRD, "endian: little", "data file: f.raw"),
        "vtkIOImage.vtkNrrdReader",
    ),
    "MetaImage": (
        partial(_header, "f.mhd", *_META, "ElementDataFile = f.raw"),
        "vtkIOImage.vtkMetaImageReader",
    ),
    "HDF5": (_hdf5, "vtkIOHDF.vtkHDFReader"),
    "HDF5, chunks": (partial(_hdf5, chunks=_CHUNKS), "vtkIOHDF.vtkHDFReader"),
    "netCDF 3": (partial(_netcdf, "NETCDF3_64BIT_OFFSET"), "vtkIONetCDF.vtkNetCDFCFReader"),
    "netCDF 4": (partial(_netcdf, "NETCDF4"), "vtkIONetCDF.vtkNetCDFCFReader"),
    "netCDF 4, deflated": (
        partial(_netcdf, "NETCDF4", chunksizes=_CHUNKS, zlib=True, complevel=1),
        "vtkIONetCDF.vtkNetCDFCFReader",
    ),
}


def plain_read(is_cold: bool) -> Measurement:
    """Each rank reads its share of the bytes in one call."""
    group = Group(world())
    share = group.share(SHAPE[0])
    layer = SHAPE[1] * SHAPE[2]

    def work() -> Any:
        return np.fromfile(RAW, "f4", len(share) * layer, offset=4 * layer * share.start)

    def summary(values: Any) -> float:
        return _over_ranks(values[-layer * share.start % PROBE :: PROBE].sum(dtype=float))

    return _from_disk(work, summary) if is_cold else measure(work, summary, world(), RUNS)


def blocks_with_ghosts(blocks: int, is_cold: bool) -> Measurement:
    def work() -> Any:
        with Group(world()) as group:
            volume = Volume(RAW, dimensions=SHAPE[::-1], name="f")
            layout = RegularLayout(group, Decomposition(SHAPE, blocks * group.size))
            return read_field(layout, volume, ghost=1)

    def summary(field: Any) -> float:
        probes = np.array(np.unravel_index(np.arange(0, np.prod(SHAPE), PROBE), SHAPE)).T
        total = 0.0
        for block in field.blocks.values():
            own = probes[((probes >= block.core.start) & (probes < block.core.stop)).all(axis=1)]
            total += block.arrays["f"][tuple((own - block.box.start).T)].sum(dtype=float)
        return _over_ranks(total)

    return _from_disk(work, summary) if is_cold else measure(work, summary, world(), RUNS)


def _from_disk(work: Callable[[], Any], summary: Callable[[Any], float]) -> Measurement:
    def run() -> Measurement:
        with RAW.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        measurement, result = once(work, world())
        return measurement._replace(summary=summary(result))

    return min(run() for _ in range(RUNS))


def _over_ranks(number: float) -> float:
    return float(world().allreduce(number) if world() else number)


def reading(peer: str, path: str) -> Measurement:
    def work() -> Any:
        reader = _reader(peer, path)
        reader.Update()
        return reader.GetOutputDataObject(0)

    def summary(grid: Any) -> float:
        return float(vtk_to_numpy(grid.GetPointData().GetArray(0))[::PROBE].sum(dtype=float))

    return measure(work, summary, runs=RUNS)


def _reader(peer: str, path: str) -> Any:
    if peer:
        module, name = peer.split(".")
        reader = getattr(importlib.import_module(f"vtkmodules.{module}"), name)()
    else:
        reader = BlockFileReader() if path.endswith(".pblk") else BlockVolumeReader()
    reader.SetFileName(path)
    if path == str(RAW) and peer:
        reader.SetDataExtent(*(i for n in SHAPE[::-1] for i in (0, n - 1)))
        reader.SetFileDimensionality(3)
        reader.SetDataScalarTypeToFloat()
    elif path == str(RAW):
        reader.SetDimensions(SHAPE[::-1])
    if hasattr(reader, "FileLowerLeftOn"):  # as ParaView sets it
        reader.FileLowerLeftOn()
    return reader


def writing(how: str) -> Measurement:
    """Into new files, until the data is on the disk. Neither writer compresses or encodes it."""
    group, source = Group(world()), _reader("", str(RAW))
    source.SetCommunicator(world())
    source.UpdatePiece(group.rank, group.size, 0)

    def xml() -> None:
        with Group(world()) as together:
            write_xml(together, FOLDER / "out.pvti", source.GetOutput())

    def by_vtk() -> int:
        status = writer.Write()
        with (FOLDER / f"peer_{group.rank}.vti").open("rb") as piece:
            os.fsync(piece.fileno())
        return status

    if how == "VTK":
        writer = vtkXMLPImageDataWriter()
        writer.SetCompressorTypeToNone()
        writer.EncodeAppendedDataOff()
        writer.SetHeaderTypeToUInt64()
        writer.SetNumberOfPieces(group.size)
        writer.SetStartPiece(group.rank)
        writer.SetEndPiece(group.rank)
        writer.SetFileName(str(FOLDER / "peer.pvti"))
    else:
        writer = BlockFileWriter()
        writer.SetCommunicator(world())
        writer.SetFileName(FOLDER / "out.pblk")
    writer.SetInputConnection(source.GetOutputPort())
    write, times = {".pvti": xml, ".pblk": writer.Write, "VTK": by_vtk}[how], []
    for _ in range(RUNS):
        for old in FOLDER.rglob("*.vti") if group.rank == 0 else ():
            old.unlink()
        if group.rank == 0 and how == ".pblk":
            (FOLDER / "out.pblk").unlink(missing_ok=True)
        writer.Modified()
        measurement, status = once(write, world())
        assert status != 0
        times.append(measurement)
    return min(times)
