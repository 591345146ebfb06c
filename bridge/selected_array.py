"""The array that a filter works on."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from parablocks.base.types import Array
from parablocks.bridge import arrays
from parablocks.comm import Group, InputError


class SelectedArray(NamedTuple):
    """An array of the input. One without a name has the name ''. Text has 0 ``components``."""

    on_cells: bool
    name: str
    components: int

    def find(self, dataset: Any) -> Any:
        """The VTK array in ``dataset``, or ``None``."""
        data = dataset.GetCellData() if self.on_cells else dataset.GetPointData()
        array = arrays.by_name(data).get(self.name)
        rows = dataset.GetNumberOfCells() if self.on_cells else dataset.GetNumberOfPoints()
        if array is not None and array.GetNumberOfTuples() != rows:
            raise InputError(
                f"'{self.name}' has {array.GetNumberOfTuples()} values for {rows} "
                f"{'cells' if self.on_cells else 'points'}. The data is damaged."
            )
        return array

    def require_numbers(self, group: Group, values: Iterable[Array]) -> None:
        """Refuse if every row of all ranks' ``values`` is NaN. Collective."""
        if not group.any(any(map(has_number, values))):
            raise InputError(f"Every value of '{self.name}' is NaN. Choose another array.")


def has_number(values: Array) -> bool:
    if values.dtype.kind != "f":
        return bool(len(values))
    return any(not np.isnan(part).all() for part in (values[:1], values))
