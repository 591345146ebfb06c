"""Flow maps as VTK images: their file, which docs/lagrangian.md specifies, and a series of them."""

from __future__ import annotations

import bisect
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from parablocks import perf
from parablocks.analysis import Grid
from parablocks.analysis.lagrangian.rebuild import VELOCITY, mean_flow
from parablocks.analysis.tracing import Flow, Timing
from parablocks.analysis.tracing.conversion import FlowUnits
from parablocks.analysis.tracing.metric import PLAIN, Metric
from parablocks.base.files import FileError, blaming, size_of
from parablocks.base.types import Array
from parablocks.bridge import arrays, datasets
from parablocks.bridge.arrays import ArraySpec
from parablocks.bridge.incoming import from_vtk
from parablocks.bridge.pipeline.time_steps import TimeSteps
from parablocks.bridge.units import as_fields, read_units, units_beside
from parablocks.comm import BlockField, Box, Group, InputError, Piece
from parablocks.comm.wire import bytes_of
from parablocks.datamodel.coordinates import CoordinateSystem
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.samples import point_blocks
from parablocks.datamodel.units import DataUnits
from parablocks.io.replacing import shared_temporary, write_at

VERSION = 1
SPECS = {
    "ends": ArraySpec.new("FlowMap", float, 3),
    "reasons": ArraySpec.new("ReasonForTermination", np.int32),
}

_STORED = {
    "ends": ("FlowMap", "Float64", np.dtype(("<f8", 3))),
    "reasons": ("ReasonForTermination", "Int32", np.dtype(("<i4", (1,)))),
    "slopes": ("Velocity", "Float64", np.dtype(("<f8", 3))),
    "rates": ("CellsPerTime", "Float64", np.dtype(("<f8", (1,)))),
}
_ENDING = b"\n</AppendedData>\n</VTKFile>\n"
_SAME_TIME = 1e-6  # of a map's duration


class Header(NamedTuple):
    """Map ``number`` took ``steps`` from ``start`` to ``end``, the last of them ``last_step`` long.

    Its run had seen ``all_steps`` by then. ``probes`` are the rows of ``probes_of`` at its end.
    ``scales`` and ``are_eastward`` are those of the ``Metric`` of the flow, which had ``units``.
    """

    start: float
    end: float
    last_step: float
    number: int
    steps: int
    all_steps: int
    exchanged: bool
    periodic: tuple[bool, ...]
    probes: tuple[float, ...] = ()
    scales: tuple[float, ...] = PLAIN.scales
    are_eastward: bool = False
    units: FlowUnits = FlowUnits()

    def fields(self) -> dict[str, Array]:
        more = as_fields(self.units.data)
        if self.probes:
            more["FlowMapProbes"] = np.array(self.probes)
        if self.are_eastward or self.scales != PLAIN.scales:
            more["FlowMapScales"] = np.array([*self.scales, self.are_eastward], float)
        if self.units.velocity:
            more[f"{VELOCITY}_units"] = np.array([self.units.velocity])
        return {
            "TimeValue": np.array([self.start]),
            "FlowMapVersion": np.array([VERSION], np.int64),
            "FlowMapTimes": np.array(self[:3], float),
            "FlowMapCounts": np.array(self[3:6], np.int64),
            "FlowMapExchanged": np.array([self.exchanged], np.int64),
            "FlowMapPeriodic": np.array(self.periodic, np.int64),
            **more,
        }

    @classmethod
    def of(cls, data: Any) -> Header | None:
        """That of a flow map, and ``None`` for other data."""
        found = arrays.by_name(data.GetFieldData())
        if "FlowMapVersion" not in found:
            return None

        def values(name: str) -> list[Any]:
            return list(arrays.to_numpy(found[f"FlowMap{name}"]).ravel().tolist())

        if (version := values("Version")) != [VERSION]:
            raise FileError(
                f"The flow map is of version {version[0]}, and this Parablocks reads version "
                f"{VERSION}. Install a newer one."
            )
        try:
            flags = bool(*values("Exchanged")), tuple(map(bool, values("Periodic")))
            probes = tuple(values("Probes")) if "FlowMapProbes" in found else ()
            x, y, z, eastward = values("Scales") if "FlowMapScales" in found else (*PLAIN.scales, 0)
            units = FlowUnits(read_units(data), units_beside(data, VELOCITY))
            more = probes, (x, y, z), bool(eastward), units
            return cls._make([*values("Times"), *values("Counts"), *flags, *more])
        except (KeyError, TypeError, ValueError):
            raise FileError("The flow map is damaged: some of its field data is gone.") from None

    @property
    def slack(self) -> float:
        return _SAME_TIME * (self.end - self.start)


def header_of(group: Group, data: Any) -> Header | None:
    """Also on the ranks whose pieces are empty. Collective."""
    return group.allreduce(Header.of(data), lambda a, b: a or b)


@perf.phase("write")
def write_map(path: Path, grid: Grid, field: BlockField, header: Header, *keys: str) -> None:
    """The arrays ``keys`` as one .vti file, the same from any ranks. Blocks span x. Collective."""
    group, points, starts, size = field.layout.group, math.prod(grid.shape), {}, 0
    for key in keys:
        starts[key], size = size, size + 8 + points * _STORED[key][2].itemsize
    text = _text(grid, header, starts)
    with shared_temporary(group, path) as descriptor:
        for key, start in starts.items():
            dtype, at = _STORED[key][2], len(text) + start
            if group.rank == 0:
                write_at(descriptor, at, (points * dtype.itemsize).to_bytes(8, "little"))
            for block in field.blocks.values():
                (z, y, _), values = block.box.start, block.arrays[key].astype(dtype.base, "C")
                runs = [values] if values.shape[1] == grid.shape[1] else values
                for plane, run in enumerate(runs, z):
                    first = (plane * grid.shape[1] + y) * grid.shape[2]
                    write_at(descriptor, at + 8 + first * dtype.itemsize, bytes_of(run))
        if group.rank == 0:
            write_at(descriptor, 0, text)
            write_at(descriptor, len(text) + size, _ENDING)


def _text(grid: Grid, header: Header, starts: Mapping[str, int]) -> bytes:
    def listed(values: Any) -> str:
        return " ".join(map(repr, np.ravel(values).tolist()))

    def field_array(name: str, values: Array) -> str:
        tag, kind, count = "DataArray", values.dtype.name.title(), len(values)
        if values.dtype.kind == "U":  # VTK spells text as signed bytes, with a 0 after each string
            strings = (f"{string}\0".encode(errors="replace") for string in values.tolist())
            tag, kind, values = "Array", "String", np.frombuffer(b"".join(strings), np.int8)
        opening = f'{tag} type="{kind}" Name="{name}" NumberOfTuples="{count}" format="ascii"'
        return f"<{opening}>{listed(values)}</{tag}>"

    extent = listed(datasets.extent_of(Box.of(grid.shape)))
    spacing = np.linalg.norm(grid.basis, axis=0)
    lines = [
        '<VTKFile type="ImageData" version="1.0" byte_order="LittleEndian" header_type="UInt64">',
        f'<ImageData WholeExtent="{extent}" Origin="{listed(grid.origin)}" '
        f'Spacing="{listed(spacing)}" Direction="{listed(grid.basis / spacing)}">',
        "<FieldData>",
        *(field_array(name, values) for name, values in header.fields().items()),
        f'</FieldData>\n<Piece Extent="{extent}">\n<PointData>',
        *(
            f'<DataArray type="{_STORED[key][1]}" Name="{_STORED[key][0]}" format="appended" '
            f'NumberOfComponents="{_STORED[key][2].shape[0]}" offset="{start}"/>'
            for key, start in starts.items()
        ),
        '</PointData>\n</Piece>\n</ImageData>\n<AppendedData encoding="raw">\n_',
    ]
    return "\n".join(lines).encode()


def read_map(path: Path, box: Box) -> tuple[Header, Grid, Piece]:
    """With the values in ``box``, as far as the map has them."""
    from vtkmodules.vtkIOXML import vtkXMLImageDataReader

    with blaming(path), path.open("rb") as file:
        file.seek(max(size_of(path) - len(_ENDING), 0))
        is_whole = file.read() == _ENDING
    reader = vtkXMLImageDataReader()
    reader.SetFileName(str(path))
    if is_whole:
        reader.UpdateInformation()
        keys, info = reader.GetExecutive(), reader.GetOutputInformation(0)
        whole = datasets.box_of(info.Get(keys.WHOLE_EXTENT()) or (0, -1) * 3)
        box &= whole
        reader.UpdateExtent(datasets.extent_of(box if box.size else Box.of((1, 1, 1))))
    if not (is_whole and (header := Header.of(image := reader.GetOutput()))):
        raise FileError(f"{path} is damaged, or no flow map. Move it out of that folder.")
    frame = image.GetOrigin(), image.GetSpacing(), image.GetDirectionMatrix().GetData()
    held, found = datasets.box_of(image.GetExtent()), arrays.by_name(image.GetPointData())
    values = {
        key: arrays.to_numpy(found[name]).reshape(*held.shape, -1)
        for key, (name, _, _) in _STORED.items()
        if name in found
    }
    return header, Grid.uniform(whole.shape[::-1], *frame), Piece(held, values).cut(box)


class MapSeries:
    """A ``Series`` of mean velocities. ``times`` has each map's start, and the last one's end."""

    def __init__(
        self,
        group: Group,
        data: Any,
        starts: Sequence[float],
        steps: TimeSteps,
        blocks: int,
        units: DataUnits,
    ) -> None:
        self._group, self._data, self._steps, self._blocks = group, data, steps, blocks
        self._starts, self._end = starts[:0] if len(starts) < 2 else starts, math.inf
        self._units = units
        last, _ = self._map(max(len(starts) - 1, 0))
        self._last = last
        self.specs = {
            VELOCITY: replace(ArraySpec.new(VELOCITY, float, 3), units=last.units.velocity)
        }
        self.times = (*(self._starts or [last.start]), last.end)

    def cover(self, timing: Timing) -> None:
        """Say which span of time is wanted."""
        if timing.sign < 0:
            raise InputError("Flow maps only lead forward. Set EndTime after StartTime.")
        self._end = timing.end

    def __call__(self, step: int) -> Flow:
        # The step at which the particles end has no map, or one that is not needed.
        last = max(bisect.bisect_left(self.times, self._end) - 1, 0)
        step = min(step, last, len(self.times) - 2)
        header, parts = self._map(step)
        if header.end < min(self.times[step + 1], self._end) - header.slack:
            raise InputError(
                f"No flow map covers the time from {header.end:.10g} to "
                f"{self.times[step + 1]:.10g}. Keep StartTime and EndTime on one side of that."
            )
        chosen = SelectedArray(False, SPECS["ends"].name, 3)
        dataset = from_vtk(self._group, parts)
        found = point_blocks(dataset, chosen, header.periodic, self._blocks, with_others=True)
        if SPECS["reasons"].name not in found.types:
            raise InputError(f"The flow map has no array '{SPECS['reasons'].name}'. Read it too.")
        renamed = {
            gid: {key: block.cut(block.core).arrays[spec.name] for key, spec in SPECS.items()}
            for gid, block in found.field.blocks.items()
        }
        field, duration = found.field.holding(renamed), header.end - header.start
        return mean_flow(field, found.grid, duration, self._metric(found.grid))

    def _metric(self, grid: Grid) -> Metric:
        system = CoordinateSystem.of(self._units, grid.bounds)
        return Metric(system, self._last.scales, self._last.are_eastward and system.is_geographic)

    def _map(self, step: int) -> tuple[Header, list[Any]]:
        group, starts = self._group, self._starts
        parts = self._steps.at(starts[step]) if starts else datasets.populated(group, self._data)
        header = header_of(group, self._steps.data if starts else self._data)
        if not header or header.start >= header.end:
            raise InputError(f"Step {step} of the input is no flow map, or one of no duration.")
        if starts and abs(header.start - starts[step]) > header.slack:
            raise InputError(
                f"The flow map that starts at {header.start:.10g} comes at the time "
                f"{starts[step]:.10g}. Open the maps of one run, in their order."
            )
        return header, parts
