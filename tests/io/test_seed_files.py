"""Seeds from tables and arrays."""

import numpy as np
import pytest

from parablocks.comm import InputError
from parablocks.filters.parallel import BlockStreamlines
from parablocks.io.vtk.seed_files import read_seed_file
from support import datasets
from support.datasets import arrays_of, points_of
from support.running import complaint, configured, run

SEEDS = [[1.5, -2, 1250.25], [0.125, 3, 4]]
SPELLINGS = {
    "bare": "1.5,-2,1250.25\n0.125,3,4",
    "spaces": "2\n  1.5   -2 \t1.25025D+03\n\n# a remark\n.125 +3. 4\n",
    "Excel": '\ufeff"Run, 3",,\r\n,,\r\nX (m),Y (m),Z (m)\r\n1.5,-2,"1,250.25"\r\n,,\r\n0.125,3,4',
    "German": "sep=;\nName;z;x;y\nBoje 1;1.250,25;1,5;-2\nBoje 2;4;0,125;3;\nQuelle: DWD\n",
    "French": "x\ty\tz\n1,5\t\u22122\t1\u202f250,25\n0,125\t3\t4\n",
    "decimal commas and spaces": "1,5 -2 1250,25\n0,125 3 4\n",
    "quoted decimal commas": '"1,5",-2,"1250,25"\n"0,125",3,4\n',
    "ParaView": '"x","v:0","Points:2","Points:0","Points:1"\n9,9,1250.25,1.5,-2\n9,9,4,0.125,3\n',
    "geographic": "id,Latitude,Longitude,depth_m\n,deg,deg,m\n1,-2,1.5,1250.25\n2,3,0.125,4\n",
    "pandas": ",x,y,z,velocity_z\n0,1.5,-2,1250.25,\n1,0.125,3,4,7\n",
    "NumPy": "# y x z\n-2,1.5,1250.25\n3,0.125,4\n",
    "R": '"V1","V2","V3"\n1.5,-2,1250.25\n0.125,3,4\n',
    "title with numbers": "Seeds for 3 May 2024\n1.5 -2 1250.25\n0.125 3 4\n",
    "labels": "inlet, 1.5, -2, 1250.25\noutlet, 0.125, 3, 4\n",
    "sentence": "# seeds in x, y, z\n1.5,-2,1250.25\n0.125,3,4\n",
    "sentence and spaces": "x and y and z\n1.5 -2 1250.25\n0.125 3 4\n",
    "total": 'n,x,y,z\n"two\nlines",1.5,-2,1250.25\nb,0.125,3,4\nTotal,1.625,1,1254.25\n',
    "numbered names": "well,x,y,z\n#1,1.5,-2,1250.25\n# shut in May\nNorth,0.125,3,4\n",
    "row left out": "n,x,y,z\n1,1.5,-2,1250.25\n#2,9,9,9\n3,0.125,3,4\n",
    "old Mac": "PosX;PosY;PosZ\r1.5;-2;1250.25\r0.125;3;4\r",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_table_gives_the_same_seeds_however_it_was_saved(tmp_path, spelling):
    (path := tmp_path / "seeds.csv").write_bytes(SPELLINGS[spelling].encode())
    assert points_of(read_seed_file(path)).tolist() == SEEDS


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x,y,z\n1,2,3\n4,five,6", "line 3: 'five' is not a number"),
        ("1,2,NA\n4,5,6", "line 1: 'NA' is not a number"),
        ("x,y\nNA,2\n4,5", "line 2: 'NA' is not a number"),
        ("1,2,3\n\n4,5", "line 3: a coordinate is missing"),
        ("1 2 3\nnan nan nan", "line 2: 'nan' is not a number"),
        ("x,y\n1,5,2,5", "line 2: it has 4 values, but line 1 names 2"),
        ("1,2,3,4", "line 1: 4 columns have numbers"),
        ("1,234\t2\t3", "line 1: the comma in '1,234' could mark decimals or thousands"),
        ("1,5;2;3\n1.5;2;3", "line 2: '1.5' is not a number with the decimal mark ','"),
        ("x,y,lon,lat\n1,2,3,4", "line 1: both 'x' and 'lon' could be x"),
        ("id,a,b\n1,2,3", "line 1: the column 'id' does not look like x"),
        ("0,1,2\n1.0,2.5,3.0", "line 1: this could be a point, or the numbers of the columns"),
        ("#DIV/0!,2,3\n4,5,6", "line 1: '#DIV/0!' is not a number"),
        ("# buoys as lat lon\n1 2", "line 1: the columns may not be in the order x, y, z"),
        ("a,b,v_x,v_y\n1,2,3,4", "line 2: 4 columns have numbers"),
        ("x,y,z\n", "no row with two or three numbers"),
        ("x\0,\0y\0", "Save the table as CSV UTF-8"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_line(tmp_path, text, words):
    (path := tmp_path / "seeds.txt").write_text(text)
    with pytest.raises(InputError, match=f"seeds.txt.*{words}"):
        read_seed_file(path)


@pytest.mark.parametrize(
    ("array", "words"),
    [(np.ones((3, 5)), "transpose"), (np.ones((5, 4)), "2 or 3"), ([[1, np.nan]], "index 0")],
)
def test_an_array_that_is_no_list_of_positions_is_refused(tmp_path, array, words):
    np.save(tmp_path / "seeds.npy", array)
    with pytest.raises(InputError, match=words):
        read_seed_file(tmp_path / "seeds.npy")


def flow(shape, origin=(0, 0, 0)):
    grid = datasets.image(shape, origin)
    datasets.add(grid.GetPointData(), "v", np.tile([1.0, 0, 0], (grid.GetNumberOfPoints(), 1)))
    return grid


def starts(comm, path, shape, origin=(0, 0, 0)):
    """Where each line starts, by its seed's number."""
    grid = flow(shape, origin)
    lines = run(
        BlockStreamlines,
        datasets.piece(grid, comm.rank, comm.size) if comm else grid,
        "v",
        SeedSource=read_seed_file(path, comm),
        IntegrationDirection="FORWARD",
        Communicator=comm,
    )
    ids = arrays_of(lines.GetCellData()).get("SeedIds", [])
    return {int(n): lines.GetPoint(lines.GetCell(at).GetPointId(0)) for at, n in enumerate(ids)}


@pytest.mark.parametrize("name", ["seeds.npy", "seeds.csv"])
def test_lines_start_at_the_rows_and_have_their_numbers_on_any_ranks(tmp_path, ranks, name):
    rows, path = [(5, 5, 5), (1, 2.5, 3), (5, 5, 5), (5, 5, 5)], tmp_path / name
    np.save(path, rows) if name.endswith("npy") else np.savetxt(path, rows, delimiter=",")
    assert starts(None, path, (9, 9, 9)) == dict(enumerate(rows))
    shares = ranks.run(3, starts, path, (9, 9, 9))
    assert sorted(item for share in shares for item in share.items()) == list(enumerate(rows))


@pytest.mark.parametrize(
    ("text", "shape", "start"),
    [
        ("1,2", (5, 5, 1), (1, 2, 0.5)),
        ("1,2", (5, 1, 5), (1, 0.25, 2)),
        ("z,x\n1,2", (5, 1, 5), (2, 0.25, 1)),
    ],
)
def test_seeds_with_two_coordinates_lie_in_the_plane_of_the_data(tmp_path, text, shape, start):
    (path := tmp_path / "seeds").write_text(text)
    assert starts(None, path, shape, (0, 0.25, 0.5)) == {0: start}


def test_seeds_with_two_coordinates_in_a_volume_are_told_of(tmp_path):
    np.save(tmp_path / "seeds.npy", [[1, 2]])
    source = read_seed_file(tmp_path / "seeds.npy")
    (tracer := configured(BlockStreamlines, flow((4, 4, 4)), "v", SeedSource=source)).Update()
    assert "They start at z = 0" in tracer.GetLastWarning()
    above = flow((4, 4, 4), (0, 0, 1))
    assert "Give them a column z" in complaint(BlockStreamlines, above, "v", SeedSource=source)
