"""The formats of volumes, a module each. All of them describe a file as ``Contents``."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path

from parablocks.base.files import FileError, beginning, size_of
from parablocks.comm import InputError
from parablocks.io.contents import Contents, ReadOptions
from parablocks.io.formats import bare, bov, hdf5, hdf5_links, hierarchy, metaimage, netcdf, nrrd
from parablocks.io.raw import RawArray

Opener = Callable[[Path, ReadOptions], Contents]


def _hierarchical(path: Path, options: ReadOptions) -> Contents:
    """netCDF 4 is HDF5, and people give either the other's ending."""
    is_netcdf = beginning(path, 3) == b"CDF" or hdf5.was_written_by_netcdf(path)
    return (netcdf.contents_of if is_netcdf else hdf5.contents_of)(path, options)


_BY_ENDING: dict[str, Opener] = {
    **dict.fromkeys((".nhdr", ".nrrd"), nrrd.contents_of),
    **dict.fromkeys((".mhd", ".mha"), metaimage.contents_of),
    ".bov": bov.contents_of,
    ".npy": bare.npy_contents,
    **dict.fromkeys((".h5", ".hdf5", ".hdf", ".he5"), _hierarchical),
    **dict.fromkeys((".nc", ".nc3", ".nc4", ".cdf", ".ncdf", ".netcdf"), _hierarchical),
}
_BY_SIGNATURE: dict[bytes, Opener] = {
    b"NRRD000": nrrd.contents_of,
    b"\x93NUMPY": bare.npy_contents,
    **dict.fromkeys((b"CDF\x01", b"CDF\x02", b"CDF\x05"), _hierarchical),
}

RAW = (".raw", ".vec", ".bin", ".dat")
HIERARCHIES = tuple(ending for ending, opener in _BY_ENDING.items() if opener is _hierarchical)
WITH_HEADER = tuple(ending for ending in _BY_ENDING if ending not in HIERARCHIES)
ENDINGS = (*_BY_ENDING, *RAW)
BARE = ("raw", "NumPy")  # the formats that state no time and refer to no other file


def contents_of(path: Path, options: ReadOptions) -> Contents:
    """Open a file by its ending, or else by its first bytes. Any other is read as raw values."""
    if header := options.in_memory.get(path):
        return hierarchy.contents_of(path, *header, options)
    opener = _BY_ENDING.get(path.suffix.lower())
    if opener is None and options.dimensions is None:
        opener = _by_signature(path)
    try:
        contents = (opener or bare.raw_contents)(path, options)
    except InputError as error:
        if str(path) in str(error):
            raise
        raise FileError(f"{path}: {error}") from None
    if opener:
        contents.warnings.extend(_size_warnings(path, contents, options))
    return contents


def is_recognised(path: Path) -> bool:
    """Whether its ending or its first bytes are those of a format here. It may yet be a mesh."""
    return path.suffix.lower() in ENDINGS or _by_signature(path) is not None


def _by_signature(path: Path) -> Opener | None:
    first = beginning(path, 8)
    fitting = (found for mark, found in _BY_SIGNATURE.items() if first.startswith(mark))
    return _hierarchical if hdf5_links.is_hdf5(path) else next(fitting, None)


def files_behind(path: Path, contents: Contents) -> list[Path]:
    """The files in which ``path`` says that its values are. Some may be missing."""
    if contents.format in ("HDF5", "VTKHDF", "netCDF 4"):
        return hdf5_links.linked_files(path)
    stored = contents.first_column.stored
    return list(stored.paths) if isinstance(stored, RawArray) else []


def _size_warnings(path: Path, contents: Contents, options: ReadOptions) -> Iterator[str]:
    """If a data file is a few times what its header says, the header's type may be wrong."""
    if options.dimensions:
        yield f"{path} states its own size and type, so those given do not count."
    stored = contents.first_column.stored
    if type(stored) is RawArray and not stored.offsets[0]:
        times, rest = divmod(size_of(stored.paths[0]), stored.bytes_per_file)
        if 1 < times <= 8 and not rest:
            yield f"{stored.paths[0]} is {times} times as long as {path.name} says. Check its type."
