"""Reading legacy ``.vtk`` files with VTK's reader, and doing what it leaves undone."""

from __future__ import annotations

import mmap
import re
from pathlib import Path
from urllib.parse import unquote_to_bytes

import numpy as np
from vtkmodules.vtkCommonCore import vtkAbstractArray, vtkCharArray
from vtkmodules.vtkCommonDataModel import VTK_POLYHEDRON, vtkDataObject

from parablocks.base.files import FileError, blaming, damaged, size_of
from parablocks.base.types import Array
from parablocks.bridge import arrays
from parablocks.comm import Group
from parablocks.comm.memory import require_memory
from parablocks.io.vtk import vtk_readers
from parablocks.io.vtk.legacy_scanner import LegacyArray, LegacyCells, Scanner
from parablocks.io.vtk.polyhedron_checks import require_sound_stream

_SECTIONS = {f"{place}_DATA": getattr(vtkDataObject, place) for place in ("POINT", "CELL", "ROW")}
# As Athena writes it. A time of day or a date does not fit.
_TIME_IN_TITLE = re.compile(rb"\bat time\s*=\s*([-+]?\d+\.?\d*(?:[eE][-+]?\d+)?)(?![-\d.:/])")


def read_legacy(group: Group, path: Path) -> vtkDataObject:
    """All of ``path`` on rank 0, and an empty dataset on the others, which read only its header."""
    reader, found = vtk_readers.reader_for(path), []
    if group.rank == 0:
        found = checked_arrays(path)
    else:
        require_whole_header(path)
    data = vtk_readers.read_piece(group, path, reader)
    _restore_arrays(path, found, data)
    return data


def require_whole_header(path: Path) -> None:
    """Check as much of ``path`` as VTK reads to learn its extent."""
    with _mapped(path) as content:
        list(Scanner(path, content, header_only=True).arrays())


def checked_arrays(path: Path) -> list[LegacyArray]:
    """The arrays of ``path``, once it is known to be whole and to fit in memory."""
    with _mapped(path) as content:
        scanner = Scanner(path, content)
        found = list(scanner.arrays())
        if scanner.is_binary:
            require_memory(Group(), len(content), f"Reading {path}", "Save it in pieces, as XML.")
        for cells in scanner.meshes:
            _require_sound_polyhedra(path, content, cells)
    return found


def _require_sound_polyhedra(path: Path, content: mmap.mmap, cells: LegacyCells) -> None:
    """In place of its points, a polyhedron has its face stream, which VTK follows blindly."""

    def integers(array: LegacyArray) -> Array:
        if (values := _read(content, array)) is None:
            raise damaged(path, "its cells cannot be read")
        return arrays.to_numpy(values).astype(np.int64)

    is_polyhedron = integers(cells.types) == VTK_POLYHEDRON
    if not is_polyhedron.any():
        return
    ids = integers(cells.ids)
    if cells.offsets:
        offsets = integers(cells.offsets)
        starts, stops = offsets[:-1], offsets[1:]
    else:
        sizes_at = _places_of_sizes(path, ids, len(is_polyhedron))
        starts, stops = sizes_at[:-1] + 1, sizes_at[1:]
    if starts[0] < 0 or (stops < starts).any() or stops[-1] > len(ids):
        raise damaged(path, "its CELLS do not have the sizes that they claim")
    require_sound_stream(path, ids, starts[is_polyhedron], stops[is_polyhedron], cells.points)


def _places_of_sizes(path: Path, ids: Array, count: int) -> Array:
    """Where each of ``count`` cells has its size among ``ids``, and then where the last ends."""
    places = [0]
    while len(places) <= count and 0 <= places[-1] < len(ids):
        places.append(places[-1] + 1 + ids.item(places[-1]))
    if len(places) <= count or places[-1] != len(ids):
        raise damaged(path, "its CELLS do not have the sizes that they claim")
    return np.array(places)


def stated_time(path: Path, names: tuple[str, ...]) -> float | None:
    """The value of the first array in the field data that has one of ``names``.

    Without one, it is the time in the title, if that states one.
    """
    wanted = [name.encode() for name in names]
    with _mapped(path) as content:
        for array in Scanner(path, content).arrays():
            is_single = array.tuples == array.components == 1 and not array.section
            if array.name in wanted and is_single and "string" not in array.type_name:
                return float(_read(content, array).GetVariantValue(0).ToDouble())
        title = content[:1024].splitlines()[1:2]
    stated = _TIME_IN_TITLE.search(b"".join(title))
    return float(stated[1]) if stated else None


def _restore_arrays(path: Path, found: list[LegacyArray], data: vtkDataObject) -> None:
    """Add those of ``found`` that VTK has left out of ``data``, or has put in the wrong place.

    It keeps only the last FIELD of a dataset, and only the first ids or edge flags.
    """
    for array in found:
        name = arrays.text(unquote_to_bytes(array.name))
        holder = data.GetAttributesAsFieldData(_SECTIONS.get(array.section, vtkDataObject.FIELD))
        if holder is None or name in arrays.by_name(holder):
            continue
        with _mapped(path) as content:
            holder.AddArray(_read(content, array))
        if not array.section:  # VTK has put this single value among the others
            for others in filter(None, map(data.GetAttributesAsFieldData, _SECTIONS.values())):
                stray = arrays.by_name(others).get(name)
                if stray is not None and stray.GetNumberOfTuples() == 1:
                    others.RemoveArray(stray.GetName())


def _mapped(path: Path) -> mmap.mmap:
    if not size_of(path):
        raise FileError(f"{path} is damaged: it is empty. Write or copy it again.")
    with blaming(path), path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _read(content: mmap.mmap, array: LegacyArray) -> vtkAbstractArray:
    """Have VTK read one array, as a file that holds nothing else."""
    from vtkmodules.vtkIOLegacy import vtkDataObjectReader

    encoding = "BINARY" if array.is_binary else "ASCII"
    header = f"# vtk DataFile Version 3.0\none array\n{encoding}\nFIELD FieldData 1\n"
    sizes = f" {array.components} {array.tuples} {array.type_name}"
    text = header.encode() + array.name + sizes.encode() + content[array.start : array.stop] + b"\n"
    characters = vtkCharArray()
    characters.SetNumberOfValues(len(text))
    np.frombuffer(characters, np.uint8)[:] = np.frombuffer(text, np.uint8)
    reader = vtkDataObjectReader()
    reader.ReadFromInputStringOn()
    reader.SetInputArray(characters)
    reader.Update()
    return reader.GetOutput().GetFieldData().GetAbstractArray(0)
