"""All ranks must run the same filter with the same properties. This says where they do not."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, NoReturn, TypeVar

from parablocks.bridge.pipeline.parameters import Declaration, HasDeclarations
from parablocks.comm import Group, InputError

T = TypeVar("T")

_LONGEST_VALUE = 120  # characters that a message shows


class Settings(NamedTuple):
    """A filter's name, and the value of each of its properties in words."""

    filter_name: str
    values: dict[str, str]

    @classmethod
    def of(cls, filter_: HasDeclarations) -> Settings:
        values = {each.name: each.in_words(filter_) for each in filter_.declared(Declaration)}
        return cls(type(filter_).__name__, values)


def refuse_disagreement(
    group: Group, running: Settings | None, up_to_date: Sequence[Settings] = ()
) -> NoReturn:
    """Raise an error that says how the ranks differ. Collective.

    A rank gives the filter that it is ``running``, or else those that it finds ``up_to_date``.
    """
    first = group.allreduce(None if running is None else (group.rank, running), _first_given)
    assert first is not None
    first_rank, expected = first
    complaint = _complaint(first_rank, expected, group.rank, running, up_to_date)
    raise InputError(group.allreduce(complaint, _first_given))


def _first_given(lower: T, higher: T) -> T:
    return lower or higher


def _complaint(
    first_rank: int,
    expected: Settings,
    rank: int,
    running: Settings | None,
    up_to_date: Sequence[Settings],
) -> str:
    """How ``rank`` differs from the first rank that runs a filter; empty if it does not."""
    candidates = up_to_date if running is None else [running]
    same_filter = [each for each in candidates if each.filter_name == expected.filter_name]
    if same_filter and expected not in same_filter:
        return _differences({first_rank: expected, rank: same_filter[-1]})
    if running is None:
        return (
            f"Rank {first_rank} must run {expected.filter_name} again, but on rank {rank} "
            "nothing has changed. Change the input on every rank, or call Modified() on each."
        )
    if not same_filter:
        return (
            f"Rank {first_rank} runs {expected.filter_name} while rank {rank} runs "
            f"{running.filter_name}. Change and update the same filters in the same order on "
            "every rank."
        )
    return ""


def _differences(by_rank: dict[int, Settings]) -> str:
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
