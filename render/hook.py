"""What runs on every rank to take IceT's place in a render view, one frame at a time."""

from __future__ import annotations

from collections import deque

from paraview.modules.vtkRemotingViews import vtkPVRenderView  # else views are plain objects
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.util.vtkAlgorithm import VTKPythonAlgorithmBase
from vtkmodules.vtkCommonCore import vtkFloatArray, vtkUnsignedCharArray
from vtkmodules.vtkCommonMath import vtkMatrix4x4
from vtkmodules.vtkRenderingCore import vtkProp, vtkRenderer, vtkRenderPass, vtkRenderWindow
from vtkmodules.vtkRenderingOpenGL2 import vtkOpenGLFXAAFilter

from parablocks.bridge import arrays
from parablocks.bridge.pipeline import failures, host
from parablocks.comm import Group
from parablocks.comm.transport import PeerFailed
from parablocks.render.compositor import FrameStatistics, Image, composite_in, last_frame
from parablocks.render.pixels import BLEND_DOWN

_KEPT_FRAMES = 10_000
_GL_SCISSOR_TEST = 0x0C11
_OVER = 1, 0x0303  # GL_ONE and GL_ONE_MINUS_SRC_ALPHA


class RadixKHook(VTKPythonAlgorithmBase):  # type: ignore[misc]
    """Composites a view by radix-k. It is an algorithm only because a proxy needs one."""

    def __init__(self) -> None:
        super().__init__(nInputPorts=0, nOutputPorts=1, outputType="vtkTable")
        self.frames: deque[FrameStatistics] = deque(maxlen=_KEPT_FRAMES)
        self._radices: list[int] = []
        self._renderer: vtkRenderer = None
        self._observers: list[int] = []
        self._icet_pass: vtkRenderPass = None  # during a frame that is ours
        self._image: Image | None = None
        self._order: list[int] | None = None
        self._hidden: list[vtkProp] = []
        self._uses_fxaa = False
        self._fxaa, self._projection = vtkOpenGLFXAAFilter(), vtkMatrix4x4()
        self._colors, self._depths = vtkUnsignedCharArray(), vtkFloatArray()

    def RequestData(self, *_: object) -> int:
        return 1

    def AddRadices(self, radix: int) -> None:
        self._radices.append(radix)

    def ClearRadices(self) -> None:
        self._radices.clear()

    def SetView(self, view: vtkPVRenderView | None) -> None:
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

    def _take_over(self, renderer: vtkRenderer, _: str) -> None:
        """Draw without IceT. Selections and value passes stay with it, as they draw no colours."""
        icet = icet_pass(renderer)
        if icet is None or renderer.GetSelector() or icet.GetRenderPass().IsA("vtkValuePass"):
            return
        renderer.GetPass().SetDelegatePass(icet.GetRenderPass())
        self._icet_pass = icet
        self._uses_fxaa = renderer.GetUseFXAA()
        renderer.UseFXAAOff()

    def _fix_projection(self, renderer: vtkRenderer, _: str) -> None:
        """Set an explicit projection, as IceT does. The ticks of an axes grid depend on it."""
        camera = renderer.GetActiveCamera()
        if self._icet_pass is not None and not camera.GetUseExplicitProjectionTransformMatrix():
            width, height = _rectangle(renderer)[2:]
            self._projection.DeepCopy(camera.GetProjectionTransformMatrix(width / height, -1, 1))
            camera.SetExplicitProjectionTransformMatrix(self._projection)
            camera.UseExplicitProjectionTransformMatrixOn()

    def _choose_order(self, renderer: vtkRenderer, _: str) -> None:
        """A skybox is opaque, so in a blend only the rank at the back may draw it."""
        icet, self._order = self._icet_pass, None
        helper = icet and icet.GetUseOrderedCompositing() and icet.GetOrderedCompositingHelper()
        if helper:
            self._order = list(helper.ComputeSortOrder(renderer.GetActiveCamera()))
            if icet.GetController().GetLocalProcessId() != self._order[-1]:
                props = renderer.GetViewProps()
                self._hidden = [p for p in props if p.IsA("vtkSkybox") and p.GetVisibility()]
                for skybox in self._hidden:
                    skybox.VisibilityOff()

    def _composite(self, renderer: vtkRenderer, _: str) -> None:
        if self._icet_pass is None:
            return
        renderer.GetPass().SetDelegatePass(self._icet_pass)
        camera = renderer.GetActiveCamera()
        if camera.GetExplicitProjectionTransformMatrix() is self._projection:
            camera.UseExplicitProjectionTransformMatrixOff()
        while self._hidden:
            self._hidden.pop().VisibilityOn()
        group = Group(host.communicator())
        try:
            with group:
                self._image = self._composite_frame(group, renderer.GetRenderWindow())
            self.frames.extend(filter(None, [last_frame()]))
        except PeerFailed:  # in a group round this one, which will tell of it
            pass
        except Exception as error:  # VTK would print it and go on as if all were well
            failures.fail_frame(group, error)

    def _composite_frame(self, group: Group, window: vtkRenderWindow) -> Image | None:
        """Join the ranks' windows. With IceT's rounding, so that both give the same picture."""
        (width, height), depths = window.GetActualSize(), None
        window.GetRGBACharPixelData(0, 0, width - 1, height - 1, 0, self._colors, 0)
        colors = arrays.to_numpy(self._colors).reshape(height, width, 4)
        if not self._order:
            window.GetZbufferData(0, 0, width - 1, height - 1, self._depths)
            depths = arrays.to_numpy(self._depths).reshape(height, width)
        elif group.rank and self._icet_pass.GetDataReplicatedOnAllProcesses():
            colors[...] = 0
        return composite_in(group, colors, depths, self._order or None, self._radices, BLEND_DOWN)

    def _paste(self, renderer: vtkRenderer, _: str) -> None:
        """Blend the picture over the background, with the calls that ParaView uses for IceT's."""
        if self._icet_pass is None:
            return
        image, self._image, self._icet_pass = self._image, None, None
        renderer.SetUseFXAA(self._uses_fxaa)
        if image is None:
            return
        state, (height, width, _) = renderer.GetState(), image.shape
        state.Push()
        state.vtkglEnable(_GL_SCISSOR_TEST)
        state.vtkglViewport(0, 0, width, height)
        state.vtkglScissor(*_rectangle(renderer))
        renderer.Clear()
        state.vtkglBlendFuncSeparate(*_OVER, *_OVER)  # for the colours, and for alpha
        window, pixels = renderer.GetRenderWindow(), numpy_to_vtk(image.reshape(-1, 4))
        window.SetRGBACharPixelData(0, 0, width - 1, height - 1, pixels, 0, 1, 0)
        if self._uses_fxaa:
            state.vtkglViewport(*_rectangle(renderer))
            state.vtkglScissor(*_rectangle(renderer))
            self._fxaa.UpdateConfiguration(renderer.GetFXAAOptions())
            self._fxaa.Execute(renderer)
        state.Pop()


def _rectangle(renderer: vtkRenderer) -> tuple[int, ...]:
    """The renderer's corner and size in its window, or in the present tile."""
    width, height, x, y = places = [[0], [0], [0], [0]]
    renderer.GetTiledSizeAndOrigin(*places)
    return x[0], y[0], width[0], height[0]


def icet_pass(renderer: vtkRenderer) -> vtkRenderPass | None:
    """IceT's pass, unless there is none, or another pass works on its result."""
    camera = renderer.GetPass()
    inner = camera.GetDelegatePass() if camera and camera.IsA("vtkCameraPass") else None
    return inner if inner and inner.IsA("vtkIceTCompositePass") else None
