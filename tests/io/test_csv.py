"""Tables as CSV: numbers keep every digit, and text stays text in a spreadsheet."""

import csv

import numpy as np
import pytest
from vtkmodules.vtkCommonDataModel import vtkTable

from parablocks.bridge.tables import add_columns
from parablocks.comm import Group
from parablocks.io.csv_reading import read_csv
from parablocks.io.vtk.piece_writing import write_whole

GUARDED = [
    *("=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "\uff1d1", '=A1&",\n"', "'quoted"),
    *("007", "1e5", "1,5", "12%", "$3", "2020-01-02", "1/2", "10:30 pm", "MARCH1", "true", "#N/A"),
]
PLAIN = ["inlet", "3D block", 'a "b", c', "two\nlines", "a;b", "Zürich 東京", "", "e", "a-1", "x=1"]


def written(path, columns, group=None):
    add_columns((table := vtkTable()).GetRowData(), {n: np.array(v) for n, v in columns.items()})
    write_whole(group or Group(), path, table)


def rows_in(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, strict=True))


def test_text_that_would_be_a_formula_a_number_or_a_date_gets_an_apostrophe(tmp_path):
    written(path := tmp_path / "a.csv", {"=name": GUARDED + PLAIN})
    assert rows_in(path) == [[text] for text in ["'=name", *(f"'{t}" for t in GUARDED), *PLAIN]]
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")  # without which Excel garbles Zürich


def test_numbers_come_back_exactly_and_vectors_are_columns(tmp_path):
    doubles, singles = [-0.1, 1 / 3, 5e-324, np.inf], np.float32([0.1, -1e-30, 3e38, 16777216])
    integers, vectors = [2**63 - 1, -(2**63), 0, 7], np.arange(8, dtype=np.int8).reshape(4, 2)
    written(path := tmp_path / "a.csv", {"d": doubles, "s": singles, "i": integers, "v": vectors})
    assert path.read_bytes().startswith(b"d,s,i,v:0,v:1\r\n-0.1,")
    d, s, i, *v = zip(*rows_in(path)[1:], strict=True)
    assert (list(map(float, d)), list(map(float, s))) == (doubles, singles.tolist())
    assert list(map(int, i)) == integers and np.array(v, int).T.tolist() == vectors.tolist()


@pytest.mark.parametrize("counts", [(2, 0, 3), (0, 0, 0)])
def test_the_rows_of_all_ranks_follow_one_header(ranks, tmp_path, counts):
    def write(comm):
        with Group(comm) as group:
            written(tmp_path / "a.csv", {"rank": np.full(counts[comm.rank], comm.rank)}, group)

    ranks.run(3, write)
    assert rows_in(tmp_path / "a.csv") == [
        ["rank"],
        *([str(r)] for r in np.repeat([0, 1, 2], counts)),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Id,v:0,v:1,Event\n0,1.5,-2,birth\n1,2.25,4,merge\n",
        "Id;v:0;v:1;Event\r\n0;1,5;-2;birth\r\n1;2,25;4;merge\r\n;;;\r\n",
        "Id\tv:0\tv:1\tEvent\n0\t1.5\t-2\tbirth\n1\t2.25\t4\tmerge",
        "Id , v:0, v:1, Event,\n0, 1.5, -2, birth,\n  \n1, 2.25, 4, merge,\n",
    ],
)
def test_a_table_is_read_alike_however_a_spreadsheet_or_a_person_has_saved_it(text, tmp_path):
    (path := tmp_path / "table.csv").write_bytes(text.encode())
    found = {name: column.tolist() for name, column in read_csv(path).items()}
    assert found == {"Id": [0, 1], "v": [[1.5, -2], [2.25, 4]], "Event": ["birth", "merge"]}
