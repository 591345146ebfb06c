"""Real Conduit nodes: Conduit's own example meshes, and its verdict on damaged ones."""

import numpy as np
import pytest
from vtkmodules.vtkFiltersVerdict import vtkCellSizeFilter

from parablocks.bridge.arrays import to_numpy
from parablocks.comm import InputError
from parablocks.filters.parallel import BlockFeatures, BlockStreamlines
from parablocks.insitu import lent
from support.conduits import by_paths, conduit, example, is_valid, node_of
from support.datasets import arrays_of, leaves
from support.lines import lines_of
from support.running import run, run_all

pytestmark = pytest.mark.both_builds

GRIDS = ["uniform", "rectilinear", "structured"]
SOLIDS = [*GRIDS, "tets", "hexs", "wedges", "pyramids", "hexs_poly", "mixed"]
FACES = [*GRIDS, "tris", "quads", "quads_poly", "mixed_2d"]
BRAIDS = [(kind, 4) for kind in (*SOLIDS, "lines", "points", "points_implicit")]
BRAIDS += [(kind, 0) for kind in (*FACES, "lines")]


def braid(kind, layers):
    """It fills the box from -10 to 10. Conduit's mixed meshes lack the cell array."""
    node = example("braid", kind, 5, 3, layers)
    if kind.startswith("mixed"):
        node["fields/radial/association"], node["fields/radial/topology"] = "element", "mesh"
        node["fields/radial/values"] = np.ones(len(node["topologies/mesh/elements/shapes"]))
    return node


def size_of(data, name):
    """The volume or the area of all, by BlockFeatures."""
    array = (1, name)
    table = run_all(BlockFeatures, data, array, LowerThreshold=-1e30, UpperThreshold=1e30)[1]
    return arrays_of(table.GetRowData())["Volume"].sum()


@pytest.mark.parametrize(("kind", "layers"), BRAIDS)
def test_every_kind_of_mesh_arrives_with_its_fields_in_the_nodes_own_memory(kind, layers):
    node = braid(kind, layers)
    with lent(node) as data:
        [mesh] = leaves(data)
        assert data.GetInformation().Get(data.DATA_TIME_STEP()) == node["state/time"]
        assert mesh.GetBounds() == (-10, 10, -10, 10, *((-10, 10) if layers else (0, 0)))
        assert mesh.GetNumberOfCells() == len(node["fields/radial/values"])
        for holder, name in ((mesh.GetPointData(), "braid"), (mesh.GetCellData(), "radial")):
            assert np.shares_memory(to_numpy(holder.GetArray(name)), node[f"fields/{name}/values"])
        node["fields/vel/values/v"][7] = 123
        assert mesh.GetPointData().GetArray("vel").GetComponent(7, 1) == 123
        if node["coordsets/coords/type"] == "explicit":
            node["coordsets/coords/values/y"][7] = 456
            assert mesh.GetPoint(7)[1] == 456


@pytest.mark.parametrize(("kind", "layers"), [(k, 4) for k in SOLIDS] + [(k, 0) for k in FACES])
def test_the_cells_fill_the_box(kind, layers):
    with lent(braid(kind, layers)) as data:
        assert size_of(data, "radial") == pytest.approx(8000 if layers else 400)


@pytest.mark.parametrize("kind", ["uniform", "tets", "hexs_poly", "mixed"])
def test_particles_follow_the_braids_velocity_straight_away_from_the_centre(kind):
    seeds = {"SeedType": "Line", "NumberOfSeeds": 2, "Point1": (1, 2, 3), "Point2": (-3, 1, -2)}
    with lent(braid(kind, 4)) as data:
        lines = lines_of(run(BlockStreamlines, data, "vel", MaximumStreamlineLength=99, **seeds))
    for seed, name in enumerate(("Point1", "Point2")):
        points = lines[seed, 1]["points"]
        assert np.abs(points[-1]).max() > 4
        assert np.abs(np.cross(points, seeds[name])).max() < 1e-3


def test_the_polygons_and_polyhedra_of_a_tessellation_have_the_same_area_and_volume():
    with lent(example("polytess", 2, 1)) as flat, lent(example("polytess", 2, 3)) as prisms:
        area = arrays_of(run(vtkCellSizeFilter, leaves(flat)[0]).GetCellData())["Area"].sum()
        low, high = leaves(prisms)[0].GetBounds()[4:]
        assert size_of(prisms, "level") == pytest.approx(area * (high - low))


def test_domains_come_in_the_order_of_their_ids_from_an_object_or_a_list():
    spiral, backward = example("spiral", 5), conduit().Node()
    for name in reversed(spiral.child_names()):
        backward.append().set_external(spiral[name])
    assert is_valid(backward)
    for node in (spiral, backward):
        with lent(node) as data:
            assert [part.GetNumberOfCells() for part in leaves(data)] == [1, 1, 4, 9, 25]


def test_the_cells_that_a_finer_domain_covers_count_once():
    node = example("julia_nestsets_simple", -2, 2, -2, 2, 0.285, 0.01)
    with lent(node) as data:
        assert len(leaves(data)) == 2 and size_of(data, "iters") == pytest.approx(16)


def test_padding_round_a_structured_domain_is_left_out():
    node = example("strided_structured", conduit().Node(), 4, 3, 3)
    with lent(node) as data:
        [grid] = leaves(data)
        assert grid.GetExtent() == (0, 3, 0, 2, 0, 2)
        # The example numbers its real values from 1, and pads them with zeros.
        assert arrays_of(grid.GetPointData())["vert_vals"].tolist() == list(range(1, 37))
        assert arrays_of(grid.GetCellData())["ele_vals"].tolist() == list(range(1, 13))


def test_external_components_that_are_interleaved_become_one_array_over_the_same_memory():
    node, wind = example("braid", "hexs", 2, 2, 2), np.arange(24.0).reshape(8, 3)
    for number, name in enumerate("uvw"):
        node["fields/vel/values"].fetch(name).set_external(wind[:, number])
    with lent(node) as data:
        found = arrays_of(leaves(data)[0].GetPointData())["vel"]
        assert np.shares_memory(found, wind) and np.array_equal(found, wind)


def test_values_in_the_other_byte_order_keep_their_meaning():
    node = braid("hexs", 4)
    expected = node["fields/braid/values"].tolist()
    node.endian_swap_to_big()
    with lent(node) as data:
        assert arrays_of(leaves(data)[0].GetPointData())["braid"].tolist() == expected
        assert size_of(data, "radial") == pytest.approx(8000)


@pytest.mark.parametrize("kind", ["uniform", "rectilinear", "structured", "hexs_poly", "mixed"])
def test_what_conduit_rejects_is_refused_with_a_path(kind):
    paths, refused = by_paths(example("braid", kind, 3, 3, 3)), 0
    for path in (path for path in paths if not path.startswith("state/")):
        without = {key: value for key, value in paths.items() if key != path}
        for damaged in (without, paths | {path: "nonsense"}):
            words = refusal_of(node := node_of(damaged))
            refused += bool(words)
            # Conduit is asked last, since some damage aborts it. We can do without offsets.
            is_named = f"'{path.partition('/')[0]}/" in words
            assert is_named or (damaged is without and "offsets" in path) or is_valid(node), path
    assert refused > 20


def refusal_of(node):
    try:
        with lent(node):
            return ""
    except InputError as error:
        return str(error)
