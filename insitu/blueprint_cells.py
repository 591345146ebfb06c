"""The cells of an unstructured Blueprint topology, checked so that VTK can trust them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from vtkmodules import vtkCommonDataModel as vtk

from parablocks.base.types import Array
from parablocks.bridge.cell_arrays import Lists
from parablocks.insitu.tree import Tree

# For each shape: VTK's type, and the fewest points that it has, or for a polyhedron faces.
_SHAPES = {
    "point": (vtk.VTK_VERTEX, 1),
    "line": (vtk.VTK_LINE, 2),
    "tri": (vtk.VTK_TRIANGLE, 3),
    "quad": (vtk.VTK_QUAD, 4),
    "tet": (vtk.VTK_TETRA, 4),
    "pyramid": (vtk.VTK_PYRAMID, 5),
    "wedge": (vtk.VTK_WEDGE, 6),
    "hex": (vtk.VTK_HEXAHEDRON, 8),
    "polygonal": (vtk.VTK_POLYGON, 3),
    "polyhedral": (vtk.VTK_POLYHEDRON, 4),
}
_OF_ANY_SIZE = "polygonal", "polyhedral"
_FACES = "tri", "quad", "polygonal"


class BlueprintCells(NamedTuple):
    """The arguments of these names for a ``MixedPiece``."""

    types: Array
    corners: Lists
    faces: tuple[Array, Lists] | None = None


def cells_of(topology: Tree, point_count: int) -> BlueprintCells:
    """The elements of an unstructured ``topology`` on a coordset of ``point_count`` points."""
    elements = topology["elements"]
    if stream := elements.find("stream"):
        raise stream.error("is a form that Conduit has deprecated. Use the shape 'mixed'.")
    groups = [elements]
    if elements.children and all(child.has_children for child in elements.children.values()):
        groups = list(elements.children.values())  # each has the elements of one shape
    parts = [_read_elements(group, tuple(_SHAPES)) for group in groups]

    faces: Lists = np.zeros(1, np.int64), np.zeros(0, np.int64)
    if has_polyhedra := any((types == vtk.VTK_POLYHEDRON).any() for types, _ in parts):
        _, faces = _read_elements(topology["subelements"], _FACES)
        _require_below(topology["subelements"], faces[1], point_count, "point")
    for group, (types, (offsets, ids)) in zip(groups, parts, strict=True):
        if has_polyhedra:
            is_face = np.repeat(types == vtk.VTK_POLYHEDRON, np.diff(offsets))
            _require_below(group, ids[is_face], len(faces[0]) - 1, "face")
            ids = ids[~is_face]
        _require_below(group, ids, point_count, "point")

    types, lists = parts[0] if len(parts) == 1 else _joined(parts)
    if has_polyhedra:
        return _with_polyhedra(types, lists, faces, point_count)
    return BlueprintCells(types, lists)


def _read_elements(elements: Tree, allowed: tuple[str, ...]) -> tuple[Array, Lists]:
    """VTK's type of each element, and the list of their points or faces."""
    shape = elements["shape"].text((*allowed, "mixed"))
    ids = elements["connectivity"].integers()
    sizes = _sizes(elements, shape, len(ids))
    _require_rows(elements["connectivity"], sizes)
    by_shape: dict[str, Array | slice] = {shape: slice(None)}
    if shape == "mixed":
        by_shape = dict(_mixed_shapes(elements, allowed, len(sizes)))
    types = np.empty(len(sizes), np.uint8)
    for name, chosen in by_shape.items():
        types[chosen], size = _SHAPES[name]
        own = sizes[chosen]
        wrong = own[own < size] if name in _OF_ANY_SIZE else own[own != size]
        if len(wrong):
            wanted = f"{size} or more" if name in _OF_ANY_SIZE else size
            raise elements["sizes"].error(f"has {wrong[0]} for a '{name}', which needs {wanted}.")
    return types, _packed(elements, ids, sizes)


def _sizes(elements: Tree, shape: str, id_count: int) -> Array:
    """How many ids each element has."""
    if elements.find("sizes") or shape in (*_OF_ANY_SIZE, "mixed"):
        sizes = elements["sizes"].integers()
        if int(sizes.max(initial=0)) > id_count:
            raise elements["sizes"].error(f"has {sizes.max()}, but there are only {id_count} ids.")
        return sizes.astype(np.int64)
    _, size = _SHAPES[shape]
    if offsets := elements.find("offsets"):
        return np.full(len(offsets.integers()), size)
    if id_count % size:
        raise elements["connectivity"].error(
            f"has {id_count:,} values, and each '{shape}' needs {size}."
        )
    return np.full(id_count // size, size)


def _require_rows(connectivity: Tree, sizes: Array) -> None:
    """In a dictionary it may be a table, which is read row by row."""
    shape = connectivity.numbers().shape
    if len(shape) > 1 and shape[-1] != sizes.max(initial=0) and shape[0] in sizes:
        raise connectivity.error(
            f"has the shape {shape}, and needs a row for each element. Transpose it."
        )


def _mixed_shapes(elements: Tree, allowed: tuple[str, ...], count: int) -> dict[str, Array]:
    """For the name of each shape, which of the ``count`` elements have it."""
    shapes, found = elements["shapes"].integers(), {}
    if len(shapes) != count:
        raise elements["shapes"].error(f"has {len(shapes):,} values, and 'sizes' has {count:,}.")
    is_named = np.zeros(count, bool)
    for name, number in elements["shape_map"].children.items():
        if name not in allowed:
            raise number.error(f"is none of the shapes {', '.join(allowed)}.")
        found[name] = shapes == number.integer()
        if (is_named & found[name]).any():
            raise number.error(f"is {number.integer()}, which another shape has too.")
        is_named |= found[name]
    if not is_named.all():
        raise elements["shapes"].error(f"has {shapes[~is_named][0]}, which 'shape_map' lacks.")
    return found


def _packed(elements: Tree, ids: Array, sizes: Array) -> Lists:
    """The elements end to end, as VTK needs them. They are copied only if they lie otherwise."""
    packed = np.append(0, np.cumsum(sizes))
    if (given := elements.find("offsets")) is None:
        if packed[-1] != len(ids):
            raise elements["connectivity"].error(
                f"has {len(ids):,} values, and the 'sizes' add up to {packed[-1]:,}."
            )
        return packed, ids
    starts = given.integers().astype(np.int64)
    if len(starts) != len(sizes):
        raise given.error(f"has {len(starts):,} values, and 'sizes' has {len(sizes):,}.")
    if len(beyond := np.flatnonzero((starts < 0) | (starts > len(ids) - sizes))):
        raise given.error(
            f"has {starts[beyond[0]]} for an element of {sizes[beyond[0]]}, and 'connectivity' "
            f"has {len(ids):,} values."
        )
    if np.array_equal(starts, packed[:-1]):
        return packed, ids[: packed[-1]]
    return _gathered(ids, starts, sizes)


def _gathered(ids: Array, starts: Array, sizes: Array) -> Lists:
    """The runs of ``ids`` that have these ``starts`` and ``sizes``, end to end."""
    packed = np.append(0, np.cumsum(sizes))
    return packed, ids[np.arange(packed[-1]) + np.repeat(starts - packed[:-1], sizes)]


def _require_below(elements: Tree, ids: Array, count: int, what: str) -> None:
    if len(ids) and not 0 <= int(ids.min()) <= int(ids.max()) < count:
        wrong = ids.min() if ids.min() < 0 else ids.max()
        raise elements["connectivity"].error(
            f"names the {what} {wrong}, and there are {count:,}, which count from 0."
        )


def _joined(parts: list[tuple[Array, Lists]]) -> tuple[Array, Lists]:
    sizes = np.concatenate([np.diff(offsets) for _, (offsets, _) in parts])
    ids = np.concatenate([ids.astype(np.int64) for _, (_, ids) in parts])
    return np.concatenate([types for types, _ in parts]), (np.append(0, np.cumsum(sizes)), ids)


def _with_polyhedra(types: Array, lists: Lists, faces: Lists, point_count: int) -> BlueprintCells:
    """A Blueprint lists a polyhedron's faces. VTK wants its points, and faces of its own."""
    (offsets, ids), (face_offsets, face_points) = lists, faces
    ids, is_polyhedron, sizes = ids.astype(np.int64), types == vtk.VTK_POLYHEDRON, np.diff(offsets)
    cells = np.repeat(np.arange(len(types)), sizes)  # for each of the ids
    is_face = is_polyhedron[cells]
    face_sizes = np.diff(face_offsets)[ids[is_face]]
    own_faces = _gathered(face_points.astype(np.int64), face_offsets[ids[is_face]], face_sizes)
    first_faces = np.append(0, np.cumsum(np.where(is_polyhedron, sizes, 0)))

    pairs = np.unique(np.repeat(cells[is_face], face_sizes) * point_count + own_faces[1])
    cells = np.concatenate([cells[~is_face], pairs // point_count])
    points = np.concatenate([ids[~is_face], pairs % point_count])
    starts = np.append(0, np.cumsum(np.bincount(cells, minlength=len(types))))
    corners = starts, points[np.argsort(cells, kind="stable")]
    return BlueprintCells(types, corners, (first_faces, own_faces))
