import threading
import time

import pytest

from parablocks import perf
from parablocks.perf import timers


def spent_in(work, scope="all"):
    before = perf.snapshot(scope)
    work()
    return perf.snapshot(scope) - before


def test_a_difference_of_snapshots_holds_the_nested_phases_between_them():
    with perf.phase("earlier"):
        perf.count("things", 5)
    before, start = perf.snapshot(), time.perf_counter()
    with perf.phase("outer"):
        for _ in range(3):
            with perf.phase("inner"):
                perf.count("things", -0.5)
    elapsed, spent = time.perf_counter() - start, perf.snapshot() - before

    assert {path: t.calls for path, t in spent.timers.items()} == {"outer": 1, "outer/inner": 3}
    outer, inner = spent.timers.values()
    assert 0 < inner.seconds < outer.seconds < elapsed < spent.seconds
    assert (outer.exclusive, inner.exclusive) == pytest.approx(
        (outer.seconds - inner.seconds, inner.seconds)
    )
    assert spent.counters == {"things": -1.5}


def test_a_phase_that_raises_is_closed():
    before = perf.snapshot()
    with pytest.raises(KeyError), perf.phase("failing"):
        {}[perf.start("forgotten")]
    with perf.phase("next"):
        pass
    assert set((perf.snapshot() - before).timers) == {"failing", "failing/forgotten", "next"}
    with pytest.raises(ValueError, match="No timer 'next' is running"):
        perf.stop("next")


def test_the_scopes_part_the_simulation_from_the_analysis_within_a_running_timer():
    with perf.phase("main loop"):
        before = {scope: perf.snapshot(scope) for scope in ("all", "simulation", "analysis")}
        start = timers.analysis_seconds()
        with perf.phase("solve"):
            perf.count("sweeps", 2)
            time.sleep(0.01)
        with perf.phase("look", analysis=True), perf.phase("I/O"):
            perf.count("sweeps")
            time.sleep(0.02)
        whole, solver, analysis = (perf.snapshot(scope) - then for scope, then in before.items())

    assert set(solver.timers) == {"main loop", "main loop/solve"}
    assert list(analysis.by_name()) == ["I/O", "look"]
    assert [profile.counters["sweeps"] for profile in (whole, solver, analysis)] == [3, 2, 1]
    assert analysis.seconds == pytest.approx(whole.timers["main loop/look"].seconds)
    assert (
        analysis.seconds == pytest.approx(timers.analysis_seconds() - start)
        and analysis.seconds >= 0.02
    )
    loop = solver.timers["main loop"]
    assert loop.seconds - loop.exclusive == pytest.approx(whole.timers["main loop/solve"].seconds)


def test_a_timer_inside_itself_counts_once_and_exclusive_times_add_up():
    @perf.phase("descend")
    def descend(depth):
        return depth and descend(depth - 1)

    spent = spent_in(lambda: descend(3))
    timing = spent.by_name()["descend"]
    assert (timing.calls, timing.seconds) == (4, spent.timers["descend"].seconds)
    assert sum(t.exclusive for t in spent.by_name().values()) == pytest.approx(spent.seconds)


def test_each_thread_nests_its_own_timers():
    def work():
        thread = threading.Thread(target=perf.phase("aside")(lambda: perf.count("asides")))
        with perf.phase("meanwhile"):
            thread.start()
            thread.join()

    spent = spent_in(work)
    assert (set(spent.timers), spent.counters) == ({"aside", "meanwhile"}, {"asides": 1})


def test_a_trace_keeps_only_the_latest_events():
    perf.record(3)
    try:
        for number in range(10):
            with perf.phase(f"turn {number}"):
                pass
        assert [event.name for event in timers.events()] == ["turn 7", "turn 8", "turn 9"]
    finally:
        perf.record(0)
    assert timers.events() == []
