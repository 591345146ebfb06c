"""A plan in words."""

from __future__ import annotations

import math
from collections.abc import Sequence

from parablocks.comm.box import Index
from parablocks.comm.memory import format_size
from parablocks.io.streaming.plan import Choice, Plan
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


def explain(plan: Plan) -> str:
    """The shape and the split, the rule that chose each, and what the plan expects to cost."""
    source, jobs = plan.source, math.prod(plan.split)
    order = ", ".join("zyx"[axis] for axis in source.order)
    needs = zip("zyx", plan.demand.dependencies, strict=True)
    travel = f"{'+-'[plan.directions[plan.axis] < 0]}{'zyx'[plan.axis]}"
    ranks = f"{plan.ranks} rank{'s' * (plan.ranks > 1)}"
    split = f"along {split_name(plan.split)} into {jobs} jobs of {_sizes(plan.job_shape)}"
    lines = {
        "Source": f"{_sizes(source.shape)}, {format_size(source.size)}, stored in the order {order}"
        + ", in chunks" * bool(source.chunk_cuts),
        "Copy": "first decoded into a scratch file: its own layout does not allow this plan"
        * plan.is_copied,
        "Dependencies": " ".join(f"{'+-'[d < 0]}{letter}" for letter, d in needs if d) or "none",
        "Cache block": f"{_sizes(plan.block_shape)}; {plan.steps:,} of them along {travel}"
        + _rivals(plan.shape_choices),
        "Split": (split if jobs > 1 else "none")
        + f"; the other {plan.ranks - jobs} of {ranks} wait" * (jobs < plan.ranks)
        + _rivals(plan.split_choices),
        "Reads": f"{plan.reads:,} of {format_size(source.size / plan.reads)} on average; "
        f"{float(f'{source.cost.seconds(plan.reads, source.size):.2g}'):g} s by the rod model",
        "Messages": f"{plan.messages:,} between jobs",
        "Memory": f"{format_size(plan.memory)} of a budget of {format_size(plan.budget)} for each "
        f"of {ranks}",
    }
    return "\n".join(f"{name:14}{text}" for name, text in lines.items() if text)


def _rivals(choices: Sequence[Choice]) -> str:
    return "".join(f"\n{'':14}  not along {rival}: {_REASONS[rule]}" for rival, rule in choices)


def _sizes(shape: Index) -> str:
    return " x ".join(map(str, shape[::-1]))
