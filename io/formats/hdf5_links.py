"""Opening HDF5 files, and finding those that their links and datasets draw on."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from parablocks.base.files import beginning

if TYPE_CHECKING:
    import h5py

_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_LARGEST_CHUNK = 2**28  # that is read in one go; HDF5 reads a larger one row by row
_PREFIX_VARIABLES = ("HDF5_EXT_PREFIX", "HDF5_VDS_PREFIX", "HDF5_EXTFILE_PREFIX")


def is_hdf5(path: Path) -> bool:
    """Whether ``path`` begins as HDF5 does, perhaps after a user block."""
    first = beginning(path, 512 + len(_SIGNATURE))
    return first.startswith(_SIGNATURE) or first.endswith(_SIGNATURE)


def opened(path: Path) -> h5py.File:
    import h5py  # slow to load, and most runs do without

    # No chunk is wanted twice, so the cache has one slot.
    return h5py.File(path, "r", rdcc_nbytes=_LARGEST_CHUNK, rdcc_nslots=1)


def linked_files(path: Path) -> list[Path]:
    """The existing files that ``path`` refers to, directly or through one another."""
    found = {path.resolve(): path}
    waiting = [path]
    while waiting:
        referrer, names = waiting.pop(), set[str]()
        # External storage is no HDF5, and a damaged file is reported when it is read.
        with suppress(OSError), opened(referrer) as file:
            for group in groups_below(file["/"]):
                names.update(hdf5_files_named_in(group))
                for array in arrays_in(group):
                    names.update(os.fsdecode(name) for name, _, _ in array.external or ())
        for name in sorted(names):
            for place in places_of(name, referrer):
                if place.is_file() and place.resolve() not in found:
                    found[place.resolve()] = place.absolute()
                    waiting.append(place)
    return list(found.values())[1:]


def places_of(name: str, referrer: Path) -> list[Path]:
    """Where the HDF5 library looks for the file that ``referrer`` calls ``name``."""
    folders = [referrer.parent, referrer.resolve().parent, Path()]
    for variable in _PREFIX_VARIABLES:
        prefixes = os.environ.get(variable, "").replace("${ORIGIN}", str(referrer.parent))
        folders += [Path(prefix) for prefix in prefixes.split(os.pathsep) if prefix]
    places = [folder / spelling for folder in folders for spelling in (name, Path(name).name)]
    if "%b" not in name:
        return places
    # A virtual dataset may number its sources, with %b in place of the number.
    patterns = (glob.escape(str(place)).replace("%b", "[0-9]*") for place in places)
    return [Path(match) for pattern in patterns for match in glob.glob(pattern)]  # noqa: PTH207


def groups_below(root: h5py.Group) -> list[h5py.Group]:
    """``root`` and all groups in it, each once. A soft link leads to what is visited anyway."""
    found = {root.id: root}
    for group in (waiting := [root]):
        for member in _hard_linked(group):
            if hasattr(member, "keys") and found.setdefault(member.id, member) is member:
                waiting.append(member)
    return waiting


def arrays_in(group: h5py.Group) -> list[h5py.Dataset]:
    """The datasets that ``group`` holds itself, and not through a link."""
    return [array for array in _hard_linked(group) if getattr(array, "shape", None) is not None]


def hdf5_files_named_in(group: h5py.Group) -> set[str]:
    """The other HDF5 files that the external links and virtual datasets of ``group`` name."""
    links = (group.get(name, getlink=True) for name in group if isinstance(name, str))
    names = {link.filename for link in links if hasattr(link, "filename")}
    for array in arrays_in(group):
        if array.is_virtual and array.size:
            names |= {source.file_name for source in array.virtual_sources()}
    return names - {"."}


def _hard_linked(group: h5py.Group) -> Iterator[h5py.HLObject]:
    import h5py

    for name in group:
        if isinstance(name, str) and isinstance(group.get(name, getlink=True), h5py.HardLink):
            yield group[name]
