"""BlockEntropy."""

from __future__ import annotations

from typing import Any

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataSetAttributes, vtkTable

from parablocks.analysis import Grid
from parablocks.analysis.entropy import BlockRow, entropy
from parablocks.base.types import Array
from parablocks.bridge import datasets, tables
from parablocks.bridge.arrays import ArraySpec
from parablocks.bridge.outgoing import SampleWriter
from parablocks.bridge.pipeline.algorithm import BlockFilter, grid_port
from parablocks.bridge.pipeline.array_choice import ArrayChoice
from parablocks.bridge.pipeline.parameters import Integer
from parablocks.comm import Group
from parablocks.datamodel.samples import samples_of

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

    def new_outputs(self, data: Any) -> list[Any]:
        return [datasets.empty_like(data), vtkTable()]

    def execute(self, group: Group, inputs: list[Any], outputs: list[Any]) -> None:
        dataset, chosen = self.Field.read(self, group, inputs[0])
        samples = samples_of(
            dataset, chosen, self.Periodic, self.BlocksPerRank, keeps_integers=True
        )
        found = entropy(samples.field, samples.grid, chosen.name, self.Bins or None, self.Radius)

        SampleWriter(samples).write(inputs[0], outputs[0], found.local, {"entropy": ENTROPY})
        parts = datasets.leaves(outputs[0]) if datasets.is_composite(outputs[0]) else []
        for holder in (outputs[0], *parts):
            note_overall(holder, found.overall)
        fill_table(outputs[1], found.blocks, found.overall, samples.grid)
        self.warn_if_void(group, chosen.name, found.overall)

    def warn_if_void(self, group: Group, name: str, overall: float) -> None:
        if np.isnan(overall):
            self.warn(group, f"'{name}' has no value that can be binned, so all is NaN.")


def note_overall(data: Any, overall: float) -> None:
    tables.add_columns(data.GetFieldData(), {"GlobalEntropy": np.array([overall])})


def fill_table(table: Any, rows: list[BlockRow], overall: float, grid: Grid) -> None:
    note_overall(table, overall)
    tables.add_columns(table.GetRowData(), _columns(rows, grid))


def _columns(rows: list[BlockRow], grid: Grid) -> dict[str, Array]:
    cores = np.array([(row.core.start, row.core.stop) for row in rows], np.int64).reshape(-1, 2, 3)
    first, last = cores[:, 0], cores[:, 1] - 1
    return {
        "BlockId": np.array([row.gid for row in rows], np.int64),
        "Rank": np.array([row.rank for row in rows], np.int32),
        "Entropy": np.array([row.entropy for row in rows], float),
        "Samples": np.array([row.samples for row in rows], np.int64),
        "Extent": np.stack([first, last], axis=2)[:, ::-1].reshape(-1, 6),
        "Center": (grid.points_at(first) + grid.points_at(last)) / 2,
    }
