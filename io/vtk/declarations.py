"""The kinds of parameter that only readers and writers have."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from vtkmodules.vtkCommonCore import vtkDataArraySelection

from parablocks.bridge.arrays import legible
from parablocks.bridge.pipeline.algorithm import Filter
from parablocks.operations.parameters import Declaration, Text, Texts


class FileToWrite(Text):
    """A path, which the GUI asks for in a dialog."""


class FilesToRead(Texts):
    """One path or a series of them. One alone is returned as it was given."""

    def methods(self) -> dict[str, Callable[..., object]]:
        def given(reader: Filter) -> object:
            names = self.stored(reader)
            return names if len(names) > 1 else next(iter(names), None)

        return super().methods() | {f"Get{self.name}": given}


@dataclass(eq=False)
class ArraySelection(Declaration):
    """Which of a file's arrays are read. An array is on until it is switched off."""

    where: str = "Point"

    def methods(self) -> dict[str, Callable[..., object]]:
        where, of = self.where, self.of
        return {
            f"Get{where}DataArraySelection": lambda reader: self._current(reader),
            f"GetNumberOf{where}Arrays": lambda r: self._current(r).GetNumberOfArrays(),
            f"Get{where}ArrayName": lambda r, number: self._current(r).GetArrayName(number),
            f"Get{where}ArrayStatus": lambda r, name: self._current(r).GetArraySetting(name),
            f"Set{where}ArrayStatus": lambda r, name, on: of(r).SetArraySetting(name, int(on)),
        }

    def in_words(self, filter_: Filter) -> str:
        selection = self._current(filter_)
        names = map(selection.GetArrayName, range(selection.GetNumberOfArrays()))
        off = sorted(repr(name) for name in names if not selection.GetArraySetting(name))
        return f"off for {', '.join(off)}" if off else "on for all arrays"

    def of(self, reader: Filter) -> vtkDataArraySelection:
        """The reader's ``vtkDataArraySelection``, a change to which is a change to the reader."""
        if (key := f"_{self.name}") not in vars(reader):
            setattr(reader, key, selection := vtkDataArraySelection())
            selection.SetUnknownArraySetting(1)
            _forward_changes(selection, reader)
        return vars(reader)[key]

    def offer(self, reader: Filter, names: Iterable[str]) -> None:
        """List ``names`` and no others, each as it was set."""
        selection = self.of(reader)
        settings = {name: selection.GetArraySetting(name) for name in map(legible, names)}
        selection.RemoveObservers("ModifiedEvent")
        selection.RemoveAllArrays()
        for name, is_on in settings.items():
            selection.AddArray(name, bool(is_on))
        _forward_changes(selection, reader)

    def chosen(self, reader: Filter, names: Iterable[str]) -> list[str]:
        return [name for name in names if self.of(reader).GetArraySetting(legible(name))]

    def _current(self, reader: Filter) -> vtkDataArraySelection:
        reader.offer_arrays()
        return self.of(reader)


def _forward_changes(selection: vtkDataArraySelection, reader: Filter) -> None:
    weak = weakref.ref(reader)  # an observer's strong reference would never be collected
    selection.AddObserver("ModifiedEvent", lambda *_: (alive := weak()) and alive.Modified())
