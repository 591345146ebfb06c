"""Stored flow maps: the VTK image that docs/lagrangian.md specifies, and a series as steps."""

from __future__ import annotations

import bisect
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkDataSet, vtkImageData

from parablocks import perf
from parablocks.analysis import Grid
from parablocks.analysis.lagrangian.rebuild import VELOCITY, mean_flow
from parablocks.analysis.tracing import Flow, Timing
from parablocks.analysis.tracing.conversion import FlowUnits
from parablocks.analysis.tracing.metric import PLAIN, Metric
from parablocks.base.files import FileError, blaming, size_of, unknown_version
from parablocks.base.types import Array
from parablocks.bridge import arrays, datasets, tables
from parablocks.bridge.incoming import from_vtk
from parablocks.bridge.outgoing import spec_of
from parablocks.bridge.pipeline.time_steps import TimeSteps
from parablocks.bridge.units import as_fields, read_units, units_beside
from parablocks.comm import BlockField, Box, Group, InputError, Piece
from parablocks.datamodel.coordinates import CoordinateSystem
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.samples import point_blocks
from parablocks.datamodel.units import DataUnits
from parablocks.io.replacing import shared_temporary, write_at
from parablocks.io.vtk import pieces, xml_format
from parablocks.operations.inputs import Likenesses
from parablocks.operations.output_image import FLOW_MAP
from parablocks.operations.outputs import NewArray

VERSION = 1

# The arrays that a file may hold. A map has SPECS.
_STORED = {
    **FLOW_MAP,
    "slopes": NewArray("Velocity", np.float64, 3),
    "rates": NewArray("CellsPerTime", np.float64),
    "levels": NewArray("Level", np.float64),
}
SPECS = {key: spec_of(new) for key, new in FLOW_MAP.items()}
_NO_POINTS = Box.of((0, 0, 0))
_SAME_TIME = 1e-6  # of a map's duration


class MapHeader(NamedTuple):
    """The field data of a map."""

    start: float = 0  # the times between which the particles moved
    end: float = 0
    last_step: float = 0  # its duration
    number: int = 0  # the map's place in its run, from 0
    steps: int = 0  # taken in this map
    all_steps: int = 0  # taken in its run
    exchanged: bool = True  # whether particles were handed from rank to rank
    periodic: tuple[bool, ...] = ()  # whether the seeds wrap round along x, y and z
    probes: tuple[float, ...] = ()  # the rows of ``probes_of`` at the end, flattened
    metric: Metric = PLAIN  # its system is not stored
    units: FlowUnits = FlowUnits()

    def fields(self) -> dict[str, Array]:
        more = as_fields(self.units.data)
        if self.probes:
            more["FlowMapProbes"] = np.array(self.probes)
        if self.metric.converts:
            more["FlowMapScales"] = np.array([*self.metric.scales, self.metric.are_eastward], float)
        if self.units.velocity:
            more[f"{VELOCITY}_units"] = np.array([self.units.velocity])
        return {
            "TimeValue": np.array([self.start]),
            "FlowMapVersion": np.array([VERSION], np.int64),
            "FlowMapTimes": np.array([self.start, self.end, self.last_step], float),
            "FlowMapCounts": np.array([self.number, self.steps, self.all_steps], np.int64),
            "FlowMapExchanged": np.array([self.exchanged], np.int64),
            "FlowMapPeriodic": np.array(self.periodic, np.int64),
            **more,
        }

    @classmethod
    def of(cls, data: vtkDataObject) -> MapHeader | None:
        """Read the header of a flow map. Other data has none."""
        found = arrays.by_name(data.GetFieldData())
        if "FlowMapVersion" not in found:
            return None

        def values(name: str) -> list[float]:
            return list(arrays.to_numpy(found[f"FlowMap{name}"]).ravel().tolist())

        if (version := values("Version")) != [VERSION]:
            raise unknown_version("The flow map is", version[0], VERSION)
        try:
            flags = bool(*values("Exchanged")), tuple(map(bool, values("Periodic")))
            probes = tuple(values("Probes")) if "FlowMapProbes" in found else ()
            x, y, z, eastward = values("Scales") if "FlowMapScales" in found else (*PLAIN.scales, 0)
            units = FlowUnits(read_units(data), units_beside(data, VELOCITY))
            more = probes, Metric(scales=(x, y, z), are_eastward=bool(eastward)), units
            return cls._make([*values("Times"), *values("Counts"), *flags, *more])
        except (KeyError, TypeError, ValueError):
            raise FileError("The flow map is damaged: some of its field data is gone.") from None

    @property
    def slack(self) -> float:
        """By how much two times may differ and still count as the same."""
        return _SAME_TIME * (self.end - self.start)


def header_of(group: Group, data: vtkDataObject) -> MapHeader | None:
    """The header of a flow map, also on the ranks whose pieces are empty. Collective."""
    return group.allreduce(MapHeader.of(data), lambda a, b: a or b)


@perf.phase("write")
def write_map(path: Path, grid: Grid, field: BlockField, header: MapHeader, *keys: str) -> None:
    """Write the arrays ``keys`` as one .vti file, the same from any ranks. Collective.

    The blocks of ``field`` must span x, so that each fills a few long stretches of the file.
    """
    group, layout = field.layout.group, _layout_of(grid, header, keys)
    opening, field_data = layout.opening(), layout.appended[: -len(keys)]
    for values in field_data:
        opening += xml_format.size_header(values) + xml_format.raw_bytes(values).tobytes()
    with shared_temporary(group, path) as descriptor:
        offset = len(opening)
        for key, whole in zip(keys, layout.appended[-len(keys) :], strict=True):
            size_header = xml_format.size_header(whole)
            if group.rank == 0:
                write_at(descriptor, offset, size_header)
            offset += len(size_header)
            for block in field.blocks.values():
                z, y, _ = block.box.start
                values = np.ascontiguousarray(block.arrays[key], whole.dtype)
                stretches = [values] if values.shape[1] == grid.shape[1] else values
                for plane, stretch in enumerate(stretches, z):
                    first = (plane * grid.shape[1] + y) * grid.shape[2] * whole[0].nbytes
                    write_at(descriptor, offset + first, xml_format.raw_bytes(stretch))
            offset += whole.nbytes
        if group.rank == 0:
            write_at(descriptor, 0, opening)
            write_at(descriptor, offset, xml_format.ENDING)


def _layout_of(grid: Grid, header: MapHeader, keys: Sequence[str]) -> xml_format.XmlLayout:
    """The layout of the whole image, whose point arrays are stand-ins that take no memory."""
    image, spacing = vtkImageData(), np.linalg.norm(grid.basis, axis=0)
    image.SetExtent(datasets.extent_of(Box.of(grid.shape)))
    tables.add_columns(image.GetFieldData(), header.fields())
    block = pieces.as_block(image, 0)
    frame = {"origin": grid.origin, "spacing": spacing, "direction": grid.basis / spacing}
    block.header.update({name: values.ravel().tolist() for name, values in frame.items()})
    for name, dtype, components, _ in (_STORED[key] for key in keys):
        stand_in = np.broadcast_to(np.zeros(1, dtype), (math.prod(grid.shape), components))
        block = pieces.with_array(block, f"point/{name}", stand_in)
    return xml_format.XmlLayout(block)


def read_map(path: Path, box: Box = _NO_POINTS) -> tuple[MapHeader, Grid, Piece]:
    """A map's header, the grid of its seeds, and its values in ``box`` as far as it has them."""
    from vtkmodules.vtkIOXML import vtkXMLImageDataReader

    with blaming(path), path.open("rb") as file:
        file.seek(max(size_of(path) - len(xml_format.ENDING), 0))
        is_whole = file.read() == xml_format.ENDING
    reader = vtkXMLImageDataReader()
    reader.SetFileName(str(path))
    if is_whole:
        reader.UpdateInformation()
        keys, info = reader.GetExecutive(), reader.GetOutputInformation(0)
        whole = datasets.box_of(info.Get(keys.WHOLE_EXTENT()) or (0, -1) * 3)
        box &= whole
        reader.UpdateExtent(datasets.extent_of(box if box.size else Box.of((1, 1, 1))))
    if not (is_whole and (header := MapHeader.of(image := reader.GetOutput()))):
        raise FileError(f"{path} is damaged, or no flow map. Move it out of that folder.")
    frame = image.GetOrigin(), image.GetSpacing(), image.GetDirectionMatrix().GetData()
    held, found = datasets.box_of(image.GetExtent()), arrays.by_name(image.GetPointData())
    values = {
        key: arrays.to_numpy(found[name]).reshape(*held.shape, -1)
        for key, (name, *_) in _STORED.items()
        if name in found
    }
    return header, Grid.uniform(whole.shape[::-1], *frame), Piece(held, values).cut(box)


class FlowMapSteps:
    """A ``StepSource`` of the maps' mean velocities, made from a source of the maps. Collective.

    Its ``times`` are each map's start, and the last one's end. Each rank gets ``blocks`` blocks.
    """

    is_live = False

    def __init__(self, group: Group, maps: TimeSteps, blocks: int, units: DataUnits) -> None:
        self._group, self._maps, self._blocks, self._units = group, maps, blocks, units
        self._starts = maps.times if len(maps.times) > 1 else ()  # one map alone states its own
        self._end = math.inf
        self._last, _ = self._map(max(len(self._starts) - 1, 0))
        self.times = (*(self._starts or [self._last.start]), self._last.end)
        spec = replace(arrays.ArraySpec.new(VELOCITY, float, 3), units=self._last.units.velocity)
        self.likenesses: Likenesses = {VELOCITY: spec}

    def limit_to(self, timing: Timing) -> None:
        """Say which span of time is wanted. Maps outside it may be missing."""
        if timing.sign < 0:
            raise InputError("Flow maps only lead forward. Set EndTime after StartTime.")
        self._end = timing.end

    def read(self, step: int) -> Flow:
        # The step at which the particles end has no map, or one that is not needed.
        last = max(bisect.bisect_left(self.times, self._end) - 1, 0)
        step = min(step, last, len(self.times) - 2)
        header, leaves = self._map(step)
        if header.end < min(self.times[step + 1], self._end) - header.slack:
            raise InputError(
                f"No flow map covers the time from {header.end:.10g} to "
                f"{self.times[step + 1]:.10g}. Keep StartTime and EndTime on one side of that."
            )
        chosen = SelectedArray(False, SPECS["ends"].name, 3)
        dataset = from_vtk(self._group, leaves)
        found = point_blocks(dataset, chosen, header.periodic, self._blocks, with_others=True)
        if SPECS["reasons"].name not in found.types:
            raise InputError(f"The flow map has no array '{SPECS['reasons'].name}'. Read it too.")
        renamed = {
            gid: {key: block.cut(block.core).arrays[spec.name] for key, spec in SPECS.items()}
            for gid, block in found.field.blocks.items()
        }
        field, duration = found.field.holding(renamed), header.end - header.start
        system = CoordinateSystem.of(self._units, found.grid.bounds)
        stored = self._last.metric
        metric = Metric(system, stored.scales, stored.are_eastward and system.is_geographic)
        return mean_flow(field, found.grid, duration, metric)

    def _map(self, step: int) -> tuple[MapHeader, list[vtkDataSet]]:
        starts, leaves = self._starts, self._maps.read(step)
        header = header_of(self._group, self._maps.data)
        if not header or header.start >= header.end:
            raise InputError(f"Step {step} of the input is no flow map, or one of no duration.")
        if starts and abs(header.start - starts[step]) > header.slack:
            raise InputError(
                f"The flow map that starts at {header.start:.10g} comes at the time "
                f"{starts[step]:.10g}. Open the maps of one run, in their order."
            )
        return header, leaves
