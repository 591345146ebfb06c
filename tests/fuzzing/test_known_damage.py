"""Damage that random mutation is unlikely to make, or that has crashed one of VTK's readers."""

import bz2
import gzip
import struct

import pytest
from fuzzing.specimens import SPECIMENS, Specimen

OWNER = "OpenFOAM owner"


@pytest.mark.both_builds
@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("XDMF", b"'Uniform'][1]/", b"'Uniform'][7]/"),
        ("XDMF", b"/Xdmf/Domain/Grid[@", b"/Xdmf/Dom/Grid[@"),
        ("XDMF", b" or self::Geometry", b""),
        ("XDMF", b'Dimensions="84 3"', b'Dimensions="83 3"'),
        ("XDMF", b'NumberOfElements="36"', b'NumberOfElements="3600000"'),
        (OWNER, b"\n16\n", b"\n-100000\n"),
        (OWNER, b"\n16\n", b"\n2147483647\n"),
        ("OpenFOAM neighbour", b"\n16\n", b"\n-2\n"),
        ("OpenFOAM boundary", b"inlet {", b"inlet"),
        ("OpenFOAM boundary", b"inlet {", b"in let {"),
        ("OpenFOAM boundary", b"}\nwalls", b"\nwalls"),
        ("EnSight", b"element: 1 ", b"element: 0 "),
        ("EnSight", b"per node", b"per knot"),
        ("XDMF", b"<Time Value", b"<Time Valve"),
        (".vtm", b'index="0"', b'index="1000000000000"'),
        ("legacy", b"\n0 4 ", b"\n0 -2147483648 "),
        ("legacy", b"\n0 1 2 3 ", b"\n0 1 2 9 "),
        (".vtp", b' header_type="UInt64"', b""),
        (".vtr", b'WholeExtent="0 2 0 1 0 1"', b'WholeExtent="0 2 0 1 42 1"'),
        ("flow map", b'NumberOfTuples="1"', b'NumberOfTuples="1000000000000"'),
        ("checkpoint", b'"Float64" Name="CellsPerTime"', b'"String" Name="CellsPerTime"'),
    ],
)
def test_what_would_crash_vtk_is_refused(reader, name, old, new):
    specimen = SPECIMENS[name]
    whole = (reader.folder / specimen.spoilt).read_bytes()
    assert old in whole
    with reader.holding(specimen.spoilt, whole.replace(old, new, 1)):
        assert reader.digest_of(specimen) is None


@pytest.mark.both_builds
@pytest.mark.parametrize("label", [16, -100000])
def test_the_labels_of_a_binary_openfoam_mesh_are_checked_too(reader, label):
    specimen = SPECIMENS[OWNER]
    head, _, listed = (reader.folder / specimen.spoilt).read_bytes().partition(b"(")
    labels = [label if word == b"16" else int(word) for word in listed.split()[:-1]]
    content = head.replace(b"ascii", b"binary") + b"(" + struct.pack(f"<{len(labels)}i", *labels)
    with reader.holding(specimen.spoilt, content + b")\n"):
        assert (reader.digest_of(specimen) is None) == (label < 0)


def nrrd_of_zeros(sizes, encoding, more=""):
    """A file of under 2 MB. In bzip2 it decodes to 160 GB, and in gzip to 1 GB."""
    pack, count = (bz2.compress, 40000) if encoding == "bzip2" else (gzip.compress, 250)
    head = f"NRRD0005\ntype: uchar\ndimension: {len(sizes.split())}\nsizes: {sizes}\n{more}"
    return f"{head}encoding: {encoding}\n\n".encode() + count * pack(bytes(2**22))


@pytest.mark.parametrize(
    ("sizes", "encoding", "more", "is_read"),
    [
        ("2 2 2", "bzip2", "", True),
        ("2 2 2", "bzip2", "byte skip: -1\n", False),
        ("4000 4000 4000", "bzip2", "", False),
        ("1 1 1 100000000", "gzip", "kinds: space space space time\nspacings: 1 1 1 1\n", False),
    ],
    ids=["surplus", "array at the end", "array of 64 GB", "many steps"],
)
def test_a_decompression_bomb_does_not_go_off(reader, sizes, encoding, more, is_read):
    with reader.holding("full.nrrd", nrrd_of_zeros(sizes, encoding, more)):
        assert (reader.digest_of(SPECIMENS["NRRD"]) is not None) == is_read


@pytest.mark.parametrize("file", ["run.pvd", "whole.pvtu", "run.xdmf"])
def test_xml_entities_that_multiply_are_refused(reader, file):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    text = f'<!DOCTYPE a [<!ENTITY e0 "ha">{entities}]><VTKFile type="&e12;"/>'
    with reader.holding(file, text.encode()):
        assert reader.digest_of(Specimen(file, None)) is None
