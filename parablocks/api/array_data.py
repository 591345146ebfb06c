"""Bare arrays as the data of a function. Keywords say where their samples lie."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np

from parablocks.api import array_axes, given_arrays
from parablocks.api.given_arrays import GivenArray, for_kernels
from parablocks.api.gridded_data import DataKeywords, DataNeeds, GriddedData
from parablocks.api.shares import NOTHING, GridShare
from parablocks.base.types import Array, Flags
from parablocks.comm import BlockField, Box, Group, InputError, Piece
from parablocks.comm.adopted import first_hole
from parablocks.comm.box import Index
from parablocks.datamodel.axis_order import in_given_order, in_space
from parablocks.datamodel.components import vectors_among
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.grid import Grid
from parablocks.datamodel.partition import Partition
from parablocks.datamodel.values import EXACT_UP_TO, is_wide_integer


class ArrayData(GriddedData):
    """An array, or several by name. Making it is collective.

    Every rank gives the whole, works on a slab of it and gets whole results; or it gives a piece
    with an ``offset``, and gets the results for that piece.
    """

    def __init__(
        self, group: Group, data: object, keywords: DataKeywords, needs: DataNeeds
    ) -> None:
        sources = given_arrays.sources_in(data, needs)
        shapes = {name: tuple(source.shape) for name, source in sources.items()}
        axes = array_axes.axes_by_name(shapes, keywords, needs)
        self._group, self._on_cells = group, bool(keywords.on_cells)
        self._arrays = {name: GivenArray(source, axes[name]) for name, source in sources.items()}
        self._vectors = _joinable(self._arrays, needs)
        self._axes = max(axes.values(), key=len)
        self._is_masked = False  # whether the arrays that were last read are masked ones
        self._missing: Flags | None = None  # then their mask, with a row for each sample here

        first = next(iter(self._arrays.values()))
        self.times = array_axes.times_of(
            first.size("t") if "t" in first.axes else None, keywords.times
        )
        self._is_whole = keywords.offset is None
        if group.size > 1:
            self._require_agreement(sources)
        if keywords.offset is None:
            if min(map(min, shapes.values())) == 0:
                raise InputError(f"data has the shape {first.source.shape}, and so no values.")
            self._given = Box.of(first.shape)
            grid = array_axes.grid_of(first.shape, self._axes, keywords)
            self._share = GridShare.slab(group, grid)
        else:
            self._given = Box.of(first.shape, array_axes.offset_of(keywords.offset, self._axes))
            self._share = self._share_of_piece(keywords, needs)

    def arrays(self, step: int) -> list[SelectedArray]:
        sizes = {name: array.size("c") for name, array in self._arrays.items()}
        sizes |= {name: len(parts) for name, parts in self._vectors.items()}
        return [SelectedArray(self._on_cells, name, size) for name, size in sizes.items()]

    def partitions(self, step: int, names: Sequence[str]) -> list[Partition]:
        arrays = {name: self._read(name, step) for name in names}
        self._is_masked = self._group.any(any(map(np.ma.isMaskedArray, arrays.values())))
        self._missing = hidden = None
        if self._is_masked:
            masks = [_mask_of_samples(values) for values in arrays.values()]
            self._missing = reduce(np.logical_or, masks).ravel()
            arrays = {name: self._with_nan(values) for name, values in arrays.items()}
            if any(map(np.ma.is_masked, arrays.values())):
                hidden = self._missing
        arrays = {name: for_kernels(values) for name, values in arrays.items()}
        return self._share.partitions(arrays, self._on_cells, hidden=hidden)

    def in_kind(self, name: str, values: Array | None, on_cells: bool) -> Array:
        result = self._as_given(values, on_cells)
        if not self._is_masked or on_cells != self._on_cells:
            return in_given_order(result, self._axes)
        missing = self._as_given(self._missing, on_cells)
        if result.ndim > 3:
            missing = missing[..., None]
        own_mask = np.broadcast_to(missing, result.shape).copy()  # else it may be the user's
        return in_given_order(np.ma.MaskedArray(result, own_mask), self._axes)

    def offset(self, on_cells: bool) -> Index:
        start = dict(zip("zyx", self._given.start, strict=True))
        return tuple(start[letter] for letter in in_space(self._axes))

    def image_in_kind(self, name: str, values: Array, grid: Grid) -> Array:
        sizes = zip("zyx", grid.shape, strict=True)
        added = "".join(axis for axis, size in sizes if size > 1 and axis not in self._axes)
        image = np.ma.masked_invalid(values) if self._is_masked else values
        return in_given_order(image, added + self._axes)

    def _require_agreement(self, sources: Mapping[str, given_arrays.Sliceable]) -> None:
        """Refuse unless all ranks give the same whole, or all give pieces of one. Collective."""
        if not self._group.same(self._is_whole):
            raise InputError("offset is given on some ranks, and must be given on all or on none.")
        if self._is_whole:
            prints = {name: given_arrays.fingerprint(source) for name, source in sources.items()}
            if not self._group.same(prints):
                raise InputError(
                    "data differs between the ranks. Give every rank the whole; or if each has a "
                    "piece, say with offset= at which index of the whole that starts."
                )
        elif not self._group.same((self._axes, self.arrays(0), self.times)):
            raise InputError(
                "The ranks' pieces of data differ in their names, axes, components or times."
            )

    def _share_of_piece(self, keywords: DataKeywords, needs: DataNeeds) -> GridShare:
        """The share of a rank that gives its own piece. Collective."""
        own = [self._given] if self._given.size else []
        if (hull := self._group.fold(own, Box.__or__)) is None:
            raise InputError("data has no values on any rank.")
        whole = Box.of(hull.stop)
        if hole := first_hole(self._group, whole, own):
            raise InputError(
                f"No rank's piece has the samples from {hole.start} up to {hole.stop}, in z, y, x. "
                "offset must be the index in the whole at which this rank's array starts."
            )
        grid = array_axes.grid_of(whole.shape, self._axes, keywords)
        grown = self._given.grown((0, 0, 0), (1, 1, 1)) & Box.of(grid.shape) if own else NOTHING
        share = GridShare(self._group, grid, grown if self._on_cells else self._given)

        cells, all_cells = self._group.allreduce(share.held(True).size), share.whole(True).size
        if cells > all_cells:
            most = "must not overlap" if self._on_cells else "may share no more than a plane"
            raise InputError(
                f"The ranks' pieces {most}. Cut off any halo, and give as offset the index in the "
                "whole at which this rank's array starts."
            )
        if not needs.takes_cells:
            return share
        if cells < all_cells and self._group.allreduce(self._given.size) > whole.size:
            raise InputError(
                "By their offset, some of the ranks' pieces share a plane and others do not, so "
                "cells would be lost between them. Cut them all in one way."
            )
        share = share if cells == all_cells else GridShare(self._group, grid, grown)
        # A piece that is only a plane of its neighbour's has no cells, and would pass for flat.
        return share if share.held(True).size else GridShare(self._group, grid, NOTHING)

    def _read(self, name: str, step: int) -> Array:
        """An array, or a joined vector, over this rank's share. Collective."""
        if name in self._vectors:
            parts = [self._read(part, step) for part in self._vectors[name]]
            stack = np.ma.stack if any(map(np.ma.isMaskedArray, parts)) else np.stack
            return stack(parts, axis=3)
        array, held = self._arrays[name], self._share.held(self._on_cells)
        if self._is_whole:
            return array.read(step, held)
        values = array.read(step, Box.of(array.shape))
        if self._group.any(held.size > self._given.size):
            return self._with_planes_above(values, held)
        return values

    def _with_planes_above(self, values: Array, held: Box) -> Array:
        """A piece's ``values`` with those of its neighbours that ``held`` has too. Collective."""
        arrays = {"values": np.ma.getdata(values)}
        if is_masked := self._group.any(np.ma.isMaskedArray(values)):
            arrays["mask"] = np.ma.getmaskarray(values)
        field = BlockField.adopt(self._group, [Piece(self._given, arrays)])
        for piece in field.fetch([held] if held.size else []):
            arrays = dict(piece.cut(held).arrays)
        if is_masked:
            return np.ma.MaskedArray(arrays["values"], arrays["mask"])
        return arrays["values"]

    def _with_nan(self, values: Array) -> Array:
        """``values`` with NaN for the masked ones, unless a float would round them. Collective."""
        if not self._group.any(np.ma.is_masked(values)):
            return values
        if is_wide_integer(values.dtype):
            valid = np.ma.compressed(values)
            largest = max(int(valid.max(initial=0)), -int(valid.min(initial=0)))
            if self._group.any(largest > EXACT_UP_TO):
                return values
        floats = np.array(values, np.promote_types(values.dtype, np.float32), order="C")
        floats[np.ma.getmaskarray(values)] = np.nan
        return floats

    def _as_given(self, rows: Array | None, on_cells: bool) -> Array:
        """A result along z, y and x, over what this rank has given. Collective."""
        if self._is_whole:
            return self._share.gathered(rows, on_cells)
        box = self._given if on_cells == self._on_cells else self._share.held(on_cells)
        return self._share.cut(rows, on_cells, box)


def _joinable(arrays: Mapping[str, GivenArray], needs: DataNeeds) -> dict[str, list[str]]:
    """The components of the user's vector, or else of each that the names of ``arrays`` show."""
    scalars = [name for name, array in arrays.items() if array.size("c") == 1]
    if needs.vector:
        if not set(needs.vector) <= set(scalars):
            raise InputError(f"Vectors is {needs.vector}, which must all be scalars.")
        return {needs.name: list(needs.vector)}
    found = vectors_among(scalars) if len(scalars) > 1 else []
    return {name: components for name, components in found if name not in arrays}


def _mask_of_samples(values: Array) -> Flags:
    """The samples at which any component is masked."""
    mask = np.ma.getmaskarray(values)
    return np.asarray(mask.any(axis=3)) if mask.ndim > 3 else mask
