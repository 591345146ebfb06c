import time

import pytest

from parablocks import perf


def test_a_difference_of_snapshots_holds_the_nested_phases_between_them():
    with perf.phase("earlier"):
        perf.count("things", 5)
    before, start = perf.snapshot(), time.perf_counter()
    with perf.phase("outer"):
        for _ in range(3):
            with perf.phase("inner"):
                perf.count("things")
    elapsed, spent = time.perf_counter() - start, perf.snapshot() - before

    assert {path: t.calls for path, t in spent.timers.items()} == {"outer": 1, "outer/inner": 3}
    assert 0 < spent.timers["outer/inner"].seconds < spent.timers["outer"].seconds < elapsed
    assert spent.counters == {"things": 3}


def test_a_phase_that_raises_is_closed():
    before = perf.snapshot()
    with pytest.raises(KeyError), perf.phase("failing"):
        raise KeyError
    with perf.phase("next"):
        pass
    assert set((perf.snapshot() - before).timers) == {"failing", "next"}
