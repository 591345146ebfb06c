"""What a simulation publishes at one step, in whichever form, as VTK's data on each channel."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol, TypeAlias

from vtkmodules import vtkCommonDataModel as vtk

from parablocks.comm import Group, InputError
from parablocks.insitu.blueprint import BlueprintPiece, domains_of, pieces_of
from parablocks.insitu.pieces import GridPiece, MeshPiece
from parablocks.insitu.tree import Tree, is_tree


class ConduitNode(Protocol):
    """A ``conduit.Node``."""

    def child_names(self) -> list[str]: ...


Published: TypeAlias = (
    "GridPiece | MeshPiece | vtk.vtkDataObject | Mapping[str, Any] | ConduitNode"
    " | Sequence[Published]"
)
_Meshes = dict[str, list[BlueprintPiece]]  # those of a channel of the type "multimesh", by name


@contextmanager
def lent(piece: Published, time: float | None = None) -> Iterator[vtk.vtkDataObject]:
    """Pieces as VTK data, which is empty after the block. C-contiguous arrays are not copied.

    Args:
        piece: A ``GridPiece``, a ``MeshPiece``, or a list of them; or a Mesh Blueprint, which
            becomes a ``vtkPartitionedDataSet``. VTK data is passed through.
        time: The time of the data; by default that which a Blueprint states, if it does.

    >>> import numpy as np
    >>> from parablocks.analysis import Grid
    >>> from parablocks.insitu import GridPiece, lent
    >>> heat = np.ones((2, 3, 4))
    >>> with lent(GridPiece(Grid.for_shape(heat.shape), {"heat": heat}), 0.5) as image:
    ...     image.GetDimensions()
    (4, 3, 2)
    """
    publication = Publication.of(piece, "input")
    if len(publication.channels) != 1:
        raise InputError(
            f"The tree has the channels {sorted(publication.channels)}, and lent takes one. Give "
            "it that channel's 'data'."
        )
    if time is None and publication.state["time"]:
        time = publication.stated("time")
    with ExitStack() as loan:
        [data] = publication.datasets(loan, time).values()
        yield data


@dataclass(frozen=True)
class Publication:
    """This rank's data of one step, read and checked.

    Attributes:
        channels: By name, a piece, VTK data, a list of those, or several meshes.
        state: The values that a Blueprint states for the "cycle" and for the "time".
    """

    channels: dict[str, object]
    state: dict[str, set[float]] = field(default_factory=lambda: {"cycle": set(), "time": set()})

    @classmethod
    def of(cls, data: object, channel: str) -> Publication:
        """``data`` goes to ``channel``, unless it is Catalyst's tree, which names its own."""
        if not is_tree(data):
            return cls({channel: data})
        tree, publication = Tree(data), cls({})
        if (catalyst := tree.find("catalyst")) is None:
            publication.channels[channel] = publication._read_mesh(tree)
            return publication
        for name, own in catalyst.children_of("channels").items():
            if own["type"].text(("mesh", "multimesh")) == "mesh":
                publication.channels[name] = publication._read_mesh(own["data"])
            else:
                meshes = own["data"].children.items()
                publication.channels[name] = {n: publication._read_mesh(m) for n, m in meshes}
        outer = cls({})  # Catalyst's own state overrules that of the meshes
        for holder in (catalyst, *catalyst.children_of("channels").values()):
            outer._read_state(holder)
        publication.state.update({key: values for key, values in outer.state.items() if values})
        return publication

    def agreed(self, group: Group) -> Publication:
        """With the channels, the meshes and the state that only other ranks have. Collective."""
        outline = {
            name: dict.fromkeys(own) if isinstance(own, dict) else None
            for name, own in self.channels.items()
        }
        outline, state = group.allreduce((outline, self.state), _united)
        channels = {}
        for name, meshes in outline.items():
            channels[name] = own = self.channels.get(name, [])
            if meshes is not None:
                if own and not isinstance(own, dict):
                    raise InputError(f"'catalyst/channels/{name}/type' differs between the ranks.")
                present = own if isinstance(own, dict) else {}
                channels[name] = {mesh: present.get(mesh, []) for mesh in meshes}
        return replace(self, channels=channels, state=state)

    def stated(self, key: Literal["cycle", "time"]) -> float:
        """The one value of the Blueprint's "state/cycle" or "state/time"."""
        values = sorted(self.state[key])
        if len(values) != 1:
            found = f"has the values {values}" if values else "is missing"
            raise InputError(f"In the Blueprint, 'state/{key}' {found}. Give it as an argument.")
        return values[0]

    def datasets(self, loan: ExitStack, time: float | None) -> dict[str, vtk.vtkDataObject]:
        """Each channel's VTK data, which is empty when ``loan`` ends."""
        found = {name: _data_object(own, loan) for name, own in self.channels.items()}
        for data in found.values() if time is not None else ():
            data.GetInformation().Set(vtk.vtkDataObject.DATA_TIME_STEP(), time)
        return found

    def _read_mesh(self, mesh: Tree) -> list[BlueprintPiece]:
        domains = domains_of(mesh)
        for holder in (mesh, *domains):
            self._read_state(holder)
        return [piece for domain in domains for piece in pieces_of(domain)]

    def _read_state(self, holder: Tree) -> None:
        if cycle := holder.find("state/timestep") or holder.find("state/cycle"):
            self.state["cycle"].add(cycle.integer())
        if time := holder.find("state/time"):
            self.state["time"].add(time.number())


_Outline = tuple[dict[str, dict[str, None] | None], dict[str, set[float]]]


def _united(one: _Outline, other: _Outline) -> _Outline:
    """Two ranks' channels with the names of their meshes, and their states."""
    channels = dict(one[0])
    for name, meshes in other[0].items():
        before = channels.get(name)
        channels[name] = before if meshes is None else (before or {}) | meshes
    return channels, {key: values | other[1][key] for key, values in one[1].items()}


def _data_object(given: object, loan: ExitStack) -> vtk.vtkDataObject:
    if isinstance(given, dict):
        return _collection(given, loan)
    if not isinstance(given, list | tuple):
        return _dataset(given, loan)
    data = vtk.vtkPartitionedDataSet()
    loan.callback(data.Initialize)
    for number, piece in enumerate(given):
        data.SetPartition(number, _dataset(piece, loan))
        if isinstance(piece, BlueprintPiece):
            data.GetMetaData(number).Set(data.NAME(), piece.name)
    return data


def _collection(meshes: _Meshes, loan: ExitStack) -> vtk.vtkPartitionedDataSetCollection:
    collection = vtk.vtkPartitionedDataSetCollection()
    loan.callback(collection.Initialize)
    for number, (name, pieces) in enumerate(meshes.items()):
        collection.SetPartitionedDataSet(number, _data_object(pieces, loan))
        collection.GetMetaData(number).Set(collection.NAME(), name)
    return collection


def _dataset(piece: object, loan: ExitStack) -> vtk.vtkDataObject:
    if isinstance(piece, GridPiece | MeshPiece | BlueprintPiece):
        dataset = piece.dataset(loan)
        loan.callback(dataset.Initialize)  # or a filter would read past the end of its arrays
        return dataset
    if not isinstance(piece, vtk.vtkDataObject):
        raise InputError(
            f"A {type(piece).__name__} is no GridPiece, MeshPiece, Mesh Blueprint or VTK data."
        )
    return piece
