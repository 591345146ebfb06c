"""BlockKMeans beside scikit-learn and ParaView's engine: 20 iterations from the same centres."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkTable

from measure import apart, in_turns, measure, world
from parablocks.filters.parallel import BlockKMeans
from report import Row, require_agreement
from workloads import cloud, updated

ITERATIONS = 20


def rows() -> Iterator[Row]:
    for shape in ((10**6, 3, 8), (10**6, 16, 64)):
        name = "k-means, {:,} × {}, K = {}".format(*shape)  # noqa: RUF001
        for cores in (1, 2):
            mine, peer = in_turns(
                *(partial(apart, w, *shape, threads=cores) for w in (ours, scikit))
            )
            require_agreement(np.allclose(mine.summary, peer.summary), mine, peer)
            yield Row(name, cores, mine, "scikit-learn", peer)
        yield Row(f"{name}, two ranks", 2, apart(ours, *shape, ranks=2), "scikit-learn", peer)
    mine, peer = (apart(who, 10**6, 3, 8) for who in (ours, vtk))
    require_agreement(np.allclose(mine.summary, peer.summary), mine, peer)
    yield Row("k-means, 1,000,000 × 3, K = 8", 1, mine, "vtkKMeansStatistics", peer)  # noqa: RUF001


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


def vtk(count: int, dimension: int, k: int) -> Any:
    """What ParaView's K Means runs, but in the optimised build, and without labelling the rows."""
    from vtkmodules.vtkFiltersStatistics import vtkKMeansStatistics

    def table(columns: dict[str, Any]) -> Any:
        made = vtkTable()
        for name, column in columns.items():
            array = numpy_to_vtk(np.ascontiguousarray(column), True, 12 if name == "K" else None)
            array.SetName(name)
            made.AddColumn(array)
        return made

    def centres() -> Any:
        model = vtkKMeansStatistics()
        model.SetInputData(0, data)
        model.SetInputData(1, start)
        for name in columns:
            model.SetColumnStatus(name, 1)
        model.RequestSelectedColumns()
        model.SetMaxNumIterations(ITERATIONS)
        model.SetTolerance(0)
        model.Update()
        found = model.GetOutputDataObject(1).GetTable(0, 0)
        return np.transpose([vtk_to_numpy(found.GetColumnByName(name)) for name in columns])

    columns = dict(zip("xyz", _rows(count, dimension).T, strict=True))
    data, start = (
        table(columns),
        table({"K": np.full(k, k)} | {n: c[:k] for n, c in columns.items()}),
    )
    return measure(centres, np.ndarray.tolist)
