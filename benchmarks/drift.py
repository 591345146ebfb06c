"""Ten days of drift for 100,000 particles in an ocean of eddies, beside Parcels 3.1.

Parcels has its own environment, so this file imports Parablocks and VTK only where it uses them.
"""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np

from measure import Measurement, apart, in_turns, measure
from report import Row, require_agreement

PARCELS_PYTHON = Path(__file__).parents[1] / "build/parcels/bin/python"

DAYS, HOUR = 10, 3600.0
SEED_COUNTS, SEED_BOX = (400, 250), (15.0, 45.0, -50.0, -25.0)
METRES_IN_DEGREE = 1852 * 60  # Parcels' own, which the file states as the sphere's radius
_SAME_PLACE = 1e-3  # degrees


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        sphere, plane = (write_ocean(Path(folder), name) for name in ("sphere", "plane"))
        for keeps_paths in (False, True):
            runs = (partial(apart, ours, file, keeps_paths) for file in (sphere, plane))
            on_sphere, on_plane = in_turns(*runs, turns=2)
            yield Row(_name(keeps_paths), 1, on_sphere, "ours on a plane", on_plane)
            yield from _beside_parcels(sphere, keeps_paths, on_sphere)


def headline() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        sphere = write_ocean(Path(folder), "sphere")
        yield from _beside_parcels(sphere, False, apart(ours, sphere, False))


def has_parcels() -> bool:
    if not PARCELS_PYTHON.exists():
        print(f"Parcels is left out: there is no {PARCELS_PYTHON}.", file=sys.stderr)
    return PARCELS_PYTHON.exists()


def _beside_parcels(file: str, keeps_paths: bool, mine: Measurement) -> Iterator[Row]:
    if has_parcels():
        theirs = apart(parcels, file, keeps_paths, python=PARCELS_PYTHON)
        gap = np.abs(np.subtract(mine.summary, theirs.summary)).max()
        require_agreement(gap < _SAME_PLACE, mine, theirs)
        yield Row(_name(keeps_paths), 1, mine, "Parcels", theirs)


def _name(keeps_paths: bool) -> str:
    return f"Ocean drift, {'whole paths' if keeps_paths else 'ends only'}"


def write_ocean(folder: Path, name: str) -> str:
    """Daily currents of up to 0.5 m/s at 1/12 degree. Those of the plane have no units."""
    axes = {"time": np.arange(DAYS + 1) * 24 * HOUR}
    axes |= {"lat": np.linspace(-60, -15, 541), "lon": np.linspace(0, 60, 721)}
    time, lat, lon = np.meshgrid(*axes.values(), indexing="ij", sparse=True)
    along, across = lon + time / (240 * HOUR), lat
    speeds = {
        "uo": 0.1 + 0.4 * np.sin(along) * np.cos(across),
        "vo": -0.4 * np.cos(along) * np.sin(across),
    }
    units = {"time": "seconds since 2020-01-01", "lat": "degrees_north", "lon": "degrees_east"}
    with netCDF4.Dataset(path := folder / f"{name}.nc", "w") as file:
        file.earth_radius = np.degrees(METRES_IN_DEGREE)
        for axis, values in axes.items():
            file.createDimension(axis, len(values))
            file.createVariable(axis, "f8", (axis,)).units = units[axis]
            file[axis][:] = values
        for part, values in speeds.items():
            file.createVariable(part, "f4", tuple(axes)).units = (
                "m/s" if name == "sphere" else "none"
            )
            file[part][:] = values if name == "sphere" else values / METRES_IN_DEGREE
    return str(path)


def _seeds() -> Any:
    """A row of longitude, latitude and 0 for each."""
    lon, lat = (np.linspace(*SEED_BOX[2 * n : 2 * n + 2], SEED_COUNTS[n]) for n in range(2))
    return np.stack(np.meshgrid(lon, lat, [0.0]), axis=-1).reshape(-1, 3)


def _some(ends: Any) -> Any:
    return ends[::997, :2].astype(float).tolist()


def ours(file: str, keeps_paths: bool) -> Any:
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkCommonDataModel import vtkPolyData

    from parablocks.bridge.tables import points_of
    from parablocks.filters.parallel import BlockFTLE, BlockPathlines
    from parablocks.io import BlockVolumeReader
    from workloads import updated

    cloud, rules = vtkPolyData(), {"Vectors": "uo_vo", "TimeStep": HOUR}
    cloud.SetPoints(points_of(_seeds()))

    def trace() -> Any:
        reader = BlockVolumeReader(file_name=file)
        for part in ("uo", "vo"):
            reader.GetPointDataArraySelection().DisableArray(part)
        if keeps_paths:
            return updated(BlockPathlines(), reader, SeedSource=cloud, **rules).GetOutput()
        lattice = {"SamplingDimensions": (*SEED_COUNTS, 1), "SamplingBounds": (*SEED_BOX, 0, 0)}
        return updated(BlockFTLE(), reader, **rules, **lattice).GetOutput()

    def ends(output: Any) -> Any:
        if not keeps_paths:
            return _some(vtk_to_numpy(output.GetPointData().GetArray("FlowMap")))
        lasts = vtk_to_numpy(output.GetLines().GetOffsetsArray())[1:] - 1
        order = np.argsort(vtk_to_numpy(output.GetCellData().GetArray("SeedIds")))
        return _some(vtk_to_numpy(output.GetPoints().GetData())[lasts[order]])

    return measure(trace, ends, runs=2)


def parcels(file: str, keeps_paths: bool) -> Any:
    """With its compiled kernel. It keeps paths only in a Zarr store, which here is in memory."""
    from parcels import AdvectionRK4, FieldSet, JITParticle, ParticleSet
    from zarr import MemoryStore

    def trace() -> Any:
        axes = {name: name for name in ("lon", "lat", "time")}
        currents = FieldSet.from_netcdf(file, {"U": "uo", "V": "vo"}, axes)
        lon, lat, _ = _seeds().T
        particles = ParticleSet(currents, JITParticle, lon, lat)
        rules = {"runtime": DAYS * 24 * HOUR, "dt": HOUR, "verbose_progress": False}
        if keeps_paths:
            rules["output_file"] = particles.ParticleFile(MemoryStore(), outputdt=HOUR)
        particles.execute(AdvectionRK4, **rules)
        # After a run, ``lon`` and ``lat`` are those before the last step.
        return np.column_stack([particles.lon_nextloop, particles.lat_nextloop])

    return measure(trace, _some, runs=2)
