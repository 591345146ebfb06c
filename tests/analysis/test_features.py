import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage.segmentation import watershed

from parablocks.analysis import Grid
from parablocks.comm import InputError
from support import strategies
from support.features import REACH, components, found_in, spiral


@st.composite
def cases(draw):
    """Values from 0 to 1, a lower threshold, a connectivity, and which axes wrap."""
    random = np.random.default_rng(draw(strategies.random_seeds))
    shape = (*random.integers(1, 8, 2), random.choice([1, 2, 5, 63, 64, 65, 140]))
    values = random.random(shape).astype(draw(st.sampled_from(["f4", "f8"])))
    values = values.repeat(3, axis=2)[..., : shape[2]] if draw(st.booleans()) else values
    periodic = [bool(n > 1 and draw(st.booleans())) for n in shape]
    lower = draw(st.sampled_from([0.25, 0.5, 0.75, 0.875]))
    return values, lower, draw(st.sampled_from([6, 18, 26])), periodic


@settings(max_examples=150)
@given(cases(), st.sampled_from([1, 1, 6]), st.sampled_from([1, 3]))
def test_labels_are_scipys(case, blocks, least):
    values, lower, connectivity, periodic = case
    options = {"connectivity": connectivity, "periodic": periodic, "least_size": least}
    labels, table = found_in(values, lower, blocks=blocks, **options)
    expected = components(values >= lower, **options)
    assert (labels == expected).all()
    assert table.sizes.tolist() == np.bincount(expected[expected >= 0]).tolist()


def test_the_table_has_scipys_measures():
    values = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(11, 12, 70)), 1)
    grid = Grid.uniform((70, 12, 11), origin=(1, -2, 3), spacing=(0.5, 2, 3))
    labels, table = found_in(values, 0.1, 0.4, blocks=5, grid=grid)
    each, origin, spacing = np.arange(labels.max() + 1), np.array([1, -2, 3]), [0.5, 2, 3]
    centres = np.array(ndimage.center_of_mass(labels >= 0, labels, each))[:, ::-1]
    boxes = [[(s.start, s.stop - 1) for s in box[::-1]] for box in ndimage.find_objects(labels + 1)]
    assert len(each) > 9
    assert table.centroids == pytest.approx(origin + centres * spacing)
    assert (table.bounds.reshape(-1, 3, 2) == origin[:, None] + np.c_[spacing] * boxes).all()
    assert table.volumes == pytest.approx(3 * table.sizes)
    assert table.minima.tolist() == ndimage.minimum(values, labels, each).tolist()
    assert table.maxima.tolist() == ndimage.maximum(values, labels, each).tolist()
    exact = [3 * math.fsum(values[labels == n]) for n in each]
    assert table.integrals == pytest.approx(exact, rel=1e-15)


def test_a_feature_across_a_periodic_face_is_measured_in_one_piece():
    values = np.zeros((3, 3, 10))
    values[1, 1, [9, 0, 1, 2]] = 1
    _, table = found_in(values, 1, blocks=2, periodic=(False, False, True))
    assert table.centroids.tolist() == [[0.5, 1, 1]]
    assert table.bounds.tolist() == [[9, 12, 1, 1, 1, 1]]


def test_nan_is_in_no_feature_and_an_infinity_is_in_its_range():
    values = np.array([[[1, np.nan, 2, np.inf, -1e300, 1e20, 1e20, 0, 3]]])
    labels, table = found_in(values, 1)
    assert labels.ravel().tolist() == [0, -1, 1, 1, -1, 2, 2, -1, 3]
    assert table.integrals.tolist() == [1, np.inf, 2e20, 3]


@settings(max_examples=30)
@given(strategies.random_seeds, st.sampled_from([6, 18, 26]), st.sampled_from([1, 7]))
def test_growing_is_scikit_images_watershed(seed, connectivity, blocks):
    random = np.random.default_rng(seed)
    values = ndimage.gaussian_filter(random.normal(size=(7, 9, 12)), seed % 2)
    lower = np.quantile(values, 0.97)
    values[random.random(values.shape) < 0.2 * (seed % 3)] = np.nan
    labels, table = found_in(values, lower, blocks=blocks, connectivity=connectivity, grow=True)
    markers = components(values >= lower, connectivity) + 1
    flooded = watershed(np.nan_to_num(-values), markers, REACH[connectivity], mask=values == values)
    assert (labels == flooded - 1).all()
    assert table.sizes.tolist() == np.bincount(flooded.ravel())[1:].tolist()


def test_a_plateau_is_shared_out_by_distance_also_across_a_periodic_face():
    values = np.array([[[0, 5, 0, 0, 0, 0, 5, 0, 0, 0, 0, 0, 0]]], float)
    labels, _ = found_in(values, 5, blocks=3, periodic=(False, False, True), grow=True)
    assert labels.ravel().tolist()[:10] == [0, 0, 0, 0, 1, 1, 1, 1, 1, 1]
    assert labels.ravel().tolist()[11:] == [0, 0]


def as_bytes(comm, values, lower, options):
    labels, table = found_in(values, lower, comm=comm, **options)
    return labels.tobytes(), [column.tobytes() for column in table]


@pytest.mark.parametrize("grow", [False, True])
@pytest.mark.parametrize("periodic", [False, True])
def test_ranks_give_the_same_bits(ranks, size, periodic, grow):
    random = np.random.default_rng(2)
    values = random.integers(0, 6, (9, 10, 11)) + random.random((9, 10, 11)) * (not grow)
    options = {"periodic": periodic, "grow": grow, "least_size": 2, "connectivity": 6 + 12 * grow}
    labels, table = as_bytes(None, values, 5, options)
    shares = ranks.run(size, as_bytes, values, 5, options | {"blocks": 12})
    assert [share[0] for share in shares] == [labels] * size
    assert shares[0][1] == table


def test_a_spiral_through_every_block_is_one_feature(ranks, size):
    def work(comm):
        return found_in(np.float32(spiral()), 1, comm=comm, blocks=3 * size)

    labels, table = ranks.run(size, work)[0]
    assert (labels == spiral() - 1).all()
    assert table.sizes.tolist() == [spiral().sum()]


@pytest.mark.parametrize(
    ("options", "words"),
    [({"lower": np.nan}, "must be numbers"), ({"connectivity": 8}, "8 and must be 6, 18 or 26")],
)
def test_bad_settings_are_refused(options, words):
    with pytest.raises(InputError, match=words):
        found_in(np.zeros((2, 2, 2)), **options)
