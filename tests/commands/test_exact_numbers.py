"""The commands keep 64-bit integers and far-away places exact, in memory and streamed."""

import numpy as np
import pytest

from parablocks.io.vtk.files import read_dataset
from support.cells import described
from support.datasets import arrays_of, leaves

BASE = 2**63 + 1
STREAMING = pytest.mark.parametrize("budget", [[], ["--memory", "4M"]], ids=["held", "streamed"])


@pytest.fixture
def ramp(tmp_path):
    """``BASE`` and up along x, at 64 x 12 x 12 points."""
    np.save(
        tmp_path / "ramp.npy", np.tile(np.uint64(BASE) + np.arange(64, dtype="u8"), (12, 12, 1))
    )
    return tmp_path / "ramp.npy"


def succeed(command, *arguments):
    status, said = command(*arguments)
    assert status == 0, said


@STREAMING
def test_threshold_keeps_exactly_the_cells_asked_for_in_their_places(command, ramp, budget):
    output, origin = ramp.with_name("kept.pvtu"), (500000, 5572094, 0)
    ends = "--lower-threshold", BASE + 3, "--upper-threshold", BASE + 60
    frame = "--origin", *origin, "--spacing", 0.2, 0.2, 0.2
    succeed(command, "threshold", ramp, "-o", output, *ends, *frame, *budget)
    kept = read_dataset(output)
    [values] = (a for key, a in described(kept).items() if key[0] == "point")
    steps = (described(kept)["places"] - origin) / 0.2
    assert kept.GetNumberOfCells() == 57 * 11 * 11
    assert np.abs(steps - np.rint(steps)).max() < 1e-6
    assert np.array_equal(values - np.uint64(BASE), np.rint(steps[:, 0]))


@STREAMING
def test_entropy_has_a_bin_for_each_of_64_large_integers(command, ramp, budget):
    output = ramp.with_name("entropy.pblk")
    succeed(command, "entropy", ramp, "-o", output, "--radius", 1, *budget)
    assert arrays_of(leaves(read_dataset(output))[0].GetFieldData())["GlobalEntropy"] == [6]


@pytest.mark.both_builds
def test_the_table_of_features_is_saved_with_all_its_digits(command, ramp):
    ends = "--lower-threshold", BASE + 3, "--upper-threshold", BASE + 60
    succeed(command, "features", ramp, "-o", ramp.with_name("found.pblk"), *ends)
    [table] = ramp.parent.glob("found*table*")
    rows = arrays_of(read_dataset(table).GetRowData())
    assert (rows["Minimum"].tolist(), rows["Maximum"].tolist()) == ([BASE + 3], [BASE + 60])
