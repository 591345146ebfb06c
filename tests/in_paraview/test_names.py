"""Stream Tracer's names in ``paraview.simple``, beside those of the first release."""

import json
import lzma
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.programs import on_pvserver, pvbatch, succeed

pytestmark = pytest.mark.paraview
STEPS = "Initial", "Minimum", "Maximum"

SCRIPT = """
import json, sys
from paraview.simple import *

if len(sys.argv) > 1:
    Connect("localhost", int(sys.argv[1]))

def steps(tracer, ending):
    return [getattr(tracer, which + ending) for which in ("Initial", "Minimum", "Maximum")]

def points(tracer):
    tracer.UpdatePipeline()
    return tracer.GetDataInformation().GetNumberOfPoints()

jet = JetInCrossFlow(Resolution=6)
jet.UpdatePipeline()
new = BlockStreamlines(jet, InitialStepLength=0.04, MinimumStepLength=0.03, MaximumStepLength=0.05)
old = BlockStreamlines(jet, InitialIntegrationStep=0.04, MinimumIntegrationStep=0.03)
counts = [points(old)]
old.MaximumIntegrationStep = 0.05
found = {
    "lacking": [name for name in StreamTracer(jet).ListProperties() if not hasattr(new, name)],
    "counts": [*counts, points(old), points(new)],
    "crossed": [steps(new, "IntegrationStep"), steps(old, "StepLength")],
    "table": Show(BlockFeatures(jet)["Table"]).GetXMLName(),
}
LoadState("jet.pvsm")
lines = FindSource("Streamlines")
found["state"] = [steps(lines, "StepLength"), list(lines.Point1), str(lines.SeedType)]
print("found", json.dumps(found))
"""


def in_pvbatch(arguments, folder):
    return succeed(pvbatch(*arguments), folder)


@pytest.mark.parametrize("run", [in_pvbatch, pytest.param(on_pvserver, marks=pytest.mark.full)])
def test_both_names_are_one_property_and_old_states_keep_their_values(run, tmp_path):
    state = lzma.decompress((Path(__file__).with_name("states_0.1.0") / "jet.pvsm.xz").read_bytes())
    (tmp_path / "jet.pvsm").write_bytes(state)
    (tmp_path / "names.py").write_text(SCRIPT)
    found = json.loads(run(["names.py"], tmp_path).partition("found ")[2].splitlines()[0])

    assert found["lacking"] == ["InterpolatorType", "UseLocalSeedSource"]
    with_long_steps, by_old_names, by_new_names = found["counts"]
    assert by_new_names == by_old_names > 2 * with_long_steps
    assert found["crossed"] == [[0.04, 0.03, 0.05]] * 2
    assert found["table"] == "SpreadSheetRepresentation"

    def saved(name):
        path = f".//Proxy[@type='BlockStreamlines']/Property[@name='{name}']/Element"
        return [float(each.get("value")) for each in ElementTree.fromstring(state).findall(path)]

    steps = [saved(f"{which}IntegrationStep")[0] for which in STEPS]
    assert found["state"] == [steps, saved("Point1"), "'Random'"]
    assert all(steps)
