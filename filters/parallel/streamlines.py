"""BlockStreamlines."""

from __future__ import annotations

import math
from typing import Any, Literal

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkPolyData
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks.analysis import Grid, streamlines
from parablocks.analysis.streamlines import Lines, Seeds, Stepping
from parablocks.comm import Group
from parablocks.filters.array_choice import ArrayChoice
from parablocks.filters.base import BlockFilter, grid_port
from parablocks.filters.bridge import datasets
from parablocks.filters.bridge.fields import GridInput, read_grids
from parablocks.filters.bridge.polylines import Polylines
from parablocks.filters.bridge.seeds import read_seeds
from parablocks.filters.parameters import Choice, Integer, Port, Real, Triple

_ADAPTIVE = ("IntegratorType", "Runge-Kutta 4-5")


class BlockStreamlines(BlockFilter):
    """Traces streamlines through a vector field that is split over ranks.

    Each seed gives one whole polyline for each direction, and the lines are the same on any number
    of ranks. A line ends where it meets NaN or a blanked cell.
    """

    Input = grid_port()
    SeedSource = Port(
        "Any dataset: a line starts at each of its points. Without one, SeedType makes the seeds.",
        optional=True,
    )
    Vectors = ArrayChoice(
        "The point or cell array to follow, with 3 components, or 2 in a plane.",
        role="Vectors",
        components=(2, 3),
    )
    SeedType = Choice(
        "How seeds are placed when there is no SeedSource: in the box between Point1 and Point2 "
        "at random, on a grid or where the directions' entropy is high; or along the line between.",
        default="Random",
        options={"Random": "random", "Grid": "grid", "Line": "line", "Entropy": "entropy"},
    )
    NumberOfSeeds = Integer(
        "How many seeds are placed.",
        default=100,
        least=1,
        shown_if=("SeedType", "Random", "Line", "Entropy"),
    )
    SeedCounts = Triple(
        "How many seeds are placed along each axis.",
        default=5,
        each=Integer("", least=1),
        shown_if=("SeedType", "Grid"),
    )
    Point1 = Triple("One corner of the seeds' box. If both are 0, the box is the whole grid.")
    Point2 = Triple("The opposite corner of the seeds' box.")
    RandomSeed = Integer(
        "Another number gives other random seeds.",
        shown_if=("SeedType", "Random", "Entropy"),
        advanced=True,
    )
    IntegrationDirection: Choice[Literal["forward", "backward", "both"]] = Choice(
        "Whether lines run with the flow, against it, or one each way.",
        default="BOTH",
        options={"FORWARD": "forward", "BACKWARD": "backward", "BOTH": "both"},
    )
    IntegratorType: Choice[Literal["rk2", "rk4", "rk45"]] = Choice(
        "The method. Runge-Kutta 4-5 adapts its step.",
        default="Runge-Kutta 4-5",
        options={"Runge-Kutta 2": "rk2", "Runge-Kutta 4": "rk4", "Runge-Kutta 4-5": "rk45"},
    )
    IntegrationStepUnit: Choice[Literal["length", "cell"]] = Choice(
        "What steps are measured in: the data's own units, or diagonals of the current cell.",
        default="Cell Length",
        options={"Length": "length", "Cell Length": "cell"},
        first=1,
        advanced=True,
    )
    InitialIntegrationStep = Real(
        "The length of a step; for Runge-Kutta 4-5, of the first.", default=0.2, positive=True
    )
    MinimumIntegrationStep = Real(
        "The shortest adaptive step.",
        default=0.01,
        positive=True,
        shown_if=_ADAPTIVE,
        advanced=True,
    )
    MaximumIntegrationStep = Real(
        "The longest adaptive step.", default=0.5, positive=True, shown_if=_ADAPTIVE, advanced=True
    )
    MaximumError = Real(
        "The error that an adaptive step may make, as a length.",
        default=1e-6,
        positive=True,
        shown_if=_ADAPTIVE,
        advanced=True,
    )
    MaximumSteps = Integer("A line ends after this many steps.", default=2000, least=1)
    MaximumStreamlineLength = Real("A line ends at this length. 0 sets no limit.", least=0)
    MaximumTime = Real("A line ends at this IntegrationTime. 0 sets no limit.", least=0)
    TerminalSpeed = Real(
        "A line ends where the flow is no faster than this.", default=1e-12, least=0, advanced=True
    )
    OutputPointsPrecision = Choice(
        "The type of the lines' points; the arithmetic is always double. Default is double if the "
        "vectors are, or if the grid lies too far from the origin for single.",
        default="Default",
        options={"Single": "float32", "Double": "float64", "Default": None},
        advanced=True,
    )

    def new_outputs(self, data: Any) -> list[Any]:
        return [vtkPolyData()]

    def RequestUpdateExtent(self, request: Any, inputs: Any, outputs: Any) -> int:
        for info in filter(None, (port.GetInformationObject(0) for port in inputs)):
            # Ghost cells that a view asks for would only be stripped again.
            info.Set(Pipeline.UPDATE_NUMBER_OF_GHOST_LEVELS(), 0)
        return super().RequestUpdateExtent(request, inputs, outputs)

    def execute(self, group: Group, inputs: list[Any], outputs: list[Any]) -> None:
        stepping = self._stepping()
        grids = datasets.populated(group, inputs[0])
        vectors = self.Vectors.resolve(self, group, grids)
        flow = read_grids(group, grids, vectors, self.Periodic, self.BlocksPerRank)
        polylines = Polylines(flow.forms)
        lines = streamlines.trace(
            flow.field,
            flow.grid,
            vectors.name,
            self._seeds(group, inputs[1], flow, vectors.name),
            stepping,
            per_cell=vectors.on_cells,
            blanked=flow.blanked,
            position_type=self.OutputPointsPrecision,
            allocate=polylines.allocate,
        )
        polylines.fill(group, outputs[0], lines, vectors.name)
        if not lines.total:
            self.warn(group, _why_nothing(lines, flow.grid))

    def _stepping(self) -> Stepping:
        return Stepping(
            method=self.IntegratorType,
            direction=self.IntegrationDirection,
            unit=self.IntegrationStepUnit,
            step=self.InitialIntegrationStep,
            min_step=self.MinimumIntegrationStep,
            max_step=self.MaximumIntegrationStep,
            max_error=self.MaximumError,
            max_steps=self.MaximumSteps,
            max_length=self.MaximumStreamlineLength or math.inf,
            max_time=self.MaximumTime or math.inf,
            terminal_speed=self.TerminalSpeed,
        )

    def _seeds(self, group: Group, source: Any, flow: GridInput, vectors: str) -> Seeds:
        if group.allreduce(source is not None, max):
            if source is None:
                return read_seeds(group, vtkPolyData(), None)
            extent = self.GetInputInformation(1, 0).Get(Pipeline.WHOLE_EXTENT())
            return read_seeds(group, source, extent)
        grid, corners = flow.grid, np.array([self.Point1, self.Point2])
        region = grid.nearest_in_plane(corners) if corners.any() else grid
        if self.SeedType == "entropy":
            count, random_seed = self.NumberOfSeeds, self.RandomSeed
            return streamlines.entropy_seeds(flow.field, grid, vectors, count, region, random_seed)
        if self.SeedType == "grid":
            return streamlines.grid_seeds(group, self.SeedCounts, region)
        if self.SeedType == "line":
            return streamlines.line_seeds(group, self.NumberOfSeeds, region)
        return streamlines.random_seeds(group, self.NumberOfSeeds, region, self.RandomSeed)


def _why_nothing(lines: Lines, grid: Grid) -> str:
    if not lines.untraced:
        return "Nothing was traced, because there are no seeds. The SeedSource may have no points."
    causes = ", ".join(f"{count:,} {cause}" for cause, count in lines.untraced.items())
    spans = zip("xyz", *grid.bounds, strict=True)
    bounds = ", ".join(f"{axis} {low:g} to {high:g}" for axis, low, high in spans)
    return f"Nothing was traced. The lines would have started: {causes}. The grid spans {bounds}."
