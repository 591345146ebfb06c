import json
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from fuzzing.specimens import write_specimens


class LimitedReader:
    """The process that reads. It is started again after a file has ended it."""

    def __init__(self, folder):
        self.folder, self._process = folder, None

    def close(self):
        if self._process:
            self._process.communicate()
        self._process = None

    def digest_of(self, specimen):
        """That of what has been read; or ``None`` if the file has been refused properly."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        program = [sys.executable, Path(__file__).with_name("reading.py")]
        process = self._process = self._process or subprocess.Popen(program, **pipes)
        path = self.folder / (specimen.opened or specimen.spoilt)
        request = {"reader": specimen.reader, "path": str(path), "keywords": specimen.keywords}
        print(json.dumps(request), file=process.stdin, flush=True)
        if not (line := process.stdout.readline()):
            self.close()
            assert process.returncode != -signal.SIGPROF, "The reading took too long."
            pytest.fail(f"The reading crashed with the status {process.returncode}.")
        answer = json.loads(line)
        assert "failure" not in answer, answer["failure"]
        if refusal := answer.get("refusal"):  # a header may have come to name a file elsewhere
            names_file = str(self.folder) in refusal or re.match("/.* cannot be read", refusal)
            assert names_file, f"It names no file: {refusal}"
        return answer.get("digest")

    @contextmanager
    def holding(self, name, content):
        """Inside the block the file ``name`` has this ``content``."""
        whole = (self.folder / name).read_bytes()
        (self.folder / name).write_bytes(content)
        try:
            yield
        finally:
            (self.folder / name).write_bytes(whole)


@pytest.fixture(scope="session")
def reader(tmp_path_factory):
    write_specimens(folder := tmp_path_factory.mktemp("specimens"))
    yield (limited := LimitedReader(folder))
    limited.close()
