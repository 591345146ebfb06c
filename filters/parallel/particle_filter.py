"""The base of the filters that move particles, and what some of them tell the pipeline."""

from __future__ import annotations

from contextlib import suppress

from vtkmodules.vtkCommonCore import vtkInformation
from vtkmodules.vtkCommonDataModel import vtkDataObject
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks.analysis.tracing.engine import Workload
from parablocks.bridge import datasets
from parablocks.bridge.pipeline.algorithm import DataObjects
from parablocks.bridge.pipeline.collective import InputPorts, OutputPorts
from parablocks.bridge.pipeline.parts import FilterPart, FilterWithParts
from parablocks.bridge.pipeline.pipeline_input import PipelineInput, PipelineSteps, is_one_grid
from parablocks.comm import Box, Group, InputError
from parablocks.datamodel.units import DataUnits
from parablocks.io.vtk.flow_maps import FlowMapSteps, header_of
from parablocks.operations.inputs import InputSteps, MappedFlows
from parablocks.operations.particles import ParticleOperation


class ParticleFilter(ParticleOperation, FilterWithParts):
    """Reads a flow, which may be stored as flow maps, and reports what each rank did."""

    def GetWorkloads(self) -> list[Workload]:
        """On rank 0, what each rank did in the last run."""
        return [] if self.GetLastError() else list(self._workloads)

    def GetLastReport(self) -> str:
        if not (workloads := self.GetWorkloads()):
            return ""
        rows = [("rank", "steps", "hand-offs", "idle (s)", "blocks in")]
        for rank, (steps, hand_offs, idle, blocks) in enumerate(workloads):
            rows.append((f"{rank}", f"{steps:,}", f"{hand_offs:,}", f"{idle:.3f}", f"{blocks}"))
        return "\n".join("{:<6}{:>15}{:>13}{:>10}{:>11}".format(*row) for row in rows)

    def input_of(self, group: Group, inputs: DataObjects) -> PipelineInput:
        return _FlowInput(self, group, inputs)

    def RequestUpdateExtent(self, request: object, inputs: InputPorts, outputs: OutputPorts) -> int:
        """Ghost cells that a view asks for would only be stripped again."""
        for info in filter(None, (port.GetInformationObject(0) for port in inputs)):
            info.Set(Pipeline.UPDATE_NUMBER_OF_GHOST_LEVELS(), 0)
        return super().RequestUpdateExtent(request, inputs, outputs)


class _FlowInput(PipelineInput):
    def holds_flow_maps(self) -> bool:
        return header_of(self.group, self.data) is not None

    def flow_maps(self, steps: InputSteps, blocks: int, units: DataUnits) -> MappedFlows:
        assert isinstance(steps, PipelineSteps)
        return FlowMapSteps(self.group, steps.source, blocks, units)


class FirstStepRequest(FilterPart):
    """Of a series, asks for the step at which the particles set out. It follows ``time_input``."""

    def request(self, inputs: list[vtkInformation]) -> None:
        time_input = self.owner.time_input
        if not time_input.follows_simulation() and len(times := time_input.times) > 1:
            for info in inputs:
                info.Set(Pipeline.UPDATE_TIME_STEP(), self.owner.time_span.requested_time(times))


class ImageAnnouncement(FilterPart):
    """Tells the pipeline of the grid that the part ``output_image`` chooses."""

    def announce(self, given: vtkInformation, output: vtkInformation) -> None:
        whole, data = given.Get(Pipeline.WHOLE_EXTENT()), self.owner.GetInputDataObject(0, 0)
        counts = datasets.box_of(whole).shape[::-1] if whole else None
        with suppress(InputError):  # the run will tell of it
            sizes = self.owner.output_image.expected_dimensions(counts, is_one_grid(data))
            output.Set(Pipeline.WHOLE_EXTENT(), datasets.extent_of(Box.of(sizes[::-1])), 6)
        for key in (vtkDataObject.ORIGIN(), vtkDataObject.SPACING(), vtkDataObject.DIRECTION()):
            output.Remove(key)

    def after_run(self) -> None:
        """Correct the announced size. Only its data tells whether a mesh or a composite is flat.

        And whatever extent was asked for, all ranks have made it: none must run again alone.
        """
        announced = self.owner.GetOutputInformation(0)
        if shape := self.owner.output_image.last_shape:
            announced.Set(Pipeline.WHOLE_EXTENT(), datasets.extent_of(Box.of(shape)), 6)
        if extent := announced.Get(Pipeline.UPDATE_EXTENT()):
            info = self.owner.GetOutput().GetInformation()
            info.Set(vtkDataObject.ALL_PIECES_EXTENT(), extent, 6)
