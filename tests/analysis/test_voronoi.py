import collections
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree

from parablocks.analysis.voronoi import voronoi
from parablocks.comm import Group, InputError
from support import strategies
from support.tessellations import in_order, qhull_volumes

BOX = (0, 0, 0), (1, 1, 1)


def lattice(n):
    return (np.array(list(np.ndindex(n, n, n))) + 0.5) / n


def clustered(count, seed=0):
    random = np.random.default_rng(seed)
    points = random.normal(0, 1, (count, 3)) * np.c_[random.choice([0.003, 0.02, 0.4], count)]
    return (points + np.c_[random.choice([0.1, 0.97], count)]) % 1


def on_a_sphere(count):
    ways = np.random.default_rng(0).normal(size=(count, 3))
    return 0.5 + 0.3 * ways / np.linalg.norm(ways, axis=1)[:, None]


CLOUDS = {
    "random": lambda: np.random.default_rng(0).random((400, 3)),
    "clustered": lambda: clustered(400),
    "lattice": lambda: lattice(5),
    "plane": lambda: np.random.default_rng(0).random((90, 3)) * [1, 0, 1] + [0, 0.3, 0],
    "line": lambda: np.outer(np.random.default_rng(0).random(30), [1, 0.5, 0.7]),
    "sphere": lambda: on_a_sphere(120),
    "two": lambda: np.array([[0.2, 0.3, 0.4], [0.7, 0.3, 0.4]]),
    "one": lambda: np.array([[0.2, 0.3, 0.4]]),
}


def halo(count):
    """The radii span six powers of ten."""
    points = (on_a_sphere(count) - 0.5) * np.random.default_rng(1).lognormal(0, 2, (count, 1))
    return 0.5 + 0.49 * points / np.abs(points).max()


def on_a_surface(count, height):
    x, y = np.random.default_rng(0).random((2, count))
    return np.column_stack([x, y, height(x, y)])


LARGE_CLOUDS = {
    "halo": lambda: halo(4000),
    "sphere": lambda: on_a_sphere(2000),
    "sphere in float32": lambda: on_a_sphere(2000).astype(np.float32),
    "sphere and centre": lambda: np.vstack([on_a_sphere(1500), [0.5] * 3]),
    "tilted plane": lambda: on_a_surface(1500, lambda x, y: 0.3 * x + 0.6 * y),
    "saddle": lambda: on_a_surface(1500, lambda x, y: x * y),
    "clump at a face": lambda: np.vstack(
        [lattice(4), lattice(21) * [1e-3, 1e-2, 1e-2] + [0, 0.4, 0.4]]
    ),
}


def faces_of(shapes, cell):
    starts = shapes.face_starts[shapes.first_faces[cell] : shapes.first_faces[cell + 1] + 1]
    return [shapes.face_points[a:b].tolist() for a, b in itertools.pairwise(starts)]


def assert_closed(found):
    """Each edge is gone along once in each direction, and the faces enclose the volume."""
    for cell, (site, volume) in enumerate(zip(found.sites, found.volumes, strict=True)):
        faces = faces_of(found.polyhedra, cell)
        edges = collections.Counter(e for f in faces for e in itertools.pairwise(f + f[:1]))
        assert set(edges.values()) == {1}
        assert set(edges) == {edge[::-1] for edge in edges}
        assert {a for a, _ in edges} == set(range(*found.polyhedra.first_points[cell : cell + 2]))
        fans = [(f[0], *edge) for f in faces for edge in itertools.pairwise(f[1:])]
        cones = np.linalg.det(found.polyhedra.points[np.array(fans)] - site)
        assert cones.sum() / 6 == pytest.approx(volume, rel=1e-6)


@pytest.mark.parametrize("periodic", [(False,) * 3, (True,) * 3, (True, False, False)])
@pytest.mark.parametrize("cloud", CLOUDS)
def test_cells_are_qhulls_and_fill_the_box(cloud, periodic):
    points = in_order(CLOUDS[cloud]()[:200])
    found = voronoi(Group(), points[::-1], *BOX, periodic=periodic, blocks_per_rank=3)
    assert (found.sites == points).all()
    assert found.volumes == pytest.approx(qhull_volumes(points, periodic=periodic), rel=1e-7)
    assert found.volumes.sum() == pytest.approx(1, rel=1e-12)
    assert_closed(found)


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize("cloud", LARGE_CLOUDS)
def test_no_point_is_nearer_to_a_corner_than_its_site(cloud, periodic):
    points = LARGE_CLOUDS[cloud]()
    found = voronoi(Group(), points, *BOX, periodic=periodic)
    assert found.volumes.sum() == pytest.approx(1, rel=1e-10)
    owners = np.arange(len(points)).repeat(np.diff(found.polyhedra.first_points))[::23]
    corners = found.polyhedra.points[::23]
    nearest, _ = KDTree(points, boxsize=1 if periodic else None).query(corners)
    own = np.linalg.norm(corners - found.sites[owners], axis=1)
    assert nearest == pytest.approx(own, rel=1e-9, abs=1e-14)


def test_the_centre_of_a_sphere_has_a_face_for_each_point():
    found = voronoi(Group(), LARGE_CLOUDS["sphere and centre"](), *BOX)
    assert np.diff(found.polyhedra.first_faces).max() == 1500


@settings(max_examples=25)
@given(strategies.random_seeds, st.sampled_from([0, 1e-15, 1e-12, 1e-10, 1e-7]), st.booleans())
def test_parts_of_a_shaken_lattice_fill_any_box(seed, shake, periodic):
    random = np.random.default_rng(seed)
    low, sides = random.normal(0, 99, 3), random.choice([1, 1, 30], 3) * 10.0 ** (seed % 9 - 3)
    points = random.integers(0, 6, (60, 3)) / 5 + random.normal(0, shake, (60, 3))
    found = voronoi(Group(), low + points.clip(0, 1) * sides, low, low + sides, periodic=periodic)
    assert found.counts.sum() == 60
    assert (found.volumes > 0).all()
    assert found.volumes.sum() == pytest.approx((low + sides - low).prod(), rel=1e-8)


def test_points_that_differ_by_rounding_share_a_cell():
    random = np.random.default_rng(0)
    points = in_order(random.random((200, 3)))
    found = voronoi(Group(), points.repeat(4, axis=0) + random.normal(0, 1e-16, (800, 3)), *BOX)
    assert set(found.counts) == {4}
    assert found.volumes == pytest.approx(qhull_volumes(points), rel=1e-7)


@pytest.mark.parametrize("side", [1e-99, 1e99])
def test_the_smallest_and_the_largest_boxes_have_the_same_cells(side):
    points = in_order(CLOUDS["sphere"]())
    found = voronoi(Group(), points * side, (0, 0, 0), (side,) * 3)
    assert found.volumes / side**3 == pytest.approx(qhull_volumes(points), rel=1e-7)


def test_a_lattice_has_cubes():
    shapes = voronoi(Group(), lattice(4), *BOX, periodic=True).polyhedra
    assert set(np.diff(shapes.first_points)) == {8}
    assert set(np.diff(shapes.first_faces)) == {6}


def test_points_in_one_place_share_a_cell_and_those_outside_have_none():
    points = np.full((6, 3), 0.5)
    points[:, 0] = 0.75, 0.25, np.nan, 0.75, 1.5, -0.0
    found = voronoi(Group(), points, *BOX, payloads=[np.arange(6)])
    assert found.volumes.tolist() == [0.125, 0.375, 0.5]
    assert (found.counts.tolist(), found.payloads[0].tolist()) == ([1, 1, 2], [5, 1, 0])
    assert found.left_out == 2
    wrapped = voronoi(Group(), points, *BOX, periodic=True)
    assert (wrapped.sites[:, 0].tolist(), wrapped.left_out) == ([0, 0.25, 0.5, 0.75], 1)


def test_only_cells_of_the_least_volume_are_kept():
    points = in_order(clustered(300))
    found, volumes = voronoi(Group(), points, *BOX, least_volume=0.01), qhull_volumes(points)
    assert 0 < len(found.sites) < 100
    assert (found.sites == points[volumes >= 0.01]).all()
    assert_closed(found)


def cells_on(comm, points, periodic):
    """All points start on the last rank."""
    with Group(comm) as group:
        own = points[: None if group.rank == group.size - 1 else 0]
        found = voronoi(group, own, *BOX, periodic=periodic)
    corners = np.split(found.polyhedra.points, found.polyhedra.first_points[1:])
    rows = zip(found.sites, found.volumes, corners, strict=False)
    return {site.tobytes(): (volume, own.tobytes()) for site, volume, own in rows}


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize("cloud", LARGE_CLOUDS)
def test_ranks_give_the_same_bits_where_halos_are_too_thin(ranks, size, cloud, periodic):
    points = LARGE_CLOUDS[cloud]()
    shares = ranks.run(size, cells_on, points, periodic)
    assert dict(collections.ChainMap(*shares)) == cells_on(None, points, periodic)


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize("cloud", CLOUDS)
def test_ranks_give_the_same_bits(ranks, size, cloud, periodic):
    shares = ranks.run(size, cells_on, CLOUDS[cloud](), periodic)
    whole = cells_on(None, CLOUDS[cloud](), periodic)
    assert sum(map(len, shares)) == len(whole)
    assert dict(collections.ChainMap(*shares)) == whole
    if cloud == "clustered":
        assert max(map(len, shares)) < 1.1 * len(whole) / size


@pytest.mark.parametrize(
    ("points", "high", "words"),
    [
        (np.zeros((4, 3)), (1, 0, 1), "has no volume"),
        (np.zeros((4, 3)), (1, 1e200, 1), "Scale the points"),
        (np.zeros((4, 2)), (1, 1, 1), "rows of 3"),
        (np.full((4, 3), 2), (1, 1, 1), "None of the 4 points lies in the box"),
    ],
)
def test_what_cannot_be_tessellated_is_refused(points, high, words):
    with pytest.raises(InputError, match=words):
        voronoi(Group(), points, (0, 0, 0), high)
