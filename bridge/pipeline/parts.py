"""Parts of a filter that have a say in VTK's passes. A filter includes them as any other part."""

from __future__ import annotations

from typing import Any, ClassVar

from vtkmodules.vtkCommonCore import vtkInformation
from vtkmodules.vtkCommonDataModel import vtkDataObject

from parablocks.bridge.pipeline.algorithm import BlockFilter
from parablocks.bridge.pipeline.collective import InputPorts, OutputPorts
from parablocks.operations.parts import Included, OperationPart


class FilterPart(OperationPart):
    """A subclass defines the passes in which it has something to do."""

    def announce(self, given: vtkInformation, output: vtkInformation) -> None:
        """In VTK's information pass: describe an output, from what the first input has given."""

    def request(self, inputs: list[vtkInformation]) -> None:
        """In VTK's update-extent pass: say what is wanted of the connected inputs."""

    def after_run(self) -> None:
        """At the end of VTK's data pass."""

    def before_reading(self) -> None:
        """When Python asks the filter for an output, perhaps on this rank only."""

    def start_over(self) -> None:
        """After a failure: drop all that is kept from run to run."""


class FilterWithParts(BlockFilter):
    """Hands VTK's passes on to the parts that the filter includes."""

    included: ClassVar[list[Included[Any]]] = []

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        members = (each for base in reversed(cls.__mro__) for each in vars(base).values())
        cls.included = [member for member in members if isinstance(member, Included)]

    def RequestInformation(self, request: object, inputs: InputPorts, outputs: OutputPorts) -> int:
        for part in parts_of(self):
            for port in range(len(self.OUTPUTS)):
                part.announce(inputs[0].GetInformationObject(0), outputs.GetInformationObject(port))
        return 1

    def RequestUpdateExtent(self, request: object, inputs: InputPorts, outputs: OutputPorts) -> int:
        connected = [info for port in inputs if (info := port.GetInformationObject(0))]
        for part in parts_of(self):
            part.request(connected)
        return super().RequestUpdateExtent(request, inputs, outputs)

    def RequestData(self, request: object, inputs: InputPorts, outputs: OutputPorts) -> int:
        status = super().RequestData(request, inputs, outputs)
        for part in parts_of(self):
            part.after_run()
        return status

    def GetOutputDataObject(self, port: int) -> vtkDataObject:
        for part in parts_of(self):
            part.before_reading()
        return super().GetOutputDataObject(port)

    def start_over(self) -> None:
        super().start_over()
        for part in parts_of(self):
            part.start_over()


def parts_of(filter_: FilterWithParts) -> list[FilterPart]:
    """Those that ``filter_`` holds, in the order in which its class includes them."""
    parts = (included.__get__(filter_) for included in filter_.included)
    return [part for part in parts if isinstance(part, FilterPart)]
