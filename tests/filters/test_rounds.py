"""On many ranks a run costs what its rounds of messages cost, so none is added unnoticed."""

import pytest

import rounds

# The most on eight ranks. docs/scale.md has the same counts.
MOST = {
    "Threshold": 10,
    "Entropy": 25,
    "Features": 35,
    "Feature tracks": 132,
    "Streamlines": 73,
    "Pathlines": 110,
    "FTLE": 114,
    "Flow maps": 146,
    "Morse-Smale": 89,
    "Merge tree": 62,
    "K-means": 29,
    "Voronoi": 25,
}


def test_every_counted_filter_has_a_limit():
    assert MOST.keys() == rounds.RUNS.keys()


@pytest.mark.parametrize("name", MOST)
def test_a_run_takes_no_more_rounds_than_the_manual_says(name):
    assert rounds.rounds(name, 8) <= MOST[name]
