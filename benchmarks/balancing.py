"""Load balancing with all seeds in a corner, and the experiments of Peterka et al. on 512³."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from measure import apart, in_turns, measure, world
from parablocks.analysis import Grid
from parablocks.analysis.streamlines import Stepping, random_seeds, trace_flow
from parablocks.analysis.tracing import GridFlow
from parablocks.comm import Block, BlockField, Decomposition, Group, RegularLayout
from report import Row, require_agreement
from streamlines import SEEDS, SIZE, traced
from workloads import abc_flow, image, seeds

LARGE = 512


def headline() -> Iterator[Row]:
    for flow, is_crowded in (("vortices", True), ("ABC", True), ("ABC", False)):
        runs = (partial(apart, placed, flow, is_crowded, mode, ranks=2) for mode in ("Auto", "Off"))
        balanced, plain = in_turns(*runs, turns=2)
        require_agreement(balanced.summary[0] == plain.summary[0], balanced, plain)
        workload = f"Streamlines from {'a corner' if is_crowded else 'all over'}, {flow}, two ranks"
        yield Row(workload, 2, balanced, "ours, unbalanced", plain)


def rows() -> Iterator[Row]:
    yield from headline()
    for count, cases in ((8192, (1, 2, 4, 8, 16)), (131_072, (1, 16))):
        alone = apart(round_robin, count, 1)
        for blocks in cases:
            split = apart(round_robin, count, blocks, ranks=2)
            require_agreement(split.summary == alone.summary, split, alone)
            name = f"512³, {count:,} seeds, {blocks} block{'s' * (blocks > 1)} a rank"
            yield Row(name, 2, split, "ours on one rank", alone)


def placed(flow: str, is_crowded: bool, mode: str) -> Any:
    """The streamline benchmark, whose seeds may be crowded into one eighth of the cube.

    The Taylor-Green vortices keep them there, and the ABC flow carries them off.
    """
    z, y, x = np.meshgrid(*[np.linspace(0, 2 * np.pi, SIZE)] * 3, indexing="ij", sparse=True)
    turning = np.sin(2 * x) * np.cos(2 * y) * np.cos(z), -np.cos(2 * x) * np.sin(2 * y) * np.cos(z)
    field = np.stack([*turning, np.zeros((SIZE,) * 3)], -1).astype(np.float32)
    data = image(field if flow == "vortices" else abc_flow(SIZE), 2 * np.pi / (SIZE - 1), world())
    return traced(False, data, seeds(SEEDS, 0.01, 0.49) if is_crowded else None, LoadBalancing=mode)


def round_robin(count: int, blocks: int) -> Any:
    """Random seeds in the ABC flow, with blocks dealt in turn and no balancing."""
    grid = Grid.uniform((LARGE,) * 3, spacing=2 * np.pi / (LARGE - 1))
    stepping = Stepping("rk4", "forward", max_steps=1000)
    with Group(world()) as group:
        cuts, whole = Decomposition(grid.shape, blocks * group.size), abc_flow(LARGE)
        layout, held = RegularLayout(group, cuts), {}
        for gid, core in layout.cores.items():
            box = cuts.bounds(gid, shared_faces=True)
            held[gid] = Block(box, {"f": whole[box.within(cuts.domain.box)].copy()}, gid, core)
        del whole

        def run(number: int) -> Any:
            flow = GridFlow(BlockField(layout, held), grid, "f")
            return trace_flow(flow, random_seeds(group, number, grid), stepping, balancing="off")

        run(64)
        return measure(
            lambda: run(count), lambda lines: group.allreduce(len(lines.times)), world(), 2
        )
