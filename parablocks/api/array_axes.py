"""What the axes of bare arrays are, and the grid and the times that keywords give them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from parablocks.api.gridded_data import DataKeywords, DataNeeds
from parablocks.base.types import Floats
from parablocks.comm import InputError
from parablocks.comm.box import Index
from parablocks.datamodel.axis_order import in_space
from parablocks.datamodel.components import vectors_among
from parablocks.datamodel.grid import Grid

MOST_COMPONENTS = 9  # those of a tensor
_SMALLEST_PLANE = 8  # samples along each axis


def axes_by_name(
    shapes: Mapping[str, Index], keywords: DataKeywords, needs: DataNeeds
) -> dict[str, str]:
    """The axes of each of some arrays. They have the same, but that some may have components."""
    fewest = min(map(len, shapes.values()))
    if keywords.axes is None:
        axes = _settled_axes(shapes, keywords, needs)
    else:
        axes = _checked_axes(keywords.axes, list(shapes.values()))
    plain = axes.replace("c", "")
    by_count = {len(plain): plain, len(plain) + 1: axes if "c" in axes else plain + "c"}

    first = next(name for name, shape in shapes.items() if len(shape) == fewest)
    found, sizes = {}, set()
    for name in (first, *shapes):
        found[name] = by_count.get(len(shapes[name]), "")
        pairs = zip(found[name], shapes[name], strict=False)
        sizes.add(tuple(size for letter, size in pairs if letter != "c"))
        if len(sizes) > 1:
            raise InputError(
                f"In data, '{first}' has the shape {shapes[first]} and '{name}' {shapes[name]}. "
                "All arrays must have one shape, but for an axis of components."
            )
    return found


def _checked_axes(axes: object, shapes: Sequence[Index]) -> str:
    letters = axes.lower() if isinstance(axes, str) else ""
    is_known = set(letters) <= set("tzyxc") and len(set(letters)) == len(letters)
    if not (is_known and in_space(letters) and len(letters) in map(len, shapes)):
        raise InputError(
            f"axes is {axes!r}, and must have a letter for each axis of the shape {shapes[0]}, "
            "slowest first: t for time, z, y and x for space, and c for components."
        )
    return letters


def _settled_axes(shapes: Mapping[str, Index], keywords: DataKeywords, needs: DataNeeds) -> str:
    """The one reading of the array with the fewest axes that the function and keywords allow."""
    shape = min(shapes.values(), key=len)
    vector_size = len(needs.vector) or _vector_size(shapes)
    if vector_size:  # then this array is a scalar
        endings = [""]
    else:
        endings = [ending for ending in ("", "c") if _may_end_in(ending, shape, needs)]
    if keywords.times is not None or (needs.has_time and not needs.may_be_steady):
        starts = ["t"]
    else:
        starts = ["", "t"] if needs.has_time else [""]
    readings = [
        start + space + ending
        for start in starts
        for ending in endings
        for space in (("yx", "zyx") if ending else ("x", "yx", "zyx"))
        if len(start + space + ending) == len(shape)
    ]
    if not readings:
        raise _no_reading(shape, needs, starts == ["t"])

    # The keywords may count the axes of space. So may a flow, which has a component along each.
    given = map(_finite, (keywords.offset, keywords.spacing, keywords.origin))
    counts = [numbers.size for numbers in given if numbers is not None]
    if needs.takes_only_vectors:
        counts.append(vector_size or shape[-1])
    for count in counts:
        readings = [each for each in readings if len(in_space(each)) == count > 1] or readings
    # A volume of scalars is what a user means, unless it is as thin as a plane of vectors.
    if "zyx" in readings and not shape[-1] <= 3 < _SMALLEST_PLANE <= min(shape[:-1]):
        return "zyx"
    if len(readings) > 1:
        choices = " or ".join(f"axes='{each}'" for each in readings)
        raise InputError(
            f"An array of the shape {shape} can be read in more than one way. Give {choices}, "
            "where t is time and c the components."
        )
    return readings[0]


def _vector_size(shapes: Mapping[str, Index]) -> int:
    """The number of components of a vector that several arrays show; 0 if they show none."""
    shortest, longest = min(shapes.values(), key=len), max(shapes.values(), key=len)
    if len(longest) > len(shortest):
        return longest[-1]
    joined = vectors_among(list(shapes)) if len(shapes) > 1 else []
    return len(joined[0].components) if joined else 0


def _may_end_in(ending: str, shape: Index, needs: DataNeeds) -> bool:
    """Whether the function can take an array of ``shape`` as scalars, or with "c" as vectors."""
    if not ending:
        return not needs.takes_only_vectors
    return shape[-1] > 1 and shape[-1] in (needs.components or range(MOST_COMPONENTS + 1))


def _no_reading(shape: Index, needs: DataNeeds, has_time: bool) -> InputError:
    sizes = " or ".join(str(size) for size in needs.components if size > 1)
    start = "nt, " if has_time else ""
    end = f", {sizes}" if needs.takes_only_vectors else ""
    return InputError(
        f"data has the shape {shape}, and needs ({start}ny, nx{end}) or ({start}nz, ny, nx{end}). "
        "If its axes are others, name them with axes=, slowest first: t for time, z, y and x for "
        "space, and c for components."
    )


def grid_of(shape: Index, axes: str, keywords: DataKeywords) -> Grid:
    """The points of an array whose samples have this ``shape`` along z, y and x."""
    if keywords.on_cells:
        shape = tuple(size + 1 if size > 1 else size for size in shape)
    spacing = along_xyz("spacing", keywords.spacing, axes, 1.0)
    if not spacing.all():
        raise InputError(f"spacing is {keywords.spacing!r}, and must not be 0.")
    return Grid.for_shape(shape, along_xyz("origin", keywords.origin, axes, 0.0), spacing)


def along_xyz(keyword: str, given: object, axes: str, usual: float) -> Floats:
    """Three numbers, of a keyword that has three, or one for each axis, or one for all."""
    found = np.full(3, usual)
    if given is None:
        return found
    numbers, present = _finite(given), sorted(map("xyz".index, in_space(axes)))
    if numbers is None or numbers.shape not in ((), (3,), (len(present),)):
        letters = ", ".join("xyz"[axis] for axis in present)
        raise InputError(
            f"{keyword} is {given!r}, and must be a finite number, or one for each of {letters}."
        )
    found[range(3) if numbers.size == 3 else present] = numbers
    return found


def times_of(count: int | None, given: object) -> tuple[float, ...]:
    """The times of ``count`` steps, which is ``None`` if the arrays have no axis of time."""
    if given is None:
        return tuple(map(float, range(count or 0)))
    if count is None:
        raise InputError("times is given, but axes has no t for the steps that they belong to.")
    times = _finite(given)
    if times is None or times.shape != (count,) or (np.diff(times) <= 0).any():
        raise InputError(
            f"times must be {count} finite numbers that ascend, one for each step of the data. "
            "For dates, give the data as an xarray object."
        )
    return tuple(times.tolist())


def offset_of(given: object, axes: str) -> Index:
    """The z, y and x of a piece's first sample."""
    letters, indices = in_space(axes), _finite(given)
    if indices is None or indices.size != len(letters) or (indices % 1 + (indices < 0)).any():
        raise InputError(
            f"offset is {given!r}, and must be an index from 0 for each of {', '.join(letters)}."
        )
    by_letter = dict(zip(letters, indices.ravel().tolist(), strict=True))
    return tuple(int(by_letter.get(letter, 0)) for letter in "zyx")


def _finite(given: object) -> Floats | None:
    """``given`` as an array, or ``None`` unless it is all finite numbers."""
    try:
        numbers = np.asarray(given)
    except ValueError:  # its rows differ in length
        return None
    if numbers.dtype.kind not in "iuf" or not np.isfinite(numbers).all():
        return None
    return numbers.astype(float)
