"""A plan in words."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import compress

from parablocks.comm.box import Index
from parablocks.comm.memory import format_size
from parablocks.io.streaming.plan import Plan, Rival
from parablocks.io.streaming.planner import NO_ROOM, split_name

_REASONS = {
    NO_ROOM: "it does not fit the budget",
    1: "rule 1, the fewest reads",
    2: "rule 2, leave the rods whole",
    3: "rule 3, split as few axes as will fit",
    4: "rule 4, cut no dependency, or else where the messages are smallest",
    5: "rule 5, the ranks would have to take turns",
    6: "rule 6, its rods would be too short",
}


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
    split = f"along {split_name(plan.split)} into {jobs} jobs of {_sizes(plan.job_shape)}"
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


def _rivals(choices: Sequence[Rival]) -> str:
    return "".join(f"\n{'':14}  not along {rival}: {_REASONS[rule]}" for rival, rule in choices)


def _sizes(shape: Index) -> str:
    return " x ".join(map(str, shape[::-1]))
