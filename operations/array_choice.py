"""Which array an operation works on. All ranks agree on it, also those that have no arrays."""

from __future__ import annotations

import operator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from parablocks.comm import Group, InputError
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.usual_arrays import is_bookkeeping, main_scalar_among, velocity_among
from parablocks.operations.inputs import InputStep
from parablocks.operations.operation import Operation
from parablocks.operations.parameters import Declaration, Methods, Texts, about_parameter

_ON_CELLS: dict[tuple[str, ...], bool | None] = {(): None, ("POINTS",): False, ("CELLS",): True}


class ArrayRequest(NamedTuple):
    """The array that is asked for. Without a ``name``, it is the active or the likeliest one."""

    name: str = ""
    on_cells: bool | None = None  # either, if ``None``
    active_as: str | None = None  # an attribute that is asked for in place of a name
    parameter: str = "Scalars"  # for messages
    role: str = "Scalars"
    components: tuple[int, ...] = ()  # the sizes that fit; none means all


@dataclass(eq=False)
class ArrayChoice(Declaration):
    """The array to work on. ``components`` lists the sizes that fit; none means all."""

    role: Literal["Scalars", "Vectors"] = "Scalars"
    components: tuple[int, ...] = ()

    def methods(self) -> Methods:
        def choose(operation: Operation, *choice: Any) -> None:
            """It takes a name, or as ParaView does, 'POINTS' or 'CELLS' and a name."""
            *place, name = choice[0] if isinstance(choice[0], list | tuple) else choice
            if not isinstance(name, str | bytes | None) or tuple(place) not in _ON_CELLS:
                raise TypeError(
                    f"{self.name} takes an array's name, or 'POINTS' or 'CELLS' and a name."
                )
            if isinstance(name, bytes):
                name = name.decode(errors="surrogateescape")
            operation.name_array(name or "", _ON_CELLS[tuple(place)])

        return {f"Set{self.name}": choose, f"Get{self.name}": lambda f: f.named_array().name}

    def in_words(self, filter_: Operation) -> str:
        name, on_cells, role = filter_.named_array()
        if not (name or role):
            return "not set"
        array = f"'{name}'" if name else f"the active {role}"
        return array + {None: "", False: " (points)", True: " (cells)"}[on_cells]

    def resolve(
        self,
        operation: Operation,
        group: Group,
        step: InputStep,
        usual: SelectedArray | None = None,
    ) -> SelectedArray:
        """The array of ``step`` that was asked for; or ``usual``, the active or the likeliest one.

        If none was asked for by name, the choice is noted in ``operation.automatic_array``.
        Collective.
        """
        request = ArrayRequest(*operation.named_array(), self.name, self.role, self.components)
        is_automatic = not request.name
        if usual and is_automatic:
            request = request._replace(name=usual.name, on_cells=usual.on_cells)
        with about_parameter(self.name):
            chosen = choose_array(group, step, request)
        operation.chosen_array = chosen
        operation.automatic_array = chosen if is_automatic else None
        return chosen


class ArrayNames(Texts):
    """Any of the input's arrays, which the GUI offers as a list."""


def choose_array(group: Group, step: InputStep, request: ArrayRequest) -> SelectedArray:
    """The array that ``request`` means among all ranks' shares of ``step``. Collective."""
    name, on_cells, active_as, parameter, role, needed = request
    # Most datasets have the same arrays, so there are few distinct catalogues on all ranks.
    catalogues = group.allreduce(step.catalogues(active_as or role), operator.or_)
    entries = sorted({entry for each in catalogues for entry in each})
    present = list(dict.fromkeys(array for array, _ in entries))
    fitting = [a for a in present if a.components and (not needed or a.components in needed)]
    kind = f"{role[:-1]} arrays"
    offer = ", ".join(f"'{a.name}'{' (cells)' if a.on_cells else ''}" for a in fitting)
    offer = f"{kind} here: {offer}." if fitting else f"The input has no {kind.lower()}."

    if not name:
        active = [array for array, is_active in entries if is_active and array in fitting]
        options = [a for a in active if not active_as or on_cells in (None, a.on_cells)][:1]
        if len(options := options or _likeliest(fitting, role)) != 1:
            remedy = "" if fitting else " Make one with the Calculator."
            raise InputError(f"No array is chosen as {parameter}. {offer}{remedy}")
        name, on_cells = options[0].name, options[0].on_cells
    elif all(a.name != name for a in present) and any(a.name == f"{name}_" for a in fitting):
        name += "_"  # VTK's Exodus reader calls the vector of vel_x, vel_y and vel_z "vel_"

    named = [a for a in present if a.name == name and on_cells in (None, a.on_cells)]
    if not named:
        where = {None: "", False: "point ", True: "cell "}[on_cells]
        raise InputError(f"There is no {where}array '{name}'. {offer}")
    if len(sizes := [a.components for a in named if a.on_cells == named[0].on_cells]) > 1:
        raise InputError(f"'{name}' has {sizes[0]} components in one part, {sizes[1]} in another.")
    if not (chosen := named[0]).components:
        raise InputError(f"'{name}' does not hold numbers. {offer}")
    if chosen not in fitting:
        found = f"{chosen.components} components" if chosen.components > 1 else "1 component"
        raise InputError(f"'{name}' has {found} and needs {' or '.join(map(str, needed))}. {offer}")
    if any(chosen not in dict(each) for each in catalogues):
        step.require_in_every_piece(group, chosen)
    return chosen


def _likeliest(fitting: list[SelectedArray], role: str) -> list[SelectedArray]:
    """Those of several arrays, of which none is active, that a user may mean."""
    on_points = {array.name for array in fitting if not array.on_cells}
    found = [array for array in fitting if not (array.on_cells and array.name in on_points)]
    found = [array for array in found if not is_bookkeeping(array.name)] or found
    if role == "Scalars":
        found = [array for array in found if array.components == 1] or found
    among = main_scalar_among if role == "Scalars" else velocity_among
    name = among([array.name for array in found])
    return [array for array in found if array.name == name] or found
