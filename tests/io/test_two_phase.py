"""Requests for blocks are filled whatever they overlap, and nothing is read twice."""

import gzip
import tracemalloc
from contextlib import contextmanager

import h5py
import netCDF4
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parablocks import perf
from parablocks.comm import Box, Decomposition, Group, InputError, RegularLayout
from parablocks.io import BlockRequests, Volume, raw, read_field, tiles, two_phase
from parablocks.io.formats import netcdf
from support.strategies import numbered, sizes, window

SHAPE = (11, 13, 9)
WHOLE = numbered((2, *SHAPE, 2)).astype(">i4")
FILES = ["plain.npy", "fortran.npy", "packed.nrrd", "chunked.h5", "chunked.nc"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two phase: é")
    np.save(folder / "plain.npy", WHOLE.astype("<i4"))
    np.save(folder / "fortran.npy", np.asfortranarray(WHOLE))
    header = "NRRD0004\ntype: int\ndimension: 5\nsizes: 2 9 13 11 2\nendian: big\nencoding: gz\n\n"
    (folder / "packed.nrrd").write_bytes(header.encode() + gzip.compress(WHOLE.tobytes()))
    with h5py.File(folder / "chunked.h5", "w") as file:
        file.create_dataset("f", data=WHOLE, chunks=(1, 4, 3, 5, 1), compression="gzip")
    with netCDF4.Dataset(folder / "chunked.nc", "w") as file:
        names = [file.createDimension(*d).name for d in zip("tzyxc", WHOLE.shape, strict=True)]
        file.createVariable("f", "i4", names, chunksizes=(2, 3, 4, 4, 2))[:] = WHOLE
    return folder


@contextmanager
def in_miniature():
    """Sizes at which these small files have many tiles and strips."""
    small = [(two_phase, "_TILE_BYTES", (700, 700)), (tiles, "SHORTEST_RUN", 90)]
    small += [(raw, "_SIEVE_BYTES", 200), (raw, "_WIDEST_GAP", 30), (netcdf, "_PIECE_VALUES", 50)]
    small += [(two_phase, "_LEAST_TO_PREFETCH", 0)]
    with pytest.MonkeyPatch.context() as patch:
        for setting in small:
            patch.setattr(*setting)
        yield


@st.composite
def wanted_boxes(draw):
    """A rank, a file, a step, a sub-box with strides, and a box within that."""
    cuts = [slice(draw(st.integers(0, 3)), n, draw(st.sampled_from([1, 1, 2, 5]))) for n in SHAPE]
    lengths = [len(range(n)[cut]) for n, cut in zip(SHAPE, cuts, strict=True)]
    ends = [sorted(draw(st.tuples(*[st.integers(0, n)] * 2))) for n in lengths]
    box = Box(*zip(*ends, strict=True)) if draw(st.booleans()) else Box.of(lengths)
    return draw(st.integers(0, 6)), draw(st.sampled_from(FILES)), draw(st.integers(0, 1)), cuts, box


def fill(comm, folder, wanted):
    with Group(comm) as group, in_miniature():
        requests, posted = BlockRequests(group), []
        for rank, name, step, cuts, box in wanted:
            if rank % comm.size == comm.rank:
                sub_box = Box(tuple(cut.start for cut in cuts), SHAPE)
                volume = Volume(folder / name).sampled(sub_box, [cut.step for cut in cuts])
                expected = window(WHOLE[step][tuple(cuts)], box)
                posted.append((requests.post(volume, volume.names[0], box, step), expected))
        requests.read()
    return posted


@given(sizes, st.lists(wanted_boxes(), max_size=8))
def test_any_requests_over_any_files_are_filled(ranks, folder, size, wanted):
    for posted in ranks.run(size, fill, folder, wanted):
        for found, expected in posted:
            np.testing.assert_array_equal(found, expected)


def test_readers_of_alternate_rows_each_prefetch_one_run_of_the_tile():
    halves = [Box((8, 0, 0), (16, 513, 1024)), Box((8, 511, 0), (16, 1024, 1024))]
    subrequests = [tiles.Subrequest(rank, 0, box) for rank, box in enumerate(halves)]
    domains = list(tiles.file_domains(subrequests, (1, 1, 1), 4, turn=0))
    assert [(domain.reader, domain.slab) for domain in domains] == [
        (0, Box((8, 0, 0), (12, 1024, 1024))),
        (1, Box((12, 0, 0), (16, 1024, 1024))),
    ]


def read_with_ghosts(comm, file):
    with Group(comm) as group, in_miniature():
        volume, before = Volume(file), perf.snapshot()
        layout = RegularLayout(group, Decomposition(SHAPE, 2 * comm.size, periodic=(0, 1, 0)))
        field = read_field(layout, volume, step=1, ghost=2, shared_faces=True)
    return list(field.blocks.values()), (perf.snapshot() - before).counters.get("bytes read", 0)


@pytest.mark.parametrize("name", ["plain.npy", "chunked.h5", "chunked.nc"])
def test_ghost_regions_are_not_read_twice(ranks, folder, size, name):
    shares = ranks.run(size, read_with_ghosts, folder / name)
    assert sum(count for _, count in shares) == WHOLE[1].nbytes
    for block in (block for blocks, _ in shares for block in blocks):
        assert block.box.size > block.core.size
        np.testing.assert_array_equal(*block.arrays.values(), window(WHOLE[1], block.box))


@given(st.lists(st.tuples(*[st.integers(0, 19)] * 4), min_size=1, max_size=6), st.integers(1, 5))
def test_no_chunk_is_in_two_file_domains(corners, side):
    boxes = [Box((min(a, b), min(c, d)), (max(a, b) + 1, max(c, d) + 1)) for a, b, c, d in corners]
    subrequests = [tiles.Subrequest(rank, 0, box) for rank, box in enumerate(boxes)]
    readings = np.zeros((20, 20), int)
    for domain in tiles.file_domains(subrequests, (side, side), tiles.SHORTEST_RUN // 8, turn=0):
        assert domain.reader in [sub.rank for sub in domain.subrequests]
        ends = zip(domain.box.start, domain.box.stop, strict=True)
        readings[tuple(slice(a // side * side, -(-b // side) * side) for a, b in ends)] += 1
    assert readings.max() == 1
    assert all(window(readings, box).all() for box in boxes)


def peak_while_reading(comm, file):
    with Group(comm) as group:
        volume = Volume(file)
        columns = Decomposition(volume.shape, comm.size, counts=(1, 1, comm.size))
        tracemalloc.start()
        [block] = read_field(RegularLayout(group, columns), volume).blocks.values()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return peak / block.arrays["ImageFile"].nbytes


def test_a_split_against_the_storage_order_takes_little_more_than_the_share(ranks, tmp_path):
    np.save(tmp_path / "large.npy", np.zeros((384, 256, 256), np.float32))
    assert max(ranks.run(3, peak_while_reading, tmp_path / "large.npy")) < 1.3


@pytest.mark.parametrize(
    ("name", "box", "step", "words"),
    [
        ("g", Box.of(SHAPE), 0, "no array 'g', only 'f'"),
        ("f", Box.of((12, 1, 1)), 0, "does not lie in"),
        ("f", Box.of(SHAPE), 2, "time steps 0 to 1, not 2"),
    ],
)
def test_a_wrong_request_is_refused(folder, name, box, step, words):
    with pytest.raises(InputError, match=words):
        BlockRequests(Group()).post(Volume(folder / "chunked.h5"), name, box, step)
