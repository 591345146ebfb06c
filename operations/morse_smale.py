"""What BlockMorseSmale does."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from parablocks.analysis.morse_smale import Complex, mesh_morse_smale, morse_smale
from parablocks.analysis.morse_smale.grids.budget import ComplexBudget
from parablocks.analysis.morse_smale.grids.gradient import halo_of
from parablocks.analysis.morse_smale.settings import Part
from parablocks.base.types import Array
from parablocks.comm import BlockField, Group, InputError, Layout, Merge
from parablocks.comm.memory import require_memory
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.meshes.samples import MeshSamples
from parablocks.datamodel.sources import GridSource, Resources
from parablocks.operations import complex_outputs
from parablocks.operations.array_choice import ArrayChoice
from parablocks.operations.geometry import Content
from parablocks.operations.inputs import OperationInput
from parablocks.operations.operation import ResultPart
from parablocks.operations.outputs import GridOutputs, NewArray, NewArrays, Outputs, Ports
from parablocks.operations.parameters import Flag, Integers, Persistence, Port
from parablocks.operations.sample_writers import MeshWriter, SampleWriter
from parablocks.operations.topology_input import (
    IndexedSamples,
    TopologyOperation,
    on_one_rank,
    topology_samples,
)
from parablocks.perf import progress

_POINTS, _ARCS, _WALLS, _SEGMENTATION, _PAIRS, _DIAGRAM = range(6)


class MorseSmaleOperation(TopologyOperation):
    """Finds a scalar field's critical points, the separatrices between them, and its segmentation.

    Together they are the Morse-Smale complex. The critical points are the minima, saddles and
    maxima. The separatrices are the lines and surfaces that follow the gradient from the saddles.
    The segmentation labels each point by the minimum and the maximum that the gradient leads to.
    Pairs of critical points with low persistence are removed as noise. The result is the same on
    any number of ranks. Missing values are holes in the domain.
    """

    OUTPUTS = (
        "Critical Points",
        "1-Separatrices",
        "2-Separatrices",
        "Segmentation",
        "Pairs",
        "Persistence Diagram",
    )
    RESULT = (
        ResultPart("critical_points", _POINTS, "geometry", "The minima, saddles and maxima."),
        ResultPart(
            "separatrices",
            _ARCS,
            "geometry",
            "The lines that follow the gradient from the saddles.",
        ),
        ResultPart(
            "walls",
            _WALLS,
            "geometry",
            "The surfaces that descend or ascend from the saddles, if they were asked for.",
        ),
        ResultPart(
            "labels",
            _SEGMENTATION,
            "samples",
            "For each sample, a number for its minimum and its maximum together.",
            "MorseSmaleManifold",
        ),
        ResultPart(
            "descending",
            _SEGMENTATION,
            "samples",
            "For each sample, the number of the minimum that it descends to.",
            "DescendingManifold",
        ),
        ResultPart(
            "ascending",
            _SEGMENTATION,
            "samples",
            "For each sample, the number of the maximum that it ascends to.",
            "AscendingManifold",
        ),
        ResultPart(
            "pairs",
            _PAIRS,
            "table",
            "A row for each pair of critical points whose persistence is above the threshold.",
        ),
        ResultPart("diagram", _DIAGRAM, "geometry", "The persistence diagram of those pairs."),
    )

    Input = Port("A grid, a mesh or a surface, or a composite of them.")
    Scalars = ArrayChoice("The point or cell array.", components=(1,))
    PersistenceThreshold = Persistence(
        "Pairs of critical points with no more than this persistence are removed. A pair's "
        "persistence is the difference between its two values. The threshold is a fraction of the "
        "array's range, unless ThresholdIsAbsolute is on.",
        default=0.01,
        least=0,
        group="Simplification",
    )
    ThresholdIsAbsolute = Flag(
        "Take PersistenceThreshold in the array's own units, and not as a fraction of its range.",
        group="Simplification",
    )
    ComputeCriticalPoints = Flag(
        "Output the minima, saddles and maxima.", default=1, group="Critical Points"
    )
    ComputeDescendingSeparatrices1 = Flag(
        "Output the lines from saddles to minima.", default=1, group="Separatrices"
    )
    ComputeAscendingSeparatrices1 = Flag(
        "Output the lines from saddles to maxima.", default=1, group="Separatrices"
    )
    ComputeSaddleConnectors = Flag("Output the lines between saddles, in 3D.", group="Separatrices")
    ComputeDescendingSeparatrices2 = Flag(
        "Output the surfaces that descend from saddles, in 3D.", group="Separatrices"
    )
    ComputeAscendingSeparatrices2 = Flag(
        "Output the surfaces that ascend from saddles, in 3D.", group="Separatrices"
    )
    ComputeDescendingSegmentation = Flag(
        "Label each point with the minimum that the gradient leads down to, in the array "
        "DescendingManifold.",
        default=1,
        group="Segmentation",
    )
    ComputeAscendingSegmentation = Flag(
        "Label each point with the maximum that the gradient leads up to, in the array "
        "AscendingManifold.",
        default=1,
        group="Segmentation",
    )
    ComputeFinalSegmentation = Flag(
        "Label each point with a number for its minimum and its maximum together, in the array "
        "MorseSmaleManifold.",
        default=1,
        group="Segmentation",
    )
    ComputePersistencePairs = Flag(
        "Output a table of the pairs of critical points whose persistence is above the threshold.",
        default=1,
        group="Critical Points",
    )
    ComputePersistenceDiagram = Flag(
        "Output the persistence diagram of the pairs above the threshold.",
        default=1,
        group="Critical Points",
    )
    FullSeparatrices = Flag(
        "Draw every separatrix all the way to its extremum, however much memory that takes. If "
        "this is off, and the lines would have over 8 points for each point of the input, a line "
        "ends where it joins another. The picture is the same.",
        advanced=True,
        group="Separatrices",
    )
    MergeRadices = Integers(
        "How many blocks are merged into one in each round. If the list is empty, all blocks are "
        "merged in the end. If its product is less than the number of ranks times BlocksPerRank, "
        "the merge is partial: it ends in several groups, and leaves some critical points "
        "unpaired.",
        least=1,
        advanced=True,
        group="Parallel",
    )

    def operate(self, group: Group, given: OperationInput, outputs: Outputs) -> None:
        step = given.current()
        scalars = self.Scalars.resolve(self, group, step)
        dataset = step.dataset(group, scalars)
        if dataset.has_mismatched_grids:
            dataset.on_grid()  # which refuses them, with the cause
        values = topology_samples(self, given, dataset, scalars)
        if isinstance(values, MeshSamples):
            self._on_mesh(group, values, outputs)
        else:
            self._on_grid(values, outputs)

    def needs(self, source: GridSource, resources: Resources) -> ComplexBudget:
        if self.MergeRadices:
            raise InputError("--merge-radices does not apply: with --memory the merge is complete.")
        return ComplexBudget(source.domain.shape, resources)

    def analyse(self, source: GridSource, outputs: GridOutputs) -> None:
        field = source.as_field(halo_of(source.domain))
        budget = source.needs if isinstance(source.needs, ComplexBudget) else None
        found = self._complex_of(field, source.grid, source.name, budget=budget)
        self._write(found, source.name, outputs)
        outputs.add_field(_SEGMENTATION, self._labels(), found.segmentation)

    def _on_grid(self, values: IndexedSamples, outputs: Outputs) -> None:
        samples, labels = values.samples, self._labels()
        field, name, writer = samples.field, samples.selected.name, SampleWriter(outputs, samples)

        def allocate(key: str, gid: int) -> Array:
            core = field.layout.cores[gid]
            return (
                writer.allocate(labels[key], core) if key in labels else np.empty(core.shape, "i4")
            )

        found = self._complex_of(
            field, samples.grid, name, allocate_labels=allocate, keep_pairs=self.keeps_pairs()
        )
        points = sum(block.box.size for block in field.blocks.values())
        self._require_memory(field.layout.group, found, points)
        self._write(found, name, outputs, values.at_true_places)
        writer.add_field(_SEGMENTATION, labels, found.segmentation)

    def _complex_of(
        self, field: BlockField, grid: Grid, scalars: str, **options: Any
    ) -> Complex[BlockField]:
        return morse_smale(
            field,
            grid,
            scalars,
            self.PersistenceThreshold,
            absolute=self.ThresholdIsAbsolute,
            parts=self._parts(),
            merge=self._merge_for(field.layout),
            full_arcs=self.FullSeparatrices,
            **options,
        )

    def _on_mesh(self, group: Group, samples: MeshSamples, outputs: Outputs) -> None:
        name = samples.selected.name
        if samples.selected.on_cells:
            samples = samples.at_points()
            self.warn(group, f"'{name}' is on the cells of a mesh, so each point takes their mean.")
        found = mesh_morse_smale(
            samples,
            self.PersistenceThreshold,
            absolute=self.ThresholdIsAbsolute,
            parts=self._parts(),
            merge_for=self._merge_for,
            full_arcs=self.FullSeparatrices,
            keep_pairs=self.keeps_pairs(),
        )
        self._require_memory(samples.group, found, len(samples.values))
        self._write(found, name, outputs, partial(on_one_rank, group, samples))
        labels = found.segmentation or {}
        MeshWriter(outputs, samples).write_all(_SEGMENTATION, self._labels(), labels)

    def _require_memory(self, group: Group, found: Complex[Any], points: int) -> None:
        size = complex_outputs.bytes_of_outputs(found) + 4 * len(self._labels()) * points
        remedy = "Raise the persistence threshold, or switch off outputs that you do not need."
        require_memory(group, size, "Making the outputs", remedy)

    def _write(
        self,
        found: Complex[Any],
        scalars: str,
        ports: Ports,
        finished: Callable[[Content], Content] = lambda content: content,
    ) -> None:
        """Fill all outputs but the segmentation, each as it is once it is ``finished``."""
        progress.report(0.95, "Making the outputs")
        if self.ComputeCriticalPoints:
            points = found.critical_points
            ports.write(_POINTS, lambda: finished(complex_outputs.of_points(points, scalars)))
        if self.ComputePersistencePairs:
            ports.write(_PAIRS, lambda: finished(complex_outputs.of_pairs(found.pairs)))
        if diagram := found.diagram:
            ports.write(_DIAGRAM, lambda: finished(complex_outputs.of_diagram(diagram)))
        # The largest go last, when what the others were made from has been freed.
        ports.write_large(
            _ARCS,
            lambda arcs: finished(complex_outputs.of_arcs(arcs)),
            lambda: found.arcs,
            found.arc_batches,
        )
        ports.write_large(
            _WALLS,
            lambda walls: finished(complex_outputs.of_walls(walls)),
            lambda: found.walls,
            found.wall_batches,
        )

    def _merge_for(self, layout: Layout) -> Merge:
        leaves = layout.group.size * self.BlocksPerRank if self.MergeRadices else None
        return Merge(layout, self.MergeRadices or None, blocks=leaves)

    def _labels(self) -> NewArrays:
        """The output array for each of the segmentation's arrays that is switched on."""
        switches = {
            "descending": ("DescendingManifold", self.ComputeDescendingSegmentation),
            "ascending": ("AscendingManifold", self.ComputeAscendingSegmentation),
            "joint": ("MorseSmaleManifold", self.ComputeFinalSegmentation),
        }
        return {key: NewArray(name, np.int32) for key, (name, on) in switches.items() if on}

    def _parts(self) -> list[Part]:
        switches: dict[Part, bool] = {
            "segmentation": bool(self._labels()),
            "diagram": self.ComputePersistenceDiagram,
            "descending arcs": self.ComputeDescendingSeparatrices1,
            "ascending arcs": self.ComputeAscendingSeparatrices1,
            "connectors": self.ComputeSaddleConnectors,
            "descending walls": self.ComputeDescendingSeparatrices2,
            "ascending walls": self.ComputeAscendingSeparatrices2,
        }
        return [part for part, on in switches.items() if on]
