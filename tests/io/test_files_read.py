import json

from parablocks.io.vtk.files import files_read
from parablocks.io.vtk.native_reader import NativeReader


def test_a_reader_of_vtk_files_knows_every_step_and_nested_piece(tmp_path):
    texts = {
        "run.pvd": '<a><DataSet file="s/0.vtm"/><DataSet file="1.pvtu"/></a>',
        "s/0.vtm": '<a><Block><DataSet file="inner.pvti"/><DataSet file="0.vtm"/></Block></a>',
        "s/inner.pvti": '<a><Piece Source="../p.vti"/><AppendedData encoding="raw">_\0<',
        "1.pvtu": '<a><Piece Source="p.vtu"/></a>',
        "more.series": json.dumps({"files": [{"name": "last.vtk", "time": 2}]}),
        **dict.fromkeys(["p.vti", "p.vtu", "last.vtk"], ""),
    }
    (tmp_path / "s").mkdir()
    for name, text in (texts | {"other.vtu": ""}).items():
        (tmp_path / name).write_text(text)
    reader = NativeReader()
    reader.SetFileName([tmp_path / "run.pvd", tmp_path / "more.series"])
    assert {path.resolve() for path in reader.files_read()} == {tmp_path / name for name in texts}
    assert files_read(tmp_path / "1.pvtu") == [tmp_path / "1.pvtu", tmp_path / "p.vtu"]
