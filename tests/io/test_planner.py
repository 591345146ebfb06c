"""The planner, against the rules and figures of Yan and Rhodes. Their axes 0, 1, 2 are z, y, x."""

import itertools
import math
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parablocks.comm import Box, InputError, TooLargeError
from parablocks.comm.domain import Halo
from parablocks.comm.memory import parse_size
from parablocks.io.streaming import Demand, Source, explain, make_plan

MIB = 2**20
PAPERS = Source((1028, 2048, 4096), 4)
CUBE = Source((2048,) * 3, 4)


def on(*axes, **more):
    return Demand(tuple(int(axis in axes) for axis in range(3)), **more)


def rule_against(plan, rival):
    return dict(plan.split_choices)[rival]


@pytest.mark.parametrize(
    ("axes", "split"), [((0, 1), (1, 1, 8)), ((0, 2), (1, 8, 1)), ((1, 2), (8, 1, 1))]
)
@pytest.mark.parametrize("sign", [1, -1])
def test_the_split_is_the_best_of_table_1(axes, split, sign):
    demand = Demand(tuple(sign * (axis in axes) for axis in range(3)))
    plan = make_plan(PAPERS, demand, 128 * MIB, 8)
    assert (plan.axis, plan.split) == (0, split)


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_rule_1_takes_the_cache_block_with_the_fewest_reads(order):
    source = Source((300, 200, 100), 4, order)
    plan = make_plan(source, on(0, 1, 2), MIB)
    assert plan.axis == order[0]
    assert plan.reads == plan.steps
    assert all(make_plan(source, on(0, 1, 2), MIB, axis=a).reads > plan.reads for a in order[1:])
    assert {rule for _, rule in plan.shape_choices} == {1}


def test_rule_1_takes_the_next_shape_if_a_plane_is_beyond_the_budget():
    plan = make_plan(Source((10, 4000, 4000), 4), Demand(), 8 * MIB)
    assert plan.axis == 1
    assert dict(plan.shape_choices) == {"z": 0, "x": 1}


def test_rule_1_makes_the_block_as_thick_as_two_will_fit():
    assert make_plan(Source((100, 512, 512), 4), Demand(), 21 * MIB).block_shape == (10, 512, 512)
    assert make_plan(Source((100, 512, 512), 4), Demand(), 100 * MIB).steps == 1


def test_rule_2_leaves_the_rods_whole():
    plan = make_plan(CUBE, on(0), 128 * MIB, 2)
    assert (plan.split, rule_against(plan, "x")) == ((1, 2, 1), 2)
    turned = make_plan(Source(CUBE.shape, 4, (0, 2, 1)), on(0), 128 * MIB, 2)
    assert (turned.split, rule_against(turned, "y")) == ((1, 1, 2), 2)


def test_rule_3_splits_one_axis_unless_that_does_not_fit():
    demand = on(0, halo=Halo((0, 24, 24), (0, 24, 24)))
    source = Source((4096, 64, 64), 2**12)
    roomy = make_plan(source, demand, 1024 * MIB, 16)
    assert (roomy.split, rule_against(roomy, "y and x")) == ((1, 16, 1), 3)
    assert make_plan(Source((100, 4, 4), 2**12), on(0), 8 * MIB, 16).split == (1, 4, 4)

    source, demand = Source((10**6, 256, 256), 2**12), on(0, halo=Halo((0, 2, 2), (0, 2, 2)))
    assert make_plan(source, demand, 64 * MIB, 64).split == (1, 64, 1)
    tight = make_plan(source, demand, 24 * MIB, 64)
    assert (tight.split.count(1), rule_against(tight, "y")) == (1, 0)


def test_rule_4_avoids_a_dependency_and_else_takes_the_smaller_messages():
    plan = make_plan(CUBE, on(0, 1), 128 * MIB, 2)
    assert (plan.split, rule_against(plan, "y")) == ((1, 1, 2), 4)
    for shape, split in [((999, 4000, 2000), (1, 2, 1)), ((999, 2000, 4000), (1, 1, 2))]:
        plan = make_plan(Source(shape, 64), on(0, 1, 2), 2048 * MIB, 2)
        assert (plan.split, rule_against(plan, "xy"[split[2] - 1])) == (split, 4)


def test_rule_5_splits_the_axis_of_travel_only_if_it_has_no_dependency():
    assert make_plan(CUBE, on(1, 2), 128 * MIB, 4).split == (4, 1, 1)
    plan = make_plan(CUBE, on(0, 1, 2), 128 * MIB, 4)
    assert (plan.split[0], rule_against(plan, "z")) == (1, 5)
    line = make_plan(Source((1000, 1, 1), 4), on(0), MIB, 4)
    assert line.split == (1, 1, 1)
    assert "the other 3 of 4 ranks wait" in explain(line)


def test_rule_6_takes_messages_before_short_rods():
    assert make_plan(CUBE, on(0, 1), 128 * MIB, 4).split == (1, 1, 4)
    plan = make_plan(CUBE, on(0, 1), 128 * MIB, 8)
    assert (plan.split, rule_against(plan, "x")) == ((1, 8, 1), 6)


def test_rule_6_does_not_multiply_the_reads_to_make_the_messages_smaller():
    plan = make_plan(PAPERS, on(0, 1, 2), 128 * MIB, 8)
    assert (plan.split, rule_against(plan, "x")) == ((1, 8, 1), 6)
    assert plan.reads == 1028 * 8


def test_the_access_pattern_follows_the_dependencies_and_else_the_file():
    plan = make_plan(Source((9, 8, 7), 4), Demand((-1, 0, 1)), 1000)
    assert (plan.axis, plan.directions) == (0, (-1, 1, 1))
    assert [plan.job(place).reads.start[0] for place in plan.places(0)] == [7, 5, 3, 1, 0]


def test_the_explanation_has_the_shape_the_split_their_rules_and_the_costs():
    text = explain(make_plan(PAPERS, Demand((-1, 0, 1), Halo((1,) * 3, (1,) * 3)), 128 * MIB, 8))
    for expected in (
        r"Dependencies +-z \+x",
        r"Cache block +4096 x 2048 x 13; 80 of them along -z\n +not along y: rule 1",
        r"Split +along y into 8 jobs of 4096 x 256 x 13\n +not along x: rule 6",
        r"not along z: rule 5",
        rf"Reads +{1028 * 8:,} of 4.0 MiB",
        rf"Messages +{80 * 7} ",
    ):
        assert re.search(expected, text), text


triples = lambda low, high: st.tuples(*[st.integers(low, high)] * 3)  # noqa: E731


@given(triples(1, 12), triples(-1, 1), triples(0, 2), triples(0, 3), st.integers(1, 7), st.data())
def test_jobs_tile_the_volume_within_the_smallest_budget_and_any_larger(
    shape, dependencies, below, above, ranks, data
):
    source, demand = Source(shape, 8), Demand(dependencies, Halo(below, above), 3, 50, 100, 2)
    with pytest.raises(TooLargeError) as refusal:
        make_plan(source, demand, 10, ranks)
    least = parse_size(re.search(r"would do is (\w+)", str(refusal.value))[1], "")
    with pytest.raises(TooLargeError):
        make_plan(source, demand, least - 1, ranks)

    plan = make_plan(source, demand, least + data.draw(st.sampled_from([0, 300, 5000])), ranks)
    assert plan.memory <= plan.budget
    jobs = [plan.job(place) for rank in range(ranks) for place in plan.places(rank) if place]
    read, worked, whole = np.zeros(shape, int), np.zeros(shape, int), Box.of(shape)
    for job in jobs:
        read[job.reads.within(whole)] += 1
        worked[job.core.within(whole)] += 1
        needed = job.core.grown(below, above) & whole
        assert not job.core.size or needed & job.holds == needed
        assert job.holds.size <= math.prod(plan.held_shape)
    assert (read == 1).all()
    assert (worked == 1).all()
    indices = np.arange(whole.size).reshape(shape)
    runs = (np.diff(indices[job.reads.within(whole)].ravel()) != 1 for job in jobs)
    assert plan.reads == sum(1 + gaps.sum() for gaps in runs)


def test_a_plan_for_32768_ranks_is_arithmetic():
    plan = make_plan(Source((16384,) * 3, 4), on(0, 1, 2), 256 * MIB, 32768)
    assert math.prod(plan.split) == 32768
    assert plan.memory <= 256 * MIB


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Source((4, 0, 4), 4), "lengths of 1 or more"),
        (lambda: Source((4, 4, 4), 4, (0, 1, 1)), "the order"),
        (lambda: Demand((0, 2, 0)), "must be -1, 0 or 1"),
        (lambda: Demand(halo=Halo((0, -1, 0), (0, 0, 0))), "0 or more"),
        (lambda: make_plan(CUBE, Demand(), MIB, 0), "1 rank or more"),
    ],
)
def test_nonsense_is_refused(make, words):
    with pytest.raises(InputError, match=words):
        make()
