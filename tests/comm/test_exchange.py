import time
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parablocks import perf
from parablocks.comm import (
    BlockField,
    Decomposition,
    Group,
    Piece,
    RegularLayout,
    Rounds,
    exchange_until_idle,
)
from parablocks.comm.query import gather_rows
from support.strategies import domains, random_seeds, sizes, uneven_boxes

pytestmark = pytest.mark.both_builds

WALKER = np.dtype([("id", np.int64), ("hop", np.int32)])


@given(sizes, domains(4), st.integers(1, 9), st.sampled_from([0, 0.1, 0.5, 1]))
def test_rounds_deliver_each_item_once(ranks, size, domain, blocks, wait_factor):
    decomposition = Decomposition(domain[0], blocks, periodic=domain[1])

    def body(comm):
        with Group(comm) as group:
            rounds, heard = Rounds(RegularLayout(group, decomposition)), []
            for number in range(3):
                for gid, links in rounds.links.items():
                    for link in links:
                        rounds.send(link, (number, gid))
                heard.append(rounds.exchange(wait_factor))
            return [*heard, rounds.flush()]

    received = Counter()
    for heard in ranks.run(size, body):
        for when, inbox in enumerate(heard):
            for gid, items in inbox.items():
                assert all(n == when if wait_factor == 1 else n <= when for n, _ in items)
                received.update((*item, gid) for item in items)
    links = RegularLayout(Group(), decomposition).links()
    assert received == Counter((n, a, b.gid) for n in range(3) for a in links for b in links[a])


def test_a_round_is_one_message_to_each_neighbouring_rank(ranks):
    def body(comm):
        with Group(comm) as group:
            rounds = Rounds(RegularLayout(group, Decomposition((9, 9, 9), 27, periodic=True)))
            for links in rounds.links.values():
                for link in links * 5:
                    rounds.send(link, np.zeros(3))
            before = perf.snapshot()
            rounds.exchange()
            return (perf.snapshot() - before).counters["messages sent"]

    assert ranks.run(4, body) == [3] * 4


def test_a_low_wait_factor_does_not_wait_for_a_straggler(ranks):
    def body(comm):
        with Group(comm) as group:
            rounds = Rounds(RegularLayout(group, Decomposition((9, 1), 3, periodic=(True, False))))
            for link in rounds.links[comm.rank]:
                rounds.send(link, comm.rank)
            if comm.rank == 2:
                comm.recv(source=0)  # it starts only when rank 0 has ended the round
            early = rounds.exchange(0.5 if comm.rank == 0 else 0)
            if comm.rank == 0:
                comm.send(None, 2)
            return early, rounds.flush()

    assert ranks.run(3, body)[0] == ({0: [1]}, {0: [2]})


def layout_of(group, shape, periodic, blocks, seed):
    """A regular layout, or for an odd seed one adopted from uneven boxes."""
    if seed % 2 == 0:
        return RegularLayout(group, Decomposition(shape, blocks, periodic=periodic))
    boxes = uneven_boxes(shape, 6 * blocks, seed)
    boxes = sorted(boxes, key=lambda box: box.size)[group.rank :: group.size]
    return BlockField.adopt(group, [Piece(box, {}) for box in boxes], periodic=periodic).layout


@given(sizes, domains(9), st.integers(1, 10), random_seeds, st.sampled_from([None, 3]))
def test_items_visit_the_owner_of_each_place_on_their_route(
    ranks, size, domain, blocks, seed, batch
):
    shape, periodic = domain
    random = np.random.default_rng(seed)
    routes = random.integers(0, shape, (20, 8, len(shape)))
    laps = random.integers(-2, 3, routes.shape) * np.multiply(shape, periodic)
    lengths = random.integers(1, 9, len(routes))

    def body(comm):
        visits = []

        def work(gid, walkers, outbox):
            assert 0 < len(walkers) <= (batch or len(routes))
            assert layout.cores[gid].holds(routes[walkers["id"], walkers["hop"]]).all()
            visits.extend(walkers.tolist())
            walkers["hop"] += 1
            going = walkers[walkers["hop"] < lengths[walkers["id"]]]
            outbox.send_to_owners(going, (routes + laps)[going["id"], going["hop"]])

        with Group(comm) as group:
            layout = layout_of(group, shape, periodic, blocks, seed)
            mine = np.array([(n, 0) for n in group.share(len(routes))], WALKER)
            exchange_until_idle(layout, mine, routes[mine["id"], 0], work, batch=batch)
        return visits

    visits = sorted(visit for visits in ranks.run(size, body) for visit in visits)
    assert visits == [(n, hop) for n, length in enumerate(lengths) for hop in range(length)]


def relay(comm, hops, fail_at=None):
    """One slow item goes round the ranks while all the others are idle."""
    seen = []

    def work(gid, items, outbox):
        seen.extend(items.tolist())
        time.sleep(0.003)
        if items[0] == fail_at:
            raise ValueError("planted")
        if items[0] < hops:
            outbox.send_to_owners(items + 1, np.array([[gid + 1, 0]]))

    with Group(comm) as group:
        layout = RegularLayout(group, Decomposition((comm.size, 1), comm.size, periodic=True))
        first = np.zeros(int(comm.rank == 0), int)
        exchange_until_idle(layout, first, np.zeros((len(first), 2), int), work)
    return seen


def test_the_exchange_does_not_end_while_one_item_is_on_its_way(ranks, size):
    assert ranks.run(size, relay, 30) == [list(range(rank, 31, size)) for rank in range(size)]


def test_a_failure_in_one_block_ends_the_exchange_on_all_ranks(ranks, size):
    assert list(map(str, ranks.errors(size, relay, 30, 11))) == ["planted"] * size


def test_an_item_sent_off_the_grid_is_refused():
    layout = RegularLayout(Group(), Decomposition((4, 4), 2))
    with pytest.raises(ValueError, match=r"No block owns index \[4, 0\]"):
        exchange_until_idle(layout, np.zeros(1), np.array([[4, 0]]), print)


def gathered_table(comm, counts):
    """Row ``n`` of the whole table holds ``n``."""
    with Group(comm) as group:
        first = sum(counts[: group.rank])
        own = np.arange(first, first + counts[group.rank])
        if not group.rank:
            own = np.pad(own, (0, sum(counts[1:])), constant_values=-1)
        columns = [own.astype(np.int32), own[:, None] * [1.0, 2.0]]
        gather_rows(group, columns, first)
    return columns


@pytest.mark.parametrize("most", [5, 3000, 30_000])
def test_rank_0_gets_the_rows_of_all_whether_they_are_few_or_many(ranks, size, most):
    counts = [most * ((rank + 1) % 3) for rank in range(size)]
    numbers, pairs = ranks.run(size, gathered_table, counts)[0]
    assert (numbers == np.arange(sum(counts))).all()
    assert (pairs == numbers[:, None] * [1, 2]).all()
