"""Which array a filter works on. All ranks agree on it, also those that have no arrays."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkDataSet, vtkDataSetAttributes
from vtkmodules.vtkCommonExecutionModel import vtkAlgorithm

from parablocks.bridge import arrays, datasets
from parablocks.bridge.components import with_joined_vectors, with_vector_named
from parablocks.bridge.incoming import from_vtk
from parablocks.comm import Group, InputError
from parablocks.comm.box import Index
from parablocks.datamodel.dataset import Dataset
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.usual_arrays import is_bookkeeping, main_scalar_among, velocity_among
from parablocks.operations.parameters import Declaration, Methods, Texts

_ASSOCIATIONS: dict[tuple[str, ...], int] = {
    (): vtkDataObject.FIELD_ASSOCIATION_POINTS_THEN_CELLS,
    ("POINTS",): vtkDataObject.FIELD_ASSOCIATION_POINTS,
    ("CELLS",): vtkDataObject.FIELD_ASSOCIATION_CELLS,
}
_ON_CELLS = {
    vtkDataObject.FIELD_ASSOCIATION_POINTS: False,
    vtkDataObject.FIELD_ASSOCIATION_CELLS: True,
}


class ArrayRequest(NamedTuple):
    """The array that is asked for. Without a ``name``, it is the active or the likeliest one."""

    name: str = ""
    on_cells: bool | None = None  # either, if ``None``
    active_as: str | None = None  # an attribute that is asked for in place of a name
    parameter: str = "Scalars"  # for messages
    role: str = "Scalars"
    components: tuple[int, ...] = ()  # the sizes that fit; none means all


@dataclass(eq=False)
class ArrayChoice(Declaration):
    """Input array 0 of the filter. ``components`` lists the sizes that fit; none means all."""

    role: Literal["Scalars", "Vectors"] = "Scalars"
    components: tuple[int, ...] = ()

    def methods(self) -> Methods:
        def choose(filter_: vtkAlgorithm, *choice: Any) -> None:
            """It takes a name, or as ParaView does, 'POINTS' or 'CELLS' and a name."""
            *place, name = choice[0] if isinstance(choice[0], list | tuple) else choice
            if not isinstance(name, str | bytes | None) or tuple(place) not in _ASSOCIATIONS:
                raise TypeError(
                    f"{self.name} takes an array's name, or 'POINTS' or 'CELLS' and a name."
                )
            filter_.SetInputArrayToProcess(0, 0, 0, _ASSOCIATIONS[tuple(place)], name or "")

        return {f"Set{self.name}": choose, f"Get{self.name}": lambda f: self._request(f).name}

    def in_words(self, filter_: vtkAlgorithm) -> str:
        name, on_cells, role, *_ = self._request(filter_)
        if not (name or role):
            return "not set"
        array = f"'{name}'" if name else f"the active {role}"
        return array + {None: "", False: " (points)", True: " (cells)"}[on_cells]

    def resolve(
        self,
        filter_: vtkAlgorithm,
        group: Group,
        leaves: Sequence[vtkDataSet],
        usual: SelectedArray | None = None,
    ) -> SelectedArray:
        """The array that was asked for; or ``usual``, the active or the likeliest one.

        If none was asked for by name, the choice is noted in ``filter_.automatic_array``.
        Collective.
        """
        request = self._request(filter_)
        is_automatic = not request.name
        if usual and is_automatic:
            request = request._replace(name=usual.name, on_cells=usual.on_cells)
        chosen = choose_array(group, leaves, request, filter_.GetInputDataObject(0, 0))
        filter_.automatic_array = chosen if is_automatic else None
        return chosen

    def read(
        self, filter_: vtkAlgorithm, group: Group, data: vtkDataObject
    ) -> tuple[Dataset, SelectedArray]:
        """The input ``data`` for a filter that reads only this array, and the array. Collective."""
        leaves = datasets.populated(group, data)
        selected = self.resolve(filter_, group, leaves)
        return from_vtk(group, leaves, [selected.name]), selected

    def with_components_joined(
        self, filter_: vtkAlgorithm, leaves: Sequence[vtkDataSet]
    ) -> list[vtkDataSet]:
        """``leaves`` with the vector to follow, where they have only its components."""
        wanted = self._request(filter_).name
        return [with_joined_vectors(leaf, wanted) for leaf in leaves]

    def prepared(self, filter_: vtkAlgorithm, data: vtkDataObject) -> vtkDataObject:
        """The input ``data`` of a filter that takes scalars or vectors, with the one named."""
        name = self._request(filter_).name
        if data is None or not name or self.role == "Vectors" or self.components == (1,):
            return data
        return with_vector_named(data, name)

    def _request(self, filter_: vtkAlgorithm) -> ArrayRequest:
        """What was given to ``SetInputArrayToProcess``, if anything."""
        given, role_key = filter_.GetInputArrayInformation(0), vtkDataObject.FIELD_ATTRIBUTE_TYPE()
        keys = vtkDataObject.FIELD_NAME(), vtkDataObject.FIELD_ASSOCIATION(), role_key
        name, association, role = (key.Get(given) if key.Has(given) else None for key in keys)
        active_as = None if role is None else vtkDataSetAttributes.GetAttributeTypeAsString(role)
        name, on_cells = arrays.text(name), _ON_CELLS.get(association)
        return ArrayRequest(name, on_cells, active_as, self.name, self.role, self.components)


class ArrayNames(Texts):
    """Any of the input's arrays, which the GUI offers as a list."""


def choose_array(
    group: Group, leaves: Sequence[vtkDataSet], request: ArrayRequest, data: vtkDataObject = None
) -> SelectedArray:
    """The array that ``request`` means among all ranks' ``leaves`` of ``data``. Collective."""
    name, on_cells, active_as, parameter, role, needed = request
    # Most datasets have the same arrays, so there are few distinct catalogues on all ranks.
    here = {frozenset(catalogue(dataset, active_as or role)) for dataset in leaves}
    catalogues = group.allreduce(here, operator.or_)
    entries = sorted({entry for each in catalogues for entry in each})
    present = list(dict.fromkeys(array for array, _ in entries))
    fitting = [a for a in present if a.components and (not needed or a.components in needed)]
    kind = f"{role[:-1]} arrays"
    offer = ", ".join(f"'{a.name}'{' (cells)' if a.on_cells else ''}" for a in fitting)
    offer = f"{kind} here: {offer}." if fitting else f"The input has no {kind.lower()}."

    if not name:
        active = [array for array, is_active in entries if is_active and array in fitting]
        options = [a for a in active if not active_as or on_cells in (None, a.on_cells)][:1]
        if len(options := options or _likeliest(fitting, role)) != 1:
            remedy = "" if fitting else " Make one with the Calculator."
            raise InputError(f"No array is chosen as {parameter}. {offer}{remedy}")
        name, on_cells = options[0].name, options[0].on_cells
    elif all(a.name != name for a in present) and any(a.name == f"{name}_" for a in fitting):
        name += "_"  # VTK's Exodus reader calls the vector of vel_x, vel_y and vel_z "vel_"

    named = [a for a in present if a.name == name and on_cells in (None, a.on_cells)]
    if not named:
        where = {None: "", False: "point ", True: "cell "}[on_cells]
        raise InputError(f"There is no {where}array '{name}'. {offer}")
    if len(sizes := [a.components for a in named if a.on_cells == named[0].on_cells]) > 1:
        raise InputError(f"'{name}' has {sizes[0]} components in one part, {sizes[1]} in another.")
    if not (chosen := named[0]).components:
        raise InputError(f"'{name}' does not hold numbers. {offer}")
    if chosen not in fitting:
        found = f"{chosen.components} components" if chosen.components > 1 else "1 component"
        raise InputError(f"'{name}' has {found} and needs {' or '.join(map(str, needed))}. {offer}")
    if any(chosen not in dict(each) for each in catalogues):
        _require_in_every_piece(group, data, chosen)
    return chosen


def _likeliest(fitting: list[SelectedArray], role: str) -> list[SelectedArray]:
    """Those of several arrays, of which none is active, that a user may mean."""
    on_points = {array.name for array in fitting if not array.on_cells}
    found = [array for array in fitting if not (array.on_cells and array.name in on_points)]
    found = [array for array in found if not is_bookkeeping(array.name)] or found
    if role == "Scalars":
        found = [array for array in found if array.components == 1] or found
    among = main_scalar_among if role == "Scalars" else velocity_among
    name = among([array.name for array in found])
    return [array for array in found if array.name == name] or found


def _require_in_every_piece(group: Group, data: vtkDataObject, array: SelectedArray) -> None:
    """Refuse if one piece of a dataset has ``array`` and another lacks it. Collective.

    A whole block of a composite may lack it, as a wall's patch lacks the fluid's arrays.
    """
    kind = vtkDataObject.CELL if array.on_cells else vtkDataObject.POINT
    pieces = [(block, piece) for block, piece in _pieces(data) if piece.GetNumberOfElements(kind)]
    lacking = {block for block, piece in pieces if datasets.find_array(piece, array) is None}
    having = {block for block, piece in pieces if datasets.find_array(piece, array) is not None}
    if lacking & group.allreduce(having, operator.or_):
        raise InputError(f"The piece on rank {group.rank} has no array '{array.name}'.")


def _pieces(data: vtkDataObject, block: Index = ()) -> Iterator[tuple[Index, vtkDataSet]]:
    """Each dataset in ``data``, with the path to the block of which it is a piece."""
    if data is None:
        return
    if data.IsA("vtkDataSet"):
        yield block, data
    elif data.IsA("vtkPartitionedDataSet"):
        for index in range(data.GetNumberOfPartitions()):
            yield from _pieces(data.GetPartition(index), block)
    elif data.IsA("vtkPartitionedDataSetCollection"):
        for index in range(data.GetNumberOfPartitionedDataSets()):
            yield from _pieces(data.GetPartitionedDataSet(index), (*block, index))
    elif data.IsA("vtkMultiBlockDataSet"):
        for index in range(data.GetNumberOfBlocks()):
            yield from _pieces(data.GetBlock(index), (*block, index))


def catalogue(dataset: vtkDataSet, role: str) -> Iterator[tuple[SelectedArray, bool]]:
    """Each array, and whether it is the active one in ``role``."""
    for on_cells in (False, True):
        data = datasets.attributes(dataset, on_cells)
        for name, array in arrays.by_name(data).items():
            if name != arrays.GHOSTS:
                components = array.GetNumberOfComponents() if array.IsA("vtkDataArray") else 0
                roles = map(data.GetAttributeTypeAsString, arrays.roles(data, array))
                yield SelectedArray(on_cells, name, components), role in roles
