"""The table of results, in Markdown."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from measure import Measurement

_COLUMNS = {
    "Workload": 39,
    "Cores": 5,
    "Ours (s)": 8,
    "Peer": 22,
    "Peer (s)": 8,
    "Ratio": 6,
    "Ours (MB)": 9,
    "Peer (MB)": 9,
}


class Row(NamedTuple):
    workload: str
    cores: int
    ours: Measurement
    peer_name: str = ""
    peer: Measurement | None = None

    @property
    def has_rival(self) -> bool:
        """Whether the peer is another program, and not ours in another setting."""
        return self.peer is not None and not self.peer_name.startswith("ours")

    @property
    def ratio(self) -> float:
        """How many times as fast as the peer ours is."""
        assert self.peer
        return self.peer.seconds / self.ours.seconds


def machine() -> str:
    """The processor, and the versions that matter most."""
    [processor, *_] = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or ["?"]
    versions = f"VTK {version('vtk')}, Numba {version('numba')}, NumPy {version('numpy')}"
    return f"{processor} with {os.cpu_count()} cores; {versions}"


def print_heading() -> None:
    _print_cells(*_COLUMNS)
    _print_cells(*("-" * width for width in _COLUMNS.values()))


def print_row(row: Row) -> None:
    ours, peer = row.ours, row.peer
    _print_cells(
        row.workload,
        str(row.cores),
        f"{ours.seconds:.3g}",
        row.peer_name,
        f"{peer.seconds:.3g}" if peer else "",
        f"{row.ratio:.3g}" if peer else "",
        f"{ours.megabytes:.0f}",
        f"{peer.megabytes:.0f}" if peer else "",
    )


def print_table(rows: Iterable[Mapping[str, str]]) -> None:
    """For figures that are no race with a peer."""
    for number, row in enumerate(rows):
        if not number:
            print("\n|", " | ".join(row), "|\n" + "|---" * len(row) + "|")
        print("|", " | ".join(row.values()), "|", flush=True)


def require_agreement(agree: bool, ours: Measurement, peer: Measurement) -> None:
    """A ratio means nothing unless both did the same work."""
    if not agree:
        sys.exit(f"The results differ. Ours: {ours.summary}. The peer's: {peer.summary}.")


def _print_cells(*cells: str) -> None:
    print("|", " | ".join(map(str.ljust, cells, _COLUMNS.values())), "|", flush=True)
