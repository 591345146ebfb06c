"""BlockPerformance."""

from __future__ import annotations

import operator
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkDataSet, vtkTable

from parablocks import perf
from parablocks.analysis.performance import by_rank, save_profile
from parablocks.base.types import Array
from parablocks.bridge import arrays, datasets, tables
from parablocks.bridge.pipeline.algorithm import DataObjects, Filter
from parablocks.bridge.pipeline.input_files import files_upstream
from parablocks.comm import Group
from parablocks.io.replacing import replacing
from parablocks.io.targets import InputFiles
from parablocks.operations.operation import ResultPart
from parablocks.operations.parameters import Choice, Integer, Port, Text, Texts
from parablocks.perf.timers import Scope


class BlockPerformance(Filter):
    """Shows where each rank's time has gone, on that rank's own part of the data.

    The timers are those of parablocks.perf, which the filters use and a simulation can. Each
    becomes a cell array, and a column of a table with a row for each rank.
    """

    OUTPUTS = ("Domain", "Ranks")
    RESULT = (
        ResultPart(
            "busy", 0, "samples", "The seconds that each cell's rank has worked.", "BusyTime"
        ),
        ResultPart("table", 1, "table", "The timers and counters of each rank."),
    )

    Input = Port("Any dataset, or a composite of datasets.")
    Scope: Choice[Scope] = Choice(
        "Whose time is shown. Analysis is that in filters and Catalyst, and Simulation the rest.",
        default="All",
        options={"All": "all", "Simulation": "simulation", "Analysis": "analysis"},
        group="Profile",
    )
    Span = Choice(
        "All time so far, or that since this filter last ran.",
        default="Whole Run",
        options={"Whole Run": False, "Since Last Update": True},
        group="Profile",
    )
    Measure = Choice(
        "A timer's seconds without or with those of the timers inside it.",
        default="Exclusive",
        options={"Exclusive": "exclusive", "Inclusive": "seconds"},
        group="Profile",
    )
    Timers = Texts(
        "The timers that become arrays. If none is named, the largest do.", group="Timers"
    )
    NumberOfTimers = Integer(
        "How many of the largest timers become arrays.",
        default=5,
        group="Timers",
        shown_if=("Timers", None),
    )
    ProfileFile = Text(
        "If it is set, the profile and the trace are saved to this JSON file.", group="Profile"
    )

    _before: tuple[str, perf.Profile] | None = None  # the last run's scope and snapshot
    _profiles: tuple[perf.Profile, ...] = ()

    def GetProfiles(self) -> list[perf.Profile]:
        """On rank 0, each rank's profile of the last run."""
        return [] if self.GetLastError() else list(self._profiles)

    def GetLastReport(self) -> str:
        return by_rank(profiles) if (profiles := self.GetProfiles()) else ""

    def files_replaced(self) -> list[Path]:
        """The files that a run writes by itself."""
        return [Path(self.ProfileFile)] if self.ProfileFile else []

    def new_outputs(self, data: vtkDataObject) -> DataObjects:
        return [datasets.empty_like(data), vtkTable()]

    def execute(self, group: Group, inputs: DataObjects, outputs: DataObjects) -> None:
        profile = now = perf.snapshot(self.Scope)
        scope_before, before = self._before or ("", now)
        if self.Span and self.Scope == scope_before:
            profile = now - before
        self._before = self.Scope, now
        own = {name: getattr(timing, self.Measure) for name, timing in profile.by_name().items()}
        totals = group.allreduce(Counter(own))
        names = sorted(totals, key=lambda name: (-totals[name], name))
        if unknown := [name for name in self.Timers if name not in names]:
            self.warn(group, f"No timer '{unknown[0]}' has run. There are: {', '.join(names)}.")

        times = {"BusyTime": profile.busy, "TotalTime": profile.seconds}
        shown = self.Timers or names[: self.NumberOfTimers]
        values = times | {_column(name): own.get(name, 0) for name in shown}
        datasets.map_leaves(inputs[0], outputs[0], partial(_with_constants, group.rank, values))

        parts = datasets.leaves(inputs[0])
        bounds, cells = datasets.bounds_of(parts), sum(part.GetNumberOfCells() for part in parts)
        row = {"Cells": cells, "Bounds": bounds or (np.nan,) * 6, **times}
        row |= {_column(name): own.get(name, 0) for name in names}
        for name in sorted(group.allreduce(profile.counters, operator.or_)):
            row[_column(name, "count")] = profile.counters.get(name, 0)
        gathered = group.gather((profile, row))
        self._profiles = tuple(each for each, _ in gathered)
        columns: dict[str, Array] = {"Rank": np.arange(len(gathered), dtype=np.int32)}
        for name, like in row.items():
            dtype = np.int64 if name == "Cells" else np.float64
            column = np.array([each[name] for _, each in gathered], dtype)
            columns[name] = column.reshape(-1, *np.shape(like))
        tables.add_columns(outputs[1].GetRowData(), columns)
        if self.ProfileFile:
            with replacing(group, InputFiles(lambda: files_upstream(self))):
                save_profile(group, self.ProfileFile, profile, bounds)


def _column(name: str, unit: str = "s") -> str:
    return arrays.legible(f"{name} ({unit})")


def _with_constants(rank: int, values: dict[str, float], dataset: vtkDataSet) -> vtkDataSet:
    """A shallow copy of ``dataset``, with a constant cell array for the rank and each value."""
    copy = datasets.shallow_copy(dataset)
    specs = {arrays.ArraySpec.new(name, np.float32): value for name, value in values.items()}
    for spec, value in ({arrays.ArraySpec.new("Rank", np.int32): rank} | specs).items():
        array = spec.empty(dataset.GetNumberOfElements(dataset.CELL))
        array.Fill(value)
        copy.GetCellData().AddArray(array)
    return copy
