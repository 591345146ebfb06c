"""The seeds that a function is given."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np

from parablocks.api.needing_vtk import needing_vtk
from parablocks.api.point_data import is_vtk, positions_in
from parablocks.base.types import Communicator
from parablocks.comm import Group, InputError
from parablocks.io.point_tables import TABLE_ENDINGS, read_points
from parablocks.operations.inputs import GivenSeeds
from parablocks.operations.seeding import seeds_at


def seeds_in(group: Group, seeds: Any, comm: Communicator | None) -> GivenSeeds:
    """This rank's share of the ``seeds`` that a function has been given. Collective."""
    is_file = isinstance(seeds, str | os.PathLike)
    if is_vtk(seeds) or (is_file and Path(seeds).suffix.lower() not in TABLE_ENDINGS):
        with needing_vtk("Files other than tables in text need VTK."):
            from parablocks.api.vtk_data import seeds_in_vtk

        return seeds_in_vtk(group, seeds, comm)
    rows, axes = read_points(Path(seeds)) if is_file else positions_in(seeds, "seeds")
    if len(bad := np.flatnonzero(~np.isfinite(rows).all(axis=1))):
        raise InputError(f"seeds has {rows[bad[0]]} at index {bad[0]}. Remove it.")
    return seeds_at(group, rows, axes)
