"""The keywords of the Python functions, as their signatures and docstrings show them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from parablocks.api import read_keywords
from parablocks.api.keywords import keywords_of
from parablocks.operations import parameters, time_parameters
from parablocks.operations.array_choice import ArrayChoice, ArrayNames
from parablocks.operations.operation import Operation, TimeOperation
from parablocks.operations.parameters import Declaration, Parameter, Port
from parablocks.render.casting.options import declared_options


class Keyword(NamedTuple):
    """One argument of a function, with its type and its default as source code."""

    name: str
    annotation: str
    default: str
    help: str


_DATA = (
    "A NumPy array, indexed [z, y, x] with any time first and any components last, or a "
    "dictionary of them; an xarray object; a VTK or PyVista dataset; or a path."
)
_ROWS = f"{_DATA} A matrix or a table has a row for each sample, and a column for each variable."
_POSITIONS = (
    "A row of x, y and perhaps z for each point, as an array or a table; a VTK or PyVista dataset; "
    "or a path."
)
_SEEDS = (
    "A row of x, y and perhaps z for each seed, as an array or a table; a VTK or PyVista dataset; "
    "or a path. Without them, SeedType makes the seeds."
)
_ABOUT_ARRAYS = (
    Keyword(
        "spacing",
        "ArrayLike | None",
        "None",
        "For an array: the distance between its samples along x, y and z.",
    ),
    Keyword(
        "origin", "ArrayLike | None", "None", "For an array: the x, y and z of its first sample."
    ),
    Keyword(
        "axes",
        "str | None",
        "None",
        "For an array: the order of its axes, slowest first, if it is not the usual one. The "
        "letters are t, z, y, x, and c for components, as in 'xyz'.",
    ),
    Keyword(
        "on_cells",
        "bool",
        "False",
        "For an array: whether its values belong to the cells of the grid, and not to its points.",
    ),
    Keyword(
        "offset",
        "Sequence[int] | None",
        "None",
        "Under MPI: the index in the whole array at which this rank's piece starts. Without it, "
        "every rank must give the whole array.",
    ),
)
_TIMES = Keyword(
    "times",
    "ArrayLike | None",
    "None",
    "The time of each step, for an array with a time axis or a list of datasets.",
)
_STEP = Keyword(
    "step", "int | None", "None", "Which time step to take, counted from 0. -1 is the last."
)
_ARRAYS = Keyword(
    "arrays",
    "Names | None",
    "None",
    "The names of further arrays that the output should carry, from a dictionary, an xarray "
    "object or a volume on disk. With a VTK dataset, the output carries all arrays.",
)
_ABOUT_THE_RUN = (
    Keyword(
        "comm",
        "Communicator | None",
        "None",
        "An mpi4py communicator, all of whose ranks must make the call. Each rank then gets its "
        "share of any lines or cells, and their rows of the table. Other tables are on rank 0.",
    ),
    Keyword(
        "progress",
        "bool | None",
        "None",
        "Whether to show a progress bar. By default, long work shows one on a terminal and in a "
        "notebook.",
    ),
)


def keywords_in(cls: type[Operation]) -> Iterator[Keyword]:
    """Those of the declarations, and then those about the data and the run."""
    for declaration, (name, *aliases) in keywords_of(cls).items():
        yield (keyword := keyword_for(name, declaration))
        optional = f"{keyword.annotation.removesuffix(' | None')} | None"
        yield from (Keyword(alias, optional, "None", f"The same as {name}.") for alias in aliases)
    if not cls.TAKES_POSITIONS:
        yield from _ABOUT_ARRAYS
    if issubclass(cls, TimeOperation):
        yield _TIMES
    if not issubclass(cls, TimeOperation) or cls.TAKES_STEADY_FLOW:
        yield _STEP
    if cls.CARRIES_ARRAYS:
        yield _ARRAYS
    yield from _ABOUT_THE_RUN


def keywords_of_read() -> Iterator[Keyword]:
    yield _STEP._replace(
        help=f"{_STEP.help} Without it a volume keeps all its steps, and any other format "
        "gives its first."
    )
    text = "An mpi4py communicator, each of whose ranks gets its piece of a dataset."
    yield _ABOUT_THE_RUN[0]._replace(help=text)
    for name, declaration in read_keywords.PROPERTIES.items():
        keyword = keyword_for(name, declaration)
        if name == "data_scalar_type":
            text = f"{keyword.help} Give a NumPy type, or a name as in C, where float has 32 bits."
            keyword = keyword._replace(annotation="DTypeLike", help=text)
        yield keyword


def keywords_of_render() -> Iterator[Keyword]:
    for name, default, option in declared_options():
        kind = {str: "Text" if default else "str", int: "int", float: "float"}[option.kind]
        if len(option.words) != 1:
            kind = "ArrayLike" if option.words else "bool"
        yield Keyword(
            name, f"{kind} | None" if default is None else kind, _source_of(default), option.help
        )
    text = (
        "The most memory that a rank may use, in bytes or as text such as '512M'. By default it "
        "is half of the free memory."
    )
    yield Keyword("memory", "int | str | None", "None", text)
    yield from (*_ABOUT_ARRAYS, _STEP)
    comm, progress = _ABOUT_THE_RUN
    yield from (
        comm._replace(help="An mpi4py communicator, all of whose ranks make the call."),
        progress,
    )


def keyword_for(name: str, declaration: Declaration) -> Keyword:
    if isinstance(declaration, Port):
        return Keyword(name, "Seeds | None", "None", _SEEDS)
    if isinstance(declaration, ArrayChoice):
        text = f"{declaration.help} Its name is needed if the data has several that fit."
        if declaration.role == "Vectors":
            text += " It may also be the names of its components."
        return Keyword(name, "Names | None", "None", text)
    assert isinstance(declaration, Parameter)
    return Keyword(
        name, _type_of(declaration), _default_of(declaration, declaration.initial), declaration.help
    )


def _type_of(parameter: Parameter[object]) -> str:
    if isinstance(parameter, parameters.Choice | parameters.OneOf):
        options = (
            parameter.numbered if isinstance(parameter, parameters.OneOf) else parameter.options
        )
        return f"Literal[{', '.join(map(_source_of, options))}]"
    kinds = {
        time_parameters.Moment: "Moment",
        time_parameters.TimeText: "Moment | Duration",
        time_parameters.Interval: "Duration",
        parameters.Texts: "Names",
        parameters.Several: "ArrayLike",
        parameters.Text: "Text",
        parameters.Flag: "bool",
        parameters.Integer: "int",
        parameters.Real: "float",
    }
    return next(name for kind, name in kinds.items() if isinstance(parameter, kind))


def _default_of(parameter: Parameter[object], value: object) -> str:
    if isinstance(parameter, parameters.Several) and isinstance(value, tuple):
        return f"({', '.join(_default_of(parameter.each, each) for each in value)})"
    if isinstance(parameter, parameters.Choice) and isinstance(value, int):
        return _source_of(parameter.numbered[value])
    return _source_of(bool(value) if isinstance(parameter, parameters.Flag) else value)


def _source_of(value: object) -> str:
    if isinstance(value, float) and math.isinf(value):
        return "math.inf" if value > 0 else "-math.inf"
    return f'"{value}"' if isinstance(value, str) else repr(value)


def data_help(cls: type[Operation]) -> str:
    if cls.TAKES_POSITIONS:
        return _POSITIONS
    return _ROWS if cls.declared(ArrayNames) else _DATA
