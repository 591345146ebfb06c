"""Persistence pairs: each block settles what it safely can, and the merge settles the rest."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from parablocks import perf
from parablocks.analysis.morse_smale import flow, names
from parablocks.analysis.morse_smale.cells import CELL, DOWN, KEPT, UP
from parablocks.analysis.morse_smale.extrema import ExtremaSweep
from parablocks.analysis.morse_smale.matrix import ENTRY, ROW, Matrix
from parablocks.analysis.morse_smale.names import NAMED, Records, records
from parablocks.analysis.morse_smale.patch import Patch
from parablocks.analysis.morse_smale.saddles import SaddleSweep
from parablocks.analysis.morse_smale.sweep import Problem, Sweep
from parablocks.base.types import Indices
from parablocks.comm import Layout, Merge
from parablocks.comm.memory import GrowingNeed
from parablocks.comm.query import joined
from parablocks.perf import progress
from parablocks.worklets.threads import map_tasks

# A critical cell that is kept, with the level of its partner if it has one.
SURVIVOR = np.dtype([*NAMED.descr, ("partner", np.int64), ("is_paired", bool), ("is_birth", bool)])
_VERDICT = np.dtype([*NAMED.descr, ("partner", np.int64), ("is_row", bool)])

# What the merge takes at its peak for a column that no block could settle, beside its entries.
BYTES_PER_COLUMN = 250


class Pairing:
    """Marks the pairs in the patches' codes, and cancels those at or below ``threshold``."""

    def __init__(
        self, layout: Layout, merge: Merge, patches: Mapping[int, Patch], threshold: float
    ) -> None:
        self._layout, self._merge, self._patches = layout, merge, patches
        self._threshold = threshold
        self._survivors: dict[int, list[Records]] = {gid: [] for gid in patches}

    def run(self, dimension: int) -> dict[int, list[Records]]:
        """Returns the ``SURVIVOR``s of each block, in parts. Collective."""
        with perf.phase("extrema"):
            self._solve(ExtremaSweep, [Problem(0, dual=False), Problem(dimension, dual=True)])
        if dimension == 3:  # last, when half of the saddles are known to be paired elsewhere
            with perf.phase("saddles"):
                self._solve(SaddleSweep, [Problem(1, dual=False)])
        for gid, patch in self._patches.items():
            for keys in patch.critical:
                alone = keys[patch.codes_of(keys) & (UP | DOWN) == 0]
                self._keep(gid, patch.names_of(alone), patch.levels_of(alone), None, True)
        return self._survivors

    def run_in_blocks(self, dimension: int) -> list[int]:
        """Settle only what each block can alone. Returns how many columns each merge would get."""
        stages: list[tuple[type[Sweep], Problem]] = [
            (ExtremaSweep, Problem(0, dual=False)),
            (ExtremaSweep, Problem(dimension, dual=True)),
        ]
        if dimension == 3:
            stages.append((SaddleSweep, Problem(1, dual=False)))
        counts = []
        for kind, problem in stages:
            counts.append(0)
            for gid, patch in self._patches.items():
                sweep = kind(patch, problem)
                sweep.run()
                self._mark_own(gid, sweep)
                counts[-1] += len(sweep.unsettled)
                progress.report()
        return counts

    def _solve(self, kind: type[Sweep], problems: Sequence[Problem]) -> None:
        sweeps = [{g: kind(p, problem) for g, p in self._patches.items()} for problem in problems]
        with perf.phase("sweep"):
            map_tasks(Sweep.run, (sweep for each in sweeps for sweep in each.values()))
        for problem, each in zip(problems, sweeps, strict=True):
            matrices = unsettled_matrices(self._layout, each)
            perf.count("columns merged", sum(len(m.columns) for m in matrices.values()))
            for gid in self._patches:
                self._mark_own(gid, each.pop(gid))
            roots = self._merge.reduce(matrices, finish=Matrix.reduced)
            del matrices
            self._mark_merged(problem, [roots.pop(root).reduced().pairs for root in list(roots)])

    def _mark_own(self, gid: int, sweep: Sweep) -> None:
        patch, ends = sweep.patch, (sweep.pivots, sweep.paired)
        values = [patch.levels_of(keys) for keys in ends]
        for is_row, keys, own, other in zip((True, False), ends, values, values[::-1], strict=True):
            kept = self._mark(patch, sweep.problem, keys & CELL, own, other, is_row)
            is_birth = is_row != sweep.problem.dual
            self._keep(gid, patch.names_of(keys[kept]), own[kept], other[kept], is_birth)

    def _mark_merged(self, problem: Problem, settled: list[Records]) -> None:
        verdicts = [np.zeros(0, _VERDICT)]
        for pairs in settled:
            for end, other in (("row", "column"), ("column", "row")):
                known = {"name": pairs[end]["name"], "level": pairs[end]["level"]}
                known |= {"partner": pairs[other]["level"]}
                verdicts.append(records(_VERDICT, len(pairs), is_row=end == "row", **known))
        for gid, heard in names.to_owners(self._layout, joined(verdicts)).items():
            patch, values = self._patches[gid], (heard["level"], heard["partner"])
            cells = patch.cells_named(heard["name"])
            kept = heard[self._mark(patch, problem, cells, *values, heard["is_row"])]
            is_birth = kept["is_row"] != problem.dual
            self._keep(gid, kept["name"], kept["level"], kept["partner"], is_birth)

    def _mark(
        self,
        patch: Patch,
        problem: Problem,
        cells: Indices,
        own: Indices,
        other: Indices,
        is_row: Any,
    ) -> Any:
        """Note that ``cells`` are paired. Returns which of them are kept."""
        kept = patch.levels.persists(own, other, self._threshold)
        marks = np.where(is_row, problem.row_mark, problem.column_mark) + KEPT * ~kept
        patch.cells.codes[cells] ^= marks.astype(np.uint8)
        return kept

    def _keep(
        self, gid: int, name: Indices, level: Indices, partner: Indices | None, is_birth: Any
    ) -> None:
        if not len(name):
            return
        kept = records(SURVIVOR, len(name), name=name, level=level, is_birth=is_birth)
        if partner is not None:
            kept["partner"], kept["is_paired"] = partner, True
        self._survivors[gid].append(self._patches[gid].drawer.keep(kept))


def unsettled_matrices(layout: Layout, sweeps: Mapping[int, Sweep]) -> dict[int, Matrix]:
    """Each block's unsettled columns, followed to their ends in all blocks. Collective."""
    group, need = layout.group, GrowingNeed("Pairing cells between blocks", "Use fewer blocks.")
    need.add(BYTES_PER_COLUMN * sum(len(sweep.unsettled) for sweep in sweeps.values()))
    columns = {gid: sweep.patch.named(sweep.unsettled) for gid, sweep in sweeps.items()}
    starts = joined([np.zeros(0, NAMED), *columns.values()])["name"]
    found = flow.follow(layout, sweeps, flow.tickets(group, len(starts)), starts, need)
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
    return records(ROW, len(rows), name=rows, level=found["level"][first], balance=sign * counts)
