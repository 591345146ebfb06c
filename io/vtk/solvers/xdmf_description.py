"""The XML of an XDMF file: checked against the files that it names, and made safe for VTK."""

from __future__ import annotations

import math
import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

from parablocks.base.files import FileError, beginning, blaming, damaged, size_of
from parablocks.io.formats import hdf5_links
from parablocks.io.vtk.solvers.xdmf_includes import INCLUDE_TAGS, pointed_to

# VTK crashes on any other.
_TOPOLOGY = re.compile(
    r"poly(vertex|line|gon)|triangle|quadrilateral|tetrahedron|pyramid|wedge|hexahedron|mixed"
    r"|edge_3|tri(angle)?_6|quad(rilateral)?_[89]|tet(rahedron)?_10|pyramid_13|wedge_1[58]"
    r"|hex(ahedron)?_2[047]|[23]d(s|rect|corect)mesh",
    re.IGNORECASE,
)
# The nodes of a cell. The names of the curved ones end in that number.
_NODES = {
    "triangle": 3,
    "quadrilateral": 4,
    "tetrahedron": 4,
    "pyramid": 5,
    "wedge": 6,
    "hexahedron": 8,
}


class XdmfDescription:
    """Opening it refuses a description whose arrays are missing or too short.

    Attributes:
        files: The main file, and all that it names.
        grids: How many grids stand at the top of its tree.
    """

    def __init__(self, path: Path) -> None:
        self._path, self.files = path, [path]
        self._aliases: dict[Path, str] = {path.resolve(): "0"}  # the names in ``for_one_rank``
        self._documents: dict[Path, ElementTree.Element] = {}
        # The values that each HDF5 dataset must have; or under "", the bytes of a binary file.
        self._needed: dict[Path, dict[str, int]] = defaultdict(dict)
        self._whole_sizes: dict[tuple[Path, str], int] = {}  # of those that VTK reads all of
        self._pointers: dict[tuple[Path, str], list[ElementTree.Element] | None] = {}
        self._add_document(path)
        for file, root in self._documents.items():
            for grid in root.iter("Grid"):
                self._require_mesh(file, grid)
        for file, sizes in self._needed.items():
            self._require_arrays(file, sizes)
        if not (members := self._documents[path].findall("Domain/*")):
            raise FileError(f"{path} describes no grid. Check that it is complete.")
        self.grids = sum(member.tag == "Grid" for member in members)

    @contextmanager
    def for_one_rank(self) -> Iterator[Path]:
        """A copy of the XML, beside links to the data, which a rank can read without the others.

        Where HDF5 is built with MPI, VTK opens a file on all ranks together unless the XML calls
        it SERIAL. It would hang as soon as ranks read different grids.
        """
        with blaming(self._path), tempfile.TemporaryDirectory() as folder:
            for file in self.files:
                alias = Path(folder, self._aliases[file.resolve()])
                if file in self._documents:
                    alias.write_bytes(ElementTree.tostring(self._documents[file]))
                else:
                    alias.symlink_to(file.resolve())
            yield Path(folder, "0")

    def _alias(self, file: Path) -> str:
        if not os.path.isfile(file):  # noqa: PTH113 (any length)
            raise FileError(f"{self._path} keeps data in {file}, which is missing. Copy that too.")
        if (real := file.resolve()) not in self._aliases:
            self._aliases[real] = str(len(self.files))
            self.files.append(file)
        return self._aliases[real]

    def _add_document(self, file: Path) -> None:
        try:
            root = ElementTree.fromstring(beginning(file, size_of(file)).strip())
        except (ElementTree.ParseError, LookupError, ValueError) as error:  # or an odd encoding
            raise damaged(file, f"its XML is cut short or wrong ({error})") from None
        self._documents[file] = root
        for topology in root.iter("Topology"):
            kind = topology.get("TopologyType", topology.get("Type"))
            if kind and not _TOPOLOGY.fullmatch(kind):
                raise FileError(
                    f"{file} has cells of the type '{kind}', which VTK's reader of XDMF does not "
                    "know. Have the solver write VTK's XML, such as .vtu."
                )
        for time in root.iter("Time"):
            if not (len(time) or time.attrib.keys() & {"Value", "Reference", "Function"}):
                raise damaged(file, "it has a Time without a Value")
        for holder in root.iter():
            for item in holder.findall("DataItem"):
                is_plain = item.get("ItemType", item.get("Type", "Uniform")).lower() == "uniform"
                if is_plain and "Reference" not in item.attrib and not len(item):
                    self._add_array(holder, item)
        for include in root.iterfind(".//{*}include[@href]"):
            if name := include.attrib["href"]:
                is_new = Path(os.path.realpath(other := file.parent / name)) not in self._aliases
                include.set("href", self._alias(other))
                if is_new and include.get("parse") != "text":
                    self._add_document(other)

    def _require_mesh(self, file: Path, grid: ElementTree.Element) -> None:
        """Refuse a single grid without a Topology and a Geometry, of its own or included."""
        kind = grid.get("GridType", grid.get("Type", "Uniform"))
        if kind.lower() != "uniform" or "Reference" in grid.attrib:
            return
        tags = {child.tag for child in grid}
        if tags >= {"Topology", "Geometry"}:
            return
        for include in (child for child in grid if child.tag in INCLUDE_TAGS):
            if (included := self._included(file, include)) is None:
                return
            tags |= {element.tag for element in included}
        if missing := {"Topology", "Geometry"} - tags:
            cause = f"its grid '{grid.get('Name', '')}' has no {max(missing)}"
            raise damaged(file, f"{cause}, and no xpointer there leads to one")

    def _included(
        self, file: Path, include: ElementTree.Element
    ) -> list[ElementTree.Element] | None:
        source = self.files[int(alias)] if (alias := include.get("href")) else file
        if source not in self._documents:
            return None
        if (key := (source, include.get("xpointer", ""))) not in self._pointers:
            self._pointers[key] = pointed_to(self._documents[source], key[1])
        return self._pointers[key]

    def _add_array(self, holder: ElementTree.Element, item: ElementTree.Element) -> None:
        with blaming(self._path, "understood", ValueError):
            count = math.prod(map(int, item.get("Dimensions", "0").split()))
            if holder.tag == "Topology" and count < (nodes := _nodes_in(holder)):
                raise damaged(self._path, f"a Topology has {count:,} of its {nodes:,} nodes")
            size = count * int(item.get("Precision", "1")) + int(item.get("Seek", "0"))
        storage, text = item.get("Format", "XML").upper(), (item.text or "").strip()
        if storage.startswith("H"):
            name, _, inside = text.removeprefix("FILE:").removeprefix("SERIAL:").rpartition(":")
            item.text = f"SERIAL:{self._alias(file := self._path.parent / name)}:{inside}"
            self._needed[file][inside.strip()] = count
            if holder.tag in ("Topology", "Geometry", "Attribute"):
                self._whole_sizes[file, inside.strip()] = count
        elif storage == "BINARY":
            item.text = self._alias(file := self._path.parent / text)
            if item.get("Compression", "Raw").lower() == "raw":
                self._needed[file][""] = max(size, self._needed[file].get("", 0))
        elif (found := len(text.split())) < count:
            raise damaged(self._path, f"a DataItem has {found:,} of its {count:,} values")

    def _require_arrays(self, file: Path, sizes: dict[str, int]) -> None:
        main = self._path.name
        if "" in sizes:
            if (size := size_of(file)) < sizes[""]:
                raise damaged(file, f"it has {size:,} bytes, and {main} needs {sizes['']:,}")
            return
        with blaming(file, "read as HDF5", Exception), hdf5_links.opened(file) as content:
            for name, count in sizes.items():
                held = getattr(content.get(name), "size", 0)
                if held < count or held != self._whole_sizes.get((file, name), held):
                    raise damaged(file, f"{main} needs {count:,} values in {name}, of {held:,}")


def _nodes_in(topology: ElementTree.Element) -> int:
    """The least number of values that a Topology's cells take."""
    kind = topology.get("TopologyType", topology.get("Type", "")).lower()
    each = int(kind.rpartition("_")[2]) if "_" in kind else _NODES.get(kind, 0)
    return each * math.prod(map(int, topology.get("NumberOfElements", "0").split()))
