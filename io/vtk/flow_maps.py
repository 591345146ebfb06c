"""Reading stored flow maps: one of them, and a series as steps."""

from __future__ import annotations

import bisect
import math
from dataclasses import replace
from pathlib import Path

from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkDataSet

from parablocks.analysis import Grid
from parablocks.analysis.lagrangian.rebuild import VELOCITY, mean_flow
from parablocks.analysis.tracing import Flow, Timing
from parablocks.analysis.tracing.conversion import FlowUnits
from parablocks.analysis.tracing.metric import PLAIN, Metric
from parablocks.base.files import FileError, unknown_version
from parablocks.bridge import arrays, datasets
from parablocks.bridge.incoming import from_vtk
from parablocks.bridge.pipeline.time_steps import TimeSteps
from parablocks.bridge.units import read_units, units_beside
from parablocks.comm import Box, Group, InputError, Piece
from parablocks.datamodel.coordinates import CoordinateSystem
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.samples import point_blocks
from parablocks.datamodel.units import DataUnits
from parablocks.io.vtk import vtk_readers, xml_checks
from parablocks.io.vtk.flow_map_writing import STORED, VERSION, MapHeader
from parablocks.io.vtk.soundness import require_sound
from parablocks.operations.inputs import Likenesses
from parablocks.operations.output_image import FLOW_MAP

_NO_POINTS = Box.of((0, 0, 0))


def _header_in(data: vtkDataObject) -> MapHeader | None:
    """Read the header of a flow map. Other data has none."""
    found = arrays.by_name(data.GetFieldData())
    if "FlowMapVersion" not in found:
        return None

    def values(name: str) -> list[float]:
        return list(arrays.to_numpy(found[f"FlowMap{name}"]).ravel().tolist())

    if (version := values("Version")) != [VERSION]:
        raise unknown_version("The flow map is", version[0] if version else None, VERSION)
    try:
        start, end, last_step = map(float, values("Times"))
        number, steps, all_steps = map(int, values("Counts"))
        flags = bool(*values("Exchanged")), tuple(map(bool, values("Periodic")))
        probes = tuple(values("Probes")) if "FlowMapProbes" in found else ()
        x, y, z, eastward = values("Scales") if "FlowMapScales" in found else (*PLAIN.scales, 0)
        units = FlowUnits(read_units(data), units_beside(data, VELOCITY))
        more = probes, Metric(scales=(x, y, z), are_eastward=bool(eastward)), units
        return MapHeader._make([start, end, last_step, number, steps, all_steps, *flags, *more])
    except (KeyError, TypeError, ValueError, OverflowError):
        raise FileError("The flow map is damaged: some of its field data is gone.") from None


def header_of(group: Group, data: vtkDataObject) -> MapHeader | None:
    """The header of a flow map, also on the ranks whose pieces are empty. Collective."""
    return group.allreduce(_header_in(data), lambda a, b: a or b)


def read_map(path: Path, box: Box = _NO_POINTS) -> tuple[MapHeader, Grid, Piece]:
    """A map's header, the grid of its seeds, and its values in ``box`` as far as it has them."""
    try:
        return _read_map(path, box)
    except InputError as error:
        raise FileError(
            f"{path} is damaged, or no flow map. Move it out of that folder. ({error})"
        ) from None


def _read_map(path: Path, box: Box) -> tuple[MapHeader, Grid, Piece]:
    xml = xml_checks.XmlStructure(path)
    xml_checks.require_whole(xml)
    xml_checks.require_covered(xml)
    _require_stored_arrays(xml)
    reader = vtk_readers.new_reader("vtkIOXML.vtkXMLImageDataReader", ".vti")
    reader.SetFileName(bytes(path))
    with vtk_readers.blaming_vtk(path):
        reader.UpdateInformation()
        keys, info = reader.GetExecutive(), reader.GetOutputInformation(0)
        whole = datasets.box_of(info.Get(keys.WHOLE_EXTENT()) or (0, -1) * 3)
        box &= whole
        reader.UpdateExtent(datasets.extent_of(box if box.size else Box.of((1, 1, 1))))
    if not (header := _header_in(image := reader.GetOutput())):
        raise FileError("It has no FlowMapVersion.")
    require_sound(path, image)
    frame = image.GetOrigin(), image.GetSpacing(), image.GetDirectionMatrix().GetData()
    held, found = datasets.box_of(image.GetExtent()), arrays.by_name(image.GetPointData())
    values = {
        key: arrays.to_numpy(found[name]).reshape(*held.shape, -1)
        for key, (name, *_) in STORED.items()
        if name in found
    }
    return header, Grid.uniform(whole.shape[::-1], *frame), Piece(held, values).cut(box)


def _require_stored_arrays(xml: xml_checks.XmlStructure) -> None:
    """Text or bits would crash VTK, which is asked for a part of the image."""
    widths = {}
    for array in xml.root.iterfind("*/Piece/*/*"):
        if array.get("type") in ("String", "Bit"):
            raise FileError(f"Its array '{array.get('Name')}' holds no numbers.")
        widths[array.get("Name")] = array.get("NumberOfComponents", "1")
    for key, (name, _, components, _) in STORED.items():
        if (key in FLOW_MAP or name in widths) and widths.get(name) != str(components):
            raise FileError(f"It lacks the array '{name}' of {components} components.")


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
        chosen = SelectedArray(False, FLOW_MAP["ends"].name, 3)
        dataset = from_vtk(self._group, leaves)
        found = point_blocks(dataset, chosen, header.periodic, self._blocks, with_others=True)
        if FLOW_MAP["reasons"].name not in found.types:
            raise InputError(
                f"The flow map has no array '{FLOW_MAP['reasons'].name}'. Read it too."
            )
        renamed = {
            gid: {key: block.cut(block.core).arrays[spec.name] for key, spec in FLOW_MAP.items()}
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
