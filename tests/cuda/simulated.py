"""The device code beside the CPU's. ``test_cuda.py`` runs these with Numba's simulator switched on.

Each kernel that is launched is noted in ``CUDA_LAUNCHES``, with samples of its arguments.
"""

import os
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
from numba import cuda
from numba.cuda.simulator.kernelapi import FakeCUDAShared

import compaction_cuda
from parablocks import perf
from parablocks.analysis.threshold import GridCells, Rule, select
from parablocks.analysis.tracing import GridFlow, particles
from parablocks.analysis.tracing.device_tracer import DeviceTracer, tracer_on
from parablocks.analysis.tracing.seeds import Seeds
from parablocks.analysis.tracing.stepping import Reason, Stepping
from parablocks.analysis.tracing.tracer import BlockWindow, columns_for
from parablocks.comm import BlockField, Box, Group, Piece
from parablocks.datamodel.grid import Grid
from parablocks.filters import BlockThreshold
from parablocks.filters.parallel import BlockStreamlines
from parablocks.worklets.cuda import bits, runtime
from parablocks.worklets.devices import Device
from support.cells import described
from support.datasets import KINDS, add, arrays_of, cloud, filled, image, rectilinear, turned
from support.flows import carrying, swirl
from support.lines import assert_identical, lines_of
from support.running import CELLS, POINTS, run

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # kernels count on NaN

RANGE = {"LowerThreshold": 0.125, "UpperThreshold": 0.875}


def sample_of(value):
    if isinstance(value, tuple):
        return tuple(map(sample_of, value))
    return np.empty((0,) * value.ndim, value.dtype) if hasattr(value, "copy_to_host") else value


def shared_array(memory, shape, dtype):
    """The simulator's own looks and then allocates, so two threads can each get an array."""
    return memory._allocations.setdefault(sys._getframe(1).f_lineno, np.empty(shape, dtype))


@pytest.fixture(scope="module", autouse=True)
def _small_blocks_and_a_log():
    """Each of the simulator's threads is one of Python's, so blocks are kept small."""
    launches, launch = [], runtime.launch

    def noted(kernel, threads, *arguments):
        functions = kernel.fn, *(cell.cell_contents for cell in kernel.fn.__closure__ or ())
        names = [(f.__module__, f.__qualname__.split(".")[0]) for f in functions]
        launches.append((names, sample_of(arguments)))
        launch(kernel, threads, *arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(FakeCUDAShared, "array", shared_array)
        patch.setattr(runtime, "THREADS", 4)
        patch.setattr(runtime, "_MOST_BLOCKS", 3)
        patch.setattr(runtime, "launch", noted)
        sys.setswitchinterval(1e-4)
        yield
    Path(os.environ["CUDA_LAUNCHES"]).write_bytes(pickle.dumps(launches))


@pytest.mark.parametrize("count", [1, 4, 5, 16, 17, 70])
def test_a_scan_is_numpys_running_sum(count):
    values = np.random.default_rng(count).integers(2**40, size=count)
    found = runtime.download(bits.accumulate(runtime.upload(values)))
    assert found.tolist() == np.cumsum(values).tolist()


@pytest.mark.parametrize("method", compaction_cuda.METHODS)
@pytest.mark.parametrize("share", [0, 0.1, 1])
def test_both_methods_of_the_benchmark_compact_as_numpy_does(method, share):
    values = np.random.default_rng(0).random(300, "f4")
    kept = method(runtime.upload((values < share).view("u1")), runtime.upload(values))
    assert runtime.download(kept).tolist() == values[values < share].tolist()


def assert_same_cells(data, array, **properties):
    ours, expected = (
        run(BlockThreshold, data, array, Device=name, **properties) for name in ("CUDA", "CPU")
    )
    assert ours.GetNumberOfPoints() == expected.GetNumberOfPoints()
    np.testing.assert_equal(described(ours), described(expected))
    return ours.GetNumberOfCells()


@pytest.mark.parametrize("kind", KINDS)
def test_threshold_keeps_the_cpus_cells_of_every_kind_of_dataset(kind):
    data = filled(KINDS[kind]())
    assert 0 < assert_same_cells(data, "value", **RANGE) < data.GetNumberOfCells()


@pytest.mark.parametrize("kind", ["image", "unstructured"])
@pytest.mark.parametrize(
    ("array", "rule"),
    [
        ((CELLS, "value"), {"Invert": 1}),
        ((POINTS, "value"), {"AllScalars": 0, "UpperThreshold": 0.125}),
        ((POINTS, "value"), {"AllScalars": 0, "UseContinuousCellRange": 1, "UpperThreshold": 0.2}),
        ((POINTS, "vector"), {"SelectedComponent": 3, "UpperThreshold": 1.3}),
        ((CELLS, "vector"), {"ComponentMode": "All"}),
        ((CELLS, "vector"), {"ComponentMode": "Any", "UpperThreshold": 0.2}),
    ],
)
def test_threshold_follows_every_rule(kind, array, rule):
    data = filled(KINDS[kind]())
    assert 0 < assert_same_cells(data, array, **RANGE | rule) < data.GetNumberOfCells()


@pytest.mark.parametrize("kind", ["i1", "u2", "i8", "u8", "f4", "f8"])
def test_a_mask_compares_every_type(kind):
    data, values = image((7, 1, 1)), np.array([0.1, 0.05, 3, 4, 0, 1]).astype(kind)
    values[-1] = np.nan if kind[0] == "f" else np.iinfo(kind).max
    add(data.GetCellData(), "f", values)
    rule = {"LowerThreshold": 0.1, "UpperThreshold": 3.5, "OutputMode": "Mask", "Device": "CUDA"}
    mask = arrays_of(run(BlockThreshold, data, (CELLS, "f"), **rule).GetCellData())["ThresholdMask"]
    assert mask.tolist() == [0.1 <= float(value) <= 3.5 for value in values]


@pytest.mark.parametrize(("kind", "base"), [("i8", -(2**63)), ("u8", 2**64 - 6)])
def test_64_bit_integers_are_compared_exactly(kind, base):
    data = image((7, 1, 1))
    add(data.GetCellData(), "f", np.array([base + n for n in range(6)], kind))
    rule = {"LowerThreshold": base + 2, "UpperThreshold": base + 3, "Device": "CUDA"}
    kept = arrays_of(run(BlockThreshold, data, (CELLS, "f"), **rule).GetCellData())["f"]
    assert kept.tolist() == [base + 2, base + 3]


def test_a_mirrored_grid_far_from_the_origin_has_the_cpus_cells():
    data = filled(image((4, 3, 3), origin=(5e5, 5572094, 0), spacing=(0.2, -0.2, 0.2)))
    assert assert_same_cells(data, (CELLS, "value"), **RANGE)


@pytest.mark.parametrize("kind", ["xy plane", "unstructured"])
def test_all_cells_or_none_may_pass(kind):
    data = filled(KINDS[kind]())
    assert assert_same_cells(data, "value", LowerThreshold=0) == data.GetNumberOfCells()
    assert assert_same_cells(data, "value", LowerThreshold=2) == 0


def test_the_tested_array_goes_to_the_device_once():
    data, before = image((20, 20, 3)), perf.snapshot().counters.get("bytes to the device", 0)
    add(data.GetPointData(), "f", np.arange(1200.0))
    run(BlockThreshold, data, "f", UpperThreshold=850, Device="CUDA")
    assert 9600 <= perf.snapshot().counters["bytes to the device"] - before < 1.2 * 9600


def flow_on(grid, kind=float):
    data = carrying(grid, swirl)
    add(data.GetPointData(), "v", arrays_of(data.GetPointData())["v"].astype(kind))
    return data


CUBE = {"dimensions": (9, 8, 7), "origin": (-2, -2, -2), "spacing": (0.5, 0.6, 0.7)}
SEEDS = cloud(np.random.default_rng(0).uniform(-1.9, 1.9, (6, 3)))


def assert_same_lines(data, **properties):
    properties = {"SeedSource": SEEDS, "MaximumSteps": 8} | properties
    ours, expected = (
        lines_of(run(BlockStreamlines, data, "v", Device=name, **properties))
        for name in ("CUDA", "CPU")
    )
    assert len(ours) > 3
    assert_identical(ours, expected)
    return {int(line["reason"]) for line in ours.values()}


@pytest.mark.parametrize("integrator", range(3))
@pytest.mark.parametrize("kind", ["f4", "f8"])
def test_streamlines_are_the_cpus(integrator, kind):
    assert_same_lines(flow_on(image(**CUBE), kind), IntegratorType=integrator)


@pytest.mark.parametrize(
    ("grid", "properties"),
    [
        (image(**CUBE, direction=turned(0.1)), {}),
        (rectilinear(*[np.array([-2, -1.5, -0.2, 0.1, 1, 2])] * 3), {}),
        (image(**CUBE), {"BlocksPerRank": 8}),
        (image(**CUBE), {"Periodic": (1, 1, 1), "InitialIntegrationStep": 0.5}),
        (image(**CUBE), {"ComputeVorticity": 1}),
        (image(**CUBE), {"MaximumTime": 0.3}),
        (image(**CUBE), {"MaximumStreamlineLength": 0.7}),
    ],
)
def test_streamlines_on_every_grid_and_to_every_end(grid, properties):
    assert_same_lines(flow_on(grid), **properties)


def test_streamlines_end_at_missing_values():
    data = flow_on(image(**CUBE))
    arrays_of(data.GetPointData())["v"][::23] = np.nan
    assert Reason.MISSING_DATA in assert_same_lines(data, MaximumSteps=20)


def test_lines_go_on_when_the_pages_run_out(monkeypatch):
    monkeypatch.setattr(DeviceTracer, "ROWS_PER_CALL", 256)
    forward = {"IntegrationDirection": 0, "IntegratorType": 0}
    assert_same_lines(flow_on(image(**CUBE)), MaximumSteps=70, Periodic=(1, 1, 1), **forward)


def test_a_block_is_traced_through_its_present_time_step_and_not_an_earlier_one():
    ends = {}
    for name in ("cuda", "cpu"):
        flows = [uniform_wind(velocity) for velocity in ((1.0, 0, 0), (0, 1.0, 0))]
        space = flows[0].space()
        tracer = tracer_on(Device.named(name), columns_for(flows[0], space, None), "v")
        [(gid, region)] = space.regions.items()
        rules = Stepping(max_steps=3).rules(flows[0].metric, space)
        rules["pause"], rules["page"] = 4, 4
        for step, flow in enumerate(flows):
            values = space.values_of(flow)[gid]
            seeds = Seeds(np.ones((1, 3)), np.arange(1))
            moved = particles.launch(seeds, [1], rules)
            tracer.advance(
                BlockWindow(rules, region, [values], region.flow_arrays(values, None)), moved
            )
            ends[name, step] = moved[0, particles.POSITION :][:3].tolist()
    assert ends["cuda", 0] == ends["cpu", 0] != ends["cpu", 1] == ends["cuda", 1]


def uniform_wind(velocity):
    piece = Piece(Box.of((6, 6, 6)), {"v": np.tile(velocity, (6, 6, 6, 1))})
    return GridFlow(BlockField.adopt(Group(), [piece]), Grid.uniform((6, 6, 6)), "v")


def test_an_array_that_was_changed_in_place_is_tested_by_its_new_values():
    device, values, cells = Device.named("cuda"), np.arange(5.0), GridCells((6,))
    with device.unchanged([values]):
        select(cells, values, Rule(lower=3), on_cells=True, device=device)
    for _ in range(2):
        values[:] = values[::-1] + 1
        kept = select(cells, values, Rule(lower=3), on_cells=True, device=device)
        device.compact(kept, values, found := np.empty(kept.count))
        assert found.tolist() == values[values >= 3].tolist()


def test_the_simulator_is_what_ran():
    assert "simulator" in cuda.jit.__module__
