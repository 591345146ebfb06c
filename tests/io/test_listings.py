import json

import pytest

from parablocks.comm import Group, InputError
from parablocks.filters.parallel import BlockPathlines
from parablocks.io.vtk.files import read_dataset
from parablocks.io.vtk.native_reader import NativeReader
from parablocks.io.vtk.xml_writing import write_xml
from support.datasets import cloud, image, piece
from support.flows import Unsteady, carrying, spiral
from support.lines import assert_identical, merged, paths_of
from support.running import run

TIMES = [2.5, 0.125, 1]


def flow(time):
    return carrying(image((5, 5, 5), (-2, -2, -2)), spiral, time)


def traced(comm, source):
    if not hasattr(source, "Update"):
        source, path = NativeReader(), source
        source.SetFileName(path)
        source.SetCommunicator(comm)
    seeds = cloud([(1, 0, 0), (-1, 0.5, 0.2)])
    return paths_of(run(BlockPathlines, source, "v", SeedSource=seeds, Communicator=comm))


@pytest.mark.parametrize(("name", "parts"), [("a.pvd", 1), ("a.PVD", 2), ("a.vti.series", 1)])
def test_a_listing_gives_its_files_their_times(tmp_path, ranks, name, parts):
    entries = [(t, part, f"é {n} {part}.vti") for n, t in enumerate(TIMES) for part in range(parts)]
    for time, part, file in entries:
        write_xml(Group(), tmp_path / file, piece(flow(time), part, parts))
    if name.endswith("series"):
        text = json.dumps({"files": [{"name": file, "time": t} for t, _, file in entries]})
    else:
        rows = "".join('<DataSet timestep="{}" part="{}" file="{}"/>'.format(*e) for e in entries)
        text = f'<VTKFile type="Collection">\r\n<Collection>{rows}</Collection></VTKFile>'
    (tmp_path / name).write_text(text, "utf-8-sig")
    expected = traced(None, Unsteady(sorted(TIMES), flow))
    assert_identical(merged(ranks.run(3, traced, tmp_path / name)), expected)
    assert read_dataset(tmp_path / name).GetNumberOfCells() == 64


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.pvd", "<VTKFile>", "a.pvd cannot be understood: no element found"),
        ("a.pvd", "<VTKFile/>", "a.pvd lists no files"),
        ("a.pvd", '<a><DataSet file="gone.vtu"/></a>', "gone.vtu cannot be read: No such file"),
        ("a.series", '{"files": [{"time": 1}]}', "each entry needs a file's name"),
    ],
)
def test_a_bad_listing_is_refused(tmp_path, name, text, words):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=words):
        read_dataset(tmp_path / name)
