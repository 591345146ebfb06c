"""The block-parallel algorithm, step by step.

Its outline is that of Peterka et al., "Scalable Parallel Building Blocks for Custom Data Analysis"
(2011): a discrete gradient in each block, simplification there, and a merge of what is left. Here a
block cancels only the pairs that no other block can change, so the blocks leave no trace.

Out of core, the blocks wait in their layout's ``BlockStore``, from which each step loads them.
"""

from __future__ import annotations

from collections.abc import Collection
from functools import partial

from parablocks import perf
from parablocks.analysis.morse_smale.arc_tracing import trace_arcs
from parablocks.analysis.morse_smale.budget import ComplexBudget
from parablocks.analysis.morse_smale.connectors import trace_walls_and_connectors
from parablocks.analysis.morse_smale.critical_points import CriticalPointIndex
from parablocks.analysis.morse_smale.gradient import DiscreteGradient
from parablocks.analysis.morse_smale.manifolds import label_manifolds
from parablocks.analysis.morse_smale.pairing import pair_critical_cells
from parablocks.analysis.morse_smale.result import Complex
from parablocks.analysis.morse_smale.segmentation import segment
from parablocks.analysis.morse_smale.settings import DEFAULT_PARTS, ComplexSettings, Part
from parablocks.comm import BlockField, Merge
from parablocks.datamodel.grid import Grid


@perf.phase("morse-smale")
def morse_smale(
    field: BlockField,
    grid: Grid,
    scalars: str,
    threshold: float = 0.01,
    *,
    absolute: bool = False,
    parts: Collection[Part] = DEFAULT_PARTS,
    merge: Merge | None = None,
    full_arcs: bool = False,
    budget: ComplexBudget | None = None,
) -> Complex:
    """Find the Morse-Smale complex of a scalar field, simplified by persistence. Collective.

    Args:
        field: This rank's blocks, with arrays in (z, y, x) order. They may be spilled to a file.
        grid: Where the field's points are.
        scalars: The name of the array. NaN makes a hole in the domain.
        threshold: Pairs whose persistence is at or below this are cancelled.
        absolute: Whether ``threshold`` is in the array's units, not a share of its finite range.
        parts: What to find beside the critical points and pairs: any of "segmentation",
            "connectors", and "descending" or "ascending" followed by " arcs" or " walls".
        merge: A merge on the field's layout. The default is a complete one.
        full_arcs: Whether every arc runs all the way to its extremum. Otherwise, if the arcs are
            very long in all, each ends where it meets another.
        budget: The memory to keep within. Beyond it, the error names a budget that will do.

    Returns:
        This rank's share of the complex.
    """
    settings = ComplexSettings(field, grid, scalars, threshold, absolute, parts, full_arcs)
    compute = partial(_compute, field, settings, merge or Merge(field.layout))
    return budget.enforce(compute, field, settings) if budget else compute()


def _compute(field: BlockField, settings: ComplexSettings, merge: Merge) -> Complex:
    # 1. Each block matches its cells into a discrete gradient. Unmatched cells are critical.
    perf.progress.report(0.02, "Finding the gradient")
    gradient = DiscreteGradient(field, settings)

    # 2. Critical cells form persistence pairs: within each block where that is safe, and the rest
    # in the merge. Pairs at or below the threshold are cancelled.
    perf.progress.report(0.3, "Pairing critical points")
    survivors = pair_critical_cells(gradient, merge)

    # 3. The cells that are left are the critical points. They are gathered, and get their numbers.
    critical = CriticalPointIndex(field.layout, merge, survivors, settings)
    del survivors
    gradient.store.unload_all()  # the merge has touched all blocks

    # 4. The separatrices. Those between saddles come first, because they need the gradient as it
    # is, and labelling the extrema's manifolds reverses its cancelled paths.
    perf.progress.report(0.6, "Tracing separatrices")
    walls, connectors = trace_walls_and_connectors(gradient, critical)
    for gid in gradient.blocks:
        gradient.blocks[gid].critical.clear()  # only the walls needed them
    manifolds = label_manifolds(gradient, critical)
    arcs = trace_arcs(gradient, critical, manifolds) + connectors

    # 5. Each point gets the labels of the manifolds that it lies in.
    segmentation = None
    if "segmentation" in settings.parts:
        segmentation = field.holding(segment(gradient, critical, manifolds))
    del gradient, manifolds
    pairs = critical.pairs()
    return Complex(field.layout, settings, critical.points, pairs, arcs, walls, segmentation)
