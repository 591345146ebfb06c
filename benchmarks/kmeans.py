"""BlockKMeans beside scikit-learn: 20 iterations from the same centres."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy

from measure import apart, in_turns, measure, world
from parablocks.filters.parallel import BlockKMeans
from report import Row, require_agreement
from workloads import cloud, updated

ITERATIONS = 20
SHAPES = (10**6, 3, 8), (10**6, 16, 64)  # rows, columns and clusters


def rows() -> Iterator[Row]:
    for shape in SHAPES:
        yield _race(shape, cores=1)
        yield (race := _race(shape, cores=2))
        yield race._replace(
            workload=f"{race.workload}, two ranks", ours=apart(ours, *shape, ranks=2)
        )


def headline() -> Iterator[Row]:
    yield _race(SHAPES[-1], cores=1)


def _race(shape: tuple[int, int, int], cores: int) -> Row:
    runs = (partial(apart, who, *shape, threads=cores) for who in (ours, scikit))
    mine, peer = in_turns(*runs, turns=2)
    require_agreement(np.allclose(mine.summary, peer.summary), mine, peer)
    name = "K-means, {:,} rows of {}, K = {}".format(*shape)
    return Row(name, cores, mine, "scikit-learn", peer)


def _rows(count: int, dimension: int) -> Any:
    """Twelve normal clouds that overlap."""
    random = np.random.default_rng(0)
    centres = random.uniform(-3, 3, (12, dimension))
    return centres[random.integers(12, size=count)] + random.normal(size=(count, dimension))


def ours(count: int, dimension: int, k: int) -> Any:
    def centres(data: Any) -> Any:
        rule = {"K": k, "InitialCenters": values[:k], "MaxNumIterations": ITERATIONS}
        found = updated(
            BlockKMeans(), data, Variables=["f"], Tolerance=0, Communicator=world(), **rule
        )
        return vtk_to_numpy(found.GetOutput(1).GetColumnByName("f"))

    values = _rows(count, dimension)
    centres(cloud(np.zeros((999, 3)), values[:999], world()))
    data = cloud(np.zeros((count, 3)), values, world())
    return measure(lambda: centres(data), np.ndarray.tolist, world())


def scikit(count: int, dimension: int, k: int) -> Any:
    from sklearn.cluster import KMeans

    values = _rows(count, dimension)
    model = KMeans(k, init=values[:k], n_init=1, max_iter=ITERATIONS, tol=0)
    return measure(lambda: model.fit(values).cluster_centers_, np.ndarray.tolist)
