"""Morse-Smale complexes as plain values, and what GUDHI and a dense matrix say they should be."""

import itertools

import gudhi
import numpy as np
from hypothesis import strategies as st

from parablocks import perf
from parablocks.analysis import Grid
from parablocks.analysis.morse_smale import morse_smale
from parablocks.comm import BlockField, Box, Decomposition, Group, Merge, Piece, RegularLayout
from support import strategies

EVERYTHING = ["segmentation", "connectors"]
EVERYTHING += [f"{way}scending {what}" for way in ("a", "de") for what in ("arcs", "walls")]


@st.composite
def random_fields(draw):
    """Values with many ties or few, perhaps with holes; which axes wrap; and a threshold."""
    random = np.random.default_rng(draw(strategies.random_seeds))
    shape = random.integers(2, 10, 3)
    if draw(st.integers(0, 3)) == 0:
        shape = np.roll([1, *(2 * shape[1:])], draw(st.integers(0, 2)))
    levels = draw(st.sampled_from([2, 5, 30, 10**6]))
    values = random.integers(0, levels, shape).astype(draw(st.sampled_from(["f4", "f8", "i4"])))
    if values.dtype.kind == "f" and draw(st.booleans()):
        values[random.random(shape) < 0.1] = np.nan
    periodic = [bool(n > 1 and draw(st.booleans())) for n in shape]
    return values, periodic, draw(st.sampled_from([0, 0.2, 0.5, 1])) * levels


def gudhi_pairs(values, periodic=(False,) * 3, above=0):
    """Sorted (dimension, birth, death). NaN never enters the complex."""
    wraps = [bool(wrap) for wrap, n in zip(periodic, values.shape, strict=True) if n > 1]
    late = np.finfo(float).max
    heights = np.where(np.isnan(values), late, values.astype(float)).squeeze()
    cubes = gudhi.PeriodicCubicalComplex(vertices=heights, periodic_dimensions=wraps)
    pairs = cubes.persistence(homology_coeff_field=2)
    pairs = ((d, b, np.inf if e == late else e) for d, (b, e) in pairs if b < late)
    return sorted(pair for pair in pairs if pair[2] - pair[1] > above)


def share_of(values, threshold, comm=None, *rules, **named):
    """One rank's share of the complex, by global ids."""
    with Group(comm) as group:
        return complex_in(group, values, threshold, *rules, **named)


def complex_in(
    group,
    values,
    threshold,
    blocks=1,
    periodic=False,
    radices=None,
    parts=EVERYTHING,
    keep_pairs=False,
):
    """The same in a group that is open."""
    layout = RegularLayout(group, Decomposition(values.shape, blocks, periodic=periodic))
    field = BlockField.distribute(layout, [Piece(Box.of(values.shape), {"f": values})])
    grid, merge = Grid.uniform(values.shape[::-1]), Merge(layout, radices)
    found = morse_smale(
        field, grid, "f", threshold, absolute=True, parts=parts, merge=merge, keep_pairs=keep_pairs
    )
    labels = found.segmentation and found.segmentation.fetch([Box.of(values.shape)])[0].arrays

    def rows(table, names):
        columns = [getattr(table, name).tolist() for name in names]
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]

    arcs, walls = found.arcs, found.walls
    each = ["ids", "types", "source_ids", "destination_ids", "continued_by", "minima", "maxima"]
    pair = ["dimensions", "births", "deaths"]
    paths = [arcs.points[a:b].tolist() for a, b in itertools.pairwise(arcs.offsets)]
    squares = walls.points[walls.squares].tolist()
    return {
        "points": rows(found.critical_points, list(vars(found.critical_points))),
        "pairs": [tuple(row.values()) for row in rows(found.pairs, pair)],
        "arcs": [row | {"path": path} for row, path in zip(rows(arcs, each), paths, strict=True)],
        "walls": list(zip(walls.ids.tolist(), walls.source_ids.tolist(), squares, strict=True)),
        "labels": labels and {name: array.tolist() for name, array in labels.items()},
    }


def found_anew(work):
    """What ``work`` gives, and whether it has computed a gradient."""
    before = perf.snapshot()
    result, phases = work(), (perf.snapshot() - before).by_name()
    return result, "gradient" in phases and phases["gradient"].calls > 0


def whole(shares):
    parts = {
        key: [x for share in shares for x in share[key]] for key in shares[0] if key != "labels"
    }
    parts["arcs"].sort(key=lambda arc: arc["ids"])
    return (
        parts
        | {key: sorted(parts[key]) for key in ("pairs", "walls")}
        | {"labels": shares[0]["labels"]}
    )


def boundary_matrix(found):
    """Modulo 2, over the critical points, from the arcs alone."""
    rows = {point["cell_ids"]: n for n, point in enumerate(found["points"])}
    matrix = np.zeros((len(rows), len(rows)), int)
    for arc in found["arcs"]:
        ends = rows[arc["source_ids"]], rows[arc["destination_ids"]]
        lower, upper = sorted(ends, key=lambda n: found["points"][n]["dimensions"])
        assert [found["points"][n]["dimensions"] - arc["types"] for n in (lower, upper)] == [0, 1]
        matrix[lower, upper] ^= 1
    return matrix


def pairs_of_arcs(found):
    """The persistence pairs of the complex that the arcs make, by the textbook's reduction."""
    points = found["points"]
    order = sorted(range(len(points)), key=lambda n: (points[n]["values"], points[n]["dimensions"]))
    matrix, killers, deaths = boundary_matrix(found)[np.ix_(order, order)], {}, set()
    for n, column in enumerate(matrix.T):
        while column.any() and (low := np.flatnonzero(column)[-1]) in killers:
            column ^= matrix[:, killers[low]]
        if column.any():
            killers[low] = n
            deaths.add(n)
    points = [points[n] for n in order]
    return sorted(
        (
            point["dimensions"],
            point["values"],
            points[killers[n]]["values"] if n in killers else np.inf,
        )
        for n, point in enumerate(points)
        if n not in deaths
    )
