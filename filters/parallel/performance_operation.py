"""What BlockPerformance does. It writes files, and so stands here, above ``io``, without VTK."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from parablocks import perf
from parablocks.analysis.performance import save_profile
from parablocks.base.text import legible
from parablocks.base.types import Array
from parablocks.comm import Group
from parablocks.io.replacing import replacing
from parablocks.io.targets import InputFiles
from parablocks.operations.geometry import TableData
from parablocks.operations.inputs import OperationInput
from parablocks.operations.operation import Operation, ResultPart
from parablocks.operations.outputs import NewArray, Outputs
from parablocks.operations.parameters import Choice, Integer, Port, Text, Texts
from parablocks.perf.timers import Scope


class PerformanceOperation(Operation):
    """Shows where each rank has spent its time, on that rank's own part of the data.

    The times come from the timers of parablocks.perf. The filters use those, and a simulation can
    use them too. Each timer becomes a cell array, and a column of a table that has a row for each
    rank.
    """

    OUTPUTS = ("Domain", "Ranks")
    RESULT = (
        ResultPart(
            "busy",
            0,
            "samples",
            "For each cell, the seconds for which its rank was busy.",
            "BusyTime",
        ),
        ResultPart("table", 1, "table", "The timers and counters of each rank."),
    )

    Input = Port("Any dataset, or a composite of datasets.")
    Scope: Choice[Scope] = Choice(
        "Which time is shown. Analysis is the time spent in filters and in Catalyst, and "
        "Simulation is the rest.",
        default="All",
        options={"All": "all", "Simulation": "simulation", "Analysis": "analysis"},
        group="Profile",
    )
    Span = Choice(
        "Whether to show all the time so far, or only the time since this filter last ran.",
        default="Whole Run",
        options={"Whole Run": False, "Since Last Update": True},
        group="Profile",
    )
    Measure = Choice(
        "Exclusive leaves out the time of the timers that run inside a timer. Inclusive counts it.",
        default="Exclusive",
        options={"Exclusive": "exclusive", "Inclusive": "seconds"},
        group="Profile",
    )
    Timers = Texts(
        "The names of the timers that become cell arrays. If none is named, those with the most "
        "time are taken.",
        group="Timers",
    )
    NumberOfTimers = Integer(
        "How many timers become cell arrays if none is named.",
        default=5,
        group="Timers",
        shown_if=("Timers", None),
    )
    ProfileFile = Text(
        "A JSON file to save the profile and the trace to. If this is empty, nothing is saved.",
        group="Profile",
    )

    _before: tuple[str, perf.Profile] | None = None  # the last run's scope and snapshot
    _profiles: tuple[perf.Profile, ...] = ()

    def operate(self, group: Group, given: OperationInput, outputs: Outputs) -> None:
        partitions = given.current().partitions([])
        ends = np.reshape([each.bounds for each in partitions], (-1, 3))
        bounds = np.ravel([ends.min(axis=0), ends.max(axis=0)], "F").tolist() if partitions else []
        cells = sum(each.cells.count for each in partitions)
        painted = self._tabulate(group, given, outputs, cells, bounds)
        values = {
            each: [np.full(each.cells.count, value, new.dtype) for new, value in painted.items()]
            for each in partitions
        }
        outputs.extend_input(0, True, list(painted), values)

    def _tabulate(
        self,
        group: Group,
        given: OperationInput,
        outputs: Outputs,
        cells: int,
        bounds: Sequence[float],
    ) -> dict[NewArray, float]:
        """Output and save the timers of a rank with these ``cells`` and ``bounds``. Collective.

        Returns:
            The arrays for this rank's cells, each with its one value.
        """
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
        row: dict[str, Any] = {"Cells": cells, "Bounds": bounds or (np.nan,) * 6, **times}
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
        outputs.set(1, TableData(columns))
        if self.ProfileFile:
            with replacing(group, InputFiles(given.files)):
                save_profile(group, self.ProfileFile, profile, bounds)
        painted = {NewArray(name, np.float32): value for name, value in values.items()}
        return {NewArray("Rank", np.int32): group.rank} | painted


def _column(name: str, unit: str = "s") -> str:
    return legible(f"{name} ({unit})")
