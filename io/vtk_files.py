"""Whole files through VTK's own readers, for where there is no ParaView to choose one."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from vtkmodules.vtkIOImage import vtkMetaImageReader, vtkNrrdReader
from vtkmodules.vtkIOLegacy import vtkGenericDataObjectReader
from vtkmodules.vtkIOXML import vtkXMLGenericDataObjectReader

from parablocks.comm import InputError

_XML = (".vti", ".vtr", ".vts", ".vtu", ".vtp", ".vtm", ".pvti", ".pvtr", ".pvts", ".pvtu", ".pvtp")


def _legacy_reader() -> Any:
    reader = vtkGenericDataObjectReader()
    for kind in ("Scalars", "ColorScalars", "Vectors", "Normals", "Tensors", "TCoords", "Fields"):
        getattr(reader, f"ReadAll{kind}On")()
    return reader


_READERS = {
    ".vtk": _legacy_reader,
    **dict.fromkeys(_XML, vtkXMLGenericDataObjectReader),
    **dict.fromkeys((".mhd", ".mha"), vtkMetaImageReader),
    **dict.fromkeys((".nhdr", ".nrrd"), vtkNrrdReader),
}


def read_dataset(file: str | Path) -> Any:
    """The data object in ``file``, whose ending names its format."""
    path = Path(file)
    if path.suffix.lower() not in _READERS:
        raise InputError(f"Without ParaView, {path} cannot be read, only {', '.join(_READERS)}.")
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    reader = _READERS[path.suffix.lower()]()
    reader.SetFileName(str(path))
    reader.Update()
    if (data := reader.GetOutputDataObject(0)) is None:
        raise InputError(f"{path} is not a {path.suffix} file, or it is damaged.")
    return data
