"""All that only Linux has is optional."""

import mmap
import os
import resource

import numpy as np
import pytest
from vtkmodules.util.numpy_support import vtk_to_numpy

from parablocks import installation, launch
from parablocks.base import linux
from parablocks.bridge import arrays
from parablocks.io.vtk.files import read_dataset
from support import datasets
from support.programs import succeed

COMMAND = """
import sys
from parablocks.base import linux
linux.IS_LINUX = sys.argv.pop(1) == "Linux"
from parablocks import cli
sys.exit(cli.main())
"""


@pytest.fixture
def elsewhere(monkeypatch):
    monkeypatch.setattr(linux, "IS_LINUX", False)


@pytest.mark.usefixtures("elsewhere")
def test_elsewhere_each_call_gives_its_stated_answer():
    assert linux.loaded_libraries() == ""
    assert list(linux.children_with(os.getppid(), "PATH")) == []
    assert linux.allowed_cores() == set(range(os.cpu_count()))
    assert linux.memory_in_use(resource.RLIMIT_AS) == 0
    assert linux.memory_available() == os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE
    with linux.escape_key() as is_down:
        assert is_down is None


@pytest.mark.usefixtures("elsewhere")
def test_elsewhere_a_zeroed_array_is_all_zeros():
    spec = arrays.ArraySpec.new("mask", np.uint8)
    spec.holding(np.ones(50_000, np.uint8))  # whose memory may be used again
    assert not vtk_to_numpy(arrays.zeroed(spec, 50_000)).any()


@pytest.mark.parametrize("budget", [[], ["--memory", "300M"]], ids=["held", "streamed"])
def test_elsewhere_a_command_gives_what_it_gives_on_linux(tmp_path, budget):
    def kept_values(system):
        output = tmp_path / f"{system}.pblk"
        command = ["threshold", volume, "--lower-threshold", "200", "-o", output, *budget]
        arguments = map(str, ["-c", COMMAND, system, *command])
        succeed(launch.python(list(arguments)), **installation.mpi_settings())
        parts = datasets.leaves(read_dataset(output))
        return np.concatenate([vtk_to_numpy(part.GetPointData().GetArray(0)) for part in parts])

    volume = tmp_path / "volume.npy"
    np.save(volume, np.random.default_rng(0).uniform(150, 400, (20, 20, 20)).astype("f4"))
    expected = kept_values("Linux")
    assert len(expected)
    np.testing.assert_array_equal(kept_values("other"), expected)
