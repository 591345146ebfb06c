"""One grid cut into overlapping pieces, whose ghosts are out of date and marked in various ways."""

import itertools

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkPartitionedDataSet
from vtkmodules.vtkFiltersCore import vtkAppendFilter

from support import datasets
from support.datasets import add

SHAPE = (5, 9, 11)  # points along z, y and x
CUTS = ((0, 4), (0, 4, 8), (0, 3, 6, 10))
SPACING = np.array([0.1, 0.3, 0.7])
DUPLICATE, HIDDEN_POINT, HIDDEN_CELL = 1, 2, 32

# The mark of a ghost cell, that of a ghost point, and who owns the points between two pieces.
MARKINGS = {
    "cells": (DUPLICATE, 0, "both"),
    "cells and shared points": (DUPLICATE, DUPLICATE, "lower"),
    "points": (0, DUPLICATE, "both"),
    "points with one owner": (0, DUPLICATE, "upper"),
    "hidden cells": (HIDDEN_CELL, 0, "both"),
    "hidden points": (0, HIDDEN_POINT, "both"),
    "hidden cells and points": (HIDDEN_CELL, HIDDEN_POINT, "lower"),
}
KINDS = ("image", "rectilinear", "structured", "curvilinear", "unstructured")


def whole(kind, has_holes=False):
    """The data as one piece without ghosts."""
    everything = [(0, size - 1) for size in SHAPE]
    return _piece(kind, everything, everything, (0, 0, "both"), has_holes)


def pieces(kind, marking, comm=None, has_holes=False, beyond_edge=False):
    """This rank's share of six pieces. ``beyond_edge`` puts ghosts round the whole grid too."""
    found = []
    for number, own in enumerate(itertools.product(*map(itertools.pairwise, CUTS))):
        held = [(first - 2, last + 2) for first, last in own]
        if not beyond_edge:
            held = [np.clip(ends, 0, size - 1) for ends, size in zip(held, SHAPE, strict=True)]
        if comm is None or number % comm.size == comm.rank:
            found.append(_piece(kind, own, held, MARKINGS[marking], has_holes))
    return datasets.composite(found, vtkPartitionedDataSet)


def _piece(kind, own, held, marking, has_holes):
    data = _geometry(kind, held)
    cell_mark, point_mark, face_owner = marking
    for on_cells, mark in ((0, point_mark), (1, cell_mark)):
        ranges = [np.arange(first, last + 1 - on_cells) for first, last in held]
        k, j, i = indices = [a.ravel() for a in np.meshgrid(*ranges, indexing="ij")]
        is_ghost = np.zeros(len(k), bool)
        for along, (first, last), size in zip(indices, own, SHAPE, strict=True):
            if on_cells or (face_owner == "upper" and last < size - 1):
                last -= 1
            elif face_owner == "lower" and first > 0:
                first += 1
            is_ghost |= (along < first) | (along > last)

        attributes, prefix = data.GetAttributes(on_cells), "cell " * on_cells
        scalar = np.sin(1.3 * i + 0.4 * k) + np.cos(1.7 * j + 0.3 * i * k)
        vector = np.c_[1 + 0.2 * np.sin(j), 1.5 * np.cos(0.9 * i), np.sin(i + j + 0.0)]
        add(attributes, prefix + "f", np.where(is_ghost, 1.9, scalar))
        add(attributes, prefix + "v", np.where(is_ghost[:, None], -7.0, vector))
        add(attributes, "id", np.where(is_ghost, -1, (k * 100 + j) * 100 + i))
        marks = is_ghost * mark
        if on_cells and has_holes:  # they lie across the cuts, and enclose some points
            marks |= HIDDEN_CELL * ((k >= 2) & (k < 4) & (abs(j - 4) <= 1) & (abs(i - 5) <= 1))
        if marks.any():
            add(attributes, "vtkGhostType", marks.astype(np.uint8))
    return data


def _geometry(kind, held):
    (first_k, last_k), (first_j, last_j), (first_i, last_i) = held
    start = np.array([first_i, first_j, first_k])
    sizes = np.array([last_i, last_j, last_k]) + 1 - start
    if kind == "image":
        return datasets.image(sizes, origin=(0, 0, 0), spacing=SPACING, start=start)
    if kind == "image with its own origin":
        return datasets.image(sizes, origin=start * SPACING, spacing=SPACING)
    indices = [first + np.arange(size) for first, size in zip(start, sizes, strict=True)]
    ticks = [(n + n**2 / 50) * step for n, step in zip(indices, SPACING, strict=True)]
    grid = datasets.rectilinear(*ticks)
    if kind == "rectilinear":
        return grid
    if kind == "structured":
        return datasets.structured(grid)
    bent = datasets.structured(grid, lambda p: p + 0.03 * p[:, [1, 2, 0]] ** 2)
    if kind == "curvilinear":
        return bent
    append = vtkAppendFilter()
    append.AddInputData(bent)
    append.Update()
    return append.GetOutput()
