"""NRRD, MetaImage, BOV, NumPy and raw files, as their libraries and as people write them."""

import gzip
import os
import re
import tracemalloc
import unicodedata
import zlib
from contextlib import suppress
from pathlib import Path

import nrrd
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from vtkmodules.vtkIOImage import vtkMetaImageWriter

from parablocks.comm import Box, Group, ParablocksError
from parablocks.io import BlockRequests, Volume
from support import datasets
from support.running import messages
from support.volumes import assert_reads, point_arrays, ramp, read, reader_of, refusal

VALUES = ramp((4, 3, 5), ">i2")
DATA = "données du jour.raw"
HEADERS = {
    "a.nhdr": f"""NRRD0004
type: short
dimension: 3
sizes: 5 3 4
space directions: (2,0,0) (0,0.5,0) (0,0,3)
space origin: (1,-2,3)
endian: big
encoding: raw
byte skip: 6
data file: {DATA}
""",
    "a.mhd": f"""ObjectType = Image
NDims = 3
DimSize = 5 3 4
ElementSpacing = 2 0.5 3
Offset = 1 -2 3
BinaryDataByteOrderMSB = True
ElementType = MET_SHORT
HeaderSize = 6
ElementDataFile = {DATA}
""",
    "a.bov": f"""DATA_FILE: {DATA}
DATA_SIZE: 5 3 4
DATA_FORMAT: SHORT
DATA_ENDIAN: BIG
CENTERING: nodal
BRICK_ORIGIN: 1 -2 3
BRICK_SIZE: 8 1 9
BYTE_OFFSET: 6
""",
}
HABITS = {
    "clean": str.encode,
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "Latin-1 in a comment": lambda text: text.encode().replace(b"\n", b"\n# 5 \xb5m\n", 1),
    "macOS accents": lambda text: unicodedata.normalize("NFD", text).encode(),
    "other case": lambda text: text.swapcase().replace(DATA.swapcase(), DATA).encode(),
    "no spaces": lambda text: re.sub(r" ?([:=]) ", r"\1", text).encode(),
    "tabs": lambda text: re.sub(r"(?m)^|$|(?<=[:=\d]) ", " \t ", text).encode(),
    "comments": lambda text: text.replace("\n", "  # a: note = 1\n# sizes: 1 1 1\n").encode(),
    "blank lines": lambda text: text.replace("\n", "\n\n").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "quoted path": lambda text: text.replace(DATA, f'"{DATA}"').encode(),
    "Windows path": lambda text: text.replace(DATA, f".\\{DATA}").encode(),
}


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "à b [1]").mkdir()
    (folder / DATA).write_bytes(b"header" + VALUES.tobytes())
    return folder


@pytest.mark.parametrize("name", HEADERS)
@pytest.mark.parametrize("habit", HABITS)
def test_a_header_reads_the_same_however_it_is_written(folder, name, habit):
    (folder / name).write_bytes(HABITS[habit](HEADERS[name]))
    grid = assert_reads(folder / name, VALUES)
    assert (grid.GetOrigin(), grid.GetSpacing()) == ((1, -2, 3), (2, 0.5, 3))


@pytest.mark.parametrize("name", HEADERS)
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "cp1252"])
def test_a_header_that_cannot_be_read_as_utf_8_is_refused_with_the_cause(folder, name, encoding):
    (folder / name).write_bytes(HEADERS[name].encode(encoding))
    with pytest.raises(ParablocksError, match=rf"{name} .* Save the header as UTF-8"):
        Volume(folder / name)


def test_a_negative_spacing_reaches_vtk_as_the_header_states_it(folder):
    (folder / "a.bov").write_text(HEADERS["a.bov"].replace("8 1 9", "-8 1 9"), "utf-8")
    image = assert_reads(folder / "a.bov", VALUES)
    assert image.GetSpacing() == (-2, 0.5, 3)
    assert image.GetDirectionMatrix().IsIdentity()


def test_a_long_axis_takes_no_memory_and_one_beyond_vtks_reach_is_refused(tmp_path):
    with (path := tmp_path / "line.raw").open("wb") as file:
        file.truncate(2**31)
    tracemalloc.start()
    try:
        line = Volume(path, dimensions=(2**30,), dtype="u2")
        assert line.sampled(stride=2).grid.shape == (1, 1, 2**29)
        with pytest.raises(ParablocksError, match="too long for a grid"):
            Volume(path, dimensions=(2**31,), dtype="u1")
        assert tracemalloc.get_traced_memory()[1] < 2**24
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("encoding", ["raw", "gzip", "bzip2", "ascii"])
@pytest.mark.parametrize("ending", ["nrrd", "nhdr"])
def test_nrrd_is_read_as_pynrrd_wrote_it(tmp_path, encoding, ending):
    values, steps = ramp((4, 3, 5, 2)) / 8, datasets.turned().T * [[1], [2], [3]]
    header = {"encoding": encoding, "kinds": ["vector", *["domain"] * 3], "space": "RAS"}
    header |= {"space directions": [[np.nan] * 3, *steps], "space origin": [7, 8, 9]}
    nrrd.write(str(file := tmp_path / f"a.{ending}"), values, header, index_order="C")
    last = assert_reads(file, values).GetPoint(59)
    np.testing.assert_allclose(last, np.add([7, 8, 9], [4, 2, 3] @ steps))


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("ending", ["mha", "mhd"])
def test_metaimage_is_read_as_vtk_wrote_it(tmp_path, compressed, ending):
    image, writer = datasets.image((5, 3, 4), (1, 2, 3), (0.5, 2, 4)), vtkMetaImageWriter()
    values = ramp((4, 3, 5, 3), "u2")
    image.GetPointData().SetScalars(datasets.add(image.GetPointData(), "a", values.reshape(-1, 3)))
    writer.SetInputData(image)
    writer.SetFileName(str(file := tmp_path / f"a.{ending}"))
    writer.SetCompression(compressed)
    writer.Write()
    assert assert_reads(file, {"MetaImage": values}).GetBounds() == image.GetBounds()


NRRD = "NRRD0004\ntype: short\ndimension: 3\nsizes: 5 3 4\nendian: big\n"
META = "NDims = 3\nDimSize = 5 3 4\nElementType = MET_SHORT\nElementByteOrderMSB = True\n"
BYTES = VALUES.tobytes()
SLICES = "s 08\ns 09\ns 10\ns 11\n"
LAYOUTS = {
    "pattern.nhdr": f"{NRRD}encoding: raw\ndata file: s %02d 8 11 1\n".encode(),
    "list.nhdr": f"{NRRD}encoding: raw\ndatafile: LIST\n{SLICES}".encode(),
    "zipped slices.nhdr": f"{NRRD}encoding: gz\ndata file: z%d.gz 3 0 -1\n".encode(),
    "from the end.nhdr": f"{NRRD}encoding: raw\nbyte skip: -1\ndata file: {DATA}".encode(),
    "lines.nrrd": f"{NRRD}encoding: raw\nline skip: 2\n\none\ntwo\n".encode() + BYTES,
    "crlf.nrrd": f"{NRRD}encoding: raw\nkey:=a: b\n\n".replace("\n", "\r\n").encode() + BYTES,
    "hex.nrrd": f"{NRRD}encoding: hex\n\n{BYTES.hex(' ', 7)}\n".encode(),
    "members.nrrd": f"{NRRD}encoding: gz\nbyte skip: 1\n\n".encode()
    + gzip.compress(b"?" + BYTES[:9])
    + gzip.compress(BYTES[9:]),
    "pattern.mhd": f"{META}ElementDataFile = s %02d 8 11 1\n".encode(),
    "list.mhd": f"{META}ElementDataFile = LIST 2D\n{SLICES}".encode(),
    "from the end.mhd": f"{META}HeaderSize = -1\nElementDataFile = {DATA}".encode(),
    "zlib.mha": f"{META}CompressedData = True\nElementDataFile = LOCAL\n".encode()
    + zlib.compress(BYTES),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_data_is_found_wherever_the_header_says(folder, name):
    for number, layer in enumerate(VALUES):
        (folder / f"s {number + 8:02}").write_bytes(layer.tobytes())
        (folder / f"z{3 - number}.gz").write_bytes(gzip.compress(layer.tobytes()))
    (folder / name).write_bytes(LAYOUTS[name])
    assert_reads(folder / name, VALUES)


def test_a_zonal_brick_has_cell_data_and_its_time(folder):
    text = HEADERS["a.bov"].replace("nodal", "zonal") + 'VARIABLE: "air pressure"\nTIME: 2.5'
    (folder / "a.bov").write_text(text, "utf-8")
    grid = read(folder / "a.bov")
    assert grid.GetBounds() == pytest.approx((1, 9, -2, -1, 3, 12))
    assert (
        datasets.arrays_of(grid.GetCellData())["air pressure"].tolist() == VALUES.ravel().tolist()
    )
    assert reader_of(folder / "a.bov").GetTimestepValues() == [2.5]


@pytest.mark.parametrize("dtype", ["i1", ">u2", "<i8", ">f8", "<f2", "?"])
@pytest.mark.parametrize("shape", [(7,), (3, 5), (4, 3, 5), (5, 6, 7, 3)])
def test_npy_is_read_as_numpy_reads_it(tmp_path, dtype, shape):
    for order in "CF":
        np.save(file := tmp_path / "a.npy", np.array(ramp(shape, dtype), order=order))
        expected = np.load(file).astype({"<f2": "f4", "?": "u1"}.get(dtype, dtype))
        assert_reads(file, expected.reshape((1,) * (3 - len(shape)) + shape))


def test_axes_settle_what_a_shape_leaves_open(tmp_path):
    np.save(file := tmp_path / "a.npy", values := ramp((3, 5, 6, 7)))
    assert_reads(file, np.moveaxis(values, 0, 3), Axes="czyx")
    assert_reads(file, values[2].T, Axes="txyz", time=2)
    with messages():
        (reader := reader_of(file)).Update()
    assert "set Axes to czyx" in reader.GetLastWarning()


RAW = {"Dimensions": (5, 3, 4), "DataScalarType": "short", "DataByteOrder": "BigEndian"}


def test_a_raw_brick_is_read_as_it_is_described(folder):
    more = {"HeaderSize": 6, "DataSpacing": 2, "DataOrigin": (1, 0, 0), "ScalarArrayName": "<a>"}
    assert assert_reads(folder / DATA, {"<a>": VALUES}, **RAW, **more).GetBounds()[:2] == (1, 9)


def test_a_series_sorts_2_before_10_and_tells_of_a_gap(folder):
    files = [folder / f"step{number}.npy" for number in (1, 10, 11, 12, 2, 3, 4)]
    for file in files:
        np.save(file, [int(file.stem[4:])])
    for named in (files, folder / "step*.npy"):
        found = [point_arrays(read(named, time=time))["ImageFile"].item() for time in range(7)]
        assert found == [1, 2, 3, 4, 10, 11, 12]
    assert "missing between" in Volume(files).warnings[0]
    assert Volume(files[-3:]).warnings == []


def faulty(folder):
    """Files that cannot be read, each with what the error must say."""
    np.save(folder / "good.npy", VALUES)
    np.save(folder / "other.npy", VALUES[1:])
    np.save(folder / "objects.npy", np.array([{}]))
    zipped = gzip.compress(BYTES)
    contents = {
        "short.npy": (
            (folder / "good.npy").read_bytes()[:-1],
            "has 247 bytes, but 5 x 3 x 4 int16",
        ),
        "text.npy": (b"1 2 3", "cannot be read as a NumPy array"),
        "short.nrrd": (f"{NRRD}encoding: raw\n\n".encode() + BYTES[:-1], "needs 194"),
        "short gzip.nrrd": (f"{NRRD}encoding: gz\n\n".encode() + zipped[:-3], "cut short"),
        "bad gzip.nrrd": (
            f"{NRRD}encoding: gz\n\n".encode() + zipped[:-8] + bytes(8),
            "data check",
        ),
        "few.nrrd": (f"{NRRD}encoding: text\n\n{'1 ' * 59}".encode(), "gives 118 bytes"),
        "huge.mha": (LAYOUTS["zlib.mha"].replace(b"5 3 4", b"9999 9999 9999"), "too few for"),
        "huge.bov": (HEADERS["a.bov"].replace("5 3 4", "5 3 4e9").encode(), "has 126 bytes, but"),
        "comma.mhd": (HEADERS["a.mhd"].replace("0.5", "0,5").encode(), "line 4: 'ElementSpacing"),
        "typeless.mhd": (b"NDims = 1\nDimSize = 1", "no field 'ElementType'"),
        "flat.mhd": (HEADERS["a.mhd"].replace("0.5", "0").encode(), "has no proper cells"),
        "empty.nhdr": (b"", "does not begin with NRRD"),
    }
    for name, (data, _) in contents.items():
        (folder / name).write_bytes(data)
    (folder / "slices.nhdr").write_bytes(LAYOUTS["pattern.nhdr"])
    return [
        *(
            (folder / name, {}, DATA if "bov" in name else name, w)
            for name, (_, w) in contents.items()
        ),
        (folder / "objects.npy", {}, "objects.npy", "holds object, not plain numbers"),
        (folder / "slices.nhdr", {}, "s 08", "No such file"),
        ([folder / "good.npy", folder / "gone.npy"], {}, "gone.npy", "No such file"),
        ([folder / "good.npy", folder / "other.npy"], {"time": 1}, "other.npy", "5 x 3 x 3 points"),
        (folder / "good.npy", {"VOI": (5, 9, 0, 9, 0, 9)}, "good.npy", "leaves nothing"),
        (folder, {}, folder.name, "it is a folder"),
        (folder / DATA, {}, DATA, "give their Dimensions"),
        (folder / DATA, RAW, DATA, "has 6 bytes more than"),
    ]


def refusals(comm, cases):
    tracemalloc.start()
    errors = [refusal(file, comm, **properties) for file, properties, _, _ in cases]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return errors, peak


def test_every_rank_is_told_the_file_and_the_cause(ranks, folder):
    cases = faulty(folder)
    for errors, peak in ranks.run(3, refusals, cases):
        for error, (_, _, name, words) in zip(errors, cases, strict=True):
            assert name in error and words in error, error
        assert peak < 2**25


def missing_on_one_rank(comm, folder):
    """The same name leads nowhere on rank 1, as on a node without that disk."""
    before = Path.cwd()
    os.chdir(folder.parent if comm.rank == 1 else folder)
    try:
        return refusal("good.npy", comm)
    finally:
        os.chdir(before)


def test_a_file_that_one_rank_cannot_see_fails_on_all(ranks, folder):
    np.save(folder / "good.npy", VALUES)
    [error] = set(ranks.run(3, missing_on_one_rank, folder))
    assert "good.npy cannot be read: No such file" in error


SPLINTERS = [
    b"0",
    b"-1",
    b"9" * 30,
    b"1e999",
    b"nan",
    b"\0",
    b"\n",
    b"\xff",
    b"%d",
    b"%s",
    b"(",
    b" 7",
]


@given(st.integers(0, 2**32))
def test_no_damage_to_a_header_crashes_a_parser(tmp_path_factory, seed):
    folder, random = tmp_path_factory.getbasetemp(), np.random.default_rng(seed)
    (folder / DATA).write_bytes(b"header" + BYTES)
    np.save(folder / "a.npy", VALUES)
    samples = LAYOUTS | {name: text.encode() for name, text in HEADERS.items()}
    for name, sample in (samples | {"a.npy": (folder / "a.npy").read_bytes()}).items():
        data = bytearray(sample)
        for _ in range(random.integers(1, 4)):
            at = random.integers(len(data) + 1)
            data[at : at + random.integers(4)] = SPLINTERS[random.integers(len(SPLINTERS))]
        (folder / name).write_bytes(data)
        with suppress(ParablocksError):
            volume, requests = Volume(folder / name), BlockRequests(Group())
            found = requests.post(volume, volume.names[0], Box.of(volume.shape))
            requests.read()
            assert 0 < found.nbytes <= 8 * max(len(data), len(BYTES))
