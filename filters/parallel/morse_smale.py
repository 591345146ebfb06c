"""The filter for the Morse-Smale complex."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkPolyData, vtkTable, vtkUnstructuredGrid

from parablocks.analysis.morse_smale import Complex, mesh_morse_smale, morse_smale
from parablocks.analysis.morse_smale.grids.budget import ComplexBudget
from parablocks.analysis.morse_smale.grids.gradient import halo_of
from parablocks.analysis.morse_smale.settings import Part
from parablocks.base.types import Array
from parablocks.bridge import datasets
from parablocks.bridge.arrays import ArraySpec
from parablocks.bridge.mesh_outputs import MeshWriter
from parablocks.bridge.outgoing import GridOutputs, HeldPorts, Ports, SampleWriter
from parablocks.bridge.pipeline.algorithm import BlockFilter, DataObjects
from parablocks.bridge.pipeline.array_choice import ArrayChoice
from parablocks.comm import BlockField, Group, InputError, Layout, Merge
from parablocks.comm.memory import require_memory
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.meshes.samples import MeshSamples
from parablocks.datamodel.samples import Samples
from parablocks.datamodel.sources import GridSource, Resources
from parablocks.filters.parallel import complex_outputs
from parablocks.filters.parallel.topology_input import keep_on_one_rank, topology_samples
from parablocks.operations.parameters import Flag, Integers, Port, Real
from parablocks.perf import progress

_POINTS, _ARCS, _WALLS, _SEGMENTATION, _PAIRS, _DIAGRAM = range(6)


class BlockMorseSmale(BlockFilter):
    """Finds a scalar field's critical points, the separatrices between them, and its segmentation.

    The complex is simplified by persistence, and is the same on any number of ranks. Missing
    values are holes in the domain.
    """

    OUTPUTS = (
        "Critical Points",
        "1-Separatrices",
        "2-Separatrices",
        "Segmentation",
        "Pairs",
        "Persistence Diagram",
    )

    Input = Port("A grid, a mesh or a surface, or a composite of them.")
    Scalars = ArrayChoice("The point or cell array.", components=(1,))
    PersistenceThreshold = Real(
        "Pairs of critical points whose values differ by no more than this are cancelled.",
        default=0.01,
        least=0,
    )
    ThresholdIsAbsolute = Flag("The threshold is in the array's units, not a share of its range.")
    ComputeCriticalPoints = Flag("Output the minima, saddles and maxima.", default=1)
    ComputeDescendingSeparatrices1 = Flag("Output the lines from saddles to minima.", default=1)
    ComputeAscendingSeparatrices1 = Flag("Output the lines from saddles to maxima.", default=1)
    ComputeSaddleConnectors = Flag("Output the lines between saddles, in 3D.")
    ComputeDescendingSeparatrices2 = Flag("Output the surfaces that descend from saddles, in 3D.")
    ComputeAscendingSeparatrices2 = Flag("Output the surfaces that ascend from saddles, in 3D.")
    ComputeDescendingSegmentation = Flag("Label each point with its minimum.", default=1)
    ComputeAscendingSegmentation = Flag("Label each point with its maximum.", default=1)
    ComputeFinalSegmentation = Flag("Label each point with the two together.", default=1)
    ComputePersistencePairs = Flag("Output the table of pairs above the threshold.", default=1)
    ComputePersistenceDiagram = Flag("Output those pairs as a persistence diagram.", default=1)
    FullSeparatrices = Flag(
        "Draw every line all the way to its extremum, however much memory that takes. Otherwise, "
        "if the lines have over 8 points for each of the input's, each ends where it joins one.",
        advanced=True,
    )
    MergeRadices = Integers(
        "How many blocks join in each round of the merge. If their product is less than ranks "
        "times BlocksPerRank, the merge is partial. With none, it is complete.",
        least=1,
        advanced=True,
    )

    def new_outputs(self, data: vtkDataObject) -> DataObjects:
        shapes = vtkPolyData(), vtkPolyData(), vtkPolyData()
        return [*shapes, datasets.empty_like(data), vtkTable(), vtkUnstructuredGrid()]

    def execute(self, group: Group, inputs: DataObjects, outputs: DataObjects) -> None:
        dataset, scalars = self.Scalars.read(self, group, inputs[0])
        if dataset.has_mismatched_grids:
            dataset.on_grid()  # which refuses them, with the cause
        given = topology_samples(self, inputs[0], dataset, scalars)
        if isinstance(given, MeshSamples):
            self._on_mesh(group, given, inputs[0], outputs)
            return
        self._on_grid(given.samples, inputs[0], outputs)
        places = [(outputs[_PAIRS], f"{end}Position") for end in ("Birth", "Death")]
        given.move_to_true_places(outputs[:3], [*places, (outputs[_DIAGRAM], "Coordinates")])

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

    def _on_grid(self, samples: Samples, data: vtkDataObject, outputs: DataObjects) -> None:
        field, name, specs = samples.field, samples.selected.name, self._labels()
        writer = SampleWriter(samples)

        def allocate(key: str, gid: int) -> Array:
            core = field.layout.cores[gid]
            return writer.allocate(specs[key], core) if key in specs else np.empty(core.shape, "i4")

        found = self._complex_of(field, samples.grid, name, allocate_labels=allocate)
        points = sum(block.box.size for block in field.blocks.values())
        self._require_memory(field.layout.group, found, points)
        self._write(found, name, HeldPorts(outputs))
        if found.segmentation:
            writer.write(data, outputs[_SEGMENTATION], found.segmentation, specs)
        else:
            outputs[_SEGMENTATION].ShallowCopy(data)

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

    def _on_mesh(
        self, group: Group, samples: MeshSamples, data: vtkDataObject, outputs: DataObjects
    ) -> None:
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
        )
        self._require_memory(samples.group, found, len(samples.values))
        self._write(found, name, HeldPorts(outputs))
        keep_on_one_rank(group, samples, [*outputs[:_SEGMENTATION], *outputs[_PAIRS:]])
        writer = MeshWriter(samples, data, outputs[_SEGMENTATION])
        writer.write_all(found.segmentation or {}, self._labels())

    def _require_memory(self, group: Group, found: Complex[Any], points: int) -> None:
        size = complex_outputs.bytes_of_outputs(found) + 4 * len(self._labels()) * points
        remedy = "Raise the persistence threshold, or switch off outputs that you do not need."
        require_memory(group, size, "Making the outputs", remedy)

    def _write(self, found: Complex[Any], scalars: str, ports: Ports) -> None:
        """Fill all outputs but the segmentation."""
        progress.report(0.95, "Making the outputs")
        if self.ComputeCriticalPoints:
            ports.write(
                _POINTS, partial(complex_outputs.fill_points, found.critical_points, scalars)
            )
        ports.write_large(_ARCS, complex_outputs.fill_arcs, lambda: found.arcs, found.arc_batches)
        ports.write_large(
            _WALLS, complex_outputs.fill_walls, lambda: found.walls, found.wall_batches
        )
        if self.ComputePersistencePairs:
            ports.write(_PAIRS, partial(complex_outputs.fill_pairs, found.pairs))
        if found.diagram:
            ports.write(_DIAGRAM, partial(complex_outputs.fill_diagram, found.diagram))

    def _merge_for(self, layout: Layout) -> Merge:
        leaves = layout.group.size * self.BlocksPerRank if self.MergeRadices else None
        return Merge(layout, self.MergeRadices or None, blocks=leaves)

    def _labels(self) -> dict[str, ArraySpec]:
        """The output array for each of the segmentation's arrays that is switched on."""
        switches = {
            "descending": ("DescendingManifold", self.ComputeDescendingSegmentation),
            "ascending": ("AscendingManifold", self.ComputeAscendingSegmentation),
            "joint": ("MorseSmaleManifold", self.ComputeFinalSegmentation),
        }
        return {key: ArraySpec.new(name, np.int32) for key, (name, on) in switches.items() if on}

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
