"""The real GUI on a virtual display."""

import lzma
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from vtkmodules.vtkIOXML import vtkXMLRectilinearGridWriter

from parablocks import installation
from parablocks.launch import virtual_display
from support import ROOT, datasets
from support.gui import opened_gui, wait_for
from support.programs import (
    PARABLOCKS,
    bare,
    colourful_share,
    pvbatch,
    serving,
    started,
    succeed,
)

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


JET = (
    "JetInCrossFlow(Resolution=16, NumberOfTimeSteps=6, Duration=5)"  # from -4, -5, 0 to 16, 5, 10
)
SOLID, PLANE = "Wavelet()", "Wavelet(WholeExtent=[-20, 20, -20, 20, 0, 0])"
UNEVEN = "OpenDataFile('grid.vtr')"
MESH = "Tetrahedralize(Wavelet())"
LOOKS = "{key: [d.Representation.GetData(), d.ColorArrayName[1]] for key, d in shown().items()}"
SEEDS = """
from vtkmodules.util.numpy_support import vtk_to_numpy
lines = servermanager.Fetch(GetActiveSource())
starts = [lines.GetCell(n).GetPointId(0) for n in range(lines.GetNumberOfCells())]
vtk_to_numpy(lines.GetPoints().GetData())[starts].tolist()
"""


def first_apply(gui, source, label):
    gui.run(f"Show({source}); ResetCamera(); Render()")
    gui.add_filter(label)
    gui.apply()


def colour_of(gui, display, value):
    lookup = f"shown()['{display}'].LookupTable.GetClientSideObject()"
    return tuple(gui.value_of(f"{lookup}.MapScalars(one({value}), 1, 0).GetTuple(0)")[:3])


def check_complex(gui):
    first_apply(gui, SOLID, "Block Morse Smale")
    looks = gui.value_of(LOOKS)
    assert looks["BlockMorseSmale1:0"] == ["Surface", "CellDimension"]
    assert looks["BlockMorseSmale1:1"] == ["Surface", "SeparatrixType"]
    assert looks["BlockMorseSmale1:3"][0] == "Outline"
    assert gui.value_of("shown()['BlockMorseSmale1:0'].RenderPointsAsSpheres")
    assert len({colour_of(gui, "BlockMorseSmale1:0", dimension) for dimension in range(4)}) == 4

    assert not gui.value_of("shown()['BlockMorseSmale1:3'].IsScalarBarVisible(GetActiveView())")
    assert gui.value_of("shown()['BlockMorseSmale1:0'].IsScalarBarVisible(GetActiveView())")

    assert gui.value_of("len(GetViews())") == 3
    pictures = gui.pictures_of_views("complex")
    assert all(colourful_share(picture) > 0.001 for picture in pictures)
    pairs = np.array(gui.value_of("column(GetActiveSource()['Pairs'], 'Persistence')"))
    curve = "FindSource('Persistence Curve')"
    levels = gui.value_of(f"column({curve}, 'Persistence')")[::2]
    counts = gui.value_of(f"column({curve}, 'Number of pairs')")[::2]
    assert levels == sorted(set(pairs[np.isfinite(pairs)]))
    assert counts == [(pairs >= level).sum() for level in levels]


def check_dragged_box(gui):
    first_apply(gui, JET, "Block Streamlines")
    assert gui.value_of("[*GetActiveSource().Point1, *GetActiveSource().Point2]") == [0] * 6
    assert np.max(gui.value_of(SEEDS), axis=0)[0] > 14
    gui.drag((16, 0, 5), (2, 0, 5))  # the handle in the middle of a face
    gui.apply()
    assert np.allclose(gui.value_of("GetActiveSource().Point2"), (2, 5, 10), atol=0.2)
    assert 1.5 < np.max(gui.value_of(SEEDS), axis=0)[0] < 2.2
    assert colourful_share(*gui.pictures_of_views("box")) > 0.01


def test_a_dragged_box_moves_the_seeds_and_a_complex_opens_with_its_charts(tmp_path):
    with opened_gui(tmp_path) as gui:
        check_dragged_box(gui)
        gui.run("HideAll()")
        check_complex(gui)


@pytest.mark.full
def test_the_same_holds_on_a_server(tmp_path):
    with (
        virtual_display() as display,
        serving(bare("pvserver", 2), **installation.plugin_settings(), **display) as port,
        opened_gui(tmp_path, f"--url=cs://localhost:{port}") as gui,
    ):
        assert gui.value_of("servermanager.ActiveConnection.IsRemote()")
        check_dragged_box(gui)
        gui.run("HideAll()")
        check_complex(gui)


@pytest.mark.full
def test_the_spheres_of_a_saved_state_are_drawn_on_several_ranks(tmp_path):
    draw = """
from paraview.simple import *
LoadState("spheres.pvsm")
SaveScreenshot("spheres.png", GetRenderViews()[0])
"""
    (tmp_path / "draw.py").write_text(draw)
    with opened_gui(tmp_path) as gui:
        first_apply(gui, SOLID, "Block Morse Smale")
        gui.wait_until("len(GetViews()) == 3 and GetActiveView() == GetRenderViews()[0]")
        gui.run("HideAll(); Show(GetActiveSource()).SetScalarBarVisibility(GetActiveView(), False)")
        gui.run("SaveState('spheres.pvsm'); SaveScreenshot('gui.png', GetRenderViews()[0])")
    succeed(pvbatch("draw.py"), tmp_path)
    drawn, expected = (colourful_share(tmp_path / name) for name in ("spheres.png", "gui.png"))
    assert drawn > 0.8 * expected > 0.001


@pytest.mark.full
@pytest.mark.parametrize("label", ["Block Streamlines", "Block Pathlines"])
def test_a_line_and_a_sphere_start_on_the_data_and_can_be_dragged(tmp_path, label):
    choose = (
        "GetActiveSource().GetProperty('SeedType').SMProperty.SetUncheckedElement(0, {})".format
    )
    with opened_gui(tmp_path) as gui:
        first_apply(gui, JET, label)
        gui.run(choose(2))  # as the panel's list does
        gui.drag((16, 5, 10), (4, 2, 10))
        gui.apply()
        on_line = np.linspace((-4, -5, 0), (4, 2, 10), 100)
        seeds = np.array(gui.value_of(SEEDS))
        assert len(seeds) > 90
        assert np.linalg.norm(seeds[:, None] - on_line, axis=2).min(axis=1).max() < 0.2

        gui.run(choose(4))
        gui.drag((6, 0, 5), (0, 1, 5))
        gui.apply()
        centre = np.array(gui.value_of("GetActiveSource().Center"))
        assert np.allclose(centre, (0, 1, 5), atol=0.5)
        assert 1.8 < np.linalg.norm(gui.value_of(SEEDS) - centre, axis=1).max() <= 2
        gui.photograph("sphere")


@pytest.mark.full
@pytest.mark.parametrize(
    ("source", "label", "display", "look"),
    [
        (JET, "Block Entropy", "BlockEntropy1:0", ["Slice", "Entropy"]),
        (UNEVEN, "Block Entropy", "BlockEntropy1:0", ["Surface", "Entropy"]),
        (JET, "Block FTLE", "BlockFTLE1:0", ["Slice", "FTLE"]),
        (JET, "Block Feature Tracks", "BlockFeatureTracks1:0", ["Surface", "TrackId"]),
        (SOLID, "Block Features", "Regions:0", ["Surface", "FeatureId"]),
        (MESH, "Block Features", "Regions:0", ["Surface", "FeatureId"]),
        (PLANE, "Block Features", "BlockFeatures1:0", ["Surface", "FeatureId"]),
        (SOLID, "Block KMeans", "BlockKMeans1:0", ["Slice", "ClusterId"]),
        (JET, "Block Lagrangian", "BlockLagrangian1:0", ["Slice", "FlowMap"]),
        (SOLID, "Block Merge Tree", "BlockMergeTree1:0", ["Surface", "CriticalType"]),
        (PLANE, "Block Merge Tree", "BlockMergeTree1:2", ["Surface", "SegmentationId"]),
        (JET, "Block Pathlines", "BlockPathlines1:0", ["Surface", "IntegrationTime"]),
        (SOLID, "Block Performance", "BlockPerformance1:0", ["Surface", "BusyTime"]),
        (JET, "Block Streamlines", "BlockStreamlines1:0", ["Surface", "velocity"]),
        (SOLID, "Block Threshold", "BlockThreshold1:0", ["Surface", "RTData"]),
        ("Sphere()", "Block Voronoi", "BlockVoronoi1:0", ["Surface With Edges", "Volume"]),
    ],
)
def test_the_first_apply_shows_the_result_in_colour(tmp_path, source, label, display, look):
    writer = vtkXMLRectilinearGridWriter()
    writer.SetInputData(datasets.writable(datasets.rectilinear(*map(datasets.uneven, (9, 8, 7)))))
    writer.SetFileName(str(tmp_path / "grid.vtr"))
    writer.Write()
    with opened_gui(tmp_path) as gui:
        first_apply(gui, source, label)
        gui.photograph("window")
        assert gui.value_of(LOOKS)[display] == look
        gui.run(f"shown()['{display}'].SetScalarBarVisibility(GetActiveView(), False)")
        [picture] = gui.pictures_of_views("result")  # no table has opened another
    assert colourful_share(picture) > 0.0003


@pytest.mark.full
def test_labels_keep_their_colours_when_there_come_to_be_thousands(tmp_path):
    dots = "sin(3 * coordsX) * sin(3 * coordsY)"
    source = f"Calculator(Wavelet(WholeExtent=[0, 9, 0, 9, 0, 0]), Function='{dots}')"
    with opened_gui(tmp_path) as gui:
        first_apply(gui, source, "Block Features")
        no_feature, counts = colour_of(gui, "BlockFeatures1:0", -1), []
        for side in (9, 40, 150):
            gui.run(f"FindSource('Wavelet1').WholeExtent = [0, {side}, 0, {side}, 0, 0]; Render()")
            counts.append(len(gui.value_of("column(GetActiveSource()['Table'], 'FeatureId')")))
            last = {colour_of(gui, "BlockFeatures1:0", counts[-1] - n) for n in range(1, 12)}
            assert len(last) > 1 and no_feature not in last
            assert colour_of(gui, "BlockFeatures1:0", -1) == no_feature
    assert counts[0] < 256 < counts[1] < 1000 < counts[2]


@pytest.mark.full
def test_an_output_that_is_empty_at_first_gets_its_look_with_its_data(tmp_path):
    with opened_gui(tmp_path) as gui:
        first_apply(gui, SOLID, "Block Morse Smale")
        assert gui.value_of(LOOKS)["BlockMorseSmale1:2"] == ["Surface", ""]
        gui.run("GetActiveSource().ComputeDescendingSeparatrices2 = 1; Render()")
        gui.photograph("walls")
        assert gui.value_of(LOOKS)["BlockMorseSmale1:2"] == ["Surface", "SeparatrixType"]
        assert gui.value_of("shown()['BlockMorseSmale1:2'].Opacity") < 1


def ends(name):
    """The code that gives the ends of a slider, which are those of its property's first range."""
    return f"""
domain = GetActiveSource().GetProperty('{name}').SMProperty.FindDomain('vtkSMDoubleRangeDomain')
domain.GetMinimum(0), domain.GetMaximum(0)"""


def load_state_of_first_release(gui, name):
    packed = Path(__file__).with_name("states_0.1.0") / f"{name}.pvsm.xz"
    (gui.folder / "old.pvsm").write_bytes(lzma.decompress(packed.read_bytes()))
    gui.press("alt+f", "l")  # File > Load State
    gui.xdotool("type", "old.pvsm")
    gui.press("Return", "Return")  # the first closes the list of completions
    gui.wait_until("len(GetSources())")


@pytest.mark.full
def test_the_sliders_run_over_the_arrays_range(tmp_path):
    with opened_gui(tmp_path) as gui:
        gui.run(f"jet = {JET}; jet.UpdatePipeline()")
        low, high = gui.value_of("jet.PointData['concentration'].GetRange()")
        for name in ("BlockThreshold", "BlockFeatures", "BlockFeatureTracks"):
            gui.run(f"{name}(jet)")
            assert gui.value_of(ends("LowerThreshold")) == [low, high]
            if name != "BlockFeatureTracks":  # whose upper threshold starts at infinity
                assert gui.value_of(ends("UpperThreshold")) == [low, high]
        gui.run("BlockThreshold(jet, Scalars=['POINTS', 'velocity']).SelectedComponent = 2")
        assert gui.value_of(ends("LowerThreshold")) == gui.value_of(
            "jet.PointData['velocity'].GetRange(2)"
        )
        for name in ("BlockMorseSmale", "BlockMergeTree"):
            gui.run(f"{name}(jet)")
            assert gui.value_of(ends("PersistenceThreshold")) == [0, 1]
            gui.run("GetActiveSource().ThresholdIsAbsolute = 1")
            assert gui.value_of(ends("PersistenceThreshold")) == [0, high - low]
            assert gui.value_of("GetActiveSource().PersistenceThreshold") == 0.01


@pytest.mark.full
def test_an_unbounded_threshold_of_a_state_can_be_shown_changed_and_undone(tmp_path):
    """Debian's ParaView 6.1 aborts if a slider is far too short for its value."""
    with opened_gui(tmp_path) as gui:
        load_state_of_first_release(gui, "entropy")
        gui.run("varied = FindSource('High entropy'); SetActiveSource(varied)")
        gui.run("varied.Scalars = ['POINTS', 'Entropy']; RenderAllViews()")
        gui.photograph("unbounded")
        low, high = gui.value_of("varied.Input.PointData['Entropy'].GetRange()")
        assert gui.value_of("varied.LowerThreshold, varied.UpperThreshold") == [5, 1e299]
        assert gui.value_of(ends("LowerThreshold")) == [low, high]
        assert gui.value_of(ends("UpperThreshold")) == [low, 1e299]

        gui.run("varied.SMProxy.GetProperty('UpperThreshold').ResetToDomainDefaults(False)")
        gui.settle()
        assert gui.value_of("varied.UpperThreshold") == high
        gui.run("varied.UpperThreshold = 1e299")  # as Undo does
        gui.settle()


@pytest.mark.full
def test_a_slider_holds_a_value_that_is_far_beyond_the_arrays_range(tmp_path):
    def run_and_update(code):
        gui.run(f"{code}; GetActiveSource().UpdatePipeline()")
        gui.settle()

    with opened_gui(tmp_path) as gui:
        for name in ("BlockThreshold", "BlockFeatures", "BlockFeatureTracks"):
            run_and_update(f"{name}({JET}, Scalars=['POINTS', 'concentration'])")  # not yet updated
            assert gui.value_of(ends("LowerThreshold"))[0] == -1e299
        run_and_update("tiny = Calculator(Wavelet(), Function='RTData * 1e-15')")
        low, _ = gui.value_of("tiny.PointData['Result'].GetRange()")
        run_and_update("BlockThreshold(tiny, UpperThreshold=float('inf'))")
        assert gui.value_of(ends("UpperThreshold")) == [0, 0]

        run_and_update("BlockThreshold(tiny, Scalars=['POINTS', 'RTData'], UpperThreshold=200)")
        run_and_update("GetActiveSource().Scalars = ['POINTS', 'Result']")
        assert gui.value_of(ends("UpperThreshold")) == [low, 200]
        run_and_update("BlockMergeTree(tiny).ThresholdIsAbsolute = 1")
        assert gui.value_of(ends("PersistenceThreshold")) == [0, 0.01]


@pytest.mark.full
def test_what_a_script_or_a_state_shows_is_left_as_it_is(tmp_path):
    with opened_gui(tmp_path) as gui:
        load_state_of_first_release(gui, "morse_smale")
        looks = gui.value_of(LOOKS)
        assert looks["Complex:1"] == ["Surface", "Persistence"]
        assert gui.value_of("shown()['Complex:1'].LineWidth") == 3
        gui.run("points = Show(BlockMorseSmale(Wavelet())); Render()")
        assert gui.value_of("points.PointSize, points.RenderPointsAsSpheres") == [2, 0]
        assert gui.value_of("len(GetViews()), len(GetSources())") == [1, 4]
