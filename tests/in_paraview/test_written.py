"""ParaView itself, on two ranks, finds the same data in every file that we agree to write."""

import pickle
from contextlib import suppress
from itertools import product
from pathlib import Path

import pytest

from parablocks.comm import InputError
from parablocks.io.vtk.endings import endings_for
from support import written
from support.programs import pvbatch, succeed
from support.written import facts_of, joined, save

pytestmark = [pytest.mark.paraview, pytest.mark.full]


def test_paraview_opens_what_is_written_as_the_same_data(tmp_path):
    expected = {}
    for shape, arrays, count in product(written.SHAPES, written.ARRAYS, (1, 3)):
        parts = [written.piece_of(shape, arrays, rank, count) for rank in range(count)]
        for ending in endings_for(parts[0]):
            with suppress(InputError):
                save(file := tmp_path / f"{shape} {arrays} {count}{ending}", parts)
                expected[file.name] = joined(list(map(facts_of, parts)))
    for arrays in written.ARRAYS:
        parts = [written.tree_of(arrays, rank, 3) for rank in range(3)]
        save(file := tmp_path / f"{arrays}.vtm", parts)
        expected[file.name] = joined(list(map(facts_of, parts)))
    assert len({Path(name).suffix for name in expected}) == 13

    succeed(pvbatch(Path(__file__).with_name("opens_written.py"), tmp_path, symmetric=True))
    shares = [pickle.loads(file.read_bytes()) for file in tmp_path.glob("*.pickle")]
    found = {name: joined([share[name] for share in shares]) for name in expected}
    assert [name for name in expected if found[name] != expected[name]] == []
