"""Pathlines and streaklines through a flow that changes with time.

Each time step is asked for once, when the particles have come to it::

    def flow_at(step):
        field = read_field(layout, volume, ["velocity"], step=step)
        return GridFlow(field, volume.grid, "velocity")

    lines = pathlines(volume.times, flow_at, random_seeds(group, 1000, volume.grid), Timing(0, 9))
"""

from parablocks.analysis.pathlines.driver import pathlines, streaklines

__all__ = ["pathlines", "streaklines"]
