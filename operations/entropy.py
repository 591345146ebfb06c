"""What BlockEntropy does."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from parablocks.analysis import Grid
from parablocks.analysis.entropy.driver import OVERALL, measure_entropy
from parablocks.analysis.entropy.on_grids import BlockRow, GridWindows, entropy_needs
from parablocks.analysis.entropy.on_meshes import MeshRings, PieceRow
from parablocks.base.types import Array, Floats
from parablocks.comm import Group
from parablocks.datamodel.meshes.samples import MeshSamples
from parablocks.datamodel.samples import samples_of
from parablocks.datamodel.sources import GridSource, HeldGrid, Resources, TileNeeds
from parablocks.operations.array_choice import ArrayChoice
from parablocks.operations.geometry import Columns, TableData
from parablocks.operations.inputs import OperationInput, coordinates_choice
from parablocks.operations.operation import BlockOperation, ResultPart
from parablocks.operations.outputs import GridOutputs, NewArray, Outputs, as_columns
from parablocks.operations.parameters import Integer, Port
from parablocks.operations.sample_writers import MeshWriter, SampleWriter

_ENTROPY = NewArray("Entropy", float, is_active=True)
_NO_EXTENT = (0, -1) * 3


class EntropyOperation(BlockOperation):
    """Measures how varied a field is: around each point, in each block, and as a whole.

    The measure is Shannon's entropy of a histogram, in bits. Scalars are binned by value, and
    vectors by direction. NaN, infinities, missing values and vectors without a direction are not
    counted. On a mesh, each point or cell is weighted by its volume.
    """

    OUTPUTS = ("Entropy", "Blocks")
    RESULT = (
        ResultPart(
            "entropy", 0, "samples", "The entropy of the window around each sample.", _ENTROPY.name
        ),
        ResultPart("table", 1, "table", "The entropy of each block."),
        ResultPart("overall", 1, "number", "The entropy of the whole field.", OVERALL),
    )

    Input = Port("A grid, a mesh, a surface, a composite of them, or AMR.")
    Field = ArrayChoice("The point or cell array: a scalar, or a vector.", components=(1, 2, 3))
    Bins = Integer(
        "The number of bins in the histogram. 0 means 64 for scalars, 60 for vectors in a plane, "
        "and 360 for vectors in space.",
        group="Histogram",
    )
    Radius = Integer(
        "The size of the window around each point. On a grid it reaches this many points each "
        "way, so 3 gives a cube of 7 points a side. On a mesh it is this many rings of "
        "neighbours.",
        default=3,
        group="Histogram",
    )
    Coordinates = coordinates_choice()

    def operate(self, group: Group, given: OperationInput, outputs: Outputs) -> None:
        step = given.current()
        chosen = self.Field.resolve(self, group, step)
        dataset = step.dataset(group, chosen)
        if not dataset.is_grid:
            units = given.units.of_data(group, self.Coordinates)
            mesh = MeshSamples(dataset, chosen, units, self.Periodic, given.has_blocks)
            self._analyse_mesh(group, mesh, outputs)
            return
        samples = samples_of(
            dataset, chosen, self.Periodic, self.BlocksPerRank, keeps_integers=True
        )
        source = HeldGrid(samples.field, samples.grid, chosen.name)
        self.analyse(source, SampleWriter(outputs, samples))

    def needs(self, source: GridSource, resources: Resources) -> TileNeeds:
        return entropy_needs(source, resources, self.Bins or None, self.Radius, self.BlocksPerRank)

    def analyse(self, source: GridSource, outputs: GridOutputs) -> None:
        sink = partial(outputs.add_arrays, 0, {"entropy": _ENTROPY})
        rows, overall = measure_entropy(GridWindows(source, self.Radius), sink, self.Bins or None)
        outputs.write(1, partial(_table_of, rows, *_places_on(source.grid, rows), overall))
        self._warn_if_empty(source.group, source.name, overall)

    def _analyse_mesh(self, group: Group, samples: MeshSamples, outputs: Outputs) -> None:
        rings = MeshRings(samples, self.Radius, self.BlocksPerRank)

        def sink(local: Floats, constants: Mapping[str, float]) -> None:
            MeshWriter(outputs, samples).write(0, _ENTROPY, rings.selection, local)
            outputs.add_constants(0, as_columns(constants))

        rows, overall = measure_entropy(rings, sink, self.Bins or None)
        rows = [] if group.rank else rows  # every rank has some, if each has the whole
        centres = np.reshape([row.centre for row in rows], (-1, 3))
        outputs.set(1, _table_of(rows, np.tile(_NO_EXTENT, (len(rows), 1)), centres, overall))
        self._warn_if_empty(group, samples.selected.name, overall)

    def _warn_if_empty(self, group: Group, name: str, overall: float) -> None:
        if np.isnan(overall):
            self.warn(group, f"'{name}' has no value that can be binned, so all is NaN.")


def _places_on(grid: Grid, rows: list[BlockRow]) -> tuple[Array, Floats]:
    """The extents and the centres of a grid's blocks."""
    cores = np.array([(row.core.start, row.core.stop) for row in rows], np.int64).reshape(-1, 2, 3)
    first, last = cores[:, 0], cores[:, 1] - 1
    extents = np.stack([first, last], axis=2)[:, ::-1].reshape(-1, 6)
    return extents, (grid.points_at(first) + grid.points_at(last)) / 2


def _table_of(
    rows: Sequence[BlockRow | PieceRow], extents: Array, centres: Floats, overall: float
) -> TableData:
    columns: Columns = {
        "BlockId": np.array([row.gid for row in rows], np.int64),
        "Rank": np.array([row.rank for row in rows], np.int32),
        "Entropy": np.array([row.entropy for row in rows], float),
        "Samples": np.array([row.samples for row in rows], np.int64),
        "Extent": extents,
        "Center": centres,
    }
    return TableData(columns, as_columns({OVERALL: overall}))
