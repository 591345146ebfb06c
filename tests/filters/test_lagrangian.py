"""BlockLagrangian: its maps by both methods, and restarts."""

import lzma
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from parablocks import perf
from parablocks.filters.parallel import BlockLagrangian
from support.datasets import SPLITS, arrays_of, image, piece, rectilinear
from support.flows import Unsteady, carrying, solid, spiral, swirl
from support.running import complaint, run
from support.simulations import feed, live, map_bytes, stored_map

LASTED, LEFT, DROPPED = 7, 1, 9
TIMES = (1 + 0.02 * np.arange(15) + 0.004 * (np.arange(15) % 3)).tolist()
SPACES = {
    "image": lambda: image((13, 11, 9), (-2, -2, -2), (1 / 3, 0.4, 0.5)),
    "rectilinear": lambda: rectilinear(*[[-2, -1.2, -1, 0.1, 0.5, 2]] * 3),
    "mesh": lambda: solid("tetrahedra", 4, warp=lambda points: points),
}


def record(comm, folder, times=TIMES, flow=swirl, space="image", split="pieces", **properties):
    """Returns the filter, and what it said."""
    whole, place = SPACES[space](), (comm.rank, comm.size) if comm else (0, 1)
    recorder = live(BlockLagrangian, comm, **{"Directory": folder, "Interval": 5} | properties)
    return recorder, feed(
        recorder, times, lambda t: SPLITS[split](carrying(whole, flow, t), *place)
    )


def recorded(comm, folder, options):
    recorder, said = record(comm, folder, **options)
    recorder.Finish()
    return said


@pytest.mark.parametrize("space", SPACES)
def test_maps_follow_scipys_paths_to_second_order(tmp_path, space):
    errors = []
    for steps in (5, 10):
        times = np.linspace(1, 1.4, 2 * steps + 1).tolist()
        options = {"flow": spiral, "space": space, "Interval": steps, "SamplingDimensions": 6}
        assert not record(None, tmp_path / f"{steps}", times, **options)[1]
        found = stored_map(tmp_path / f"{steps}/flow_map_000001.vti")
        assert (
            found["FlowMapTimes"][:2].tolist() == [times[steps], 1.4] and len(found["seeds"]) == 216
        )

        def velocity(t, state):
            return np.ravel(spiral(*state.reshape(3, -1), t))

        path = solve_ivp(
            velocity,
            (1.2, 1.4),
            found["seeds"].T.ravel(),
            rtol=1e-12,
            atol=1e-12,
            t_eval=times[steps + 1 :],
        )
        path = path.y.reshape(3, 216, -1)
        stays = np.abs(path).max(axis=(0, 2)) <= 2
        assert np.array_equal(found["ReasonForTermination"], np.where(stays, LASTED, LEFT))
        errors.append(np.abs(found["FlowMap"] - path[..., -1].T)[stays].max())
    assert errors[0] < 4e-4 and errors[0] / errors[1] == pytest.approx(4, rel=0.05)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"split": "first rank", "BlocksPerRank": 3},
        {"Periodic": (1, 0, 1)},
        {"space": "mesh", "SamplingDimensions": 5},
    ],
    ids=str,
)
def test_exchanged_maps_are_the_same_files_from_any_ranks(ranks, size, tmp_path, options):
    assert not recorded(None, tmp_path / "one", options | {"split": "pieces"})
    assert ranks.run(size, recorded, tmp_path / "many", options) == [""] * size
    assert len(map_bytes(tmp_path / "one")) == 3
    assert map_bytes(tmp_path / "many") == map_bytes(tmp_path / "one")


def test_a_series_gives_the_maps_that_its_simulation_would(tmp_path):
    recorded(None, tmp_path / "live", {})
    source = Unsteady(TIMES, lambda time: carrying(SPACES["image"](), swirl, time))
    last = run(BlockLagrangian, source, "v", Directory=tmp_path / "later", Interval=5)
    assert map_bytes(tmp_path / "later") == map_bytes(tmp_path / "live")
    expected = stored_map(tmp_path / "live/flow_map_000002.vti")["FlowMap"]
    assert np.array_equal(arrays_of(last.GetPointData())["FlowMap"], expected)


def wind(x, y, z, t):
    return 1.3, 0 * y, 0


def without_exchange(comm, folder):
    recorder, _ = record(
        comm,
        folder,
        TIMES[:2],
        wind,
        Method="Communication Free",
        Interval=14,
        SamplingDimensions=(41, 3, 3),
    )
    whole, before = SPACES["image"](), perf.snapshot()
    feed(recorder, TIMES[2:-1], lambda t: piece(carrying(whole, wind, t), comm.rank, comm.size))
    spent = perf.snapshot() - before
    feed(recorder, TIMES[-1:], lambda t: piece(carrying(whole, wind, t), comm.rank, comm.size))
    counted = arrays_of(recorder.GetOutput().GetFieldData())["DroppedParticles"]
    return piece(whole, comm.rank, comm.size).GetBounds(), spent, counted.tolist()


def test_without_exchange_just_those_that_cross_a_face_are_dropped_and_nothing_is_sent(
    ranks, tmp_path
):
    [(bounds, *_), _] = outcomes = ranks.run(2, without_exchange, tmp_path)
    found = stored_map(tmp_path / "flow_map_000000.vti")
    ends = found["seeds"] + np.array([1.3 * (TIMES[-1] - TIMES[0]), 0, 0])
    crosses = (found["seeds"][:, 0] < bounds[1] - 1e-9) & (ends[:, 0] > bounds[1])
    expected = np.select([crosses, ends[:, 0] > 2], [DROPPED, LEFT], LASTED)
    assert crosses.any() and np.array_equal(found["ReasonForTermination"], expected)
    assert found["FlowMap"][expected == LASTED] == pytest.approx(ends[expected == LASTED])
    for _, spent, counted in outcomes:
        assert counted == [crosses.sum()] and "messages sent" not in spent.counters
        assert not any(path.endswith("wait") for path in spent.timers)


@pytest.mark.parametrize(
    "options",
    [{}, {"Periodic": 1}, {"split": "first rank"}, {"space": "mesh", "SamplingDimensions": 7}],
    ids=str,
)
def test_those_that_are_not_dropped_end_where_exchange_takes_them(ranks, size, tmp_path, options):
    recorded(None, tmp_path / "all", options | {"split": "pieces"})
    ranks.run(size, recorded, tmp_path / "some", options | {"Method": "Communication Free"})
    whole, found = (stored_map(tmp_path / n / "flow_map_000001.vti") for n in ("all", "some"))
    lasted, reasons = (m["ReasonForTermination"] == LASTED for m in (found, whole))
    assert found["FlowMap"][lasted] == pytest.approx(whole["FlowMap"][lasted], abs=1e-12)
    assert (found["ReasonForTermination"][reasons & ~lasted] == DROPPED).all()
    assert lasted.sum() >= reasons.sum() * (1 if size == 1 or "split" in options else 0.6)


def failing_on_the_last_rank(comm, folder):
    recorder, _ = record(comm, folder, TIMES[:2], Method="Communication Free")
    whole, errors = SPACES["image"](), []
    for number, time in enumerate(TIMES[2:7]):
        data = piece(carrying(whole, swirl, time), comm.rank, comm.size)
        if not number and comm.rank == comm.size - 1:
            data.GetPointData().RemoveArray("v")
        feed(recorder, [time], lambda _, data=data: data)
        errors.append("no point array 'v'" in recorder.GetLastError())
    return errors


def test_without_exchange_a_failure_reaches_all_ranks_when_they_next_meet(ranks, tmp_path):
    assert ranks.run(3, failing_on_the_last_rank, tmp_path) == [[0, 0, 0, 1, 0]] * 3


def interrupted(comm, folder, times, options):
    return record(comm, folder, times, **options)[1]


@pytest.mark.parametrize(
    ("method", "sizes"), [("Exchange", (2, 3)), ("Communication Free", (3, 3))]
)
@pytest.mark.parametrize(("last", "first"), [(8, 8), (8, 9), (13, 4), (11, 10)])
def test_a_restart_from_a_checkpoint_changes_no_byte(ranks, tmp_path, method, sizes, last, first):
    """No seed is on a face: without exchange, either of its ranks might go on with it."""
    options = {"Method": method, "CheckpointInterval": 2, "SamplingDimensions": 8}
    ranks.run(sizes[0], recorded, tmp_path / "whole", options)
    ranks.run(sizes[0], interrupted, tmp_path / "parts", TIMES[: last + 1], options)
    said, *_ = ranks.run(sizes[1], recorded, tmp_path / "parts", options | {"times": TIMES[first:]})
    assert map_bytes(tmp_path / "parts") == map_bytes(tmp_path / "whole")
    assert ("were moved to" in said) == (last - first > 1)


def test_a_run_that_has_finished_is_taken_up_and_its_short_map_completed(tmp_path):
    recorded(None, tmp_path / "whole", {})
    recorded(None, tmp_path / "parts", {"times": TIMES[:8]})
    assert stored_map(tmp_path / "parts/flow_map_000001.vti")["FlowMapTimes"][1] == TIMES[7]
    assert not recorded(None, tmp_path / "parts", {"times": TIMES[8:]})
    assert map_bytes(tmp_path / "parts") == map_bytes(tmp_path / "whole")


def test_the_maps_and_the_checkpoint_of_release_0_1_0_are_continued(tmp_path):
    """That release wrote them from the first 8 steps, with its field data as text."""
    released, options = Path(__file__).with_name("maps_0.1.0"), {"SamplingDimensions": 4}
    for packed in released.rglob("*.xz"):
        file = tmp_path / "parts" / packed.relative_to(released).with_suffix("")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(lzma.decompress(packed.read_bytes()))
    first = map_bytes(tmp_path / "parts")["flow_map_000000.vti"]
    recorded(None, tmp_path / "whole", options)
    assert not recorded(None, tmp_path / "parts", options | {"times": TIMES[8:]})
    assert map_bytes(tmp_path / "parts")["flow_map_000000.vti"] == first
    for name in map_bytes(tmp_path / "whole"):
        ours, whole = (stored_map(tmp_path / folder / name) for folder in ("parts", "whole"))
        for array in ("FlowMap", "ReasonForTermination", "FlowMapTimes", "FlowMapCounts"):
            assert ours[array] == pytest.approx(whole[array], abs=1e-12), (name, array)


def test_without_a_checkpoint_a_map_that_covers_the_restart_is_kept_or_the_gap_is_named(tmp_path):
    recorded(None, tmp_path / "whole", {})
    for name, last in (("covered", 11), ("gap", 8)):
        record(None, tmp_path / name, TIMES[:last])
    assert not recorded(None, tmp_path / "covered", {"times": TIMES[7:]})
    for name, (ours, whole) in {
        n: (stored_map(tmp_path / "covered" / n), stored_map(tmp_path / "whole" / n))
        for n in map_bytes(tmp_path / "whole")
    }.items():
        assert np.array_equal(ours["FlowMap"], whole["FlowMap"]), name
    said = recorded(None, tmp_path / "gap", {"times": TIMES[7:]})
    assert f"No flow map covers the time from {TIMES[5]:.10g} to {TIMES[7]:.10g}" in said


def test_a_new_run_in_an_old_folder_loses_none_of_its_maps(tmp_path):
    recorded(None, tmp_path, {})
    old = map_bytes(tmp_path)
    assert "superseded_1" in recorded(None, tmp_path, {"flow": spiral, "times": TIMES[:6]})
    assert (
        map_bytes(tmp_path / "superseded_1").items() >= old.items()
        and len(map_bytes(tmp_path)) == 1
    )


def test_what_cannot_be_recorded_is_refused(tmp_path):
    steady = carrying(SPACES["image"](), swirl)
    assert "fewer than two time steps" in complaint(BlockLagrangian, steady, "v")
    assert "has no time" in complaint(BlockLagrangian, steady, "v", TimeSource="Simulation")
    (tmp_path / "file").write_text("")
    assert "file cannot be made" in record(None, tmp_path / "file", TIMES[:6])[1]
    (tmp_path / "flow_map_000000.vti").write_text("<VTKFile>")
    assert "is damaged, or no flow map" in record(None, tmp_path, TIMES[:1])[1]


def with_a_bad_step(comm, folder):
    recorder, _ = record(comm, folder, TIMES[:3])
    whole = SPACES["image"]()
    bad = piece(whole if comm.rank else carrying(whole, swirl), comm.rank, comm.size)
    feed(recorder, TIMES[3:4], lambda _: bad)
    error = recorder.GetLastError()
    feed(recorder, TIMES[4:], lambda t: piece(carrying(whole, swirl, t), comm.rank, comm.size))
    recorder.Finish()
    return error


def test_a_step_that_cannot_be_read_is_only_left_out(ranks, tmp_path):
    assert all(
        "has no array 'v'" in error for error in ranks.run(3, with_a_bad_step, tmp_path / "bad")
    )
    recorded(None, tmp_path / "without", {"times": TIMES[:3] + TIMES[4:]})
    for name in map_bytes(tmp_path / "without"):
        ours, expected = (stored_map(tmp_path / folder / name) for folder in ("bad", "without"))
        assert np.array_equal(ours["FlowMap"], expected["FlowMap"])
