"""What runs on every rank to take IceT's place in a render view, one frame at a time."""

from __future__ import annotations

import traceback
from collections import deque
from typing import Any

import paraview.modules.vtkRemotingViews  # noqa: F401 - else a view reaches Python as a plain object
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.util.vtkAlgorithm import VTKPythonAlgorithmBase
from vtkmodules.vtkCommonCore import vtkFloatArray, vtkUnsignedCharArray
from vtkmodules.vtkCommonMath import vtkMatrix4x4
from vtkmodules.vtkRenderingOpenGL2 import vtkOpenGLFXAAFilter

from parablocks.bridge import arrays
from parablocks.bridge.pipeline import host
from parablocks.comm import Group, ParablocksError
from parablocks.comm.transport import PeerFailed
from parablocks.render import compositor
from parablocks.render.compositor import Frame, Image
from parablocks.render.pixels import BLEND_DOWN

_KEPT_FRAMES = 10_000
_GL_ONE, _GL_ONE_MINUS_SRC_ALPHA, _GL_SCISSOR_TEST = 1, 0x0303, 0x0C11


class RadixKHook(VTKPythonAlgorithmBase):  # type: ignore[misc]
    """It computes nothing as an algorithm, but a proxy can only be made of one."""

    def __init__(self) -> None:
        super().__init__(nInputPorts=0, nOutputPorts=1, outputType="vtkTable")
        self.frames: deque[Frame] = deque(maxlen=_KEPT_FRAMES)
        self._radices: list[int] = []
        self._renderer: Any = None
        self._observers: list[int] = []
        self._icet: Any = None  # during a frame that is ours
        self._image: Image | None = None
        self._order: list[int] | None = None
        self._hidden: list[Any] = []
        self._smooths = False
        self._fxaa, self._projection = vtkOpenGLFXAAFilter(), vtkMatrix4x4()
        self._colors, self._depths = vtkUnsignedCharArray(), vtkFloatArray()

    def RequestData(self, request: Any, inputs: Any, outputs: Any) -> int:
        return 1

    def AddRadices(self, radix: int) -> None:
        self._radices.append(radix)

    def ClearRadices(self) -> None:
        self._radices.clear()

    def SetView(self, view: Any) -> None:
        """``None``, or a proxy's 0, leaves the view to IceT again."""
        while self._observers:
            self._renderer.RemoveObserver(self._observers.pop())
        self._renderer = view.GetRenderer() if view else None
        if self._renderer is not None:
            # ParaView's own observers have priority 0. Between them, it shares the camera and
            # hides the background.
            self._observers = [
                self._renderer.AddObserver("StartEvent", self._take_over, 10),
                self._renderer.AddObserver("StartEvent", self._fix_projection, -10),
                self._renderer.AddObserver("StartEvent", self._choose_order, -10),
                self._renderer.AddObserver("EndEvent", self._composite, 10),
                self._renderer.AddObserver("EndEvent", self._paste, -10),
            ]

    def _take_over(self, renderer: Any, _: str) -> None:
        """Draw without IceT. Selections and value passes stay with it, as they draw no colours."""
        icet = icet_pass(renderer)
        if icet is None or renderer.GetSelector() or icet.GetRenderPass().IsA("vtkValuePass"):
            return
        renderer.GetPass().SetDelegatePass(icet.GetRenderPass())
        self._icet = icet
        self._smooths = renderer.GetUseFXAA()
        renderer.UseFXAAOff()

    def _fix_projection(self, renderer: Any, _: str) -> None:
        """IceT does, and the length of an axes grid's ticks depends on it."""
        camera = renderer.GetActiveCamera()
        if self._icet is not None and not camera.GetUseExplicitProjectionTransformMatrix():
            width, height = _rectangle(renderer)[2:]
            self._projection.DeepCopy(camera.GetProjectionTransformMatrix(width / height, -1, 1))
            camera.SetExplicitProjectionTransformMatrix(self._projection)
            camera.UseExplicitProjectionTransformMatrixOn()

    def _choose_order(self, renderer: Any, _: str) -> None:
        """A skybox is opaque, so in a blend only the rank at the back may draw it."""
        icet, self._order = self._icet, None
        helper = icet and icet.GetUseOrderedCompositing() and icet.GetOrderedCompositingHelper()
        if helper:
            self._order = list(helper.ComputeSortOrder(renderer.GetActiveCamera()))
            if icet.GetController().GetLocalProcessId() != self._order[-1]:
                props = renderer.GetViewProps()
                self._hidden = [p for p in props if p.IsA("vtkSkybox") and p.GetVisibility()]
                for skybox in self._hidden:
                    skybox.VisibilityOff()

    def _composite(self, renderer: Any, _: str) -> None:
        if self._icet is None:
            return
        renderer.GetPass().SetDelegatePass(self._icet)
        camera = renderer.GetActiveCamera()
        if camera.GetExplicitProjectionTransformMatrix() is self._projection:
            camera.UseExplicitProjectionTransformMatrixOff()
        while self._hidden:
            self._hidden.pop().VisibilityOn()
        group = Group(host.communicator())
        try:
            with group:
                layer = self._read(renderer, group.rank)
                # With IceT's rounding, so that a picture does not change with the compositor.
                self._image = compositor.composite_in(group, *layer, self._radices, BLEND_DOWN)
            self.frames.extend(filter(None, [compositor.last_frame()]))
        except PeerFailed:  # in a group round this one, which will tell of it
            pass
        except Exception as error:  # VTK would print it and go on as if all were well
            cause = str(error) if isinstance(error, ParablocksError) else traceback.format_exc()
            if group.rank == 0:
                host.show(f"Radix-k compositing: {cause}\n", is_error=True)
            host.fail_batch_run()

    def _read(self, renderer: Any, rank: int) -> tuple[Image, Image | None, list[int] | None]:
        """This rank's colours, and either its depths or the order of the ranks."""
        window, icet = renderer.GetRenderWindow(), self._icet
        width, height = window.GetActualSize()
        window.GetRGBACharPixelData(0, 0, width - 1, height - 1, 0, self._colors, 0)
        colors = arrays.to_numpy(self._colors).reshape(height, width, 4)
        if self._order:
            if rank and icet.GetDataReplicatedOnAllProcesses():
                colors[...] = 0
            return colors, None, self._order
        window.GetZbufferData(0, 0, width - 1, height - 1, self._depths)
        return colors, arrays.to_numpy(self._depths).reshape(height, width), None

    def _paste(self, renderer: Any, _: str) -> None:
        """Blend the picture over the background, with the calls that ParaView uses for IceT's."""
        if self._icet is None:
            return
        image, self._image, self._icet = self._image, None, None
        renderer.SetUseFXAA(self._smooths)
        if image is None:
            return
        state, (height, width, _) = renderer.GetState(), image.shape
        state.Push()
        state.vtkglEnable(_GL_SCISSOR_TEST)
        state.vtkglViewport(0, 0, width, height)
        state.vtkglScissor(*_rectangle(renderer))
        renderer.Clear()
        state.vtkglBlendFuncSeparate(*(_GL_ONE, _GL_ONE_MINUS_SRC_ALPHA) * 2)
        pixels = numpy_to_vtk(image.reshape(-1, 4))
        renderer.GetRenderWindow().SetRGBACharPixelData(
            0, 0, width - 1, height - 1, pixels, 0, 1, 0
        )
        if self._smooths:
            state.vtkglViewport(*_rectangle(renderer))
            state.vtkglScissor(*_rectangle(renderer))
            self._fxaa.UpdateConfiguration(renderer.GetFXAAOptions())
            self._fxaa.Execute(renderer)
        state.Pop()


def _rectangle(renderer: Any) -> tuple[int, ...]:
    """The renderer's corner and size in its window, or in the present tile."""
    width, height, x, y = places = [[0], [0], [0], [0]]
    renderer.GetTiledSizeAndOrigin(*places)
    return x[0], y[0], width[0], height[0]


def icet_pass(renderer: Any) -> Any:
    """IceT's pass, unless there is none, or another pass works on its result."""
    camera = renderer.GetPass()
    inner = camera.GetDelegatePass() if camera and camera.IsA("vtkCameraPass") else None
    return inner if inner and inner.IsA("vtkIceTCompositePass") else None
