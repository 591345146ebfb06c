"""Writing in VTK's formats and as a block file, through the code that the commands use."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkImageData

from parablocks.api.array_outputs import ArrayOutput, ImageArrays, SampleArrays
from parablocks.api.finished_call import FinishedCall
from parablocks.api.gridded import open_gridded
from parablocks.api.gridded_data import DataNeeds
from parablocks.api.gridded_input import GriddedInput
from parablocks.api.keywords import Arguments
from parablocks.api.point_data import is_vtk
from parablocks.api.results import Result
from parablocks.api.tables import ResultTable, columns_in
from parablocks.api.vtk_data import dataset_in
from parablocks.base.types import Array
from parablocks.bridge import arrays, contents, outgoing
from parablocks.bridge.units import write_units
from parablocks.comm import BlockField, Box, Group, InputError, Piece
from parablocks.commands import dashed
from parablocks.datamodel.fields import Field
from parablocks.datamodel.grid_cells import GridCells
from parablocks.datamodel.partition import Partition
from parablocks.datamodel.units import DataUnits
from parablocks.io.vtk import endings, output_files, pieces
from parablocks.io.vtk.piece_writing import write_whole
from parablocks.operations.geometry import Geometry, TableData

_MAP_ENDING = ".png"
_MAPPED = "ftle", "pathlines", "streamlines"
_TABLE_ENDINGS = ".vtt", ".pvtt"


def write_with_vtk(group: Group, path: Path, arguments: Arguments) -> list[Path]:
    """Write the data of a call of ``write``, and return the files. Collective."""
    data = arguments.data
    if isinstance(data, Result | Geometry):
        arguments.refuse("a result states that itself.")
    if isinstance(data, Result) and path.suffix.lower() == _MAP_ENDING:
        return [_write_map(group, path, data.call.with_outputs())]
    if path.suffix.lower() not in endings.ALL:
        raise InputError(
            f"{path} must end in one of {', '.join(endings.ALL)}; or for an array in .npy, and "
            "for an xarray object in .nc."
        )
    if isinstance(data, Result):
        outputs = _outputs_of(group, data.call.with_outputs())
    else:
        outputs = {"": _as_vtk(group, path, arguments)}
    paths = output_files.files_for(group, path, outputs, in_pieces=group.size > 1)
    files = [(file, outputs[name]) for name, file in paths.items()]
    output_files.remove_displaced(group, path, files)
    for file, output in files:
        write_whole(group, file, output)
    return list(paths.values())


def _write_map(group: Group, path: Path, call: FinishedCall) -> Path:
    from parablocks.commands.maps import write_map  # Matplotlib is slow to load

    if call.name not in _MAPPED:
        raise InputError(
            f"{path} would be a map, which only {', '.join(_MAPPED)} have. For a picture of this "
            "result, use result.plot().figure.savefig."
        )
    flow = call.data if is_vtk(call.data) else _dataset_of(group, call.partitions, call.units)
    [output] = _outputs_of(group, call).values()
    write_map(group, path, flow, output, is_steady=call.name == "streamlines")
    return path


def _outputs_of(group: Group, call: FinishedCall) -> dict[str, vtkDataObject]:
    """Each output as the filter would give it, by its name in a file's. Collective."""
    names = map(dashed, call.operation.OUTPUTS)
    if is_vtk(call.data):
        return dict(zip(names, call.outputs, strict=True))
    kinds = {part.port: part for part in call.operation.RESULT}
    made = (_output(group, call, each, kinds[port].kind) for port, each in enumerate(call.outputs))
    return dict(zip(names, made, strict=True))


def _output(
    group: Group, call: FinishedCall, output: ArrayOutput | None, kind: str
) -> vtkDataObject:
    """One that is switched off is empty, so that it replaces that of an older result."""
    if output is None:
        return pieces.new("vtkTable" if kind == "table" else "vtkPolyData")
    if isinstance(output, Geometry | TableData):
        return contents.as_vtk(output)
    if isinstance(output, ImageArrays):  # which every rank has whole
        rows = {name: each.reshape(-1, *each.shape[3:]) for name, each in output.arrays.items()}
        image = Partition(GridCells(output.grid.shape), output.grid, _fields_of(rows))
        dataset = _dataset_of(group, [] if group.rank else [image], output.units)
        outgoing.add_constants(dataset, output.constants)
        return dataset
    return _extended(group, call, output)


def _extended(group: Group, call: FinishedCall, new: SampleArrays) -> vtkDataObject:
    """The input with ``new`` arrays. Collective."""
    own = _fields_of(new.arrays)
    partitions = [
        replace(each, cell_fields={**each.cell_fields, **own})
        if new.on_cells
        else replace(each, point_fields={**each.point_fields, **own})
        for each in call.partitions
    ]
    dataset = _dataset_of(group, _without_gaps(group, partitions), call.units)
    outgoing.add_constants(dataset, new.constants)
    return dataset


def _without_gaps(group: Group, partitions: list[Partition]) -> list[Partition]:
    """The pieces of an array share no plane, and those of VTK's image must. Collective."""
    boxes = [Box.of(each.shape, each.first_index) for each in partitions]
    whole = group.fold(boxes, Box.__or__)
    count, size = group.allreduce(np.array([len(boxes), sum(box.size for box in boxes)]))
    if count < 2 or not whole or size > whole.size:
        return partitions

    def piece_of(partition: Partition, box: Box) -> Piece:
        rows = {name: field.values for name, field in partition.point_fields.items()}
        if partition.point_marks is not None:
            rows[arrays.GHOSTS] = partition.point_marks
        return Piece(box, {n: v.reshape(box.shape + v.shape[1:]) for n, v in rows.items()})

    field = BlockField.adopt(group, list(map(piece_of, partitions, boxes)))
    wanted = [box.grown((0, 0, 0), (1, 1, 1)) & whole for box in boxes]
    grown = []
    for partition, box, piece in zip(partitions, wanted, field.fetch(wanted), strict=True):
        assert partition.grid
        if box.shape.count(1) > whole.shape.count(1):  # the piece before it has all of this plane
            continue
        rows = {n: v.reshape(box.size, *v.shape[3:]) for n, v in piece.cut(box).arrays.items()}
        marks, fields = rows.pop(arrays.GHOSTS, None), _fields_of(rows)
        ticks = tuple(
            np.arange(a, b, dtype=float) for a, b in zip(box.start, box.stop, strict=True)
        )
        grid = replace(partition.grid, ticks=ticks[::-1])
        grown.append(
            Partition(GridCells(box.shape), grid, fields, {}, marks, first_index=box.start)
        )
    return grown


def _fields_of(rows: Mapping[str, Array | None]) -> dict[str, Field]:
    return {name: Field(len(each), each.view) for name, each in rows.items() if each is not None}


def _dataset_of(group: Group, partitions: Sequence[Partition], units: DataUnits) -> vtkDataObject:
    """This rank's one partition of a grid; or if it has none, an empty grid. Collective."""
    own = list(map(outgoing.new_grid_of, partitions))
    kinds = group.allreduce([type(each) for each in own], lambda ones, others: ones or others)
    dataset = own[0] if own else (kinds or [vtkImageData])[0]()
    if units != DataUnits():
        write_units(dataset, units)
    return dataset


def _as_vtk(group: Group, path: Path, arguments: Arguments) -> vtkDataObject:
    """This rank's share of anything but a result. Collective."""
    data = arguments.data
    if isinstance(data, Geometry):
        return contents.as_vtk(data)
    is_table = isinstance(data, ResultTable) or hasattr(data, "iloc")  # as a DataFrame has
    if (is_table or path.suffix.lower() in _TABLE_ENDINGS) and (columns := columns_in(data)):
        arguments.refuse("a table has no grid.")
        units = data.units if isinstance(data, ResultTable) else DataUnits()
        return contents.as_vtk(TableData(columns, units=units))
    needs = DataNeeds(has_time=arguments.step is not None, takes_cells=True)
    opened = open_gridded(group, data, arguments.about_data, needs)
    if opened is None:
        return dataset_in(arguments)
    step = GriddedInput(opened, arguments.step).current()
    names = [array.name for array in opened.arrays(step.number)]
    dataset = _dataset_of(group, step.partitions(names), opened.units)
    if opened.times:
        dataset.GetInformation().Set(vtkDataObject.DATA_TIME_STEP(), opened.times[step.number])
    return dataset
