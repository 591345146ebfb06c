"""What the tests share: real MPI ranks, datasets, and ways to compare results."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RANK_COUNTS = (1, 2, 3, 4, 7)
