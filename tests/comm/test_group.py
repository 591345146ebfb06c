import pickle
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parablocks import perf
from parablocks.comm import Group, InputError, ParablocksError, TooLargeError, wire
from parablocks.comm.memory import require_memory
from support.strategies import random_seeds, sizes

RECORD = np.dtype([("id", "<i8"), ("at", "<f4", 3), ("big", ">u2"), ("name", "U3")])


def test_allreduce_combines_in_rank_order(ranks, size):
    def body(comm):
        with Group(comm) as group:
            return group.allreduce([group.rank]), group.offset(group.rank + 1)

    for rank, (order, offset) in enumerate(ranks.run(size, body)):
        assert order == list(range(size))
        assert offset == (sum(range(rank + 1)), sum(range(size + 1)))


@given(sizes, random_seeds)
def test_exchange_delivers_each_message_to_its_rank(ranks, size, seed):
    lengths = np.random.default_rng(seed).choice([-1, -1, 0, 5, 40_000], (3, size, size))

    def body(comm):
        with Group(comm) as group:
            return [
                group.exchange(
                    {to: np.full(n, 10 * comm.rank + to) for to, n in enumerate(row) if n >= 0}
                )
                for row in lengths[:, comm.rank]
            ]

    for to, rounds in enumerate(ranks.run(size, body)):
        for heard, column in zip(rounds, lengths[:, :, to], strict=True):
            assert list(heard) == np.flatnonzero(column >= 0).tolist()
            for sender, message in heard.items():
                assert np.array_equal(message, np.full(column[sender], 10 * sender + to))


@pytest.mark.parametrize(
    "array",
    [
        np.arange(6000.0).reshape(10, 20, 30)[::2, ::-1, 3:],
        np.asfortranarray(np.arange(6000).reshape(60, 100)),
        np.array([(n, (n, 2, 3), 513, "é<") for n in range(500)], RECORD),
        np.rec.fromarrays([np.arange(900), np.ones(900)], names="a,b"),
        np.arange(900).astype("datetime64[s]"),
        np.zeros((0, 3)),
        np.array(7),
    ],
    ids=["strided", "fortran", "structured", "recarray", "dates", "empty", "scalar"],
)
def test_an_array_travels_as_a_buffer_and_is_used_where_it_lands(array):
    buffer = wire.pack({"nested": [array]})
    [arrived] = wire.unpack(buffer, allocate=None)["nested"]
    assert (type(arrived), arrived.dtype) == (type(array), array.dtype)
    assert np.array_equal(arrived, array)
    assert np.shares_memory(arrived, buffer) or not array.size
    assert buffer.size < array.nbytes + 700


@pytest.mark.full
def test_a_structured_array_above_2_gib_arrives_whole(ranks):
    rows = 2**31 // 16 + 1000

    def body(comm):
        with Group(comm) as group:
            outgoing = {}
            if comm.rank == 0:
                outgoing[1] = records = np.zeros(rows, [("id", "i8"), ("value", "f8")])
                records["id"][::1000] = np.arange(0, rows, 1000)
                records["value"][-1] = 2.5
            for records in group.exchange(outgoing).values():
                return records.nbytes, int(records["id"].sum()), records["value"][-1]
        return None

    assert ranks.run(2, body)[1] == (16 * rows, sum(range(0, rows, 1000)), 2.5)


@given(sizes, st.integers(0, 6), st.integers(0, 4), st.sampled_from([0, 0.01]))
def test_a_failure_on_one_rank_is_raised_on_all_wherever_they_wait(ranks, size, who, when, delay):
    def body(comm):
        with Group(comm) as group:
            steps = [
                lambda: group.allreduce(1),
                lambda: group.exchange(dict.fromkeys(range(size), np.zeros(50_000))),
                lambda: group.offset(1),
                lambda: group.exchange({}),
                lambda: None,
            ]
            for number, step in enumerate(steps):
                if (comm.rank, number) == (who % size, when):
                    time.sleep(delay)
                    raise InputError("planted")
                step()

    assert list(map(repr, ranks.errors(size, body))) == ["InputError('planted')"] * size


def test_of_several_failures_all_ranks_raise_the_same(ranks):
    def body(comm):
        with Group(comm) as group:
            if comm.rank in (2, 5):
                raise KeyError(comm.rank)
            group.allreduce(1)

    assert list(map(repr, ranks.errors(7, body))) == ["KeyError(2)"] * 7


def test_an_error_that_cannot_be_pickled_arrives_as_its_words(ranks):
    def body(comm):
        with Group(comm):
            if comm.rank == 1:
                error = RuntimeError("stuck")
                error.payload = (n for n in ())
                raise error

    errors = ranks.errors(3, body)
    assert {(type(e), str(e)) for e in errors} == {(ParablocksError, "RuntimeError: stuck")}


def test_a_message_that_cannot_be_sent_fails_everywhere(ranks):
    def body(comm):
        with Group(comm) as group:
            group.exchange({0: (n for n in ())} if comm.rank == 2 else {})

    for error in ranks.errors(3, body):
        assert isinstance(error, TypeError | pickle.PicklingError)


def test_a_group_leaves_the_messages_of_its_communicator_alone(ranks):
    def body(comm):
        request = comm.isend("mine", 1 - comm.rank, tag=1)
        with Group(comm) as group:
            group.exchange({1 - comm.rank: "ours"})
        message = comm.recv(source=1 - comm.rank, tag=1)
        request.wait()
        return message

    assert ranks.run(2, body) == ["mine", "mine"]


def test_traffic_is_counted(ranks):
    def body(comm):
        with Group(comm) as group:
            before = perf.snapshot()
            group.exchange({1 - comm.rank: np.zeros(1000)})
            return (perf.snapshot() - before).counters

    for counters in ranks.run(2, body):
        assert counters["messages sent"] == 1
        assert 8000 < counters["bytes sent"] < 8400


def test_memory_is_refused_when_the_ranks_of_a_node_would_not_fit_together(ranks):
    def body(comm):
        from parablocks.comm.memory import free_memory

        with Group(comm) as group:
            require_memory(group, group.allreduce(free_memory(), min) // 2, "Half")

    assert ranks.errors(1, body) == [None]
    assert {type(error) for error in ranks.errors(3, body)} == {TooLargeError}


def test_a_memory_limit_is_read_from_the_environment(monkeypatch):
    monkeypatch.setenv("PARABLOCKS_MEMORY", "1.5M")
    require_memory(Group(), 3 * 2**19, "It")
    with pytest.raises(TooLargeError, match=r"It needs 2\.0 MiB of memory, but 1\.5 MiB"):
        require_memory(Group(), 2**21, "It")
    monkeypatch.setenv("PARABLOCKS_MEMORY", "plenty")
    with pytest.raises(InputError, match="'plenty' and must be a size"):
        require_memory(Group(), 1, "It")


def streamed(comm):
    """Rank n sends n batches to everyone, each larger than the window."""
    heard = []
    with Group(comm) as group:
        parcels = ((group.rank, n, np.full(9000, n)) for n in range(group.rank))
        batches = (dict.fromkeys(range(group.size), parcel) for parcel in parcels)
        group.stream(batches, lambda parcel: heard.append((*parcel[:2], parcel[2].sum())), 999)
    return sorted(heard)


def test_a_stream_delivers_every_batch_once(ranks, size):
    expected = [(rank, n, 9000 * n) for rank in range(size) for n in range(rank)]
    assert ranks.run(size, streamed) == [expected] * size
