"""ParaView's real GUI on a virtual display, which is worked by its keyboard and its mouse."""

import json
import subprocess
import time
from contextlib import contextmanager

import numpy as np
from PIL import Image
from scipy import ndimage

from parablocks.launch import virtual_display
from support.programs import PARABLOCKS, TIMEOUT, assert_nothing_deprecated, started

# Runs in the GUI. Whenever that is idle, it runs what it finds in a file, as a script would.
_LISTENER = """
import json, traceback
from pathlib import Path
from paraview.simple import *

def answer(*_):
    is_busy = servermanager.ActiveConnection.Session.GetPendingProgress()  # ParaView 6 still ticks
    if not is_busy and (asked := Path("asked")).exists():
        *statements, expression = asked.read_text().split("\\n")
        asked.unlink()
        try:
            exec("\\n".join(statements), globals())
            outcome = json.dumps({"value": eval(expression, globals())}, default=list)
        except Exception:
            outcome = json.dumps({"error": traceback.format_exc()})
        Path("answering").write_text(outcome)
        Path("answering").rename("answered")

def shown(view=None):
    '''The visible displays, by the name of their source and the number of its port.'''
    names = {source.SMProxy: name for (name, _), source in GetSources().items()}
    displays = (view or GetRenderViews()[0]).Representations
    displays = [d for d in displays if d.Visibility and d.GetProperty("Input")]
    return {f"{names[d.Input.SMProxy]}:{d.Input.Port}": d for d in displays}

def column(table, name):
    values = servermanager.Fetch(table, idx=table.Port).GetColumnByName(name)
    return [values.GetValue(row) for row in range(values.GetNumberOfValues())]

def one(label):
    from vtkmodules.vtkCommonCore import vtkIntArray
    array = vtkIntArray()
    array.InsertNextValue(label)
    return array

def pixel_of(point):
    '''Where a point is drawn, from the view's lower left corner.'''
    renderer = GetActiveView().GetRenderer()
    renderer.SetWorldPoint(*point, 1)
    renderer.WorldToDisplay()
    return renderer.GetDisplayPoint()[:2]

clock = GetActiveViewOrCreate("RenderView").GetInteractor()
clock.AddObserver("TimerEvent", answer)
clock.CreateRepeatingTimer(30)
"""


class Gui:
    def __init__(self, folder, display, job):
        self.folder, self._display, self._job = folder, display, job

    def value_of(self, code="None"):
        """Run Python in the GUI, when that is idle. Returns the value of the last line."""
        (self.folder / "asking").write_text(code.strip())
        (self.folder / "asking").rename(self.folder / "asked")
        wait_for(answered := self.folder / "answered", self._job)
        outcome = json.loads(answered.read_text())
        answered.unlink()
        assert "error" not in outcome, outcome["error"]
        return outcome["value"]

    def run(self, code):
        self.value_of(f"{code.strip()}\nNone")

    def xdotool(self, *arguments):
        command = ["xdotool", *map(str, arguments)]
        return subprocess.check_output(command, env=self._display, text=True, timeout=TIMEOUT)

    def add_filter(self, label):
        """Choose a filter for the active source in the search box."""
        before = self.value_of("len(GetSources())")
        self.press("ctrl+space")
        self.xdotool("type", "--delay", 1, label)
        self.press("Return")
        self.wait_until(f"len(GetSources()) > {before}")

    def apply(self):
        """Click the button, which is green while there is something to apply."""
        red, green, blue = np.moveaxis(self._pixels()[:, :100], 2, 0)
        rows, columns = _largest_patch((green > red + 20) & (green > blue + 20))
        assert len(rows) > 800, "There is nothing to apply."
        self.click(round(columns.mean()), round(rows.mean()))

    def press(self, *keys):
        """Returns when the GUI has done what the keys ask for."""
        self.xdotool("key", *keys)
        self.settle()

    def drag(self, start, end):
        """Move the mouse with its button down, between two points in the active view."""
        left, bottom = self._corner_of_view()
        first, last = (np.array(self.value_of(f"pixel_of({list(p)})")) for p in (start, end))
        path = [(round(left + x), round(bottom - y)) for x, y in np.linspace(first, last, 5)]
        self.drag_on_screen(*path)

    def drag_on_screen(self, first, *others):
        for step in (("mousemove", *first), ("mousedown", 1), *(("mousemove", *p) for p in others)):
            self.xdotool(*step)
            self.value_of()
        self.xdotool("mouseup", 1)
        self.settle()

    def click(self, x, y):
        self.xdotool("mousemove", x, y, "click", 1)
        self.settle()

    def settle(self):
        """Give the GUI a few turns of its loop, in which it draws."""
        for _ in range(4):
            self.value_of()

    def wait_until(self, condition):
        deadline = time.monotonic() + TIMEOUT
        while not self.value_of(condition):
            assert time.monotonic() < deadline, f"The GUI never reached {condition}."

    def _pixels(self):
        return np.asarray(Image.open(self.photograph("screen", ".bmp")).convert("RGB"), int)

    def _corner_of_view(self):
        """The lower left one, inside the blue frame that the active view has."""
        rows, columns = _largest_patch((self._pixels() == (0, 0, 255)).all(axis=2))
        width, height = self.value_of("GetActiveView().ViewSize")
        return (columns.min() + columns.max() - width) / 2, (rows.min() + rows.max() + height) / 2

    def pictures_of_views(self, name):
        """A file in the folder for each view."""
        count = self.value_of("len(GetViews())")
        for n in range(count):
            self.run(f"SaveScreenshot('{name}{n}.png', GetViews()[{n}])")
        return [self.folder / f"{name}{n}.png" for n in range(count)]

    def photograph(self, name, ending=".png"):
        """The whole screen, as a file in the folder."""
        self.settle()
        picture = self.folder / f"{name}{ending}"
        subprocess.run(["import", "-window", "root", picture], env=self._display, check=True)
        return picture


def _largest_patch(is_marked):
    """The rows and the columns of its pixels."""
    patches, _ = ndimage.label(is_marked)
    return np.nonzero(patches == 1 + np.bincount(patches.ravel())[1:].argmax())


def wait_for(file, job):
    deadline = time.monotonic() + TIMEOUT
    while not file.exists():
        assert job.poll() is None, job.stdout.read()
        assert time.monotonic() < deadline, f"The GUI never wrote {file.name}."
        time.sleep(0.02)


@contextmanager
def opened_gui(folder, *arguments):
    """The GUI fills the screen, and must have no complaint by the end."""
    (folder / "listener.py").write_text(_LISTENER)
    command = [*PARABLOCKS, "gui", "--dr", "--script=listener.py", *arguments]
    with virtual_display() as display, started(command, folder, **display) as job:
        gui = Gui(folder, display, job)
        gui.settle()
        window = gui.xdotool("search", "--onlyvisible", "--name", "ParaView").split()[-1]
        gui.xdotool("windowmove", window, 0, 0, "windowsize", window, 1920, 1200)
        gui.xdotool("windowfocus", window)  # there is no window manager to do that
        gui.settle()
        yield gui
        job.kill()
        output = job.communicate()[0]
    assert not any(word in output for word in ("ERR|", "WARN|", "Traceback")), output
    assert_nothing_deprecated(output)
