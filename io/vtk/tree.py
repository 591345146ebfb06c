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
Place = tuple[int, ...]

MULTIBLOCK, COLLECTION = "vtkMultiBlockDataSet", "vtkPartitionedDataSetCollection"
PARTITIONED = ("vtkMultiPieceDataSet", "vtkPartitionedDataSet")


def taken_apart(data: Any, place: Place = ()) -> tuple[Node, dict[Place, list[Any]]]:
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
        return taken_apart(flat, place)
    if data.IsA(COLLECTION):
        children = list(
            map(data.GetPartitionedDataSet, range(data.GetNumberOfPartitionedDataSets()))
        )
        if assembly := data.GetDataAssembly():
            node["assembly"] = arrays.text(assembly.SerializeToXML(vtkIndent()))
    else:
        children = list(map(data.GetBlock, range(data.GetNumberOfBlocks())))
    pieces: dict[Place, list[Any]] = {}
    for index, child in enumerate(children):
        inner, more = taken_apart(child, (*place, index))
        if data.HasMetaData(index) and (name := data.GetMetaData(index).Get(data.NAME())):
            inner["name"] = arrays.text(name)
        node["children"].append(inner)
        pieces |= more
    return node, pieces


def united(one: Node, other: Node) -> Node:
    """The tree that has the nodes of two ranks' trees."""
    if ("children" in one and other.get("kind") in PARTITIONED) or (
        "children" in other and one.get("kind") in PARTITIONED
    ):
        raise InputError("The ranks' composite datasets do not have the same tree.")
    node = other | one
    if "children" in node:
        pairs = itertools.zip_longest(one.get("children", ()), other.get("children", ()))
        node["children"] = [united(a or {}, b or {}) for a, b in pairs]
    return node


def node_at(root: Node, place: Place) -> Node:
    node = root
    for index in place:
        node = node["children"][index]
    return node


def leaves_of(node: Node) -> Iterator[Node]:
    if "leaf" in node:
        yield node
    for child in node.get("children", ()):
        yield from leaves_of(child)


def names_in(node: Node) -> Iterator[str]:
    if "name" in node:
        yield node["name"]
    for child in node.get("children", ()):
        yield from names_in(child)


def built(node: Node, leaf: Callable[[Node], Any]) -> Any:
    """The composite for ``node``, with what ``leaf`` makes of each leaf."""
    if "children" not in node:
        return leaf(node) if "leaf" in node else None
    is_collection = node["kind"] == COLLECTION
    data = vtk.vtkPartitionedDataSetCollection() if is_collection else vtk.vtkMultiBlockDataSet()
    for index, child in enumerate(node["children"]):
        made = built(child, leaf)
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
