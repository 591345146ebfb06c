"""Whether one of VTK's XML files holds what it claims.

VTK's readers allocate whatever sizes a file states, and abort if they cannot. They also say nothing
if raw appended data is cut short. So a file is checked before they see it.
"""

from __future__ import annotations

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from parablocks.base.files import FileError, blaming
from parablocks.bridge import datasets
from parablocks.comm import Box
from parablocks.datamodel.grid_cells import cells_in
from parablocks.io.vtk.xml_outline import Outline
from parablocks.io.vtk.xml_storage import Storage, bits_of, count_in

_ARRAY_TAGS = ("DataArray", "Array", "PDataArray", "PArray")
_POLYGONAL = ("Verts", "Lines", "Strips", "Polys")
_BYTES_PER_BLOCK = 32


def require_whole(outline: Outline) -> int:
    """Refuse a file that holds less than it claims. Returns the least memory that it will take."""
    path, size = outline.path, 0
    with (
        blaming(path),
        blaming(path, "understood", ValueError),
        path.open("rb") as file,
    ):
        storage = Storage(outline, file)
        for array, tuples in _arrays(outline.root):
            count = tuples * count_in(array, "NumberOfComponents", 1)
            size += count * bits_of(array) // 8
            storage.require(array, count)
        for piece in outline.root.iter("Piece"):
            for kind in ("Cells", *_POLYGONAL):
                _require_connectivity(storage, piece, kind)
        # A composite has room for every block up to the highest index.
        indices = (
            count_in(block, "index") for block in outline.root.iterfind(".//*[@index][@file]")
        )
        return size + _BYTES_PER_BLOCK * max(indices, default=0)


def _require_connectivity(storage: Storage, piece: Element, kind: str) -> None:
    """The last offset of the cells of a ``kind`` says how many point ids they have."""
    offsets, ids = (piece.find(f"{kind}/*[@Name='{name}']") for name in ("offsets", "connectivity"))
    if offsets is not None and ids is not None and count_in(piece, f"NumberOf{kind}"):
        storage.require(ids, storage.last_integer(offsets) or 0)


def require_covered(outline: Outline) -> None:
    """Refuse a grid whose pieces have fewer points than its whole extent."""
    for grid in outline.root.iterfind("*[@WholeExtent]"):
        with blaming(outline.path, "understood", ValueError):
            whole = extent_of(grid, "WholeExtent").size
            held = sum(extent_of(piece).size for piece in grid.iter("Piece"))
        if held < whole:
            raise FileError(
                f"{outline.path} is damaged or incomplete: its WholeExtent has {whole:,} points, "
                f"and its pieces have {held:,}. If it is one piece of many, open their summary."
            )


def require_as_listed(piece: Outline, entry: Element, summary: Outline) -> None:
    """Refuse a piece that is smaller than ``summary``, which has ``entry`` for it, says."""
    with blaming(summary.path, "understood", ValueError):
        held = sum(extent_of(own).size for own in piece.root.iter("Piece"))
        if held < (listed := extent_of(entry).size):
            raise FileError(
                f"{piece.path} has {held:,} points, but {summary.path} claims {listed:,}."
            )
        for own in piece.root.iter("Piece"):
            sizes = _sizes_of_grid(extent_of(own)) if "Extent" in own.attrib else _sizes(own)
            for tag in filter(sizes.get, ("PointData", "CellData", "RowData")):
                widths = _widths(own.iterfind(f"{tag}/*"))
                for name, width in _widths(summary.root.iterfind(f"*/P{tag}/*")).items():
                    if widths.get(name) != width:
                        raise FileError(
                            f"{summary.path} claims {width:,} components of '{name}', but its "
                            f"piece {piece.path} has {widths.get(name, 'no such array')}."
                        )


def _widths(arrays: Iterator[Element]) -> dict[str, int]:
    return {a.attrib["Name"]: count_in(a, "NumberOfComponents", 1) for a in arrays if a.get("Name")}


def extent_of(element: Element, attribute: str = "Extent") -> Box:
    """It is empty if ``element`` states none."""
    extent = tuple(map(int, element.get(attribute, "0 -1 0 -1 0 -1").split()))
    if len(extent) != 6:
        raise ValueError(f"{attribute} must be six numbers")
    return datasets.box_of(extent)


def _arrays(root: Element) -> Iterator[tuple[Element, int]]:
    """Each array, with the least number of tuples that VTK will expect of it."""
    for field in root.iter("FieldData"):
        yield from ((array, count_in(array, "NumberOfTuples")) for array in field)
    for summary in root.iterfind("*[@WholeExtent]"):
        sizes = _sizes_of_grid(extent_of(summary, "WholeExtent"))
        for holder in summary:
            if holder.tag in ("PPointData", "PCellData", "PPoints"):
                yield from ((array, sizes[holder.tag[1:]]) for array in holder)
    for piece in root.iter("Piece"):
        sizes = _sizes_of_grid(extent_of(piece)) if "Extent" in piece.attrib else _sizes(piece)
        for holder in piece:
            members = [array for array in holder if array.tag in _ARRAY_TAGS]
            for number, array in enumerate(members):
                if holder.tag == "Coordinates":
                    yield array, sizes.get(f"axis {number}", 0)
                elif holder.tag in ("Cells", *_POLYGONAL):
                    is_per_cell = array.get("Name") in ("offsets", "types")
                    yield array, sizes.get(holder.tag, 0) if is_per_cell else 0
                else:
                    yield array, sizes.get(holder.tag, 0)


def _sizes_of_grid(box: Box) -> dict[str, int]:
    points = box.size
    if not points:
        return dict.fromkeys(("PointData", "CellData", "Points"), 0)
    axes = {f"axis {number}": count for number, count in enumerate(box.shape[::-1])}
    cells = cells_in(box).size
    return {"PointData": points, "Points": points, "CellData": cells, **axes}


def _sizes(piece: Element) -> dict[str, int]:
    points = count_in(piece, "NumberOfPoints")
    cells = {kind: count_in(piece, f"NumberOf{kind}") for kind in ("Cells", *_POLYGONAL)}
    for kind, count in ({"Points": points} | cells).items():
        if count and piece.find(f"{kind}/*") is None:
            raise ValueError(f"it claims {count:,} {kind} and holds none")
    rows = count_in(piece, "NumberOfRows")
    totals = {"PointData": points, "Points": points, "CellData": sum(cells.values())}
    return totals | cells | {"RowData": rows}
