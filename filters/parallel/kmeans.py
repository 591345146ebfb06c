"""BlockKMeans."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataSetAttributes, vtkTable
from vtkmodules.vtkFiltersCore import vtkCellCenters

from parablocks.analysis.kmeans import kmeans
from parablocks.comm import Group, InputError
from parablocks.filters.array_choice import ArrayNames, Chosen, catalogue
from parablocks.filters.base import Filter
from parablocks.filters.bridge import arrays, datasets, ownership, tables
from parablocks.filters.bridge.arrays import Form, Values
from parablocks.filters.parameters import Choice, Flag, Integer, Port, Real, Reals

_CLUSTER = Form.new("ClusterId", np.int32, roles=(vtkDataSetAttributes.SCALARS,))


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
        parts = datasets.populated(group, inputs[0])
        on_cells, chosen, uses_places = self._variables(group, parts)
        parts = [part for part in parts if part.GetNumberOfCells() or not on_cells]
        widths = [array.components for array in chosen] + [3] * uses_places
        rows = [_rows(part, on_cells, chosen, uses_places) for part in parts]
        counted = ownership.owned(group, parts, on_cells, rows)
        found = kmeans(
            group,
            rows[0] if len(rows) == 1 else np.concatenate([np.zeros((0, sum(widths))), *rows]),
            self.K,
            start=self.InitialCenters or None,
            seed=self.Seed,
            iterations=self.MaxNumIterations,
            tolerance=self.Tolerance,
            standardise=self.Standardize,
            counted=np.concatenate([np.zeros(0, bool), *counted]),
        )
        shares = np.split(found.labels, np.cumsum(list(map(len, rows)))[:-1])
        labels = dict(zip(map(id, parts), shares, strict=False))

        def labelled(dataset: Any) -> Any:
            copy = dataset.NewInstance()
            copy.ShallowCopy(dataset)
            if id(dataset) in labels:
                data = copy.GetCellData() if on_cells else copy.GetPointData()
                _CLUSTER.attach(_CLUSTER.holding(labels[id(dataset)]), data)
            return copy

        datasets.map_leaves(inputs[0], outputs[0], labelled)
        columns: dict[str, Values] = {"ClusterId": np.arange(self.K, dtype=np.int32)}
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

    def _variables(self, group: Group, parts: Sequence[Any]) -> tuple[bool, list[Chosen], bool]:
        """Whether cells are clustered, by which arrays, and whether by position."""
        here = {
            entry for part in parts for entry in catalogue(part, "Scalars") if entry[0].components
        }
        entries = sorted(group.allreduce(here, operator.or_))
        names, places = list(dict.fromkeys(self.Variables)), (False, True)
        entries = [entry for entry in entries if self.Association in (None, entry[0].on_cells)]
        if not (names or self.UseCoordinates) and (active := [a for a, is_on in entries if is_on]):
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


def _rows(part: Any, on_cells: bool, chosen: Sequence[Chosen], uses_places: bool) -> Values:
    """A part that lacks an array has NaN for it."""
    count, columns = part.GetNumberOfCells() if on_cells else part.GetNumberOfPoints(), []
    for array in chosen:
        found = array.find(part)
        if found is not None and found.GetNumberOfComponents() != array.components:
            raise InputError(f"'{array.name}' has different numbers of components in two parts.")
        values = (
            np.full(count * array.components, np.nan) if found is None else arrays.to_numpy(found)
        )
        columns.append(values.reshape(count, -1))
    if uses_places:
        columns.append(_centres(part) if on_cells else datasets.positions(part))
    rows = (
        columns[0]
        if len(columns) == 1
        else np.hstack([c.astype(float, copy=False) for c in columns])
    )
    is_hidden = ownership.hidden(part, on_cells)
    return np.where(is_hidden[:, None], np.nan, rows) if is_hidden.any() else rows


def _centres(part: Any) -> Values:
    centres = arrays.Form.new("", float, 3).empty(part.GetNumberOfCells())
    vtkCellCenters.ComputeCellCenters(part, centres)
    return arrays.to_numpy(centres)
