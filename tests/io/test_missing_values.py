"""Valid ranges, fill values that no file declares, and 64-bit integers beside missing values."""

import h5py
import numpy as np
import pytest

from parablocks.comm import InputError
from parablocks.io import Volume
from parablocks.io.fill_values import fill_values
from parablocks.io.vtk.stored_grid import StoredGrid
from support.formats import write_formats
from support.running import messages
from support.volumes import assert_reads, assert_shares, point_arrays, read, reader_of, share_of

NAN = np.nan
BYTES = np.uint8([1, 100, 200, 251]).view("i1")
SHORTS = np.int16([-800, -700, -300, -299])
PACKED = {"scale_factor": 0.5, "add_offset": 500.0}  # so that those are 100, 150, 350 and 350.5
RANGES = [
    (
        np.array([0.09, 0.1, 0.7, 0.71]),
        {"valid_range": np.float32([0.1, 0.7])},
        [NAN, 0.1, 0.7, NAN],
    ),
    (
        np.int16([-32000, -30000, 400, 30001]),
        {"scale_factor": 0.0025, "valid_min": -30000.0, "valid_max": 30000.0},
        [NAN, -75, 1, NAN],
    ),
    (BYTES, {"valid_range": np.int16([0, 255])}, [1, 100, 200, 251]),
    (BYTES, {"valid_min": np.int16(2), "valid_max": np.int16(250)}, [NAN, 100, 200, NAN]),
    (BYTES, {"valid_range": np.int8([0, -6])}, [1, 100, 200, NAN]),
    (BYTES, {"_Unsigned": "true", "valid_range": np.int8([-100, -6])}, [NAN, NAN, 200, NAN]),
    (BYTES, {"_Unsigned": b"TRUE", "_FillValue": 200}, [1, 100, NAN, 251]),
    (BYTES, {"_Unsigned": "false", "valid_range": [0, 255]}, [1, 100, NAN, NAN]),
    (BYTES.view("u1"), {"_Unsigned": "false"}, [1, 100, -56, -5]),
    (SHORTS, {"valid_range": [-700.5, 1e10]}, [NAN, -700, -300, -299]),
    (SHORTS, {"valid_range": [-300, -700]}, [NAN, -700, -300, NAN]),
    (SHORTS, {"valid_range": "-700, -300"}, [NAN, -700, -300, NAN]),
    (SHORTS, {"valid_max": "-3.e2f", "missing_value": b"-800"}, [NAN, -700, -300, NAN]),
    (SHORTS, {"VALIDMIN": -700, "FILLVAL": -299}, [NAN, -700, -300, NAN]),
    (SHORTS, PACKED | {"valid_range": np.int16([-700, -300])}, [NAN, 150, 350, NAN]),
    (SHORTS, PACKED | {"valid_min": 150.0, "valid_max": 350.4}, [NAN, 150, 350, NAN]),
    (SHORTS, PACKED | {"valid_range": "150 350"}, [NAN, 150, 350, NAN]),
    (SHORTS, PACKED | {"unpacked_valid_range": [150.0, 350.0]}, [NAN, 150, 350, NAN]),
    (SHORTS, PACKED | {"missing_value": 350.5}, [100, 150, 350, NAN]),
    (SHORTS, {"scale_factor": "-1", "valid_min": 300.0}, [800, 700, 300, NAN]),
    (np.uint16([7, 8000]), {"scale_factor": 0.02, "valid_range": [7500.0, 65535]}, [NAN, 160]),
    (np.float32([0.1, 0.2]), {"valid_max": 0.1}, [0.1, NAN]),
    (np.float64([np.float32(1e20), 1]), {"missing_value": 1e20}, [NAN, 1]),
]


def write(path, values, attributes, **others):
    with h5py.File(path, "w") as file:
        file.update(f=values, **others)
        file["f"].attrs.update(attributes)
    return path


@pytest.mark.parametrize(("stored", "attributes", "expected"), RANGES)
def test_a_valid_range_counts_however_it_is_stated(tmp_path, stored, attributes, expected):
    found = point_arrays(read(write(tmp_path / "a.h5", stored, attributes)))["f"]
    np.testing.assert_allclose(found.ravel(), expected, rtol=1e-7)


NOISE = np.random.default_rng(1).uniform(270, 300, 1000)


@pytest.mark.parametrize(
    ("rest", "common", "is_fill"),
    [
        (NOISE, [1e20], True),
        (NOISE, [1e20, -9999], True),
        (NOISE, [-99.99], True),
        (NOISE, [-32767], True),
        (NOISE * 400 - 114_000, [-9999], True),  # depths and heights
        (NOISE * 0, [-9999], True),
        (NOISE, [0], False),
        (NOISE * 0, [65535], False),  # a mask
        (NOISE * 100 - 28_000, [-3024], False),  # round a CT scan's circle
        (NOISE * 218, [65535], False),  # a saturated sensor
        (NOISE * 1e18, [1e20], False),
    ],
)
def test_a_fill_value_is_told_from_a_background(rest, common, is_fill):
    sample = np.float32([*rest, *np.repeat(common, 200)])
    assert fill_values(sample) == (list(np.float32(common)) if is_fill else [])


def with_land():
    values = np.random.default_rng(2).uniform(270, 300, (9, 40, 50)).astype("f4")
    values[:, 30:] = 1e20
    return values


def warning(comm, file, properties):
    reader = reader_of(file, comm, **properties)
    with messages():
        reader.Update()
    return reader.GetLastWarning()


def test_an_undeclared_fill_value_is_told_alike_on_any_ranks_and_when_streamed(ranks, tmp_path):
    file = write(tmp_path / "a.h5", with_land(), {})
    [told] = {warning(None, file, {}), *ranks.run(3, warning, file, {})}
    assert "1e+20 fills much of 'f'" in told and "MissingValues" in told
    [streamed] = StoredGrid.of_volume(Volume(file), ["f"], 0, tmp_path).warnings()
    assert told.endswith(streamed)
    assert ranks.run(3, warning, file, {"MissingValues": 1e20}) == [""] * 3


def test_a_fill_value_is_noticed_in_some_of_the_chunks_of_a_large_volume(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        made = file.create_dataset("f", (256,) * 3, "i2", chunks=(32,) * 3, fillvalue=-9999)
        made[:32] = 5
    [told] = StoredGrid.of_volume(Volume(tmp_path / "a.h5"), ["f"], 0, tmp_path).warnings()
    assert "-9999 fills much" in told


def test_missing_values_become_nan_in_every_format(tmp_path):
    values = with_land()[:5, 25:35, :8]
    for name, (file, options) in write_formats(tmp_path, values).items():
        volume = Volume(file, missing_values=[-1, 1e20], **options)
        grid = StoredGrid.of_volume(volume, volume.names, 0, tmp_path)
        assert grid.warnings() == [], name
        assert StoredGrid.of_volume(Volume(file, **options), volume.names, 0, tmp_path).warnings()
    for name in ("fortran.npy", "gzip.nrrd", "chunked.h5"):
        assert_reads(tmp_path / name, np.where(values > 1e19, NAN, values), MissingValues=1e20)
    assert_reads(
        write(tmp_path / "p.h5", SHORTS, PACKED),
        np.array([[[100, NAN, 350, 350.5]]]),
        MissingValues=150,
    )


def piece(comm, file, properties):
    return share_of(read(file, comm, **properties))


@pytest.mark.both_builds
@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_large_integers_stay_exact_and_their_missing_samples_are_blanked(ranks, tmp_path, dtype):
    values = np.arange(60, dtype=dtype).reshape(5, 4, 3)
    values[-1] += np.array(2**62, dtype)
    values[0, 1] = 7
    expected = {"f": values, "vtkGhostType": np.uint8(values == 7) * 2}  # VTK's hidden points
    np.save(tmp_path / "a.npy", values)
    for file, properties in (
        (write(tmp_path / "a.h5", values, {"_FillValue": 7}), {}),
        (tmp_path / "a.npy", {"MissingValues": 7, "ScalarArrayName": "f"}),
    ):
        assert_shares(ranks.run(3, piece, file, properties), expected)
    assert_reads(tmp_path / "a.h5", np.where(values == 7, NAN, values), ExactIntegers=0)
    with pytest.raises(InputError, match="Leave out --memory"):
        StoredGrid.of_volume(Volume(tmp_path / "a.h5"), ["f"], 0, tmp_path).require_streamable("f")


def test_64_bit_integers_become_floats_only_where_none_is_rounded(tmp_path):
    fill = {"_FillValue": 2 - 2**63}
    small, large = np.int64([[[2**53, 2 - 2**63]]]), np.int64([[[2**53 + 1, 3]]])
    assert_reads(write(tmp_path / "a.h5", small, fill), np.array([[[2.0**53, NAN]]]))
    assert_reads(write(tmp_path / "b.h5", large, fill), large)


def test_missing_integers_do_not_hide_the_values_of_another_array(tmp_path):
    values, other = np.int64([[[2**53 + 1, -1, -1]]]), np.array([[[1, 2, NAN]]])
    file = write(tmp_path / "a.h5", values, {"_FillValue": -1}, g=other)
    assert_reads(file, {"f": values, "g": other, "vtkGhostType": np.uint8([[[0, 0, 2]]])})
    assert "read such an array alone" in warning(None, file, {})


def test_a_64_bit_fill_value_is_told_from_an_identifier_and_can_be_named_exactly(tmp_path):
    fill = 2 - 2**63  # netCDF's own, which no float holds
    assert fill_values(np.int64([1, 2, 3, 2**62, 2**62])) == []
    np.save(file := tmp_path / "a.npy", np.int64([1, 2, 3, fill, fill]))
    assert f"--missing-values {fill}" in warning(None, file, {})
    assert_reads(file, np.array([[[1, 2, 3, NAN, NAN]]]), MissingValues=fill)
