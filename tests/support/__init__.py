"""What the tests share: real MPI ranks, datasets, and ways to compare results."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RANK_COUNTS = tuple(map(int, os.environ.get("PARABLOCKS_RANKS", "1,2,3,4,7").split(",")))
