"""From the units that data states to the ``Metric`` by which its particles move."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from parablocks.analysis.tracing.flows import Flow
from parablocks.analysis.tracing.metric import Metric
from parablocks.comm import InputError
from parablocks.datamodel import units as udunits
from parablocks.datamodel.coordinates import CoordinateSystem
from parablocks.datamodel.dates import seconds_in, unit_of_time
from parablocks.datamodel.units import ComponentUnits, DataUnits, are_absent, rate, ratio

_REMEDY = "Set VelocityUnits to the right ones, or to 'none' to trace the numbers as they are."


@dataclass(frozen=True)
class FlowUnits:
    """The units of a flow's coordinates and time, and those of its vectors as text."""

    data: DataUnits = DataUnits()
    velocity: str = ""


def conversion_for(
    flow: Flow, units: FlowUnits, is_steady: bool, takes_any_vector: bool = False
) -> tuple[Metric, FlowUnits, list[str]]:
    """Convert each component of ``flow`` against its own axis and the time. Collective.

    Returns the metric; the units, with the velocity's time if the data states none; and warnings.
    If it ``takes_any_vector``, one that is no velocity, such as a magnetic field, gives directions.
    """
    data, system = units.data, CoordinateSystem.of(units.data, flow.bounds)
    components = udunits.components_of(units.velocity, len(flow.axes))
    parts, first = dict(zip(flow.axes, components, strict=True)), components[0].units
    warnings = []
    if all(are_absent(part.units) for part in parts.values()):
        if system.is_geographic and first.lower() != "none":
            warnings.append(
                f"'{flow.vectors}' has no units, so it is taken to be in degrees for each unit of "
                "time. If it is a speed, set VelocityUnits, such as to 'm/s'; if not, to 'none'."
            )
        return Metric(system), units, warnings
    if not any(map(udunits.are_known, (first, *data.axes))) and not system.is_geographic:
        return Metric(system), units, []  # a simulation's own, such as code_length

    speed = udunits.parts_of_speed(first)
    is_angular = system.is_geographic and "deg" in first.lower()
    has_one_unit = len({part.units for part in parts.values()}) == 1
    if takes_any_vector and has_one_unit and not (speed or is_angular):
        parts = {axis: part._replace(units="m/s") for axis, part in parts.items()}
        length = next((axis for axis in data.axes if ratio(axis, "m")), "m")
        seconds, own_length, own_time = ratio(length, "m") or 1.0, length, ""
    else:
        own_length, own_time = speed or ("", "s")
        data, seconds = _with_time(data, own_length, own_time, is_steady)

    scales = [1.0, 1.0, 1.0]
    for axis, part in parts.items():
        if system.is_geographic and axis < 2:
            scale = _degrees(part, system, seconds, is_angular)
        else:
            scale = _along(axis, part, data, seconds)
        if scale is None and flow.moves_along(axis):
            raise _mismatch(flow, axis, part, data)
        scales[axis] = scale or 0.0
    if len(parts) == 2 and scales[flow.axes[0]] == scales[flow.axes[1]]:
        scales = [scales[flow.axes[0]]] * 3
    metric = Metric(system, tuple(scales), system.is_geographic and not is_angular)

    if metric.converts and own_time and not is_steady and data.time != units.data.time:
        warnings.append(
            f"The time has no known units, and is taken to be in {own_time}. If it is not, set "
            "TimeUnits."
        )
    if metric.converts and own_length and not any(data.axes):
        warnings.append(
            f"The coordinates have no units, and are taken to be in {own_length}. If they are "
            "degrees, set Coordinates to Geographic."
        )
    is_depth = data.z_direction == "down" and ratio(data.axes[2], "m")
    if is_depth and 2 in parts and not parts[2].direction and flow.moves_along(2):
        warnings.append(
            f"z grows downward, and nothing says which way '{flow.vectors}' counts, so it is "
            "taken to count downward too. If it does not, set VelocityUnits to "
            f"'{parts[0].units}, {parts[1].units}, {parts[2].units} upward'."
        )
    return metric, replace(units, data=data), warnings


def _with_time(
    data: DataUnits, own_length: str, own_time: str, is_steady: bool
) -> tuple[DataUnits, float]:
    """``data`` with units of time, and the seconds in one. The ``own`` ones are the velocity's.

    A steady flow that is in its coordinates' unit of length has no use for the data's time.
    """
    seconds = seconds_in(unit_of_time(data), data.calendar)
    agrees = all(are_absent(axis) or ratio(axis, own_length) == 1 for axis in data.axes)
    own_seconds = ratio(own_time, "s") or 1.0
    if seconds is None or (is_steady and agrees and seconds != own_seconds):
        return replace(data, time=own_time, calendar=""), own_seconds
    return data, seconds


def _degrees(
    part: ComponentUnits, system: CoordinateSystem, seconds: float, is_angular: bool
) -> float | None:
    """The degrees that a horizontal velocity of 1 covers in a unit of time, at the equator."""
    if is_angular:
        return rate(part.units, "degree", seconds) if "deg" in part.units.lower() else None
    metres = rate(part.units, "m", seconds)
    return None if metres is None else math.degrees(metres / system.radius)


def _along(axis: int, part: ComponentUnits, data: DataUnits, seconds: float) -> float | None:
    """The scale along an axis. One without units has the velocity's own unit of length."""
    units = data.axes[axis]
    if not units or all(map(are_absent, data.axes)):
        units, _ = udunits.parts_of_speed(part.units) or ("", "")
    scale = rate(part.units, units, seconds)
    direction = "down" if ratio(units, "Pa") else part.direction  # as the pressure rises
    is_turned = axis == 2 and direction not in ("", data.z_direction)
    return -scale if scale and is_turned else scale


def _mismatch(flow: Flow, axis: int, part: ComponentUnits, data: DataUnits) -> InputError:
    def stated(units: str) -> str:
        return f"is in '{units}'" if units else "has no units"

    letter = "xyz"[axis]
    more = " To stay on levels, trace a vector of the first two components." if axis == 2 else ""
    if data.axes[axis].lower().startswith("deg") and not data.are_geographic:
        more = " If x and y are longitude and latitude, set Coordinates to Geographic."
    return InputError(
        f"The {letter} component of '{flow.vectors}' {stated(part.units)}, and {letter} itself "
        f"{stated(data.axes[axis])}, so it is no velocity along that axis. {_REMEDY}{more}"
    )
