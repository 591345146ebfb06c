"""Where lines start. Each rank makes or keeps a share, and no id depends on the sharing."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from parablocks.analysis.tracing.flows import Flow
from parablocks.base.types import Flags, Floats, Indices
from parablocks.comm import Group, InputError
from parablocks.comm.memory import require_memory
from parablocks.comm.query import Query
from parablocks.datamodel.grid import Grid

SeedRegion = Grid | ArrayLike

# A particle, its copy on the way to its block, and the seed itself.
BYTES_PER_PARTICLE = 700


@dataclass(frozen=True)
class Seeds:
    """This rank's seeds.

    Attributes:
        points: Their positions, of shape (n, 3).
        ids: For each, a number that no other seed on any rank has.
        are_in_order: Whether most lie next to the one before, so that sorting would gain nothing.
    """

    points: Floats
    ids: Indices
    are_in_order: bool = False

    def placed_in(self, flow: Flow) -> Seeds:
        """On a sphere, the same seeds with their longitudes counted as those of ``flow`` are.

        If it has a single level, such as an ocean's at a depth of 0.494 m, they are put on that.
        """
        system, (lowest, highest) = flow.metric.system, flow.bounds[:, 2]
        points = system.within(self.points, flow.bounds)
        if system.is_geographic and lowest == highest:
            points = np.column_stack([points[:, :2], np.full(len(points), lowest)])
        return Seeds(points, self.ids)


def random_seeds(group: Group, count: int, region: SeedRegion, random_seed: int = 0) -> Seeds:
    """Make this rank's share of seeds that are spread at random. Collective.

    Args:
        group: The ranks.
        count: The number of seeds on all ranks.
        region: A grid, or two corners of a box.
        random_seed: Another number gives other seeds.
    """
    ids = share_of(group, count)
    fractions = _random_fractions(random_seed, group.share(count).start, len(ids))
    return Seeds(_within(region, fractions), ids)


def grid_seeds(group: Group, counts: tuple[int, ...], region: SeedRegion) -> Seeds:
    """Make this rank's share of seeds in the middles of equal parts of a region. Collective.

    Args:
        group, region: As for ``random_seeds``.
        counts: The parts along x, y and z. An axis on which the region is flat gets one.
    """
    flat = region.flat if isinstance(region, Grid) else np.equal(*corners_of(region))
    nx, ny, nz = (1 if is_flat else int(n) for n, is_flat in zip(counts, flat, strict=True))
    ids = share_of(group, nx * ny * nz if min(counts) > 0 else min(counts))
    places = np.stack([ids % nx, ids // nx % ny, ids // (nx * ny)], axis=1)
    return Seeds(_within(region, (places + 0.5) / (nx, ny, nz)), ids)


def line_seeds(group: Group, count: int, region: SeedRegion) -> Seeds:
    """Make this rank's share of seeds from one corner of a region to the opposite one. Collective.

    Args:
        group, count, region: As for ``random_seeds``. Both corners get a seed.
    """
    ids = share_of(group, count)
    fractions = ids / (count - 1) if count > 1 else ids + 0.5
    return Seeds(_within(region, np.outer(fractions, np.ones(3))), ids)


def sphere_seeds(
    group: Group, count: int, centre: ArrayLike, radii: ArrayLike, random_seed: int = 0
) -> Seeds:
    """Make this rank's share of seeds that fill a sphere evenly, at random. Collective.

    Args:
        group, count, random_seed: As for ``random_seeds``.
        centre: The middle of the sphere.
        radii: One radius, or one for each of x, y and z. With one of them 0, it is a disc.
    """
    ids = share_of(group, count)
    middle, reach = np.array(centre, float), np.broadcast_to(np.array(radii, float), 3)
    if not np.isfinite([middle, reach]).all():
        found = f"{middle.tolist()} and {reach.max():g}"
        raise InputError(f"A sphere of seeds needs a finite centre and radius, not {found}.")
    # Each seed draws places in the cube until one lies in the sphere. That needs no sine or root,
    # whose last bit may depend on a number's place in its array.
    offsets, missing, attempt = np.zeros((len(ids), 3)), np.ones(len(ids), bool), 0
    while missing.any():
        first = attempt * count + group.share(count).start
        drawn = (2 * _random_fractions(random_seed, first, len(ids)) - 1) * (reach != 0)
        is_found = missing & ((drawn * drawn).sum(axis=1) <= 1)
        offsets[is_found] = drawn[is_found]
        missing &= ~is_found
        attempt += 1
    return Seeds(middle + offsets * reach, ids)


def given_seeds(group: Group, points: ArrayLike, ids: ArrayLike | None = None) -> Seeds:
    """Make seeds of given positions. One that several ranks hold is taken once. Collective.

    Args:
        group: The ranks.
        points: Of shape (n, 3). They may be all on one rank, on each alike, or in pieces.
        ids: By default the seeds are numbered in the order of the ranks.
    """
    places = np.array(points, float, order="C") + 0.0
    if places.size and places.shape[1:] != (3,):
        raise InputError(f"Seeds must be an array of shape (n, 3), not {places.shape}.")
    places = places.reshape(-1, 3)
    numbers = None if ids is None else np.array(ids, np.int64).reshape(len(places))
    keys = _rounded(group, places) if numbers is None else numbers[:, None]

    digest = hashlib.sha1(keys.tobytes(), usedforsecurity=False).digest()
    if group.same(digest):
        share = group.share(len(places))
        mine = np.arange(share.start, share.stop)
        return Seeds(places[mine], mine if numbers is None else numbers[mine])
    mine = np.flatnonzero(_held_by_no_lower_rank(group, keys))
    first, _ = group.offset(len(mine))
    return Seeds(places[mine], first + np.arange(len(mine)) if numbers is None else numbers[mine])


def _rounded(group: Group, places: Floats) -> Indices:
    """The places without the last digits, in which two ranks' copies of a seam may differ."""
    size = group.allreduce(float(np.abs(places[np.isfinite(places)]).max(initial=1e-290)), max)
    return np.asarray(np.rint(places / 2.0 ** (np.frexp(size)[1] - 44)) + 0.0).view(np.int64)


def _held_by_no_lower_rank(group: Group, keys: Indices) -> Flags:
    """Equal ``keys`` meet at one rank, chosen by their hash, which names the first holder."""
    query = Query(group, (keys % 1_000_003).sum(axis=1) % group.size, keys)
    [rows], holders = query.columns, query.senders()
    _, first, same = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    return query.answer(holders == holders[first][same.ravel()])


def share_of(group: Group, count: int) -> Indices:
    """This rank's ids among ``count`` seeds. Collective."""
    if count < 1:
        raise InputError(f"The number of seeds must be at least 1, not {count}.")
    share = group.share(count)
    size = (share.stop - share.start) * BYTES_PER_PARTICLE
    require_memory(group, size, f"Starting {count:,} seeds", "Use fewer seeds, or more nodes.")
    return np.arange(share.start, share.stop, dtype=np.int64)


def corners_of(region: ArrayLike) -> Floats:
    corners = np.array(region, float)
    if corners.shape != (2, 3) or not np.isfinite(corners).all():
        raise InputError(f"A seed region needs two finite corners, not {corners.tolist()}.")
    return corners


def _random_fractions(random_seed: int, first: int, count: int) -> Floats:
    """``count`` rows from the ``first`` of an endless table of three numbers from 0 to 1."""
    generator = np.random.PCG64(random_seed)
    generator.advance(3 * first)
    return np.asarray((generator.random_raw((count, 3)) >> np.uint64(11)) / 2**53)


def _within(region: SeedRegion, fractions: Floats) -> Floats:
    if isinstance(region, Grid):
        return region.at(fractions)
    first, second = corners_of(region)
    return np.asarray(first + fractions * (second - first))
