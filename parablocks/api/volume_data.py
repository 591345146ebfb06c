"""A volume on disk as the data of a function. Each rank reads its own block of what is needed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from parablocks.api import array_axes
from parablocks.api.given_arrays import for_kernels
from parablocks.api.gridded_data import DataKeywords, DataNeeds, GriddedData
from parablocks.api.read_keywords import in_keywords
from parablocks.api.shares import GridShare
from parablocks.base.types import Array, Flags
from parablocks.comm import Box, Group, InputError
from parablocks.comm.box import Index
from parablocks.datamodel.axis_order import in_given_order, in_space
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.index_space import POSITIONS
from parablocks.datamodel.partition import Partition
from parablocks.io import fill_values, missing
from parablocks.io.contents import StoredOrder
from parablocks.io.requests import BlockRequests
from parablocks.io.streaming import Feed
from parablocks.io.volume import Volume

_MOST_GRIDS = 8  # that are tried in search of an array


class VolumeData(GriddedData):
    """The ``steps`` of a ``volume``. A result is this rank's piece, as the file stores its arrays.

    No two ranks' pieces overlap. ``keywords`` must have been used to open the volume.
    """

    def __init__(
        self, group: Group, volume: Volume, keywords: DataKeywords, steps: range | None = None
    ) -> None:
        _require_used(keywords, volume)
        self._group, self._volume = group, volume
        self._steps = range(len(volume.times)) if steps is None else steps
        self.units, self.warnings = volume.units, list(map(in_keywords, volume.warnings))
        self.times = volume.times[self._steps.start : self._steps.stop] if volume.has_time else ()
        if keywords.times is not None:
            self.times = array_axes.times_of(len(self._steps), keywords.times)
            self.units = replace(volume.units, time="", calendar="")

        # What was last read: results are for that.
        self._step = self._steps[0]
        self._order = volume.stored_order(volume.names[0], self._step)
        self._share = self._share_of(volume.points_at(self._step))
        self._positions: tuple[str, Array] | None = None  # of a curvilinear grid, after their key
        self._judged: set[str] = set()  # the arrays that have been searched for fill values

    def arrays(self, step: int) -> list[SelectedArray]:
        sizes = self._volume.components_at(self._steps[step])
        return [SelectedArray(self._volume.on_cells, name, size) for name, size in sizes.items()]

    def partitions(self, step: int, names: Sequence[str]) -> list[Partition]:
        volume, step = self._volume, self._steps[step]
        self._step, self._share = step, self._share_of(volume.points_at(step))
        if names:
            self._order = volume.stored_order(names[0], step)
        needed = [*names, *volume.companions_of(names)]
        volume.settle_types(self._group, needed, step)
        box, requests = self._share.held(volume.on_cells), BlockRequests(self._group)
        arrays = {name: requests.take(volume, name, box, step) for name in needed}
        positions = self._positions_in(box, requests) if volume.is_curvilinear else None
        requests.read()

        arrays = {name: for_kernels(values) for name, values in arrays.items()}
        self._look_for_fill_values({name: arrays[name] for name in names})
        units = {name: volume.variable(name, step).units.units for name in needed}
        hidden = self._hidden(arrays, positions)
        return self._share.partitions(
            arrays, volume.on_cells, units=units, hidden=hidden, positions=positions
        )

    def streamed(self, step: int, name: str, scratch: Path) -> tuple[Feed, Grid] | None:
        """An array to go through in parts, and where its samples lie; or ``None`` if it cannot be.

        That is so for integers whose missing values cannot be NaN.
        """
        volume, step = self._volume, self._steps[step]
        if volume.is_curvilinear:
            raise InputError(
                "The grid is curvilinear, and an image or a rectilinear one is needed. To take it "
                "by its indices, write parablocks.read(data, index_space=True)."
            )
        volume.settle_types(self._group, [name], step)
        if volume.masked_integers([name], step):
            return None
        return Feed.of(volume, [name], step, scratch), volume.grid_at(step)

    def in_kind(self, name: str, values: Array | None, on_cells: bool) -> object:
        return as_stored(
            self._share.cut(values, on_cells, self._share.owned(on_cells)), self._order
        )

    def offset(self, on_cells: bool) -> Index:
        own, whole = self._share.owned(on_cells), self._share.whole(on_cells)
        start = {
            letter: end - stop if letter in self._order.descending else first
            for letter, first, stop, end in zip("zyx", own.start, own.stop, whole.stop, strict=True)
        }
        return tuple(start[letter] for letter in in_space(self._order.axes))

    def image_in_kind(self, name: str, values: Array, grid: Grid) -> object:
        return as_stored(values, self._order_of_image(grid))

    def _order_of_image(self, grid: Grid) -> StoredOrder:
        """That of the file; but an image does not follow the indices of a curvilinear grid."""
        order = StoredOrder("yx") if self._volume.is_curvilinear else self._order
        sizes = zip("zyx", grid.shape, strict=True)
        added = "".join(letter for letter, size in sizes if size > 1 and letter not in order.axes)
        return StoredOrder(added + order.axes, descending=order.descending)

    def _share_of(self, grid: Grid) -> GridShare:
        return GridShare.block(self._group, grid)

    def _positions_in(self, box: Box, requests: BlockRequests) -> Array:
        """The array that ``requests`` will fill, unless an earlier step has had the same."""
        key = self._volume.variable(POSITIONS, self._step).columns[0].stored.key
        if self._positions is None or self._positions[0] != key:
            self._positions = key, requests.post(self._volume, POSITIONS, box, self._step)
        return self._positions[1]

    def _hidden(self, arrays: dict[str, Array], positions: Array | None) -> Flags | None:
        """The samples that have no place, or are missing and cannot be NaN. Collective."""
        found = []
        if masked := self._volume.masked_integers(list(arrays), self._step):
            found.append(missing.without_values(arrays, masked))
        if positions is not None and self._group.any(np.isnan(positions[..., 0]).any()):
            found.append(np.isnan(positions[..., 0]))
        return np.logical_or.reduce(found) if found else None

    def _look_for_fill_values(self, arrays: dict[str, Array]) -> None:
        """Warn of those that are not declared, when an array is first read. Collective."""
        volume, on_cells = self._volume, self._volume.on_cells
        masked = volume.masked_integers(list(arrays), self._step)
        if names := sorted(arrays.keys() - self._judged - masked.keys()):
            self._judged.update(names)
            own, held = self._share.owned(on_cells), self._share.held(on_cells)
            parts = {name: arrays[name][own.within(held)] for name in names}
            found = fill_values.warnings_for_pieces(self._group, volume.shape, own, parts)
            self.warnings = [*self.warnings, *map(in_keywords, found)]


def as_stored(values: Array, order: StoredOrder) -> Array:
    """A view of ``values``, which are along a grid's z, y and x, in the ``order`` of a file."""
    descending = tuple(map("zyx".index, order.descending))
    return in_given_order(np.flip(values, descending), order.axes)


def fits(needs: DataNeeds, volume: Volume) -> bool:
    """Whether it has the array that is named, or else one with the right components."""
    sizes = volume.components_at(0)
    if needs.name:
        return needs.name in sizes
    return not needs.components or any(size in needs.components for size in sizes.values())


def volume_with(needs: DataNeeds, open_grid: Callable[[str], Volume]) -> Volume:
    """A file's usual grid; or if that has no array such as a function ``needs``, one that has.

    ``open_grid`` takes a grid's label or a variable on it, or nothing for the usual one.
    """

    def others() -> Iterator[Volume]:
        for choice in filter(None, (needs.name, *usual.grids[1:_MOST_GRIDS])):
            with suppress(InputError):
                yield open_grid(choice)

    usual = open_grid("")
    if len(usual.grids) < 2 or fits(needs, usual):
        return usual
    return next((other for other in others() if fits(needs, other)), usual)


def options_of(keywords: DataKeywords) -> dict[str, object]:
    """The ``ReadOptions`` for the keywords that are given."""
    for keyword in ("on_cells", "offset"):
        if getattr(keywords, keyword) not in (None, False):
            raise InputError(f"{keyword} is for NumPy arrays. Leave it out for this data.")
    options: dict[str, object] = {}
    if keywords.axes is not None:
        options["axes"] = str(keywords.axes)
    if keywords.spacing is not None:
        options["spacing"] = tuple(_stated("spacing", keywords.spacing, 1.0))
    if keywords.origin is not None:
        options["origin"] = tuple(_stated("origin", keywords.origin, 0.0))
    return options


def _stated(keyword: str, given: object, usual: float) -> list[float]:
    """A number for x, y and z. Two are for x and y."""
    is_pair = isinstance(given, Sequence | np.ndarray) and len(given) == 2
    return list(array_axes.along_xyz(keyword, given, "yx" if is_pair else "zyx", usual).tolist())


def _require_used(keywords: DataKeywords, volume: Volume) -> None:
    """Refuse a spacing or an origin that has given way to what the data states."""
    for keyword, given in options_of(keywords).items():
        if keyword == "axes":
            continue
        grid = volume.unsampled_grid
        is_used = np.isclose(getattr(grid, keyword), np.array(given), atol=0) | grid.flat
        if volume.is_curvilinear or not (grid.is_uniform and is_used.all()):
            raise InputError(
                f"{keyword} is for data that does not say where its samples lie, and this does. "
                "Leave it out, or give the values as a NumPy array."
            )
