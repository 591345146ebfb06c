"""What the tests share: real MPI ranks, datasets, and ways to compare results."""

import importlib.util
import os
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PACKAGE_FOLDERS = re.findall(  # each package's name, and its folder in the checkout
    r'^"(parablocks.*)" = "(.*)"$', (ROOT / "pyproject.toml").read_text("utf-8"), re.MULTILINE
)
RANK_COUNTS = tuple(map(int, os.environ.get("PARABLOCKS_RANKS", "1,2,3,4,7").split(",")))
HAS_MPI = bool(importlib.util.find_spec("mpi4py"))  # without it, ParaView runs on one rank
