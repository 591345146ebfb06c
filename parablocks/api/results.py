"""What the functions return."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast, overload

from parablocks.api.finished_call import FinishedCall
from parablocks.api.input_files import made_from
from parablocks.api.tables import ResultGeometry, ResultTable
from parablocks.base.text import counted
from parablocks.base.types import Array
from parablocks.operations.operation import Operation

if TYPE_CHECKING:
    from matplotlib.axes import Axes

T = TypeVar("T")
Data_co = TypeVar("Data_co", covariant=True)  # the type of what the function was given

_WIDTH = 100  # of a summary


class Result(Generic[Data_co]):
    """The outputs of a function, as attributes. Printing it lists them.

    Attributes:
        warnings: The text of each warning that the function gave.
        offset: Under MPI, the index in the whole array at which this rank's piece of the result
            starts.
    """

    def __init__(
        self,
        call: FinishedCall,
        parts: Mapping[str, Callable[[], object]],
        warnings: Sequence[str] = (),
        offset: tuple[int, ...] = (),
    ) -> None:
        self.call, self._parts = call, dict(parts)  # each part is made when it is first used
        self.warnings, self.offset = list(warnings), offset

    def plot(self, part: str | None = None, *, ax: Axes | None = None) -> Axes:
        """Draw the result with Matplotlib. Under MPI it draws this rank's share.

        Args:
            part: The attribute to draw, such as "labels" or "table". By default the main one.
            ax: The axes to draw on. By default pyplot makes new ones, which are 2D for a plane, a
                map or a table, and otherwise 3D. On 2D axes, a volume is seen from above.

        Returns:
            The axes. ``.figure.savefig("name.png")`` saves their picture.
        """
        from parablocks.api.plotting import plot  # Matplotlib is slow to load

        return plot(self.call.with_outputs(), self._parts, part, ax)

    def __getstate__(self) -> dict[str, object]:
        """A copy has the parts, but not the input, which may be open files or a group of ranks."""
        parts = {name: getattr(self, name) for name in self._parts}
        call = replace(self.call, operation=Operation(), outputs=(), data=None, partitions=())
        return vars(self) | parts | {"call": call, "_parts": dict.fromkeys(parts)}

    def __repr__(self) -> str:
        title, array = f"parablocks.{self.call.name}", self.call.array
        parts = (f".{name}: {_in_words(getattr(self, name))}" for name in self._parts)
        lines = [textwrap.shorten(part, _WIDTH, placeholder=" ...") for part in parts]
        lines += [f"warning: {text}" for text in self.warnings]
        return "\n  ".join([f"{title} of '{array.name}'" if array else title, *lines])


class Attribute(Generic[T]):
    """One part of the results of a function, which is made when it is first used."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, result: Result[Any], owner: type) -> T:
        if result is None:
            return self
        if self._name not in result._parts:
            [meaning] = [p.help for p in result.call.operation.RESULT if p.name == self._name] or [
                ""
            ]
            raise AttributeError(
                f"The keywords have switched off {self._name}. {meaning} "
                f"This result has: {', '.join(result._parts)}."
            )
        value = vars(result)[self._name] = made_from(result, result._parts[self._name]())
        return cast(T, value)


class InKind(Attribute[Any], Generic[T]):
    """A part that is a ``T`` if the data is a NumPy array, and else of the data's own kind."""

    @overload
    def __get__(self, result: Result[Array], owner: type) -> T: ...

    @overload
    def __get__(self, result: Result[object], owner: type) -> Any: ...

    def __get__(self, result: Result[Any], owner: type) -> Any:
        return super().__get__(result, owner)


def _in_words(part: Any) -> str:
    if isinstance(part, ResultTable):
        return f"{counted(part.rows, 'rows')} of {', '.join(part.columns)}"
    if isinstance(part, ResultGeometry | int | float):
        return f"{part:.6g}" if isinstance(part, float) else repr(part).partition("\n")[0]
    if hasattr(part, "GetNumberOfPoints"):
        points, cells = part.GetNumberOfPoints(), part.GetNumberOfCells()
        return (
            f"{type(part).__name__} with {counted(points, 'points')} and {counted(cells, 'cells')}"
        )
    if hasattr(part, "sizes"):
        sizes = ", ".join(f"{name}: {size}" for name, size in part.sizes.items())
        return f"{type(part).__name__} of {part.dtype} ({sizes})"
    return f"array of {part.dtype} {part.shape}"
