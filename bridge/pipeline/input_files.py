"""The files that a filter's pipeline reads, so that the filter writes over none of them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from vtkmodules.vtkCommonExecutionModel import vtkAlgorithm

from parablocks.base.files import FileError
from parablocks.bridge import arrays
from parablocks.bridge.pipeline.upstream import algorithms_above


def files_upstream(algorithm: vtkAlgorithm) -> list[Path]:
    """The files of every reader that feeds ``algorithm``. Not collective.

    Our readers list all that they open. VTK's and ParaView's give only their file names.
    """
    return [path for source in algorithms_above(algorithm) for path in files_of(source)]


def files_of(source: vtkAlgorithm) -> list[Path]:
    """Those of one algorithm, if it is a reader."""
    if hasattr(source, "files_read"):
        with suppress(FileError):  # that reader has told what is wrong
            return list(source.files_read())
    else:
        with suppress(TypeError, AttributeError):  # its methods only share the usual names
            return [Path(arrays.text(name)) for name in _file_names(source) if name]
    return []


def _file_names(source: vtkAlgorithm) -> Iterator[str | bytes | None]:
    if source.GetNumberOfInputPorts():  # a filter with a file name is one that writes
        return
    if hasattr(source, "GetNumberOfFileNames"):  # such as ParaView's reader of file series
        yield from map(source.GetFileName, range(source.GetNumberOfFileNames()))
    elif hasattr(source, "GetFileName"):
        yield source.GetFileName()
    if names := hasattr(source, "GetFileNames") and source.GetFileNames():
        yield from map(names.GetValue, range(names.GetNumberOfValues()))
