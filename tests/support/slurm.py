"""Jobs on the Slurm that tools/slurm.sh starts, from the scripts in the manual."""

import itertools
import os
import re
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from support import ROOT
from support.programs import wait_until

GUIDE = (ROOT / "docs/guide-cluster.md").read_text("utf-8")

# Options on sbatch's command line win over a script's own, so these fit any job to a small node.
TWO_RANKS = "--nodes=1", "--ntasks=2", "--ntasks-per-node=2", "--cpus-per-task=1"


def recipe(words):
    """The one block of code in the cluster guide that has these ``words``."""
    [block] = [b for b in re.findall(r"```\w+\n(.*?)```", GUIDE, re.DOTALL) if words in b]
    return block


def script_of(*lines):
    """A job script that begins as the guide's do."""
    return "\n".join(["#!/bin/bash", "set -e", "source ~/parablocks-env/bin/activate", *lines, ""])


def ask(*command):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout


@dataclass
class SlurmJob:
    id: str
    log: Path

    @property
    def output(self):
        return self.log.read_text("utf-8") if self.log.exists() else ""

    @property
    def state(self):
        return ask("squeue", "--noheader", "--states=all", "--format=%T", "-j", self.id).strip()

    def has_ended(self):
        return self.state not in ("PENDING", "CONFIGURING", "RUNNING", "COMPLETING")

    def wait_for(self, is_there):
        """Wait for something that the job does before it ends, and notice it quickly."""
        looks = itertools.count(1)  # asking Slurm takes long, so it is done at every 200th look
        wait_until(lambda: is_there() or (next(looks) % 200 == 0 and self.has_ended()), every=0.01)
        assert is_there(), self.output

    def ends_as(self, state):
        """The output of a job that must end in this state, and leave no process behind."""
        wait_until(self.has_ended, every=0.3)
        assert self.state == state, self.output
        wait_until(lambda: not self.processes())
        return self.output

    def processes(self):
        """The environment of each of the job's processes, by its id."""
        marks = {f"SLURM_CONF={os.environ['SLURM_CONF']}", f"SLURM_JOB_ID={self.id}"}
        found = {}
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):  # it has ended
                variables = set((process / "environ").read_text(errors="replace").split("\0"))
                if marks <= variables:
                    found[int(process.name)] = variables
        return found


@dataclass
class ClusterUser:
    """Someone in a home folder with a ``parablocks-env``, whose MPI needs ``srun --mpi=mpi``."""

    home: Path
    mpi: str

    def submit(self, script, *options, arguments=()):
        (self.home / "job.sbatch").write_text(script)  # sbatch takes a copy
        number = ask("sbatch", "--parsable", *options, "job.sbatch", *arguments).strip()
        return SlurmJob(number, self.home / f"slurm-{number}.out")

    def run(self, script, *options):
        """The output of a job that ends well."""
        return self.submit(script, *options).ends_as("COMPLETED")

    def unfinished_files(self):
        return [*self.home.glob(".*.part"), *self.home.glob("*/.*.part")]
