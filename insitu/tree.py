"""A Conduit node, or nested dictionaries and lists, read by paths. Each error names its path."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from parablocks.base.types import Array
from parablocks.comm import InputError
from parablocks.insitu.loans import unmasked


def is_tree(value: object) -> bool:
    """Whether ``value`` is a dictionary or a Conduit node, or a list that has one."""
    if isinstance(value, list | tuple):
        return any(map(is_tree, value))
    return isinstance(value, Mapping) or _is_node(value)


class Tree:
    """A ``value`` with its ``path`` from the root. Arrays are views of the caller's own.

    A dictionary's key with slashes is a path, as in Conduit. The items of a list are named "[0]",
    "[1]" and so on.
    """

    def __init__(self, value: Any, path: str = "") -> None:
        self._value, self.path = _opened(value) if _is_node(value) else value, path

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def has_children(self) -> bool:
        """Whether it is a dictionary, or a list of anything but numbers."""
        if isinstance(self._value, list | tuple):
            return not all(np.isscalar(item) for item in self._value[:1])
        return isinstance(self._value, Mapping)

    @property
    def is_text(self) -> bool:
        return isinstance(self._value, str)

    @cached_property
    def children(self) -> dict[str, Tree]:
        if isinstance(self._value, list | tuple):
            named = {f"[{number}]": item for number, item in enumerate(self._value)}
        elif isinstance(self._value, Mapping):
            named = self._by_first_names()
        else:
            raise self.error(f"is {self._described()}, and must have children.")
        return {name: Tree(value, self._path_to(name)) for name, value in named.items()}

    def find(self, path: str) -> Tree | None:
        first, _, rest = path.partition("/")
        child = self.children.get(first)
        return child.find(rest) if child and rest else child

    def __getitem__(self, path: str) -> Tree:
        if (found := self.find(path)) is None:
            raise Tree(None, self._path_to(path)).error("is missing.")
        return found

    def children_of(self, path: str) -> dict[str, Tree]:
        """The children at ``path``, which may be missing."""
        return found.children if (found := self.find(path)) else {}

    def text(self, options: Collection[str] | None = None) -> str:
        """The string, which must be one of ``options`` if there are any."""
        if isinstance(self._value, str) and (options is None or self._value in options):
            return self._value
        wanted = "text" if options is None else f"one of {', '.join(map(repr, options))}"
        raise self.error(f"is {self._described()}, and must be {wanted}.")

    def numbers(self) -> Array:
        """The array. Conduit gives one of a single value as a scalar, which is taken too."""
        try:
            values = unmasked(np.atleast_1d(self._value))
        except (ValueError, TypeError):  # such as a list of lists of different lengths
            values = np.empty(0, object)
        if values.dtype.kind not in "biuf" or values.itemsize > 8:
            raise self.error(f"is {self._described()}, and must hold real numbers.")
        return values

    def integers(self) -> Array:
        """The array of whole numbers, along one axis."""
        values = self.numbers().reshape(-1)
        if values.dtype.kind in "iu":
            return values
        if values.size:
            raise self.error(f"holds {values.dtype}, and must hold integers.")
        return values.astype(np.int64)

    def number(self) -> float:
        values = self.numbers()
        if values.size != 1 or not np.isfinite(values).all():
            raise self.error(f"is {self._described()}, and must be one finite number.")
        return float(values.item())

    def integer(self, least: int = -(2**31)) -> int:
        """The whole number, which VTK must be able to hold in 32 bits."""
        if not (number := self.number()).is_integer() or not least <= number < 2**31 - 1:
            raise self.error(f"is {number:g}, and must be an integer from {least} to {2**31 - 2}.")
        return int(number)

    def error(self, problem: str) -> InputError:
        """The error to raise. ``problem`` is the rest of a sentence that begins with the path."""
        subject = f"In the Blueprint, '{self.path}'" if self.path else "The Blueprint"
        return InputError(f"{subject} {problem}")

    def _by_first_names(self) -> dict[str, Any]:
        """The dictionary's values by the first names in their keys, under which they are merged."""
        groups: dict[str, list[Any]] = {}
        for key, value in self._value.items():
            first, _, rest = str(key).strip("/").partition("/")
            groups.setdefault(first, []).append({rest: value} if rest else value)
        return {name: self._merged(name, group) for name, group in groups.items()}

    def _merged(self, name: str, group: list[Any]) -> Any:
        if len(group) == 1:
            return group[0]
        merged: dict[str, Any] = {}
        for part in (Tree(value, self._path_to(name)) for value in group):
            if not isinstance(part._value, Mapping):
                raise part.error("is given twice.")
            for key, value in part._value.items():
                while key in merged:  # a trailing slash keeps both, which are merged in their turn
                    key = f"{key}/"
                merged[key] = value
        return merged

    def _path_to(self, name: str) -> str:
        return f"{self.path}/{name}" if self.path else name

    def _described(self) -> str:
        if isinstance(self._value, np.ndarray):
            return f"an array of {self._value.size:,} {self._value.dtype}"
        if np.isscalar(self._value) or self._value is None:
            return repr(self._value) if self.is_text else str(self._value)
        if isinstance(self._value, Mapping):
            return "a node with children" if self._value else "empty"
        return f"a {type(self._value).__name__}"


def _is_node(value: object) -> bool:
    """Conduit is not imported for this, since Catalyst has a copy of it under another name."""
    return hasattr(value, "child_names") and hasattr(value, "number_of_children")


def _opened(node: Any) -> Any:
    """A Conduit node's children, which are still nodes; or else its value."""
    kind, children = node.dtype(), map(node.child, range(node.number_of_children()))
    if kind.is_list():
        return list(children)
    if kind.is_object() or kind.is_empty():
        return dict(zip(node.child_names(), children, strict=True))
    value = node.value()
    if kind.is_number() and not kind.endianness_matches_machine():  # of which NumPy is not told
        return value.view(value.dtype.newbyteorder())
    return value
