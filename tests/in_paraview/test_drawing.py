"""How the launcher lets ParaView draw on a machine without a display."""

import os

import pytest
from vtkmodules import vtkRenderingOpenGL2

from support.programs import colourful_share, pvbatch, succeed

pytestmark = pytest.mark.paraview

HAS_EGL = hasattr(vtkRenderingOpenGL2, "vtkEGLRenderWindow")
needs_egl = pytest.mark.skipif(not HAS_EGL, reason="This ParaView draws only through X.")

SCRIPT = """
import os
from paraview.simple import *
from parablocks.render import preset_name

display = Show(Wavelet(), Representation="Surface")
ColorBy(display, ("POINTS", "RTData"))
for name in ("Inferno (matplotlib)", "Viridis"):
    display.LookupTable.ApplyPreset(preset_name(name), True)
print("lowest", *(f"{channel:.2f}" for channel in display.LookupTable.RGBPoints[1:4]))
SaveScreenshot("picture.png", Render(), ImageResolution=[200, 150])
print("has a display:", "DISPLAY" in os.environ)
"""


def draws_through_x(folder, **settings):
    (folder / "draw.py").write_text(SCRIPT)
    output = succeed(pvbatch("draw.py"), folder, **settings)
    assert "lowest 0.27 0.00 0.33" in output  # where Matplotlib's viridis begins
    assert colourful_share(folder / "picture.png") > 0.1
    return "has a display: True" in output


def test_xvfb_is_started_only_for_a_paraview_that_needs_it(tmp_path):
    assert draws_through_x(tmp_path) == (not HAS_EGL)


@needs_egl
def test_xvfb_stands_in_for_an_egl_without_a_driver(tmp_path):
    assert draws_through_x(tmp_path, __EGL_VENDOR_LIBRARY_FILENAMES=os.devnull)


@needs_egl
def test_a_user_may_choose_x(tmp_path):
    assert draws_through_x(tmp_path, VTK_DEFAULT_OPENGL_WINDOW="vtkXOpenGLRenderWindow")
