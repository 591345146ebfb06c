"""The fields of a dataset: named arrays with a row for each point, or for each cell."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from parablocks.base.types import Array, DType
from parablocks.comm import Group, InputError
from parablocks.datamodel.values import is_wide_integer


@dataclass(frozen=True)
class Field:
    """An array of one partition.

    Attributes:
        rows: The number of its rows. If that is not the number of points or cells, it is damaged.
        load: Gives the values. It is called only if they are used, since it may have to copy them.
        units: As the data states them, or empty.
        is_identifier: Whether the values are ids, which mean nothing between two points.
        is_corrected: Whether some ghosts have other values than the source gave them.
    """

    rows: int
    load: Callable[[], Array]
    units: str = ""
    is_identifier: bool = False
    is_corrected: bool = False

    @cached_property
    def values(self) -> Array:
        """A row for each point or cell: a number, a vector or a string."""
        return self.load()


class SelectedArray(NamedTuple):
    """The field that a filter works on. An unnamed one is '', and text has 0 ``components``."""

    on_cells: bool
    name: str
    components: int

    def require_rows(self, rows: int, needed: int) -> None:
        """Refuse an array that has not as many ``rows`` as there are points or cells."""
        if rows != needed:
            kind = "cells" if self.on_cells else "points"
            raise InputError(
                f"'{self.name}' has {rows} values for {needed} {kind}. The data is damaged."
            )

    def require_numbers(self, group: Group, values: Iterable[Array]) -> None:
        """Refuse if every row of all ranks' ``values`` is NaN. Collective."""
        if not group.any(any(map(has_number, values))):
            raise InputError(f"Every value of '{self.name}' is NaN. Choose another array.")


def has_number(values: Array) -> bool:
    """Whether any of ``values`` is not NaN. The first row usually settles it."""
    if values.dtype.kind != "f":
        return bool(len(values))
    return any(not np.isnan(part).all() for part in (values[:1], values))


class FieldType(NamedTuple):
    """What a field is in all partitions. Where their units differ, those are joined by "or"."""

    dtype: DType
    row_shape: tuple[int, ...]
    units: str
    may_round: bool = False  # whether ``dtype`` is too narrow for some 64-bit integers


FieldTypes = dict[str, FieldType]


def common_fields(
    group: Group, partitions: Sequence[Mapping[str, Field]]
) -> tuple[list[dict[str, Array]], FieldTypes]:
    """The values and the types of the fields that all ranks' partitions have alike. Collective."""
    here = [
        {name: FieldType(f.values.dtype, f.values.shape[1:], f.units) for name, f in own.items()}
        for own in partitions
    ]
    types = group.fold(here, _shared) or {}
    values: list[dict[str, Array]] = [{} for _ in partitions]
    for name, field_type in types.items():
        columns = [own[name].values for own in partitions]
        if field_type.may_round:
            types[name] = field_type._replace(dtype=_exact_type(group, name, columns))
        for own_values, column in zip(values, columns, strict=True):
            own_values[name] = column.astype(types[name].dtype, copy=False)
    return values, types


def _shared(ones: FieldTypes, others: FieldTypes) -> FieldTypes:
    """The fields that two partitions have alike."""
    both = {name: _joined(one, others[name]) for name, one in ones.items() if name in others}
    return {name: field_type for name, field_type in both.items() if field_type}


def _joined(one: FieldType, other: FieldType) -> FieldType | None:
    """The type that holds two partitions' fields of one name; ``None`` if they are not alike."""
    if one.row_shape != other.row_shape or (one.dtype.kind == "U") != (other.dtype.kind == "U"):
        return None
    wider = np.promote_types(one.dtype, other.dtype)
    has_wide_integers = is_wide_integer(one.dtype) or is_wide_integer(other.dtype)
    may_round = one.may_round or other.may_round or (has_wide_integers and wider.kind == "f")
    units = one.units
    if units != other.units:  # a flow in such units is refused, with both in the message
        units = " or ".join(sorted({*units.split(" or "), *other.units.split(" or ")} - {""}))
    return FieldType(wider, one.row_shape, units, may_round)


def _exact_type(group: Group, name: str, columns: list[Array]) -> DType:
    """A type for all ranks' ``columns``, of which only some are 64-bit integers. Collective."""
    for dtype in map(np.dtype, (np.float64, np.int64, np.uint64)):
        if group.all(all(_fits(column, dtype) for column in columns)):
            return dtype
    raise InputError(
        f"'{name}' has 64-bit integers in one part of the input and another type in another, and "
        "no type holds all their values exactly. Give the array one type in all parts."
    )


def _fits(values: Array, dtype: DType) -> bool:
    if values.dtype == dtype or (values.dtype.kind == dtype.kind == "f"):
        return True
    with np.errstate(invalid="ignore"):
        converted = values.astype(dtype)
        comes_back = converted.astype(values.dtype) == values
    return bool((comes_back & ((converted < 0) == (values < 0))).all())
