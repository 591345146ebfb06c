"""The real GUI on a virtual display."""

import shutil
import subprocess
import time

import pytest

from parablocks.launch import virtual_display
from support import ROOT
from support.programs import PARABLOCKS, TIMEOUT, colourful_share, started

pytestmark = pytest.mark.paraview

SCRIPT = """
from pathlib import Path
from paraview.simple import *

LoadState("jet.pvsm")
SaveScreenshot("state.png", GetRenderViews()[0], ImageResolution=[600, 400])
endless = BlockStreamlines(FindSource("Jet"), Periodic=[1, 1, 1], NumberOfSeeds=1)
endless.MaximumSteps = 2**31 - 1
Path("begun").touch()
endless.UpdatePipeline()
endless.UpdatePropertyInformation()
Path("writing").write_text(endless.GetPropertyValue("LastError"))
Path("writing").rename("ended")
"""


def wait_for(file, job):
    deadline = time.monotonic() + TIMEOUT
    while not file.exists():
        assert job.poll() is None, job.stdout.read()
        assert time.monotonic() < deadline, f"The GUI never wrote {file.name}."
        time.sleep(0.1)


def test_the_gui_opens_the_state_file_and_escape_aborts_a_filter(tmp_path):
    (tmp_path / "steps.py").write_text(SCRIPT)
    shutil.copy(ROOT / "state_files" / "jet.pvsm", tmp_path)
    command = [*PARABLOCKS, "gui", "--dr", "--script=steps.py"]
    limit = {"PARABLOCKS_MEMORY": "2G"}  # in case the key is missed
    with virtual_display() as display, started(command, tmp_path, **display, **limit) as job:
        wait_for(tmp_path / "begun", job)
        time.sleep(1)
        subprocess.run(["xdotool", "keydown", "Escape"], env=display, check=True)
        wait_for(tmp_path / "ended", job)
    assert (tmp_path / "ended").read_text() == "BlockStreamlines: Aborted."
    assert colourful_share(tmp_path / "state.png") > 0.02
