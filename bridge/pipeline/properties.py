"""VTK's newer spelling for the filters: ``f.lower_threshold = 2``, and keywords in a constructor.

VTK gives it only to its own C++ classes, and only from version 9.4. It also lets any other name be
assigned, to no effect. Here a misspelt name raises.
"""

from __future__ import annotations

import difflib
import functools
import inspect
import re
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from parablocks.operations.parameters import Declaration, HasDeclarations
from parablocks.operations.spelling import snake_case

# VTK's own, which its older versions lack.
_PIPELINE_PROPERTIES = ("InputConnection", "InputDataObject", "InputArrayToProcess", "OutputPort")


class _ReadOnlyProperty:
    """Stands for the method ``Get<name>``."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, algorithm: object, owner: type | None = None) -> object:
        if algorithm is None:
            return self
        try:
            return getattr(algorithm, f"Get{self.name}")()
        except TypeError as error:  # the method needs arguments
            raise AttributeError(snake_case(self.name)) from error


class _Property(_ReadOnlyProperty):
    """Stands for ``Get<name>`` and ``Set<name>``. As in VTK, a tuple is the setter's arguments."""

    def __set__(self, algorithm: object, value: object) -> None:
        arguments = value if isinstance(value, tuple) else (value,)
        getattr(algorithm, f"Set{self.name}")(*arguments)


class SnakeCaseProperties(HasDeclarations):
    """A base class that makes a property of each declaration, and of our other ``Get…`` methods.

    A filter's own methods may give it any attribute. Other code may not add one to a filter of
    Parablocks, nor one to a user's subclass that looks like a misspelt property.
    """

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name in _property_names(cls):
            if inspect.getattr_static(cls, snake_case(name), None) is None:
                kind = _Property if hasattr(cls, f"Set{name}") else _ReadOnlyProperty
                setattr(cls, snake_case(name), kind(name))
        if "__init__" in vars(cls):
            cls.__init__ = _taking_properties(cls.__init__)  # type: ignore[method-assign]

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(_refusal(type(self), name, "read"))

    def __setattr__(self, name: str, value: object) -> None:
        cls = type(self)
        if name[0] == "_":
            super().__setattr__(name, value)
        elif isinstance(getattr(cls, name, None), Declaration):
            _Property(name).__set__(self, value)
        elif _is_own_method(sys._getframe(1), self) or _may_set(self, name, value):
            super().__setattr__(name, value)
        else:
            raise AttributeError(_refusal(cls, name, "set"))


def _property_names(cls: type[HasDeclarations]) -> list[str]:
    """The properties that ``cls`` declares, or itself adds.

    A ``Set…`` that users write by hand makes none, since it may keep its value under that name.
    """
    names = [name for each in cls.declared(Declaration) for name in (each.name, each.alias) if name]
    if _is_ours(cls):
        names += [name[3:] for name in vars(cls) if re.match("[GS]et[A-Z]", name)]
        names += _PIPELINE_PROPERTIES
    return names


def _taking_properties(initialize: Callable[..., None]) -> Callable[..., None]:
    """An ``__init__`` that sets properties from the keywords which it has no use for itself."""
    signature = inspect.signature(initialize)
    if any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values()):
        return initialize  # it passes them on to its base class

    @functools.wraps(initialize)
    def with_properties(self: object, /, *arguments: object, **keywords: object) -> None:
        own = {name: keywords.pop(name) for name in signature.parameters if name in keywords}
        initialize(self, *arguments, **own)
        for name, value in keywords.items():
            if not _is_settable(type(self), name):
                raise TypeError(_refusal(type(self), name, "set"))
            setattr(self, name, value)

    return with_properties


def _is_ours(cls: type) -> bool:
    return cls.__module__.startswith("parablocks.")


def _is_own_method(frame: FrameType, algorithm: object) -> bool:
    """Whether ``frame`` is a call of one of the methods of ``algorithm``."""
    code = frame.f_code
    if not code.co_argcount or not hasattr(type(algorithm), code.co_name):
        return False
    return frame.f_locals.get(code.co_varnames[0]) is algorithm


def _is_settable(cls: type, name: str) -> bool:
    member = getattr(cls, name, None)
    return isinstance(member, Declaration) or hasattr(member, "__set__")


def _may_set(algorithm: object, name: str, value: object) -> bool:
    """Whether code outside the class may assign ``value`` to ``name``."""
    cls = type(algorithm)
    if _is_settable(cls, name) or name in vars(algorithm):
        return True
    if not hasattr(cls, name):
        return not _is_ours(cls) and _closest(name, _settable_names(cls), likeness=0.75) is None
    member = inspect.getattr_static(cls, name)
    if inspect.isfunction(member):
        return callable(value)  # ``f.SetK = 3`` is a slip
    return not isinstance(member, _ReadOnlyProperty)


def _settable_names(cls: type) -> list[str]:
    return [name for name in dir(cls) if isinstance(getattr(cls, name, None), _Property)]


def _closest(name: str, options: list[str], likeness: float) -> str | None:
    return next(iter(difflib.get_close_matches(snake_case(name), options, 1, likeness)), None)


def _refusal(cls: type, name: str, verb: str) -> str:
    """Says that there is no such property, and which there are."""
    names = _settable_names(cls)
    if verb == "read":
        names = [name for name in dir(cls) if name[0] != "_"]
    text = f"{cls.__name__} has no property '{name}' that can be {verb}."
    if closest := _closest(name, [other for other in names if other != name], likeness=0.6):
        return f"{text} Did you mean '{closest}'?"
    return f"{text} It has: {', '.join(_settable_names(cls))}."
