"""The cluster guide's job scripts do what the guide says, and so do its failures."""

import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy import ndimage

from parablocks.launch import virtual_display
from support.programs import colourful_share, succeed
from support.slurm import GUIDE, TWO_RANKS, SlurmJob, recipe, script_of

with_mpich = pytest.mark.parametrize("mpi", ["pmi2"])
with_paraview = pytest.mark.parametrize("mpi", ["pmix"])

FEATURES = "parablocks features density.h5 --lower-threshold 2 -o halos.csv"

COUNT_RANKS = """
print(simple.servermanager.ActiveConnection.GetNumberOfDataPartitions(), "ranks")
"""

CLIENT = f"""
from paraview import simple
simple.Connect("localhost", 11111)
lines = simple.BlockStreamlines(simple.JetInCrossFlow(), NumberOfSeeds=20)
lines.UpdatePipeline()
assert lines.GetDataInformation().GetNumberOfCells() > 0
{COUNT_RANKS}
"""


def assert_halos_are_scipys():
    with h5py.File("density.h5") as file:
        labels, _ = ndimage.label(file["Density"][...] >= 2)
    table = np.genfromtxt("halos.csv", delimiter=",", names=True)
    assert sorted(table["Size"]) == sorted(np.bincount(labels.ravel())[1:])


def test_the_first_job_finds_the_features_on_all_its_ranks(user):
    script = recipe("--job-name=features").replace("--mpi=pmi2", f"--mpi={user.mpi}")
    assert user.run(script, *TWO_RANKS).count("on 2 ranks") == 1
    assert_halos_are_scipys()
    assert all(Path(name).exists() for name in ("halos.features.pvti", "halos.features", "timers"))


def test_a_command_starts_its_own_ranks_in_an_allocation(user):
    assert "on 2 ranks" in user.run(script_of(recipe("# In an allocation")), *TWO_RANKS)
    assert_halos_are_scipys()


@with_mpich
def test_srun_can_be_the_launcher_that_a_command_uses_under_salloc(user):
    salloc = ["salloc", "--ntasks=2", "bash", "-c", script_of(recipe("# In an allocation"))]
    assert "on 2 ranks" in succeed(salloc, PARABLOCKS_MPIEXEC="srun --mpi=pmi2")


def test_a_command_without_srun_or_as_its_only_task_works_alone(user):
    said = user.run(script_of(FEATURES, f"srun --ntasks=1 {FEATURES}"), "--ntasks=2")
    assert said.count("on 1 rank") == 2


@with_mpich
def test_a_shell_of_srun_and_a_job_from_there_are_no_ranks(user):
    Path("later.sbatch").write_text(script_of(FEATURES))
    in_shell = FEATURES, f"{FEATURES} -n 2", "sbatch --output=later.out later.sbatch"
    Path("shell.sh").write_text(script_of('[ "$SLURM_PROCID" = 0 ] || exit 0', *in_shell))
    srun = "srun --ntasks=2 --mpi=pmix --pty bash shell.sh"  # as at a site whose default is pmix
    said = succeed(["script", "--quiet", "--return", "--command", srun, "/dev/null"])
    assert "on 1 rank" in said and "on 2 ranks" in said
    [number] = re.findall(r"Submitted batch job (\d+)", said)
    assert "on 1 rank" in SlurmJob(number, Path("later.out")).ends_as("COMPLETED")


@with_paraview
def test_parablocks_pvbatch_draws_on_nodes_without_a_display(user):
    Path("picture.py").write_text(recipe("SaveScreenshot") + COUNT_RANKS)
    assert "2 ranks" in user.run(recipe("--job-name=picture"), *TWO_RANKS)
    assert colourful_share("lines.png") > 0.01


@with_paraview
def test_a_plain_pvbatch_finds_the_plugin(user):
    Path("picture.py").write_text(recipe("SaveScreenshot") + COUNT_RANKS)
    with virtual_display() as display:  # in place of EGL or OSMesa, which ParaView 5.11 may lack
        export = f"--export=ALL,DISPLAY={display['DISPLAY']}"
        assert "2 ranks" in user.run(recipe("--job-name=pvbatch"), *TWO_RANKS, export)
    assert colourful_share("lines.png") > 0.01


@with_paraview
def test_a_client_runs_filters_on_the_pvserver_and_its_leaving_ends_the_job(user):
    job = user.submit(recipe("--job-name=pvserver"), *TWO_RANKS)
    job.wait_for(lambda: "Accepting connection(s)" in job.output)
    [connect_id] = re.findall(r"connect id is (\d+)", job.output)
    Path("client.py").write_text(CLIENT)
    client = script_of('eval "$(parablocks env)"', f"pvpython --connect-id={connect_id} client.py")
    assert "2 ranks" in succeed(["bash", "-c", client])
    job.ends_as("COMPLETED")


@pytest.mark.parametrize(
    ("mpi", "wrong", "words"),
    [
        ("pmi2", "", "ranks were started, but mpi4py sees 1"),
        ("pmi2", "--mpi=pmix", "unsupported PMI version PMIx"),
        ("pmix", "", "OMPI was not built with SLURM's PMI support"),
        ("pmix", "--mpi=pmi2", "OMPI was not built with SLURM's PMI support"),
    ],
)
def test_the_wrong_mpi_option_fails_the_job_before_it_writes(user, wrong, words):
    said = user.submit(script_of(f"srun {wrong} {FEATURES}"), *TWO_RANKS).ends_as("FAILED")
    assert words in said and words in GUIDE
    assert not list(user.home.glob("*halos*"))


@with_mpich
def test_a_volume_beyond_the_jobs_memory_is_refused_with_its_size(user):
    np.lib.format.open_memmap("large.npy", "w+", "f4", (2048, 1024, 1024))  # it takes no disk
    script = script_of("srun parablocks features large.npy -o halos.csv")
    said = user.submit(script, "--ntasks=1", "--mem=4G").ends_as("FAILED")
    [available] = re.findall(r"needs 8.0 GiB of memory, but ([\d.]+) GiB is available", said)
    assert float(available) < 4
