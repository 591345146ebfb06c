"""Composite XML files whose blocks are not numbered 0, 1, 2 and so on, as after editing by hand.

Recent versions of VTK silently leave out some blocks after a gap in the indices, and all versions
lose a block whose index another has too.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from parablocks.base.files import FileError, beginning, blaming, size_of
from parablocks.io.vtk.xml_checks import XmlStructure, count_in

_COMPOSITES = "vtkMultiBlockDataSet", "vtkPartitionedDataSet", "vtkPartitionedDataSetCollection"
_BLOCKS = "DataSet", "Block", "Piece", "Partitions"
_HIGHEST_AFTER_GAP = 10**6


def indexed_blocks(parent: Element) -> list[tuple[int, Element]]:
    """The blocks in ``parent``, each with its index. One without follows the highest so far."""
    found, following = [], 0
    for block in (child for child in parent if child.tag in _BLOCKS):
        found.append((index := count_in(block, "index", following), block))
        following = max(following, index + 1)
    return found


def is_regular(xml: XmlStructure) -> bool:
    """Whether the indices of all blocks are in order and without gaps. A repeat is refused."""
    regular = True
    for parent in _parents(xml.root):
        indices = [index for index, _ in indexed_blocks(parent)]
        if repeated := [index for index, count in Counter(indices).items() if count > 1]:
            raise FileError(
                f"{xml.path} has several blocks with the index {repeated[0]} in one place. "
                "Give each its own index."
            )
        if max(indices, default=0) > max(len(indices), _HIGHEST_AFTER_GAP):
            raise irregular(xml)
        regular &= indices == list(range(len(indices)))
    return regular


def irregular(xml: XmlStructure) -> FileError:
    return FileError(f"The indices of the blocks in {xml.path} have gaps. Number them from 0 up.")


def made_regular(xml: XmlStructure) -> bytes:
    """The file with its blocks in the order of their indices, and empty ones in the gaps."""
    text, ending = beginning(xml.path, size_of(xml.path)), b"</VTKFile>"
    appended = ending
    if xml.appended_tag_at is not None:  # which is not XML
        text, appended = text[: xml.appended_tag_at] + ending, text[xml.appended_tag_at :]
    with blaming(xml.path, "understood", ElementTree.ParseError):
        root = ElementTree.fromstring(text)
    for parent in list(_parents(root)):
        blocks = dict(indexed_blocks(parent))
        empty = "Partitions" if parent.tag == "vtkPartitionedDataSetCollection" else "DataSet"
        parent[:] = [child for child in parent if child.tag not in _BLOCKS]
        for index in range(max(blocks, default=-1) + 1):
            parent.append(blocks.get(index, Element(empty)))
            parent[-1].set("index", str(index))
    regular: bytes = ElementTree.tostring(root, "utf-8")
    return regular.removesuffix(ending) + appended


def _parents(root: Element) -> Iterator[Element]:
    """The elements that may hold blocks."""
    for composite in (child for child in root if child.tag in _COMPOSITES):
        yield composite
        for tag in ("Block", "Piece", "Partitions"):
            yield from composite.iter(tag)
