"""Ten days of drift for 100,000 particles on a curvilinear C grid, beside Parcels 3.1.

Parcels has its own environment, so this file imports Parablocks and VTK only where it uses them.
"""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import model_ocean
from drift import PARCELS_PYTHON, has_parcels
from measure import Measurement, apart, in_turns, measure, once, world
from model_ocean import DAY, HOUR, METRES_IN_DEGREE, Files
from report import Row, require_agreement

DAYS = 10
SEED_COUNTS, SEED_BOX = (400, 250), (16.0, 44.0, -45.0, -24.0)

_MISSING_DATA = 8
_SAME_PLACE = 0.1  # kilometres, for half of the particles
_ASHORE = 0.01  # cells
_COMPARED = slice(None, None, 97)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        files = model_ocean.write(Path(folder), DAYS)
        for keeps_paths in (False, True):
            runs = (partial(apart, ours, files, keeps_paths, ranks=ranks) for ranks in (1, 2))
            on_one, on_two = in_turns(*runs, turns=2)
            require_agreement(on_one.summary == on_two.summary, on_two, on_one)
            yield from _beside_parcels(files, keeps_paths, on_one)
            yield Row(f"{_name(keeps_paths)}, two ranks", 2, on_two, "ours on one rank", on_one)


def headline() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        files = model_ocean.write(Path(folder), DAYS)
        yield from _beside_parcels(files, False, apart(ours, files, False))


def _beside_parcels(files: Files, keeps_paths: bool, mine: Measurement) -> Iterator[Row]:
    if has_parcels():
        theirs = apart(parcels, files, keeps_paths, python=PARCELS_PYTHON)
        alike = apart(our_ends, files, DAYS, {"SlopesOnFaces": 0})
        gaps = _kilometres(np.array(alike.summary)[_COMPARED], theirs.summary)
        require_agreement(np.nanmedian(gaps) < _SAME_PLACE, alike, theirs)
        yield Row(_name(keeps_paths), 1, mine, "Parcels", theirs)


def _name(keeps_paths: bool) -> str:
    return f"Ocean drift on a C grid, {'whole paths' if keeps_paths else 'ends only'}"


def table() -> Iterator[dict[str, str]]:
    """Which share of the particles end on land, how far they are from Parcels', and the memory."""
    with tempfile.TemporaryDirectory() as folder:
        files = model_ocean.write(Path(folder), 4 * DAYS)
        is_afloat = ~model_ocean.is_land(*model_ocean.indices_at(*_seeds().T[:2]))
        runs = [("ours", days, {}) for days in (DAYS, 4 * DAYS)]
        runs += [("ours, without slopes", days, {"SlopesOnFaces": 0}) for days in (DAYS, 4 * DAYS)]
        runs += [("ours, default step", 4 * DAYS, {"TimeStep": 0})]
        found = {run[:2]: apart(our_ends, files, *run[1:]) for run in runs}
        found["ours, between the tracer points", 4 * DAYS] = apart(our_ends, files, 4 * DAYS, None)
        for days in (DAYS, 4 * DAYS) if has_parcels() else ():
            found["Parcels", days] = apart(parcels_ends, files, days, python=PARCELS_PYTHON)
    for (name, days), (_, megabytes, summary) in found.items():
        ends = np.array(summary)[is_afloat]
        is_beached = _are_ashore(ends) | (ends[:, 2] > 0)
        row = {"Model drift": name, "Days": str(days), "MB": f"{megabytes:.0f}"}
        row["Beached"] = f"{is_beached.sum():,} of {len(ends):,}"
        if peer := found.get(("Parcels", days)):
            gaps = _kilometres(ends, np.array(peer.summary)[is_afloat])
            row["From Parcels (km): median, 99%"] = "{:.2g}, {:.2g}".format(
                *np.nanpercentile(gaps, [50, 99])
            )
        yield row


def _are_ashore(places: Any) -> Any:
    """Whether they are on land by more than the coast's chords and its true curve may differ."""
    i, j = model_ocean.indices_at(*places.T[:2])
    steps = (-_ASHORE, _ASHORE)
    return np.all([model_ocean.is_land(i + a, j + b) for a in steps for b in steps], axis=0)


def _seeds() -> Any:
    """A row of longitude, latitude and 0 for each."""
    lon, lat = (np.linspace(*SEED_BOX[2 * n : 2 * n + 2], SEED_COUNTS[n]) for n in range(2))
    return np.stack(np.meshgrid(lon, lat, [0.0]), axis=-1).reshape(-1, 3)


def _kilometres(ones: Any, others: Any) -> Any:
    east, north = (np.asarray(ones)[:, :2] - np.asarray(others)[:, :2]).T
    return (
        np.hypot(east * np.cos(np.radians(np.asarray(ones)[:, 1])), north) * METRES_IN_DEGREE / 1000
    )


def _reader(files: Files) -> Any:
    from parablocks.io import BlockVolumeReader

    reader = BlockVolumeReader(file_name=files[:2], communicator=world())
    for name in ("uo", "vo", "nav_lon", "nav_lat"):
        reader.SetPointArrayStatus(name, 0)
    return reader


def _flow_map(source: Any, days: int, **properties: object) -> Any:
    from parablocks.filters.parallel import BlockFTLE
    from workloads import updated

    lattice = {"SamplingDimensions": (*SEED_COUNTS, 1), "SamplingBounds": (*SEED_BOX, 0, 0)}
    rules = {
        "Vectors": "uo_vo",
        "TimeStep": HOUR,
        "Duration": f"{days} days",
        "Communicator": world(),
    }
    return updated(BlockFTLE(), source, **rules | lattice | properties).GetOutput()


def ours(files: Files, keeps_paths: bool) -> Any:
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkCommonDataModel import vtkPolyData

    from parablocks.bridge.tables import points_of
    from parablocks.filters.parallel import BlockPathlines
    from workloads import updated

    cloud, comm = vtkPolyData(), world()
    cloud.SetPoints(points_of(_seeds()))

    def trace() -> Any:
        if not keeps_paths:
            return _flow_map(_reader(files), DAYS)
        rules = {"SeedSource": cloud, "Vectors": "uo_vo", "TimeStep": HOUR, "Communicator": comm}
        return updated(BlockPathlines(), _reader(files), **rules).GetOutput()

    def furthest_east(output: Any) -> float:
        points = (
            output.GetPoints().GetData()
            if keeps_paths
            else output.GetPointData().GetArray("FlowMap")
        )
        own = float(np.nanmax(vtk_to_numpy(points)[:, 0]))
        return max(comm.allgather(own)) if comm else own

    return measure(trace, furthest_east, comm, runs=2)


def our_ends(files: Files, days: int, properties: dict[str, object] | None) -> Any:
    """For each seed where it ends, and 1 if it met land. Without ``properties``, the cells' own
    values are left out, as by a program that knows only the tracer points."""
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkFiltersGeneral import vtkPassArrays

    def trace() -> Any:
        source = reader = _reader(files)
        if properties is None:
            source = vtkPassArrays()
            source.SetInputConnection(reader.GetOutputPort())
            source.AddPointDataArray("uo_vo")
        return _flow_map(source, days, **properties or {})

    measured, output = once(trace)
    ends, reasons = (
        vtk_to_numpy(output.GetPointData().GetArray(n)) for n in ("FlowMap", "ReasonForTermination")
    )
    return measured._replace(
        summary=np.column_stack([ends[:, :2], reasons == _MISSING_DATA]).tolist()
    )


def _parcels(files: Files, days: int, keeps_paths: bool) -> Any:
    """With its compiled kernel. It keeps paths only in a Zarr store, which here is in memory."""
    from parcels import AdvectionRK4, FieldSet, JITParticle, ParticleSet
    from zarr import MemoryStore

    u, v, mesh = files
    names = {part: {"lon": mesh, "lat": mesh, "data": path} for part, path in (("U", u), ("V", v))}
    axes = {"lon": "glamf", "lat": "gphif", "time": "time_counter"}
    currents = FieldSet.from_nemo(names, {"U": "uo", "V": "vo"}, axes)
    lon, lat, _ = _seeds().T
    particles = ParticleSet(currents, JITParticle, lon, lat)
    particles.populate_indices()  # as its manual advises, or the first search takes far longer
    rules = {"runtime": days * DAY, "dt": HOUR, "verbose_progress": False}
    if keeps_paths:
        rules["output_file"] = particles.ParticleFile(MemoryStore(), outputdt=HOUR)
    particles.execute(AdvectionRK4, **rules)
    # After a run, ``lon`` and ``lat`` are those before the last step.
    return np.column_stack([particles.lon_nextloop, particles.lat_nextloop, 0 * lon])


def parcels(files: Files, keeps_paths: bool) -> Any:
    return measure(
        partial(_parcels, files, DAYS, keeps_paths), lambda ends: ends[_COMPARED].tolist()
    )


def parcels_ends(files: Files, days: int) -> Any:
    measured, ends = once(partial(_parcels, files, days, False))
    return measured._replace(summary=ends.tolist())
