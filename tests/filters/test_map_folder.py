"""A folder of flow maps holds those of one flow."""

import re

import numpy as np
import pytest

from parablocks.filters.parallel import BlockLagrangian
from support.datasets import image, piece
from support.flows import Unsteady, carrying, swirl
from support.running import configured, messages
from support.simulations import feed, live, map_bytes, stored_map

TIMES = (1 + 0.02 * np.arange(13)).tolist()


def faster(x, y, z, t):
    return tuple(1.05 * component for component in swirl(x, y, z, t))


def backward(x, y, z, t):
    return tuple(-component for component in swirl(x, y, z, t))


def step(flow, time):
    return carrying(image((9, 9, 9), (-2, -2, -2), (0.5, 0.5, 0.5)), flow, time)


def from_series(folder, times, flow=swirl, **properties):
    """Returns the error."""
    source = Unsteady(times, lambda time: step(flow, time))
    recorder = configured(BlockLagrangian, source, "v", Directory=folder, Interval=4, **properties)
    with messages():
        recorder.Update()
    return recorder.GetLastError()


def from_simulation(comm, folder, times, flow=swirl, properties=()):
    """Returns what was said."""
    place = (comm.rank, comm.size) if comm else (0, 1)
    recorder = live(BlockLagrangian, comm, Directory=folder, Interval=4, **dict(properties))
    said = feed(recorder, times, lambda time: piece(step(flow, time), *place))
    recorder.Finish()
    return said


def everything(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("first", "options", "cause"),
    [
        (8, {"flow": faster}, "other velocities at the time 1.16"),
        (2, {"flow": faster}, "other velocities at the time 1.08"),
        (10, {"flow": faster}, "they end at the time 1.16"),
        (8, {"SamplingDimensions": 4}, "other seeds"),
    ],
)
def test_a_series_of_other_data_is_refused_and_changes_nothing(tmp_path, first, options, cause):
    assert not from_series(tmp_path, TIMES[:9])
    before = everything(tmp_path)
    assert cause in from_series(tmp_path, TIMES[first:], **options)
    assert everything(tmp_path) == before


@pytest.mark.parametrize("first", [2, 8])
def test_later_steps_of_the_same_series_continue_its_maps(tmp_path, first):
    for name, times in (("whole", TIMES), ("parts", TIMES[:9]), ("parts", TIMES[first:])):
        assert not from_series(tmp_path / name, times)
    names = map_bytes(tmp_path / "parts")
    assert len(names) == 3
    for name in names:
        whole, parts = (stored_map(tmp_path / folder / name) for folder in ("whole", "parts"))
        assert np.array_equal(parts["FlowMap"], whole["FlowMap"])


@pytest.mark.parametrize(
    ("first", "flow", "properties"),
    [
        (6, faster, {}),
        (7, backward, {"Method": "Communication Free"}),
        (9, backward, {}),
        (6, swirl, {"SamplingDimensions": 4}),
    ],
)
def test_another_simulation_moves_the_old_maps_aside(tmp_path, ranks, first, flow, properties):
    method = {"Method": properties.get("Method", "Exchange")}
    from_simulation(None, tmp_path, TIMES[:7], swirl, method)
    old = map_bytes(tmp_path)
    said, _ = ranks.run(2, from_simulation, tmp_path, TIMES[first:], flow, properties)
    assert "The earlier flow maps were moved to" in said
    assert map_bytes(tmp_path / "superseded_1").items() >= old.items()
    assert stored_map(tmp_path / "flow_map_000000.vti")["TimeValue"] == TIMES[first]


def test_a_folder_whose_files_have_no_probes_still_restarts(tmp_path):
    from_simulation(None, tmp_path / "whole", TIMES)
    from_simulation(None, tmp_path / "old", TIMES[:7])
    for path in (tmp_path / "old").rglob("*.vti"):
        content, count = re.subn(rb'<DataArray[^>]*"FlowMapProbes".*\n', b"", path.read_bytes())
        assert count == 1
        path.write_bytes(content)
    assert not from_simulation(None, tmp_path / "old", TIMES[6:])
    old, whole = (list(map_bytes(tmp_path / name).values()) for name in ("old", "whole"))
    assert old[1:] == whole[1:] != []


def test_a_series_that_fails_half_way_leaves_the_old_maps_in_place(tmp_path):
    def failing(time):
        return step(faster, time) if time < TIMES[10] else image()

    assert not from_series(tmp_path, TIMES)
    before = everything(tmp_path)
    source = Unsteady(TIMES, failing)
    recorder = configured(BlockLagrangian, source, "v", Directory=tmp_path, Interval=4)
    with messages():
        recorder.Update()
    assert recorder.GetLastError() and everything(tmp_path) == before
