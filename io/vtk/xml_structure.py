"""The elements of one of VTK's XML files, without their values."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from parablocks.base.files import FileError, blaming, size_of

_CHUNK = 2**16
_KEPT = 32  # characters at each end of a text, which hold an array's header or its last value
_UNFINISHED = {
    expat.errors.codes[message]
    for message in (
        expat.errors.XML_ERROR_NO_ELEMENTS,
        expat.errors.XML_ERROR_UNCLOSED_TOKEN,
        expat.errors.XML_ERROR_PARTIAL_CHAR,
    )
}


@dataclass
class XmlStructure:
    """A parsed file. An element's ``text`` is cut to its beginning; its end is kept apart."""

    path: Path
    root: Element
    text_lengths: dict[Element, int] = field(default_factory=dict)
    text_ends: dict[Element, str] = field(default_factory=dict)
    appended_tag_at: int | None = None  # the place of <AppendedData> in the file

    def pieces(self) -> Iterator[tuple[Element, Path]]:
        """The elements of a summary or a composite that name another file, with that file."""
        for element in self.root.iter():
            if name := element.get("Source") or element.get("file"):
                yield element, self.path.parent / name


def structure_of(path: Path) -> XmlStructure:
    """Parse ``path`` up to its appended data, which is not XML."""
    size_of(path)
    parser = _Parser(path)
    with blaming(path), path.open("rb") as file:
        try:
            for chunk in iter(partial(file.read, _CHUNK), b""):
                parser.expat.Parse(chunk)
            parser.expat.Parse(b"", True)
        except _ReachedEnd:
            pass
        except expat.ExpatError as error:
            if error.code in _UNFINISHED:
                raise FileError(f"{path} is damaged: it is cut short. Write it again.") from None
            raise FileError(f"{path} is damaged, or not a {path.suffix} file: {error}.") from None
    return parser.xml


class _ReachedEnd(Exception):
    """There is no more XML to parse."""


class _Parser:
    def __init__(self, path: Path) -> None:
        self.xml = XmlStructure(path, Element("VTKFile"))
        self._builder = TreeBuilder()
        self._open: list[Element] = []
        self.expat = expat.ParserCreate()
        self.expat.buffer_text, self.expat.buffer_size = True, _CHUNK
        self.expat.StartElementHandler = self._start
        self.expat.EndElementHandler = self._end
        self.expat.CharacterDataHandler = self._text

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        element = self._builder.start(tag, attributes)
        if not self._open:
            self.xml.root = element
        self._open.append(element)
        if tag == "AppendedData":
            self.xml.appended_tag_at = self.expat.CurrentByteIndex
            raise _ReachedEnd

    def _end(self, tag: str) -> None:
        self._builder.end(tag)
        self._open.pop()
        if not self._open:
            raise _ReachedEnd

    def _text(self, text: str) -> None:
        element, lengths = self._open[-1], self.xml.text_lengths
        lengths[element] = lengths.get(element, 0) + len(text)
        if stripped := text.rstrip():
            end = self.xml.text_ends.get(element, "") + stripped[-_KEPT:]
            self.xml.text_ends[element] = end[-_KEPT:] + ("" if stripped == text else " ")
        if len(beginning := element.text or "") < _KEPT:
            element.text = (beginning + text).lstrip()[:_KEPT]
