"""``parablocks tune``: times every factorisation of the ranks, and prints the best.

mpiexec -n 12 python -m mpi4py tune.py SIDE
"""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator

import numpy as np
from mpi4py import MPI

from parablocks import stopping
from parablocks.base.types import Communicator, Floats
from parablocks.comm import Group, Schedule
from parablocks.render.compositor import Image, composite_in

_TURNS = 7

# The colours of a rank's image, and either its depths or the order of the ranks.
_Layer = tuple[Image, Image | None, range | None]


def main(comm: Communicator | None, side: int) -> None:
    with Group(comm) as group:
        scenes = [
            _scene(group, side, radius, blends) for radius in (0.2, 2) for blends in (False, True)
        ]
        times = {radices: np.full(len(scenes), np.inf) for radices in factorisations(group.size)}
        for _ in range(_TURNS):  # in turns, so that a slow spell of the machine hits all alike
            for radices, best in times.items():
                np.minimum(best, [_seconds(group, scene, radices) for scene in scenes], out=best)
    if group.rank == 0:
        _print(times, group.size, side)


def factorisations(number: int) -> Iterator[tuple[int, ...]]:
    """Every ordered list of radices whose product is ``number``."""
    if number == 1:
        yield ()
    for first in (n for n in range(2, number + 1) if number % n == 0):
        yield from ((first, *rest) for rest in factorisations(number // first))


def _scene(group: Group, side: int, radius: float, blends: bool) -> _Layer:
    """A disc for each rank, on a ring."""
    y, x = np.ogrid[0 : 1 : side * 1j, 0 : 1 : side * 1j]
    centre = 0.5 + 0.5j + 0.2 * np.exp(2j * np.pi * group.rank / group.size)
    distance = np.hypot(x - centre.real, y - centre.imag) / radius
    color = np.array([40, 80, 20, 128], np.uint8) * (distance < 1)[..., None]
    if blends:
        return color, None, range(group.size)
    return color, np.minimum(distance, 1, dtype=np.float32), None


def _seconds(group: Group, scene: _Layer, radices: tuple[int, ...]) -> float:
    group.allreduce(0)
    start = time.perf_counter()
    composite_in(group, *scene, radices)
    return group.allreduce(time.perf_counter() - start, max)


def _print(times: dict[tuple[int, ...], Floats], ranks: int, side: int) -> None:
    names = {radices: ",".join(map(str, radices)) or "1" for radices in times}
    width = max(len("Radices"), *map(len, names.values()))
    columns = ("Sparse depth", "Sparse blend", "Dense depth", "Dense blend")
    print(f"Milliseconds for {side} x {side} pixels on {ranks} ranks:")
    print("Radices".ljust(width), *(column.rjust(13) for column in columns))
    ranked = sorted(times, key=lambda radices: times[radices].sum())
    for radices in ranked:
        print(names[radices].ljust(width), *(f"{1000 * time:13.2f}" for time in times[radices]))
    print(f"The best is -k {names[ranked[0]]}. The default is {names[Schedule([ranks]).radices]}.")


if __name__ == "__main__":
    with stopping.on_signals():
        main(MPI.COMM_WORLD, int(sys.argv[1]))
