"""The other files that an HDF5 file draws on: by links, virtual datasets and external storage."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

_PREFIX_VARIABLES = ("HDF5_EXT_PREFIX", "HDF5_VDS_PREFIX", "HDF5_EXTFILE_PREFIX")


def linked_files(path: Path) -> list[Path]:
    """The existing files that ``path`` refers to, directly or through one another."""
    import h5py  # slow to load, and most runs do without

    found = {path.resolve(): path}
    waiting = [path]
    while waiting:
        referrer, names = waiting.pop(), set[str]()
        # External storage is no HDF5, and a damaged file is reported when it is read.
        with suppress(OSError), h5py.File(referrer, "r") as file:
            names.update(_names_in(file, {file["/"].id}))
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


def _names_in(group: Any, seen: set[Any]) -> Iterator[str]:
    """The names of files in ``group`` and below it. A soft link leads to what is visited anyway."""
    import h5py

    for name in group:
        link = group.get(name, getlink=True) if isinstance(name, str) else None
        if isinstance(link, h5py.ExternalLink):
            yield link.filename
        elif isinstance(link, h5py.HardLink) and (member := group[name]).id not in seen:
            if isinstance(member, h5py.Group):
                seen.add(member.id)
                yield from _names_in(member, seen)
            elif isinstance(member, h5py.Dataset):
                yield from (os.fsdecode(stored_in) for stored_in, _, _ in member.external or ())
                if member.is_virtual:
                    yield from (source.file_name for source in member.virtual_sources())
