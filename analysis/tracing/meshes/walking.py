"""Sampling a mesh at the lanes' probes: a walk from each lane's last cell, or else a search.

Which cell holds a point depends on that point alone: of all within the tolerance, it is the one
that has it deepest inside. The walk is a short cut, and counts only where no other cell can win.
So the answer is the same whichever block, with whichever cells round it, takes the sample.
"""

from __future__ import annotations

import numpy as np

from parablocks.analysis.tracing import particles as at
from parablocks.analysis.tracing.meshes import cells
from parablocks.analysis.tracing.meshes.cell_boxes import TOLERANCE, span_of
from parablocks.analysis.tracing.meshes.cells import KIND, NEIGHBOURS, RECORD, SOURCE, terms_of
from parablocks.analysis.tracing.meshes.locator import LEAF, Locator, next_node
from parablocks.analysis.tracing.packs import dot
from parablocks.analysis.tracing.particles import Velocities
from parablocks.analysis.tracing.stages import is_waiting
from parablocks.base.types import Array
from parablocks.worklets.bits import ONE, ZERO, Pointer, Word
from parablocks.worklets.intrinsics import as_int, lowest_one, prefetch, raw
from parablocks.worklets.jit import inline, kernel, subroutine
from parablocks.worklets.lanes import (
    PACK,
    WIDTH,
    Pack,
    Table,
    from_lane,
    lane_bits,
    multiply_add,
    where,
)

# A lane's further rows. It keeps its cell's polynomials, eight terms for each component.
_SHAPE = at.ROWS
_FLOW = _SHAPE + 24
_LATER_FLOW = _FLOW + 24
_SHAPED = _LATER_FLOW + 24  # 1 + the number of the cell whose shape is loaded
_FILLED = _SHAPED + 1  # the same for the flow
_SLANT = _FILLED + 1  # 1 if s, and 1 if t, adds to r in the fourth face
_MARGIN = _SLANT + 2  # deeper inside than this, the cell wins for sure
_PENDING = _MARGIN + 1
_DEPTH = _PENDING + 1  # the least distance from a face, in the cell's own coordinates
_ROWS = _DEPTH + 1
STORAGE_ROWS = 2 * _ROWS  # the lanes' table, and a second one for the candidates of a search

_ROUNDING = 1e-6  # of a depth
_BESIDE_OPEN_FACE = 0.1  # where the next piece of a mesh may overlap, if their points differ
_MOST_HOPS, _MOST_ITERATIONS = 24, 16
_CONVERGED = 1e-5  # the error after a correction is about its square


@inline
def sample_mesh(lanes: Table, width: int, mesh: Locator, flow: Velocities, stage: int) -> None:
    """Find the velocities of the lanes that wait at ``stage``. Those in no cell stop."""
    _, _, values, later, blanked = flow
    waiting = ZERO
    for first in range(0, width, PACK):
        mask = is_waiting(from_lane(lanes, first), stage)
        from_lane(lanes, first)[_PENDING] = where(mask, 1, 0)
        waiting |= lane_bits(mask) << np.uint64(first)

    lost = _walk(lanes, width, waiting, mesh, blanked)
    while lost:
        lane = lowest_one(lost)
        lost &= lost - ONE
        if not _search(lanes, lane, mesh, blanked):
            lanes[at.FATE, lane] = at.OUT_OF_DOMAIN
            waiting &= ~(ONE << np.uint64(lane))

    in_new_cells = waiting & _stale(lanes, width, as_int(_FILLED))
    _load_flows(lanes, in_new_cells, mesh, values, later, blanked)
    for first in range(0, width, PACK):
        pack = from_lane(lanes, first)
        r, s, t = pack[at.FRACTION], pack[at.FRACTION + 1], pack[at.FRACTION + 2]
        for axis in range(3):
            pack[at.VELOCITY + axis] = _evaluated(pack, _FLOW + 8 * axis, r, s, t)[0]
            if len(later):
                pack[at.LATER + axis] = _evaluated(pack, _LATER_FLOW + 8 * axis, r, s, t)[0]


@subroutine
def measure_cells(lanes: Table) -> None:
    """Find the ``GRADIENTS`` of a pack's cells: those of r, s and t in the middle."""
    middle = where(lanes[at.HOST] < 0, 0.5, 0.5)  # a pack, and not a plain number
    _, _, xr, xs, xt = _evaluated(lanes, as_int(_SHAPE), middle, middle, middle)
    _, _, yr, ys, yt = _evaluated(lanes, as_int(_SHAPE + 8), middle, middle, middle)
    _, _, zr, zs, zt = _evaluated(lanes, as_int(_SHAPE + 16), middle, middle, middle)
    a, b, c = ys * zt - zs * yt, zs * xt - xs * zt, xs * yt - ys * xt
    # The tetrahedra that fill a cube are about half as high as it, and together count as one cell.
    scale = where(lanes[_SLANT + 1] > 0, 0.5, 1) / dot(xr, yr, zr, a, b, c)
    rows = (
        *(a, b, c),
        *(yt * zr - zt * yr, zt * xr - xt * zr, xt * yr - yt * xr),
        *(yr * zs - zr * ys, zr * xs - xr * zs, xr * ys - yr * xs),
    )
    for row in range(9):
        lanes[at.GRADIENTS + row] = scale * rows[row]


@inline
def _walk(lanes: Table, width: int, pending: Word, mesh: Locator, blanked: Array) -> Word:
    """Cross the faces that the probes are furthest beyond. Returns the lanes left to search."""
    lost, records = ZERO, raw(mesh.records)
    for _ in range(_MOST_HOPS):
        arrivals = ahead = pending & _stale(lanes, width, as_int(_SHAPED))
        while ahead:
            lane = lowest_one(ahead)
            ahead &= ahead - ONE
            cell = as_int(lanes[at.HOST, lane])
            if cell < 0:
                lost, lanes[_PENDING, lane] = lost | ONE << np.uint64(lane), 0
            for corner in range(8 * (cell >= 0)):
                prefetch(raw(mesh.points), 3 * records[RECORD * cell + corner] + 1)
        arrivals, pending = arrivals & ~lost, pending & ~lost
        while arrivals:
            _load_shape(lanes, lowest_one(arrivals), mesh, blanked)
            arrivals &= arrivals - ONE

        unsure = ZERO
        for first in range(0, width, PACK):
            if pending >> np.uint64(first) & np.uint64((1 << PACK) - 1):
                unsure |= _invert(from_lane(lanes, first)) << np.uint64(first)
        pending = ZERO
        while unsure:
            lane = lowest_one(unsure)
            unsure &= unsure - ONE
            cell, depth = as_int(lanes[at.HOST, lane]), lanes[_DEPTH, lane]
            face, open_depth = _nearest_faces(lanes, lane, records, RECORD * cell + NEIGHBOURS)
            beyond = records[RECORD * cell + NEIGHBOURS + face]
            if depth < -_ROUNDING and beyond >= 0:
                prefetch(records, RECORD * beyond)
                lanes[at.HOST, lane], lanes[_PENDING, lane] = beyond, 1
                pending |= ONE << np.uint64(lane)
            elif not (
                depth > _ROUNDING and open_depth > _BESIDE_OPEN_FACE and lanes[_MARGIN, lane] < 1
            ):
                lost |= ONE << np.uint64(lane)
        if not pending:
            break
    return lost | pending


@inline
def _stale(lanes: Table, width: int, row: int) -> Word:
    """The lanes whose ``row`` is not about their cell, or that have none."""
    bits = ZERO
    for first in range(0, width, PACK):
        pack = from_lane(lanes, first)
        is_stale = ~(pack[row] == pack[at.HOST] + 1) | (pack[at.HOST] < 0)
        bits |= lane_bits(is_stale) << np.uint64(first)
    return bits


@inline
def _nearest_faces(lanes: Table, lane: int, records: Pointer, neighbours: int) -> tuple[int, float]:
    """The face with the least depth, and the least depth under any that is open."""
    r, s, t = lanes[at.FRACTION, lane], lanes[at.FRACTION + 1, lane], lanes[at.FRACTION + 2, lane]
    slant_s, slant_t = lanes[_SLANT, lane], lanes[_SLANT + 1, lane]
    depths = r, s, t, 1 - r - slant_s * s - slant_t * t, 1 - s, 1 - t
    nearest, least, open_depth = 0, np.inf, np.inf
    for face in range(6):
        beyond = records[neighbours + face]
        depth = depths[face] if beyond != cells.NO_FACE else np.inf
        nearest, least = (face, depth) if depth < least else (nearest, least)
        open_depth = depth if beyond == cells.OPEN and depth < open_depth else open_depth
    return nearest, open_depth


@subroutine
def _load_shape(lanes: Table, lane: int, mesh: Locator, blanked: Array) -> None:
    points, records, cell = raw(mesh.points), raw(mesh.records), as_int(lanes[at.HOST, lane])
    first = RECORD * cell
    kind, margin = records[first + KIND] & 3, _ROUNDING
    for axis in range(3):
        _store(lanes, _SHAPE + 8 * axis, lane, terms_of(points, records, first, kind, 3, axis))
        low, high = span_of(points, records, first, axis)
        lanes[at.EDGE + axis, lane] = high - low
    for face in range(6):
        margin = _BESIDE_OPEN_FACE if records[first + NEIGHBOURS + face] == cells.OPEN else margin
    if records[first + KIND] & cells.CONTESTED or _is_blanked(records, first, blanked):
        margin = 1.0
    lanes[_SLANT, lane], lanes[_SLANT + 1, lane] = kind <= cells.WEDGE, kind == cells.TETRAHEDRON
    lanes[_MARGIN, lane], lanes[_SHAPED, lane] = margin, cell + 1


@inline
def _is_blanked(records: Pointer, first: int, blanked: Array) -> bool:
    return bool(len(blanked) and raw(blanked)[records[first + SOURCE]])


@inline
def _load_flows(
    lanes: Table, arrivals: Word, mesh: Locator, values: Array, later: Array, blanked: Array
) -> None:
    records, ahead = raw(mesh.records), ZERO if mesh.per_cell else arrivals
    while ahead:
        first = RECORD * as_int(lanes[at.HOST, lowest_one(ahead)])
        ahead &= ahead - ONE
        for corner in range(8):
            prefetch(raw(values), 3 * records[first + corner] + 1)
            if len(later):
                prefetch(raw(later), 3 * records[first + corner] + 1)
    while arrivals:
        lane = lowest_one(arrivals)
        arrivals &= arrivals - ONE
        first = RECORD * as_int(lanes[at.HOST, lane])
        kind, lanes[_FILLED, lane] = records[first + KIND] & 3, lanes[at.HOST, lane] + 1
        for level in range(2 if len(later) else 1):
            flow = raw(later) if level else raw(values)
            for axis in range(3):
                if mesh.per_cell:
                    value = flow[3 * records[first + SOURCE] + axis]
                    terms = value, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
                else:
                    terms = terms_of(flow, records, first, kind, 3, axis)
                _store(lanes, _FLOW + 24 * level + 8 * axis, lane, terms)
        if _is_blanked(records, first, blanked):
            lanes[_FLOW, lane] = np.nan


@inline
def _store(lanes: Table, row: int, lane: int, terms: tuple[float, ...]) -> None:
    lanes[row, lane], lanes[row + 1, lane], lanes[row + 2, lane], lanes[row + 3, lane] = terms[:4]
    row += 4
    lanes[row, lane], lanes[row + 1, lane], lanes[row + 2, lane], lanes[row + 3, lane] = terms[4:]


@inline
def _evaluated(lanes: Table, row: int, r: Pack, s: Pack, t: Pack) -> tuple[Pack, ...]:
    """A polynomial's value; that without its constant term; and its derivatives by r, s and t."""
    rs, rst = lanes[row + 3], lanes[row + 7]
    by_r = multiply_add(s, rs, lanes[row + 1])
    by_st = multiply_add(r, rst, lanes[row + 6])
    by_s = multiply_add(t, by_st, multiply_add(r, rs, lanes[row + 2]))
    by_t = multiply_add(s, by_st, multiply_add(r, lanes[row + 5], lanes[row + 4]))
    rise = multiply_add(t, by_t, multiply_add(r, by_r, s * lanes[row + 2]))
    by_r = multiply_add(t, multiply_add(s, rst, lanes[row + 5]), by_r)
    return lanes[row] + rise, rise, by_r, by_s, by_t


@subroutine
def _invert(lanes: Table) -> Word:
    """Newton's method from the middle of the cell, for the pending lanes of a pack.

    It finds their fractions and depths, and returns those that are not surely in their cells.
    """
    pending = going = lanes[_PENDING] > 0
    r = s = t = where(pending, 0.5, 0.5)  # a pack, and not a plain number
    for _ in range(_MOST_ITERATIONS):
        _, x, xr, xs, xt = _evaluated(lanes, as_int(_SHAPE), r, s, t)
        _, y, yr, ys, yt = _evaluated(lanes, as_int(_SHAPE + 8), r, s, t)
        _, z, zr, zs, zt = _evaluated(lanes, as_int(_SHAPE + 16), r, s, t)
        x = lanes[at.PROBE] - lanes[_SHAPE] - x
        y = lanes[at.PROBE + 1] - lanes[_SHAPE + 8] - y
        z = lanes[at.PROBE + 2] - lanes[_SHAPE + 16] - z
        a, b, c = ys * zt - zs * yt, zs * xt - xs * zt, xs * yt - ys * xt
        p, q, u = yr * z - zr * y, zr * x - xr * z, xr * y - yr * x
        volume = dot(xr, yr, zr, a, b, c)
        # At a pyramid's apex there is no volume, and nothing left to correct.
        scale = where(going & (abs(x) + abs(y) + abs(z) > 0), 1 / volume, 0)
        dr, ds = dot(x, y, z, a, b, c) * scale, dot(xt, yt, zt, p, q, u) * scale
        dt = dot(xs, ys, zs, p, q, u) * scale
        r, s, t = where(going, r + dr, r), where(going, s + ds, s), where(going, t - dt, t)
        going &= (abs(dr) + abs(ds) + abs(dt) > _CONVERGED) & (lanes[_SLANT + 1] == 0)
        if not lane_bits(going):
            break

    slanted = 1 - r - lanes[_SLANT] * s - lanes[_SLANT + 1] * t
    depth = min(min(min(r, s), min(t, 1 - s)), min(1 - t, slanted))
    depth = where(going | ~(slanted == slanted), -1, depth)
    lanes[_DEPTH], lanes[_PENDING] = depth, 0
    lanes[at.FRACTION] = where(pending, r, lanes[at.FRACTION])
    lanes[at.FRACTION + 1] = where(pending, s, lanes[at.FRACTION + 1])
    lanes[at.FRACTION + 2] = where(pending, t, lanes[at.FRACTION + 2])
    return lane_bits(pending & ~(depth > lanes[_MARGIN]))


@subroutine
def _search(lanes: Table, lane: int, mesh: Locator, blanked: Array) -> bool:
    """Give the lane the best cell whose box holds its probe. Returns whether there is one."""
    trial, records = from_lane(lanes, _ROWS * WIDTH), raw(mesh.records)
    leaves, count = len(mesh.nodes) // 12, len(mesh.records) // RECORD
    index = lanes[at.CELL, lane], lanes[at.CELL + 1, lane], lanes[at.CELL + 2, lane]
    for axis in range(3):
        trial[at.PROBE + axis] = lanes[at.PROBE + axis, lane]
    node, found, winner, best = 1, 0, at.NOWHERE, -np.inf
    while node or found:
        if node and found + LEAF <= PACK:
            holds = _holds(raw(mesh.nodes), node, index)
            first = LEAF * (node - leaves)
            for cell in range(first, min(first + LEAF, count) if holds and first >= 0 else first):
                if _holds(raw(mesh.boxes), cell, index):
                    trial[at.HOST, found], trial[_PENDING, found] = cell, 1
                    _load_shape(trial, found, mesh, blanked)
                    found += 1
            node = 2 * node if holds and first < 0 else next_node(node)
            continue
        _invert(trial)
        for slot in range(found):
            cell, depth = as_int(trial[at.HOST, slot]), trial[_DEPTH, slot]
            merit = depth - _is_blanked(records, RECORD * cell, blanked)
            if depth >= -TOLERANCE and (
                merit > best
                or (merit == best and _precedes(raw(mesh.points), records, cell, winner))
            ):
                winner, best = cell, merit
                for axis in range(3):
                    lanes[at.FRACTION + axis, lane] = trial[at.FRACTION + axis, slot]
        found = 0
    lanes[at.HOST, lane] = winner
    if winner >= 0:
        _load_shape(lanes, lane, mesh, blanked)
    return winner >= 0


@inline
def _holds(boxes: Pointer, box: int, index: tuple[float, ...]) -> bool:
    i, j, k = index
    holds = (boxes[6 * box] <= i) & (boxes[6 * box + 1] <= j) & (boxes[6 * box + 2] <= k)
    return bool(
        holds & (i <= boxes[6 * box + 3]) & (j <= boxes[6 * box + 4]) & (k <= boxes[6 * box + 5])
    )


@inline
def _precedes(points: Pointer, records: Pointer, one: int, other: int) -> bool:
    """An order of cells by their corners' places, which no numbering affects."""
    for n in range(24):
        a = points[3 * records[RECORD * one + n // 3] + n % 3]
        b = points[3 * records[RECORD * other + n // 3] + n % 3]
        if a != b:
            return bool(a < b)
    return False


@kernel
def interpolate_in_cells(places: Array, records: Array, values: Array, out: Array) -> None:
    """For each row of ``places``, a cell and its r, s and t, the point ``values`` in ``out``."""
    for row in range(len(places)):
        first = RECORD * as_int(places[row, 0])
        kind, r, s, t = records[first + KIND] & 3, places[row, 3], places[row, 4], places[row, 5]
        for n in range(out.shape[1]):
            c = terms_of(raw(values), raw(records), first, kind, out.shape[1], n)
            lower, rise = r * c[1] + s * (c[2] + r * c[3]), r * c[5] + s * (c[6] + r * c[7])
            out[row, n] = c[0] + (lower + t * (c[4] + rise))
