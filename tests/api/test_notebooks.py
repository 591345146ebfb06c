"""The notebooks run from top to bottom in a real kernel, and show their pictures."""

import base64
import io
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support import ROOT
from support.programs import TIMEOUT

nbformat = pytest.importorskip("nbformat")
nbclient = pytest.importorskip("nbclient")
Config = pytest.importorskip("traitlets.config").Config

PICTURES = {"volume": 5, "ocean": 4, "mesh": 4}


@pytest.mark.parametrize("name", PICTURES)
def test_a_notebook_runs_without_a_warning_and_shows_its_pictures(name, tmp_path, monkeypatch):
    notebook = nbformat.read(ROOT / f"notebooks/{name}.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "Store it without outputs."

    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    sockets = Config(KernelManager=Config(transport="ipc", ip=str(tmp_path / "kernel")))
    nbclient.NotebookClient(notebook, timeout=TIMEOUT, config=sockets).execute(cwd=tmp_path)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    said = "".join(output.get("text", "") for output in outputs)
    assert "Warning" not in said.replace("TqdmWarning", "")  # PyVista's, without ipywidgets
    files = [each.data["image/png"] for each in outputs if "image/png" in each.get("data", ())]
    assert len(files) == PICTURES[name]
    for file in files:
        pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(file))).convert("RGB"))
        assert (np.ptp(pixels, axis=2) > 50).mean() > 0.002
