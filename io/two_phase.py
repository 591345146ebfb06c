"""Reading in two phases: long contiguous reads, then an exchange in memory.

After the Block I/O Layer of Peterka et al., "Scalable Parallel Building Blocks", 2011. However
the requests overlap, no value is read twice. Each tile has a home rank that collects the requests
for it and assigns its readers, so no rank learns of all requests.
"""

from __future__ import annotations

import zlib
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from parablocks import perf
from parablocks.base.node import node_share
from parablocks.base.types import Array
from parablocks.comm import Box, Group
from parablocks.comm.box import Index
from parablocks.comm.memory import has_budget
from parablocks.comm.query import send_items
from parablocks.io import tiles
from parablocks.io.stored import OpenFiles, Ranges, Stored
from parablocks.io.tiles import FileDomain, Subrequest

# A rank holds about three tiles at a time: one being read, one leaving and one arriving.
_TILES_PER_SHARE = 32
_TILE_BYTES = 2**20, 2**25

_LEAST_TO_PREFETCH = 2**26  # bytes for each rank
_DOMAINS_AHEAD = 8

Message = list[tuple[int, Box, Array]]  # a request's number, a part of it, and the values there


class _ReadLattice(NamedTuple):
    """Every ``steps``-th value of an array. Requests share reads if their lattices are equal."""

    key: str
    steps: Index
    phases: Index

    def within(self, box: Box) -> Ranges:
        axes = zip(box.start, box.stop, self.steps, self.phases, strict=True)
        return tuple(range(a + (phase - a) % step, b, step) for a, b, step, phase in axes)


@dataclass(frozen=True)
class ReadRequest:
    """The values of ``stored`` at ``where`` are to go into ``out``, a view of that shape."""

    stored: Stored
    where: Ranges
    out: Array

    @cached_property
    def lattice(self) -> _ReadLattice:
        steps, phases = zip(*((r.step, r.start % r.step) for r in self.where), strict=True)
        return _ReadLattice(self.stored.key, steps, phases)

    @cached_property
    def box(self) -> Box:
        return Box(tuple(r.start for r in self.where), tuple(r[-1] + 1 for r in self.where))

    def view(self, box: Box) -> Array:
        """The part of ``out`` for what lies in ``box``."""
        places = zip(self.lattice.within(box), self.where, strict=True)
        starts = (((part.start - r.start) // r.step, len(part)) for part, r in places)
        return self.out[tuple(slice(start, start + count) for start, count in starts)]


@perf.phase("read")
def read_together(group: Group, requests: Sequence[ReadRequest]) -> None:
    """Fill every rank's ``requests``. Collective."""
    requests = [request for request in requests if request.out.size]
    share = group.allreduce(sum(request.out.nbytes for request in requests)) // group.size
    tile_bytes = int(np.clip(share // _TILES_PER_SHARE, *_TILE_BYTES))
    mine = _assigned_domains(group, requests, tile_bytes)
    is_worth_a_thread = share >= _LEAST_TO_PREFETCH and not has_budget()
    domains = _prefetched(group, requests, mine) if is_worth_a_thread else iter(mine)

    def messages(files: OpenFiles) -> Iterator[dict[int, Message]]:
        for done, domain in enumerate(domains):
            perf.progress.report(done / len(mine), "Reading")
            yield from _read_domain(files, requests, domain, tile_bytes)

    def place(message: Message) -> None:
        for number, box, values in message:
            requests[number].view(box)[...] = values

    with OpenFiles(group.has_mpi) as files:
        group.stream(messages(files), place, tile_bytes)


def _assigned_domains(
    group: Group, requests: Sequence[ReadRequest], tile_bytes: int
) -> list[FileDomain]:
    """The file domains that this rank reads, in storage order. Collective."""
    outgoing = []
    for number, request in enumerate(requests):
        stored, lattice = request.stored, request.lattice
        size, first_home = stored.dtype.itemsize, zlib.crc32(ascii(lattice).encode())
        shape = tiles.tile_shape(stored.shape, stored.grain, lattice.steps, tile_bytes // size)
        for tile, box in tiles.cut_by_tiles(request.box, shape, stored.shape):
            if all(lattice.within(box)):
                entry = (lattice, tile, stored.grain, size), Subrequest(group.rank, number, box)
                outgoing.append(((first_home + tile) % group.size, entry))

    by_tile, orders = defaultdict(list), []
    for subject, subrequest in send_items(group, outgoing):
        by_tile[subject].append(subrequest)
    for (lattice, tile, grain, size), subrequests in by_tile.items():
        turn = tile + zlib.crc32(ascii(lattice).encode())
        for domain in tiles.file_domains(subrequests, grain, size, turn):
            orders.append((domain.reader, ((lattice, tile, domain.box), domain)))
    return [domain for _, domain in sorted(send_items(group, orders), key=lambda order: order[0])]


def _prefetched(
    group: Group, requests: Sequence[ReadRequest], domains: list[FileDomain]
) -> Iterator[FileDomain]:
    """Yield the ``domains``, while a thread keeps the disk busy with those that follow."""
    shares_page_cache = node_share().ranks >= group.size

    def prefetch(domain: FileDomain) -> None:
        own = next(sub for sub in domain.subrequests if sub.rank == domain.reader)
        request = requests[own.number]
        where = request.lattice.within(domain.slab if shares_page_cache else domain.box)
        if all(where):
            request.stored.prefetch(where)

    with ThreadPoolExecutor(1, thread_name_prefix="parablocks") as thread:
        loading = deque(thread.submit(prefetch, domain) for domain in domains[:_DOMAINS_AHEAD])
        for number, domain in enumerate(domains):
            # Waiting for the next one too gives the other readers time for their slabs of this one.
            loading.popleft().result()
            if loading:
                loading[0].result()
            if number + _DOMAINS_AHEAD < len(domains):
                loading.append(thread.submit(prefetch, domains[number + _DOMAINS_AHEAD]))
            yield domain


def _read_domain(
    files: OpenFiles, requests: Sequence[ReadRequest], domain: FileDomain, tile_bytes: int
) -> Iterator[dict[int, Message]]:
    """Read a file domain, and yield what each rank wants of it; a stream in several goes."""
    own = [sub for sub in domain.subrequests if sub.rank == domain.reader]
    largest = max(own, key=lambda w: (w.box.size, requests[w.number].out.flags.c_contiguous))
    request = requests[largest.number]
    stored, lattice = request.stored, request.lattice
    boxes = [domain.box]
    if stored.is_stream:
        ones = (1,) * len(stored.shape)
        values = tile_bytes // stored.dtype.itemsize
        shape = tiles.tile_shape(stored.shape, ones, lattice.steps, values)
        boxes = [box for _, box in tiles.cut_by_tiles(domain.box, shape, stored.shape)]

    for box in (box for box in boxes if all(lattice.within(box))):
        where = lattice.within(box)
        in_place = largest.box & box == box and request.out.dtype == stored.dtype
        out = request.view(box) if in_place else np.empty(tuple(map(len, where)), stored.dtype)
        stored.read(files, where, out)
        held, messages = ReadRequest(stored, where, out), defaultdict(list)
        for sub in domain.subrequests:
            part = sub.box & box
            if not (in_place and sub is largest) and all(lattice.within(part)):
                messages[sub.rank].append((sub.number, part, held.view(part)))
        yield messages
    stored.finish(files)
