"""A variable of an HDF5 or netCDF file, before it is known which grid it lies on."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from parablocks.base.types import Array
from parablocks.comm import Group
from parablocks.comm.box import Index
from parablocks.comm.memory import require_memory
from parablocks.datamodel import conventions
from parablocks.io.stored import OpenFiles, Stored


@dataclass(frozen=True, eq=False)
class Chunked(Stored):
    """The variable at the path ``inside`` a file."""

    path: Path
    inside: str
    chunks: Index | None

    @property
    def key(self) -> str:
        return f"{self.path} {self.inside}{self.conversion_key}"

    @property
    def grain(self) -> Index:
        return self.chunks or super().grain


class Dimension(NamedTuple):
    name: str = ""
    coordinate: str = ""  # the path of the variable with its coordinates, if there is one
    is_record: bool = False  # netCDF's unlimited dimension, along which steps are appended
    has_labels: bool = False  # its coordinates are text, such as the names of models


@dataclass(frozen=True, eq=False)
class FileEntry:
    stored: Chunked
    dimensions: tuple[Dimension, ...]
    attributes: conventions.Attributes
    mapping: conventions.Attributes = field(default_factory=dict)  # those of its grid mapping

    @classmethod
    def mapped(
        cls,
        stored: Chunked,
        dimensions: tuple[Dimension, ...],
        attributes: conventions.Attributes,
        mapping: conventions.Attributes,
    ) -> FileEntry:
        """An entry whose attributes also have the planet's size, if its ``mapping`` states it."""
        sizes = {key: value for key, value in mapping.items() if key in conventions.RADIUS_KEYS}
        return cls(stored, dimensions, {**sizes, **attributes}, mapping)

    @property
    def group(self) -> str:
        return self.stored.inside.rpartition("/")[0] or "/"

    @property
    def name(self) -> str:
        return self.stored.inside.rpartition("/")[2]

    def values(self, files: OpenFiles) -> Array:
        """All its values. This is for small variables, such as coordinates."""
        stored = self.stored
        require_memory(Group(), 64 * math.prod(stored.shape), f"'{self.name}' in {stored.path}")
        return stored.whole(files)


class Header(NamedTuple):
    """A file's variables of numbers, and the attributes of each group by its path."""

    format: str
    entries: list[FileEntry]
    groups: dict[str, conventions.Attributes]
