import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parablocks.comm import InputError
from parablocks.render import composite, last_frame
from support import strategies
from support.images import SHAPES, blended, layer, nearest

KINDS = [(dtype, blends) for dtype in ("u1", "f4") for blends in (False, True)]


def check(ranks, count, size, shape, kind, k, seed=0):
    order = np.random.default_rng(seed).permutation(count)

    def body(comm):
        color, depth = layer(seed, comm.rank, size, shape, *kind)
        before = color.copy()
        image = composite(comm, color, depth, order if depth is None else None, k)
        assert np.array_equal(color, before)
        return image, last_frame().radices

    (image, radices), *others = ranks.run(count, body)
    assert all(nothing is None for nothing, _ in others)
    assert image.dtype == kind[0]
    layers = [layer(seed, rank, size, shape, *kind) for rank in range(count)]
    if kind[1]:
        slack = min(count - 1, 3) if kind[0] == "u1" else 1e-6  # a merge rounds colour and alpha
        np.testing.assert_allclose(image, blended([layers[n][0] for n in order]), 0, slack)
    else:
        assert np.array_equal(image, nearest(layers))
    return radices


@pytest.mark.parametrize("count", range(1, 13))
def test_every_factorisation_gives_numpys_picture(ranks, count):
    for seed, radices in enumerate(strategies.every_list_of_radices(count)):
        for kind in KINDS:
            assert check(ranks, count, (37, 150), "mixed", kind, radices, seed) == tuple(radices)


def test_the_default_radices_give_numpys_picture(ranks, size):
    for kind in KINDS:
        check(ranks, size, (37, 150), "mixed", kind, None)


@given(
    st.integers(1, 7),
    st.tuples(st.integers(1, 40), st.sampled_from([1, 2, 31, 32, 33, 64, 97, 300])),
    st.sampled_from([*SHAPES, "mixed"]),
    st.sampled_from(KINDS),
    st.sampled_from([None, 2, 3, 100]),
    strategies.random_seeds,
)
def test_any_image_and_any_target_radix_give_numpys_picture(
    ranks, count, size, shape, kind, k, seed
):
    check(ranks, count, size, shape, kind, k, seed)


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (0, 5), (5, 0)])
@pytest.mark.parametrize("shape", ["empty", "full"])
def test_there_may_be_fewer_pixels_than_ranks(ranks, size, shape):
    for kind in KINDS:
        check(ranks, 12, size, shape, kind, [4, 3])


@pytest.mark.parametrize("shape", ["full", "mixed", "nearly full"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_large_image_goes_through_in_bands(ranks, shape, kind):
    check(ranks, 4, (600, 701), shape, kind, 2, seed=3)


@pytest.mark.parametrize("shape", ["full", "mixed"])
@pytest.mark.parametrize("kind", KINDS)
def test_parts_that_reach_rank_0_through_others_give_the_same_picture(ranks, shape, kind):
    def body(comm):
        color, depth = layer(0, comm.rank, (600, 701), shape, *kind)
        order = range(comm.size) if depth is None else None
        direct = composite(comm, color, depth, order)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("parablocks.comm.swap._FAN_IN", 3)
            return np.array_equal(composite(comm, color, depth, order), direct)

    assert all(ranks.run(11, body))


def test_empty_pixels_are_not_sent_and_a_corner_is_shared_evenly(ranks):
    def body(comm):
        sent = []
        for shape in ("full", "corner"):
            composite(comm, *layer(0, comm.rank, (800, 800), shape, "u1", False), k=[2, 2])
            frame = last_frame()
            assert 0 < sum(part.seconds for part in (*frame.rounds, frame.gather)) < frame.seconds
            sent.append([part.bytes_sent for part in (*frame.rounds, frame.gather)])
        return sent

    full, corner = np.swapaxes(ranks.run(4, body), 0, 1) / 800**2
    expected = np.array([[4, 2, 0]] + [[4, 2, 1]] * 3)  # bytes for each pixel of the image
    assert full == pytest.approx(expected, rel=0.01)
    assert corner == pytest.approx(0.05 * expected, rel=0.2)  # the runs count too


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shapes", [("full", "corner"), ("corner", "corner"), ("mixed", "empty")])
def test_of_two_ranks_the_first_sends_no_pixels_if_the_second_has_few(ranks, shapes, kind):
    layers = [layer(1, rank, (600, 701), shape, *kind) for rank, shape in enumerate(shapes)]

    def body(comm, order):
        color, depth = layer(1, comm.rank, (600, 701), shapes[comm.rank], *kind)
        image = composite(comm, color, depth, order if depth is None else None)
        return image, last_frame().rounds[0].bytes_sent

    for order in ([0, 1], [1, 0]):
        (image, sent), _ = ranks.run(2, body, order)
        assert sent == 0
        if kind[1]:
            slack = 1 if kind[0] == "u1" else 1e-6
            np.testing.assert_allclose(image, blended([layers[n][0] for n in order]), 0, slack)
        else:
            assert np.array_equal(image, nearest(layers))


def test_a_picture_that_is_kept_is_never_overwritten_and_one_that_is_not_is_reused():
    def picture(value):
        return composite(None, np.full((300, 300, 4), value, np.uint8), order=[0])

    kept = [picture(value)[5:7] for value in range(20)]
    assert [set(rows.flat) for rows in kept] == [{value} for value in range(20)]
    del kept
    assert len({picture(value).ctypes.data for value in range(20)}) == 1


def test_views_read_only_arrays_and_odd_depths_are_taken_as_they_are(ranks):
    def body(comm):
        color = np.broadcast_to(np.uint8(comm.rank + 1), (1, 5, 4))
        depth = np.float32([[np.nan, 0.5, np.inf, -3, np.nan], [0.9, np.nan, 0.2, -4, 7]])
        return composite(comm, color, np.asfortranarray(depth)[comm.rank :][:1])

    assert ranks.run(2, body)[0][0, :, 0].tolist() == [2, 1, 2, 2, 1]


def test_bytes_that_are_not_premultiplied_stop_at_white(ranks):
    def body(comm):
        return composite(comm, np.uint8([[[250, 0, 200, 0]]]), order=[1, 0])

    assert ranks.run(2, body)[0].tolist() == [[[255, 0, 255, 0]]]


GOOD = {"color": np.zeros((4, 5, 4), np.uint8), "order": [0, 1, 2, 3]}


@pytest.mark.parametrize(
    ("odd", "words"),
    [
        (
            {"color": np.zeros((5, 4, 4), np.uint8)},
            "size: rank 0 has (4, 5), and rank 3 has (5, 4)",
        ),
        (
            {"color": np.zeros((4, 5, 4), np.float32)},
            "type: rank 0 has uint8, and rank 3 has float32",
        ),
        ({"order": [1, 0, 2, 3]}, "order: rank 0 has (0, 1, 2, 3), and rank 3 has (1, 0, 2, 3)"),
        ({"order": None, "depth": np.ones((4, 5), np.float32)}, "rank 3 has depths instead"),
        ({"k": 2}, "radices: rank 0 has (4,), and rank 3 has (2, 2)"),
        ({"k": [2]}, "must multiply to the number of ranks, 4"),
        ({"order": [0, 1, 2, 2]}, "each rank from 0 to 3 once"),
        ({"order": "0123"}, "each rank from 0 to 3 once"),
        ({"order": None}, "either depth"),
        ({"order": None, "depth": np.ones((4, 4), np.float32)}, "must be float32 of shape (4, 5)"),
        ({"color": np.zeros((4, 5, 3), np.uint8)}, "of shape (height, width, 4)"),
        ({"color": np.zeros((4, 5, 4))}, "The colours are float64"),
    ],
)
def test_a_rank_that_disagrees_is_one_error_on_all(ranks, odd, words):
    errors = ranks.errors(4, lambda comm: composite(comm, **GOOD | (odd if comm.rank == 3 else {})))
    [(kind, message)] = {(type(error), str(error)) for error in errors}
    assert kind is InputError
    assert words in message
