"""What the functions return."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from parablocks.api.finished_call import FinishedCall
from parablocks.api.tables import ResultGeometry, ResultTable, counted
from parablocks.operations.operation import Operation

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WIDTH = 100  # of a summary


class Result:
    """The outputs of a function, as attributes. Printing it lists them.

    Attributes:
        warnings: What was doubtful in the data or the result.
        offset: Under MPI, the index in the whole at which this rank's arrays start.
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
            ax: The axes to draw on. By default new ones of pyplot's: flat for a plane, a map or a
                table, and else 3D. On flat axes, a volume is seen from above.

        Returns:
            The axes. ``.figure.savefig("name.png")`` saves their picture.
        """
        from parablocks.api.plotting import plot  # Matplotlib is slow to load

        return plot(self.call.with_outputs(), self._parts, part, ax)

    if not TYPE_CHECKING:  # a type checker would take any name for an attribute

        def __getattr__(self, name: str) -> object:
            return self._part(name)

    def __getstate__(self) -> dict[str, object]:
        """A copy has the parts, but not the input, which may be open files or a group of ranks."""
        parts = {name: getattr(self, name) for name in self._parts}
        call = replace(self.call, operation=Operation(), outputs=(), data=None, partitions=())
        return vars(self) | parts | {"call": call, "_parts": dict.fromkeys(parts)}

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._parts})

    def __repr__(self) -> str:
        title, array = f"parablocks.{self.call.name}", self.call.array
        parts = (f".{name}: {_in_words(getattr(self, name))}" for name in self._parts)
        lines = [textwrap.shorten(part, _WIDTH, placeholder=" ...") for part in parts]
        lines += [f"warning: {text}" for text in self.warnings]
        return "\n  ".join([f"{title} of '{array.name}'" if array else title, *lines])

    def _part(self, name: str) -> object:
        if name.startswith("_") or name == "call":  # as while it is being copied
            raise AttributeError(name)
        if name in self._parts:
            vars(self)[name] = self._parts[name]()
            return vars(self)[name]
        offer = f"This result has: {', '.join(self._parts)}."
        for part in self.call.operation.RESULT:
            if part.name == name:
                raise AttributeError(f"The keywords have switched off {name}. {part.help} {offer}")
        raise AttributeError(f"There is no output {name}. {offer}")


def _in_words(part: Any) -> str:
    if isinstance(part, ResultTable):
        return f"{counted(part.rows, 'rows')} of {', '.join(part.columns)}"
    if isinstance(part, ResultGeometry | int | float):
        return f"{part:.6g}" if isinstance(part, float) else repr(part).partition("\n")[0]
    if hasattr(part, "GetNumberOfPoints"):
        points, cells = part.GetNumberOfPoints(), part.GetNumberOfCells()
        return f"{type(part).__name__} with {points:,} points and {cells:,} cells"
    if hasattr(part, "sizes"):
        sizes = ", ".join(f"{name}: {size}" for name, size in part.sizes.items())
        return f"{type(part).__name__} of {part.dtype} ({sizes})"
    return f"array of {part.dtype} {part.shape}"
