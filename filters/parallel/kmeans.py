"""BlockKMeans."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataSetAttributes, vtkTable
from vtkmodules.vtkFiltersCore import vtkCellCenters

from parablocks.analysis.kmeans import kmeans
from parablocks.analysis.kmeans.exact import near_zero
from parablocks.base.types import Array, Floats
from parablocks.bridge import arrays, datasets, tables
from parablocks.bridge.arrays import ArraySpec
from parablocks.bridge.incoming import from_vtk
from parablocks.bridge.outgoing import leaf_of, with_arrays
from parablocks.bridge.pipeline.algorithm import Filter
from parablocks.bridge.pipeline.array_choice import ArrayNames, catalogue
from parablocks.bridge.pipeline.parameters import Choice, Flag, Integer, Port, Real, Reals
from parablocks.comm import Group, InputError
from parablocks.datamodel import ownership
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.partition import Partition

_CLUSTER = ArraySpec.new("ClusterId", np.int32, roles=(vtkDataSetAttributes.SCALARS,))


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

    def new_outputs(self, data: Any) -> list[Any]:
        return [datasets.empty_like(data), vtkTable()]

    def execute(self, group: Group, inputs: list[Any], outputs: list[Any]) -> None:
        given = datasets.populated(group, inputs[0])
        on_cells, chosen, uses_places = self._variables(group, given)
        given = [part for part in given if part.GetNumberOfCells() or not on_cells]
        dataset = from_vtk(group, given, [array.name for array in chosen], keeps_ghosts=True)
        widths = [array.components for array in chosen] + [3] * uses_places
        rows, origin = _rows(group, dataset.partitions, on_cells, chosen, uses_places)
        counted = ownership.owned(dataset, on_cells, [[own] for own in rows], by_values=True)
        found = kmeans(
            group,
            rows[0] if len(rows) == 1 else np.concatenate([np.zeros((0, sum(widths))), *rows]),
            self.K,
            origin=origin,
            start=self.InitialCenters or None,
            seed=self.Seed,
            iterations=self.MaxNumIterations,
            tolerance=self.Tolerance,
            standardise=self.Standardize,
            counted=np.concatenate([np.zeros(0, bool), *counted]),
        )
        shares = np.split(found.labels, np.cumsum(list(map(len, rows)))[:-1])
        labels = [[(_CLUSTER, _CLUSTER.holding(share))] for share in shares]
        with_arrays(inputs[0], outputs[0], on_cells, zip(given, labels, strict=False))
        columns: dict[str, Array] = {"ClusterId": np.arange(self.K, dtype=np.int32)}
        columns |= {"Size": found.sizes, "Inertia": found.inertias}
        names = [array.name for array in chosen] + ["Coordinates"] * uses_places
        for name, centres in zip(names, np.hsplit(found.centres, np.cumsum(widths)), strict=False):
            name = f"{name} Center" if name in columns or not name else name
            columns[name] = centres[:, 0] if centres.shape[1] == 1 else centres
        tables.add_columns(
            outputs[1].GetRowData(),
            {name: c[: 0 if group.rank else None] for name, c in columns.items()},
        )
        for output in outputs:
            tables.add_columns(output.GetFieldData(), {"Iterations": np.array([found.iterations])})

    def _variables(
        self, group: Group, parts: Sequence[Any]
    ) -> tuple[bool, list[SelectedArray], bool]:
        """Whether cells are clustered, by which arrays, and whether by position."""
        self.automatic_array = None
        here = {
            entry for part in parts for entry in catalogue(part, "Scalars") if entry[0].components
        }
        entries = sorted(group.allreduce(here, operator.or_))
        names, places = list(dict.fromkeys(self.Variables)), (False, True)
        entries = [entry for entry in entries if self.Association in (None, entry[0].on_cells)]
        if not (names or self.UseCoordinates) and (active := [a for a, is_on in entries if is_on]):
            self.automatic_array = active[0]
            return active[0].on_cells, active[:1], False
        for on_cells in places if self.Association is None else (self.Association,):
            present = {array.name: array for array, _ in entries if array.on_cells == on_cells}
            if all(name in present for name in names):
                return on_cells, [present[name] for name in names], self.UseCoordinates or not names
        offer = dict.fromkeys(f"'{a.name}'{' (cells)' * a.on_cells}" for a, _ in entries)
        raise InputError(
            f"The arrays {', '.join(map(repr, names))} must all be on the points or all on the "
            f"cells, and hold numbers. Arrays here: {', '.join(offer) or 'none'}."
        )


def _rows(
    group: Group,
    parts: Sequence[Partition],
    on_cells: bool,
    chosen: Sequence[SelectedArray],
    uses_places: bool,
) -> tuple[list[Array], Floats]:
    """Each part's rows, with NaN where blanked, and the origin that they count from. Collective."""
    visible = [~ownership.missing(part, on_cells) for part in parts]
    variables, origins = [], []
    for array in chosen:
        given = [_values(part, array) for part in parts]
        moved, origin = near_zero(group, given, visible, array.components)
        variables.append(moved)
        origins.append(origin)
    if uses_places:
        variables.append([_centres(p) if on_cells else p.positions() for p in parts])
        origins.append(np.zeros(3))

    found = []
    for is_visible, *columns in zip(visible, *variables, strict=True):
        rows = columns[0]
        if len(columns) > 1:
            rows = np.hstack([column.astype(float, copy=False) for column in columns])
        found.append(rows if is_visible.all() else np.where(is_visible[:, None], rows, np.nan))
    return found, np.concatenate(origins)


def _values(part: Partition, chosen: SelectedArray) -> Array:
    values = part.required(chosen).values
    if math.prod(values.shape[1:]) != chosen.components:
        raise InputError(f"'{chosen.name}' has different numbers of components in two parts.")
    if values.dtype.kind == "U":
        raise InputError(f"'{chosen.name}' holds numbers in one part and text in another.")
    return values.reshape(-1, chosen.components)


def _centres(part: Partition) -> Array:
    centres = arrays.ArraySpec.new("", float, 3).empty(part.cells.count)
    vtkCellCenters.ComputeCellCenters(leaf_of(part), centres)
    return arrays.to_numpy(centres)
