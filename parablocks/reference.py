"""Prints ``docs/reference.md``, the table of each filter's properties, from their declarations."""

from __future__ import annotations

from collections.abc import Iterator

from parablocks import catalog
from parablocks.io.vtk.declarations import ArraySelection
from parablocks.operations.array_choice import ArrayChoice
from parablocks.operations.parameters import Choice, Declaration, Parameter, Port, Real, Text

_INTRODUCTION = """\
# Filter reference

<!-- Made by 'make generated' from the filters' declarations. -->

This page lists the properties of every filter, source, reader and writer. Its sentences are also
the tooltips in the GUI and the help of the commands. The spelling of a property depends on where
you set it:

| Where | The property `LowerThreshold` is |
|---|---|
| In the GUI | Lower Threshold, in the Properties panel |
| In a script with `paraview.simple` | `filter.LowerThreshold` |
| On the VTK class, which is named under each heading | `SetLowerThreshold` or `lower_threshold` |
| In a [Python function](python.md) | `lower_threshold=` |
| In a [command](commands.md) | `--lower-threshold` |

Where a property is "one of" several choices, give a choice's name or the number that follows it.
"""


def reference() -> str:
    return _INTRODUCTION + "".join(f"{line}\n" for line in _sections())


def _sections() -> Iterator[str]:
    for path, cls in catalog.filter_classes().items():
        yield f"\n## {cls.__name__}\n\n`{path}`\n"
        yield from (f"{paragraph}\n" for paragraph in catalog.paragraphs(cls))
        if len(cls.OUTPUTS) > 1:
            yield f"Outputs: {', '.join(f'{n} {name}' for n, name in enumerate(cls.OUTPUTS))}.\n"
        yield "| Property | Values | Default | Meaning |\n|---|---|---|---|"
        for declaration in cls.declared(Declaration):
            names = " or ".join(
                f"`{name}`" for name in (declaration.name, declaration.alias) if name
            )
            cells = names, *_values(declaration), declaration.help
            yield "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _values(declaration: Declaration) -> tuple[str, str]:
    """What is allowed, and the default."""
    if isinstance(declaration, Port):
        return "an input", "none" if declaration.optional else "required"
    if isinstance(declaration, ArrayChoice):
        return "an array", "the active array, or the only one that fits"
    if isinstance(declaration, ArraySelection):
        return "a list of names", "all"
    assert isinstance(declaration, Parameter)
    default = declaration.initial
    if isinstance(declaration, Real) and declaration.from_range:
        start = {"min": "minimum", "mid": "mid-range", "max": "maximum"}[declaration.from_range]
        in_paraview = f"in ParaView, the first array's {start}"
        return declaration.allowed(), f"{default:g}; {in_paraview}"
    if isinstance(declaration, Choice):
        return declaration.allowed(), declaration.numbered[default]
    if isinstance(declaration, Text):
        return declaration.allowed(), default or "empty"
    numbers = default if isinstance(default, tuple) else (default,)
    return declaration.allowed(), ", ".join(f"{number:g}" for number in numbers) or "none"


if __name__ == "__main__":
    print(reference(), end="")
