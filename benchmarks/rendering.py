"""The ray caster beside vtkFixedPointVolumeRayCastMapper, in core, with the same samples."""

from __future__ import annotations

import time
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from measure import apart, in_turns, measure
from parablocks.analysis import Grid
from parablocks.comm import Group
from parablocks.io.streaming import Feed
from parablocks.launch import virtual_display
from parablocks.render.casting import Camera, Lighting, RayCaster, Transfer
from report import Row, require_agreement
from workloads import image, smooth

SIZE, PIXELS, STEP = 256, (1024, 1024), 0.5
GRID = Grid.uniform((SIZE,) * 3)
CAMERA = Camera.looking_at(GRID, (-0.6, 0.7, -0.4))
COLORS = [(0, 0.23, 0.3, 0.75), (128, 0.87, 0.87, 0.87), (255, 0.7, 0.02, 0.15)]
OPACITIES = {"fog": [(0, 0.001), (255, 0.01)], "surfaces": [(170, 0), (230, 0.3)]}


def rows() -> Iterator[Row]:
    for look, is_shaded, threads in product(OPACITIES, (False, True), (1, 2)):
        yield _race(look, is_shaded, threads)


def headline() -> Iterator[Row]:
    yield _race("fog", is_shaded=False, threads=1)


def _race(look: str, is_shaded: bool, threads: int) -> Row:
    with virtual_display() as display:
        run = partial(apart, threads=threads, settings=display)
        mine, peer = in_turns(*(partial(run, who, look, is_shaded) for who in (ours, vtk)), turns=2)
    require_agreement(np.abs(np.subtract(mine.summary, peer.summary)).mean() < 4, mine, peer)
    name = f"Ray casting, 256³, {look}, {'shaded' if is_shaded else 'plain'}"
    return Row(name, threads, mine, "vtkFixedPointVolumeRayCastMapper", peer)


def ours(look: str, is_shaded: bool) -> Any:
    caster = RayCaster(Group(), Feed.of_arrays({"f": _field()}), GRID, step=STEP)
    transfer, lighting = Transfer(COLORS, OPACITIES[look], 1.0), Lighting() if is_shaded else None
    frame = partial(caster.render, CAMERA, transfer, PIXELS, lighting=lighting)
    frame()
    return measure(frame, _summary)


def vtk(look: str, is_shaded: bool) -> Any:
    """It is timed by its own clock, which leaves out the drawing of its image by OpenGL."""
    from vtkmodules import vtkRenderingOpenGL2, vtkRenderingVolumeOpenGL2  # noqa: F401
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkCommonDataModel import vtkPiecewiseFunction
    from vtkmodules.vtkRenderingCore import (
        vtkColorTransferFunction,
        vtkRenderer,
        vtkRenderWindow,
        vtkVolume,
        vtkWindowToImageFilter,
    )
    from vtkmodules.vtkRenderingVolume import vtkFixedPointVolumeRayCastMapper

    from parablocks.worklets.threads import thread_count

    data, mapper = image(_field()), vtkFixedPointVolumeRayCastMapper()
    data.SetOrigin(0, 0, 0)
    data.SetSpacing(1, 1, 1)
    mapper.SetInputData(data)
    mapper.SetNumberOfThreads(thread_count())
    mapper.AutoAdjustSampleDistancesOff()
    mapper.SetSampleDistance(STEP)
    mapper.IntermixIntersectingGeometryOff()

    volume, colors, opacities = vtkVolume(), vtkColorTransferFunction(), vtkPiecewiseFunction()
    for row in COLORS:
        colors.AddRGBPoint(*row)
    for point in OPACITIES[look]:
        opacities.AddPoint(*point)
    volume.SetMapper(mapper)
    settings = {name.capitalize(): share for name, share in vars(Lighting()).items()}
    settings |= {"SpecularPower": 16, "Shade": is_shaded, "InterpolationType": 1}
    for name, value in (settings | {"Color": colors, "ScalarOpacity": opacities}).items():
        getattr(volume.GetProperty(), f"Set{name}")(value)

    renderer, window = vtkRenderer(), vtkRenderWindow()
    renderer.AddVolume(volume)
    camera = renderer.GetActiveCamera()
    camera.SetPosition(CAMERA.position)
    camera.SetFocalPoint(CAMERA.focal_point)
    camera.SetViewUp(CAMERA.view_up)
    renderer.ResetCameraClippingRange()
    window.AddRenderer(renderer)
    window.SetSize(PIXELS)
    window.SetMultiSamples(0)
    window.Render()
    renderer.GetLights().GetItemAsObject(0).SetAmbientColor(1, 1, 1)  # it has none by default

    def picture(_: object) -> list[float]:
        grab = vtkWindowToImageFilter()
        grab.SetInput(window)
        grab.Update()
        pixels = vtk_to_numpy(grab.GetOutput().GetPointData().GetScalars())
        return _summary(pixels.reshape(*PIXELS, 3)[::-1])

    marks: list[float] = []
    for event in ("VolumeMapperRenderStartEvent", "VolumeMapperRenderEndEvent"):
        mapper.AddObserver(event, lambda *_: marks.append(time.perf_counter()))
    found = measure(window.Render, picture)
    return found._replace(seconds=float(np.diff(marks)[::2].min()))


def _field() -> Any:
    """Bytes, which are the type that VTK's mapper is quickest on."""
    field = smooth(SIZE)
    return np.rint(255 * (field - field.min()) / np.ptp(field)).astype(np.uint8)


def _summary(picture: Any) -> list[float]:
    return list(picture[::16, ::16, :3].ravel().tolist())
