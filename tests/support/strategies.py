"""Generated cases for the property tests."""

import itertools
import math

import numpy as np
from hypothesis import strategies as st

from parablocks.comm import Box
from support import RANK_COUNTS

sizes = st.sampled_from(RANK_COUNTS)
random_seeds = st.integers(0, 2**32)


@st.composite
def domains(draw, longest=7):
    """The shape of a grid of 2 to 4 axes, and which of them wrap."""
    shape = tuple(draw(st.lists(st.integers(1, longest), min_size=2, max_size=4)))
    return shape, tuple(draw(st.booleans()) for _ in shape)


def numbered(shape):
    """An array in which each element is its own flat index."""
    return np.arange(np.prod(shape)).reshape(shape)


def window(whole, box):
    """The values of ``whole`` in ``box``, which may reach round its ends."""
    return whole[
        np.ix_(
            *(
                np.arange(a, b) % n
                for a, b, n in zip(box.start, box.stop, whole.shape, strict=False)
            )
        )
    ]


def uneven_boxes(shape, cuts, seed, shared_faces=False):
    """Boxes that tile ``shape`` after random cuts, so that their faces do not line up."""
    random, boxes = np.random.default_rng(seed), [Box.of(shape)]
    for _ in range(cuts):
        box = boxes.pop(random.integers(len(boxes)))
        axis = random.integers(len(shape))
        if box.shape[axis] < 2 + shared_faces:
            boxes.append(box)
            continue
        at = int(random.integers(box.start[axis] + 1, box.stop[axis] - shared_faces))
        stop, start = list(box.stop), list(box.start)
        stop[axis], start[axis] = at + shared_faces, at
        boxes += [Box(box.start, tuple(stop)), Box(tuple(start), box.stop)]
    return boxes


@st.composite
def radices(draw, blocks):
    """Any list whose product is ``blocks``."""
    chosen = []
    while blocks > 1:
        chosen.append(draw(st.sampled_from([k for k in range(2, blocks + 1) if blocks % k == 0])))
        blocks //= chosen[-1]
    return chosen


def every_list_of_radices(blocks):
    lists = (itertools.product(range(2, blocks + 1), repeat=n) for n in range(blocks.bit_length()))
    return [list(r) for r in itertools.chain(*lists) if math.prod(r) == blocks]
