"""Runs each benchmark's headline rows, and writes them into the README and docs/benchmarks.md."""

from __future__ import annotations

import importlib
import re
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from report import Row, machine, print_heading, print_row
from run import BENCHMARKS

ROOT = Path(__file__).parents[1]
AHEAD, BEHIND = "#2b6cb0", "#c05621"
# The rows of the README's table, each with a pattern for the workloads that it sums up.
HEADLINES = {
    "Threshold": "Threshold of 256",
    "Streamlines": "Streamlines,",
    "Pathlines": "Pathlines|Ocean drift",
    "Morse-Smale": ".*Morse-Smale complex",
    "Entropy": "Entropy in",
    "Voronoi cells": "Voronoi",
    "Compositing": "Compositing",
}


def main() -> None:
    start, rows = time.perf_counter(), []
    print_heading()
    for module in map(importlib.import_module, BENCHMARKS):
        for row in module.headline() if hasattr(module, "headline") else ():
            print_row(row)
            rows.append(row)
    minutes = (time.perf_counter() - start) / 60
    publish(rows, f"{machine()}. The run took {minutes:.0f} minutes.", ROOT)


def publish(rows: Sequence[Row], where: str, root: Path) -> None:
    """Put ``rows`` in the pages under ``root``. ``where`` says what they were measured on."""
    races = [row for row in rows if row.has_rival]
    others = [row for row in rows if not row.has_rival]
    page = root / "docs/benchmarks.md"
    _replace(root / "README.md", "races", _summary(races))
    _replace(page, "machine", where)
    _replace(page, "races", _whole_table(races, "Peer"))
    _replace(page, "others", _whole_table(others, "Beside"))
    _draw(races, root / "docs/benchmarks.png")


def _summary(races: Sequence[Row]) -> str:
    """For each headline, the least and the greatest of its ratios, and the peers."""
    lines = []
    for job, pattern in HEADLINES.items():
        rows = [row for row in races if re.match(pattern, row.workload)]
        least, greatest = (_figure(end(row.ratio for row in rows)) for end in (min, max))
        peers = dict.fromkeys(row.peer_name.split(",")[0] for row in rows)
        ratios = least if least == greatest else f"{least} to {greatest}"
        lines.append([job, ", ".join(peers), ratios])
    return _table(["Job", "Beside", "Times as fast"], lines)


def _whole_table(rows: Sequence[Row], other: str) -> str:
    heading = ["Workload", "Cores", "Ours", other, "Its time", "Ratio", "Ours (MB)", "Its (MB)"]
    return _table(heading, map(_cells, rows))


def _cells(row: Row) -> list[str]:
    ours, peer = row.ours, row.peer
    times = [row.peer_name, _duration(peer.seconds), _figure(row.ratio)] if peer else [""] * 3
    memory = [f"{ours.megabytes:.0f}", f"{peer.megabytes:.0f}" if peer else ""]
    return [row.workload, str(row.cores), _duration(ours.seconds), *times, *memory]


def _table(heading: list[str], rows: Iterable[list[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (heading, *rows)]
    return "\n".join([lines[0], "|---" * len(heading) + "|", *lines[1:]])


def _figure(number: float) -> str:
    """With two digits, which is all that the noise allows."""
    return f"{number:.0f}" if number >= 9.95 else f"{number:#.2g}"


def _duration(seconds: float) -> str:
    if seconds < 1e-4:
        return f"{seconds * 1e6:.3g} µs"
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def _replace(page: Path, name: str, text: str) -> None:
    """Put ``text`` between the two comments of that ``name``."""
    first, last = f"<!-- {name} -->", f"<!-- end of {name} -->"
    before, after = re.split(f"{first}.*{last}", page.read_text(), flags=re.DOTALL)
    page.write_text(f"{before}{first}\n\n{text}\n\n{last}{after}")


def _draw(races: Sequence[Row], path: Path) -> None:
    """A bar for each ratio, from 1 on a logarithmic axis."""
    rows = sorted(races, key=lambda row: row.ratio)
    ratios = [row.ratio for row in rows]
    figure = Figure(figsize=(11, 0.27 * len(rows) + 0.8), layout="constrained")
    axes = figure.subplots()
    colours = [AHEAD if ratio >= 1 else BEHIND for ratio in ratios]
    bars = axes.barh(range(len(rows)), [ratio - 1 for ratio in ratios], left=1, color=colours)
    axes.bar_label(bars, list(map(_figure, ratios)), padding=3, fontsize=9)
    axes.set_yticks(range(len(rows)), [f"{row.workload} / {row.peer_name}" for row in rows])
    axes.set_xscale("log")
    axes.set_xticks(ticks := [0.2, 0.5, 1, 2, 5, 10, 20, 50], list(map(str, ticks)))
    axes.set_xlim(min(*ratios, 1) / 1.6, max(ratios) * 1.5)
    axes.set_xlabel("Times as fast as the peer")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.margins(y=0.01)
    axes.tick_params(labelsize=9)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    main()
