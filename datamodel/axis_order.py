"""Views between an array's own order of axes and that of a grid: z, y, x, and any components.

Axes are written as letters, slowest first: z, y and x for space, c for components, t for time, and
others for axes along which one index is chosen.
"""

from __future__ import annotations

from parablocks.base.types import Array


def in_space(axes: str) -> str:
    """Those of ``axes`` that are z, y or x."""
    return "".join(letter for letter in axes if letter in "zyx")


def of_one_step(axes: str) -> str:
    """Those of ``axes`` that are in space, or are the components."""
    return "".join(letter for letter in axes if letter in "zyxc")


def in_grid_order(values: Array, axes: str) -> Array:
    """``values`` along z, y, x, and the components if there are several.

    Those of their ``axes`` that are none of these must have the length 1.
    """
    own = of_one_step(axes)
    values = values[tuple(slice(None) if letter in own else 0 for letter in axes)]
    values = values.transpose([own.index(letter) for letter in "zyxc" if letter in own])
    values = values[tuple(slice(None) if letter in own else None for letter in "zyx")]
    return values[..., 0] if values.shape[3:] == (1,) else values


def axes_of_result(values: Array, axes: str) -> str:
    """The axes for ``values``, in the grid's order, that come of one step of data with ``axes``.

    They may have components where the data has none, or lack them.
    """
    if values.ndim == 3:
        return in_space(axes)
    return of_one_step(axes if "c" in axes else axes + "c")


def in_given_order(values: Array, axes: str) -> Array:
    """``values``, which are in the grid's order, along the ``axes_of_result``."""
    wanted = axes_of_result(values, axes)
    present = [letter for letter in "zyxc" if letter in wanted]
    values = values.reshape([values.shape["zyxc".index(letter)] for letter in present])
    return values.transpose([present.index(letter) for letter in wanted])
