"""The tests' side of the fork server: a folder on its small disk, and runs in that folder."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

from faults.scenarios import write_inputs

from parablocks import installation
from support.programs import TIMEOUT

HERE = Path(__file__).parent
# Anybody but root needs a user namespace, too, to be allowed a mount.
UNSHARE = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]


@dataclass
class Run:
    """How a command has ended."""

    status: int | None  # None if it hung
    said: str
    files: dict[str, bytes]  # all that its folder holds afterwards
    has_changed_inputs: bool
    reports: dict[str, str]  # by ``planting``


class Sandbox:
    """Its ``folder`` must have a short name, since it gets a socket."""

    def __init__(self, folder):
        self._folder = folder
        for name in ("disk", "reports", "temporary"):
            (folder / name).mkdir()
        self._environment = {k: v for k, v in os.environ.items() if k != "DISPLAY"}
        self._environment["TMPDIR"] = str(folder / "temporary")
        with (folder / "server.log").open("w") as log:
            self._server = subprocess.Popen(
                [*UNSHARE, sys.executable, HERE / "fork_server.py", folder],
                env=self._environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        self._disk = Path(f"/proc/{self._answer()}/root{folder}/disk")  # as the server sees it
        (folder / "inputs").mkdir()
        write_inputs(folder / "inputs")
        shutil.copytree(folder / "inputs", self._disk / "inputs")

    def close(self):
        self._server.communicate()

    def reset(self, files):
        """Let the runs' folder hold just these ``files``."""
        shutil.rmtree(self._disk / "run", ignore_errors=True)
        (self._disk / "run").mkdir()
        for name, content in files.items():
            (self._disk / "run" / name).parent.mkdir(parents=True, exist_ok=True)
            (self._disk / "run" / name).write_bytes(content)

    def rehearse(self, arguments):
        self.reset({})
        self._ask(arguments=arguments, folder=f"{self._folder}/disk/run")

    def run(self, command, is_forked=True, fault=None, is_survey=False):
        environment = self._environment | {"PYTHONPATH": str(HERE / "hooks")}
        if command[0] != sys.executable:  # as in a user's job script
            environment |= installation.mpi_settings()
            environment |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
        if is_forked:
            environment["FAULTS_SERVER"] = f"{self._folder}/socket"
        if fault or is_survey:
            orders = {name: f"{self._folder}/{name}" for name in ("reports", "disk")}
            orders |= {"fault": asdict(fault)} if fault else {}
            environment["FAULTS_ORDERS"] = json.dumps(orders)

        inputs, log = self._state_of_inputs(), self._folder / "run.log"
        folder = f"{self._folder}/disk/run"
        status = self._ask(
            command=command, environment=environment, folder=folder, log=str(log), seconds=TIMEOUT
        )
        (self._disk / "ballast").unlink(missing_ok=True)
        reports = {}
        for report in (self._folder / "reports").iterdir():
            reports[report.name] = report.read_text()
            report.unlink()
        paths = filter(Path.is_file, (self._disk / "run").rglob("*"))
        files = {str(path.relative_to(self._disk / "run")): path.read_bytes() for path in paths}
        said = log.read_text(errors="replace")
        return Run(status, said, files, inputs != self._state_of_inputs(), reports)

    def _state_of_inputs(self):
        """The system sets a file's ctime on any change, and no program can set it back."""
        return {path: path.stat().st_ctime_ns for path in (self._disk / "inputs").rglob("*")}

    def _ask(self, **request):
        print(json.dumps(request), file=self._server.stdin, flush=True)
        return self._answer()

    def _answer(self):
        line = self._server.stdout.readline()
        assert line, (self._folder / "server.log").read_text()
        return json.loads(line)
