"""Parts that several operations hold: a group of declarations, with the code that reads them.

An operation includes a part with one line in its class, such as ``seeding = Included(Seeding)``.
The part's declarations become the operation's own properties, in the place of that line. One that
the operation declares again, below that line, takes the place of the part's.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable
from operator import attrgetter
from typing import ClassVar, Generic, TypeVar

from parablocks.operations.parameters import Declaration, Owner

P = TypeVar("P", bound="OperationPart")


class OperationPart:
    """A subclass declares parameters as an operation does. They give its owner's values."""

    declarations: ClassVar[list[Declaration]]
    find_owner: Callable[[], Owner]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.declarations = [each for each in vars(cls).values() if isinstance(each, Declaration)]
        for declaration in cls.declarations:
            setattr(cls, declaration.name, property(attrgetter(f"owner.{declaration.name}")))

    @property
    def owner(self) -> Owner:
        """The operation that holds this part."""
        found = self.find_owner()
        assert found is not None
        return found


class Included(Generic[P]):
    """The class attribute by which each operation of the class holds one part of a ``kind``."""

    def __init__(self, kind: type[P]) -> None:
        self._kind = kind

    def __set_name__(self, owner: type, name: str) -> None:
        # Python names a class's attributes from the top down, so those below this one have no name
        # yet. They are set again after the part's, since properties keep the order of attributes.
        declared = {k: each for k, each in vars(owner).items() if isinstance(each, Declaration)}
        below = {key: declaration for key, declaration in declared.items() if not declaration.name}
        for key in below:
            delattr(owner, key)
        for usual in self._kind.declarations:
            declaration = below.pop(usual.name, usual)
            setattr(owner, usual.name, declaration)
            if declaration is usual:
                declaration.__set_name__(owner, usual.name)
        for key, declaration in below.items():
            setattr(owner, key, declaration)

    def __get__(self, holder: Owner, owner: type | None = None) -> P:
        if holder is None:
            return self  # type: ignore[return-value]
        parts: dict[type[P], P] = holder.__dict__.setdefault("_parts", {})
        if self._kind not in parts:
            parts[self._kind] = self._kind()
        part = parts[self._kind]
        # A strong reference would keep the owner's memory for ever. The weak one is renewed, since
        # VTK moves a filter's attributes to a new Python object if only a pipeline has held it.
        part.find_owner = weakref.ref(holder)
        return part
