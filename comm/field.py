"""Arrays on the blocks of a layout, with their halos."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from parablocks import perf
from parablocks.base.errors import InputError
from parablocks.base.types import Array, DType
from parablocks.comm.adopted import AdoptedLayout
from parablocks.comm.balance import Balance, Load, Move, migrate
from parablocks.comm.box import Box, Index
from parablocks.comm.decomposition import Decomposition
from parablocks.comm.domain import Domain, Halo, Width
from parablocks.comm.group import Group
from parablocks.comm.layout import Layout, RegularLayout
from parablocks.comm.memory import require_memory
from parablocks.comm.query import ask, send_items
from parablocks.comm.rounds import Rounds

Arrays = Mapping[str, Array]

# Pieces are redistributed when one rank has more than this many times its even share.
_MOST_IMBALANCE = 1.5


@dataclass(frozen=True)
class Piece:
    """A box of a grid, with the values in it.

    Attributes:
        box: Where the piece lies, in the indices of the whole grid.
        arrays: The values, by name. An array's first axes have the shape of the box, and any
            further axes are components.
    """

    box: Box
    arrays: Arrays

    def __post_init__(self) -> None:
        shape = self.box.shape
        for name, array in self.arrays.items():
            if array.shape[: len(shape)] != shape:
                raise InputError(
                    f"'{name}' has shape {array.shape}, but its box has shape {shape}."
                )

    def cut(self, box: Box) -> Piece:
        """The part of this piece that lies within ``box``. Its arrays are views, not copies."""
        box &= self.box
        inside = box.within(self.box)
        return Piece(box, {name: array[inside] for name, array in self.arrays.items()})


@dataclass(frozen=True)
class Block(Piece):
    """A piece that is one block of a field. Its ``box`` is its core together with any halo.

    Attributes:
        gid: The block's global id, which no other block on any rank has.
        core: The points that the block owns. Every point of the grid is in exactly one core.
    """

    gid: int
    core: Box


@dataclass(frozen=True)
class BlockField:
    """Named arrays on a grid that is decomposed into blocks.

    Attributes:
        layout: Where the blocks are.
        blocks: This rank's blocks, by their global ids. Their arrays may be views of those that
            the field was made from.

    >>> import numpy as np
    >>> from parablocks.comm import BlockField, Box, Group, Piece
    >>> piece = Piece(Box.of((6,)), {"f": np.arange(6)})
    >>> field = BlockField.adopt(Group(), [piece], periodic=True, blocks_per_rank=2)
    >>> [block.arrays["f"].tolist() for block in field.with_halo(1).blocks.values()]
    [[5, 0, 1, 2, 3], [2, 3, 4, 5, 0]]
    """

    layout: Layout
    blocks: dict[int, Block]

    @classmethod
    @perf.phase("adopt")
    def adopt(
        cls,
        group: Group,
        pieces: Iterable[Piece],
        *,
        periodic: bool | Sequence[bool] = False,
        blocks_per_rank: int = 1,
    ) -> BlockField:
        """Make one field out of the pieces that the ranks already hold. Collective.

        Pieces that tile the grid evenly, with or without shared faces, become blocks where they
        are, without a copy. Any others (unbalanced, overlapping, the same on each rank) are
        redistributed over a regular decomposition.

        Args:
            group: The ranks.
            pieces: This rank's pieces. The grid's indices count from 0.
            periodic: Whether the grid wraps round, for all axes or for each.
            blocks_per_rank: How many blocks each rank gets.
        """
        if blocks_per_rank < 1:
            raise InputError(f"There must be at least 1 block per rank, not {blocks_per_rank}.")
        pieces = [piece for piece in pieces if piece.box.size]
        domain = Domain.of(_checked_bounds(group, pieces).stop, periodic)
        key = domain, [piece.box for piece in pieces], blocks_per_rank
        layout, holders = group.remembered("layout", key, lambda: layout_for(group, *key))
        if holders is None:
            return cls.distribute(layout, pieces)
        held = zip(layout.cores.items(), holders, strict=True)
        return cls(layout, {gid: _block(gid, core, pieces[n]) for (gid, core), n in held})

    @classmethod
    @perf.phase("redistribute")
    def distribute(cls, layout: Layout, pieces: Iterable[Piece]) -> BlockField:
        """Move ``pieces``, held by any ranks, onto the blocks of ``layout``. Collective."""
        group = layout.group
        pieces = [piece for piece in pieces if piece.box.size]
        _checked_bounds(group, pieces)
        everywhere = group.same([piece.box for piece in pieces])  # then nothing need move

        # Where pieces share a face, the values are those of the piece above, which owns it.
        shares = []
        for piece in pieces:
            body = _without_upper_faces(piece.box, layout.domain)
            shares.append((False, piece.cut(body)))
            shares += [(True, piece.cut(face)) for face in piece.box.without([body])]

        outgoing, leaving = [], 0
        destinations = layout.find([share.box for _, share in shares])
        for (is_face, share), found in zip(shares, destinations, strict=True):
            for gid, rank, core in found:
                if rank == group.rank:
                    outgoing.append((rank, (is_face, gid, share)))
                elif not everywhere:
                    outgoing.append((rank, (is_face, gid, share.cut(core))))
                    leaving += _bytes(share.cut(core))
        require_memory(group, 2 * leaving, "Redistributing the grid")

        parts = defaultdict(list)
        for _, gid, part in sorted(send_items(group, outgoing), key=itemgetter(0)):  # faces last
            parts[gid].append(part)
        cores = layout.cores.items()
        return cls(layout, {g: _block(g, core, _assembled(core, parts[g])) for g, core in cores})

    @perf.phase("halo")
    def with_halo(self, width: Width = 0, *, shared_faces: bool = False) -> BlockField:
        """The field with its neighbours' values round each block: a halo exchange. Collective.

        A halo ends with the grid, or wraps round a periodic axis. Its values are always those of
        their owners. Blocks that already hold them are not copied.

        Args:
            width: The number of layers, for all axes or for each. It may exceed a neighbour's size.
            shared_faces: Add one more layer above, so that a block has all corners of its cells.
        """
        domain, group = self.layout.domain, self.layout.group
        halo = domain.halo(width, shared_faces)
        wanted = {gid: domain.around(block.core, halo) for gid, block in self.blocks.items()}
        lacking = [b for gid, b in self.blocks.items() if wanted[gid] & b.box != wanted[gid]]
        size = sum(_bytes(b) * wanted[b.gid].size // b.box.size for b in lacking)
        require_memory(group, size, "The halo exchange")

        received = trade_layers(self.layout, halo, lambda g, box: self.blocks[g].cut(box).arrays)
        blocks = {}
        for gid, block in self.blocks.items():
            # A reader's or a simulation's copy of a shared face may differ from its owner's.
            parts, held = received[gid], block.cut(wanted[gid])
            if held.box != wanted[gid] or not all(_agrees(held, part) for part in parts):
                held = _assembled(wanted[gid], [block.cut(block.core), *parts])
            blocks[gid] = _block(gid, block.core, held)
        return BlockField(self.layout, blocks)

    def fetch(self, boxes: Sequence[Box]) -> list[Piece]:
        """The values in each of ``boxes``, from whichever ranks own them. Collective.

        A box may reach round a periodic axis. One that lies within a block here is a view.
        """
        return list(map(_assembled, boxes, self.fetch_parts(boxes)))

    @perf.phase("fetch")
    def fetch_parts(self, boxes: Sequence[Box]) -> list[list[Piece]]:
        """Like ``fetch``, but each box comes as a list of unjoined parts, one from each block."""

        def values_in(request: tuple[int, Box, Index]) -> Piece:
            gid, part, shift = request
            return Piece(part.moved(shift), self.blocks[gid].cut(part).arrays)

        layout, parts = self.layout, defaultdict(list)
        images = [(n, *image) for n, box in enumerate(boxes) for image in layout.domain.images(box)]
        owners = layout.find([part for _, part, _ in images])
        requests = (
            (rank, number, (gid, part & core, shift))
            for (number, part, shift), found in zip(images, owners, strict=True)
            for gid, rank, core in found
        )
        for number, piece in ask(layout.group, requests, values_in):
            parts[number].append(piece)
        return [parts[number] for number in range(len(boxes))]

    def balanced(self, seconds: Mapping[int, float]) -> BlockField:
        """The field with its blocks reassigned by the ``seconds`` that each will take. Collective.

        ``seconds`` has an entry for each of this rank's blocks, by its global id. If moving the
        blocks would save too little time, the same field is returned.
        """
        group, domain, blocks = self.layout.group, self.layout.domain, self.blocks.values()
        loads = [Load(b.core.centre, seconds.get(b.gid, 0), _bytes(b)) for b in blocks]
        if not (balance := Balance(group, domain, loads)).pays:
            return self
        placed = zip(blocks, balance.ranks, strict=True)
        return BlockField(*migrate(group, domain, (Move(b.gid, b.core, r, b) for b, r in placed)))

    def only(self, *names: str) -> BlockField:
        """The field with only the arrays of these ``names``."""
        blocks = {}
        for gid, block in self.blocks.items():
            blocks[gid] = replace(block, arrays={name: block.arrays[name] for name in names})
        return BlockField(self.layout, blocks)

    def holding(self, arrays: Mapping[int, Arrays]) -> BlockField:
        """A field on the same blocks, with other values.

        Args:
            arrays: For each of this rank's blocks, by its global id, the named arrays. They cover
                the block's core, without a halo.
        """
        cores = self.layout.cores.items()
        return BlockField(self.layout, {g: Block(core, arrays[g], g, core) for g, core in cores})


def trade_layers(
    layout: Layout, halo: Halo, values_in: Callable[[int, Box], Arrays]
) -> dict[int, list[Piece]]:
    """Exchange halos without assembling them into the blocks' arrays. Collective.

    Args:
        layout: The blocks.
        halo: The layers that are wanted, as ``layout.domain.halo`` gives them.
        values_in: Given a gid and a box in that block's core, returns its arrays there.

    Returns:
        For each block here, the pieces of its halo.
    """
    rounds: Rounds[Piece] = Rounds(layout, halo.above)
    for gid, core in layout.cores.items():
        for link in rounds.links[gid]:
            part = layout.domain.around(link.core, halo).moved(link.shift) & core
            if part.size:
                rounds.send(link, Piece(part.moved(-s for s in link.shift), values_in(gid, part)))
    return rounds.exchange()


def layout_for(
    group: Group, domain: Domain, boxes: Sequence[Box], blocks_per_rank: int
) -> tuple[Layout, list[int] | None]:
    """Choose a layout for pieces that have these ``boxes``. Collective.

    With it comes the index of the box that holds each block here, or ``None`` if they must move.
    """
    cores = [_without_upper_faces(box, domain) for box in boxes]  # the piece above owns a face
    load, load_with_faces = sum(core.size for core in cores), sum(box.size for box in boxes)
    total, most, most_with_faces = group.allreduce(
        (load, load, load_with_faces), lambda a, b: (a[0] + b[0], max(a[1], b[1]), max(a[2], b[2]))
    )
    if total < domain.box.size:  # they share no faces
        cores, most = list(boxes), most_with_faces

    if most <= _MOST_IMBALANCE * domain.box.size / group.size:
        per_box = -(-blocks_per_rank // max(len(boxes), 1))
        parts = [(n, part) for n, core in enumerate(cores) for part in _split(core, per_box)]
        layout = AdoptedLayout(group, domain, [part for _, part in parts])
        if layout.is_tiling():
            return layout, [number for number, _ in parts]

    regular = Decomposition(domain.shape, group.size * blocks_per_rank, periodic=domain.periodic)
    return RegularLayout(group, regular), None


def _block(gid: int, core: Box, piece: Piece) -> Block:
    return Block(piece.box, piece.arrays, gid, core)


def _bytes(piece: Piece) -> int:
    return sum(array.nbytes for array in piece.arrays.values())


def _agrees(piece: Piece, part: Piece) -> bool:
    own = piece.cut(part.box).arrays
    return all(own[name].tobytes() == array.tobytes() for name, array in part.arrays.items())


class _PieceSummary(NamedTuple):
    """The box of some pieces, and each of their arrays' number of components and type."""

    box: Box
    arrays: dict[str, tuple[int, DType]]

    @classmethod
    def of(cls, piece: Piece) -> _PieceSummary:
        axes, arrays = len(piece.box.start), piece.arrays.items()
        return cls(piece.box, {name: (math.prod(a.shape[axes:]), a.dtype) for name, a in arrays})

    def in_words(self) -> str:
        arrays = (f"'{name}' ({count} x {dtype})" for name, (count, dtype) in self.arrays.items())
        return f"{len(self.box.start)} axes with {', '.join(sorted(arrays))}"


def _checked_bounds(group: Group, pieces: Sequence[Piece]) -> Box:
    """The box round all ranks' pieces, which must carry the same arrays."""

    def join(one: _PieceSummary, other: _PieceSummary) -> _PieceSummary:
        if len(one.box.start) != len(other.box.start) or one.arrays != other.arrays:
            raise InputError(f"One piece has {one.in_words()}, but another has {other.in_words()}.")
        return _PieceSummary(one.box | other.box, one.arrays)

    if not (found := group.fold(map(_PieceSummary.of, pieces), join)):
        raise InputError("No rank has any points.")
    whole = found.box
    if min(whole.start) < 0:
        raise InputError(f"Indices must count from 0, but the pieces start at {whole.start}.")
    return whole


def _without_upper_faces(box: Box, domain: Domain) -> Box:
    stop = (b if b == n else b - 1 for b, n in zip(box.stop, domain.shape, strict=True))
    return Box(box.start, tuple(stop))


def _split(box: Box, blocks: int) -> list[Box]:
    if not box.size:
        return []
    if blocks == 1:
        return [box]
    cores = map(Decomposition(box.shape, blocks).core, range(blocks))
    return [core.moved(box.start) for core in cores if core.size]


def _assembled(box: Box, parts: Sequence[Piece]) -> Piece:
    """A piece that covers ``box``: the first part if that will do, or else a copy of all.

    Where parts overlap, the earlier one counts.
    """
    if parts and parts[0].box & box == box:
        return parts[0]
    if holes := box.without(part.box for part in parts):
        raise InputError(
            f"The pieces leave a hole in the grid, from array index {holes[0].start} to "
            f"{holes[0].stop}. They must fill a box."
        )
    arrays = {}
    for name, array in parts[0].arrays.items():
        arrays[name] = np.empty(box.shape + array.shape[len(box.shape) :], array.dtype)
    for part in reversed(parts):
        inside = part.cut(box)
        for name, array in inside.arrays.items():
            arrays[name][inside.box.within(box)] = array
    return Piece(box, arrays)
