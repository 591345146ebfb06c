"""What the filters that move particles share: the flow, and the report."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks.analysis.tracing import Flow, GridFlow, Workload
from parablocks.analysis.tracing.engine import Balancing
from parablocks.comm import Group, InputError
from parablocks.comm.errors import NotOneGridError
from parablocks.filters.array_choice import ArrayChoice, Chosen
from parablocks.filters.base import BlockFilter
from parablocks.filters.bridge import datasets
from parablocks.filters.bridge.arrays import Form
from parablocks.filters.bridge.fields import read_grids
from parablocks.filters.bridge.meshes import read_meshes
from parablocks.filters.parameters import Choice, Flag, Port


class FlowFilter(BlockFilter):
    """A filter that follows a vector field on a grid or a mesh."""

    Input = Port(
        "An image, a rectilinear or curvilinear grid, a mesh of tetrahedra, hexahedra, wedges and "
        "pyramids, or a composite of them."
    )
    Vectors = ArrayChoice(
        "The point or cell array to follow, with 3 components, or 2 in a plane.",
        role="Vectors",
        components=(2, 3),
    )
    AllowInvertedCells = Flag(
        "Trace through a mesh even if some of its cells are inside out.", advanced=True
    )

    def __init__(self) -> None:
        super().__init__()
        self._workloads: list[Workload] = []

    def GetWorkloads(self) -> list[Workload]:
        """On rank 0, what each rank did in the last run."""
        return [] if self.GetLastError() else self._workloads

    def GetLastReport(self) -> str:
        rows = [("rank", "steps", "hand-offs", "idle (s)", "blocks in")]
        for rank, (steps, hand_offs, idle, blocks) in enumerate(self.GetWorkloads()):
            rows.append((f"{rank}", f"{steps:,}", f"{hand_offs:,}", f"{idle:.3f}", f"{blocks}"))
        return "\n".join("{:<6}{:>15}{:>13}{:>10}{:>11}".format(*row) for row in rows) * bool(
            rows[1:]
        )

    def RequestUpdateExtent(self, request: Any, inputs: Any, outputs: Any) -> int:
        for info in filter(None, (port.GetInformationObject(0) for port in inputs)):
            # Ghost cells that a view asks for would only be stripped again.
            info.Set(Pipeline.UPDATE_NUMBER_OF_GHOST_LEVELS(), 0)
        return super().RequestUpdateExtent(request, inputs, outputs)

    def flow_of(
        self,
        group: Group,
        parts: Sequence[Any],
        vectors: Chosen,
        alone: bool = False,
        periodic: Sequence[bool] | None = None,
    ) -> tuple[Flow, dict[str, Form]]:
        """The flow in ``parts``, and the forms of its arrays; if ``alone``, only the vectors."""
        blocks, periodic = self.BlocksPerRank, self.Periodic if periodic is None else periodic
        if group.all(all(map(datasets.is_structured, parts))):
            with suppress(NotOneGridError):
                with group.attempt():
                    found = read_grids(group, parts, vectors, periodic, blocks, alone=alone)
                flow = GridFlow(
                    found.field,
                    found.grid,
                    vectors.name,
                    per_cell=vectors.on_cells,
                    blanked=found.blanked,
                )
                return flow, found.forms
        if any(periodic):
            raise InputError("Periodic needs one image or rectilinear grid, and this is a mesh.")
        options = {"blocks_per_rank": blocks, "allow_inverted": self.AllowInvertedCells}
        return read_meshes(group, parts, vectors, alone, **options)

    def note(self, group: Group, workload: Workload) -> None:
        self._workloads = group.gather(workload)


class TracingFilter(FlowFilter):
    """One whose particles may crowd some blocks."""

    LoadBalancing: Choice[Balancing] = Choice(
        "Whether busy blocks move to idle ranks. Auto moves them when that gains more time than it "
        "takes. The result does not depend on it.",
        default="Auto",
        options={"Off": "off", "Auto": "auto", "Always": "always"},
        advanced=True,
    )
