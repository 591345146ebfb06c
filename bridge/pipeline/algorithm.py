"""The base classes of the filters.

A filter derives from one of these and from its operation, and defines ``new_outputs``. One that
works on VTK's data directly declares its own parameters, and defines ``execute`` as well. The base
class checks the parameters, runs ``execute`` on all ranks together (``collective.py``), shows
progress (``host.py``), and reports what it raises (``failures.py``).
"""

from __future__ import annotations

from vtkmodules.vtkCommonCore import vtkInformation, vtkObject
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkDataSetAttributes
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks.bridge import arrays, datasets, ranges
from parablocks.bridge.components import with_vector_named
from parablocks.bridge.pipeline import failures, host
from parablocks.bridge.pipeline.aliases import AliasRelay
from parablocks.bridge.pipeline.collective import (
    CollectiveAlgorithm,
    InputPorts,
    OutputPorts,
    UpdateStage,
)
from parablocks.bridge.pipeline.pipeline_input import PipelineInput
from parablocks.bridge.vtk_outputs import VtkOutputs
from parablocks.comm import Group
from parablocks.operations.array_choice import ArrayChoice
from parablocks.operations.operation import BlockOperation, NamedArray, Operation
from parablocks.operations.parameters import Port

DataObjects = list[vtkDataObject]  # one for each port


_ASSOCIATIONS = {
    None: vtkDataObject.FIELD_ASSOCIATION_POINTS_THEN_CELLS,
    False: vtkDataObject.FIELD_ASSOCIATION_POINTS,
    True: vtkDataObject.FIELD_ASSOCIATION_CELLS,
}
_ON_CELLS = {association: on_cells for on_cells, association in _ASSOCIATIONS.items()}


class Filter(CollectiveAlgorithm, Operation):
    """An operation as a VTK algorithm."""

    def __init__(self) -> None:
        super().__init__(len(self.declared(Port)), len(self.OUTPUTS))

    # What a subclass defines and calls

    def new_outputs(self, data: vtkDataObject) -> DataObjects:
        """Empty data objects of the types that the input ``data`` will give."""
        raise NotImplementedError

    def execute(self, group: Group, inputs: DataObjects, outputs: DataObjects) -> None:
        """Fill ``outputs``, on all ranks at once. An unconnected input is ``None``."""
        self.operate(group, self.input_of(group, inputs), VtkOutputs(inputs[0], outputs))

    def input_of(self, group: Group, inputs: DataObjects) -> PipelineInput:
        return PipelineInput(self, group, inputs)

    def warn(self, group: Group, text: str) -> None:
        """Add to the run's warnings. Each is shown once, and not again for each time step."""
        if self._warning:
            self._warning += f" {arrays.legible(text)}"
        else:
            self._warning = failures.signed(self, text)
        self._reporter.warn(self, group, text)

    def name_array(self, name: str, on_cells: bool | None) -> None:
        as_bytes = name.encode(errors="surrogateescape")
        self.SetInputArrayToProcess(0, 0, 0, _ASSOCIATIONS[on_cells], as_bytes)

    def named_array(self) -> NamedArray:
        """What was given to ``SetInputArrayToProcess``, if anything."""
        given, role_key = self.GetInputArrayInformation(0), vtkDataObject.FIELD_ATTRIBUTE_TYPE()
        keys = vtkDataObject.FIELD_NAME(), vtkDataObject.FIELD_ASSOCIATION(), role_key
        name, association, role = (key.Get(given) if key.Has(given) else None for key in keys)
        active_as = None if role is None else vtkDataSetAttributes.GetAttributeTypeAsString(role)
        return NamedArray(arrays.text(name), _ON_CELLS.get(association), active_as)

    # What a user calls

    def GetOutput(self, port: int = 0) -> vtkDataObject:
        return self.GetOutputDataObject(port)

    def SetInputData(self, data: vtkDataObject) -> None:
        self.SetInputDataObject(0, data)

    def GetInputData(self, *place: object) -> vtkDataObject:
        """The first input's data. With arguments it is ``VTKPythonAlgorithmBase``'s method."""
        if place:
            return super().GetInputData(*place)
        return self.GetInputDataObject(0, 0) if self.GetTotalNumberOfInputConnections() else None

    def GetLastError(self) -> str:
        """Why the last run failed, in the same words on every rank. Empty after a good run."""
        return self._error

    def GetLastWarning(self) -> str:
        """What was odd about the last run, such as that nothing could be traced."""
        return self._warning

    def GetLastArray(self) -> str:
        """The array that the last run chose by itself. Empty if one was named."""
        return arrays.legible(self.automatic_array.name) if self.automatic_array else ""

    def GetLastReport(self) -> str:
        """A table of what each rank did in the last run, from the filters that keep one."""
        return ""

    # What VTK and ParaView call

    def AddAliasRelay(self, relay: AliasRelay) -> None:
        """Take the values of the parameters that have an alias from ``relay``."""
        relay.relay_to(self)

    def FillInputPortInformation(self, port: int, info: vtkInformation) -> int:
        # Asked for a vtkDataSet, VTK would run the filter once for each part of a composite,
        # and ranks with different numbers of parts would wait for each other for ever.
        info.Set(self.INPUT_REQUIRED_DATA_TYPE(), "vtkDataObject")
        info.Set(self.INPUT_IS_OPTIONAL(), int(self.declared(Port)[port].optional))
        return 1

    def FillOutputPortInformation(self, port: int, info: vtkInformation) -> int:
        info.Set(vtkDataObject.DATA_TYPE_NAME(), "vtkDataObject")
        return 1

    def RequestDataObject(self, request: object, inputs: InputPorts, outputs: OutputPorts) -> int:
        data = vtkDataObject.GetData(inputs[0], 0) if inputs else None
        for port, wanted in enumerate(self.new_outputs(data)):
            present = vtkDataObject.GetData(outputs, port)
            if present is None or present.GetClassName() != wanted.GetClassName():
                outputs.GetInformationObject(port).Set(vtkDataObject.DATA_OBJECT(), wanted)
        return 1

    def RequestData(self, request: object, inputs: InputPorts, outputs: OutputPorts) -> int:
        results = [vtkDataObject.GetData(outputs, port) for port in range(len(self.OUTPUTS))]
        self.chosen_array = self.automatic_array = None
        if self._stage is not UpdateStage.FAILED_EARLY:
            for image in (result for result in results if result.IsA("vtkImageData")):
                image.GetPointData().Initialize()  # VTK keeps the scalars of the run before
            data = [vtkDataObject.GetData(port, 0) for port in inputs]
            self._run(lambda group: self.execute(group, self._prepared(data), results))
        if self._error:
            _mute_next_error(self.GetExecutive())  # it would add ten lines on every rank
            self._empty_outputs()
        if self._must_run_again:  # or VTK would take the failed run for up to date
            for port in range(len(results)):
                outputs.GetInformationObject(port).Set(Pipeline.DATA_NOT_GENERATED(), 1)
        _mark_as_pieces(inputs, results)
        for result in results if host.is_interactive() else ():
            ranges.store(result)
        return 0 if self._error else 1

    def _prepared(self, inputs: DataObjects) -> DataObjects:
        """``inputs`` with the chosen array, if the first has only that vector's components."""
        for choice in self.declared(ArrayChoice):
            takes_either = choice.role == "Scalars" and choice.components != (1,)
            if takes_either and inputs[0] is not None and (name := self.named_array().name):
                inputs = [with_vector_named(inputs[0], name), *inputs[1:]]
        return inputs


class BlockFilter(BlockOperation, Filter):
    """A filter whose blocks talk to each other."""

    def RequestUpdateExtent(self, request: object, inputs: InputPorts, outputs: OutputPorts) -> int:
        """Every result depends on the whole of each input, however little is wanted downstream."""
        for info in filter(None, (port.GetInformationObject(0) for port in inputs)):
            if info.Has(Pipeline.WHOLE_EXTENT()):
                info.Set(Pipeline.UPDATE_EXTENT(), info.Get(Pipeline.WHOLE_EXTENT()), 6)
            else:
                info.Remove(Pipeline.UPDATE_EXTENT())  # it would go on to the parts' sources
        return 1


def grid_port() -> Port:
    """The input of a ``BlockFilter`` that works on one grid."""
    return Port(
        "An image, a rectilinear grid, an axis-aligned structured grid, or a composite of them "
        "that tiles one grid.",
        types=("vtkImageData", "vtkRectilinearGrid", "vtkStructuredGrid"),
    )


def _mark_as_pieces(inputs: InputPorts, results: DataObjects) -> None:
    """Note on each grid which extent all ranks have made between them.

    VTK notes it only on the ports that were asked for. Asked for another, it would run the filter
    again on just those ranks that hold less than the whole, and they would wait for ever.
    """
    request = inputs[0].GetInformationObject(0) if inputs else None
    if request and request.Get(Pipeline.UPDATE_NUMBER_OF_PIECES()) > 1:
        extent = request.Get(Pipeline.UPDATE_EXTENT())
        for grid in filter(datasets.is_structured, results if extent else ()):
            grid.GetInformation().Set(vtkDataObject.ALL_PIECES_EXTENT(), extent, 6)


def _mute_next_error(executive: vtkObject) -> None:
    tag: int = executive.AddObserver("ErrorEvent", lambda caller, _: caller.RemoveObserver(tag))
