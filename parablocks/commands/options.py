"""Command-line options from the declarations of a filter or a reader."""

from __future__ import annotations

import argparse
from contextlib import suppress
from typing import Any

from parablocks.bridge.pipeline.algorithm import Filter
from parablocks.commands import dashed
from parablocks.io.vtk.declarations import FilesToRead
from parablocks.operations import parameters
from parablocks.operations.array_choice import ArrayChoice
from parablocks.operations.parameters import Choice, Declaration, Flag, Parameter, Port, Text

# Shorter names beside those that ParaView's own readers and filters have set.
_ALSO = {
    "DataScalarType": "--type",
    "NumberOfScalarComponents": "--components",
    "DataByteOrder": "--byte-order",
    "DataOrigin": "--origin",
    "DataSpacing": "--spacing",
    "SampleRate": "--stride",
}


def add_options(group: argparse._ActionsContainer, cls: type[Filter]) -> None:
    """Add an option for each of the parameters, arrays and further inputs of ``cls``."""
    for declaration in _offered(cls):
        name, text = declaration.name, declaration.help
        how: dict[str, Any] = {"metavar": "FILE" if isinstance(declaration, Port) else "ARRAY"}
        if isinstance(declaration, Flag):
            how = {"action": argparse.BooleanOptionalAction}
        elif isinstance(declaration, parameters.Several):
            count = declaration.SIZE if isinstance(declaration, parameters.Triple) else "+"
            how = _value(declaration.each) | {"nargs": count}
        elif isinstance(declaration, Text):
            how = _value(declaration) | {"metavar": "TEXT"}
        elif isinstance(declaration, Parameter):
            how = _value(declaration)
        if isinstance(declaration, Choice):
            text += f" One of: {', '.join(map(dashed, declaration.options))}."
        shows_default = not isinstance(declaration, parameters.Listing | Text)
        if isinstance(declaration, Parameter) and shows_default:
            text += f" Default: {_shown(declaration)}."
        names = filter(None, [_ALSO.get(name), f"--{dashed(name)}"])
        group.add_argument(*names, dest=_key(cls, name), help=text.replace("%", "%%"), **how)


def given(options: argparse.Namespace, cls: type[Filter]) -> dict[Declaration, Any]:
    """The values that the command line has for ``cls``."""
    values = {d: getattr(options, _key(cls, d.name), None) for d in _offered(cls)}
    return {declaration: value for declaration, value in values.items() if value is not None}


def _offered(cls: type[Filter]) -> list[Declaration]:
    plain = (d for d in cls.declared(Declaration) if isinstance(d, Parameter | ArrayChoice))
    return [*(d for d in plain if not isinstance(d, FilesToRead)), *cls.declared(Port)[1:]]


def _key(cls: type[Filter], name: str) -> str:
    return f"{cls.__name__}.{name}"


def _value(parameter: Parameter[object]) -> dict[str, object]:
    """The keywords of ``add_argument`` for one value of ``parameter``."""

    def parse(text: str) -> object:
        value: object = text
        for kind in () if isinstance(parameter, Text) else (float, int):
            with suppress(ValueError):
                value = kind(text)
        if not parameter.allows(value := parameter.normal(value)):
            raise argparse.ArgumentTypeError(f"'{text}' is not {parameter.allowed()}")
        return value

    return {"type": parse, "metavar": "NAME" if isinstance(parameter, Text | Choice) else "N"}


def _shown(parameter: Parameter[object]) -> str:
    default = parameter.initial
    if isinstance(parameter, Choice):
        return dashed(parameter.numbered[default])
    if isinstance(parameter, Flag):
        return "on" if default else "off"
    return " ".join(f"{n:g}" for n in (default if isinstance(default, tuple) else (default,)))
