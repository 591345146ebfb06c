"""The real raw, HDF5 and netCDF files read as through their own libraries."""

import h5py
import netCDF4
import numpy as np
import pytest
from vtkmodules.vtkIOImage import vtkMetaImageReader

from support.volumes import assert_shares, point_arrays, read, reader_of, share_of

TORNADO = {"Dimensions": 48, "NumberOfScalarComponents": 3, "HeaderSize": 12}

pytestmark = pytest.mark.parametrize("count", [1, 3, 4])


def shares(comm, file, cases):
    return [share_of(read(file, comm, ghosts=1, **properties)) for properties in cases]


def check(ranks, count, file, cases):
    """``cases`` has the reader's properties with the arrays that they must give."""
    found = ranks.run(count, shares, file, [properties for properties, _ in cases])
    for pieces, (_, expected) in zip(zip(*found, strict=True), cases, strict=True):
        assert_shares(pieces, expected)


def test_the_mr_head_reads_as_in_metaio(ranks, data, count):
    reader = vtkMetaImageReader()
    reader.SetFileName(str(file := data / "HeadMRVolume.mhd"))
    reader.Update()
    check(ranks, count, file, [({}, point_arrays(reader.GetOutput()))])
    assert read(file).GetBounds() == pytest.approx(reader.GetOutput().GetBounds())


def test_the_ct_head_is_its_slices_in_their_order(ranks, data, count):
    """vtkNrrdReader is no reference here: it mirrors y, because the space is left-handed."""
    slices = [np.fromfile(data / f"headsq/quarter.{n}", "<i2") for n in range(1, 94)]
    file = data / "headsq/quarter.nhdr"
    check(ranks, count, file, [({}, {"ImageFile": np.reshape(slices, (93, 64, 64))})])
    assert read(file).GetBounds() == pytest.approx((0, 63 * 3.2, 0, 63 * 3.2, 0, 92 * 1.5))


def test_the_tornado_is_a_series_of_ten_vector_fields(ranks, data, count):
    steps = (np.fromfile(data / f"tornado/{n}.vec", "<f4", offset=12) for n in range(1, 11))
    cases = [
        (TORNADO | {"time": time}, {"ImageFile": values.reshape(48, 48, 48, 3)})
        for time, values in enumerate(steps)
    ]
    check(ranks, count, data / "tornado/*.vec", cases)
    assert reader_of(data / "tornado/*.vec", **TORNADO).GetTimestepValues() == list(range(10))


def test_every_patch_of_enzo_reads_as_in_h5py(ranks, data, count):
    cases = []
    with h5py.File(file := data / "enzo_moving7_0010.h5") as patches:
        for name, patch in patches.items():
            fields = {key: values[()] for key, values in patch.items() if values.ndim == 3}
            fields["velocity"] = np.stack([fields[f"{axis}-velocity"] for axis in "xyz"], axis=-1)
            masses = {"particle_mass": patch["particle_mass"][()][None, None]}
            cases += [({"Grid": name}, fields), ({"Grid": f"{name}/particle_mass"}, masses)]
    check(ranks, count, file, [({}, cases[0][1]), *cases])


def test_every_month_of_ostia_reads_as_in_netcdf4(ranks, data, count):
    with netCDF4.Dataset(file := data / "ostia_monthly.nc") as ocean:
        months = zip(ocean["time"][:].tolist(), ocean["surface_temperature"][:], strict=True)
        cases = [({"time": t}, {"surface_temperature": v.filled(np.nan)[None]}) for t, v in months]
        corners = [*ocean["longitude"][[0, -1]], *ocean["latitude"][[0, -1]], 0, 0]
    check(ranks, count, file, cases)
    assert read(file).GetBounds() == pytest.approx(corners)
