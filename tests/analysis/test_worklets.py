import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parablocks.analysis import set_threads
from parablocks.analysis.threshold import Bits, GridCells, MeshCells, Rule, compact, select
from parablocks.comm import InputError
from parablocks.worklets.threads import for_each
from support.strategies import random_seeds

lengths = st.sampled_from([0, 1, 63, 64, 65, 128, 1000, 300_000])
shares = st.sampled_from([0, 0.015, 0.5, 0.95, 1])


@pytest.fixture(autouse=True)
def three_threads():
    set_threads(3)
    yield
    set_threads(None)


@given(lengths, shares, random_seeds, st.sampled_from(["u1", "i2", "f4", "f8", "3f4", "9f8", "U3"]))
def test_compaction_is_boolean_indexing(length, share, seed, kind):
    keep = np.random.default_rng(seed).random(length) < share
    rows = np.zeros(length, kind)
    rows.T[...] = np.arange(length) % 251
    bits = Bits.of(keep)
    assert np.array_equal(compact(bits, rows), rows[keep])
    assert np.array_equal(bits.mask(), keep)
    assert (bits.count, (~bits).count) == (keep.sum(), (~keep).sum())


@given(st.tuples(st.integers(2, 5), st.integers(2, 40), st.integers(2, 140)), shares, random_seeds)
def test_grid_cells_keep_and_connect_as_slicing_does(shape, share, seed):
    passes = np.random.default_rng(seed).random(shape) < share ** (1 / 8)
    windows = np.lib.stride_tricks.sliding_window_view
    corners = windows(np.arange(passes.size).reshape(shape), (2, 2, 2)).reshape(-1, 8)
    cells = GridCells(shape)
    for rule, reduction in (("all", np.all), ("any", np.any)):
        expected = corners[reduction(passes.ravel()[corners], axis=1)]
        kept = select(cells, passes, Rule(1, 1, rule))
        points = cells.corners_of(kept)
        assert np.array_equal(np.flatnonzero(points.mask()), np.unique(expected))
        assert np.array_equal(np.unique(expected)[cells.connect(kept, points)], expected)


@pytest.mark.parametrize("kind", ["f4", "u1", "i2", "i4", "f8"])
@pytest.mark.parametrize(
    "bounds", [(0.1, 0.3), (1e-60, 1e60), (-np.inf, 1.9999999999), (1e60, np.inf)]
)
def test_values_meet_their_bounds_as_doubles(kind, bounds):
    near = np.float32([0, 0.1, 0.3, 2, 3.4e38, np.inf, np.nan] if kind[0] == "f" else [0, 1, 2])
    with np.errstate(over="ignore"):
        near = np.concatenate([np.nextafter(near, np.float32(-1)), near, near * (1 + 2**-23)])
    values = np.resize(near, 150).astype(kind)
    expected = (values.astype(float) >= bounds[0]) & (values.astype(float) <= bounds[1])
    assert np.array_equal(Bits.between(values, *bounds).mask(), expected)


def test_a_grid_large_enough_for_every_thread_gives_the_same_cells():
    values = np.random.default_rng(0).random((130, 130, 130), np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(values <= 0.9, (2, 2, 2))
    kept = select(GridCells(values.shape), values, Rule(upper=float(np.float32(0.9))))
    assert np.array_equal(kept.mask(), windows.all(axis=(3, 4, 5)).ravel())


def test_a_mesh_that_names_a_missing_point_is_refused():
    with pytest.raises(InputError, match="Cell 1 refers to a point"):
        MeshCells(np.array([0, 2, 4]), np.array([0, 1, 1, 3]), 3)


def test_map_covers_its_range_once_on_several_threads():
    visits, together = np.zeros(3000, int), threading.Barrier(3, timeout=60)
    met = set()

    def visit(begin, end):
        if end and threading.get_ident() not in met:
            met.add(threading.get_ident())
            together.wait()
        visits[begin:end] += 1

    for_each(visit, len(visits), grain=10)
    assert (visits == 1).all()
    assert len(met) == 3
