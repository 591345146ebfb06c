"""BlockKMeans."""

from __future__ import annotations

import operator
from collections.abc import Sequence

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkDataSet, vtkDataSetAttributes, vtkTable
from vtkmodules.vtkFiltersCore import vtkCellCenters

from parablocks.analysis.kmeans import Clusters, kmeans
from parablocks.analysis.kmeans.dataset_rows import rows_of
from parablocks.base.types import Array
from parablocks.bridge import arrays, datasets, tables
from parablocks.bridge.incoming import from_vtk
from parablocks.bridge.outgoing import leaf_of, with_arrays
from parablocks.bridge.pipeline.algorithm import DataObjects, Filter
from parablocks.bridge.pipeline.array_choice import ArrayNames, catalogue
from parablocks.comm import Group, InputError
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.partition import Partition
from parablocks.operations.parameters import Choice, Flag, Integer, Port, Real, Reals

_CLUSTER = arrays.ArraySpec.new("ClusterId", np.int32, roles=(vtkDataSetAttributes.SCALARS,))


class BlockKMeans(Filter):
    """Groups points or cells into K clusters by their values, their positions, or both.

    A row with NaN or an infinity, or one that is blanked, has the label -1.
    """

    OUTPUTS = ("Clusters", "Centers")

    Input = Port("Any dataset, or a composite of datasets.")
    Variables = ArrayNames(
        "The arrays to cluster by, with all their components. With none and without "
        "UseCoordinates, the active scalars; or if there are none, the coordinates."
    )
    UseCoordinates = Flag("Also cluster by the points' positions, or the cells' centres.")
    Association: Choice[bool | None] = Choice(
        "What is clustered. Auto takes the points if they have all the arrays.",
        default="Auto",
        options={"Auto": None, "Points": False, "Cells": True},
    )
    K = Integer("The number of clusters.", default=5, least=1)
    Standardize = Flag("Scale each component to a deviation of 1 first.")
    MaxNumIterations = Integer("The most of Lloyd's iterations.", default=50)
    Tolerance = Real(
        "It ends once no more than this share of the rows change their cluster.",
        default=0.01,
        least=0,
    )
    Seed = Integer("Another seed gives other centres to start from.", advanced=True)
    InitialCenters = Reals(
        "K centres to start from instead, one after another: the arrays' components in their "
        "order, and then x, y and z.",
        advanced=True,
    )

    def new_outputs(self, data: vtkDataObject) -> DataObjects:
        return [datasets.empty_like(data), vtkTable()]

    def execute(self, group: Group, inputs: DataObjects, outputs: DataObjects) -> None:
        leaves = datasets.populated(group, inputs[0])
        on_cells, selected, uses_positions = self._variables(group, leaves)
        leaves = [leaf for leaf in leaves if leaf.GetNumberOfCells() or not on_cells]
        dataset = from_vtk(group, leaves, [array.name for array in selected], keeps_ghosts=True)
        variables, positions = [(array.name, array.components) for array in selected], None
        if uses_positions:
            variables.append(("Coordinates", 3))
            positions = _cell_centres if on_cells else Partition.positions
        rows, counted, origin = rows_of(dataset, on_cells, selected, positions)
        found = kmeans(
            group,
            rows,
            self.K,
            start=self.InitialCenters or None,
            seed=self.Seed,
            iterations=self.MaxNumIterations,
            tolerance=self.Tolerance,
            standardise=self.Standardize,
            counted=counted,
            origin=origin,
        )

        ends = np.cumsum([partition.count(on_cells) for partition in dataset.partitions])
        labels = [[(_CLUSTER, _CLUSTER.holding(own))] for own in np.split(found.labels, ends[:-1])]
        with_arrays(inputs[0], outputs[0], on_cells, zip(leaves, labels, strict=False))
        tables.add_columns(outputs[1].GetRowData(), _centre_table(found, variables, group.rank))
        for output in outputs:
            tables.add_columns(output.GetFieldData(), {"Iterations": np.array([found.iterations])})

    def _variables(
        self, group: Group, leaves: Sequence[vtkDataSet]
    ) -> tuple[bool, list[SelectedArray], bool]:
        """Whether cells are clustered, by which arrays, and whether by position."""
        here = {entry for leaf in leaves for entry in catalogue(leaf, "Scalars")}
        entries = [
            (array, is_active)
            for array, is_active in sorted(group.allreduce(here, operator.or_))
            if array.components and self.Association in (None, array.on_cells)
        ]
        names = list(dict.fromkeys(self.Variables))
        if not (names or self.UseCoordinates) and (active := [a for a, is_on in entries if is_on]):
            self.automatic_array = active[0]
            return active[0].on_cells, active[:1], False
        for on_cells in (False, True) if self.Association is None else (self.Association,):
            present = {array.name: array for array, _ in entries if array.on_cells == on_cells}
            if all(name in present for name in names):
                return on_cells, [present[name] for name in names], self.UseCoordinates or not names
        offer = (f"'{a.name}' (cells)" if a.on_cells else f"'{a.name}'" for a, _ in entries)
        raise InputError(
            f"The arrays {', '.join(map(repr, names))} must all be on the points or all on the "
            f"cells, and hold numbers. Arrays here: {', '.join(dict.fromkeys(offer)) or 'none'}."
        )


def _centre_table(found: Clusters, variables: list[tuple[str, int]], rank: int) -> dict[str, Array]:
    """A row for each cluster, on rank 0. ``variables`` are names and numbers of components."""
    columns: dict[str, Array] = {"ClusterId": np.arange(len(found.sizes), dtype=np.int32)}
    columns |= {"Size": found.sizes, "Inertia": found.inertias}
    first = 0
    for name, width in variables:
        name = f"{name} Center" if name in columns or not name else name
        columns[name] = found.centres[:, first if width == 1 else slice(first, first + width)]
        first += width
    return {name: column[:0] if rank else column for name, column in columns.items()}


def _cell_centres(partition: Partition) -> Array:
    centres = arrays.ArraySpec.new("", float, 3).empty(partition.cells.count)
    vtkCellCenters.ComputeCellCenters(leaf_of(partition), centres)
    return arrays.to_numpy(centres)
