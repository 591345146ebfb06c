import numpy as np
import pytest

from parablocks.filters import BlockThreshold, JetInCrossFlow
from parablocks.filters.parallel import BlockStreamlines
from support.datasets import arrays_of
from support.running import messages


@pytest.mark.parametrize(
    "spelling", [2, np.int64(2), "Above Upper Threshold", "above_upper_threshold"]
)
def test_a_choice_takes_its_name_or_its_number(spelling):
    threshold = BlockThreshold()
    threshold.SetThresholdMethod(spelling)
    assert threshold.GetThresholdMethod() == 2


def test_three_values_may_be_given_singly_or_together():
    tracer = BlockStreamlines()
    for arguments in ((1, 0, 1), ([True, False, True],), (np.array([1, 0, 1]),)):
        tracer.SetPeriodic(0)
        tracer.SetPeriodic(*arguments)
        assert tracer.GetPeriodic() == (1, 0, 1)


def test_only_a_new_value_makes_a_filter_run_again():
    threshold, other = BlockThreshold(), BlockThreshold()
    threshold.SetLowerThreshold(1)
    stamp = threshold.GetMTime()
    threshold.SetLowerThreshold(1.0)
    assert threshold.GetMTime() == stamp
    threshold.SetLowerThreshold(2)
    assert threshold.GetMTime() > stamp
    assert other.GetLowerThreshold() == -np.inf


def jet(number=0, count=1, resolution=10):
    source = JetInCrossFlow()
    source.SetResolution(resolution)
    source.UpdatePiece(number, count, 0)
    return source


def test_each_piece_of_the_jet_is_a_part_of_the_whole():
    whole = arrays_of(jet().GetOutput().GetPointData())["velocity"].reshape(11, 11, 21, 3)
    for number in range(5):
        part = jet(number, 5).GetOutput()
        i, last_i, j, last_j, k, last_k = part.GetExtent()
        expected = whole[k : last_k + 1, j : last_j + 1, i : last_i + 1].reshape(-1, 3)
        assert len(expected) < whole[..., 0].size / 3
        assert np.array_equal(arrays_of(part.GetPointData())["velocity"], expected)


def test_the_jet_gives_the_last_step_that_is_not_after_the_time_asked_for():
    source, seen = JetInCrossFlow(), {}
    source.SetResolution(4)
    source.SetNumberOfTimeSteps(3)
    for time in (-1, 0, 9.9, 10, 25):
        source.UpdateTimeStep(time)
        seen[time] = arrays_of(source.GetOutput().GetPointData())["velocity"].tobytes()
    steady = arrays_of(jet(resolution=4).GetOutput().GetPointData())["velocity"].tobytes()
    assert source.GetTimestepValues() == [0, 10, 20]
    assert seen[-1] == seen[0] == seen[9.9] == steady
    assert len({steady, seen[10], seen[25]}) == 3


def test_a_jet_without_cells_is_refused():
    with messages():
        assert "Resolution is 0" in jet(resolution=0).GetLastError()
