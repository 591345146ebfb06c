"""Prints ``parablocks/functions.py``, the Python functions, from the filters' declarations.

They are written out, and not made at run time, so that editors and type checkers see them.
"""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping
from functools import partial

from parablocks import catalog
from parablocks.api import read_keywords
from parablocks.api.keywords import keywords_of
from parablocks.bridge.pipeline.algorithm import Filter
from parablocks.commands import command_for
from parablocks.function_keywords import (
    Keyword,
    data_help,
    keywords_in,
    keywords_of_read,
    keywords_of_render,
)
from parablocks.io.vtk.block_writer import BlockFileWriter
from parablocks.operations.parameters import Port
from parablocks.operations.spelling import respelt

_WIDTH = 100

_OPENING = '''\
"""A function for each filter. Made by 'make generated' from the filters' declarations."""

# fmt: off
from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Literal

from numpy.typing import ArrayLike, DTypeLike

from parablocks.api.argument_types import Data, Duration, Moment, Names, Seeds, Text
from parablocks.api.calls import Function, call
from parablocks.api.input_files import made_from
from parablocks.api.picture import Picture
from parablocks.api.results import Attribute, InKind, Result
from parablocks.api.tables import ResultGeometry, ResultTable
from parablocks.base.types import Array, Communicator
'''

_RETURNS = (
    "A result with the following attributes. A sample is a point or a cell that has a value. An "
    "attribute with a value for each sample has the type and the shape of the data."
)

_READ_OPENING = '''\
    """Open a file, a series of files or a solver's output, for the other functions to take.

    The keywords after comm are for volumes: raw, NRRD, MetaImage, BOV, NumPy, HDF5 and netCDF.

    Args:
        path: A file, a pattern such as step*.npy, or a list of files. It may also be an xarray
            object that needs some of these keywords.'''
_READ_CLOSING = '''
    Returns:
        For a volume, a ``StoredVolume``, of which only the headers have been read. It has ``names``
        and ``times``, and ``volume["name"]`` reads a NumPy array. For a .csv file, a table. For any
        other format, VTK's dataset of one time step.

    Raises:
        InputError: A file or a keyword cannot be used.
    """
    arguments = dict(locals())
    from parablocks.api import reading  # which the other functions do without

    return made_from(path, reading.read(**arguments))'''

_RENDER_OPENING = '''\
    """Draw a volume by ray casting, on the processor and without a display.

    Args:
        data: A NumPy array, indexed [z, y, x] with any components last; an xarray object; a VTK or
            PyVista image or rectilinear grid; or a path. A volume on disk may exceed the memory.
        path: A .png or .jpg file to save the picture to.'''
_RENDER_CLOSING = '''
    Returns:
        The picture, on every rank. A notebook shows it, and ``numpy.asarray`` gives its pixels.

    Raises:
        InputError: The data or a keyword cannot be used.
    """
    arguments = dict(locals())
    from parablocks.api.rendering import cast_rays  # which the other functions do without

    return cast_rays(arguments)'''

_RESULT_TYPES = {
    "table": "Attribute[ResultTable]",
    "number": "Attribute[float]",
    "geometry": "InKind[ResultGeometry]",
    "samples": "InKind[Array]",
}


def function_classes() -> dict[str, type[Filter]]:
    """The filters that have a function, by its name."""
    classes = catalog.filter_classes().values()
    filters = [
        cls for cls in classes if cls.declared(Port) and not issubclass(cls, BlockFileWriter)
    ]
    return {command_for(cls.__name__).replace("-", "_"): cls for cls in filters}


def functions_source() -> str:
    sections = (_section(name, cls) for name, cls in sorted(function_classes().items()))
    lines = (
        line for section in (*sections, _read_section(), _render_section()) for line in section
    )
    return _OPENING + "".join(f"{line}\n" for line in lines)


def _prose(text: str, first: int, later: int, spelling: Mapping[str, str]) -> str:
    """A paragraph of a docstring with these indents, and with keywords for the properties."""
    text, _ = respelt(text.replace("\\", "\\\\"), spelling)
    return textwrap.fill(text, _WIDTH, initial_indent=" " * first, subsequent_indent=" " * later)


def _section(name: str, cls: type[Filter]) -> Iterator[str]:
    """The class of a function's result, and the function."""
    result = f"{cls.__name__.removeprefix('Block')}Result"
    spelling = {each.name: keywords[0] for each, keywords in keywords_of(cls).items()}
    spelling |= {other.__name__: f"``{key}``" for key, other in function_classes().items()}
    prose = partial(_prose, spelling=spelling)

    yield f'\n\nclass {result}(Result[Data]):\n    """What ``{name}`` returns.\n\n    Attributes:'
    yield from (prose(f"{part.name}: {part.help}", 8, 12) for part in cls.RESULT)
    yield '    """\n'
    yield from (f"    {part.name} = {_RESULT_TYPES[part.kind]}()" for part in cls.RESULT)

    keywords = list(keywords_in(cls))
    yield f"\n\ndef {name}(\n    data: Data,\n    *,"
    yield from map(argument_line, keywords)
    yield f") -> {result}[Data]:"
    summary, *rest = catalog.paragraphs(cls)
    yield prose(f'"""{summary}', 4, 4)
    yield from (f"\n{prose(paragraph, 4, 4)}" for paragraph in rest)
    yield "\n    Args:"
    yield prose(f"data: {data_help(cls)}", 8, 12)
    yield from (prose(f"{each.name}: {each.help}", 8, 12) for each in keywords)
    yield f"\n    Returns:\n{prose(_RETURNS, 8, 8)}\n"
    yield from (prose(f"- {part.name}: {part.help}", 8, 10) for part in cls.RESULT)
    yield '\n    Raises:\n        InputError: The data or a keyword cannot be used.\n    """'
    yield f"    return call(_{name.upper()}, {result}, locals())"

    operation = next(base for base in cls.__mro__ if "RESULT" in vars(base))
    yield f'\n\n_{name.upper()} = Function(\n    "{name}",'
    yield from (f'    "{each.__module__}:{each.__name__}",' for each in (operation, cls))
    yield ")"


def _read_section() -> Iterator[str]:
    """The function ``read``, which has the declarations of BlockVolumeReader."""
    prose, keywords = partial(_prose, spelling=read_keywords.KEYWORDS), list(keywords_of_read())
    yield "\n\ndef read(\n    path: Data,\n    *,"
    yield from map(argument_line, keywords)
    yield ") -> Any:"
    yield _READ_OPENING
    yield from (prose(f"{each.name}: {each.help}", 8, 12) for each in keywords)
    yield _READ_CLOSING


def _render_section() -> Iterator[str]:
    """The function ``render``, which has the options of the command."""
    keywords = list(keywords_of_render())
    yield "\n\ndef render(\n    data: Data,\n    path: Text | None = None,\n    *,"
    yield from map(argument_line, keywords)
    yield ") -> Picture:"
    yield _RENDER_OPENING
    yield from (_prose(f"{each.name}: {each.help}", 8, 12, {}) for each in keywords)
    yield _RENDER_CLOSING


def argument_line(keyword: Keyword) -> str:
    line = f"    {keyword.name}: {keyword.annotation} = {keyword.default},"
    if len(line) <= _WIDTH:
        return line
    opening, _, rest = line.partition("[")
    options, _, closing = rest.rpartition("]")
    lines = textwrap.wrap(
        options.replace(" ", "\0").replace(",\0", ", "), _WIDTH - 8, break_on_hyphens=False
    )
    return "\n        ".join([f"{opening}[", *lines]).replace("\0", " ") + f"\n    ]{closing}"


if __name__ == "__main__":
    print(functions_source(), end="")
