"""A Mesh Blueprint in dictionaries: its forms, what is not copied, and what is refused."""

import gc
import re
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonDataModel import VTK_QUAD, VTK_TRIANGLE

from parablocks.bridge.arrays import to_numpy
from parablocks.comm import Group, InputError
from parablocks.filters import BlockThreshold
from parablocks.filters.parallel import BlockFeatures
from parablocks.insitu import lent
from parablocks.insitu.published import Publication
from support.datasets import arrays_of, leaves
from support.running import run, run_all

pytestmark = pytest.mark.both_builds

ELEMENTS, HEAT = "topologies/mesh/elements", "fields/heat/values"


def on(association, name, values):
    field = {"association": association, "topology": "mesh", "values": values}
    return {f"fields/{name}": field} if name != "heat" else flat(field, "fields/heat/")


def flat(tree, start):
    return {start + key: value for key, value in tree.items()}


def grid():
    """Four by three cells."""
    return {
        "coordsets/coords/type": "uniform",
        "coordsets/coords/dims/i": 5,
        "coordsets/coords/dims/j": 4,
        "coordsets/coords/origin": {"x": 1, "y": 2},
        "coordsets/coords/spacing/dy": 0.5,
        "topologies": {"mesh/type": "uniform", "mesh": {"coordset": "coords"}},
    } | on("element", "heat", np.arange(12.0))


def mesh():
    """A square, and a triangle beside it."""
    coordset = {"type": "explicit", "values/x": np.array([0.0, 1, 1, 0, 2])}
    coordset["values/y"] = np.array([0.0, 0, 1, 1, 0])
    elements = {"shape": "mixed", "shape_map/quad": 70, "shape_map/tri": 80, "shapes": [70, 80]}
    elements |= {"sizes": [4, 3], "offsets": [0, 4]}
    elements["connectivity"] = np.array([0, 1, 2, 3, 1, 4, 2], np.int32)
    topology = {"type": "unstructured", "coordset": "coords", **flat(elements, "elements/")}
    tree = flat(coordset, "coordsets/coords/") | flat(topology, "topologies/mesh/")
    return tree | on("element", "heat", np.array([1.0, 2.0]))


def corners_of(mesh):
    ids = (mesh.GetCell(n).GetPointIds() for n in range(mesh.GetNumberOfCells()))
    return [[own.GetId(n) for n in range(own.GetNumberOfIds())] for own in ids]


def test_nested_keys_and_keys_with_slashes_make_one_tree():
    with lent(grid() | {"state/fields/step size": 0.25}, 0) as data:
        [image] = leaves(data)
        assert image.IsA("vtkImageData") and image.GetBounds() == (1, 5, 2, 3.5, 0, 0)
        assert arrays_of(image.GetFieldData())["step size"].tolist() == [0.25]


@pytest.mark.parametrize("dtype", ["i4", "u4", "i8", "u8"])
def test_a_mesh_is_lent_without_a_copy_and_nothing_holds_it_afterwards(dtype):
    tree = mesh()
    tree[f"{ELEMENTS}/connectivity"] = ids = tree[f"{ELEMENTS}/connectivity"].astype(dtype)
    with lent(tree, 0) as data:
        [found] = leaves(data)
        assert np.shares_memory(vtk_to_numpy(found.GetCells().GetConnectivityArray()), ids)
        assert [found.GetCellType(n) for n in (0, 1)] == [VTK_QUAD, VTK_TRIANGLE]
        tree["coordsets/coords/values/x"][4] = 3
        table = run_all(BlockFeatures, data, (1, "heat"), LowerThreshold=0)[1]
        assert arrays_of(table.GetRowData())["Volume"].tolist() == [2]
        (copy := found.NewInstance()).ShallowCopy(found)
    alive = [weakref.ref(own) for own in tree.values() if isinstance(own, np.ndarray)]
    assert (copy.GetNumberOfCells(), copy.GetNumberOfPoints()) == (0, 0)
    del tree, ids, copy
    gc.collect()
    assert [array() is None for array in alive] == [True] * 4


LAYOUTS = {
    "one array": (lambda wind: wind, True),
    "the grid's axes": (lambda wind: wind.reshape(3, 4, 3), True),
    "interleaved": (lambda wind: dict(zip("uvw", wind.T, strict=True)), True),
    "two of three": (lambda wind: {"u": wind[:, 0], "v": wind[:, 1]}, False),
    "separate": (lambda wind: list(wind.reshape(3, 12)), True),
    "behind an offset": (lambda wind: wind.ravel()[5:17], True),
    "strided": (lambda wind: wind[:, 0], False),
    "mixed types": (lambda wind: {"u": wind.ravel()[:12], "v": np.arange(12, dtype="i2")}, False),
}


@pytest.mark.parametrize("dtype", ["f4", "f8", "i8", "u1"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_values_are_copied_only_if_vtk_has_no_such_layout(layout, dtype):
    make, is_shared = LAYOUTS[layout]
    values = make(wind := np.arange(36, dtype=dtype).reshape(12, 3))
    parts = list(values.values()) if isinstance(values, dict) else values
    expected = np.column_stack(parts) if isinstance(parts, list) else parts.reshape(12, -1).copy()
    with lent(grid() | on("element", "wind", values), 0) as data:
        array = leaves(data)[0].GetCellData().GetArray("wind")
        assert np.array_equal(to_numpy(array).reshape(12, -1), expected)
        wind[...] = 99
        assert (array.GetComponent(3, 0) == 99) == is_shared


def test_elements_may_lie_anywhere_in_the_connectivity_or_be_grouped_by_shape():
    scattered = {
        f"{ELEMENTS}/offsets": [4, 0],
        f"{ELEMENTS}/connectivity": [1, 4, 2, 9, 0, 1, 2, 3],
    }
    grouped = {key: value for key, value in mesh().items() if not key.startswith(ELEMENTS)}
    grouped[ELEMENTS] = [
        {"shape": "quad", "connectivity": [0, 1, 2, 3]},
        {"shape": "tri", "connectivity": [[1, 4, 2]]},
    ]
    for tree in (mesh() | scattered, grouped):
        with lent(tree, 0) as data:
            assert corners_of(leaves(data)[0]) == [[0, 1, 2, 3], [1, 4, 2]]


GHOSTS = np.array([1, 0, 0, 0] * 3)
METADATA = {"attribute_type": "Ghosts", "values_to_replace": [5], "replacement_values": [1]}


@pytest.mark.parametrize(
    "more",
    [
        on("element", "ascent_ghosts", 2 * GHOSTS),
        on("element", "vtkGhostType", GHOSTS),
        on("element", "halo", 5 * GHOSTS) | {"state/metadata/vtk_fields/halo": METADATA},
        on("vertex", "ascent_ghosts", [1, 0, 0, 0, 0] * 4),
    ],
)
def test_ghosts_are_left_out_however_they_are_named(more):
    with lent(grid() | more, 0) as data:
        table = run_all(BlockFeatures, data, (1, "heat"), LowerThreshold=-1, UpperThreshold=99)[1]
        assert arrays_of(table.GetRowData())["Size"].tolist() == [9]


def test_a_ghost_amid_a_grids_own_cells_is_a_hole():
    with lent(grid() | on("element", "ascent_ghosts", np.arange(12) == 5), 0) as data:
        kept = run(BlockThreshold, data, (1, "heat"), LowerThreshold=4, UpperThreshold=6)
        assert arrays_of(leaves(kept)[0].GetCellData())["heat"].tolist() == [4, 6]


def test_a_second_topology_need_not_have_the_array():
    tree = mesh() | {"topologies/probes": {"type": "points", "coordset": "coords"}}
    with lent(tree, 0) as data:
        assert [part.GetNumberOfCells() for part in leaves(data)] == [2, 5]
        kept = run(BlockThreshold, data, (1, "heat"), LowerThreshold=2, UpperThreshold=3)
        assert kept.GetNumberOfCells() == 1


def agreed_channels(comm):
    """Rank 0 has nothing, and the others each have one mesh of two."""
    tree = {"catalyst/channels": {}}
    if comm.rank:
        channel = {"type": "multimesh", f"data/{'ab'[comm.rank - 1]}": mesh()}
        tree = {"catalyst": {"state": {"timestep": 7, "time": 0.5}, "channels/solid": channel}}
    with Group(comm) as group:
        publication = Publication.of(tree, "input").agreed(group)
    meshes = {name: len(own) for name, own in publication.channels["solid"].items()}
    return publication.stated("cycle"), publication.stated("time"), list(meshes.items())


def test_a_rank_learns_of_the_channels_the_meshes_and_the_time_that_only_others_have(ranks):
    counts = [(0, 0), (1, 0), (0, 1)]
    assert ranks.run(3, agreed_channels) == [(7, 0.5, [("a", a), ("b", b)]) for a, b in counts]


@pytest.mark.parametrize(
    ("make", "path", "value", "words"),
    [
        (grid, HEAT, np.ones(20), "has 20 values, and its topology 12 elements"),
        (grid, HEAT, np.ones((4, 3)), r"has the shape \(4, 3\), and needs \(1, 3, 4\)"),
        (grid, HEAT, np.ones(12, complex), "must hold real numbers"),
        (grid, "fields/heat/topology", "other", "is 'other', and must be one of 'mesh'"),
        (grid, "fields/heat/association", "face", "must be one of 'vertex', 'element'"),
        (grid, "coordsets/coords/dims/i", -5, "is -5, and must be an integer from 0"),
        (grid, "coordsets/coords/dims/i", None, "is missing"),
        (grid, "coordsets/coords/spacing/dr", 1, "Give Cartesian coordinates"),
        (grid, "coordsets/coords/origin/x", 3, "is given twice"),
        (grid, "state/time", np.nan, "must be one finite number"),
        (mesh, "coordsets/coords/values/y", np.ones(4), "has 4 values, and x has 5"),
        (mesh, f"{ELEMENTS}/connectivity", [0, 1, 2, 3, 1, 5, 2], "names the point 5, and there"),
        (mesh, f"{ELEMENTS}/connectivity", [0, 1, 2, 3, 1, -1, 2], "names the point -1"),
        (mesh, f"{ELEMENTS}/connectivity", np.zeros(7), "must hold integers"),
        (mesh, f"{ELEMENTS}/offsets", [0, 5], "has 5 for an element of 3"),
        (mesh, f"{ELEMENTS}/sizes", [3, 3], "has 3 for a 'quad', which needs 4"),
        (mesh, f"{ELEMENTS}/shapes", [70, 9], "has 9, which 'shape_map' lacks"),
        (mesh, f"{ELEMENTS}/shapes", None, "is missing"),
    ],
)
def test_an_invalid_tree_is_refused_with_the_path(make, path, value, words):
    tree = {key: own for key, own in (make() | {path: value}).items() if own is not None}
    message = f"'domain_1/{re.escape(path)}' .*{words}"
    with pytest.raises(InputError, match=message), lent({"domain_0": make(), "domain_1": tree}, 0):
        pass


def test_coordinates_and_connectivity_in_fortrans_order_are_refused_until_they_are_transposed():
    x, y = np.meshgrid(np.arange(3.0), np.arange(2.0), indexing="ij")
    corners = np.array([[0, 1], [1, 2], [4, 5], [3, 4]])
    tree = {
        "coordsets/coords": {"type": "explicit", "values": {"x": x.T, "y": y.T}},
        "topologies/grid": {"type": "structured", "coordset": "coords"},
        "topologies/grid/elements/dims": {"i": 2, "j": 1},
        "topologies/mesh": {"type": "unstructured", "coordset": "coords"},
        ELEMENTS: {"shape": "quad", "connectivity": corners.T},
    }
    with lent(tree, 0) as data:
        assert [part.GetCell(1).GetBounds() for part in leaves(data)] == [(1, 2, 0, 1, 0, 0)] * 2
    for path, wrong in (
        ("values/x", {"coordsets/coords": {"type": "explicit", "values": {"x": x, "y": y}}}),
        ("connectivity", {ELEMENTS: {"shape": "quad", "connectivity": corners}}),
    ):
        with pytest.raises(InputError, match=f"{path}' has the shape"), lent(tree | wrong, 0):
            pass


ODD_VALUES = st.one_of(
    st.sampled_from([None, "", "polyhedral", "structured", "points", {}, [], [[1], [1, 2]], b"x"]),
    st.sampled_from([2**63, 2**70, np.array([2**64 - 1] * 2, "u8"), np.ones((2, 0)), {"a": {}}]),
    st.lists(st.integers(-2, 8), max_size=8),
    st.integers(-2, 8),
    st.floats(),
)


@given(st.data())
def test_a_damaged_tree_is_refused_or_else_gives_cells_that_vtk_can_read(data):
    tree = data.draw(st.sampled_from([grid, mesh]))()
    for _ in range(10):
        damaged = tree | {data.draw(st.sampled_from(sorted(tree))): data.draw(ODD_VALUES)}
        refusal = "In the Blueprint, '"
        try:
            with lent(damaged, 0) as found:
                for part in leaves(found):
                    points = range(part.GetNumberOfPoints())
                    assert all(point in points for cell in corners_of(part) for point in cell)
        except InputError as error:
            refusal = str(error)
        assert refusal.startswith("In the Blueprint, '")
