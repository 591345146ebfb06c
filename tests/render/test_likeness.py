"""The ray caster beside VTK's on real files, and its colour maps beside ParaView's."""

import json
import sys

import numpy as np
import pytest

from parablocks.bridge.incoming import from_vtk
from parablocks.comm import Group
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.samples import samples_of
from parablocks.io.streaming import Feed
from parablocks.io.vtk.files import read_dataset
from parablocks.launch import virtual_display
from parablocks.render.casting import Camera, Lighting, RayCaster, Transfer, preset, presets
from support.programs import succeed

SIDE = 200

BY_VTK = """
import json, sys
import numpy as np
import vtkmodules.all as vtk
from vtkmodules.util.numpy_support import vtk_to_numpy
from parablocks.io.vtk.files import read_dataset

file, out, side, step, colors, opacities, camera = json.loads(sys.argv[1])
mapper, volume = vtk.vtkFixedPointVolumeRayCastMapper(), vtk.vtkVolume()
mapper.SetInputData(read_dataset(file))
mapper.AutoAdjustSampleDistancesOff()
mapper.SetSampleDistance(step)
volume.SetMapper(mapper)
look = volume.GetProperty()
look.SetColor(vtk.vtkColorTransferFunction())
look.SetScalarOpacity(vtk.vtkPiecewiseFunction())
for row in colors:
    look.GetRGBTransferFunction().AddRGBPoint(*row)
for row in opacities:
    look.GetScalarOpacity().AddPoint(*row)
look.SetInterpolationTypeToLinear()
look.SetAmbient(0.3), look.SetDiffuse(0.7), look.SetSpecular(0.2), look.SetSpecularPower(16)

renderer, window, light = vtk.vtkRenderer(), vtk.vtkRenderWindow(), vtk.vtkLight()
light.SetLightTypeToHeadlight()
light.SetAmbientColor(1, 1, 1)
renderer.AddLight(light)
renderer.AddVolume(volume)
for name, value in zip(("Position", "FocalPoint", "ViewUp"), camera):
    getattr(renderer.GetActiveCamera(), "Set" + name)(value)
renderer.ResetCameraClippingRange()
window.AddRenderer(renderer)
window.SetSize(side, side)
pictures = []
for shade in (0, 1):
    look.SetShade(shade)
    window.Render()
    grab = vtk.vtkWindowToImageFilter()
    grab.SetInput(window)
    grab.Update()
    pictures.append(vtk_to_numpy(grab.GetOutput().GetPointData().GetScalars()).copy())
np.save(out, np.reshape(pictures, (2, side, side, 3))[:, ::-1])
"""


@pytest.mark.parametrize(
    ("file", "colors", "opacities"),
    [
        (
            "headsq/quarter.nhdr",
            [(500, 0.9, 0.5, 0.3), (1100, 0.9, 0.5, 0.3), (1300, 1, 1, 0.9)],
            [(400, 0), (700, 0.02), (1100, 0.02), (1400, 0.6)],
        ),
        (
            "ironProt.vtk",
            [(0, 0, 0, 0), (64, 1, 0, 0), (128, 0, 0, 1), (192, 0, 1, 0), (255, 0, 0.2, 0)],
            [(20, 0), (255, 0.2)],
        ),
    ],
)
def test_a_real_volume_looks_as_in_vtk(data, tmp_path, file, colors, opacities):
    grid = read_dataset(data / file)
    chosen = SelectedArray(False, grid.GetPointData().GetScalars().GetName(), 1)
    samples, step = samples_of(from_vtk(Group(), [grid]), chosen), min(grid.GetSpacing()) / 4
    camera = Camera.looking_at(samples.grid, view_up=(0, 0, -1))
    view = camera.position, camera.focal_point, camera.view_up
    job = json.dumps([str(data / file), "vtk.npy", SIDE, step, colors, opacities, view])
    with virtual_display() as display:
        if not display:
            pytest.skip("VTK's ray caster needs a display, and there is no Xvfb.")
        succeed([sys.executable, "-c", BY_VTK, job], tmp_path, **display)

    caster = RayCaster(Group(), Feed.of_arrays({"f": samples.whole()}), samples.grid, step=step)
    cases = zip(np.load(tmp_path / "vtk.npy").astype(int), (None, Lighting()), (4, 10), strict=True)
    for expected, lighting, levels in cases:
        found = caster.render(
            camera, Transfer(colors, opacities, 1), (SIDE, SIDE), lighting=lighting
        )
        shown = found[..., 3] > 0
        assert expected[shown].mean() > 20
        assert np.abs(found[..., :3] - expected)[shown].mean() < levels
        assert np.corrcoef(found[..., :3].ravel(), expected.ravel())[0, 1] > 0.99


@pytest.mark.paraview
def test_the_presets_are_paraviews_and_with_it_all_of_its_own_are_there():
    from paraview.modules.vtkRemotingViews import vtkSMTransferFunctionPresets

    theirs = {each["Name"]: each for each in presets.installed_presets() if "RGBPoints" in each}
    assert len(theirs) > vtkSMTransferFunctionPresets.GetInstance().GetNumberOfPresets() / 2
    for name, described in theirs.items():
        rows = np.reshape(described["RGBPoints"], (-1, 4))
        rows = rows[np.argsort(rows[:, 0], kind="stable")]
        colors, places = preset(name).colors, (rows[:, 0] - rows[0, 0]) / np.ptp(rows[:, 0])
        found = np.transpose([np.interp(places, colors[:, 0], part) for part in colors.T[1:]])
        is_own = name in presets._OWN or name in presets._MATPLOTLIBS
        assert np.abs(found - rows[:, 1:])[slice(None) if is_own else -1].max() < 0.01, name
        if name in presets._OWN:
            assert np.abs(colors - presets._sampled(described).colors).max() < 0.01, name
