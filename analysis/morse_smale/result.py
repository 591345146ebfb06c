"""The complex as the caller gets it: whole, or in batches that a sink writes one by one."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Generic, TypeVar

from parablocks.analysis.morse_smale.addresses import Records
from parablocks.analysis.morse_smale.arcs import Arcs, EncodedArcs, bytes_of_arcs, decode_arcs
from parablocks.analysis.morse_smale.critical_points import CriticalPoints
from parablocks.analysis.morse_smale.gradient import DiscreteGradient
from parablocks.analysis.morse_smale.pairs import Diagram, Pairs
from parablocks.analysis.morse_smale.walls import BYTES_PER_POLYGON, Walls, decode_walls

Decoded = TypeVar("Decoded", Arcs, Walls)
Segmentation = TypeVar("Segmentation")


class Complex(Generic[Segmentation]):
    """This rank's share of a Morse-Smale complex. Reading it is not collective.

    Arcs and walls stay encoded, in the blocks' store, until they are asked for. The ``*_batches``
    methods yield parts that take about ``size`` bytes to make and to copy. The first is always
    empty, and shows the arrays' types. Arcs or walls that were taken whole make one more batch.

    Attributes:
        critical_points: The critical points of the merge groups whose root is this rank.
        pairs: The persistence pairs of those critical points.
        diagram: The persistence diagram of the pairs, if it was asked for.
        arcs: The 1-separatrices of this rank's saddles.
        walls: The 2-separatrices of this rank's saddles.
        segmentation: If it was asked for, the labels "ascending", "descending" and "joint" on the
            input's blocks and in their store. ``fetch`` takes them a box at a time. A mesh
            has one such array of each on a rank, with a row for each of the rank's points.
    """

    def __init__(
        self,
        gradient: DiscreteGradient,
        points: CriticalPoints,
        pairs: Pairs,
        diagram: Diagram | None,
        arcs: list[EncodedArcs],
        walls: list[Records],
        segmentation: Segmentation | None,
    ) -> None:
        self._store, self._decoders = gradient.store, (gradient.geometry, gradient.settings.codec)
        size, remedy = bytes_of_arcs(arcs, gradient.geometry), "Raise the persistence threshold."
        self._store.require_room(gradient.layout.group, size, "The 1-separatrices", remedy)
        self._arcs, self._walls = arcs, walls
        self.critical_points, self.pairs, self.segmentation = points, pairs, segmentation
        self.diagram = diagram
        if not gradient.geometry.draws_arcs_alone:
            self.arcs, self._arcs = decode_arcs(arcs, *self._decoders), []

    @cached_property
    def arcs(self) -> Arcs:
        encoded, self._arcs = self._arcs, []
        return decode_arcs(encoded, *self._decoders)

    @cached_property
    def walls(self) -> Walls:
        encoded, self._walls = self._walls, []
        return decode_walls(encoded, *self._decoders)

    def arc_batches(self, size: int) -> Iterator[Arcs]:
        yield decode_arcs([], *self._decoders)
        if "arcs" in vars(self):
            yield self.arcs
        for encoded in self._arcs:
            for batch in encoded.batches(size):
                yield self._unloading(decode_arcs([batch], *self._decoders))

    def wall_batches(self, size: int) -> Iterator[Walls]:
        yield decode_walls([], *self._decoders)
        if "walls" in vars(self):
            yield self.walls
        count = size // BYTES_PER_POLYGON + 1
        for walls in self._walls:
            for at in range(0, len(walls), count):
                yield self._unloading(decode_walls([walls[at : at + count]], *self._decoders))

    def _unloading(self, decoded: Decoded) -> Decoded:
        """Pass a batch on, once its encoded form has left memory."""
        self._store.unload_all()
        return decoded
