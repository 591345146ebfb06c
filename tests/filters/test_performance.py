"""BlockPerformance, and the profiles that it saves."""

import json
import time

import numpy as np
import pytest
from matplotlib.colors import to_hex

from parablocks import perf
from parablocks.analysis.performance import comparison, load_profile
from parablocks.filters.parallel import BlockPerformance
from parablocks.io import FileError
from parablocks.perf import Profile, TimerTotals
from parablocks.render import domain_by_time, rank_bars
from support.datasets import arrays_of, image, piece
from support.running import configured, messages

ODD = 'a "$name$"\nwith <marks>'


def measured(comm, path):
    own = (
        piece(image(), comm.rank, comm.size - 1) if comm.rank < comm.size - 1 else image((0, 0, 0))
    )
    options = {"Scope": "Simulation", "Span": "Since Last Update", "Communicator": comm}
    shown = configured(BlockPerformance, own, **options)
    shown.Update()
    perf.record()
    began = time.perf_counter()
    with perf.phase("solve"), perf.phase(ODD if comm.rank else "first only"):
        time.sleep(0.01 * (comm.rank + 1))
    seconds = time.perf_counter() - began
    perf.count("sweeps", comm.rank)
    shown.SetTimers(["solve", "first only"])
    shown.SetMeasure("Inclusive")
    shown.SetProfileFile(path)
    shown.Update()
    perf.record(0)
    assert not own.GetCellData().GetNumberOfArrays()
    cells, rows = shown.GetOutput(0).GetCellData(), shown.GetOutput(1).GetRowData()
    return seconds, own.GetNumberOfCells(), own.GetBounds(), arrays_of(cells), arrays_of(rows)


def test_the_table_has_a_row_for_each_rank(ranks, size, tmp_path):
    def body(comm):
        shown = configured(BlockPerformance, image(), Scope="Simulation", Communicator=comm)
        perf.count(tmp_path.name, 1 + comm.rank**2)
        shown.Update()
        return arrays_of(shown.GetOutput(1).GetRowData())

    table = ranks.run(size, body)[0]
    assert table["Rank"].tolist() == list(range(size))
    assert table[f"{tmp_path.name} (count)"].tolist() == [1 + rank**2 for rank in range(size)]


def test_each_rank_paints_its_own_cells_and_rank_0_gets_the_table(ranks, tmp_path):
    seconds, counts, bounds, cells, (table, *others) = zip(
        *ranks.run(4, measured, path := tmp_path / "p.json"), strict=True
    )
    assert table["Rank"].tolist() == [0, 1, 2, 3] and tuple(table["Cells"]) == counts
    assert np.array_equal(table["Bounds"][:3], bounds[:3]) and table["sweeps (count)"].tolist() == [
        0,
        1,
        2,
        3,
    ]
    assert [len(other["Rank"]) for other in others] == [
        0
    ] * 3 and "BlockPerformance (s)" not in table
    for rank, own in enumerate(cells):
        assert (
            0.01 * (rank + 1)
            <= table["solve (s)"][rank]
            <= seconds[rank]
            <= table["TotalTime"][rank]
        )
        assert (table["first only (s)"][rank] > 0) == (rank == 0)
        assert set(own) == {"Rank", "BusyTime", "TotalTime", "solve (s)", "first only (s)"}
        for name, values in own.items():
            assert values == pytest.approx(np.full(counts[rank], table[name][rank]))

    saved = load_profile(path)
    assert [p.timers["solve"].seconds for p in saved.profiles] == table["solve (s)"].tolist()
    assert saved.bounds == [*bounds[:3], ()]
    events = json.loads(path.read_text())["traceEvents"]
    assert [e["args"]["name"] for e in events if e["ph"] == "M"] == [f"rank {n}" for n in range(4)]
    outer, inner = (
        next(e for e in events if (e["name"], e["pid"]) == (n, 3)) for n in ("solve", ODD)
    )
    assert outer["dur"] == pytest.approx(1e6 * table["solve (s)"][2], abs=0.01)
    assert (
        0 <= outer["ts"] < inner["ts"] and inner["ts"] + inner["dur"] < outer["ts"] + outer["dur"]
    )


def test_a_timer_that_has_not_run_is_warned_of():
    shown = configured(BlockPerformance, image(), Timers=["slove"])
    with messages() as said:
        shown.Update()
        assert "No timer 'slove' has run" in said()


VERSION_1 = """{"traceEvents": [], "parablocks": {"version": 1, "ranks": [{"seconds": 9.0,
"bounds": [0, 1, 0, 2, 0, 3], "counters": {"n": 4.0}, "timers": {
"a": {"calls": 2, "seconds": 7.0, "exclusive": 4.0, "name": "a"},
"a/wait": {"calls": 1, "seconds": 3.0, "exclusive": 3.0, "name": "wait"}}}]}}"""


def test_a_profile_of_version_1_opens_and_other_files_are_refused(tmp_path):
    (path := tmp_path / "p.json").write_text(VERSION_1)
    [profile], [bounds] = load_profile(path)
    assert (profile.busy, profile.counters, bounds) == (6, {"n": 4}, (0, 1, 0, 2, 0, 3))
    assert {n: t.exclusive for n, t in profile.by_name().items()} == {
        "a": 4,
        "wait": 3,
        "(untimed)": 2,
    }
    for text, words in [
        (VERSION_1[:-9], "damaged"),
        ("[]", "not a Parablocks"),
        (VERSION_1.replace('on": 1', 'on": 2'), "newer"),
    ]:
        path.write_text(text)
        with pytest.raises(FileError, match=words):
            load_profile(path)


def profile_of(**seconds):
    return Profile(
        {n: TimerTotals(1, s, s, n) for n, s in seconds.items()}, {}, sum(seconds.values())
    )


def test_a_comparison_lists_the_largest_change_first():
    first, second = [profile_of(a=1, b=5), profile_of(a=3, b=5)], [profile_of(a=2.5, c=1)]
    rows = [line.split()[:4] for line in comparison(first, second).splitlines()[2:]]
    assert rows == [
        ["b", "5.000", "0.000", "-5.000"],
        ["c", "0.000", "1.000", "+1.000"],
        ["a", "2.000", "2.500", "+0.500"],
        ["(all)", "7.000", "3.500", "-3.500"],
    ]


def test_a_bar_stacks_its_own_ranks_top_five_and_the_rest(tmp_path):
    profiles = [profile_of(a=7, b=6, c=5, d=4, e=3, f=2, g=1), profile_of(**{"g": 9, "_$x^$": 1})]
    [axes] = (figure := rank_bars(profiles)).axes
    heights = [[layer[rank].get_height() for layer in axes.containers] for rank in (0, 1)]
    assert heights == [[0, 7, 6, 5, 4, 3, 0, 3], [9, 0, 0, 0, 0, 0, 1, 0]]
    assert len({to_hex(layer[0].get_facecolor()) for layer in axes.containers}) == 8
    assert len(axes.get_legend().get_texts()) == 8
    figure.savefig(tmp_path / "bars.png")
    domain_by_time(profiles, [(0, 1, 0, 1, 0, 0), ()]).savefig(tmp_path / "flat.png")
