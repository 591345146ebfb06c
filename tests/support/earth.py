"""Flows on the Earth as netCDF files, and where their particles must go."""

import netCDF4
import numpy as np
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation

from support.datasets import cloud
from support.lines import paths_of
from support.running import configured, messages
from support.volumes import reader_of

RADIUS, DAY = 6_371_000.0, 86400.0
DAYS = {"units": "days since 2020-01-01"}
EAST, NORTH, SPEED = {"units": "degrees_east"}, {"units": "degrees_north"}, {"units": "m s-1"}


def write(path, axes, variables, **attributes):
    """``axes`` has the values and the attributes of each, slowest first; ``variables`` likewise.

    A variable's values may be a function of the coordinates, in the order of ``axes``.
    """
    places = np.meshgrid(*(np.asarray(values) for values, _ in axes.values()), indexing="ij")
    with netCDF4.Dataset(path, "w") as file:
        file.setncatts(attributes)
        for name, (values, stated) in axes.items():
            file.createDimension(name, len(values))
            kind = "f4" if np.asarray(values).dtype == np.float32 else "f8"
            file.createVariable(name, kind, (name,)).setncatts(stated)
            file[name][:] = values
        for name, (values, stated) in variables.items():
            file.createVariable(name, "f8", tuple(axes), fill_value=1e20).setncatts(stated)
            values = values(*places) if callable(values) else values
            file[name][:] = np.ma.masked_invalid(np.broadcast_to(values, places[0].shape))
    return path


def on_sphere(path, flow, longitudes, latitudes, days=(0, 20), **attributes):
    """``flow(day, latitude, longitude)`` gives the eastward and the northward speed."""
    axes = {"time": (days, DAYS), "lat": (latitudes, NORTH), "lon": (longitudes, EAST)}
    parts = {name: (lambda *at, n=n: flow(*at)[n], SPEED) for n, name in enumerate(("uo", "vo"))}
    return write(path, axes, parts, **attributes)


def unit_vectors(places):
    """For longitudes and latitudes along the last axis."""
    lon, lat = np.radians(np.moveaxis(np.asarray(places, float)[..., :2], -1, 0))
    return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=-1)


def kilometres_between(places, directions):
    return np.linalg.norm(unit_vectors(places) - directions, axis=-1) * RADIUS / 1000


def spinning(axis, days_per_turn=12):
    """A rigid rotation: its flow, and where it takes places in so many days."""
    spin = np.divide(axis, np.linalg.norm(axis)) * 2 * np.pi / days_per_turn

    def flow(_, lat, lon):
        velocity = np.cross(spin, unit_vectors(np.stack([lon, lat], -1))) * RADIUS / DAY
        east = unit_vectors(np.stack([lon + 90, 0 * lat], -1))
        north = unit_vectors(np.stack([lon, lat + 90], -1))
        return (velocity * east).sum(-1), (velocity * north).sum(-1)

    return flow, lambda places, days: Rotation.from_rotvec(spin * days).apply(unit_vectors(places))


def by_scipy(flow, seed, start, end, **options):
    """The longitude and the latitude at which a particle ends."""

    def degrees_a_day(day, place):
        east, north = np.ravel(flow(day, place[1], place[0]))
        return np.degrees([east / np.cos(np.radians(place[1])), north]) * DAY / RADIUS

    options = {"rtol": 1e-9, "atol": 1e-9} | options
    return solve_ivp(degrees_a_day, (start, end), seed[:2], **options).y[:, -1]


def seeds_at(places):
    places = np.atleast_2d(np.asarray(places, float))
    return cloud(np.pad(places, ((0, 0), (0, 3 - places.shape[1]))))


def finished(kind, source, comm=None, **properties):
    """A filter that has run on a file, a dataset or an algorithm. It may have warned or failed."""
    source = source if hasattr(source, "IsA") else reader_of(source, comm)
    algorithm = configured(kind, source, Communicator=comm, **properties)
    with messages():
        algorithm.Update()
    return algorithm


def ends_of(algorithm):
    """Where each seed's pathline ends, after a run that had nothing to say."""
    said = algorithm.GetLastError() + algorithm.GetLastWarning()
    assert not said, said
    lines = paths_of(algorithm.GetOutput())
    return np.array([lines[key]["points"][-1] for key in sorted(lines)])
