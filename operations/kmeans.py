"""What BlockKMeans does."""

from __future__ import annotations

import operator

import numpy as np

from parablocks.analysis.kmeans import Clusters, kmeans
from parablocks.analysis.kmeans.dataset_rows import Positions, rows_of
from parablocks.base.types import Array
from parablocks.comm import Group, InputError
from parablocks.datamodel.dataset import Dataset
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.partition import Partition
from parablocks.operations.array_choice import ArrayNames
from parablocks.operations.geometry import TableData
from parablocks.operations.inputs import InputStep, OperationInput
from parablocks.operations.operation import Operation, ResultPart
from parablocks.operations.outputs import NewArray, Outputs
from parablocks.operations.parameters import (
    Choice,
    Flag,
    Integer,
    Port,
    Real,
    Reals,
    about_parameter,
)

_CLUSTER = NewArray("ClusterId", np.int32, is_active=True)


class KMeansOperation(Operation):
    """Groups points or cells into K clusters by their values, their positions, or both.

    The array ClusterId numbers the clusters from 0. It is -1 for a point or cell that is blanked,
    or that has NaN or an infinity among its values.
    """

    OUTPUTS = ("Clusters", "Centers")
    RESULT = (
        ResultPart(
            "labels",
            0,
            "samples",
            "The number of the cluster that each sample belongs to, or -1.",
            _CLUSTER.name,
        ),
        ResultPart(
            "table",
            1,
            "table",
            "A row for each cluster, with its size, its centre and its inertia, which is the sum "
            "of the squared distances from that centre.",
        ),
        ResultPart(
            "iterations", 1, "number", "The number of iterations that were run.", "Iterations"
        ),
    )

    Input = Port("Any dataset, or a composite of datasets.")
    Variables = ArrayNames(
        "The arrays to cluster by, with all their components. If none is named and UseCoordinates "
        "is off, the active scalars are used, or the coordinates if there are no scalars."
    )
    UseCoordinates = Flag(
        "Also cluster by the points' positions, or the cells' centres.", group="Samples"
    )
    Association: Choice[bool | None] = Choice(
        "Whether points or cells are clustered. Auto takes the points if they have all the named "
        "arrays, and otherwise the cells.",
        default="Auto",
        options={"Auto": None, "Points": False, "Cells": True},
        group="Samples",
    )
    K = Integer("The number of clusters.", default=5, least=1, group="Clusters")
    Standardize = Flag(
        "Scale each component to a standard deviation of 1 first, so that arrays in different "
        "units count alike.",
        group="Samples",
    )
    MaxNumIterations = Integer(
        "The greatest number of iterations of Lloyd's algorithm.", default=50, group="Iterations"
    )
    Tolerance = Real(
        "The iterations end once no more than this fraction of the points or cells change their "
        "cluster.",
        default=0.01,
        least=0,
        group="Iterations",
    )
    Seed = Integer(
        "The seed of the random choice of the first centres. Another seed may give other clusters.",
        advanced=True,
        group="Clusters",
        shown_if=("InitialCenters", None),
    )
    InitialCenters = Reals(
        "The K centres to start from, in place of random ones. List them one after another. Each "
        "has the components of the arrays in their order, and then x, y and z if the coordinates "
        "are used.",
        advanced=True,
        group="Clusters",
    )

    def operate(self, group: Group, given: OperationInput, outputs: Outputs) -> None:
        step = given.current()
        with about_parameter("Variables"):
            on_cells, selected, uses_positions = self._variables(group, step)
        names = [array.name for array in selected]
        partitions = [each for each in step.partitions(names) if each.count(on_cells)]
        dataset = Dataset(group, partitions, names, keeps_ghosts=True)
        variables = [(array.name, array.components) for array in selected]
        positions: Positions | None = None
        if uses_positions:
            variables.append(("Coordinates", 3))
            positions = step.cell_centres if on_cells else Partition.positions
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
        labels = ([own] for own in np.split(found.labels, ends[:-1]))
        by_partition = dict(zip(dataset.partitions, labels, strict=False))
        outputs.extend_input(0, on_cells, [_CLUSTER], by_partition)
        constants = {"Iterations": np.array([found.iterations])}
        outputs.add_constants(0, constants)
        outputs.set(1, TableData(_centre_table(found, variables, group.rank), constants))

    def _variables(self, group: Group, step: InputStep) -> tuple[bool, list[SelectedArray], bool]:
        """Whether cells are clustered, by which arrays, and whether by position."""
        here = {entry for catalogue in step.catalogues("Scalars") for entry in catalogue}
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
