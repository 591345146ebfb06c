"""BlockMorseSmale beside TTK 0.9.9 and cripser: 128³ float32, smooth and noisy; and 512³ alone."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy

from measure import Measurement, apart, in_turns, measure, once, world
from report import Row, require_agreement
from workloads import image, noisy, smooth, updated

SIZE, LARGE = 128, 512
FIELDS = {"smooth": smooth, "noisy": noisy}
TTK_PYTHON = Path(__file__).parents[1] / "build/ttk/bin/python"


def headline() -> Iterator[Row]:
    alone, split, peer = _at_ten_percent(turns=1)
    yield Row(
        f"Persistence pairs and Morse-Smale complex, noisy {SIZE}³", 1, alone, "cripser", peer
    )
    if has_ttk():
        mine = apart(ours, "smooth", 0)
        peer = apart(ttk, "smooth", False, 1, python=TTK_PYTHON)
        require_agreement(mine.summary["points"] == peer.summary, mine, peer)
        yield Row(f"Morse-Smale complex, smooth {SIZE}³", 1, mine, "TTK", peer)
    yield _on_two_ranks(f"noisy {SIZE}³, 10%", alone, split)


def rows() -> Iterator[Row]:
    yield from _beside_ttk()
    small, split, peer = _at_ten_percent(turns=3)
    yield Row("Morse-Smale, noisy, 10%", 1, small, "cripser", peer)
    yield _on_two_ranks("noisy, 10%", small, split)
    for name in FIELDS:
        runs = (partial(apart, ours, name, 0, ranks=ranks) for ranks in (1, 2))
        yield _on_two_ranks(name, *in_turns(*runs))

    alone, split = (apart(large, ranks=ranks) for ranks in (1, 2))
    times = (LARGE // SIZE) ** 3
    scaled = small._replace(seconds=times * small.seconds, megabytes=times * small.megabytes)
    yield Row(
        f"Morse-Smale, noisy {LARGE}³, 10%", 1, alone, f"{times} times ours on {SIZE}³", scaled
    )
    yield _on_two_ranks(f"noisy {LARGE}³, 10%", alone, split)


def table() -> Iterator[dict[str, str]]:
    """The cost with the default properties on the worst inputs, which are all noise."""
    for size in (64, 104, 160):
        noise, mask = (apart(on_noise, size, is_mask) for is_mask in (False, True))
        yield {"Points": f"{size}³", "Noise": _cost(noise), "A random mask": _cost(mask)}


def _cost(run: Measurement) -> str:
    return f"{run.seconds:.2g} s, {run.megabytes:,.0f} MB"


def on_noise(size: int, is_mask: bool) -> Any:
    def field(size: int) -> Any:
        values = np.random.default_rng(0).random((size,) * 3, np.float32)
        return values.round() if is_mask else values

    return once(_work(field, size, 0.01, False))[0]


def has_ttk() -> bool:
    if not TTK_PYTHON.exists():
        print(f"TTK is left out: there is no {TTK_PYTHON}.", file=sys.stderr)
    return TTK_PYTHON.exists()


def _at_ten_percent(turns: int) -> tuple[Measurement, Measurement, Measurement]:
    """Ours on one rank and on two, and cripser, which finds only the pairs."""
    alone, split, peer = in_turns(
        partial(apart, ours, "noisy", 0.1),
        partial(apart, ours, "noisy", 0.1, ranks=2),
        partial(apart, cripser, 0.1),
        turns=turns,
    )
    require_agreement(np.allclose(alone.summary["pairs"], peer.summary, 1e-12), alone, peer)
    return alone, split, peer


def _beside_ttk() -> Iterator[Row]:
    if not has_ttk():
        return
    for name, connectors in (("smooth", True), ("noisy", False)):
        for cores in (1, 2):
            mine, peer = in_turns(
                partial(apart, ours, name, 0, connectors, threads=cores),
                partial(apart, ttk, name, connectors, cores, threads=cores, python=TTK_PYTHON),
                turns=2,
            )
            # A triangulation has other critical points, but the same lowest one and the same sum.
            require_agreement(mine.summary["points"] == peer.summary, mine, peer)
            workload = f"{name}, connectors" if connectors else name
            yield Row(f"Morse-Smale, {workload}", cores, mine, "TTK", peer)


def _on_two_ranks(workload: str, alone: Any, split: Any) -> Row:
    require_agreement(split.summary == alone.summary, split, alone)
    return Row(f"Morse-Smale, {workload}, two ranks", 2, split, "ours on one rank", alone)


def ours(name: str, threshold: float, connectors: bool = False) -> Any:
    return measure(_work(FIELDS[name], SIZE, threshold, connectors), _summary, world())


def large() -> Any:
    measurement, finished = once(_work(noisy, LARGE, 0.1, False), world())
    return measurement._replace(summary=_summary(finished))


def ttk(name: str, connectors: bool, threads: int) -> Any:
    vars(np)["bool"] = bool  # its VTK is older than its NumPy
    from topologytoolkit import ttkMorseSmaleComplex

    data = image(FIELDS[name](SIZE))
    rules = {"DebugLevel": 0, "UseAllCores": False, "ThreadNumber": threads}
    rules |= {"ComputeSaddleConnectors": connectors}
    return measure(lambda: updated(ttkMorseSmaleComplex(), data, **rules), _points)


def cripser(threshold: float) -> Any:
    from cripser import computePH

    field = noisy(SIZE).astype(float)

    def summary(pairs: Any) -> list[float]:
        lifetimes = pairs[:, 2] - pairs[:, 1]
        return _lifetimes(lifetimes[lifetimes > threshold * np.ptp(field)])

    return measure(lambda: computePH(field, maxdim=2), summary)


def _work(field: Any, size: int, threshold: float, connectors: bool) -> Any:
    from parablocks.filters.parallel import BlockMorseSmale

    rules = {"PersistenceThreshold": threshold, "ComputeSaddleConnectors": connectors}
    rules |= {"Communicator": world()}
    updated(BlockMorseSmale(), image(noisy(16), comm=world()), **rules)
    data = image(field(size), comm=world())
    return lambda: updated(BlockMorseSmale(), data, **rules)


def _summary(finished: Any) -> dict[str, list[float]]:
    if finished.GetLastError():
        sys.exit(1)
    lifetimes = vtk_to_numpy(finished.GetOutputDataObject(4).GetColumnByName("Persistence"))
    return {"points": _points(finished), "pairs": _lifetimes(lifetimes)}


def _points(finished: Any) -> list[float]:
    """The Euler characteristic, and the lowest critical value."""
    data = finished.GetOutputDataObject(0).GetPointData()
    dimensions, values = (vtk_to_numpy(data.GetArray(name)) for name in ("CellDimension", "f"))
    return [int((1 - 2 * (dimensions.astype(int) % 2)).sum()), float(values.min(initial=np.inf))]


def _lifetimes(lifetimes: Any) -> list[float]:
    return [len(lifetimes), float(lifetimes[lifetimes < 1e300].sum())]
