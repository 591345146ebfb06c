"""BlockMergeTree, against a plain serial union-find."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from parablocks.filters.parallel import BlockMergeTree, BlockMorseSmale
from parablocks.io.vtk.files import read_dataset
from support import strategies
from support.amr import Patch, amr
from support.datasets import add, arrays_of, cloud, image, leaves, piece, points_of, structured
from support.marks import full
from support.mesh_graphs import graph_of, graph_of_boxes
from support.mesh_topology import carrying, serial_merge_tree
from support.outputs import all_of, pairs_in
from support.rows import all_rows
from support.running import CELLS, POINTS, complaint, run_all
from support.sample_meshes import MESH_SPLITS, MESHES, SPLIT_CASES, noisy, sheared, with_global_ids

RESULTS = "SegmentationId", "Simplified"
TYPES = "Join", "Split"


def tree_of(data, tree_type, threshold=0, where=POINTS, **rules):
    rules |= {"TreeType": tree_type, "PersistenceThreshold": threshold, "ThresholdIsAbsolute": 1}
    return run_all(BlockMergeTree, data, (where, "f"), **rules)


def on_samples(data, where, name):
    return np.concatenate([arrays_of(leaf.GetAttributes(where))[name] for leaf in leaves(data)])


def grid_graph(shape, periodic):
    ids, pairs = np.arange(np.prod(shape)).reshape(shape), []
    for axis, wraps in enumerate(periodic):
        both = np.moveaxis([ids, np.roll(ids, -1, axis)], axis + 1, -1)
        pairs.append((both if wraps else both[..., :-1]).reshape(2, -1))
    ones, others = np.concatenate(pairs, axis=1)
    graph = sparse.csr_matrix((np.ones(len(ones)), (ones, others)), (ids.size,) * 2)
    return graph + graph.T


def assert_is_the_serial_tree(outputs, graph, numbers, tree_type, threshold, where=POINTS):
    """``numbers`` are the samples' global ids, which break ties."""
    nodes, arcs = arrays_of(outputs[0].GetPointData()), arrays_of(outputs[1].GetCellData())
    values, is_split = on_samples(outputs[2], where, "f"), tree_type == "Split"
    expected = serial_merge_tree(sparse.csr_matrix(graph), values, numbers, threshold, is_split)
    order = np.argsort(numbers)
    samples = order[np.searchsorted(numbers[order], nodes["VertexId"])]
    ends = samples[arcs["downNodeId"]], samples[arcs["upNodeId"]]
    assert sorted(zip(*ends, strict=True)) == sorted(expected[0])
    assert sorted(samples) == sorted(expected[1])
    assert np.array_equal(nodes["Scalar"], values[samples])

    children = np.bincount(arcs["upNodeId"], minlength=len(samples)).clip(max=3)
    assert np.array_equal(
        nodes["CriticalType"], np.take([3, 0, 2, 4] if is_split else [0, 3, 1, 4], children)
    )
    segments, simplified = (on_samples(outputs[2], where, name) for name in RESULTS)
    below_root = np.isin(expected[2], ends[0])  # a root has no arc of its own
    assert np.array_equal(ends[0][segments[below_root]], expected[2][below_root])
    assert (segments[expected[2] < 0] == -1).all()
    assert np.array_equal(
        np.bincount(segments[segments >= 0], minlength=len(ends[0])), arcs["RegionSize"]
    )
    assert simplified.dtype == values.dtype
    assert np.array_equal(simplified, expected[3], equal_nan=True)
    assert not (np.abs(simplified.astype(float) - values) > threshold).any()


@st.composite
def grids(draw):
    """Values on one to three axes, with many ties or few, perhaps with holes; which axes wrap;
    and a threshold."""
    random = np.random.default_rng(draw(strategies.random_seeds))
    axes, levels = random.choice([1, 2, 3, 3]), random.choice([2, 5, 30, 10**6])
    shape = random.permutation([*random.integers(2, 36 // axes, axes), 1, 1][:3])
    values = random.integers(0, levels, shape).astype(random.choice([*"fdiq"]))
    if values.dtype.kind == "f" and random.random() < 0.4:
        values.ravel()[1:][random.random(values.size - 1) < 0.2] = np.nan
    periodic = [bool(n > 2 and random.random() < 0.3) for n in shape]
    return values, periodic, random.choice([0, 0.2, 0.5, 1]) * levels


def image_with(values):
    return carrying(image(values.shape[::-1]), values.ravel())


@given(grids(), st.sampled_from(TYPES), st.sampled_from([1, 2, 12]))
def test_the_tree_of_a_grid_is_that_of_a_serial_sweep(case, tree_type, blocks):
    values, periodic, threshold = case
    rules = {"Periodic": periodic[::-1], "BlocksPerRank": blocks}
    outputs = tree_of(image_with(values), tree_type, threshold, **rules)
    graph = grid_graph(values.shape, periodic)
    assert_is_the_serial_tree(outputs, graph, np.arange(values.size), tree_type, threshold)


@given(grids(), st.sampled_from(TYPES), strategies.sizes)
def test_the_tree_of_a_grid_has_the_same_bits_on_any_ranks(ranks, case, tree_type, size):
    values, periodic, threshold = case

    def body(comm):
        data = piece(image_with(values), comm.rank, comm.size) if comm else image_with(values)
        rules = {"Periodic": periodic[::-1], "BlocksPerRank": 2 if comm else 1}
        outputs = tree_of(data, tree_type, threshold, Communicator=comm, **rules)
        return all_rows(outputs, 2, RESULTS, has_ids=True)

    shares = ranks.run(size, body)
    assert all_of(shares) == body(None)
    assert not any(share[0] or share[1] for share in shares[1:])


@pytest.mark.parametrize("tree_type", TYPES)
@pytest.mark.parametrize("kind", ["tetrahedra", "mixed", "surface", "lines", full("strips")])
def test_the_tree_of_a_mesh_is_that_of_a_serial_sweep(kind, tree_type):
    data = noisy(MESHES[kind](), levels=20)
    step = 3 if tree_type == "Join" else -(10**12)  # which are too large for addresses
    ids = step * np.random.default_rng(0).permutation(data.GetNumberOfPoints())
    outputs = tree_of(with_global_ids(data, ids), tree_type, 3)
    assert_is_the_serial_tree(outputs, graph_of(data, POINTS), ids, tree_type, 3)


def distinct_values(count):
    return np.random.default_rng(1).permutation(count).astype(float)


def numbers_from_nodes(outputs, values):
    """Ids for samples with distinct values, which agree with the tree's where it has a node."""
    nodes, numbers = arrays_of(outputs[0].GetPointData()), -1 - np.arange(len(values))
    numbers[np.argsort(values)[np.searchsorted(np.sort(values), nodes["Scalar"])]] = nodes[
        "VertexId"
    ]
    return numbers


@pytest.mark.parametrize("tree_type", TYPES)
def test_the_cells_of_a_mesh_connect_across_faces(tree_type):
    data = MESHES["mixed"]()
    add(data.GetCellData(), "f", values := distinct_values(data.GetNumberOfCells()))
    outputs, graph = tree_of(data, tree_type, 9, CELLS), graph_of(data, CELLS)
    numbers = numbers_from_nodes(outputs, values)
    assert_is_the_serial_tree(outputs, graph, numbers, tree_type, 9, CELLS)


@pytest.mark.parametrize("split", SPLIT_CASES)
@pytest.mark.parametrize(
    ("kind", "where"), [("mixed", POINTS), ("mixed", CELLS), full("lines", POINTS)]
)
def test_the_tree_of_a_mesh_has_the_same_bits_on_any_split(ranks, size, kind, where, split):
    def body(comm):
        data = noisy(MESHES[kind](), levels=12)
        data = MESH_SPLITS[split](data, comm.rank, comm.size) if comm else data
        return all_rows(tree_of(data, "Split", 2, where, Communicator=comm), 2, RESULTS)

    shares = ranks.run(size, body)
    assert all_of(shares) == body(None)
    assert not any(share[0] or share[1] for share in shares[1:])


def test_the_cells_of_amr_connect_across_its_levels():
    patches = Patch(0, (0, 0, 0), (4, 4, 4)), Patch(1, (2, 2, 2), (6, 6, 4))
    data = amr(patches, {"f": lambda places: np.sin(places @ (1234.5, 3456.7, 5678.9))})
    outputs = run_all(
        BlockMergeTree, data, (CELLS, "cell f"), TreeType="Split", PersistenceThreshold=0.1
    )
    cells = (leaf.GetCell(n) for leaf in leaves(data) for n in range(leaf.GetNumberOfCells()))
    lows, highs = (
        np.array([cell.GetBounds() for cell in cells]).reshape(-1, 3, 2).transpose(2, 0, 1)
    )
    is_covered = ((lows >= lows[64:].min(axis=0)) & (highs <= highs[64:].max(axis=0))).all(axis=1)
    is_covered[64:] = False
    values, graph = (
        on_samples(data, CELLS, "cell f")[~is_covered],
        graph_of_boxes(lows[~is_covered], highs[~is_covered]),
    )
    arcs, _, _, simplified = serial_merge_tree(
        sparse.csr_matrix(graph), values, values, np.ptp(values) / 10, True
    )

    scalars, ends = (
        arrays_of(outputs[0].GetPointData())["Scalar"],
        arrays_of(outputs[1].GetCellData()),
    )
    found = zip(scalars[ends["downNodeId"]], scalars[ends["upNodeId"]], strict=True)
    assert sorted(found) == sorted((values[one], values[other]) for one, other in arcs)
    assert np.array_equal(on_samples(outputs[2], CELLS, "Simplified")[~is_covered], simplified)
    assert is_covered.sum() == 4 and len(arcs) > 5


def test_the_split_tree_has_the_maxima_on_the_boundary():
    x = np.linspace(-1, 1.2, 23)
    bowl = image_with((x**2 + 2 * x[:, None] ** 2)[None])
    nodes = tree_of(bowl, "Split")[0]
    peaks = points_of(nodes)[arrays_of(nodes.GetPointData())["CriticalType"] == 3]
    assert peaks.tolist() == [[22, 22, 0], [0, 22, 0], [22, 0, 0], [0, 0, 0]]


def test_the_simplified_field_has_just_the_pairs_that_were_kept():
    data = image_with(np.random.default_rng(2).random((9, 10, 11)))
    nodes, _, segmented = tree_of(data, "Join", 0.2, BlocksPerRank=4)
    rules = {"PersistenceThreshold": 0, "ThresholdIsAbsolute": 1}
    before, after = (
        [
            (b, e)
            for d, b, e in pairs_in(run_all(BlockMorseSmale, segmented, name, **rules)[4])
            if not d
        ]
        for name in ("f", "Simplified")
    )
    assert after == [(birth, death) for birth, death in before if death - birth > 0.2] != before
    at_nodes = arrays_of(nodes.GetPointData())
    assert at_nodes["Persistence"][at_nodes["CriticalType"] == 0].tolist() == [
        e - b for b, e in after
    ]


def test_a_field_with_both_zeros_is_simplified_to_the_same_bits_in_any_blocks():
    values = np.round(np.random.default_rng(0).normal(size=(1, 12, 12)))
    assert np.signbit(values[values == 0]).any()
    trees = (tree_of(image_with(values), "Join", 0.3, BlocksPerRank=n) for n in (1, 2, 5))
    assert len({on_samples(tree[2], POINTS, "Simplified").tobytes() for tree in trees}) == 1


def test_integers_beyond_doubles_keep_their_order_and_their_type():
    small = np.random.default_rng(3).integers(0, 40, (5, 6, 7))
    found, expected = (
        tree_of(image_with(v), "Split", 5, BlocksPerRank=3)[2] for v in (small + 2**62, small)
    )
    for name, shift in zip(RESULTS, (0, 2**62), strict=True):
        assert np.array_equal(
            on_samples(found, POINTS, name) - shift, on_samples(expected, POINTS, name)
        )


def test_the_nodes_of_a_curvilinear_grid_are_at_their_true_places():
    data = noisy(structured(image(), sheared))
    nodes, arcs, _ = tree_of(data, "Join", 10)
    ids = arrays_of(nodes.GetPointData())["VertexId"]
    assert len(ids) > 5
    assert np.allclose(points_of(nodes), points_of(data)[ids])
    assert np.array_equal(points_of(arcs), points_of(nodes))


def test_points_without_cells_are_refused():
    assert "no cells that connect them" in complaint(BlockMergeTree, noisy(cloud(np.eye(3))), "f")


@pytest.mark.parametrize("tree_type", TYPES)
@pytest.mark.parametrize(
    ("file", "name"), [("chesapeake_bay.vtp", "depth"), full("post.vtk", "Pressure")]
)
def test_the_tree_of_a_real_mesh_is_that_of_a_serial_sweep(data, file, name, tree_type):
    mesh = read_dataset(data / "meshes" / file)
    values = arrays_of(mesh.GetPointData())[name]
    outputs = tree_of(
        with_global_ids(carrying(mesh, values)), tree_type, limit := np.ptp(values) / 100
    )
    graph, ids = graph_of(mesh, POINTS), np.arange(len(values))
    assert_is_the_serial_tree(outputs, graph, ids, tree_type, limit)
