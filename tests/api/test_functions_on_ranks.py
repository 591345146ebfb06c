"""The Python functions under MPI, and stopped by Ctrl-C."""

import signal
import subprocess
import sys

import numpy as np
import pytest
from scipy import ndimage

import parablocks as pb
from support.datasets import add, arrays_of, image, piece

SCALARS = ndimage.gaussian_filter(np.random.default_rng(0).standard_normal((8, 9, 10)), 1)
FLOW = np.stack([np.roll(SCALARS, shift, 1) for shift in range(3)], axis=-1)
STEPS = np.stack([FLOW, FLOW[::-1], 2 * FLOW])
POINTS = np.random.default_rng(1).random((80, 3))

CALLS = {
    "threshold": (SCALARS, {"lower_threshold": 0.0}),
    "features": (SCALARS, {"lower_threshold": 0.1}),
    "feature_tracks": (STEPS[..., 0], {"lower_threshold": 0.1}),
    "entropy": (SCALARS, {"radius": 1}),
    "morse_smale": (SCALARS, {}),
    "merge_tree": (SCALARS, {}),
    "kmeans": (POINTS, {"k": 3}),
    "voronoi": (POINTS, {}),
    "streamlines": (FLOW, {"seeds": 7 * POINTS[:9]}),
    "pathlines": (STEPS, {"seeds": 7 * POINTS[:9]}),
    "ftle": (STEPS, {}),
    "lagrangian": (STEPS, {"directory": "", "interval": 2}),
}


def parts_of(comm, name):
    """The arrays on the samples, and the rows of all else."""
    data, keywords = CALLS[name]
    found, samples, rows = getattr(pb, name)(data, comm=comm, **keywords), {}, {}
    for part in found.call.operation.RESULT:
        value = getattr(found, part.name, None)
        if part.kind == "samples" and value is not None:
            samples[part.name] = value
        elif part.kind == "geometry":
            rows[part.name] = [cell.tolist() for cell in value.split()]
        elif part.kind == "table" and name != "entropy":  # whose rows are the blocks
            rows[part.name] = list(
                zip(*(column.tolist() for column in value.values()), strict=True)
            )
    return samples, rows


@pytest.mark.mpi
@pytest.mark.parametrize("name", CALLS)
def test_the_ranks_together_give_what_one_gives_alone(ranks, size, name):
    samples, rows = parts_of(None, name)
    outcomes = ranks.run(size, parts_of, name)
    for part, expected in samples.items():
        for own, _ in outcomes:
            np.testing.assert_array_equal(own[part], expected, err_msg=part)
    for part, expected in rows.items():
        joined = [row for _, own in outcomes for row in own[part]]
        assert sorted(map(repr, joined)) == sorted(map(repr, expected)), part


def labels_of_piece(comm):
    whole = image(SCALARS.shape[::-1])
    add(whole.GetPointData(), "values", SCALARS.ravel())
    add(whole.GetPointData(), "id", np.arange(SCALARS.size))
    own = piece(whole, comm.rank, comm.size)
    found = pb.features(own, scalars="values", lower_threshold=0.1, comm=comm)
    return arrays_of(found.labels.GetPointData()), found.table.rows


@pytest.mark.mpi
def test_each_rank_gets_the_labels_of_its_own_vtk_piece(ranks, size):
    labels, count = ndimage.label(SCALARS >= 0.1)
    outcomes = ranks.run(size, labels_of_piece)
    assert [rows for _, rows in outcomes] == [count] + [0] * (size - 1)
    for arrays, _ in outcomes:
        assert np.array_equal(arrays["FeatureId"], labels.ravel()[arrays["id"]] - 1)


def with_odd_rank(comm, changes):
    keywords = {"data": FLOW, "seeds": [[1, 2, 3]]} | (changes if comm.rank == 1 else {})
    pb.streamlines(**keywords, comm=comm)


@pytest.mark.mpi
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"maximum_steps": 5}, "maximum_steps is 2000 on rank 0 and 5 on rank 1"),
        ({"maximum_steps": -5}, "maximum_steps is -5"),
        ({"spacing": 2}, "spacing is None on rank 0 and 2 on rank 1"),
        ({"data": None}, "data is in arrays on rank 0 and not given on rank 1"),
        ({"data": FLOW[:5]}, "offset="),
        ({"seeds": None}, "seeds is in arrays on rank 0 and not given on rank 1"),
        ({"seeds": [[1]]}, "seeds has the shape"),
    ],
)
def test_a_call_that_differs_on_one_rank_raises_on_all(ranks, changes, message):
    for error in ranks.errors(3, with_odd_rank, changes):
        assert isinstance(error, pb.InputError) and message in str(error)


def test_ctrl_c_stops_a_function_that_would_run_for_hours_and_the_next_call_works():
    script = """
import signal, numpy as np, parablocks as pb
signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it
y, x = np.mgrid[-1:1:30j, -1:1:30j]
flow = np.stack([-y, x], axis=-1)
pb.ftle(flow, end_time=1.0)
try:
    pb.ftle(flow, end_time=1e9, time_step=0.1, progress=True)
except KeyboardInterrupt:
    print("stopped", pb.ftle(flow, end_time=1.0).ftle.shape)
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        try:
            while "Tracing" not in (shown := process.stderr.readline()):
                assert shown
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[0] == "stopped (30, 30)\n"
        finally:
            process.kill()


def write_pieces(comm, folder):
    """The last rank has one plane, and so no cell."""
    start, stop = [(0, 4), (4, 7), (7, 8)][comm.rank]
    piece = {"data": SCALARS[start:stop], "offset": (start, 0, 0), "comm": comm}
    pb.write(folder / "values.pvti", **piece)
    pb.write(folder / "labels.pvti", pb.features(lower_threshold=0.1, **piece), comm)
    return len(pb.threshold(**piece).cells)


@pytest.mark.mpi
def test_a_piece_of_one_plane_adds_no_cells_and_can_be_written(ranks, tmp_path):
    assert ranks.run(3, write_pieces, tmp_path) == [4 * 8 * 9, 3 * 8 * 9, 0]
    values = arrays_of(pb.read(tmp_path / "values.pvti").GetPointData())["values"]
    labels = arrays_of(pb.read(tmp_path / "labels.pvti").GetPointData())["FeatureId"]
    assert np.array_equal(values, SCALARS.ravel())
    assert np.array_equal(labels, ndimage.label(SCALARS >= 0.1)[0].ravel() - 1)
