"""The runs in which faults are planted, and their inputs."""

import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkFiltersCore import vtkAppendFilter

from parablocks import installation
from support import solver_files
from support.formats import write_formats
from support.sample_meshes import through
from support.vtk_writers import write_serial_xml

SCRIPTS = Path(__file__).with_name("scripts")


@dataclass(frozen=True)
class Scenario:
    """A run, in a folder that may hold the outputs of an earlier one.

    Attributes:
        line: What follows ``parablocks``, or a script and its arguments. "@" is the inputs' folder.
        earlier: More arguments, which make it the earlier run; or ``None`` if there was none.
        ranks, earlier_ranks: With more ranks, the earlier run leaves pieces that have to go.
        launcher: "parablocks" for its option -n; "mpiexec"; "pvbatch"; or "pvbatch --symmetric".
        is_forked: Whether its Pythons are forks of the server, which spares them their start.
    """

    line: str
    earlier: str | None = None
    ranks: int = 2
    earlier_ranks: int = 2
    launcher: str = "parablocks"
    is_forked: bool = True

    @property
    def is_simulation(self):
        """Whether it is meant to leave its files one by one, and not all at its end."""
        return self.line.startswith("simulation.py")

    @property
    def is_started_by_us(self):
        """Whether its launcher is the command ``parablocks``, and not a bare mpiexec."""
        return self.command()[0] == sys.executable

    def arguments(self, more=""):
        """Those of Python."""
        first, *rest = shlex.split(f"{self.line} {more}".replace("@", "../inputs/"))
        return (
            [str(SCRIPTS / first), *rest] if ".py" in first else ["-m", "parablocks", first, *rest]
        )

    def command(self, is_earlier=False):
        ranks = str(self.earlier_ranks if is_earlier else self.ranks)
        arguments = self.arguments(self.earlier if is_earlier else "")
        if self.launcher.startswith("pvbatch"):
            launcher = ["-m", "parablocks", *self.launcher.split(), "-n", ranks]
            return [sys.executable, *launcher, *arguments]
        if arguments[0] != "-m":  # a script runs as mpi4py's manual advises
            arguments = ["-m", "mpi4py", *arguments]
        elif self.launcher == "parablocks":
            return [sys.executable, *arguments, "-n", ranks]
        return [
            *installation.mpiexec(Path(sys.executable)),
            "-n",
            ranks,
            sys.executable,
            *arguments,
        ]


LEVEL, OTHER_LEVEL = "--lower-threshold 0.5 --upper-threshold 9", "--lower-threshold 1"
SEEDS, OTHER_SEEDS = "--number-of-seeds 12", "--number-of-seeds 5"
SAMPLES, OTHER_SAMPLES = "--sampling-dimensions 6 5 4", "--sampling-dimensions 5 5 4"
FIXED = "--load-balancing Off"  # or else the times decide which piece a line goes to
OTHER_PERSISTENCE = "--persistence-threshold 0.3"

ANYWHERE = {
    "threshold": Scenario(f"threshold @gzip.nrrd -o out.pvtu {LEVEL}", OTHER_LEVEL, 2, 3),
    "threshold-alone": Scenario(f"threshold @meta.mhd -o out.vtu {LEVEL}", OTHER_LEVEL, 1, 1),
    "threshold-mesh": Scenario(f"threshold @mesh.vtu -o out.vtm {LEVEL}", OTHER_LEVEL, 3),
    "threshold-streamed": Scenario(
        f"threshold @plain.h5 -o out.pvtu {LEVEL} --memory 24M", OTHER_LEVEL
    ),
    "threshold-profile": Scenario(
        f"threshold @waves.npy -o out.pblk {LEVEL} --profile profile", OTHER_LEVEL
    ),
    "threshold-started": Scenario(
        f"threshold @brick.bov -o out.pblk {LEVEL}", OTHER_LEVEL, is_forked=False
    ),
    "entropy": Scenario("entropy @waves.npy -o out.pvti", "--radius 2", launcher="mpiexec"),
    "entropy-rectilinear": Scenario("entropy @classic.nc -o out.pvtr", None, 3),
    "entropy-streamed": Scenario("entropy @raw.nrrd -o out.pblk --memory 24M", "--radius 2"),
    "features": Scenario(f"features @waves.npy -o out.csv {LEVEL}", OTHER_LEVEL),
    "features-openfoam": Scenario(f"features @case --step -1 -o out.pblk {LEVEL}"),
    "feature-tracks": Scenario(f"feature-tracks @flow.pvd -o out.pvtp {LEVEL}", OTHER_LEVEL),
    "merge-tree": Scenario("merge-tree @waves.npy -o out.pblk", OTHER_PERSISTENCE, 3),
    "morse-smale": Scenario("morse-smale @waves.npy -o out.pvtp", OTHER_PERSISTENCE),
    "morse-smale-streamed": Scenario(
        "morse-smale @waves.npy -o out.pblk --memory 64M", OTHER_PERSISTENCE
    ),
    "streamlines": Scenario(
        f"streamlines @flow_0.vti -o out.pblk --seed-source @seeds.csv {FIXED}",
        "--maximum-steps 3",
        3,
    ),
    "streamlines-map": Scenario(f"streamlines @flow_0.vti -o out.png {SEEDS} {FIXED}", OTHER_SEEDS),
    "pathlines": Scenario(
        f"pathlines @flow.pvd -o out.pvtp {SEEDS} {FIXED}", OTHER_SEEDS, 2, 3, "mpiexec"
    ),
    "ftle": Scenario(f"ftle @flow.pvd -o out.pvti {SAMPLES}", OTHER_SAMPLES),
    "lagrangian": Scenario(
        "lagrangian @flow.pvd -o out.pblk --interval 2 --checkpoint-interval 1", "--interval 1"
    ),
    "kmeans": Scenario("kmeans @waves.npy -o out.pvti --k 3", "--k 2", launcher="mpiexec"),
    "voronoi": Scenario("voronoi @points.vtu -o out.pblk", None, 3),
    "render": Scenario("render @waves.npy -o out.png --size 48 32 --orbit 2", "--orbit 3"),
    "render-streamed": Scenario(
        "render @chunked.h5 -o out.jpg --size 48 32 --memory 24M", "--zoom 2", 3
    ),
    "function-features": Scenario("functions.py features out.pvti 0.5", "1"),
    "function-entropy": Scenario("functions.py entropy out.npy 0.5", "1", 3),
    "function-kmeans": Scenario("functions.py kmeans out.csv 0.5", "1"),
    "function-threshold": Scenario("functions.py threshold out.pblk 0.5", "1"),
    "function-pathlines": Scenario("functions.py pathlines out.pvtp 0.5", "1"),
    "function-render": Scenario("functions.py render out.png 0.5", "1"),
    "simulation": Scenario("simulation.py --stop-on-error 2 7", "0 2"),
}
ON_PYPI_VTK = ANYWHERE | {"function-netcdf": Scenario("functions.py xarray out.nc 0.5", "1")}
IN_PVBATCH = {
    "pvbatch": Scenario("pipeline.py 0.5", "1", launcher="pvbatch"),
    "pvbatch-symmetric": Scenario("pipeline.py 0.5", "1", launcher="pvbatch --symmetric"),
}
GOING_ON = {"simulation-going-on": Scenario("simulation.py 2 7", "0 2", 3)}
SCENARIOS = ON_PYPI_VTK | IN_PVBATCH | GOING_ON


def write_inputs(folder):
    random = np.random.default_rng(0)
    z, y, x = np.indices((8, 9, 12))
    waves = np.sin(x / 1.5) * np.cos(y / 2) + np.sin(z / 1.2) + 0.1 * random.random(x.shape)
    write_formats(folder, waves.astype(np.float32))
    np.save(folder / "waves.npy", waves.astype(np.float32))
    (folder / "seeds.csv").write_text("x,y,z\n4,4,1\n7,5,3\n8,3,5\n")

    listed = ""
    for step in range(5):
        wind = np.stack([4.0 - y, x - 5.5, np.full(x.shape, 1 + 0.1 * step)], axis=-1)
        grid = _image(np.roll(waves, step, axis=2), wind)
        write_serial_xml(folder / f"flow_{step}.vti", grid)
        listed += f'<DataSet timestep="{step / 8}" file="flow_{step}.vti"/>'
    (folder / "flow.pvd").write_text(
        f'<VTKFile type="Collection"><Collection>{listed}</Collection></VTKFile>'
    )

    mesh = through(vtkAppendFilter, grid)
    write_serial_xml(folder / "mesh.vtu", mesh, "base64 zlib")
    points = through(vtkAppendFilter, _image(waves[:4, :4, :4], wind[:4, :4, :4]))
    points.GetPoints().SetData(numpy_to_vtk(random.random((64, 3)), deep=True))
    write_serial_xml(folder / "points.vtu", points)
    solver_files.openfoam(folder)


def _image(heat, wind):
    grid = vtkImageData()
    grid.SetDimensions(heat.shape[::-1])
    for name, values in (("heat", heat.reshape(-1)), ("wind", wind.reshape(-1, 3))):
        array = numpy_to_vtk(values, deep=True)
        array.SetName(name)
        grid.GetPointData().AddArray(array)
    return grid
