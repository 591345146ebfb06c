"""Which of ParaView's programs keep the gradient and the pairs."""

import pytest

from support.programs import on_pvserver, pvbatch, succeed

pytestmark = pytest.mark.paraview

SCRIPT = '''
import sys
from paraview.simple import *

if sys.argv[2:]:
    Connect("localhost", int(sys.argv[2]))
found = BlockMorseSmale(Wavelet())
for found.PersistenceThreshold in (0.01, 0.05, 0.02):
    found.UpdatePipeline()
ProgrammableSource(Script=f"""
from parablocks import perf
with open({sys.argv[1]!r}, "a") as file:
    print(perf.snapshot().by_name()["gradient"].calls, file=file)
""").UpdatePipeline()
'''


@pytest.mark.parametrize(("program", "gradients"), [("pvserver", "1"), ("pvbatch", "3")])
def test_a_server_finds_the_gradient_once_and_a_batch_run_each_time(tmp_path, program, gradients):
    script, counts = tmp_path / "script.py", tmp_path / "counts"
    script.write_text(SCRIPT)
    if program == "pvserver":
        on_pvserver([script, counts])
    else:
        succeed(pvbatch(script, counts))
    assert set(counts.read_text().split()) == {gradients}
