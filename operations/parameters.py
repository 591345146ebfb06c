"""A filter declares each of its parameters once, as a class attribute of one of these types.

The declaration gives the filter its ``Set…`` and ``Get…`` methods, checks the value, and is all
that ``plugin.xml`` and the reference manual are made from. A setter takes anything, since ParaView
has no way to hear of an error there; reading the attribute gives the checked value, or raises.
"""

from __future__ import annotations

import math
import numbers
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, TypeVar

import numpy as np

from parablocks.comm import InputError
from parablocks.operations.conditions import Condition

if TYPE_CHECKING:
    from parablocks.worklets.devices import DeviceName

T = TypeVar("T", covariant=True)
D = TypeVar("D", bound="Declaration")
Owner = Any  # an operation, or a VTK filter
Methods = dict[str, Callable[..., object]]  # by name

LARGEST_REAL = 1e299  # VTK's stand-in for infinity, which its XML parser cannot read


@dataclass(eq=False)
class Declaration:
    """A port, an array or a parameter of a filter.

    Args:
        help: What it means, for the GUI, the command line and the reference.
        advanced: Whether the GUI's short panel leaves it out.
        shown_if: When the GUI shows it, such as ``("SeedType", "Line")``; see ``conditions.py``.
        group: The heading under which the GUI shows it.
        alias: A second name that it answers to, by which the GUI labels it.
    """

    help: str
    _: KW_ONLY
    advanced: bool = False
    shown_if: Condition = ()
    group: str = ""
    alias: str = ""
    name: str = field(init=False, default="")

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name
        for method, function in self.methods().items():
            function.__name__, function.__doc__ = method, self.help
            setattr(owner, method, function)
            if self.alias:
                setattr(owner, method.replace(name, self.alias), function)
        if self.alias:
            setattr(owner, self.alias, self)

    def methods(self) -> Methods:
        """The methods that the filter's class gains."""
        return {}

    def in_words(self, filter_: Owner) -> str:
        """Its exact value in ``filter_`` as text, by which the ranks compare their settings."""
        return ""


@contextmanager
def about_parameter(name: str) -> Iterator[None]:
    """An ``InputError`` inside the block is the fault of the parameter ``name``."""
    try:
        yield
    except InputError as error:
        error.parameter = name
        raise


class HasDeclarations:
    """A base class that finds the declarations of its subclasses."""

    _declarations: tuple[Declaration, ...] = ()

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        members = (member for base in reversed(cls.__mro__) for member in vars(base).values())
        found = dict.fromkeys(member for member in members if isinstance(member, Declaration))
        cls._declarations = tuple(sorted(found, key=lambda member: member.advanced))

    @classmethod
    def declared(cls, kind: type[D]) -> list[D]:
        """The declarations of one kind: inherited ones first, and advanced ones last."""
        return [member for member in cls._declarations if isinstance(member, kind)]

    def note_change(self) -> None:
        """Is called when a parameter has got another value."""


@dataclass(eq=False)
class Port(Declaration):
    """An input, with the VTK classes that the GUI offers the filter for."""

    types: tuple[str, ...] = ("vtkDataSet",)
    optional: bool = False

    def methods(self) -> Methods:
        def connect(filter_: Owner, source: Any) -> None:
            port = filter_.declared(Port).index(self)
            if hasattr(source, "GetOutputPort"):
                source = source.GetOutputPort()
            if source is None or source.IsA("vtkAlgorithmOutput"):
                filter_.SetInputConnection(port, source)
            else:
                filter_.SetInputDataObject(port, source)

        def data(filter_: Owner) -> object:
            port = filter_.declared(Port).index(self)
            connected = filter_.GetNumberOfInputConnections(port)
            return filter_.GetInputDataObject(port, 0) if connected else None

        return {f"Set{self.name}": connect, f"Get{self.name}": data}


@dataclass(eq=False)
class Parameter(Declaration, Generic[T]):
    """A value that the user sets."""

    default: object = 0

    def __get__(self, filter_: Owner, owner: type | None = None) -> T:
        if filter_ is None:
            return self  # type: ignore[return-value]
        value = self.stored(filter_)
        if not self.allows(value):
            raise InputError(f"{self.name} is {value!r} and must be {self.allowed()}.")
        return self.meaning(value)

    def __set__(self, filter_: Owner, value: object) -> None:
        if isinstance(value, np.datetime64 | np.timedelta64):  # nanoseconds would become an int
            value = value.astype(f"{value.dtype.kind}8[us]")
        value = self.normal(value.item() if isinstance(value, np.generic) else value)
        if repr(value) != repr(self.stored(filter_)):
            filter_.__dict__[self.name] = value
            filter_.note_change()

    def methods(self) -> Methods:
        def store(filter_: Owner, *values: object) -> None:
            self.__set__(filter_, values[0] if len(values) == 1 else values)

        return {f"Set{self.name}": store, f"Get{self.name}": lambda filter_: self.stored(filter_)}

    def in_words(self, filter_: Owner) -> str:
        return repr(self.stored(filter_))

    def stored(self, filter_: Owner) -> Any:
        """The value in ``filter_``, in its normal spelling, and not yet checked."""
        return vars(filter_).get(self.name, self.initial)

    @cached_property
    def initial(self) -> Any:
        """The default, in its normal spelling."""
        return self.normal(self.default)

    def normal(self, value: object) -> object:
        """The one spelling in which ``value`` is kept."""
        return value

    def meaning(self, value: Any) -> T:
        """What a valid value is to the filter's code."""
        return value  # type: ignore[no-any-return]

    def allows(self, value: object) -> bool:
        raise NotImplementedError

    def allowed(self) -> str:
        """The valid values, in words."""
        raise NotImplementedError


@dataclass(eq=False)
class Real(Parameter[float]):
    """A floating-point number.

    Args:
        help: A sentence on what it means, for the tooltip and the reference.
        default: Its value until it is set.
        least: The lowest value that is allowed.
        positive: Whether it must be finite and above 0.
        from_range: Where in the chosen array's range the GUI starts it.
    """

    least: float = -math.inf
    positive: bool = False
    from_range: Literal["min", "mid", "max"] | None = None

    def normal(self, value: object) -> object:
        return float(value) if isinstance(value, numbers.Real) else value

    def allows(self, value: object) -> bool:
        if not isinstance(value, float):
            return False
        return 0 < value < math.inf if self.positive else value >= self.least

    def allowed(self) -> str:
        if self.positive:
            return "a number above 0"
        return "a number" if math.isinf(self.least) else f"a number from {self.least:g}"


class Threshold(Real):
    """A number that an array's values are compared with. The GUI's slider runs over their range.

    A whole number that no float holds stays an ``int``, so that it can tell 64-bit integers apart.
    """

    def normal(self, value: object) -> object:
        if isinstance(value, numbers.Integral) and abs(int(value)) > 2**53:
            return int(value)
        return super().normal(value)

    def allows(self, value: object) -> bool:
        return isinstance(value, int) or super().allows(value)


class Persistence(Real):
    """A difference of an array's values: a share of their range, unless ThresholdIsAbsolute."""


@dataclass(eq=False)
class Integer(Parameter[int]):
    """A whole number.

    Args:
        help: A sentence on what it means, for the tooltip and the reference.
        default: Its value until it is set.
        least: The lowest value that is allowed.
    """

    least: int = 0

    def normal(self, value: object) -> object:
        return int(value) if isinstance(value, float) and value.is_integer() else value

    def allows(self, value: object) -> bool:
        return isinstance(value, int) and value >= self.least

    def allowed(self) -> str:
        return f"a whole number from {self.least}"


@dataclass(eq=False)
class OneOf(Integer):
    """One of a few ``numbers``."""

    numbers: tuple[int, ...] = ()

    @property
    def numbered(self) -> dict[int, str]:
        return {number: str(number) for number in self.numbers}

    def allows(self, value: object) -> bool:
        return isinstance(value, int) and value in self.numbers

    def allowed(self) -> str:
        return f"one of {', '.join(map(str, self.numbers))}"


class Component(Integer):
    """A component of the chosen array, which the GUI offers by name."""


class Flag(Parameter[bool]):
    """A switch, which also gives the methods ``…On`` and ``…Off``.

    Args:
        help: A sentence on what it means, for the tooltip and the reference.
        default: Its value until it is set.
    """

    def methods(self) -> Methods:
        return super().methods() | {
            f"{self.name}On": lambda filter_: self.__set__(filter_, 1),
            f"{self.name}Off": lambda filter_: self.__set__(filter_, 0),
        }

    def normal(self, value: object) -> object:
        return int(value == 1) if isinstance(value, numbers.Real) and value in (0, 1) else value

    def meaning(self, value: Any) -> bool:
        return bool(value)

    def allows(self, value: object) -> bool:
        return isinstance(value, int) and value in (0, 1)

    def allowed(self) -> str:
        return "0 or 1"


@dataclass(eq=False)
class Choice(Parameter[T]):
    """One of several options, which is set by its label or its number.

    Args:
        help: A sentence on what it means, for the tooltip and the reference.
        default: The label of the option that it has until it is set.
        options: For each label, what the filter's code reads.
        first: The number of the first option.
    """

    options: Mapping[str, T] = field(default_factory=dict)
    first: int = 0

    @cached_property
    def numbered(self) -> dict[int, str]:
        return dict(enumerate(self.options, self.first))

    def normal(self, value: object) -> object:
        if isinstance(value, str):
            for number, label in self.numbered.items():
                if _plain(value) in (_plain(label), self.options[label]):
                    return number
        return value

    def in_words(self, filter_: Owner) -> str:
        value = self.stored(filter_)
        return self.numbered[value] if self.allows(value) else repr(value)

    def meaning(self, value: Any) -> T:
        return self.options[self.numbered[value]]

    def allows(self, value: object) -> bool:
        return isinstance(value, int) and value in self.numbered

    def allowed(self) -> str:
        return "one of " + ", ".join(f"{label} ({n})" for n, label in self.numbered.items())


@dataclass(eq=False)
class Text(Parameter[str]):
    """A string. It may be given as a path."""

    default: object = ""

    def normal(self, value: object) -> object:
        return os.fsdecode(value or "") if isinstance(value, bytes | os.PathLike | None) else value

    def allows(self, value: object) -> bool:
        return isinstance(value, str)

    def allowed(self) -> str:
        return "text"


@dataclass(eq=False)
class Several(Parameter[tuple[Any, ...]]):
    """Values of the kind ``each``."""

    each: Parameter[Any] = field(default_factory=lambda: Real(""))

    def normal(self, value: object) -> tuple[object, ...]:
        values = np.asarray(() if value is None else value, object).ravel().tolist()
        return tuple(self.each.normal(v.item() if isinstance(v, np.generic) else v) for v in values)

    def meaning(self, value: Any) -> tuple[Any, ...]:
        return tuple(map(self.each.meaning, value))

    def allows(self, value: object) -> bool:
        return isinstance(value, tuple) and all(map(self.each.allows, value))


class Triple(Several):
    """A value for x, y and z. One value stands for all three."""

    SIZE: ClassVar[int] = 3

    def normal(self, value: object) -> tuple[object, ...]:
        values = super().normal(value)
        return values * self.SIZE if len(values) == 1 else values

    def allows(self, value: object) -> bool:
        return isinstance(value, tuple) and len(value) == self.SIZE and super().allows(value)

    def allowed(self) -> str:
        return f"{'three' if self.SIZE == 3 else 'six'} values, each {self.each.allowed()}"


class Extent(Triple):
    """Two values for each of x, y and z."""

    SIZE = 6


@dataclass(eq=False)
class Listing(Several):
    """A list of any length. ParaView sets it by ``Clear…`` and then ``Add…`` for each."""

    default: object = ()

    def methods(self) -> Methods:
        return super().methods() | {
            f"Clear{self.name}": lambda filter_: self.__set__(filter_, ()),
            f"Add{self.name}": lambda f, value: self.__set__(f, (*self.stored(f), value)),
        }


@dataclass(eq=False)
class Integers(Listing):
    least: int = 0

    def __post_init__(self) -> None:
        self.each = Integer("", least=self.least)

    def allowed(self) -> str:
        return f"a list of whole numbers from {self.least}"


class Reals(Listing):
    def allowed(self) -> str:
        return "a list of numbers"


@dataclass(eq=False)
class Texts(Listing):
    each: Parameter[Any] = field(default_factory=lambda: Text(""))

    def normal(self, value: object) -> tuple[object, ...]:
        return tuple(text for text in super().normal(value) if text != "")

    def allowed(self) -> str:
        return "a list of names"


def _plain(label: str) -> str:
    return "".join(filter(str.isalnum, label)).lower()


def device_choice(help: str) -> Choice[DeviceName]:
    return Choice(
        f"{help} Auto is the CPU. CUDA needs an NVIDIA GPU, and Parablocks' extra 'cuda'.",
        default="Auto",
        options={"Auto": "auto", "CPU": "cpu", "CUDA": "cuda"},
        advanced=True,
        group="Parallel",
    )
