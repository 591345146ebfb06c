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
