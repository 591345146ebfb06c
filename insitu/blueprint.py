"""A Mesh Blueprint as pieces: one for each topology of each domain, with its fields and ghosts.

The Blueprint is Conduit's convention for describing a mesh as a tree of arrays. Material sets and
adjacency sets are left out, since the filters find a piece's neighbours by where it lies.
"""

from __future__ import annotations

import math
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataSet, vtkDataSetAttributes

from parablocks.base.types import Array
from parablocks.bridge import arrays, datasets, tables
from parablocks.comm import Box
from parablocks.datamodel.grid_cells import box_round
from parablocks.datamodel.partition import DUPLICATE, HIDDEN_CELL, Marks
from parablocks.insitu.blueprint_topologies import (
    BlueprintTopology,
    is_padded,
    topology_of,
    window_in,
)
from parablocks.insitu.loans import FieldValues, components_of
from parablocks.insitu.tree import Tree

_ROLES = {
    vtkDataSetAttributes.GetAttributeTypeAsString(role).lower(): role
    for role in range(vtkDataSetAttributes.NUM_ATTRIBUTES)
}


@dataclass
class BlueprintPiece:
    """One topology of a domain.

    Attributes:
        name, topology: Its name, and its points and cells.
        constants: The domain's "state/fields", which become field data.
        fields: Its arrays by name, for the points (``False``) and for the cells (``True``).
        roles: VTK's attributes, such as global ids, that arrays have; by place and name.
    """

    name: str
    topology: BlueprintTopology
    constants: dict[str, Array]
    fields: dict[bool, dict[str, FieldValues]] = field(
        default_factory=lambda: {False: {}, True: {}}
    )
    roles: dict[tuple[bool, str], int] = field(default_factory=dict)

    def dataset(self, loan: ExitStack) -> vtkDataSet:
        piece = replace(self.topology.piece, points=self.fields[False], cells=self.fields[True])
        dataset = piece.dataset(loan)
        for (on_cells, name), role in self.roles.items():
            datasets.attributes(dataset, on_cells).SetActiveAttribute(name, role)
        tables.add_columns(dataset.GetFieldData(), self.constants)
        return dataset

    def add_marks(self, on_cells: bool, marks: Marks) -> None:
        """Add to its ``vtkGhostType``, to which several fields may contribute."""
        before = self.fields[on_cells].get(arrays.GHOSTS)
        self.fields[on_cells][arrays.GHOSTS] = marks if before is None else marks | before


def domains_of(mesh: Tree) -> list[Tree]:
    """The domains of a ``mesh``, which may be one itself, in the order of their ids."""
    if mesh.children.keys() & {"coordsets", "topologies", "fields"}:
        return [mesh]
    domains = [child for name, child in mesh.children.items() if name != "state" and child.children]
    ids = [domain.find("state/domain_id") for domain in domains]
    order = np.argsort([number.integer() if number else -1 for number in ids], kind="stable")
    return [domains[index] for index in order]


def pieces_of(domain: Tree) -> list[BlueprintPiece]:
    """Those of the topologies of ``domain`` that have points."""
    coordsets, topologies = domain["coordsets"], domain["topologies"].children
    if not topologies:
        raise domain["topologies"].error("is empty.")
    constants = {name: _constant(own) for name, own in domain.children_of("state/fields").items()}
    read = {name: topology_of(topology, coordsets) for name, topology in topologies.items()}
    pieces = {name: BlueprintPiece(name, own, constants) for name, own in read.items() if own}
    metadata = domain.children_of("state/metadata/vtk_fields")
    for name, given in domain.children_of("fields").items():
        if _is_on_points_or_cells(given) and (
            own := pieces.get(given["topology"].text(topologies))
        ):
            _add_field(own, given, metadata.get(name) or Tree({}))
    for nestset in domain.children_of("nestsets").values():
        if own := pieces.get(nestset["topology"].text(topologies)):
            _hide_refined_cells(own, nestset)
    return list(pieces.values())


def _constant(given: Tree) -> Array:
    if given.is_text:
        return np.array([given.text()])
    parts = [part.numbers().reshape(-1) for part in _components(given)]
    if len(set(map(len, parts))) > 1:
        raise given.error("has components of different lengths.")
    return np.column_stack(parts)


def _is_on_points_or_cells(given: Tree) -> bool:
    """The others have values for each material, or for the basis of a finite element space."""
    if given.find("matset_values") and not given.find("values"):
        return False
    return bool(given.find("association") or not given.find("basis"))


def _add_field(piece: BlueprintPiece, given: Tree, metadata: Tree) -> None:
    on_cells = given["association"].text(("vertex", "element")) == "element"
    shape = piece.topology.cell_shape if on_cells else piece.topology.point_shape
    parts = _components(given["values"])
    values = tuple(_replaced(_shaped(part, given, shape), metadata) for part in parts)
    if len(values) > 1 and any(own.shape != shape for own in values):
        raise given["values"].error("has components that have components themselves.")
    stated = metadata.find("attribute_type")
    role = stated.text().lower() if stated else None
    if given.name == "ascent_ghosts":
        is_ghost = _single(given, values, shape) != 0
        piece.add_marks(on_cells, _ghost_marks(is_ghost, on_cells))
    elif given.name == arrays.GHOSTS or role == "ghosts":
        piece.add_marks(on_cells, _single(given, values, shape).astype(np.uint8, copy=False))
    else:
        piece.fields[on_cells][given.name] = values
        if stated and role not in _ROLES:
            raise stated.error(f"is '{stated.text()}', and none of Ghosts, {', '.join(_ROLES)}.")
        if role:
            piece.roles[on_cells, given.name] = _ROLES[role]


def _components(values: Tree) -> list[Tree]:
    if values.has_children and not values.children:
        raise values.error("is empty.")
    return list(values.children.values()) if values.has_children else [values]


def _shaped(given: Tree, layout: Tree, shape: tuple[int, ...]) -> Array:
    """A view of ``given`` with the axes of ``shape``, and then any components."""
    values, count = given.numbers(), math.prod(shape)
    if is_padded(layout):
        if len(shape) != 3:
            raise layout.error("has offsets or strides, which only a structured topology can have.")
        return window_in(values, layout, shape)
    if values.ndim == 1:
        if len(values) != count:
            what = "elements" if layout["association"].text() == "element" else "vertices"
            raise given.error(f"has {len(values):,} values, and its topology {count:,} {what}.")
        return values.reshape(shape)
    # In a dictionary, an array may have the grid's axes, and one more for its components.
    for axes in (shape, tuple(size for size in shape if size > 1), (count,)):
        components = values.shape[len(axes) :]
        if values.shape[: len(axes)] == axes and len(components) <= 1 and 0 not in components:
            return values.reshape(shape + components)
    raise given.error(
        f"has the shape {values.shape}, and needs {shape}, with or without an axis of components."
    )


def _single(given: Tree, values: FieldValues, shape: tuple[int, ...]) -> Array:
    first, *others = components_of(values)
    if others or first.size != math.prod(shape):
        raise given["values"].error("marks ghosts, and must have one component.")
    return first.reshape(shape)


def _replaced(values: Array, metadata: Tree) -> Array:
    """``values``, or a copy with the replacements that Catalyst's ``metadata`` asks for."""
    if not metadata.find("values_to_replace"):
        return values
    old, new = metadata["values_to_replace"].numbers(), metadata["replacement_values"].numbers()
    if old.shape != new.shape or new.ndim > 1:
        raise metadata["replacement_values"].error(f"must be a list of {old.size} values.")
    replaced = values.astype(np.uint8 if values.dtype == bool else values.dtype)
    for before, after in zip(old[::-1], new[::-1], strict=True):  # so that the first counts
        replaced[values == before] = after
    return replaced


def _ghost_marks(is_ghost: Array, on_cells: bool) -> Marks:
    """Ghosts are duplicates. Cells amid a grid's own are hidden, for they may also be holes."""
    marks: Marks = is_ghost * DUPLICATE
    if on_cells and is_ghost.ndim == 3:
        inside = box_round(~is_ghost).within(Box.of(is_ghost.shape))
        marks[inside] = is_ghost[inside] * HIDDEN_CELL
    return marks


def _hide_refined_cells(piece: BlueprintPiece, nestset: Tree) -> None:
    """In AMR, the windows of a nesting set say which cells a finer domain covers."""
    shape = piece.topology.cell_shape
    if len(shape) != 3 or nestset["association"].text(("vertex", "element")) != "element":
        raise nestset.error("must be on the elements of a structured topology.")
    marks, whole = np.zeros(shape, np.uint8), Box.of(shape)
    for window in nestset.children_of("windows").values():
        if window["domain_type"].text(("parent", "child")) == "child":
            firsts, counts = window["origin"].children, window["dims"].children
            start = [firsts[axis].integer(least=0) if axis in firsts else 0 for axis in "kji"]
            sizes = [counts[axis].integer(least=0) if axis in counts else 1 for axis in "kji"]
            marks[(Box.of(sizes, start) & whole).within(whole)] = HIDDEN_CELL
    if marks.any():
        piece.add_marks(True, marks)
