"""The block-parallel algorithm, step by step.

Its outline is that of Peterka et al., "Scalable Parallel Building Blocks for Custom Data Analysis"
(2011): a discrete gradient in each block, simplification there, and a merge of what is left. Here a
block cancels only the pairs that no other block can change, so the result does not depend on the
blocks. A grid and a mesh differ only in their gradient, and in the geometry that comes with it.

Out of core, the blocks wait in their layout's ``BlockStore``, from which each step loads them.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

from parablocks import perf
from parablocks.analysis.morse_smale.arc_tracing import trace_arcs
from parablocks.analysis.morse_smale.basins import Labels
from parablocks.analysis.morse_smale.connectors import trace_walls_and_connectors
from parablocks.analysis.morse_smale.critical_points import CriticalPointIndex
from parablocks.analysis.morse_smale.grids.budget import ComplexBudget
from parablocks.analysis.morse_smale.grids.gradient import (
    GridGradient,
    contents_of_grid,
    summary_of_grid,
)
from parablocks.analysis.morse_smale.manifolds import label_manifolds
from parablocks.analysis.morse_smale.meshes.gradient import MeshGradient, layout_for
from parablocks.analysis.morse_smale.meshes.pieces import PieceWithHalo, summary_of_mesh
from parablocks.analysis.morse_smale.pairs import list_pairs
from parablocks.analysis.morse_smale.result import Complex, Segmentation
from parablocks.analysis.morse_smale.reuse import GradientSource
from parablocks.analysis.morse_smale.segmentation import segment
from parablocks.analysis.morse_smale.settings import (
    DEFAULT_PARTS,
    DIRECTIONS,
    ComplexSettings,
    Part,
)
from parablocks.base.types import Array
from parablocks.comm import BlockField, InputError, Layout, Merge
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.meshes.samples import MeshSamples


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
    allocate_labels: Callable[[str, int], Labels] | None = None,
    keep_pairs: bool = False,
) -> Complex[BlockField]:
    """Find the Morse-Smale complex of a scalar field, simplified by persistence. Collective.

    Args:
        field: This rank's blocks, with arrays in (z, y, x) order. They may be spilled to a file.
        grid: Where the field's points are.
        scalars: The name of the array. NaN makes a hole in the domain.
        threshold: Pairs whose persistence is at or below this are cancelled.
        absolute: Whether ``threshold`` is in the array's units, not a share of its finite range.
        parts: What to find beside the critical points and pairs: any of "segmentation", "diagram",
            "connectors", and "descending" or "ascending" followed by " arcs" or " walls".
        merge: A merge on the field's layout. The default is a complete one.
        full_arcs: Whether every arc runs all the way to its extremum. Otherwise, if the arcs are
            very long in all, each ends where it meets another.
        budget: The memory to keep within. Beyond it, the error names a budget that will do.
        allocate_labels: Makes an array of the segmentation, given its name and a block's id.
        keep_pairs: Whether to keep the gradient and all pairs, so that a later call on the same
            values can reuse them for any threshold and parts. The field's group must have been
            made with ``remembers=True``.

    Returns:
        This rank's share of the complex.
    """
    summary = summary_of_grid(field, grid, scalars)
    if summary.dimension < 2:
        raise InputError(f"The grid has {grid.shape[::-1]} values, and must be 2D or 3D.")
    settings = ComplexSettings.of(summary, threshold, absolute)
    settings = replace(settings, parts=parts, full_arcs=full_arcs)
    find_gradient = partial(GridGradient, field, grid, summary)
    contents = contents_of_grid(field, grid, summary) if keep_pairs else None
    source = GradientSource(find_gradient, merge or Merge(field.layout), field.layout, contents)
    compute = partial(_compute, source, settings, field.holding, allocate_labels)
    if budget:
        return budget.enforce(field.layout, compute, partial(find_gradient, settings))
    return compute()


@perf.phase("morse-smale")
def mesh_morse_smale(
    samples: MeshSamples,
    threshold: float = 0.01,
    *,
    absolute: bool = False,
    parts: Collection[Part] = DEFAULT_PARTS,
    merge_for: Callable[[Layout], Merge] = Merge,
    full_arcs: bool = False,
    keep_pairs: bool = False,
) -> Complex[dict[str, Array]]:
    """Find the Morse-Smale complex of ``samples`` at the points of a mesh. Collective.

    Each rank's piece is one block, and ``merge_for`` makes the merge for the layout of those
    blocks. The other arguments and the result are as for ``morse_smale``.
    """
    summary = summary_of_mesh(samples)
    if summary.dimension < 2:
        raise InputError(
            "The mesh has only lines, and must be 2D or 3D. BlockMergeTree takes lines."
        )
    settings = ComplexSettings.of(summary, threshold, absolute)
    settings = replace(settings, parts=parts, full_arcs=full_arcs)
    piece, layout = PieceWithHalo.of_cells(samples), layout_for(samples.group)

    def at_samples(labels: dict[int, dict[str, Labels]]) -> dict[str, Array]:
        return {name: piece.spread(own, -1) for name, own in labels[layout.group.rank].items()}

    find_gradient = partial(MeshGradient, layout, piece)
    contents = piece.contents() if keep_pairs else None
    source = GradientSource(find_gradient, merge_for(layout), layout, contents)
    return _compute(source, settings, at_samples)


def _compute(
    source: GradientSource,
    settings: ComplexSettings,
    on_input: Callable[[dict[int, dict[str, Labels]]], Segmentation],
    allocate_labels: Callable[[str, int], Labels] | None = None,
) -> Complex[Segmentation]:
    # 1. Each block matches its cells into a discrete gradient. Unmatched cells are critical.
    # 2. Critical cells form persistence pairs: within each block where that is safe, and the rest
    # in the merge. Pairs at or below the threshold are cancelled.
    gradient, survivors = source.simplified(settings)

    # 3. The cells that are left are the critical points. They are gathered, and get their numbers.
    critical = CriticalPointIndex(gradient, source.merge, survivors)
    del survivors
    pairs, diagram = list_pairs(gradient, critical)
    gradient.store.unload_all()  # the merge has touched all blocks

    # 4. The separatrices. Those between saddles come first, because they need the gradient as it
    # is, and labelling the extrema's manifolds reverses its cancelled paths.
    perf.progress.report(0.6, "Tracing separatrices")
    walls, connectors = trace_walls_and_connectors(gradient, critical)
    parts = settings.parts
    needed = [each for each in DIRECTIONS if "segmentation" in parts or f"{each} arcs" in parts]
    manifolds = label_manifolds(gradient, critical.own, needed)
    arcs = trace_arcs(gradient, critical, manifolds) + connectors

    # 5. Each point gets the labels of the manifolds that it lies in.
    labels = None
    if "segmentation" in parts:
        labels = on_input(segment(gradient, critical, manifolds, allocate_labels))
    del manifolds
    found = Complex(gradient, critical.points, pairs, diagram, arcs, walls, labels)
    gradient.blocks.clear()  # the geometry may refer to them
    return found
