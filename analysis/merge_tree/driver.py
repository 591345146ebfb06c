"""The merge tree, from the pairs that the Morse-Smale complex has between minima and saddles."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from parablocks import perf
from parablocks.analysis.merge_tree.basins import Basins, find_floors
from parablocks.analysis.merge_tree.segmentation import segment
from parablocks.analysis.merge_tree.tree import MergeTree, TreeIndex, kept_points
from parablocks.analysis.morse_smale.grids.gradient import (
    GridGradient,
    contents_of_grid,
    summary_of_grid,
)
from parablocks.analysis.morse_smale.manifolds import label_manifolds
from parablocks.analysis.morse_smale.meshes.gradient import MeshGradient, layout_for
from parablocks.analysis.morse_smale.meshes.pieces import PieceWithHalo, summary_of_mesh
from parablocks.analysis.morse_smale.reuse import GradientSource
from parablocks.analysis.morse_smale.settings import ComplexSettings, FieldSummary
from parablocks.base.types import Array, DType
from parablocks.comm import BlockField, Merge
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.meshes.samples import MeshSamples

Results = dict[str, Array]  # "arc" and "simplified"


@perf.phase("merge tree")
def merge_tree(
    field: BlockField,
    grid: Grid,
    scalars: str,
    threshold: float = 0.01,
    *,
    absolute: bool = False,
    split: bool = False,
    keep_pairs: bool = False,
) -> tuple[MergeTree, BlockField]:
    """Find how the parts of a field's sublevel sets appear and join as the level rises. Collective.

    Args:
        field: This rank's blocks, with arrays in (z, y, x) order.
        grid: Where the field's points are. They connect along the axes.
        scalars: The name of the array. NaN makes a hole in the domain.
        threshold: Branches whose persistence is at or below this are pruned.
        absolute: Whether ``threshold`` is in the array's units, not a share of its finite range.
        split: Whether to follow the superlevel sets instead, down from the maxima.
        keep_pairs: Whether to keep the gradient and all pairs, so that a later call on the same
            values can reuse them for any threshold. The field's group must have been made with
            ``remembers=True``.

    Returns:
        The tree, which only rank 0 gets; and this rank's blocks with two arrays. "arc" says which
        arc of the tree each point belongs to. "simplified" is the field without the pruned extrema.
    """
    summary = summary_of_grid(field, grid, scalars)
    settings = _settings_for(summary, threshold, absolute, split)
    find_gradient = partial(GridGradient, field, grid, summary)
    contents = contents_of_grid(field, grid, summary) if keep_pairs else None
    source = GradientSource(find_gradient, Merge(field.layout), field.layout, contents)
    tree, results = _compute(source, settings, summary.dtype)
    return tree, field.holding(results)


@perf.phase("merge tree")
def mesh_merge_tree(
    samples: MeshSamples,
    threshold: float = 0.01,
    *,
    absolute: bool = False,
    split: bool = False,
    keep_pairs: bool = False,
) -> tuple[MergeTree, Results]:
    """Find the merge tree of the ``samples`` of a mesh or of AMR. Collective.

    Points connect along edges, and cells across faces. The other arguments and the results are as
    for ``merge_tree``, but "arc" and "simplified" are plain arrays with a row for each sample.
    """
    summary, mesh = summary_of_mesh(samples), samples.mesh
    has_polytopes = not samples.selected.on_cells and mesh.dimension > 1
    piece = (
        PieceWithHalo.of_cells(samples) if has_polytopes else PieceWithHalo.of_neighbours(samples)
    )
    settings = _settings_for(
        summary._replace(dimension=piece.dimension), threshold, absolute, split
    )
    layout, contents = layout_for(samples.group), piece.contents() if keep_pairs else None
    source = GradientSource(partial(MeshGradient, layout, piece), Merge(layout), layout, contents)
    tree, in_blocks = _compute(source, settings, summary.dtype)
    own = in_blocks[samples.group.rank]
    arcs, simplified = piece.spread(own["arc"], -1), piece.spread(own["simplified"], 0)
    return tree, {"arc": arcs, "simplified": np.where(arcs < 0, samples.values, simplified)}


def _settings_for(
    summary: FieldSummary, threshold: float, absolute: bool, split: bool
) -> ComplexSettings:
    settings = ComplexSettings.of(summary, threshold, absolute)
    return replace(settings, codec=replace(settings.codec, is_reversed=split), only_minima=True)


def _compute(
    source: GradientSource, settings: ComplexSettings, dtype: DType
) -> tuple[MergeTree, dict[int, Results]]:
    # 1. Minima pair with saddles, as in the Morse-Smale complex. Short-lived pairs are cancelled.
    gradient, survivors = source.simplified(settings)
    critical = kept_points(gradient, survivors)

    # 2. Each point gets a path to one kept minimum. The highest point on it is the level at which
    # the two are first connected, and so the point's simplified value.
    perf.progress.report(0.5, "Finding the basins")
    labels = label_manifolds(gradient, critical, ["descending"])["descending"]
    basins = {gid: Basins(block, labels[gid]) for gid, block in gradient.blocks.items()}
    floors = find_floors(gradient, basins)

    # 3. Rank 0 joins the minima at the saddles between them, from the lowest up.
    perf.progress.report(0.7, "Building the tree")
    index = TreeIndex(gradient, critical, labels, basins)
    del critical, labels

    # 4. A point belongs to the arc above its minimum that spans its level.
    perf.progress.report(0.8, "Segmenting")
    results, sizes = segment(gradient, index.subtree, basins, floors, dtype)
    tree = index.tree(sizes)
    gradient.blocks.clear()
    return tree, results
