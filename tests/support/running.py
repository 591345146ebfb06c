"""Running a filter, ours or VTK's, and hearing what VTK says meanwhile."""

from contextlib import contextmanager

from vtkmodules.vtkCommonCore import vtkOutputWindow, vtkStringOutputWindow

POINTS, CELLS = 0, 1


@contextmanager
def messages():
    """Gives a function that returns the errors and warnings so far."""
    before, window = vtkOutputWindow.GetInstance(), vtkStringOutputWindow()
    vtkOutputWindow.SetInstance(window)
    try:
        yield window.GetOutput
    finally:
        vtkOutputWindow.SetInstance(before)


def configured(kind, data, array=None, **properties):
    algorithm = kind()
    if data.IsA("vtkAlgorithm"):
        algorithm.SetInputConnection(data.GetOutputPort())
    else:
        algorithm.SetInputDataObject(0, data)
    if array:
        algorithm.SetInputArrayToProcess(
            0, 0, 0, *((POINTS, array) if isinstance(array, str) else array)
        )
    for name, value in properties.items():
        getattr(algorithm, f"Set{name}")(value)
    return algorithm


def run_all(kind, data, array=None, **properties):
    """The outputs of a run in which VTK has nothing to complain of."""
    with messages() as said:
        algorithm = configured(kind, data, array, **properties)
        algorithm.Update()
        assert not said(), said()
    return list(map(algorithm.GetOutputDataObject, range(algorithm.GetNumberOfOutputPorts())))


def run(kind, data, array=None, **properties):
    """The first of them."""
    return run_all(kind, data, array, **properties)[0]


def complaint(kind, data, array=None, **properties):
    """The error of a run, after which the output must be empty."""
    with messages():
        algorithm = configured(kind, data, array, **properties)
        algorithm.Update()
    assert algorithm.GetOutputDataObject(0).GetNumberOfElements(POINTS) == 0
    return algorithm.GetLastError()
