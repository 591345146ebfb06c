import dataclasses
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

from parablocks import perf
from parablocks.analysis.kmeans import kmeans
from parablocks.comm import Group, InputError
from support import strategies


def blobs(count, dimension, k, seed=0, spread=1.0):
    random = np.random.default_rng(seed)
    centres = random.uniform(-10, 10, (k, dimension))
    return centres[np.arange(count) % k] + random.normal(0, spread, (count, dimension))


def lloyd(rows, start, iterations):
    return KMeans(len(start), init=start, n_init=1, max_iter=iterations, tol=0).fit(rows)


@settings(max_examples=25)
@given(strategies.random_seeds, st.integers(1, 9), st.integers(1, 7), st.sampled_from([1, 4, 300]))
def test_iterations_are_scikit_learns(seed, dimension, k, iterations):
    rows = blobs(701, dimension, 4, seed, spread=3) + 1000
    found = kmeans(Group(), rows, k, start=rows[:k], iterations=iterations)
    expected = lloyd(rows, rows[:k], iterations)
    assert found.labels.tolist() == expected.labels_.tolist()
    assert found.centres == pytest.approx(expected.cluster_centers_, rel=1e-12)
    assert found.sizes.tolist() == np.bincount(expected.labels_).tolist()
    assert found.inertias.sum() == pytest.approx(expected.inertia_, rel=1e-9)


def test_standardising_is_scikit_learns():
    rows = np.c_[blobs(500, 3, 4, spread=4) * [1e-6, 1, 1e9], np.full(500, 7)]
    scaler = StandardScaler().fit(rows)
    expected = lloyd(scaler.transform(rows), scaler.transform(rows[:4]), 300)
    found = kmeans(Group(), rows, 4, start=rows[:4], iterations=300, standardise=True)
    assert found.labels.tolist() == expected.labels_.tolist()
    assert found.centres == pytest.approx(scaler.inverse_transform(expected.cluster_centers_))
    assert found.inertias.sum() == pytest.approx(expected.inertia_)


@pytest.mark.parametrize("seed", range(6))
def test_seeded_centres_find_every_blob_however_small(seed):
    rows, truth = blobs(6000, 4, 12, spread=0.05), np.arange(6000) % 12
    kept = (truth > 2) | (np.arange(6000) < 120)
    found = kmeans(Group(), rows[kept], 12, seed=seed)
    assert len(set(zip(found.labels, truth[kept], strict=True))) == len(set(found.labels)) == 12


def test_the_seed_decides_the_start():
    rows = np.random.default_rng(0).random((300, 2))
    starts = [kmeans(Group(), rows, 5, seed=s, iterations=0).centres.tobytes() for s in (1, 1, 2)]
    assert starts[0] == starts[1] != starts[2]


def clustered(comm, rows, options):
    """The last rank is empty, and the others have their rows in no order."""
    size = max(comm.size - 1, 1) if comm else 1
    own = np.random.default_rng(size).permutation(len(rows))[comm.rank if comm else 0 :: size]
    own = own[:0] if comm and comm.rank == size else own
    with Group(comm) as group:
        labels, *rest = dataclasses.astuple(kmeans(group, rows[own], 6, **options))
    return dict(zip(own, labels, strict=True)), [np.array(each).tobytes() for each in rest]


@pytest.mark.parametrize("options", [{}, {"standardise": True, "tolerance": 0.02, "seed": 3}])
def test_ranks_give_the_same_bits(ranks, size, options):
    rows = blobs(3000, 3, 4, spread=3)
    rows[::9], rows[5, 1], rows[6, 0] = rows[1], np.nan, np.inf
    labels, rest = clustered(None, rows, options)
    shares = ranks.run(size, clustered, rows, options)
    assert {row: label for share, _ in shares for row, label in share.items()} == labels
    assert [share[1] for share in shares] == [rest] * size
    assert [row for row in sorted(labels) if labels[row] < 0] == [5, 6]


def test_an_iteration_has_one_reduction(ranks):
    def work(comm):
        rows, sent = np.random.default_rng(comm.rank).random((900, 2)), []
        for iterations in (2, 5):
            with Group(comm) as group:
                before = perf.snapshot()
                assert kmeans(group, rows, 9, iterations=iterations).iterations == iterations
                sent.append((perf.snapshot() - before).counters["messages sent"])
        return sent[1] - sent[0]

    assert ranks.run(2, work) == [3, 3]


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_values_of_any_size_are_clustered(scale):
    found = kmeans(Group(), np.c_[[1, 2, 8, 9]] * scale, 2)
    assert sorted(found.centres.ravel() / scale) == pytest.approx([1.5, 8.5])


def four_bands(fill):
    """Four rows of ``fill``, and then rows round 0, 10, 20 and 30 in turn."""
    rows = np.c_[np.arange(4000) % 4 * 10 + np.random.default_rng(0).normal(size=4000)]
    rows[:4] = fill
    return rows


@pytest.mark.parametrize("standardise", [False, True])
@pytest.mark.parametrize("fill", [1e20, -1e37, 1e300])
def test_a_fill_value_gets_a_cluster_of_its_own(standardise, fill):
    rows = four_bands(fill)
    found = kmeans(Group(), rows, 5, standardise=standardise)
    expected = sorted([fill, *(rows[4 + n :: 4].mean() for n in range(4))])
    assert sorted(found.centres.ravel()) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("fill", [100, 1e20, -1e37, 1e200])
def test_a_centre_is_the_exact_mean_whatever_the_other_clusters_hold(fill):
    rows = four_bands(fill)
    found = kmeans(Group(), rows, 5, start=[0, 10, 20, 30, fill])
    for n in range(4):
        own = rows[4 + n :: 4, 0]
        assert found.centres[n, 0] == float(sum(map(Fraction, own)) / len(own))
        assert found.inertias[n] == math.fsum((own - found.centres[n, 0]) ** 2)
    assert (found.centres[4, 0], found.inertias[4]) == (fill, 0)


def test_values_whose_squares_no_float_can_compare_are_refused():
    rows = four_bands(np.finfo(float).max)
    rows[4:] *= 1e-9
    with pytest.raises(InputError, match=r"values of about 2e\+308.*make them NaN"):
        kmeans(Group(), rows, 5)


@pytest.mark.parametrize("first", [np.int64(2**62), np.int64(-(2**62)), np.uint64(2**64 - 200)])
def test_long_integers_are_not_rounded_together(first):
    rows = first + np.array([[0], [1], [2], [20], [21], [22]], first.dtype)
    found = kmeans(Group(), rows, 2)
    assert (found.labels == found.labels[0]).tolist() == [True] * 3 + [False] * 3
    assert found.inertias.tolist() == [2, 2]


def test_the_nearest_start_wins_however_far_all_are():
    assert kmeans(Group(), np.c_[[0, 1, 2]], 2, start=[9e9, 8e9]).sizes.tolist() == [0, 3]


def test_a_cluster_without_rows_keeps_its_centre():
    found = kmeans(Group(), np.c_[[0, 1, 2]], 2, start=[0, 50])
    assert (found.centres.tolist(), found.sizes.tolist()) == ([[1], [50]], [3, 0])


@pytest.mark.parametrize(
    ("rows", "options", "words"),
    [
        ([1, 2, np.nan], {}, "2 rows without NaN, too few for 3 clusters"),
        ([1, 1, 2, 2, 2], {}, "2 distinct rows, too few for 3 clusters"),
        ([1, 2, 3], {"start": [1, 2]}, "need 3 finite numbers"),
        (["a", "b", "c"], {}, "table of numbers"),
    ],
)
def test_what_cannot_be_clustered_is_refused(rows, options, words):
    with pytest.raises(InputError, match=words):
        kmeans(Group(), np.c_[rows], 3, **options)
