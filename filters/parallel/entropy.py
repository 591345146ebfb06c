"""BlockEntropy."""

from __future__ import annotations

from functools import partial

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkDataSetAttributes, vtkTable

from parablocks.analysis import Grid
from parablocks.analysis.entropy.driver import OVERALL, BlockRow, entropy_needs, measure_entropy
from parablocks.bridge import datasets, tables
from parablocks.bridge.arrays import ArraySpec
from parablocks.bridge.outgoing import GridOutputs, HeldOutputs, add_constants
from parablocks.bridge.pipeline.algorithm import BlockFilter, DataObjects, grid_port
from parablocks.bridge.pipeline.array_choice import ArrayChoice
from parablocks.bridge.pipeline.parameters import Integer
from parablocks.comm import Group
from parablocks.datamodel.samples import samples_of
from parablocks.datamodel.sources import GridSource, HeldGrid, Resources, TileNeeds

ENTROPY = ArraySpec.new("Entropy", float, roles=(vtkDataSetAttributes.SCALARS,))


class BlockEntropy(BlockFilter):
    """Measures how varied a field is: round each point, in each block, and over all.

    Entropy is Shannon's, in bits. Scalars are binned by value and vectors by direction. NaN,
    infinities, vectors without a direction and missing values are not counted.
    """

    OUTPUTS = ("Entropy", "Blocks")

    Input = grid_port()
    Field = ArrayChoice("The point or cell array: a scalar, or a vector.", components=(1, 2, 3))
    Bins = Integer(
        "The number of bins. 0 means 64 for scalars, 60 for vectors in a plane and 360 in space."
    )
    Radius = Integer("How many points the window reaches from its centre, each way.", default=3)

    def new_outputs(self, data: vtkDataObject) -> DataObjects:
        return [datasets.empty_like(data), vtkTable()]

    def execute(self, group: Group, inputs: DataObjects, outputs: DataObjects) -> None:
        dataset, chosen = self.Field.read(self, group, inputs[0])
        samples = samples_of(
            dataset, chosen, self.Periodic, self.BlocksPerRank, keeps_integers=True
        )
        source = HeldGrid(samples.field, samples.grid, chosen.name)
        self.analyse(source, HeldOutputs(samples, inputs[0], outputs))

    def needs(self, source: GridSource, resources: Resources) -> TileNeeds:
        return entropy_needs(source, resources, self.Bins or None, self.Radius, self.BlocksPerRank)

    def analyse(self, source: GridSource, outputs: GridOutputs) -> None:
        sink = partial(outputs.add_arrays, 0, {"entropy": ENTROPY})
        rows, overall = measure_entropy(source, sink, self.Bins or None, self.Radius)
        outputs.write(1, partial(_fill_table, rows, overall, source.grid))
        if np.isnan(overall):
            warning = f"'{source.name}' has no value that can be binned, so all is NaN."
            self.warn(source.group, warning)


def _fill_table(rows: list[BlockRow], overall: float, grid: Grid, table: vtkTable) -> None:
    cores = np.array([(row.core.start, row.core.stop) for row in rows], np.int64).reshape(-1, 2, 3)
    first, last = cores[:, 0], cores[:, 1] - 1
    columns = {
        "BlockId": np.array([row.gid for row in rows], np.int64),
        "Rank": np.array([row.rank for row in rows], np.int32),
        "Entropy": np.array([row.entropy for row in rows], float),
        "Samples": np.array([row.samples for row in rows], np.int64),
        "Extent": np.stack([first, last], axis=2)[:, ::-1].reshape(-1, 6),
        "Center": (grid.points_at(first) + grid.points_at(last)) / 2,
    }
    add_constants(table, {OVERALL: overall})
    tables.add_columns(table.GetRowData(), columns)
