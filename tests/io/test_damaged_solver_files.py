"""A solver's output that is cut short or incomplete is an error that names a file, on all ranks."""

import re
import shutil

import h5py
import netCDF4
import numpy as np
import pytest

from parablocks.io import FileError
from parablocks.io.vtk.files import read_dataset
from parablocks.io.vtk.native_reader import NativeReader
from support import solver_files as formats
from support.amr_files import write_amrex, write_enzo
from support.solver_files import CENTRES


def amrex(folder):
    return write_amrex(folder / "plt", {"a": lambda x: x[0]})


def enzo(folder):
    return write_enzo(folder / "DD", {"a": lambda x: x[0]})


NEEDED = [
    (formats.openfoam, "case/constant/polyMesh/*"),
    (formats.decomposed_openfoam, "case/processor2/0.5/*"),
    (formats.exodus, "*.e"),
    (formats.split_exodus, "*.2"),
    (formats.ensight, "run.*"),
    (formats.ensight, "run010.*"),
    (formats.text_ensight, "run.geo"),
    (formats.text_ensight, "run010.vec"),
    (formats.ensight_6, "*.[gs][ec][ol]"),
    (formats.xdmf, "*"),
    (formats.cgns, "*"),
    (formats.vtkhdf, "*"),
    (amrex, "plt/Header"),
    (amrex, "plt/Level_1/Cell_D*"),
    (enzo, "DD/*.[hc]*"),
]


@pytest.mark.parametrize(("write", "pattern"), NEEDED)
def test_a_file_that_is_cut_short_or_missing_is_refused(tmp_path, write, pattern):
    named = write(tmp_path)
    files = sorted(tmp_path.glob(pattern))
    assert files and read_dataset(named).GetNumberOfCells()
    for file in files:
        whole = file.read_bytes()
        for share in (0, 0.1, 0.45, 0.8):
            file.write_bytes(whole[: int(share * len(whole))])
            with pytest.raises(FileError, match=tmp_path.name):
                read_dataset(named)
        file.unlink()
        with pytest.raises(FileError, match=tmp_path.name):
            read_dataset(named)
        file.write_bytes(whole)


@pytest.mark.parametrize(
    ("write", "lost", "words"),
    [
        (formats.decomposed_openfoam, "case/processor1", "processor1 is missing"),
        (formats.decomposed_openfoam, "case/processor2", "processor2 is missing"),
        (formats.decomposed_openfoam, "case/processor2/0.5", "lacks the time 0.5"),
        (formats.decomposed_openfoam, "case/processor1/0.5/U", "lacks the array 'U'"),
        (formats.split_exodus, "out.exo.3.2", "3.2 is missing from its set of 3"),
        (formats.ensight, "run010.scl", "run010.scl, which is missing"),
        (amrex, "plt/Level_2/Cell_D_00000", "Cell_D_00000 cannot be read"),
    ],
)
def test_what_one_rank_misses_is_an_error_on_all_until_it_is_copied(
    ranks, tmp_path, write, lost, words
):
    named = write(tmp_path)
    shutil.move(tmp_path / lost, tmp_path / "elsewhere")

    def count(comm):
        return read_dataset(named, comm).GetNumberOfCells()

    assert all(words in str(error) for error in ranks.errors(3, count))
    shutil.move(tmp_path / "elsewhere", tmp_path / lost)
    assert sum(ranks.run(3, count)) >= len(CENTRES)


def test_an_element_with_a_node_that_does_not_exist_is_named(tmp_path):
    with netCDF4.Dataset(mesh := formats.exodus(tmp_path), "a") as file:
        file["connect2"][4, 1] = 9999
    with pytest.raises(FileError, match="element 5 of its block 2 has the node 9999"):
        read_dataset(mesh)
    with h5py.File(mesh := formats.cgns(tmp_path), "a") as file:
        file["Base/Zone0/Cells/ElementConnectivity/ data"][17] = 9999
    with pytest.raises(FileError, match="its cell 2 has the point 9998"):
        read_dataset(mesh)


@pytest.mark.parametrize(
    ("name", "stated", "absurd", "words"),
    [
        ("faces", "\n4(", "\n2000000000(", "gives a face 2,000,000,000 points"),
        ("faces", "\n4(", "\n-4\n(", "gives a face -4 points"),
        ("faces", "}\n", "}\n9000000", "items, which are not all there"),
        ("points", "}\n", "}\n9000000", "items, which are not all there"),
    ],
)
def test_an_absurd_size_in_an_openfoam_mesh_is_refused(tmp_path, name, stated, absurd, words):
    case = formats.openfoam(tmp_path)
    file = case / "constant/polyMesh" / name
    file.write_text(file.read_text().replace(stated, absurd, 1))
    with pytest.raises(FileError, match=f"{name} is damaged: .*{words}"):
        read_dataset(case)


def test_binary_openfoam_faces_are_read_unless_their_offsets_are_absurd(tmp_path):
    case = formats.openfoam(tmp_path)
    file = case / "constant/polyMesh/faces"
    faces = [list(map(int, ids.split())) for ids in re.findall(r"\d\((.*)\)", file.read_text())]
    offsets, ids = np.cumsum([0, *map(len, faces)]), np.concatenate(faces)

    def write():
        header = b"FoamFile { version 2.0; format binary; class faceCompactList; object faces; }"
        lists = (b"%d\n(%b)" % (len(own), own.astype("<i4").tobytes()) for own in (offsets, ids))
        file.write_bytes(b"\n".join([header, *lists, b""]))

    write()
    assert read_dataset(case).GetNumberOfCells() == len(CENTRES)
    offsets[1] = 2 * 10**9
    write()
    with pytest.raises(FileError, match="gives a face 2,000,000,000 points"):
        read_dataset(case)


def test_cells_of_a_type_on_which_vtk_would_crash_are_refused(tmp_path):
    file = formats.xdmf(tmp_path)
    file.write_text(file.read_text().replace("Hexahedron", "Hexahedron_125"))
    with pytest.raises(FileError, match="cells of the type 'Hexahedron_125'"):
        read_dataset(file)


def test_a_collated_case_is_refused_until_it_is_reconstructed(tmp_path):
    case = formats.openfoam(tmp_path, times=[0])
    (case / "processors4/0.5").mkdir(parents=True)
    with pytest.raises(FileError, match="Run reconstructPar"):
        read_dataset(case)
    assert read_dataset(formats.openfoam(tmp_path, times=[0.5])).GetNumberOfCells() == len(CENTRES)


def test_cgns_files_that_state_no_time_count_their_steps(tmp_path):
    with h5py.File(file := formats.cgns(tmp_path), "a") as content:
        del content["Base/Steps"]
        for zone in content["Base"].values():
            if not isinstance(zone, h5py.Dataset):
                del zone["ZoneIterativeData"], zone["Flow1"], zone["Flow2"]
    shutil.copy(file, tmp_path / "run2.cgns")
    times = NativeReader(file_name=tmp_path / "*.cgns").GetTimestepValues()
    assert np.array_equal(times, [0, 1])
