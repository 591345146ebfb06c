"""The block file as a container of arrays."""

import json
import os
import resource
import signal
import struct
import sys

import numpy as np
import pytest
import xxhash

from parablocks import perf
from parablocks.comm import Box, Group, InputError
from parablocks.io import BlockFile, FileError, StoredBlock, write_blocks
from support.programs import outcome, wait_until


def block(gid):
    """Blocks of any size: with no arrays, empty ones, and ones of several spans."""
    random = np.random.default_rng(gid)
    arrays = {
        "values": random.random((gid * 9000, 2)).astype(">f8")[::-1],
        'é "/': np.array([b"a", b"bc"]),
        "flag": np.array(True),
    }
    return StoredBlock(
        gid, arrays if gid % 4 else {}, {"n": [gid]} if gid % 3 else None, Box.of((gid, 1, 1))
    )


def assert_equal(found, expected):
    assert (found.gid, found.header, found.box) == (expected.gid, expected.header, expected.box)
    assert list(found.arrays) == list(expected.arrays)
    for name, values in expected.arrays.items():
        np.testing.assert_array_equal(found.arrays[name], values)
        assert found.arrays[name].dtype == values.dtype.newbyteorder("=")
        assert found.arrays[name].shape == values.shape


def write(comm, file):
    with Group(comm) as group:  # some ranks have several blocks, and some none
        gids = [gid for gid in range(7) if gid**2 % comm.size == comm.rank]
        write_blocks(group, file, list(map(block, gids)), {"about": "a test"})


def share(comm, file):
    with Group(comm) as group:
        return BlockFile(file).share(group)


def test_any_number_of_ranks_reads_what_any_wrote(ranks, size, tmp_path):
    ranks.run(size, write, file := tmp_path / "a: é.pblk")
    assert list(tmp_path.iterdir()) == [file]
    assert BlockFile(file).description == {"about": "a test"}
    for readers in (1, 3, 8):
        found = [one for some in ranks.run(readers, share, file) for one in some]
        for one, gid in zip(sorted(found, key=lambda one: one.gid), range(7), strict=True):
            assert_equal(one, block(gid))


def test_one_block_is_read_alone(tmp_path):
    write_blocks(Group(), file := tmp_path / "a.pblk", list(map(block, (6, 1, 5))))
    before = perf.snapshot()
    assert_equal(BlockFile(file).block(1), block(1))
    assert (perf.snapshot() - before).counters["bytes read"] < 9000 * 16 + 1000


def test_the_bytes_are_as_the_manual_specifies(tmp_path):
    values = np.arange(40000, dtype=">i8")
    write_blocks(Group(), file := tmp_path / "a.pblk", [StoredBlock(7, {"v": values}, "h")], "d")
    expected = bytearray()

    def checksum(data, offset):
        return struct.pack("<Q", xxhash.xxh3_64_intdigest(bytes(data), offset))

    def section(data):
        expected.extend(data + checksum(data, len(expected)))

    section(b"\x89PBLK\r\n\x1a" + struct.pack("<Q", 1))
    section(header := b'{"arrays":[{"name":"v","type":"<i8","shape":[40000]}],"header":"h"}')
    start, data = len(expected), values.astype("<i8").tobytes()
    expected += data + checksum(data[:262144], start) + checksum(data[262144:], start + 262144)
    index = len(expected)
    section(struct.pack("<qQQ6q", 7, 24, len(header), *[0] * 6))
    section(json.dumps("d").encode())
    section(struct.pack("<QQQ", index, 1, 3))
    assert file.read_bytes() == expected + b"\x89PBLK\r\n\x1a"


def test_every_changed_byte_and_every_cut_is_noticed(tmp_path):
    blocks = [StoredBlock(n, {"a": np.arange(3)}, n) for n in range(2)]
    write_blocks(Group(), file := tmp_path / "a.pblk", blocks, "text")
    data = file.read_bytes()
    for at in range(len(data)):
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :]):
            file.write_bytes(damaged)
            with pytest.raises(FileError, match=r"a\.pblk is (damaged|cut short|not a block file)"):
                BlockFile(file).verify()


def test_a_later_version_asks_for_a_newer_parablocks(tmp_path):
    start = b"\x89PBLK\r\n\x1a" + struct.pack("<Q", 2)
    (tmp_path / "a").write_bytes(
        start + struct.pack("<Q", xxhash.xxh3_64_intdigest(start)) + bytes(99)
    )
    with pytest.raises(FileError, match=r"version 2.*newer"):
        BlockFile(tmp_path / "a")


@pytest.mark.parametrize("bad", [StoredBlock(0, {"a": np.array([{}])}), StoredBlock(0, {}, {1j})])
def test_nothing_is_pickled(tmp_path, bad):
    with pytest.raises(InputError, match=r"holds (object|a set)"):
        write_blocks(Group(), tmp_path / "a.pblk", [bad])
    assert not list(tmp_path.iterdir())


def write_without_room(comm, file):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    if comm.rank == 1:
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, limits[1]))
    try:
        write(comm, file)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_write_that_runs_out_of_room_on_one_rank_leaves_the_old_file(ranks, tmp_path):
    (file := tmp_path / "a.pblk").write_bytes(b"old")
    for error in ranks.errors(3, write_without_room, file):
        assert str(error) == f"{file} cannot be written: File too large."
    assert [(path, path.read_bytes()) for path in tmp_path.iterdir()] == [(file, b"old")]


def test_an_unwritable_target_is_refused_on_every_rank(ranks, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    causes = {"": "it is a folder", "no/a.pblk": "there is no folder", "pipe": "not an ordinary"}
    for name, cause in causes.items():
        for error in ranks.errors(3, write, tmp_path / name):
            assert f"{tmp_path / name} cannot be written" in str(error) and cause in str(error)


def test_a_link_is_written_through_and_the_mode_is_kept(tmp_path):
    (file := tmp_path / "a.pblk").touch(0o640)
    (link := tmp_path / "link.pblk").symlink_to(file)
    write_blocks(Group(), link, [])
    assert (len(BlockFile(file)), file.stat().st_mode & 0o777, link.is_symlink()) == (
        0,
        0o640,
        True,
    )


KILLED = """
import os, sys, numpy
from parablocks.comm import Group
from parablocks.io import StoredBlock, write_blocks
from parablocks.perf.progress import watched_by
with watched_by(lambda done, _: done > 0.4 and os.kill(os.getpid(), 9)):
    write_blocks(Group(), sys.argv[1], [StoredBlock(0, {"a": numpy.ones(2**21)})])
"""


def test_a_writer_that_is_killed_midway_loses_nothing(tmp_path):
    write_blocks(Group(), file := tmp_path / "a.pblk", [block(1)])
    assert outcome([sys.executable, "-c", KILLED, file])[0] == -signal.SIGKILL
    wait_until(lambda: list(tmp_path.iterdir()) == [file])  # the cleanup process outlives it
    assert_equal(BlockFile(file)[0], block(1))
