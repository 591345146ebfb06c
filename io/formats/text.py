"""Text headers as people write them: any line ends, case and spacing, with comments."""

from __future__ import annotations

import difflib
import os
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from parablocks.base.files import FileError, beginning, size_of

T = TypeVar("T")

_LONGEST_HEADER = 2**22
_COMMENT = re.compile(r"(^|\s)(#|//).*")
_NUMBERED = re.compile(r"([^%]*)(%0?[0-9]?[diu])([^%]*?)((?:\s+[-+]?[0-9]{1,9}){0,4})")
_OTHER_COMMENT_MARKS = ("!", ";", "%", "*", "--")  # which none of the formats has

# Keys that no format has, but that say no more than who made a file and what for.
_DESCRIPTIVE = re.compile(
    r"(data|variable|file|bov)?(title|comments?|notes?|description|authors?|creator|created(by|on)?"
    r"|generator|generatedby|date|source|history|project|institution|contact|copyright|licen[cs]e"
    r"|version|units?)"
)


class Line(NamedTuple):
    """A line of a header. ``end`` is the byte at which the next one starts."""

    number: int
    text: str
    end: int


def lines_of(path: Path) -> Iterator[Line]:
    """The lines at the start of a file, which may go on with binary data."""
    data = beginning(path, _LONGEST_HEADER)
    if b"\0" in data[:4]:
        raise FileError(f"{path} is not text in UTF-8. Save the header as UTF-8.")
    for number, match in enumerate(re.finditer(rb"(?!\Z)([^\r\n]*)(\r*\n|\r|\Z)", data), 1):
        text = match[1].decode("utf-8-sig", "surrogateescape")
        yield Line(number, text.strip().strip("\x1a"), match.end())


def plain(text: str) -> str:
    """A key or a word without case, spaces and punctuation."""
    return "".join(filter(str.isalnum, text)).lower()


def without_comment(text: str) -> str:
    return _COMMENT.sub("", text).strip()


class _HeaderField(NamedTuple):
    line: Line
    value: str


class TextHeader:
    """The fields of a header. Where a method takes several ``keys``, the first present counts."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._fields: dict[str, _HeaderField] = {}
        self._lines: list[tuple[Line, str | None, str]] = []  # each with its key and its value

    def add(self, line: Line, separators: str) -> str | None:
        """Take in a line of a key and a value, and return the key; ``None`` for any other line."""
        if not without_comment(line.text):
            return None
        match = re.fullmatch(rf"([^#/{separators}]*)[{separators}](.*)", line.text, re.DOTALL)
        if match is None or line.text.startswith(_OTHER_COMMENT_MARKS):
            self._lines.append((line, None, ""))
            return None
        key, value = plain(match[1]), match[2].strip()
        self._fields[key] = _HeaderField(line, value)
        self._lines.append((line, key, value))
        return key

    def require_understood(
        self,
        used: Sequence[str],
        harmless: Sequence[str],
        is_own_note: Callable[[str], bool] = lambda key: False,
    ) -> None:
        """Refuse a line that could affect the values and is not understood, or contradicts one.

        The reader acts on the keys ``used``, and the format's others are ``harmless``. Where a
        format allows the writer keys of its own, ``is_own_note`` recognises those.
        """
        spellings = {plain(key): key for key in used}
        known = {*spellings, *map(plain, harmless)}
        first: dict[str, _HeaderField] = {}
        is_in_note = False  # whose text may go on for several lines
        for line, key, value in self._lines:
            if key in spellings:
                earlier, before = first.setdefault(key, _HeaderField(line, value))
                if _comparable(before) != _comparable(value):
                    raise self._contradiction(earlier, line)
            if key is None:
                is_remark = is_in_note or line.text.startswith(_OTHER_COMMENT_MARKS)
                words = re.split(r"[\s:=]+", line.text.lstrip("".join(_OTHER_COMMENT_MARKS) + " "))
                starts = {plain("".join(words[:count])) for count in (1, 2)}
                if not plain(line.text) or (is_remark and starts.isdisjoint(spellings)):
                    continue
                raise self._not_understood(line, "It is neither a key with a value nor a # comment")
            is_in_note = key not in known
            if key in known or _DESCRIPTIVE.fullmatch(key):
                continue
            # A key with a prefix, such as NIfTI's vox_offset, is another key and no slip.
            others = [other for other in spellings if other not in key[1:]]
            close = difflib.get_close_matches(key, others, 1, 0.8)
            if close or not is_own_note(key):
                hint = f"Is {spellings[close[0]]!r} meant? Correct it" if close else "Correct it"
                raise self._not_understood(line, f"{hint}, or put # before it")

    def require_agreement(self, options: Mapping[str, object], *keys: str) -> None:
        """Refuse a header in which ``keys``, which are synonyms, choose different ``options``."""
        present = [key for key in keys if self.has(key)]
        for key in present[1:]:
            if self.choice(options, key) != self.choice(options, present[0]):
                raise self._contradiction(self._field(present[0]).line, self._field(key).line)

    def last_of(self, *keys: str) -> str:
        """Of the ``keys`` that are present, the one that stands last; or else the first."""
        present = filter(self.has, keys)
        return max(present, key=lambda key: self._field(key).line.number, default=keys[0])

    def _error_at(self, line: Line, complaint: str) -> FileError:
        return FileError(f"{self.path}, line {line.number}: {line.text[:200]!r} {complaint}.")

    def _not_understood(self, line: Line, advice: str) -> FileError:
        return self._error_at(line, f"is not understood, and could affect the values. {advice}")

    def _contradiction(self, one: Line, other: Line) -> FileError:
        complaint = f"contradicts line {one.number}, {one.text[:200]!r}. Remove one of them"
        return self._error_at(other, complaint)

    def has(self, *keys: str) -> bool:
        return any(plain(key) in self._fields for key in keys)

    def text(self, *keys: str, default: str | None = None) -> str:
        if default is not None and not self.has(*keys):
            return default
        return _unquoted(without_comment(self._field(*keys).value))

    def verbatim(self, *keys: str) -> str:
        return self._field(*keys).value if self.has(*keys) else ""

    def words(self, *keys: str) -> list[str]:
        return re.findall(r"[^\s,;()\[\]\"']+", self.text(*keys, default=""))

    def reals(self, count: int, *keys: str, default: list[float] | None = None) -> list[float]:
        """The first ``count`` numbers. With commas there must be no more: they may be decimal."""
        if default is not None and not self.has(*keys):
            return default
        words = self.words(*keys)
        with suppress(ValueError):
            if len(words) == count or (len(words) > count and "," not in self.text(*keys)):
                return [float(word.replace("\N{MINUS SIGN}", "-")) for word in words[:count]]
        raise self.fault(keys, f"{count} numbers" if count > 1 else "a number")

    def integers(self, count: int, *keys: str, least: int = 1) -> list[int]:
        values = self.reals(count, *keys)
        if len(self.words(*keys)) > count or not all(v.is_integer() and v >= least for v in values):
            noun = "numbers" if count > 1 else "number"
            raise self.fault(keys, f"{count} whole {noun} from {least}")
        return list(map(int, values))

    def integer(self, *keys: str, default: int | None = None, least: int = 1) -> int:
        if default is not None and not self.has(*keys):
            return default
        return self.integers(1, *keys, least=least)[0]

    def choice(self, options: Mapping[str, T], *keys: str, default: T | None = None) -> T:
        """The meaning of the field's word among ``options``."""
        if default is not None and not self.has(*keys):
            return default
        for word, meaning in options.items():
            if plain(word) == plain(self.text(*keys)):
                return meaning
        raise self.fault(keys, "one of " + ", ".join(options))

    def files(self, key: str, listed: Iterator[Line], slices: int) -> list[Path]:
        """The data files: one name, a pattern such as ``slice.%03d 1 93 1``, or ``LIST``.

        A list is the rest of the header, ``listed``. A pattern without numbers counts ``slices``.
        """
        value, numbered = self.verbatim(key), _NUMBERED.fullmatch(self.text(key))
        if re.fullmatch(r"list(\s+[0-9]d?)?", self.text(key), re.IGNORECASE):
            paths = [self._beside(line.text) for line in listed if without_comment(line.text)]
        elif numbered and not os.path.exists(self._beside(value)):  # noqa: PTH110 (any length)
            prefix, digits, suffix, bounds = numbered.groups()
            given = list(map(int, bounds.split()))
            first = given[0] if given else 1
            first, last, step = (*given, *(first, first + slices - 1, 1)[len(given) :])[:3]
            paths = []
            for number in range(first, last + (1 if step > 0 else -1), step or 1):
                paths.append(self._beside(prefix + digits % number + suffix))
                size_of(paths[-1])  # so that a wild range ends at the first that is missing
        else:
            paths = [self._beside(value)] if self.text(key) else []
        if not paths:
            raise self.fault((key,), "the name of at least one file")
        return paths

    def fault(self, keys: tuple[str, ...], wanted: str) -> FileError:
        """The error for a field whose value is not what is ``wanted``."""
        return self._error_at(self._field(*keys).line, f"needs {wanted}")

    def _field(self, *keys: str) -> _HeaderField:
        for key in map(plain, keys):
            if key in self._fields:
                return self._fields[key]
        raise FileError(f"{self.path} has no field '{keys[0]}'.")

    def _beside(self, name: str) -> Path:
        """The data file ``name``, perhaps with Windows' backslashes or macOS' form of accents."""
        bare = _unquoted(without_comment(name)).replace("\\", "/")
        spellings = [name, bare, *(unicodedata.normalize(form, bare) for form in ("NFC", "NFD"))]
        found = next(filter(os.path.exists, (self.path.parent / s for s in spellings)), None)
        if found is None and re.search("[\udc80-\udcff]", bare):
            raise FileError(
                f"{self.path} names its data file {os.fsencode(bare)!r} in bytes that are not "
                "UTF-8. Save the header as UTF-8."
            )
        return found or self.path.parent / bare


def _comparable(value: str) -> list[str]:
    return without_comment(value).lower().split()


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text
