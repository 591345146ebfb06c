"""A tool in C that is preloaded, as tau_exec preloads TAU."""

import sys
from collections import Counter, defaultdict
from pathlib import Path

from support.programs import succeed

PROGRAM = """
import threading
from parablocks import perf
from parablocks.filters import BlockThreshold, JetInCrossFlow

perf.start("never stopped")
for turn in range(3):
    with perf.phase(f"größe {turn % 2}"):
        perf.count("cells", 2.5)
thread = threading.Thread(target=perf.phase("aside")(int))
thread.start()
thread.join()

jet, kept = JetInCrossFlow(), BlockThreshold()
jet.SetResolution(4)
kept.SetInputConnection(jet.GetOutputPort())
kept.Update()
try:
    with perf.phase("failing"):
        perf.start("forgotten")
        raise KeyError
except KeyError:
    pass
"""


def calls_to_tool(folder, program, *flags):
    source, library, log = Path(__file__).with_name("tool.c"), folder / "tool.so", folder / "log"
    succeed(["cc", "-shared", "-fPIC", *flags, "-o", library, source])
    succeed([sys.executable, "-c", program], folder, LD_PRELOAD=library, TOOL_LOG=log)
    return [line.split("\t") for line in log.read_text("utf-8").splitlines()]


def test_a_tool_receives_balanced_starts_and_stops(tmp_path):
    calls, running = calls_to_tool(tmp_path, PROGRAM), defaultdict(list)
    for call, thread, name in calls:
        if call == "start":
            running[thread].append(name)
        elif call == "stop":
            assert running[thread].pop() == name
    assert list(running.values()) == [[], []]

    counts = Counter((call, name) for call, _, name in calls)
    assert (calls[0][0], calls[-1][0], counts["initialize", ""]) == ("initialize", "finalize", 1)
    expected = {"größe 0": 2, "größe 1": 1, "BlockThreshold": 1, "classify": 1, "forgotten": 1}
    assert {name: counts["stop", name] for name in expected} == expected
    assert (counts["create", "größe 0"], counts["sample", "cells=2.5"], counts["thread", ""]) == (
        1,
        3,
        1,
    )


def test_a_tool_needs_only_its_one_required_symbol(tmp_path):
    calls = calls_to_tool(
        tmp_path, PROGRAM.partition("thread =")[0].replace("from parablocks.filters", "#"), "-DBARE"
    )
    assert [call for call, _, _ in calls] == ["initialize"]
