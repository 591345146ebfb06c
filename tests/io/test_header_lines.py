"""What the lines of a text header mean, and those that must not pass in silence."""

import bz2
import gzip

import h5py
import numpy as np
import pytest
from vtkmodules.vtkCommonDataModel import vtkImageData

from parablocks.io import FileError, Volume
from support.datasets import arrays_of, points_of
from support.volumes import assert_reads, assert_shares, ramp, read, share_of

VALUES = ramp((2, 3, 4), ">i2")
HEADERS = {
    "nhdr": "NRRD0005\ntype: short\ndimension: 3\nsizes: 4 3 2\nencoding: raw\nendian: big\n"
    "{}\ndata file: a.raw\n",
    "mhd": "NDims = 3\nDimSize = 4 3 2\nElementType = MET_SHORT\nBinaryDataByteOrderMSB = True\n"
    "{}\nElementDataFile = a.raw\n",
    "bov": "DATA_FILE: a.raw\nDATA_SIZE: 4 3 2\nDATA_FORMAT: SHORT\nDATA_ENDIAN: BIG\n{}\n",
}
HARMLESS = {
    "nhdr": [
        "content: resample(a:=b)\nspace: left-posterior-superior\nthicknesses: nan nan 2",
        'space units: "mm" "mm" "mm"\nold min: 0\nold max: 1\nmin: 0\nsample units: HU',
        "Segment0_Tags:=a:b|c: d\nDICOM: 0008:=x\nmeasurement frame: (-1,0,0) (0,1,0) (0,0,1)",
        'centerings: ??? cell node\nlabels: "x" "y" "#z"\nendian: big',
    ],
    "mhd": [
        "ObjectType = Image\nCenterOfRotation = 0 0 0\nAnatomicalOrientation = RAI",
        "ITK_InputFilterName = NiftiImageIO\nITK_original_spacing = 1 1 1\n0028|1053 = 1",
        "bitpix = 16\ndatatype = 4\ndim[0] = 3\nscl_slope = 1\nvox_offset = 352\nqoffset_x = 0",
        "dim_info = 0\ndescrip = \nqto_xyz = 1 0 0\n0 1 0\nslice_start = 0\ntoffset = 0",
        "Seq_Frame0000_Timestamp = 1.5\nElementMin = 0\nElementByteOrderMSB = True",
    ],
    "bov": [
        "CYCLE: 7\nVARIABLE_MIN: -1\nVARIABLE_MAX: 1\nVARIABLE_BRICK_MIN: 0",
        "BRICK_X_AXIS: 1.000 0.000 0.000\nBRICK_Z_AXIS: 0 0 1\nHAS_BOUNDARY: false",
        "AUTHOR: me\n! Written by hand: today\n-----",
    ],
}
DOUBTFUL = {
    "nhdr": ["byte skip 6", "byteskp: 6", "endian = little", "endian: little", "scale: 2"],
    "mhd": [
        "HeaderSize 6",
        "HeaderSise = 6",
        "ElementByteOrderMSB = False",
        "Endianness = little",
        "Spacing = 1 2 3",
        "ObjectType = Tube",
    ],
    "bov": [
        "DATA_ENDIAN LITTLE",
        "DATA_ENDIANNESS: BIG",
        "! DATA_ENDIAN: LITTLE",
        "DATA_SCALE: 2",
        "HAS_BOUNDARY: true",
        "BRICK_X_AXIS: 0 1 0",
    ],
}


def header_with(folder, ending, lines):
    VALUES.tofile(folder / "a.raw")
    (file := folder / f"a.{ending}").write_text(HEADERS[ending].format(lines))
    return file


@pytest.mark.parametrize("ending", HEADERS)
def test_the_harmless_lines_of_real_writers_pass(tmp_path, ending):
    for lines in HARMLESS[ending]:
        assert_reads(header_with(tmp_path, ending, lines), VALUES)


@pytest.mark.parametrize("ending", HEADERS)
def test_a_line_that_could_affect_the_values_is_named(tmp_path, ending):
    number = HEADERS[ending].splitlines().index("{}") + 1
    for line in DOUBTFUL[ending]:
        with pytest.raises(FileError, match=rf"a\.{ending}, line {number}: '{line}'"):
            Volume(header_with(tmp_path, ending, line))


def test_nrrd_needs_its_byte_order_only_for_binary_values_of_several_bytes(tmp_path):
    file = header_with(tmp_path, "nhdr", "")
    file.write_text(text := file.read_text().replace("endian: big", ""))
    with pytest.raises(FileError, match="no field 'endian'"):
        Volume(file)
    file.write_text(text.replace("short", "uchar").replace("4 3 2", "8 3 2"))
    assert_reads(file, VALUES.view("u1"))


@pytest.mark.parametrize(("encoding", "pack"), [("gzip", gzip.compress), ("bzip2", bz2.compress)])
def test_compressed_values_are_found_from_their_end(tmp_path, encoding, pack):
    file = header_with(tmp_path, "nhdr", "byte skip: -1")
    file.write_text(file.read_text().replace("encoding: raw", f"encoding: {encoding}"))
    (tmp_path / "a.raw").write_bytes(pack(b"header") + pack(b"more" + VALUES.tobytes()))
    assert_reads(file, VALUES)


def test_bytes_of_a_brick_span_its_range_and_metaimage_has_its_slope(tmp_path):
    lines = "ElementToIntensityFunctionSlope = 0.5\nElementToIntensityFunctionOffset = -1024"
    assert_reads(header_with(tmp_path, "mhd", lines), np.float32(VALUES / 2 - 1024))
    np.uint8([0, 51, 204, 255]).tofile(tmp_path / "b.raw")
    (file := tmp_path / "b.bov").write_text(
        "DATA_FILE: b.raw\nDATA_SIZE: 4 1 1\nDATA_FORMAT: BYTE\nVARIABLE_MIN: -10\nVARIABLE_MAX: 40"
    )
    assert arrays_of(read(file).GetPointData())["var"] == pytest.approx([-10, 0, 30, 40], abs=1e-5)


def nrrd_of(folder, values, fields):
    sizes = " ".join(map(str, values.shape[::-1]))
    head = f"NRRD0005\ntype: double\nendian: little\nencoding: gzip\ndimension: {values.ndim}\n"
    data = gzip.compress(values.astype("<f8").tobytes(), 1)
    (file := folder / "a.nrrd").write_bytes(f"{head}sizes: {sizes}\n{fields}\n\n".encode() + data)
    return file


@pytest.mark.parametrize(
    "fields",
    [
        "space dimension: 4\nkinds: domain domain domain domain\nspace origin: (7,8,9,2)\n"
        "space directions: (1,0,0,0) (0,1,0,0) (0,0,1,0) (0,0,0,0.5)",
        "spacings: 1 1 1 0.5\naxis mins: 6.5 7.5 8.5 2\nkinds: space space space time",
        "space origin: (7,8,9)\nspace directions: (1,0,0) (0,1,0) (0,0,1) none\n"
        "kinds: domain domain domain list\naxis 3 index values:=2 2.5 3",
    ],
)
def test_a_fourth_axis_of_nrrd_has_its_times(tmp_path, fields):
    file = nrrd_of(tmp_path, values := ramp((3, 2, 3, 4), "f8"), fields)
    assert Volume(file).times == (2, 2.5, 3)
    assert assert_reads(file, values[1], time=2.5).GetOrigin() == (7, 8, 9)


def test_a_third_axis_of_nrrd_that_is_labelled_time_is_not_z(tmp_path):
    file = nrrd_of(tmp_path, values := ramp((3, 2, 4), "f8"), 'labels: "x" "y" "time"')
    assert_reads(file, values[2:], time=2)


def test_nrrd_samples_are_centres_of_cells_unless_they_are_nodes(tmp_path):
    fields = "axis mins: 0 0 0\naxis maxs: 1 1 1\ncenters: ??? cell node"
    grid = Volume(nrrd_of(tmp_path, np.ones((5, 4, 2)), fields)).grid
    assert (grid.origin.tolist(), grid.spacing.tolist()) == ([0.25, 0.125, 0], [0.5, 0.25, 0.25])


FRAME = "measurement frame: (0,1,0) (-1,0,0) (0,0,1)"
TURN = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])  # whose columns are those vectors


def piece(comm, file):
    return share_of(read(file, comm))


def test_vectors_are_turned_from_their_measurement_frame_on_any_rank(ranks, tmp_path):
    values = ramp((40, 40, 40, 3), "f8")
    for stored, kinds in (
        (values, "3-vector space space space"),
        (np.moveaxis(values, 3, 0), "space space space vector"),
    ):
        file = nrrd_of(tmp_path, stored, f"kinds: {kinds}\n{FRAME}")
        assert_shares(ranks.run(3, piece, file), {"ImageFile": values @ TURN.T})
    assert_reads(nrrd_of(tmp_path, values, f"kinds: RGB-color space space space\n{FRAME}"), values)


def test_tensors_are_turned_from_their_measurement_frame(tmp_path):
    tensor, upper = np.array([[1.0, 2, 3], [2, 4, 5], [3, 5, 6]]), np.triu_indices(3)
    values = np.broadcast_to([0.5, *tensor[upper]], (2, 2, 2, 7))
    file = nrrd_of(
        tmp_path, values, f"kinds: 3D-masked-symmetric-matrix space space space\n{FRAME}"
    )
    assert_reads(file, np.broadcast_to([0.5, *(TURN @ tensor @ TURN.T)[upper]], values.shape))


def write_vtkhdf(path, members, kind="ImageData"):
    with h5py.File(path, "w") as file:
        root = file.create_group("VTKHDF")
        root.attrs.update(Version=[1, 0], Type=np.bytes_(kind), WholeExtent=(10, 13, 20, 22, 0, 4))
        root.attrs.update(Origin=[1.0, 2, 3], Spacing=[2.0, 3, 4], Direction=TURN.ravel() * 1.0)
        root.update(members)
    return path


@pytest.mark.parametrize(("place", "shape"), [("Point", (5, 3, 4, 3)), ("Cell", (4, 2, 3))])
def test_a_vtkhdf_image_lies_where_its_extent_and_direction_put_it(tmp_path, place, shape):
    image = vtkImageData()
    image.SetExtent(10, 13, 20, 22, 0, 4)
    image.SetOrigin(1, 2, 3)
    image.SetSpacing(2, 3, 4)
    image.SetDirectionMatrix(TURN.ravel().tolist())
    grid = read(write_vtkhdf(tmp_path / "a.hdf", {f"{place}Data/f": ramp(shape)}))
    np.testing.assert_allclose(points_of(grid), points_of(image))
    found = arrays_of(getattr(grid, f"Get{place}Data")())["f"]
    np.testing.assert_array_equal(found.ravel(), ramp(shape).ravel())


def test_vtkhdf_has_its_times_and_a_mesh_is_refused(tmp_path):
    members = {"PointData/f": (values := ramp((2, 5, 3, 4))), "Steps/Values": [0.5, 4]}
    assert_reads(write_vtkhdf(tmp_path / "a.hdf", members), values[1], time=4)
    with pytest.raises(FileError, match="holds UnstructuredGrid, not an image"):
        Volume(write_vtkhdf(tmp_path / "b.hdf", members, "UnstructuredGrid"))
