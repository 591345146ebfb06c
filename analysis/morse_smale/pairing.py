"""Persistence pairs: each block settles what it safely can, and the merge settles the rest."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from parablocks import perf
from parablocks.analysis.grid import Floats
from parablocks.analysis.morse_smale import flow, names
from parablocks.analysis.morse_smale.cells import CELL, DOWN, KEPT, UP
from parablocks.analysis.morse_smale.extrema import ExtremaSweep
from parablocks.analysis.morse_smale.matrix import ENTRY, ROW, Matrix
from parablocks.analysis.morse_smale.names import NAMED, Records, records
from parablocks.analysis.morse_smale.patch import Patch
from parablocks.analysis.morse_smale.saddles import SaddleSweep
from parablocks.analysis.morse_smale.sweep import Problem, Sweep
from parablocks.analysis.worklets.compact import Indices
from parablocks.analysis.worklets.threads import map_tasks
from parablocks.comm import Layout, Merge
from parablocks.comm.errand import joined
from parablocks.comm.memory import require_memory

# A critical cell that is kept, with the value of its partner; NaN if it has none.
SURVIVOR = np.dtype([*NAMED.descr, ("partner", np.float64), ("is_birth", bool)])
_VERDICT = np.dtype([*NAMED.descr, ("partner", np.float64), ("is_row", bool)])
_BYTES_PER_ENTRY = 250


def persistence(one: Floats, other: Floats) -> Floats:
    """How far apart the values are; 0 also between equal infinities."""
    with np.errstate(invalid="ignore", over="ignore"):
        return np.where(one == other, 0, np.abs(one - other))


class Pairing:
    """Marks the pairs in the patches' codes, and cancels those at or below ``threshold``."""

    def __init__(
        self, layout: Layout, merge: Merge, patches: Mapping[int, Patch], threshold: float
    ) -> None:
        self._layout, self._merge, self._patches = layout, merge, patches
        self._threshold = threshold
        self._survivors: dict[int, list[Records]] = {gid: [] for gid in patches}

    def run(self, dimension: int) -> dict[int, Records]:
        """Returns the ``SURVIVOR``s of each block. Collective."""
        with perf.phase("extrema"):
            self._solve(ExtremaSweep, [Problem(0, dual=False), Problem(dimension, dual=True)])
        if dimension == 3:  # last, when half of the saddles are known to be paired elsewhere
            with perf.phase("saddles"):
                self._solve(SaddleSweep, [Problem(1, dual=False)])
        for gid, patch in self._patches.items():
            for keys in patch.critical:
                alone = keys[patch.codes_of(keys) & (UP | DOWN) == 0]
                self._keep(gid, patch.names_of(alone), patch.values_of(alone), np.nan, True)
        return {gid: joined(self._survivors.pop(gid)) for gid in self._patches}

    def _solve(self, kind: type[Sweep], problems: Sequence[Problem]) -> None:
        sweeps = [{g: kind(p, problem) for g, p in self._patches.items()} for problem in problems]
        with perf.phase("sweep"):
            map_tasks(Sweep.run, (sweep for each in sweeps for sweep in each.values()))
        for problem, each in zip(problems, sweeps, strict=True):
            matrices = unsettled_matrices(self._layout, each)
            perf.count("columns merged", sum(len(m.columns) for m in matrices.values()))
            size = _BYTES_PER_ENTRY * sum(len(m.entries) for m in matrices.values())
            require_memory(self._layout.group, size, "Pairing cells between blocks")
            for gid in self._patches:
                self._mark_own(gid, each.pop(gid))
            roots = self._merge.reduce(matrices, finish=Matrix.reduced)
            self._mark_merged(problem, [root.reduced().pairs for root in roots.values()])

    def _mark_own(self, gid: int, sweep: Sweep) -> None:
        patch, ends = sweep.patch, (sweep.pivots, sweep.paired)
        values = [patch.values_of(keys) for keys in ends]
        for is_row, keys, own, other in zip((True, False), ends, values, values[::-1], strict=True):
            kept = self._mark(patch, sweep.problem, keys & CELL, own, other, is_row)
            is_birth = is_row != sweep.problem.dual
            self._keep(gid, patch.names_of(keys[kept]), own[kept], other[kept], is_birth)

    def _mark_merged(self, problem: Problem, settled: list[Records]) -> None:
        verdicts = [np.zeros(0, _VERDICT)]
        for pairs in settled:
            for end, other in (("row", "column"), ("column", "row")):
                known = {"name": pairs[end]["name"], "value": pairs[end]["value"]}
                known |= {"partner": pairs[other]["value"]}
                verdicts.append(records(_VERDICT, len(pairs), is_row=end == "row", **known))
        for gid, heard in names.to_owners(self._layout, joined(verdicts)).items():
            patch, values = self._patches[gid], (heard["value"], heard["partner"])
            cells = patch.cells_named(heard["name"])
            kept = heard[self._mark(patch, problem, cells, *values, heard["is_row"])]
            is_birth = kept["is_row"] != problem.dual
            self._keep(gid, kept["name"], kept["value"], kept["partner"], is_birth)

    def _mark(
        self,
        patch: Patch,
        problem: Problem,
        cells: Indices,
        own: Floats,
        other: Floats,
        is_row: Any,
    ) -> Any:
        """Note that ``cells`` are paired. Returns which of them are kept."""
        kept = persistence(own, other) > self._threshold
        marks = np.where(is_row, problem.row_mark, problem.column_mark) + KEPT * ~kept
        patch.cells.codes[cells] ^= marks.astype(np.uint8)
        return kept

    def _keep(self, gid: int, name: Indices, value: Floats, partner: Any, is_birth: Any) -> None:
        columns = {"name": name, "value": value, "partner": partner, "is_birth": is_birth}
        self._survivors[gid].append(records(SURVIVOR, len(name), **columns))


def unsettled_matrices(layout: Layout, sweeps: Mapping[int, Sweep]) -> dict[int, Matrix]:
    """Each block's unsettled columns, followed to their ends in all blocks. Collective."""
    group = layout.group
    columns = {gid: sweep.patch.named(sweep.unsettled) for gid, sweep in sweeps.items()}
    starts = joined([np.zeros(0, NAMED), *columns.values()])["name"]
    found = flow.follow(layout, sweeps, flow.tickets(group, len(starts)), starts)
    found = {gid: items[~items["rides"]] for gid, items in found.items()}

    heard = flow.homeward(group, joined([np.zeros(0, flow.FOUND), *found.values()]))
    heard = heard.take(np.argsort(heard["ticket"]))
    numbers = heard["ticket"] & flow.NUMBER
    ends = np.searchsorted(numbers, np.cumsum([0, *map(len, columns.values())]))
    matrices = {}
    for gid, share in zip(sweeps, map(slice, ends, ends[1:]), strict=True):
        mine = heard[share]
        rows = joined([_rows(found[gid], 1), _rows(mine, -1)])
        entries = records(ENTRY, len(mine), column=starts[numbers[share]], row=mine["name"])
        matrices[gid] = Matrix(sweeps[gid].problem.dual, rows, columns[gid], entries)
    return matrices


def _rows(found: Records, sign: int) -> Records:
    rows, first, counts = np.unique(found["name"], return_index=True, return_counts=True)
    return records(ROW, len(rows), name=rows, value=found["value"][first], balance=sign * counts)
