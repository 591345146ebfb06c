"""A valid file of each format that Parablocks parses, with the mutations that suit it."""

import gzip
import json
import lzma
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from fuzzing import mutations
from fuzzing.forging import forged
from fuzzing.mutations import all_text, header
from vtkmodules import vtkCommonDataModel as model

import parablocks as pb
from parablocks import perf
from parablocks.analysis import performance
from parablocks.comm import Group
from parablocks.io.vtk.block_writer import write_data
from support import ROOT, solver_files
from support.amr_files import write_amrex, write_enzo
from support.datasets import image, rectilinear
from support.formats import write_formats
from support.sample_meshes import mesh_of, noisy
from support.vtk_writers import write_legacy, write_serial_xml


@dataclass(frozen=True)
class Specimen:
    """The file ``spoilt`` is mutated, and then ``reader`` opens that one, or else ``opened``."""

    spoilt: str
    mutation: Callable
    reader: str = "dataset"
    opened: str = ""
    keywords: dict = field(default_factory=dict)


_NRRD = header(b"\n\n", b"raw gzip bzip2 hex ascii uchar double time list none LIST cell node big")
_META = header(b"LOCAL\n", b"True False LIST LOCAL MET_UCHAR MET_DOUBLE HeaderSize BinaryData")
_BOV = all_text(b"BYTE DOUBLE COMPLEX nodal BIG true DATA_BRICKLETS DIVIDE_BRICK")
_XML = header(b"<AppendedData", b"ascii binary appended Int8 Float64 String Bit UInt32 UInt64")
_TEXT = all_text()

SPECIMENS = {
    "NRRD": Specimen("full.nrrd", _NRRD),
    "NRRD of steps": Specimen("steps.nhdr", _NRRD),
    "NRRD of slices": Specimen("gzip slices.nhdr", _NRRD),
    **{f"NRRD in {how}": Specimen(f"{how}.nrrd", _NRRD) for how in ("gzip", "bzip2", "ascii")},
    "MetaImage": Specimen("full.mhd", _META),
    "MetaImage compressed": Specimen("packed.mha", _META),
    "BOV": Specimen("full.bov", _BOV),
    "NumPy": Specimen("c.npy", mutations.npy),
    "raw": Specimen("big.raw", mutations.binary, keywords={"dimensions": (5, 4, 3)}),
    "netCDF 3": Specimen("classic.nc", mutations.big_endian),
    "CSV": Specimen("table.csv", _TEXT, "table"),
    "seeds in CSV": Specimen("seeds.csv", _TEXT, "seeds"),
    "seeds in text": Specimen("seeds.txt", _TEXT, "seeds"),
    "seeds in NumPy": Specimen("seeds.npy", mutations.npy, "seeds"),
    ".pvd": Specimen("run.pvd", _XML),
    ".series": Specimen("run.vti.series", mutations.json_text),
    **{name: Specimen(f"whole{name}", _XML) for name in (".pvti", ".pvtu", ".vtm")},
    **{name: Specimen(f"one{name}", _XML) for name in (".vti", ".vtr", ".vtu", ".vtp")},
    "legacy": Specimen("mesh.vtk", _TEXT),
    "legacy binary": Specimen("grid.vtk", header(b"LOOKUP_TABLE")),
    "flow map": Specimen("maps/flow_map_000000.vti", _XML, "flow map"),
    "flow map of 0.1.0": Specimen("old_map.vti", _XML, "flow map"),
    "checkpoint": Specimen("maps/checkpoints/map_000000_step_000001.vti", _XML, "flow map"),
    "profile": Specimen("profile.json", mutations.json_text, "profile"),
    "preset": Specimen("preset.json", mutations.json_text, "preset"),
    "AMReX": Specimen("plt/Header", _TEXT),
    "AMReX level": Specimen("plt/Level_0/Cell_H", _TEXT, opened="plt"),
    "Enzo": Specimen("DD/DD.hierarchy", _TEXT),
    "EnSight": Specimen("run.case", _TEXT),
    "EnSight geometry": Specimen("run.geo", mutations.binary, opened="run.case"),
    "XDMF": Specimen("run.xdmf", _TEXT),
    **{
        f"OpenFOAM {name}": Specimen(f"case/constant/polyMesh/{name}", _TEXT, opened="case")
        for name in ("faces", "owner", "neighbour", "boundary")
    },
    "forged blocks": Specimen("image.pblk", forged, "blocks"),
    **{
        f"forged {name}": Specimen(f"{name}.pblk", forged)
        for name in ("image", "rectilinear", "mesh", "surface", "table", "composite")
    },
}

_TEXTS = {
    "steps.nhdr": """NRRD0005
type: uchar
dimension: 4
sizes: 5 4 3 2
kinds: space space space time
spacings: 1 2 nan 0.5
axis mins: 0 1 2 3
axis maxs: 5 9 4 4
centers: cell node cell node
labels: "x" "y" "z" "t"
units: "m" "m" "m" "days since 2020-01-01"
encoding: raw
line skip: 0
byte skip: 8
axis 3 index values:=1 2
data file: bare.raw
""",
    "full.mhd": """ObjectType = Image
NDims = 4
DimSize = 5 2 3 2
ElementNumberOfChannels = 1
ElementType = MET_SHORT
BinaryDataByteOrderMSB = False
CompressedData = False
HeaderSize = 4
ElementSpacing = 1 2 3 4
Offset = 0.5 0 0 1
TransformMatrix = 0 1 0 0 1 0 0 0 0 0 1 0 0 0 0 1
ElementToIntensityFunctionSlope = 2
ElementDataFile = bare.raw
""",
    "full.bov": """TIME: 1.5
DATA_FILE: bare.raw
DATA_SIZE: 5 4 3
DATA_FORMAT: BYTE
DATA_COMPONENTS: 3
DATA_ENDIAN: LITTLE
BYTE_OFFSET: 4
VARIABLE: f
VARIABLE_MIN: 0
VARIABLE_MAX: 9
CENTERING: zonal
BRICK_ORIGIN: 0.1 0.2 0.3
BRICK_SIZE: 1 2 3
""",
    "table.csv": 'id,v:0,v:1,name,flag\n1,0.5,2,"a, b",True\n2,,1e3,\'007,False\n',
    "seeds.csv": '# buoys\nname;"lon [deg]";lat;depth\na;1,5;2;1.000,5\nb;3;-4;0\ntotal;4;2;1\n',
    "seeds.txt": "Seeds of 3 May\n1 2 3\n4.5 5d1 6\n",
    "run.pvd": """<VTKFile type="Collection"><Collection>
<DataSet timestep="0" part="0" file="one.vti"/>
<DataSet timestep="0.5" part="0" file="one.vti"/>
<DataSet timestep="0.5" part="1" group="g" file="one.vtu"/>
</Collection></VTKFile>
""",
    "run.vti.series": json.dumps({"files": [{"name": "one.vti", "time": n} for n in (0, 0.5)]}),
    "preset.json": json.dumps(
        [{"ColorSpace": "Lab", "RGBPoints": [0, 0, 0, 1, 1, 1, 0, 0], "Points": [0, 0, 0.5, 0] * 2}]
    ),
}
_FULL_NRRD = b"""NRRD0005
type: float
dimension: 4
space dimension: 3
sizes: 3 5 2 2
kinds: vector domain domain domain
space directions: none (0,1,0) (1,0,0) (0,0,2)
space origin: (1,2,3)
space units: "mm" "mm" "mm"
measurement frame: (0,1,0) (1,0,0) (0,0,1)
endian: little
encoding: gzip

"""
_PACKED_MHA = b"""NDims = 3
DimSize = 5 4 3
ElementType = MET_FLOAT
CompressedData = True
ElementDataFile = LOCAL
"""


def write_specimens(folder):
    for name, text in _TEXTS.items():
        (folder / name).write_text(text)
    _write_volumes(folder)
    _write_datasets(folder)
    np.save(folder / "seeds.npy", np.ones(3, [("x", "f4"), ("y", "f8"), ("z", "i2")]))

    wind = np.ones((3, 3, 3, 3, 3)) / 9
    pb.lagrangian(wind, times=[0, 1, 2], checkpoint_interval=1, directory=folder / "maps")
    old = ROOT / "tests/filters/maps_0.1.0/flow_map_000001.vti.xz"
    (folder / "old_map.vti").write_bytes(lzma.decompress(old.read_bytes()))
    timers = {name: perf.TimerTotals(2, 0.5, 0.25, "b") for name in ("a", "a/b")}
    profile = perf.Profile(timers, {"bytes read": 9}, 1.0)
    performance.save_profile(Group(), folder / "profile.json", profile, (0, 1) * 3)

    for write in (solver_files.openfoam, solver_files.ensight, solver_files.fenics_xdmf):
        write(folder)
    write_amrex(folder / "plt", {"a": lambda x: x[0]})
    write_enzo(folder / "DD", {"a": lambda x: x[0]})


def _write_volumes(folder):
    write_formats(folder, np.ones((7, 8, 9), np.float32))
    values = np.arange(60, dtype="<f4")
    values.tofile(folder / "big.raw")
    (folder / "full.nrrd").write_bytes(_FULL_NRRD + gzip.compress(values.tobytes(), mtime=0))
    (folder / "packed.mha").write_bytes(_PACKED_MHA + zlib.compress(values.tobytes()))


def _write_datasets(folder):
    corners = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 1]]
    faces = [[1, 2, 3], [1, 4, 2], [2, 4, 3], [3, 4, 1]]
    solids = [(model.VTK_TETRA, [0, 1, 2, 3]), (model.VTK_POLYHEDRON, faces)]
    triangles = [(model.VTK_TRIANGLE, face) for face in faces]
    grid, ticks = noisy(image((4, 3, 2))), noisy(rectilinear([0, 1, 3], [0, 2], [1, 2]))
    mesh = noisy(mesh_of(corners, solids))
    surface = noisy(mesh_of(corners, triangles, model.vtkPolyData))
    composite, parts = model.vtkMultiBlockDataSet(), model.vtkMultiPieceDataSet()
    parts.SetPartition(0, surface)
    for number, block in enumerate((grid, mesh)):
        composite.SetBlock(number, block)
        composite.GetMetaData(number).Set(composite.NAME(), f"block {number}")

    write_serial_xml(folder / "one.vti", grid, "raw")
    write_serial_xml(folder / "one.vtr", ticks, "base64")
    write_serial_xml(folder / "one.vtu", mesh, "ascii")
    write_serial_xml(folder / "one.vtp", surface, "appended lz4")
    write_legacy(folder / "mesh.vtk", mesh)
    write_legacy(folder / "grid.vtk", grid, binary=True)
    for name, data in ((".pvti", grid), (".pvtu", mesh), (".vtm", composite)):
        pb.write(folder / f"whole{name}", data)

    composite.SetBlock(2, parts)
    kinds = {"image": grid, "rectilinear": ticks, "mesh": mesh, "surface": surface}
    for name, data in (kinds | {"composite": composite}).items():
        write_data(Group(), folder / f"{name}.pblk", data)
    pb.write(folder / "table.pblk", pb.read(folder / "table.csv"))
