"""Prints the class of a window in which this ParaView can draw without X, if there is one."""

from vtkmodules import vtkRenderingOpenGL2

_WINDOWS_WITHOUT_X = "vtkEGLRenderWindow", "vtkOSOpenGLRenderWindow"


def _can_draw_in(name: str) -> bool:
    """A build that has the class may still lack the library or the driver behind it."""
    if not hasattr(vtkRenderingOpenGL2, name):
        return False
    window = getattr(vtkRenderingOpenGL2, name)()
    window.SetOffScreenRendering(True)
    window.Initialize()
    return bool(window.GetInitialized())


if __name__ == "__main__":
    print(next(filter(_can_draw_in, _WINDOWS_WITHOUT_X), ""))
