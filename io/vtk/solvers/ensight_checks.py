"""Whether the files of EnSight are whole. If not, VTK leaves zeros, crashes or hangs."""

from __future__ import annotations

import math
import mmap
import re
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from parablocks.base.files import damaged
from parablocks.io.vtk.solvers.ensight_cursor import LINE, Cursor, mapped

Encoding = Literal["text", "binary", "fortran"]

_ELEMENT = re.compile(
    r"(?:g_)?(?:point|nsided|nfaced|(?:bar|tria|quad|tetra|pyramid|penta|hexa)(\d+))"
)


class EnsightGeometry(NamedTuple):
    """``parts`` has, by their numbers, how many nodes and elements of each type they have."""

    encoding: Encoding
    parts: dict[int, dict[str, int]]
    shared_nodes: int | None = None  # in EnSight 6 the unstructured parts have theirs in common


def checked_geometry(path: Path, is_gold: bool) -> EnsightGeometry:
    with mapped(path) as content:
        first = content[:LINE].lower()
        if b"fortran binary" in first:
            _require_records(path, content)
            return EnsightGeometry("fortran", {})
        file = Cursor(path, content, is_binary=b"binary" in first)
        for _ in range(3 if file.is_binary else 2):
            file.description()
        has_node_ids, has_element_ids = (file.keywords()[-1] in ("given", "ignore") for _ in "ne")
        if not is_gold:
            return _geometry_of_version_6(file, has_node_ids, has_element_ids)
        parts: dict[int, dict[str, int]] = {}
        part: dict[str, int] = {}
        while not file.has_ended():
            keyword, *options = file.keywords()
            if keyword == "extents":
                file.skip_extents()
            elif keyword == "part":
                part = parts[file.part_number()] = {}
                file.description()
            elif keyword == "coordinates":
                part[keyword] = file.count()
                file.skip(part[keyword] * (4 if has_node_ids else 3))
            elif keyword == "block":
                part |= _skip_block(file, options)
            elif keyword in ("ghost_flags", "element_ids", "node_ids"):
                file.skip(part.get("block nodes" if keyword == "node_ids" else "block", 0))
            else:
                count = _skip_elements(file, keyword, has_element_ids)
                part[keyword] = part.get(keyword, 0) + count
        if not (parts and part):
            raise damaged(path, "it is cut short before the nodes of a part")
        return EnsightGeometry("binary" if file.is_binary else "text", parts)


def require_variable(
    path: Path, geometry: EnsightGeometry, components: int, on_cells: bool
) -> None:
    with mapped(path) as content:
        if geometry.encoding == "fortran":
            _require_records(path, content)
            return
        file = Cursor(path, content, geometry.encoding == "binary")
        file.description()
        if geometry.shared_nodes is not None:
            _skip_variable_of_version_6(file, geometry, components, on_cells)
            return
        part: dict[str, int] = {}
        awaits_values = True
        while not file.has_ended():
            keyword, *options = file.keywords()
            if keyword == "part":
                if (number := file.part_number()) not in geometry.parts:
                    raise damaged(path, f"it has a part {number}, which the geometry lacks")
                part = geometry.parts[number]
                awaits_values = any(
                    n for k, n in part.items() if not on_cells or k != "coordinates"
                )
                continue
            if not (keyword in ("coordinates", "block") or _ELEMENT.fullmatch(keyword)):
                raise damaged(path, f"{keyword[:20]!a} stands where a keyword should")
            count = part.get("block nodes" if keyword == "block" and not on_cells else keyword, 0)
            if "undef" in options:
                file.skip(1)
            elif "partial" in options:
                file.skip(count := file.count())
            file.skip(count * components)
            awaits_values = False
        if awaits_values:
            raise damaged(path, "it is cut short before the values of a part")


def require_steps(path: Path, count: int) -> None:
    """Of a file that has one step after another, the first ``count`` must have their ends."""
    with mapped(path) as content:
        at = -1
        for step in range(count):
            if (at := content.find(b"END TIME STEP", at + 1)) < 0:
                raise damaged(path, f"it is cut short within its step {step}")


def _geometry_of_version_6(
    file: Cursor, has_node_ids: bool, has_element_ids: bool
) -> EnsightGeometry:
    file.keywords()  # "coordinates"
    nodes, in_row = file.first_count(), 4 if has_node_ids else 3
    file.skip_rows(nodes * in_row, in_row, 11)
    parts: dict[int, dict[str, int]] = {}
    part: dict[str, int] = {}
    while not file.has_ended():
        keyword, *options = file.keywords()
        if keyword == "part":
            part = parts[_number_in(file, options)] = {}
            file.description()
        elif keyword == "block":
            sizes = file.integers(3).tolist()
            part |= _sizes_of_block(sizes)
            for _ in "xyz":
                file.skip_rows(math.prod(sizes), 6, 12)
            file.skip_rows(math.prod(sizes) if "iblanked" in options else 0, 10, 8)
        else:
            in_row = _corners_of(file, keyword) + int(has_element_ids)
            part[keyword] = file.count()
            file.skip_rows(part[keyword] * in_row, in_row, 8)
    if not part:
        raise damaged(file.path, "it is cut short before the elements of a part")
    return EnsightGeometry("binary" if file.is_binary else "text", parts, nodes)


def _skip_variable_of_version_6(
    file: Cursor, geometry: EnsightGeometry, components: int, on_cells: bool
) -> None:
    if not on_cells:
        file.skip_rows((geometry.shared_nodes or 0) * components, 6, 12)
    part: dict[str, int] = {}
    while not file.has_ended():
        keyword, *options = file.keywords()
        if keyword == "part":
            part = geometry.parts.get(_number_in(file, options), {})
        elif keyword not in part:
            raise damaged(file.path, f"{keyword[:20]!a} stands where a keyword should")
        elif keyword == "block":
            for _ in range(components):
                file.skip_rows(part["block" if on_cells else "block nodes"], 6, 12)
        else:
            file.skip_rows(part[keyword] * components, 6, 12)


def _number_in(file: Cursor, words: list[str]) -> int:
    if not (words and words[0].isdecimal()):
        raise damaged(file.path, "a part has no number")
    return int(words[0])


def _corners_of(file: Cursor, kind: str) -> int:
    """The nodes of an element of this type; 1 if each has its own number."""
    if not (match := _ELEMENT.fullmatch(kind)):
        raise damaged(file.path, f"{kind[:20]!a} stands where a type of element should")
    return int(match[1] or 1)


def _sizes_of_block(sizes: list[int]) -> dict[str, int]:
    nodes = math.prod(sizes)
    cells = math.prod(max(size - 1, 1) for size in sizes) if nodes else 0
    return {"block": cells, "block nodes": nodes}


def _skip_elements(file: Cursor, kind: str, has_ids: bool) -> int:
    """Go past one section of elements, and return how many it has."""
    corners, count = _corners_of(file, kind), file.count()
    file.skip(count if has_ids else 0)
    nodes = count * corners
    for _ in range({"nsided": 1, "nfaced": 2}.get(kind.removeprefix("g_"), 0)):
        nodes = int(file.integers(nodes).sum())  # the faces of each cell, the nodes of each face
    file.skip(nodes)
    return count


def _skip_block(file: Cursor, options: list[str]) -> dict[str, int]:
    """Go past a structured part, and return its numbers of cells and of nodes."""
    sizes = file.integers(3).tolist()
    if "range" in options:
        sizes = (np.diff(file.integers(6).reshape(3, 2)).ravel() + 1).tolist()
    nodes = math.prod(sizes)
    if "uniform" in options:
        file.skip(6)
    else:
        file.skip(sum(sizes) if "rectilinear" in options else 3 * nodes)
    file.skip(nodes if "iblanked" in options else 0)
    return _sizes_of_block(sizes)


def _require_records(path: Path, content: mmap.mmap) -> None:
    """Fortran puts the size of each record before and after it."""
    order: Literal["little", "big"] = "little" if content[0] == LINE else "big"
    at = 0
    while at < len(content):
        at += 8 + int.from_bytes(content[at : at + 4], order)
    if at > len(content):
        raise damaged(path, "it is cut short")
