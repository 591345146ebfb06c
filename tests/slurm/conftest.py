"""These tests submit jobs, so they are collected only beside the Slurm of 'make test-slurm'."""

import os
from pathlib import Path

import pytest

from support import ROOT
from support.slurm import ClusterUser, ask, recipe

collect_ignore_glob = [] if "PARABLOCKS_TEST_SLURM" in os.environ else ["test_*.py"]

ENVIRONMENTS = {"pmi2": ".venv-vtk", "pmix": ".venv"}  # PyPI's MPICH; ParaView and Open MPI


@pytest.fixture(params=ENVIRONMENTS)
def mpi(request):
    """A test for one MPI alone overrides this by a parameter."""
    return request.param


@pytest.fixture
def user(mpi, tmp_path, monkeypatch):
    """One who has followed the guide as far as its first job. The kernels are the usual ones."""
    (tmp_path / "parablocks-env").symlink_to(ROOT / ENVIRONMENTS[mpi])
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path.home() / ".cache"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    ask("bash", "-ec", recipe("# Makes density.h5"))
    yield ClusterUser(tmp_path, mpi)
    ask("scancel", "--partition=test")  # what a failed test has left
