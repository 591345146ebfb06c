"""A small simulation in six domains with stale ghosts, and every filter's results on it.

It comes whole, as Catalyst 2's ``vtkConduitSource`` would give it, and as a Mesh Blueprint.
"""

import itertools

import numpy as np
from vtkmodules import vtkCommonDataModel as model
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkSOADataArrayTemplate
from vtkmodules.vtkFiltersCore import vtkAppendFilter

from parablocks.filters import BlockThreshold, parallel
from support import datasets, outputs
from support.datasets import add, arrays_of, leaves, points_of
from support.flows import Unsteady
from support.lines import lines_of, paths_of
from support.running import configured
from support.tracks import columns_of

KINDS = ("uniform", "rectilinear", "structured", "unstructured")
TIMES = (0.5, 0.625, 0.875, 1.0)
SHAPE, CUTS = (5, 9, 11), ((0, 4), (0, 4, 8), (0, 3, 6, 10))  # of points, along z, y and x
SPACING = np.array([0.25, 0.5, 0.75])
HIDDEN_CELL = 32


def whole(kind, time):
    everything = [(0, size - 1) for size in SHAPE]
    return _domain(kind, time, everything, everything)


def domains(kind, time, rank, size):
    """This rank's, each with indices from 0. Of several ranks, rank 1 has none."""
    holders = [other for other in range(size) if other != 1]
    for number, own in enumerate(itertools.product(*map(itertools.pairwise, CUTS))):
        held = [np.clip((a - 1, b + 1), 0, n - 1) for (a, b), n in zip(own, SHAPE, strict=True)]
        if holders[number % len(holders)] == rank:
            yield _domain(kind, time, own, held)


def as_from_conduit(kind, time, rank, size):
    """Partitions whose ghosts are hidden, and whose vectors have an array for each component."""
    parts = list(domains(kind, time, rank, size))
    for part in parts:
        cells = part.GetCellData()
        add(cells, "vtkGhostType", HIDDEN_CELL * arrays_of(cells)["is_ghost"])
        cells.AddArray(_by_components(cells.GetArray("v")))
        if part.IsA("vtkPointSet"):
            part.GetPoints().SetData(_by_components(part.GetPoints().GetData()))
    data = datasets.composite(parts, model.vtkPartitionedDataSet)
    for number in range(len(parts)):
        data.GetMetaData(number).Set(data.NAME(), "mesh")
    return data


def as_blueprint(kind, time, rank, size):
    """The dictionaries, and all arrays in them."""
    trees = [_tree_of(kind, part) for part in domains(kind, time, rank, size)]
    arrays = [own for tree in trees for own in tree.values() if isinstance(own, np.ndarray)]
    return {f"domain_{number}": tree for number, tree in enumerate(trees)}, arrays


def _domain(kind, time, own, held):
    indices = [np.arange(first, last + 1) for first, last in held][::-1]
    data = datasets.image(list(map(len, indices)), SPACING * [n[0] for n in indices], SPACING)
    if kind != "uniform":
        ticks = [(n + n**2 / 64) * step for n, step in zip(indices, SPACING, strict=True)]
        data = datasets.rectilinear(*ticks)
    if kind in ("structured", "unstructured"):
        data = datasets.structured(data, lambda p: p + p[:, [1, 2, 0]] ** 2 / 64)
    if kind == "unstructured":
        append = vtkAppendFilter()
        append.AddInputData(data)
        append.Update()
        data = append.GetOutput()
    for on_cells in (0, 1):
        ranges = [np.arange(first, last + 1 - on_cells) for first, last in held]
        k, j, i = places = [a.ravel() for a in np.meshgrid(*ranges, indexing="ij")]
        beyond = [(n < a) | (n > b - on_cells) for n, (a, b) in zip(places, own, strict=True)]
        is_ghost, attributes = np.any(beyond, axis=0), data.GetAttributes(on_cells)
        # Sums and products have the same bits wherever in an array they stand.
        scalar = (i * 7 + j * j * 3 + k * 5 + 4 * time * (i + k)) % 11 + (
            i + 16 * j + 256 * k
        ) / 4096
        vector = np.c_[1 - j / 4 + time, i / 5 - 1, (i - j) * time / 8]
        if on_cells:
            add(attributes, "is_ghost", is_ghost.astype(np.uint8))
            add(attributes, "id", np.where(is_ghost, -1, (k * 100 + j) * 100 + i))
            add(attributes, "f", np.where(is_ghost, 99.0, scalar))
            add(attributes, "v", np.where(is_ghost[:, None], -7.0, vector))
        else:
            add(attributes, "height", np.where(is_ghost, 99.0, scalar))
    return data


def _by_components(array):
    separate = vtkSOADataArrayTemplate["float64"]()
    separate.DeepCopy(array)
    return separate


def _tree_of(kind, data):
    tree = {"topologies/mesh/type": kind, "topologies/mesh/coordset": "coords"}
    tree["coordsets/coords/type"] = kind if kind in KINDS[:2] else "explicit"
    sizes = np.add(data.GetExtent()[1::2], 1) if kind != "unstructured" else None
    for axis, (index, name) in enumerate(zip("ijk", "xyz", strict=True)):
        if kind == "uniform":
            tree[f"coordsets/coords/dims/{index}"] = int(sizes[axis])
            tree[f"coordsets/coords/origin/{name}"] = data.GetOrigin()[axis]
            tree[f"coordsets/coords/spacing/d{name}"] = data.GetSpacing()[axis]
        elif kind == "rectilinear":
            ticks = getattr(data, f"Get{name.upper()}Coordinates")()
            tree[f"coordsets/coords/values/{name}"] = vtk_to_numpy(ticks).copy()
        else:
            tree[f"coordsets/coords/values/{name}"] = points_of(data)[:, axis].copy()
        if kind == "structured":
            tree[f"topologies/mesh/elements/dims/{index}"] = int(sizes[axis]) - 1
    if kind == "unstructured":
        ids = vtk_to_numpy(data.GetCells().GetConnectivityArray()).astype(np.int32)
        tree["topologies/mesh/elements"] = {"shape": "hex"}
        tree["topologies/mesh/elements/connectivity"] = ids
    for association, holder in (("vertex", data.GetPointData()), ("element", data.GetCellData())):
        for name, values in arrays_of(holder).items():
            field = f"fields/{'ascent_ghosts' if name == 'is_ghost' else name}"
            tree[field] = {"association": association, "topology": "mesh"}
            if values.ndim == 1:
                tree[f"{field}/values"] = values.copy()
            else:
                columns = zip("uvw", values.copy().T, strict=True)
                tree |= {f"{field}/values/{component}": own for component, own in columns}
    return tree


def _owned(data, names):
    """A row for each cell that is no ghost."""
    rows = set()
    for columns in (arrays_of(part.GetCellData()) for part in leaves(data)):
        if len(columns.get("id", ())):
            is_own = columns.get("vtkGhostType", 0 * columns["id"]) == 0
            rows |= set(zip(*(columns[name][is_own].tolist() for name in names), strict=True))
    return rows


def _table(table):
    return {(name, a.tobytes()) for name, a in arrays_of(table.GetRowData()).items() if len(a)}


def _along(lines):
    return {(key, line["points"].tobytes(), int(line["reason"])) for key, line in lines.items()}


def _tracks(outs):
    return {(n, a.tobytes()) for n, a in columns_of(outs)[1].items() if len(a)}


def _map(outs):
    ends = arrays_of(outs[0].GetPointData()).get("FlowMap", ())
    return set(zip(map(bytes, points_of(outs[0])), map(bytes, ends), strict=True))


_ON_F, _ON_V = {"Scalars": ["CELLS", "f"]}, {"Vectors": ["CELLS", "v"]}
_RANGE = {"LowerThreshold": 7, "UpperThreshold": 200}
_SEEDS = {"NumberOfSeeds": 12, "Point1": [0.3, 0.4, 0.5], "Point2": [2.3, 3.7, 2.6]}
_IMAGE = {"SamplingDimensions": [5, 4, 3], "SamplingBounds": [0.5, 2, 1, 3.25, 1, 2]}

# For each filter: its properties, and what turns a rank's outputs into a set that ranks can unite.
FILTERS = {
    "BlockThreshold": (_ON_F | _RANGE, lambda outs: _owned(outs[0], ["id", "f"])),
    "BlockEntropy": ({"Field": ["CELLS", "f"]}, lambda outs: _owned(outs[0], ["id", "Entropy"])),
    "BlockFeatures": (
        _ON_F | _RANGE,
        lambda outs: _owned(outs[0], ["id", "FeatureId"]) | _table(outs[1]),
    ),
    "BlockKMeans": (
        {"Variables": ["f"], "K": 3},
        lambda outs: _owned(outs[0], ["id", "ClusterId"]),
    ),
    "BlockMorseSmale": (
        {"Scalars": ["POINTS", "height"]},
        lambda outs: set(outputs.pairs_in(outs[4])),
    ),
    "BlockMergeTree": (
        {"Scalars": ["POINTS", "height"]},
        lambda outs: set(map(bytes, points_of(outs[0]))),
    ),
    "BlockStreamlines": (
        _ON_V | _SEEDS | {"MaximumSteps": 20},
        lambda outs: _along(lines_of(outs[0])),
    ),
    "BlockPathlines": (
        _ON_V | _SEEDS | {"ReleaseInterval": 0.25},
        lambda outs: _along(paths_of(outs[0])),
    ),
    "BlockFTLE": (_ON_V | _IMAGE, _map),
    "BlockLagrangian": (_ON_V | _IMAGE | {"Interval": 3, "Directory": ""}, _map),
    "BlockFeatureTracks": (_ON_F | _RANGE, _tracks),
}


def summary(name, algorithm):
    ports = range(algorithm.GetNumberOfOutputPorts())
    return FILTERS[name][1](list(map(algorithm.GetOutputDataObject, ports)))


def new_filter(name, data, **more):
    properties, array = FILTERS[name][0] | more, None
    for key in properties.keys() & {"Scalars", "Field", "Vectors"}:
        where, array_name = properties.pop(key)
        array = int(where == "CELLS"), array_name
    kind = getattr(parallel, name, BlockThreshold)
    return configured(kind, data, array, **properties)


def from_saved_steps(name, kind):
    """The ``summary`` of a filter that has the whole data, with all its times."""
    algorithm = new_filter(name, Unsteady(TIMES, lambda time: whole(kind, time)))
    algorithm.UpdateTimeStep(TIMES[-1])
    found = summary(name, algorithm)
    assert not algorithm.GetLastError() and len(found) > 3
    return found
