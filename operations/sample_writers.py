"""Results at the samples of a grid or a mesh, put back on the partitions that those came from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from parablocks import perf
from parablocks.base.types import Array
from parablocks.comm import Block, BlockField, Box, Piece
from parablocks.datamodel.meshes.samples import MeshSamples
from parablocks.datamodel.meshes.selection import SampleSelection
from parablocks.datamodel.samples import Samples
from parablocks.datamodel.sources import Batches, collect
from parablocks.operations.outputs import NewArray, NewArrays, Outputs, as_columns, make_blank


class SampleWriter:
    """The ``GridOutputs`` that fills ``outputs``, whose input has the ``samples`` of a grid."""

    def __init__(self, outputs: Outputs, samples: Samples) -> None:
        self._outputs, self._layout = outputs, samples.field.layout
        self._placed, self._on_cells = samples.placement.partitions, samples.selected.on_cells
        self._lent: dict[tuple[int, str], Array] = {}  # by partition and array
        self.write, self.write_large = outputs.write, outputs.write_large

    def allocate(self, new: NewArray, box: Box) -> Array:
        """Memory for a result over ``box``. If that is a slab of a partition, it is not copied."""
        for number, placed in enumerate(self._placed):
            whole, key = placed.box_with_ghosts(self._on_cells), (number, new.name)
            if box & whole == box and box.shape[1:] == whole.shape[1:] and not placed.is_turned:
                if key not in self._lent:
                    self._lent[key] = self._empty(new, whole.size)
                return placed.view_with_ghosts(self._lent[key], self._on_cells)[box.within(whole)]
        values = self._empty(new, box.size)
        return values.reshape(box.shape + values.shape[1:])

    def add_arrays(
        self, port: int, new: NewArrays, results: Batches[Block], constants: Mapping[str, float]
    ) -> None:
        self.add_field(port, new, collect(self._layout, results))
        self._outputs.add_constants(port, as_columns(constants))

    @perf.phase("output")
    def add_field(self, port: int, new: NewArrays, results: BlockField | None) -> None:
        """Output the input with any ``results``, also on its ghosts. Collective."""
        on_cells = self._on_cells
        if not results:
            self._outputs.extend_input(port, on_cells, [], {})
            return
        domain = results.layout.domain
        wanted = [domain.around(p.box_with_ghosts(on_cells), domain.halo()) for p in self._placed]
        values = {
            self._placed[number].partition: [self._rows(new[k], k, number, parts) for k in new]
            for number, parts in enumerate(results.fetch_parts(wanted))
        }
        self._outputs.extend_input(port, on_cells, list(new.values()), values)

    def _rows(self, new: NewArray, key: str, number: int, parts: Sequence[Piece]) -> Array:
        """The array ``key`` of the results for one partition, in the order of its samples."""
        placed = self._placed[number]
        box = placed.box_with_ghosts(self._on_cells)
        if sum(part.box.size for part in parts) < box.size:  # some ghosts lie beyond the grid
            rows = make_blank(self._empty(new, box.size))
        elif (number, new.name) in self._lent:
            rows = self._lent[number, new.name]
        else:
            rows = self._empty(new, box.size)
        view = placed.view_with_ghosts(rows, self._on_cells)
        for part in parts:
            view[part.box.within(box)] = part.arrays[key]  # NumPy skips what is in place
        return rows

    def _empty(self, new: NewArray, rows: int) -> Array:
        return self._outputs.allocate(new.shape(rows), new.dtype)


class MeshWriter:
    """Fills ``outputs``, whose input has the ``samples`` of a mesh."""

    def __init__(self, outputs: Outputs, samples: MeshSamples) -> None:
        self._outputs, self._mesh, self._on_cells = outputs, samples.mesh, samples.selected.on_cells

    @perf.phase("output")
    def write(self, port: int, new: NewArray, selection: SampleSelection, results: Array) -> None:
        """Add the ``results`` for a ``selection``, on its ghosts and other copies too. Collective.

        All else has NaN or -1, and so have the partitions that are no part of the mesh.
        """
        whole = self._outputs.allocate(new.shape(self._mesh.count(self._on_cells)), new.dtype)
        selection.spread(results, make_blank(whole))
        self._add(port, [new], [whole])

    @perf.phase("output")
    def write_all(self, port: int, new: NewArrays, results: Mapping[str, Array]) -> None:
        """Add those ``results`` that are among ``new``. Each has a row for each of the samples."""
        self._add(port, list(new.values()), [results[key] for key in new])

    def _add(self, port: int, new: list[NewArray], wholes: list[Array]) -> None:
        """Give each partition its rows of some arrays for the whole of this rank's mesh."""
        partitions, spans = self._mesh.partitions, self._mesh.spans(self._on_cells)
        values = {
            partition: wholes if len(partitions) == 1 else [whole[rows] for whole in wholes]
            for partition, rows in zip(partitions, spans, strict=True)
        }
        self._outputs.extend_input(port, self._on_cells, new, values)
