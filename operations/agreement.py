"""All ranks must run the same filter with the same properties. This says where they do not."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, NoReturn

from parablocks.comm import Group, InputError
from parablocks.operations.parameters import Declaration, HasDeclarations

_LONGEST_VALUE = 120  # characters that a message shows


class FilterSettings(NamedTuple):
    """A filter's name, and the value of each of its properties in words."""

    filter_name: str
    values: dict[str, str]

    @classmethod
    def of(cls, filter_: HasDeclarations) -> FilterSettings:
        values = {each.name: each.in_words(filter_) for each in filter_.declared(Declaration)}
        return cls(type(filter_).__name__, values)


def refuse_disagreement(
    group: Group, running: FilterSettings | None, up_to_date: Sequence[FilterSettings] = ()
) -> NoReturn:
    """Raise an error that says how the ranks differ. Collective.

    A rank gives the filter that it is ``running``, or else those that it finds ``up_to_date``.
    """
    # Each rank compares itself with the first that runs a filter. The first complaint is raised.
    first = group.allreduce((group.rank, running) if running else None, lambda a, b: a or b)
    assert first is not None
    first_rank, expected = first
    candidates = [running] if running else up_to_date
    same_filter = [each for each in candidates if each.filter_name == expected.filter_name]
    complaint = ""
    if same_filter and expected not in same_filter:
        complaint = _differences({first_rank: expected, group.rank: same_filter[-1]})
    elif running is None:
        complaint = (
            f"Rank {first_rank} must run {expected.filter_name} again, but on rank {group.rank} "
            "nothing has changed. Change the input on every rank, or call Modified() on each."
        )
    elif not same_filter:
        complaint = (
            f"Rank {first_rank} runs {expected.filter_name} while rank {group.rank} runs "
            f"{running.filter_name}. Change and update the same filters in the same order on "
            "every rank."
        )
    raise InputError(group.allreduce(complaint, lambda a, b: a or b))


def _differences(by_rank: dict[int, FilterSettings]) -> str:
    (lower_rank, lower), (higher_rank, higher) = sorted(by_rank.items())
    sentences = [
        f"{name} is {_shortened(value)} on rank {lower_rank} and "
        f"{_shortened(higher.values.get(name, 'missing'))} on rank {higher_rank}."
        for name, value in lower.values.items()
        if value != higher.values.get(name)
    ]
    return (
        f"{' '.join(sentences)} Give every rank the same value. If it comes from the data, take "
        "it from all pieces, as with comm.allreduce, and not from the rank's own."
    )


def _shortened(value: str) -> str:
    if len(value) <= _LONGEST_VALUE:
        return value
    return f"{value[: _LONGEST_VALUE // 2]} … {value[-_LONGEST_VALUE // 2 :]}"
