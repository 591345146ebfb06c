"""A composite dataset as a tree of *leaves*, each of which may have pieces on many ranks.

A node is a dict for JSON. A branch has a "kind", a "name" and "children". A leaf has a "name" and
a number, "leaf", or neither children nor a number if it is empty.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import Any

from vtkmodules import vtkCommonDataModel as vtk
from vtkmodules.vtkCommonCore import vtkIndent

from parablocks.bridge import arrays, datasets
from parablocks.comm import InputError

Node = dict[str, Any]
TreePath = tuple[int, ...]

MULTIBLOCK, COLLECTION = "vtkMultiBlockDataSet", "vtkPartitionedDataSetCollection"
PARTITIONED = ("vtkMultiPieceDataSet", "vtkPartitionedDataSet")


def split_into_leaves(
    data: vtk.vtkDataObject, place: TreePath = ()
) -> tuple[Node, dict[TreePath, list[vtk.vtkDataObject]]]:
    """This rank's tree, without numbers, and the pieces of each leaf by its place."""
    if data is None:
        return {}, {}
    if not datasets.is_composite(data):
        return {}, {place: [data]}
    for kind in filter(data.IsA, PARTITIONED):
        parts = map(data.GetPartitionAsDataObject, range(data.GetNumberOfPartitions()))
        return {"kind": kind}, {place: [part for part in parts if part is not None]}
    node: Node = {"kind": COLLECTION if data.IsA(COLLECTION) else MULTIBLOCK, "children": []}
    if datasets.is_amr(data):
        flat = vtk.vtkMultiBlockDataSet()
        datasets.map_leaves(data, flat, lambda grid: grid)
        return split_into_leaves(flat, place)
    if data.IsA(COLLECTION):
        children = map(data.GetPartitionedDataSet, range(data.GetNumberOfPartitionedDataSets()))
        if assembly := data.GetDataAssembly():
            node["assembly"] = arrays.text(assembly.SerializeToXML(vtkIndent()))
    else:
        children = map(data.GetBlock, range(data.GetNumberOfBlocks()))
    pieces: dict[TreePath, list[vtk.vtkDataObject]] = {}
    for index, child in enumerate(children):
        inner, more = split_into_leaves(child, (*place, index))
        if data.HasMetaData(index) and (name := data.GetMetaData(index).Get(data.NAME())):
            inner["name"] = arrays.text(name)
        node["children"].append(inner)
        pieces |= more
    return node, pieces


def merged(one: Node, other: Node) -> Node:
    """The tree that has the nodes of two ranks' trees."""
    has_children = "children" in one or "children" in other
    if has_children and (one.get("kind") in PARTITIONED or other.get("kind") in PARTITIONED):
        raise InputError("The ranks' composite datasets do not have the same tree.")
    node = other | one
    if has_children:
        pairs = itertools.zip_longest(one.get("children", ()), other.get("children", ()))
        node["children"] = [merged(a or {}, b or {}) for a, b in pairs]
    return node


def nodes_of(root: Node) -> Iterator[Node]:
    yield root
    for child in root.get("children", ()):
        yield from nodes_of(child)


def build_composite(
    node: Node, leaf: Callable[[Node], vtk.vtkDataObject | None]
) -> vtk.vtkDataObject:
    """The composite for ``node``, with what ``leaf`` makes of each leaf."""
    if "children" not in node:
        return leaf(node) if "leaf" in node else None
    is_collection = node["kind"] == COLLECTION
    data = vtk.vtkPartitionedDataSetCollection() if is_collection else vtk.vtkMultiBlockDataSet()
    for index, child in enumerate(node["children"]):
        made = build_composite(child, leaf)
        if is_collection:
            data.SetPartitionedDataSet(index, made or vtk.vtkPartitionedDataSet())
        else:
            data.SetBlock(index, made)
        if "name" in child:
            data.GetMetaData(index).Set(data.NAME(), child["name"].encode(errors="surrogateescape"))
    if is_collection and "assembly" in node:
        assembly = vtk.vtkDataAssembly()
        assembly.InitializeFromXML(node["assembly"])
        data.SetDataAssembly(assembly)
    return data
