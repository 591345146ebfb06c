"""From a seed to a fault: its kind, and the visit to a line at which it strikes."""

import ast
import random
from dataclasses import dataclass
from functools import cache

import xxhash
from faults.hooks.planting import EXCEPTIONS

from support import ROOT

KINDS = "exception", "kill", "exception", "signal", "full disk"
SIGNALS = "SIGINT", "SIGTERM", "SIGHUP"
RECEIVERS = "itself", "launcher", "group"  # a terminal sends to the launcher's process group

_SHARE_IN_LAUNCHER = 0.05
_SHARES_OF_PHASES = {"any": 0.45, "writing": 0.35, "closing": 0.2}


@dataclass(frozen=True)
class Fault:
    """It strikes when ``process``, a rank or the launcher, comes to ``place`` the Nth time.

    ``detail`` is the exception, the signal and its receiver, or the pages left on the disk.
    """

    kind: str
    detail: str | int | None
    process: str
    place: str
    line: int  # in the file, since two of its functions may have one name
    visit: int


def draw(seed, attempt, kind, visits):
    """``visits`` has what each process of a clean run has reported, as ``planting`` describes it.

    Each place is as likely as any other, however often it is visited. Over half of the faults are
    kept for the phases in which files are at stake.
    """
    chance = random.Random(f"{seed} {attempt}")
    processes = sorted(visits.keys() - {"launcher"})
    if not processes or ("launcher" in visits and chance.random() < _SHARE_IN_LAUNCHER):
        processes = ["launcher"]
    process = chance.choice(processes)

    [phase] = chance.choices(list(_SHARES_OF_PHASES), _SHARES_OF_PHASES.values())
    ranges = {
        place: range(seen["before"].get(phase, 0) + 1, seen["visits"] + 1)
        for place, seen in visits[process].items()
        if seen["line"] in _lines_that_can_fail(place.partition(":")[0])
        if seen["before"].get(phase, 0) < seen["visits"]
    }
    # The place that ranks first under this seed stays the same when other places come and go.
    place = min(
        ranges, key=lambda each: xxhash.xxh64_intdigest(f"{seed} {attempt} {each}".encode())
    )
    visit = ranges[place][int(chance.random() * len(ranges[place]))]

    details = {
        "exception": chance.choice(sorted(EXCEPTIONS)),
        "signal": f"{chance.choice(SIGNALS)} to {chance.choice(RECEIVERS)}",
        "full disk": chance.choice((0, 0, 1, 2, 3, 5, 8)),
    }
    return Fault(kind, details.get(kind), process, place, visits[process][place]["line"], visit)


@cache
def _lines_that_can_fail(file):
    """Those on which a call begins, but for the heads of ``with`` statements.

    Python comes back to such a head just before ``__exit__``, where nothing real can be raised.
    """
    nodes = list(ast.walk(ast.parse((ROOT / file).read_text("utf-8"))))
    lines = {node.lineno for node in nodes if isinstance(node, ast.Call)}
    for node in nodes:
        if isinstance(node, ast.With):
            lines -= set(range(node.lineno, node.body[0].lineno))
    return lines
