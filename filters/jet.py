"""JetInCrossFlow, a flow to try the filters on."""

from __future__ import annotations

import math
from contextlib import suppress

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkImageData
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks.base.types import Floats
from parablocks.bridge import arrays, datasets
from parablocks.bridge.pipeline.algorithm import DataObjects, Filter
from parablocks.bridge.pipeline.collective import InputPorts, OutputPorts
from parablocks.bridge.pipeline.time_steps import announce, wanted_step
from parablocks.comm import Group, InputError
from parablocks.comm.memory import require_memory
from parablocks.operations.conditions import Not
from parablocks.operations.parameters import Integer, Real

_HEIGHT = 10.0  # of the box, in diameters of the nozzle; it is as wide, and twice as long
_ORIGIN = (-4.0, -_HEIGHT / 2, 0.0)
_FOCUS = 0.75  # the jet's axis is a parabola whose focus is this far behind the nozzle
_EDDIES = ((1.7, 2.3, 1.3), (2.9, 1.1, 2.1), (3.7, 3.1, 4.3))  # their wave numbers along x, y, z


class JetInCrossFlow(Filter):
    """Makes a jet that rises from a wall, bends over in the wind and rolls up into eddies.

    It is a formula, not a simulation. The image has the point arrays velocity and concentration,
    and each rank makes only its own piece.
    """

    Resolution = Integer(
        "The number of cells along y and z. There are twice as many along x.", default=64, least=1
    )
    NumberOfTimeSteps = Integer(
        "The number of time steps. With more than one, the eddies drift and the wind veers.",
        default=1,
        least=1,
        group="Time",
    )
    Duration = Real(
        "The time of the last step. The wind takes 20 units of time to cross the box.",
        default=20.0,
        positive=True,
        group="Time",
        shown_if=Not(("NumberOfTimeSteps", 1)),
    )

    def GetTimestepValues(self) -> list[float] | None:
        with suppress(InputError):  # the run will tell of it
            if self.NumberOfTimeSteps > 1:
                return list(map(float, np.linspace(0, self.Duration, self.NumberOfTimeSteps)))
        return None

    def new_outputs(self, data: vtkDataObject) -> DataObjects:
        return [vtkImageData()]

    def RequestInformation(self, request: object, inputs: InputPorts, outputs: OutputPorts) -> int:
        cells, info = 1, outputs.GetInformationObject(0)
        with suppress(InputError):  # the run will tell of it
            cells = self.Resolution
        info.Set(Pipeline.WHOLE_EXTENT(), (0, 2 * cells, 0, cells, 0, cells), 6)
        info.Set(vtkDataObject.ORIGIN(), _ORIGIN, 3)
        info.Set(vtkDataObject.SPACING(), (_HEIGHT / cells,) * 3, 3)
        info.Set(self.CAN_PRODUCE_SUB_EXTENT(), 1)
        announce(info, self.GetTimestepValues() or ())
        return 1

    def execute(self, group: Group, inputs: DataObjects, outputs: DataObjects) -> None:
        [output], info, time = outputs, self.GetOutputInformation(0), 0.0
        if times := self.GetTimestepValues():
            time = times[wanted_step(info, times)]
            output.GetInformation().Set(vtkDataObject.DATA_TIME_STEP(), time)
        output.SetExtent(info.Get(Pipeline.UPDATE_EXTENT()))
        output.SetOrigin(_ORIGIN)
        output.SetSpacing((_HEIGHT / self.Resolution,) * 3)
        shape, count = datasets.shape_of(output), output.GetNumberOfPoints()
        require_memory(group, 16 * count, "The jet", "Lower the Resolution.")

        velocity = arrays.ArraySpec.new("velocity", np.float32, 3).empty(count)
        concentration = arrays.ArraySpec.new("concentration", np.float32).empty(count)
        if count:
            vectors = arrays.to_numpy(velocity).reshape(*shape, 3)
            scalars = arrays.to_numpy(concentration).reshape(shape)
            i, j, k = datasets.grid_of(output).steps()
            for layer, (x, y, z) in enumerate(k):
                vectors[layer], scalars[layer] = _jet(x + i[:, 0], y + j[:, 1:2], z, time)
        output.GetPointData().SetVectors(velocity)
        output.GetPointData().SetScalars(concentration)


def _jet(x: Floats, y: Floats, z: float, time: float) -> tuple[Floats, Floats]:
    """Velocity and concentration, in parabolic coordinates along and across the jet's axis."""
    radius, axis = np.sqrt((x - _FOCUS) ** 2 + z * z), np.sqrt(2 * _FOCUS)
    along = np.sqrt(np.maximum(radius + (x - _FOCUS), 0))
    level = np.sqrt(np.maximum(radius - (x - _FOCUS), 0))
    scale = np.sqrt(along**2 + axis**2)
    width = 0.6 + 0.04 * along**2 + 0.08 * along
    across, side = (level - axis) * scale / width, y / width

    lift, drift, lobes = (np.zeros(side.shape) for _ in range(3))
    roll_up = along**2 / (1.5 + along**2)
    for sign in (-1, 1):
        offset = side - 0.65 * sign * roll_up
        nearness = 1 / (1 + 2.5 * (offset**2 + across**2))
        lift -= sign * offset * nearness**2
        drift += sign * across * nearness**2
        lobes += nearness**2 / 2

    core = 1 / (1 + ((across**2 + side**2) / 1.5) ** 2) ** 2
    wind = (1 - core) * (0.15 + 0.85 * z / (z + 0.4))
    speed, swirl = core * (1 + 3 / (1 + 0.35 * along**2)), 9 * roll_up / width
    u = wind + (speed * along - swirl * lift * axis) / scale
    w = (speed * axis + swirl * lift * along) / scale
    eddies = roll_up * _eddies(x - time, y, z)
    v = swirl * drift + 0.4 * math.sin(0.6 * time) * wind
    velocity = np.stack([u, v, w]) + 0.8 * core * eddies
    return np.moveaxis(velocity, 0, -1), lobes / (1 + 0.015 * along**2) * (1 + 0.3 * eddies[0])


def _eddies(x: Floats, y: Floats, z: float) -> Floats:
    """A sum of Taylor-Green vortices."""
    # NumPy's sines may differ in the last bit with a value's place in the array, and so by piece.
    sin, cos = np.vectorize(math.sin), np.vectorize(math.cos)
    total = np.zeros((3, len(y), len(x)))
    for phase, (a, b, c) in enumerate(_EDDIES, 1):
        p, q, r = a * x + phase, b * y + 2 * phase, c * z + 3 * phase
        total[0] += cos(p) * (sin(q) * sin(r))
        total[1] -= sin(p) * (cos(q) * sin(r) * a / (2 * b))
        total[2] -= sin(p) * (sin(q) * cos(r) * a / (2 * c))
    return total
