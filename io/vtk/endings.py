"""Which file endings can hold some data, so that it opens again as the same data.

A block file holds everything. The limits of the others are those of VTK's readers, as found in
ParaView 5.11 and VTK 9.7. They go wrong where they join pieces, or cut one up.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from vtkmodules.util import vtkConstants
from vtkmodules.vtkCommonDataModel import vtkDataObject

from parablocks.bridge import arrays, datasets
from parablocks.comm import Group, InputError
from parablocks.datamodel.unit_fields import UNIT_FIELDS
from parablocks.io.vtk import pieces, tree, vtk_readers

BLOCKS, COMPOSITE, CSV = ".pblk", ".vtm", ".csv"
ONE_FILE = tuple(f".{ending}" for ending in vtk_readers.XML_ENDINGS.values())
SUMMARIES = tuple(f".p{ending}" for ending in vtk_readers.XML_ENDINGS.values())
ALL = (BLOCKS, *SUMMARIES, COMPOSITE, *ONE_FILE, CSV)

# Control characters, and bytes that are not UTF-8.
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def endings_for(data: vtkDataObject) -> tuple[str, ...]:
    """The ending of the summary for ``data``, and that of a file that holds it all, if any can."""
    if datasets.is_composite(data):
        return (COMPOSITE,)
    ending = vtk_readers.XML_ENDINGS.get(pieces.kind_of(data).removeprefix("vtk"))
    return (f".p{ending}", f".{ending}") if ending else ()


def own_endings(data: vtkDataObject) -> tuple[str, ...]:
    """The endings that are for this kind of data alone: those of XML, and for a table CSV."""
    return (*endings_for(data), CSV) if data.IsA("vtkTable") else endings_for(data)


def obstacles_to(group: Group, data: vtkDataObject, in_pieces: bool) -> dict[str, str]:
    """For each ending of this kind of data, why it will not do, or "". Collective."""
    own = dict.fromkeys((*endings_for(data), COMPOSITE), "")
    found = {e: cause for e in own if (cause := next(_causes_against(e, data, in_pieces), ""))}
    always = dict.fromkeys((BLOCKS, CSV) if data.IsA("vtkTable") else (BLOCKS,), "")
    return own | always | group.allreduce(found, operator.or_)


def require_suitable(path: Path, obstacles: Mapping[str, str]) -> None:
    """Refuse ``path`` unless its ending is among ``obstacles`` and has none."""
    if cause := obstacles.get(path.suffix.lower(), "that ending is for another kind of data"):
        others = (ending for ending in obstacles if ending != BLOCKS and not obstacles[ending])
        choice = " or ".join([BLOCKS, *others])
        raise InputError(f"{path} cannot hold this result: {cause}. Its name must end in {choice}.")


def _causes_against(ending: str, data: vtkDataObject, in_pieces: bool) -> Iterator[str]:
    yield from _against_xml(data)
    if ending == COMPOSITE:  # whose reader takes each piece whole
        return
    is_summary, is_table = ending in SUMMARIES, data.IsA("vtkTable")
    if in_pieces and not (is_summary or is_table):
        yield "it comes in several pieces"
    if is_summary and data.IsA("vtkImageData") and not data.GetDirectionMatrix().IsIdentity():
        yield "the image is turned or mirrored, and ParaView would open it along x, y and z"
    for place, array in pieces.data_arrays(data):
        name, kind = arrays.text(array.GetName()), array.GetDataType()
        is_about_a_grid = place == "field" and name in UNIT_FIELDS  # which a table can do without
        if kind == vtkConstants.VTK_STRING and is_summary and is_table and not is_about_a_grid:
            yield f"ParaView would leave out its text array '{name}'"
        if place not in ("point", "cell"):
            continue
        # On several ranks, ParaView also cuts up a grid that is in one file.
        is_cut = datasets.is_structured(data)
        if kind == vtkConstants.VTK_STRING and (is_cut or (ending, place) == (".pvtp", "cell")):
            yield f"ParaView can crash on its text array '{name}'"
        if kind == vtkConstants.VTK_BIT and (is_cut or is_summary):
            yield f"ParaView 5.11 can misread its bit array '{name}'"


def _against_xml(data: vtkDataObject) -> Iterator[str]:
    root, found = tree.split_into_leaves(data)
    parts = [part for some in found.values() for part in some]
    for part in parts:
        if not endings_for(part):
            yield f"VTK's XML has no form for a {part.GetClassName()}"
    names = [node["name"] for node in tree.nodes_of(root) if "name" in node]
    for holder in [data, *parts] if datasets.is_composite(data) else parts:
        for _, array in pieces.data_arrays(holder):
            spec = arrays.ArraySpec.of(array)
            names += [spec.name, spec.units, *map(arrays.text, spec.component_names)]
            if spec.vtk_type == vtkConstants.VTK_VARIANT:
                yield f"VTK's XML has no form for the variant array '{spec.name}'"
    for name in filter(NOT_IN_XML.search, names):
        yield f"XML cannot spell the name {name!a}"
