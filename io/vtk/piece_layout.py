"""What all ranks' data make together: the tree, and how each leaf's pieces fit. For writers."""

from __future__ import annotations

import itertools
import operator
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from functools import reduce

from vtkmodules.vtkCommonDataModel import vtkDataObject

from parablocks.bridge import arrays, datasets
from parablocks.bridge.incoming import partition_of
from parablocks.comm import Box, Group, InputError
from parablocks.datamodel.grid_cells import cells_in
from parablocks.datamodel.replicas import are_replicas
from parablocks.io.block_format import StoredBlock
from parablocks.io.vtk import pieces, tree
from parablocks.io.vtk.kinds import GRIDS, JOINABLE


@dataclass(frozen=True)
class _LeafSummary:
    """A summary of a leaf's pieces. Boxes tile their hull if they sum to the same ``_corners``."""

    count: int
    signatures: frozenset[tuple[Hashable, ...]]
    hull: Box
    corners: Counter[tuple[int, ...]]

    def __add__(self, other: _LeafSummary) -> _LeafSummary:
        corners = self.corners.copy()
        corners.update(other.corners)
        corners = Counter({corner: sign for corner, sign in corners.items() if sign})
        signatures = frozenset(itertools.islice(self.signatures | other.signatures, 2))
        return _LeafSummary(self.count + other.count, signatures, self.hull | other.hull, corners)


def layout_of_pieces(group: Group, data: vtkDataObject) -> tuple[tree.Node, list[StoredBlock]]:
    """The tree of all ranks' data, and the blocks that this rank is to write. Collective.

    A block's id is the number of its leaf. Empty pieces are left out, but an empty leaf keeps one,
    to name its arrays. A leaf's "layout" is "tiled" if its pieces are one grid, "joined" if they
    can be appended, "whole" if there is only one, and else "partitioned".
    """
    root, found = tree.split_into_leaves(data)
    root = group.allreduce(root, tree.merged)
    everything = [piece for some in found.values() for piece in some]
    for piece in everything:
        pieces.kind_of(piece)
    if _are_copies(group, everything) and group.rank > 0:
        found = {}

    full = {place: [p for p in some if not pieces.is_empty(p)] for place, some in found.items()}
    summaries = {p: reduce(operator.add, map(_summary_of, own)) for p, own in full.items() if own}
    summaries = group.allreduce(
        summaries, lambda a, b: a | b | {p: a[p] + b[p] for p in a.keys() & b}
    )
    first = {place: group.rank for place, some in found.items() if some}
    first = group.allreduce(first, lambda lower, higher: higher | lower)

    blocks = []
    for number, place in enumerate(sorted(first)):
        node = root
        for index in place:
            node = node["children"][index]
        if "children" in node:
            raise InputError("The ranks' composite datasets do not have the same tree.")
        if place in summaries:
            own, summary = full.get(place, []), summaries[place]
        else:
            own = found[place][:1] if first[place] == group.rank else []
            kinds = group.allreduce({(pieces.kind_of(piece),) for piece in own}, set.union)
            summary = _LeafSummary(1, frozenset(kinds), Box.of((0, 0, 0)), Counter())
        node |= {"leaf": number, **_layout(node, summary, place)}
        blocks += [pieces.as_block(piece, number) for piece in own]
    return root, blocks


def _are_copies(group: Group, found: list[vtkDataObject]) -> bool:
    """Whether all ranks have the same datasets, from a source that ignores piece requests."""
    found = [piece for piece in found if not pieces.is_empty(piece)]
    if not group.all(found and all(piece.IsA("vtkDataSet") for piece in found)):
        return False
    holders = (data for piece in found for data in (piece.GetPointData(), piece.GetCellData()))
    values = (arrays.to_numpy(array) for data in holders for array in arrays.each(data))
    return group.size > 1 and are_replicas(group, list(map(partition_of, found)), values)


def _layout(node: tree.Node, summary: _LeafSummary, place: tree.TreePath) -> tree.Node:
    [(kind, *_), *others] = summary.signatures
    if "kind" in node:
        return {"layout": "partitioned"}
    is_tiling = summary.hull.size and summary.corners == _corners(summary.hull)
    if kind in GRIDS and not others and is_tiling and (summary.count > 1 or not place):
        return {"kind": kind, "layout": "tiled", "extent": datasets.extent_of(summary.hull)}
    if kind in JOINABLE and not others:
        return {"kind": kind, "layout": "joined"}
    if summary.count == 1:
        return {"kind": kind, "layout": "whole"}
    kind = "vtkMultiPieceDataSet" if place else "vtkPartitionedDataSet"
    return {"kind": kind, "layout": "partitioned"}


def _summary_of(piece: vtkDataObject) -> _LeafSummary:
    """The summary of one piece. Pieces are one dataset only if their signatures are equal."""
    kind, types = pieces.kind_of(piece), set()
    for key, place, array, _ in pieces.keyed_arrays(piece):
        if place != "field" and key != f"{place}/{arrays.GHOSTS}":
            types.add((key, array.GetDataType(), array.GetNumberOfComponents()))
    signature: list[Hashable] = [kind, frozenset(types)]
    if kind == "vtkImageData":
        signature += [piece.GetOrigin(), piece.GetSpacing(), piece.GetDirectionMatrix().GetData()]
    box = pieces.owned(piece) if kind in GRIDS else Box.of((0, 0, 0))
    signature.append(tuple(n > 1 for n in box.shape))
    return _LeafSummary(1, frozenset([tuple(signature)]), box, _corners(box))


def _corners(points: Box) -> Counter[tuple[int, ...]]:
    """The corners of the box of cells between ``points``, with alternating signs."""
    cells = cells_in(points)
    ends = (((a, 1), (b, -1)) for a, b in zip(cells.start, cells.stop, strict=True))
    return Counter({(k, j, i): r * s * t for (k, r), (j, s), (i, t) in itertools.product(*ends)})
