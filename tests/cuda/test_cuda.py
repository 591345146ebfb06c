"""The CUDA device without a GPU: run in Numba's simulator, compiled to PTX, and refused."""

import importlib
import importlib.util
import pickle
import pkgutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numba
import pytest

from parablocks.filters import BlockThreshold
from parablocks.filters.parallel import BlockStreamlines
from support.datasets import filled, image
from support.flows import carrying, solid, swirl
from support.programs import outcome
from support.running import complaint, run

needs_compiler = pytest.mark.skipif(
    not importlib.util.find_spec("numba_cuda"), reason="The extra 'cuda' is not installed."
)


@pytest.fixture(scope="module")
def simulation(tmp_path_factory):
    """The status and output of ``simulated.py``, and its log."""
    log = tmp_path_factory.mktemp("cuda") / "launches"
    cases = Path(__file__).with_name("simulated.py")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", cases]
    return *outcome(command, log.parent, NUMBA_ENABLE_CUDASIM=1, CUDA_LAUNCHES=log), log


@needs_compiler
@pytest.mark.full
def test_the_device_code_gives_the_cpus_results_in_the_simulator(simulation):
    status, output, _ = simulation
    assert status == 0 and "skipped" not in output, output


@needs_compiler
@pytest.mark.full
def test_every_kernel_compiles_to_ptx_for_the_arguments_it_was_given(simulation, monkeypatch):
    from numba import cuda
    from numba.cuda import dispatcher

    from parablocks.worklets import cuda as package

    # Numba compiles a kernel's helpers for the current GPU, whatever target it is given.
    wanted, target = {}, SimpleNamespace(compute_capability=(9, 0))
    monkeypatch.setattr(dispatcher, "get_current_device", lambda: target)
    for names, arguments in pickle.loads(simulation[-1].read_bytes()):
        maker, *worklet = (getattr(importlib.import_module(m), name) for m, name in names)
        kernel = maker(*worklet) if worklet else maker
        wanted[kernel, tuple(map(numba.typeof, arguments))] = maker
    for kernel, types in wanted:
        code, _ = cuda.compile_ptx(kernel.py_func, types, cc=target.compute_capability)
        assert ".visible .entry" in code

    for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        for value in vars(importlib.import_module(module.name)).values():
            is_kernel = getattr(value, "targetoptions", {}).get("device") is False
            assert not is_kernel or value in wanted.values(), value


@pytest.mark.parametrize("kind", [BlockThreshold, BlockStreamlines])
def test_without_a_gpu_auto_runs_and_cuda_says_what_is_missing(kind, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert run(kind, filled(image()), Device="Auto").GetNumberOfCells()
    missing = "no NVIDIA GPU" if importlib.util.find_spec("numba_cuda") else "numba-cuda[cu12]"
    assert missing in complaint(kind, filled(image()), Device="CUDA")


def test_cuda_refuses_to_trace_through_a_mesh():
    mesh = carrying(solid("hexahedra", 3), swirl)
    assert "Resample To Image" in complaint(BlockStreamlines, mesh, "v", Device="CUDA")
