"""Named blocks that ranks have read on their own, as one composite with the same tree on all."""

from __future__ import annotations

import fnmatch
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from vtkmodules import vtkCommonDataModel as vtk

from parablocks.base.files import FileError
from parablocks.bridge import arrays, datasets
from parablocks.comm import Group, InputError
from parablocks.io.vtk.soundness import require_sound

# The way down to a block: each name, with the number of its elder siblings that have the same.
Names = tuple[tuple[str, int], ...]


class NamedBlock(NamedTuple):
    names: Names
    place: tuple[int, ...]  # its indices in the reader's tree
    dataset: vtk.vtkDataSet


class _BlockSummary(NamedTuple):
    """What all ranks learn of a block: its place, and a file with each set of arrays."""

    place: tuple[int, ...]
    files: dict[frozenset[str], Path]


def blocks_in(
    data: vtk.vtkDataObject | None, names: Names = (), place: tuple[int, ...] = ()
) -> Iterator[NamedBlock]:
    """Copies of the datasets in a reader's output, but for those without points."""
    if data is None:
        return
    if data.IsA("vtkDataSet"):
        if data.GetNumberOfPoints():
            yield NamedBlock(names, place, datasets.shallow_copy(data))
        return
    seen = Counter[str]()
    for index, (name, child) in enumerate(_children(data)):
        yield from blocks_in(child, (*names, (name, seen[name])), (*place, index))
        seen[name] += 1


def assembled(
    group: Group, files: Sequence[Path], read: Mapping[int, Sequence[NamedBlock]]
) -> vtk.vtkMultiBlockDataSet:
    """The composite of the blocks that this rank has ``read`` of some of ``files``. Collective.

    With several files, each block has a piece for each. So neither the pieces nor their order
    depend on the number of ranks.
    """
    own: dict[Names, _BlockSummary] = {}
    for number, blocks in read.items():
        for names, place, dataset in blocks:
            require_sound(files[number], dataset)
            own = _merged(
                own, {names: _BlockSummary(place, {_array_names(dataset): files[number]})}
            )
    if not (listed := group.allreduce(own, _merged)):
        raise FileError(f"{files[0]} holds no mesh that VTK can read. Check that it is complete.")

    root = vtk.vtkMultiBlockDataSet()
    nodes: dict[Names, vtk.vtkMultiBlockDataSet] = {(): root}
    slots = {}
    for names in sorted(listed, key=lambda names: (listed[names].place, names)):
        _require_same_arrays(listed[names].files)
        for depth in range(1, len(names)):
            if names[:depth] not in nodes:
                nodes[names[:depth]] = vtk.vtkMultiBlockDataSet()
                _append(nodes[names[: depth - 1]], names[depth - 1][0], nodes[names[:depth]])
        slots[names] = _append(nodes[names[:-1]], names[-1][0], _room_for(len(files)))
    for number, blocks in read.items():
        for names, _, dataset in blocks:
            if len(files) == 1:
                nodes[names[:-1]].SetBlock(slots[names], dataset)
            else:
                nodes[names[:-1]].GetBlock(slots[names]).SetPiece(number, dataset)
    return root


def names_in(data: vtk.vtkDataObject | None) -> list[str]:
    """The name of each block in ``data``, such as "boundary/inlet". All ranks get the same."""
    found = []
    for name, child in _children(data) if _is_branch(data) else ():
        found += [f"{name}/{inner}" for inner in names_in(child)] if _is_branch(child) else [name]
    return found


def only_named(data: vtk.vtkDataObject, patterns: Sequence[str]) -> vtk.vtkDataObject:
    """``data`` with the blocks that have one of these names, or are in a group that has."""
    known = names_in(data)
    for pattern in patterns:
        if not any(_matches(name, pattern) for name in known):
            offer = f"Those here: {', '.join(known)}." if known else "This data has none."
            raise InputError(f"No mesh region is named '{pattern}'. {offer}")

    def pruned(branch: vtk.vtkMultiBlockDataSet, above: str) -> vtk.vtkMultiBlockDataSet:
        kept = vtk.vtkMultiBlockDataSet()
        for name, child in _children(branch):
            if _is_branch(child):
                if (inner := pruned(child, f"{above}{name}/")).GetNumberOfBlocks():
                    _append(kept, name, inner)
            elif any(_matches(above + name, pattern) for pattern in patterns):
                _append(kept, name, child)
        return kept

    return pruned(data, "")


def _matches(name: str, pattern: str) -> bool:
    """Whether ``pattern`` is one part of ``name``, or several parts in a row."""
    return f"/{pattern}/" in f"/{name}/" or fnmatch.fnmatchcase(f"/{name}/", f"*/{pattern}/*")


def _is_branch(data: vtk.vtkDataObject | None) -> bool:
    return data is not None and bool(data.IsA("vtkMultiBlockDataSet"))


def _children(branch: vtk.vtkMultiBlockDataSet) -> Iterator[tuple[str, vtk.vtkDataObject | None]]:
    for index in range(branch.GetNumberOfBlocks()):
        name = branch.GetMetaData(index).Get(branch.NAME()) if branch.HasMetaData(index) else ""
        yield arrays.text(name).strip(), branch.GetBlock(index)


def _append(branch: vtk.vtkMultiBlockDataSet, name: str, child: vtk.vtkDataObject | None) -> int:
    index: int = branch.GetNumberOfBlocks()
    branch.SetBlock(index, child)
    branch.GetMetaData(index).Set(branch.NAME(), arrays.legible(name))
    return index


def _room_for(pieces: int) -> vtk.vtkMultiPieceDataSet | None:
    if pieces == 1:
        return None
    room = vtk.vtkMultiPieceDataSet()
    room.SetNumberOfPieces(pieces)
    return room


def _array_names(dataset: vtk.vtkDataSet) -> frozenset[str]:
    return frozenset(
        [*arrays.by_name(dataset.GetPointData()), *arrays.by_name(dataset.GetCellData())]
    )


def _merged(
    one: dict[Names, _BlockSummary], other: dict[Names, _BlockSummary]
) -> dict[Names, _BlockSummary]:
    """Add ``other`` to ``one``, and return that."""
    for names, new in other.items():
        old = one.get(names, new)
        one[names] = _BlockSummary(min(old.place, new.place), new.files | old.files)
    return one


def _require_same_arrays(files: Mapping[frozenset[str], Path]) -> None:
    for names, file in files.items():
        for others, other in files.items():
            if missing := others - names:
                raise FileError(
                    f"{file} lacks the array '{min(missing)}', which {other.name} has at this "
                    "time. Copy it again, or choose another step."
                )
