"""What all ranks' data make together: the tree, and how each leaf's pieces fit. For writers."""

from __future__ import annotations

import itertools
from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

from parablocks.bridge import arrays, datasets
from parablocks.bridge.incoming import partition_of
from parablocks.comm import Box, Group, InputError
from parablocks.datamodel.grid_cells import cells_in
from parablocks.datamodel.replicas import are_replicas
from parablocks.io.vtk import pieces, tree
from parablocks.io.vtk.tree import Node, Place


class Survey(NamedTuple):
    """``pieces`` has those that this rank is to write, for each leaf.

    A leaf's "layout" is "tiled" if its pieces are one grid, "joined" if they can be appended,
    "whole" if there is only one, and else "partitioned".
    """

    root: Node
    pieces: list[list[Any]]


@dataclass(frozen=True)
class _Tally:
    """Of a leaf's pieces. Boxes tile their hull just when their signed corners add up to its."""

    count: int
    makes: frozenset[tuple[Any, ...]]
    hull: Box
    corners: Counter[tuple[int, ...]]

    def __add__(self, other: _Tally) -> _Tally:
        corners = self.corners.copy()
        corners.update(other.corners)
        corners = Counter({corner: sign for corner, sign in corners.items() if sign})
        makes = frozenset(itertools.islice(self.makes | other.makes, 2))
        return _Tally(self.count + other.count, makes, self.hull | other.hull, corners)


def survey(group: Group, data: Any) -> Survey:
    """Collective. Empty pieces are left out, but an empty leaf keeps one for its arrays' sake."""
    root, found = tree.taken_apart(data)
    root = group.allreduce(root, tree.united)
    everything = [piece for some in found.values() for piece in some]
    for piece in everything:
        pieces.kind_of(piece)
    if _are_copies(group, everything) and group.rank:
        found = {}

    full = {place: [p for p in some if not pieces.is_empty(p)] for place, some in found.items()}
    tallies = {place: sum(map(_tally, s[1:]), _tally(s[0])) for place, s in full.items() if s}
    tallies = group.allreduce(tallies, lambda a, b: a | b | {p: a[p] + b[p] for p in a.keys() & b})
    first = group.allreduce(
        {p: group.rank for p, some in found.items() if some}, lambda a, b: b | a
    )

    chosen = []
    for number, place in enumerate(sorted(first)):
        node = tree.node_at(root, place)
        if "children" in node:
            raise InputError("The ranks' composite datasets do not have the same tree.")
        own = full.get(place, [])
        if place not in tallies:
            own = found[place][:1] if first[place] == group.rank else []
        tally = tallies.get(place) or _empty_tally(group, own)
        node |= {"leaf": number, **_layout(node, tally, place)}
        chosen.append(own)
    return Survey(root, chosen)


def _are_copies(group: Group, found: list[Any]) -> bool:
    """Whether all ranks have the same datasets, from a source that ignores piece requests."""
    found = [piece for piece in found if not pieces.is_empty(piece)]
    if not group.all(found and all(piece.IsA("vtkDataSet") for piece in found)):
        return False
    holders = (data for piece in found for data in (piece.GetPointData(), piece.GetCellData()))
    values = (arrays.to_numpy(array) for data in holders for array in arrays.each(data))
    return group.size > 1 and are_replicas(group, list(map(partition_of, found)), values)


def _layout(node: Node, tally: _Tally, place: Place) -> Node:
    [(kind, *_), *others] = tally.makes
    if "kind" in node:
        return {"layout": "partitioned"}
    is_tiling = tally.hull.size and tally.corners == _corners(tally.hull)
    if kind in pieces.GRIDS and not others and is_tiling and (tally.count > 1 or not place):
        return {"kind": kind, "layout": "tiled", "extent": datasets.extent_of(tally.hull)}
    if kind in pieces.JOINABLE and not others:
        return {"kind": kind, "layout": "joined"}
    if tally.count == 1:
        return {"kind": kind, "layout": "whole"}
    return {"kind": tree.PARTITIONED[not place], "layout": "partitioned"}


def _tally(piece: Any) -> _Tally:
    """A piece's *make* is what must be equal for pieces to be one dataset."""
    kind, places = pieces.kind_of(piece), map(pieces.PLACES.get, ("point", "cell", "row"))
    holders = (piece.GetAttributesAsFieldData(place) for place in places)
    make: list[Any] = [kind]
    for holder in filter(None, holders):
        forms = [
            (
                arrays.text(a.GetName()),
                a.GetDataType(),
                a.GetNumberOfComponents(),
                "" if a.GetName() else n,
            )
            for n, a in enumerate(arrays.each(holder))
            if a.GetName() != arrays.GHOSTS
        ]
        make.append(frozenset(forms))
    if kind == "vtkImageData":
        make += [piece.GetOrigin(), piece.GetSpacing(), piece.GetDirectionMatrix().GetData()]
    box = pieces.owned(piece) if kind in pieces.GRIDS else Box.of((0, 0, 0))
    make.append(tuple(n > 1 for n in box.shape))
    return _Tally(1, frozenset([tuple(make)]), box, _corners(box))


def _empty_tally(group: Group, own: list[Any]) -> _Tally:
    makes = group.allreduce({(pieces.kind_of(piece),) for piece in own}, set.union)
    return _Tally(1, frozenset(makes), Box.of((0, 0, 0)), Counter())


def _corners(points: Box) -> Counter[tuple[int, ...]]:
    """The corners of the box of cells between ``points``, with alternating signs."""
    cells = cells_in(points)
    ends = (((a, 1), (b, -1)) for a, b in zip(cells.start, cells.stop, strict=True))
    return Counter({(k, j, i): r * s * t for (k, r), (j, s), (i, t) in itertools.product(*ends)})
