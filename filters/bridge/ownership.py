"""Which points or cells of any dataset count here, so that each counts once over all ranks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from vtkmodules.vtkCommonDataModel import vtkDataSetAttributes

from parablocks.comm import Group
from parablocks.comm.errand import Errand
from parablocks.filters.bridge import arrays, datasets, lattice
from parablocks.filters.bridge.replicas import are_replicas

Flags = NDArray[np.bool_]

_GHOST = 2**62  # added to a copy's piece, so that any real point goes before it
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def hidden(dataset: Any, on_cells: bool) -> Flags:
    """What is blanked."""
    if on_cells:
        found = datasets.blanked_cells(dataset)
        return np.zeros(dataset.GetNumberOfCells(), bool) if found is None else found.mask()
    return _flagged(dataset, False, vtkDataSetAttributes.HIDDENPOINT)


def owned(
    group: Group, parts: Sequence[Any], on_cells: bool, values: Sequence[arrays.Values]
) -> list[Flags]:
    """For each of ``parts``, whose ``values`` tell whether all ranks have the same. Collective."""
    copies = vtkDataSetAttributes.DUPLICATECELL if on_cells else vtkDataSetAttributes.DUPLICATEPOINT
    found = [~_flagged(part, on_cells, copies) for part in parts]
    is_replicated = are_replicas(group, parts, values)
    if not on_cells:
        _settle_shared_points(Group() if is_replicated else group, parts, found)
    for own in found if is_replicated else ():
        share = group.share(len(own))
        own[: share.start] = own[share.stop :] = False
    return found


def _flagged(dataset: Any, on_cells: bool, flag: int) -> Flags:
    found = arrays.flags(dataset.GetCellData() if on_cells else dataset.GetPointData(), flag)
    count = dataset.GetNumberOfCells() if on_cells else dataset.GetNumberOfPoints()
    return np.zeros(count, bool) if found is None else found


def _settle_shared_points(group: Group, parts: Sequence[Any], found: list[Flags]) -> None:
    """Pieces of a mesh repeat the points between them, and seldom say so. The first piece wins."""
    first, pieces = group.offset(len(parts))
    if pieces < 2:
        return
    has_ids = group.all(all(part.GetPointData().GetGlobalIds() for part in parts))
    doubtful = [_perhaps_shared(part, own, has_ids) for part, own in zip(parts, found, strict=True)]
    claims = [np.zeros((0, 2), np.int64)]
    for number, (part, own, rows) in enumerate(zip(parts, found, doubtful, strict=True), first):
        claims.append(np.stack([_names(part, rows, has_ids), number + _GHOST * ~own[rows]], axis=1))
    wins = _judged(group, np.concatenate(claims))
    for own, rows in zip(found, doubtful, strict=True):
        own[rows], wins = wins[: len(rows)], wins[len(rows) :]


def _perhaps_shared(part: Any, own: Flags, has_ids: bool) -> NDArray[np.int64]:
    """A grid's faces; and all of a mesh, unless it is of lone particles, which may coincide."""
    if datasets.is_structured(part):
        shape, box = datasets.shape_of(part), lattice.owned_points(part)
        faces, rim = np.zeros(shape, bool), [-int(n > 1) for n in shape]
        faces[box.within(box.of(shape))] = True
        own &= faces.ravel()
        if (inside := box.grown(rim, rim)).size:
            faces[inside.within(box.of(shape))] = False
        return np.flatnonzero(faces)
    is_mesh = part.GetNumberOfCells() and part.GetMaxCellSize() > 1
    if part.IsA("vtkPolyData"):
        is_mesh = part.GetNumberOfCells() > part.GetNumberOfVerts()
    return np.arange(len(own) if is_mesh or has_ids else 0)


def _names(part: Any, rows: NDArray[np.int64], has_ids: bool) -> NDArray[np.int64]:
    """Global ids, or else a hash of the positions."""
    if has_ids:
        return arrays.to_numpy(part.GetPointData().GetGlobalIds())[rows].astype(np.int64)
    if datasets.is_structured(part) and not part.IsA("vtkPointSet"):
        (i, j, k), (z, y, x) = datasets.steps(part), np.unravel_index(rows, datasets.shape_of(part))
        places = i[x] + (j[y] + k[z])
    else:
        places = datasets.positions(part)[rows].astype(float)
    names = np.zeros(len(rows), np.uint64)
    for column in (places + 0.0).view(np.uint64).T:
        for _ in range(2):
            names = (names ^ column) * _MIXER
            names ^= names >> np.uint64(31)
    return names.view(np.int64)


def _judged(group: Group, claims: NDArray[np.int64]) -> Flags:
    """Whether each claim, a name and a piece, has the least piece of all with its name."""
    errand = Errand(group, claims[:, 0] % group.size, *claims.T)
    names, pieces = errand.columns
    order, least = np.lexsort((pieces, names)), np.empty_like(pieces)
    _, firsts, counts = np.unique(names[order], return_index=True, return_counts=True)
    least[order] = pieces[order[firsts]].repeat(counts)
    return errand.answer(pieces == least)
