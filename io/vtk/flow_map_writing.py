"""The header of a flow map, and writing the VTK image that docs/lagrangian.md specifies.

It needs no VTK, unlike reading them in ``flow_maps.py``.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from parablocks import perf
from parablocks.analysis import Grid
from parablocks.analysis.lagrangian.rebuild import VELOCITY
from parablocks.analysis.tracing.conversion import FlowUnits
from parablocks.analysis.tracing.metric import PLAIN, Metric
from parablocks.base.types import Array
from parablocks.comm import BlockField
from parablocks.datamodel.unit_fields import as_fields
from parablocks.io.block_format import StoredBlock
from parablocks.io.replacing import shared_temporary, write_at
from parablocks.io.vtk import xml_format
from parablocks.operations.output_image import FLOW_MAP
from parablocks.operations.outputs import NewArray

VERSION = 1

# The arrays that a file may hold. A map has SPECS.
STORED = {
    **FLOW_MAP,
    "slopes": NewArray("Velocity", np.float64, 3),
    "rates": NewArray("CellsPerTime", np.float64),
    "levels": NewArray("Level", np.float64),
}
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

    @property
    def slack(self) -> float:
        """By how much two times may differ and still count as the same."""
        return _SAME_TIME * (self.end - self.start)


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
    arrays = {f"field/{name}": values for name, values in header.fields().items()}
    for name, dtype, components, _ in (STORED[key] for key in keys):
        shape = math.prod(grid.shape), components
        arrays[f"point/{name}"] = np.broadcast_to(np.zeros(1, dtype), shape)
    notes = {}
    for key, values in arrays.items():
        is_text = values.dtype.kind == "U"
        notes[key] = {
            "name": key.partition("/")[2],
            "type": xml_format.STRING if is_text else None,
            "components": [None] * math.prod(values.shape[1:]),
            "roles": [],
        }
        if is_text:
            arrays[key] = np.char.encode(values, "utf-8", "surrogateescape")

    spacing = np.linalg.norm(grid.basis, axis=0)
    frame = {"origin": grid.origin, "spacing": spacing, "direction": grid.basis / spacing}
    described = {
        "kind": "vtkImageData",
        "extent": [end for size in grid.dimensions for end in (0, size - 1)],
        "forms": notes,
        **{name: values.ravel().tolist() for name, values in frame.items()},
    }
    return xml_format.XmlLayout(StoredBlock(0, arrays, described))
