"""One MPI launch for the whole test run. Each rank waits on a socket for functions to call."""

import os
import subprocess
import sys
import tempfile
import time
import traceback
from multiprocessing.connection import Client, Listener

import cloudpickle

from parablocks import installation, launch
from support import RANK_COUNTS, ROOT

_PATH = os.pathsep.join(str(ROOT / folder) for folder in ("tests", "benchmarks"))
MOST = max(12, *RANK_COUNTS)
TIMEOUT = int(os.environ.get("PARABLOCKS_HANG_SECONDS", "180"))


class Ranks:
    def __init__(self):
        self._job = None

    def run(self, size, function, *arguments):
        """What ``function(comm, *arguments)`` returns on each of ``size`` ranks."""
        outcomes = self._call(size, function, arguments)
        for rank, (error, trace, _) in enumerate(outcomes):
            assert error is None, f"On rank {rank} of {size}:\n{trace}"
        return [result for _, _, result in outcomes]

    def errors(self, size, function, *arguments):
        """What it raises on each rank, or ``None``."""
        return [error for error, _, _ in self._call(size, function, arguments)]

    def stop(self):
        if self._job:
            for line in self._lines:
                line.close()
            try:
                self._job.wait(10)
            except subprocess.TimeoutExpired:
                self._job.terminate()
                self._job.wait(30)
            self._job = None

    def _call(self, size, function, arguments):
        if not self._job:
            self._start()
        cloudpickle.register_pickle_by_value(sys.modules[function.__module__])
        task = cloudpickle.dumps((size, function, arguments))
        deadline = time.monotonic() + TIMEOUT
        try:
            for line in self._lines[:size]:
                line.send_bytes(task)
            for rank, line in enumerate(self._lines[:size]):
                assert line.poll(max(deadline - time.monotonic(), 0)), f"Rank {rank} hangs."
            return [line.recv() for line in self._lines[:size]]
        except BaseException:
            self.stop()
            raise

    def _start(self):
        with tempfile.TemporaryDirectory() as folder, Listener(f"{folder}/s", backlog=MOST) as door:
            settings = installation.mpi_settings() | {"PYTHONPATH": _PATH}
            command = launch.python(["-m", __name__, door.address], MOST)
            self._job = subprocess.Popen(
                command, env=os.environ | settings, stdin=subprocess.DEVNULL, cwd=folder
            )
            door._listener._socket.settimeout(TIMEOUT)
            self._lines = sorted((door.accept() for _ in range(MOST)), key=lambda line: line.recv())


def _serve(address):
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    os.chdir("/")
    comms = {size: world.Split(world.rank < size) for size in sorted({*range(1, 13), *RANK_COUNTS})}
    with Client(address) as line:
        line.send(world.rank)
        while True:
            try:
                size, function, arguments = cloudpickle.loads(line.recv_bytes())
            except EOFError:
                return
            try:
                outcome = None, "", function(comms[size], *arguments)
            except Exception as error:
                outcome = error, traceback.format_exc(), None
            line.send_bytes(cloudpickle.dumps(outcome))
            del outcome


if __name__ == "__main__":
    _serve(sys.argv[1])
