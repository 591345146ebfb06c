"""The file of a flow map or a checkpoint: a VTK image, which docs/lagrangian.md specifies."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkImageData

from parablocks import perf
from parablocks.analysis import Grid
from parablocks.analysis.lagrangian.rebuild import VELOCITY
from parablocks.analysis.tracing.conversion import FlowUnits
from parablocks.analysis.tracing.metric import PLAIN
from parablocks.base.files import FileError, blaming, size_of
from parablocks.base.types import Array
from parablocks.bridge import arrays, datasets, tables
from parablocks.bridge.arrays import ArraySpec
from parablocks.bridge.units import as_fields, read_units, units_beside
from parablocks.comm import BlockField, Box, Group, Piece
from parablocks.io.replacing import shared_temporary, write_at
from parablocks.io.vtk import pieces, xml_format

VERSION = 1
SPECS = {
    "ends": ArraySpec.new("FlowMap", float, 3),
    "reasons": ArraySpec.new("ReasonForTermination", np.int32),
}

# What a file may hold: each array's name there, its type, and its components.
_STORED = {
    "ends": ("FlowMap", np.float64, 3),
    "reasons": ("ReasonForTermination", np.int32, 1),
    "slopes": ("Velocity", np.float64, 3),
    "rates": ("CellsPerTime", np.float64, 1),
}
_SAME_TIME = 1e-6  # of a map's duration


class MapHeader(NamedTuple):
    """The field data of a map.

    Attributes:
        start, end: The times between which the particles moved.
        last_step: The duration of the last step.
        number: The map's place in its run, from 0.
        steps, all_steps: How many steps the map has taken, and how many its run has.
        exchanged: Whether particles were handed from rank to rank.
        periodic: Whether the seeds wrap round along x, y and z.
        probes: The rows of ``probes_of`` at the end, flattened.
        scales, are_eastward: As in the flow's ``Metric``.
        units: The flow's units.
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
        """By how much two times may differ and still count as the same."""
        return _SAME_TIME * (self.end - self.start)


class StoredMap(NamedTuple):
    """A map as it is read: its header, the grid of its seeds, and a piece of its arrays."""

    header: MapHeader
    grid: Grid
    piece: Piece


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
                (z, y, _), values = block.box.start, block.arrays[key].astype(whole.dtype, "C")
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
    for name, dtype, components in (_STORED[key] for key in keys):
        stand_in = np.broadcast_to(np.zeros(1, dtype), (math.prod(grid.shape), components))
        block = pieces.with_array(block, f"point/{name}", stand_in)
    return xml_format.XmlLayout(block)


def read_map(path: Path, box: Box) -> StoredMap:
    """Read a map's header and grid, and its values in ``box`` as far as it has them."""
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
        for key, (name, _, _) in _STORED.items()
        if name in found
    }
    return StoredMap(header, Grid.uniform(whole.shape[::-1], *frame), Piece(held, values).cut(box))
