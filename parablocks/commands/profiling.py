"""``--profile`` and ``parablocks profile``. This module imports no VTK."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from parablocks.analysis import performance
from parablocks.comm import Group, InputError
from parablocks.comm.faults import blaming
from parablocks.perf import Profile
from parablocks.render import charts

PROFILE = "profile.json"


def prepare(folder: Path) -> None:
    with blaming(folder, "made"):
        folder.mkdir(parents=True, exist_ok=True)


def save(group: Group, folder: Path, profile: Profile, bounds: Sequence[float]) -> list[str]:
    """The profile with its trace, and the two pictures. Rank 0 gets the table. Collective."""
    performance.save_profile(group, folder / PROFILE, profile, bounds)
    if not (ranks := group.gather((profile, bounds))):
        return []
    profiles = [profile for profile, _ in ranks]
    _draw(folder, profiles, [bounds for _, bounds in ranks])
    return [performance.by_rank(profiles), f"{folder}: {PROFILE}, ranks.png and domain.png"]


def show(paths: Sequence[Path], folder: Path | None) -> str:
    """One profile by rank, or two compared; with their pictures, if there is a ``folder``."""
    if len(paths) > 2:
        raise InputError(f"Two profiles can be compared, not {len(paths)}.")
    first, *others = (performance.load_profile(p / PROFILE if p.is_dir() else p) for p in paths)
    if folder:
        prepare(folder)
    if not others:
        if folder:
            _draw(folder, *first)
        return performance.by_rank(first.profiles)
    runs = first.profiles, others[0].profiles
    if folder:
        _save(charts.comparison_bars(*runs, list(map(str, paths))), folder / "comparison.png")
    return performance.comparison(*runs)


def _draw(folder: Path, profiles: list[Profile], bounds: Sequence[Sequence[float]]) -> None:
    _save(charts.rank_bars(profiles), folder / "ranks.png")
    _save(charts.domain_by_time(profiles, bounds), folder / "domain.png")


def _save(figure: Any, path: Path) -> None:
    with blaming(path, "written"):
        figure.savefig(path)
