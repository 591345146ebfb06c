"""Parts that several filters hold: a group of declarations, with the code that reads them.

A filter includes a part with one line in its class, such as ``time_input = Included(TimeInput)``.
The part's declarations become the filter's own properties, in the place of that line. One that the
filter declares again, below that line, takes the place of the part's.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable
from operator import attrgetter
from typing import Any, ClassVar, Generic, TypeVar

from vtkmodules.vtkCommonCore import vtkInformation

from parablocks.bridge.pipeline.algorithm import BlockFilter
from parablocks.bridge.pipeline.collective import InputPorts, OutputPorts
from parablocks.operations.parameters import Declaration

P = TypeVar("P", bound="FilterPart")


class FilterPart:
    """A subclass declares parameters as a filter does, and reads its filter's values from them."""

    declarations: ClassVar[list[Declaration]]
    find_filter: Callable[[], BlockFilter | None]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.declarations = [each for each in vars(cls).values() if isinstance(each, Declaration)]
        for declaration in cls.declarations:
            setattr(cls, declaration.name, property(attrgetter(f"filter.{declaration.name}")))

    @property
    def filter(self) -> BlockFilter:
        """The filter that holds this part."""
        found = self.find_filter()
        assert found is not None
        return found

    def announce(self, given: vtkInformation, output: vtkInformation) -> None:
        """In VTK's information pass: describe an output, from what the first input has given."""

    def request(self, inputs: list[vtkInformation]) -> None:
        """In VTK's update-extent pass: say what is wanted of the connected inputs."""

    def after_run(self) -> None:
        """At the end of VTK's data pass."""

    def start_over(self) -> None:
        """After a failure: drop all that is kept from run to run."""


class Included(Generic[P]):
    """The class attribute by which each filter of the class holds one part of a ``kind``."""

    def __init__(self, kind: type[P]) -> None:
        self._kind = kind

    def __set_name__(self, owner: type, name: str) -> None:
        # Python names a class's attributes from the top down, so those below this one have no name
        # yet. They are set again after the part's, since properties keep the order of attributes.
        declared = {k: each for k, each in vars(owner).items() if isinstance(each, Declaration)}
        below = {key: declaration for key, declaration in declared.items() if not declaration.name}
        for key in below:
            delattr(owner, key)
        for usual in self._kind.declarations:
            declaration = below.pop(usual.name, usual)
            setattr(owner, usual.name, declaration)
            if declaration is usual:
                declaration.__set_name__(owner, usual.name)
        for key, declaration in below.items():
            setattr(owner, key, declaration)

    def __get__(self, filter_: BlockFilter | None, owner: type | None = None) -> P:
        if filter_ is None:
            return self  # type: ignore[return-value]
        parts: dict[type[P], P] = filter_.__dict__.setdefault("_parts", {})
        if self._kind not in parts:
            parts[self._kind] = self._kind()
        part = parts[self._kind]
        # A strong reference would keep the filter's memory for ever. The weak one is renewed, since
        # VTK moves the attributes to a new Python object if only a pipeline has held the filter.
        part.find_filter = weakref.ref(filter_)
        return part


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

    def start_over(self) -> None:
        super().start_over()
        for part in parts_of(self):
            part.start_over()


def parts_of(filter_: FilterWithParts) -> list[FilterPart]:
    """All parts that ``filter_`` holds, in the order in which its class includes them."""
    return [included.__get__(filter_) for included in filter_.included]
