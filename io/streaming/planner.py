"""Choosing a plan, and explaining the choice.

The rules are those of Yan and Rhodes, "I/O Friendly Data Parallelization for Spatial Computation".
All of it is arithmetic: nothing is read or sent, and every rank comes to the same plan.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, compress
from typing import NamedTuple

from parablocks.comm import InputError, TooLargeError
from parablocks.comm.box import Index
from parablocks.comm.decomposition import factorisations
from parablocks.comm.memory import format_size, size_to_ask_for
from parablocks.io.streaming.plan import Demand, Plan, Source

_NO_ROOM = 0
_REASONS = {
    _NO_ROOM: "it does not fit the budget",
    1: "rule 1, the fewest reads",
    2: "rule 2, leave the rods whole",
    3: "rule 3, split as few axes as will fit",
    4: "rule 4, cut no dependency, or else where the messages are smallest",
    5: "rule 5, the ranks would have to take turns",
    6: "rule 6, its rods would be too short",
}


class _Flaws(NamedTuple):
    """The flaws of a split. The first field in which two splits differ decides between them."""

    serialises: bool
    has_short_rods: bool
    axes: int
    message_values: int  # 0 if it cuts no dependency
    cuts_rods: bool
    reads: int


_RULES = 5, 6, 3, 4, 2, 1  # the paper's number for each flaw


def make_plan(
    source: Source, demand: Demand, budget: int, ranks: int = 1, *, axis: int | None = None
) -> Plan:
    """Choose how to go through a volume within a memory budget.

    Args:
        source: How the volume is stored, as ``feed.source`` gives it.
        demand: What the computation asks of its blocks.
        budget: The most bytes of memory that a rank may take.
        ranks: The number of ranks.
        axis: The axis along which the cache blocks must follow each other; by default any.

    Returns:
        The best plan. If none fits, the error names the smallest budget that would do.
    """
    if ranks < 1 or axis not in (None, 0, 1, 2):
        raise InputError(f"A plan needs 1 rank or more and the axis 0, 1 or 2, not {ranks, axis}.")
    least = []
    for candidates in _by_preference(source, demand, budget, ranks, axis):
        least += _budgets(source, candidates)
        if least and min(least) <= budget:
            return _best(candidates)
    if not least:
        raise InputError(f"No cache blocks can follow each other along axis {axis}.")
    raise too_small(budget, min(least))


def smallest_budget(source: Source, demand: Demand, ranks: int = 1) -> int:
    """The least budget for which there is a plan."""
    candidates = chain.from_iterable(_by_preference(source, demand, 0, ranks, None))
    return min(_budgets(source, candidates), default=2**63)


def too_small(budget: int, needed: int) -> TooLargeError:
    return TooLargeError(
        f"A budget of {format_size(budget)} for each rank is too small to work in. The smallest "
        f"that would do is {size_to_ask_for(needed)}."
    )


def explain(plan: Plan, notes: Mapping[str, str] | None = None) -> str:
    """Describe a plan's shape and split, the rule that chose each, and the expected cost.

    Args:
        plan: From ``make_plan``.
        notes: More lines, by their headings.

    Returns:
        A text of about ten lines.
    """
    source, jobs = plan.source, math.prod(plan.split)
    ranks = f"{plan.ranks} ranks" if plan.ranks > 1 else "1 rank"
    order = "stored in the order " + ", ".join("zyx"[axis] for axis in source.order)
    if source.chunk_cuts:
        order += ", in chunks"
    copy = "first decoded into a scratch file: its own layout does not allow this plan"
    ways = [f"{'-' if plan.directions[axis] < 0 else '+'}{'zyx'[axis]}" for axis in range(3)]
    split = f"along {_split_name(plan.split)} into {jobs} jobs of {_sizes(plan.job_shape)}"
    idle = f"; the other {plan.ranks - jobs} of {ranks} wait" if jobs < plan.ranks else ""
    lines = {
        "Source": f"{_sizes(source.shape)}, {format_size(source.size)}, {order}",
        "Copy": copy if plan.is_copied else "",
        "Dependencies": " ".join(compress(ways, plan.demand.dependencies)) or "none",
        "Cache block": f"{_sizes(plan.block_shape)}; {plan.steps:,} of them along {ways[plan.axis]}"
        + _rivals(plan.shape_choices),
        "Split": (split if jobs > 1 else "none") + idle + _rivals(plan.split_choices),
        "Reads": f"{plan.reads:,} of {format_size(source.size / plan.reads)} on average; "
        f"{float(f'{source.cost.seconds(plan.reads, source.size):.2g}'):g} s by the rod model",
        "Messages": f"{plan.messages:,} between jobs",
        "Memory": f"{format_size(plan.memory)} of a budget of {format_size(plan.budget)} for each "
        f"of {ranks}",
        **(notes or {}),
    }
    return "\n".join(f"{name:14}{text}" for name, text in lines.items() if text)


def _rivals(choices: Sequence[tuple[str, int]]) -> str:
    return "".join(f"\n{'':14}  not along {rival}: {_REASONS[rule]}" for rival, rule in choices)


def _sizes(shape: Index) -> str:
    return " x ".join(map(str, shape[::-1]))


def _split_name(split: Index) -> str:
    return " and ".join(letter for letter, n in zip("zyx", split, strict=True) if n > 1)


def _by_preference(
    source: Source, demand: Demand, budget: int, ranks: int, axis: int | None
) -> Iterator[list[Plan]]:
    """Lists of candidates, with ever more ranks left idle. The first list that fits is taken.

    Fewer ranks have larger jobs but no messages, so a few counts stand for all.
    """
    busy = min(ranks, math.prod(source.shape))
    while busy:
        found = list(_candidates(source, demand, budget, ranks, busy, axis))
        yield from found
        is_usable = any(not _serialises(plan) for candidates in found for plan in candidates)
        busy = busy // 2 if is_usable else busy - 1


def _candidates(
    source: Source, demand: Demand, budget: int, ranks: int, busy: int, axis: int | None
) -> Iterator[list[Plan]]:
    """Every shape with every split into ``busy`` jobs: on the source itself, and then on a copy."""
    for is_copied in (False, True) if source.chunk_cuts or source.forward_only else (False,):
        read = source.copied() if is_copied else source
        axes = read.long_axes if axis is None else (axis,)
        if read.forward_only:
            slowest = read.long_axes[0]
            axes = tuple(a for a in axes if a == slowest and busy == 1)
            if demand.dependencies[slowest] < 0:  # then it can only be read in one step
                read = replace(read, chunk_cuts=tuple((0, size) for size in read.shape))
        yield [
            Plan(read, demand, budget, ranks, along, split, 1, demand.fixed_bytes, is_copied)
            for along in axes
            for split in sorted(factorisations(busy, (0, 0, 0)), reverse=True)
            if all(jobs < len(read.seams(a)) for a, jobs in enumerate(split))
        ]


def _most_steps(plan: Plan) -> int:
    return -(-(len(plan.source.seams(plan.axis)) - 1) // plan.split[plan.axis])


def _leanest(plan: Plan) -> Plan:
    """A single step has no block to read ahead, so it may take less than the most steps do."""
    return min(plan, replace(plan, steps=_most_steps(plan)), key=lambda each: each.memory)


def _budgets(source: Source, candidates: Iterable[Plan]) -> list[int]:
    """The least budget of each. Copying takes the buffers for decoding, and room for the result."""
    return [
        max(_leanest(plan).memory, 3 * source.buffer_bytes // 2 if plan.is_copied else 0)
        for plan in candidates
        if not _serialises(plan)
    ]


def _fitted(plan: Plan) -> Plan | None:
    """The plan with the fewest steps that fit. Half of what is spare may go to the workspace."""
    if (spare := plan.budget - _leanest(plan).memory) < 0:
        return None
    plan = replace(plan, workspace=plan.workspace + min(plan.demand.wanted_bytes, spare // 2))
    if plan.memory <= plan.budget:
        return plan
    steps = range(2, _most_steps(plan) + 1)
    first = bisect_left(steps, True, key=lambda n: replace(plan, steps=n).memory <= plan.budget)
    return replace(plan, steps=steps[first])


def _best(candidates: Sequence[Plan]) -> Plan:
    """The cache block's shape by rule 1, from the best split of each shape."""
    axes = dict.fromkeys(plan.axis for plan in candidates)
    shapes = {axis: _best_split([p for p in candidates if p.axis == axis]) for axis in axes}
    best = min(filter(None, shapes.values()), key=lambda plan: plan.block_reads)
    choices = (("zyx"[a], 1 if p else _NO_ROOM) for a, p in shapes.items() if p is not best)
    return replace(best, shape_choices=tuple(choices))


def _best_split(candidates: Sequence[Plan]) -> Plan | None:
    fitted = {plan.split: _fitted(plan) for plan in candidates}
    flaws = {split: _flaws(plan) for split, plan in fitted.items() if plan}
    order = sorted(flaws, key=flaws.__getitem__)
    if not (order and (best := fitted[order[0]])) or _serialises(best):
        return None
    rivals = [*order[1:], *(split for split in fitted if split not in flaws)]
    several = [split for split in rivals if split.count(1) < 2]  # of which the best stands for all
    choices: dict[str, int] = {}
    for rival in (split for split in rivals if split not in several[1:]):
        differences = zip(_RULES, flaws[best.split], flaws.get(rival, ()), strict=False)
        otherwise = 1 if rival in flaws else _NO_ROOM
        rule = next((n for n, own, other in differences if own != other), otherwise)
        choices[_split_name(rival)] = 5 if _serialises(replace(best, split=rival)) else rule
    choices.pop(_split_name(best.split), None)
    return replace(best, split_choices=tuple(choices.items()))


def _serialises(plan: Plan) -> bool:
    return bool(plan.split[plan.axis] > 1 and plan.demand.dependencies[plan.axis])


def _flaws(plan: Plan) -> _Flaws:
    source, shape = plan.source, plan.job_shape
    cut = [axis for axis, jobs in enumerate(plan.split) if jobs > 1]
    crossed = [axis for axis in cut if plan.demand.dependencies[axis]]
    rod_axis = source.long_axes[-1]
    rod_bytes = shape[rod_axis] * source.value_bytes // source.arrays
    # Many reads can be worth it to do without messages, but not merely to have smaller ones.
    short_bytes = source.cost.break_even_bytes if crossed else source.cost.short_bytes
    # The faces of a whole volume's cuts, so that jobs of different thickness compare fairly.
    faces = sum(math.prod(source.shape) // source.shape[a] for a in crossed)
    return _Flaws(
        serialises=_serialises(plan),
        has_short_rods=rod_axis in cut and rod_bytes < short_bytes,
        axes=len(cut),
        message_values=faces,
        cuts_rods=rod_axis in cut,
        reads=plan.reads,
    )
