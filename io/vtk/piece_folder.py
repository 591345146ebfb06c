"""The folder beside a summary: what its pieces are called, and which files there may go."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from parablocks.base.files import FileError, beginning, blaming
from parablocks.io.targets import InputFiles, require_writable
from parablocks.io.vtk import endings

MARK = b"<!-- A piece that Parablocks wrote -->"  # on its first line
_FIRST_LINE_BYTES = 256


class PieceFolder:
    """The pieces of ``a.pvtu`` are ``a/a_0.vtu`` and so on. Those of ``a.vtm`` have two numbers."""

    def __init__(self, summary: Path) -> None:
        self.summary, self.path = summary, summary.parent / summary.stem
        ending = summary.suffix.lower()
        self.is_composite = ending == endings.COMPOSITE
        if self.is_composite:
            tail = rf"\d+_(\d+)(?:{'|'.join(map(re.escape, endings.ONE_FILE))})"
        else:
            tail = rf"(\d+)\.{ending.removeprefix('.p')}"
        self._names = re.compile(f"{re.escape(summary.stem)}_{tail}")

    def piece(self, leaf: int, number: int, ending: str) -> Path:
        numbers = f"{leaf}_{number}" if self.is_composite else number
        return self.path / f"{self.summary.stem}_{numbers}{ending}"

    def old_pieces(self, inputs: InputFiles, count: int) -> tuple[list[Path], set[Path]]:
        """Of the files that are named like pieces, those that may be replaced, and the others.

        A file may be replaced if the old summary lists it or we wrote it as a piece. This refuses
        a folder that has an input under such a name, or that cannot take ``count`` pieces.
        """
        self._require_usable()
        with blaming(self.path):
            present = sorted(self.path.iterdir()) if self.path.is_dir() else []
        found = {path: match for path in present if (match := self._names.fullmatch(path.name))}
        listed = self._listed() if found else set()
        ours, foreign = [], set()
        for path, match in found.items():
            inputs.protect(path, f"A piece of {self.summary} has that name. Choose another name.")
            is_listed = path in listed and not path.is_symlink()
            if is_listed or (path.is_file() and MARK in beginning(path, _FIRST_LINE_BYTES)):
                require_writable(path)
                ours.append(path)
            elif int(match[1]) < count:
                raise self.in_the_way(path)
            else:
                foreign.add(path)
        return ours, foreign

    def in_the_way(self, path: Path) -> FileError:
        return FileError(
            f"{path} would be replaced by a piece of {self.summary}, and is not one now. Move it "
            "away, or choose another name for the result."
        )

    def _require_usable(self) -> None:
        if endings.NOT_IN_XML.search(self.summary.stem):
            cause = "XML cannot spell that name"
        elif os.path.lexists(self.path) and not self.path.is_dir():
            cause = "that is a file"
        elif self.path.is_dir() and not os.access(self.path, os.W_OK | os.X_OK):
            cause = "it is read-only"
        else:
            return
        raise FileError(
            f"The pieces of {self.summary} cannot go into the folder {self.path}: {cause}. Choose "
            "another name."
        )

    def _listed(self) -> set[Path]:
        """The files that the old summary names, up to where it is damaged or stops being XML."""
        listed = set()
        with suppress(OSError, ElementTree.ParseError), self.summary.open("rb") as file:
            for _, element in ElementTree.iterparse(file):
                if name := element.get("Source") or element.get("file"):
                    listed.add(self.summary.parent / name)
        return listed
