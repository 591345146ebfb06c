"""``--profile`` and ``parablocks profile``. This module imports no VTK."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from parablocks.analysis import performance
from parablocks.comm import Group, InputError
from parablocks.io.replacing import PendingFiles, replacing
from parablocks.io.targets import InputFiles, require_writable
from parablocks.perf import Profile
from parablocks.render import charts

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PROFILE = "profile.json"
_RANKS, _DOMAIN, _COMPARISON = "ranks.png", "domain.png", "comparison.png"


def files_in(folder: Path) -> list[Path]:
    """The files that ``save`` writes."""
    return [folder / name for name in (PROFILE, _RANKS, _DOMAIN)]


def prepare(pending: PendingFiles, files: Sequence[Path]) -> None:
    """Make the folder of ``files``, and refuse them now if they could not be written later."""
    for path in files:
        pending.make_folder(path.parent)
        require_writable(path)
        pending.inputs.protect(path, "Choose another folder for the profile.")


def save(group: Group, folder: Path, profile: Profile, bounds: Sequence[float]) -> list[str]:
    """The profile with its trace, and the two pictures. Rank 0 gets the table. Collective."""
    with replacing(group) as pending:
        performance.save_profile(group, folder / PROFILE, profile, bounds)
        if not (ranks := group.gather((profile, bounds))):
            return []
        profiles = [profile for profile, _ in ranks]
        _draw(pending, folder, _figures(profiles, [bounds for _, bounds in ranks]))
    return [performance.by_rank(profiles), f"{folder}: {PROFILE}, {_RANKS} and {_DOMAIN}"]


def show(paths: Sequence[Path], folder: Path | None) -> str:
    """One profile by rank, or two compared; with their pictures, if there is a ``folder``."""
    if len(paths) > 2:
        raise InputError(f"Two profiles can be compared, not {len(paths)}.")
    files = [path / PROFILE if path.is_dir() else path for path in paths]
    saved = list(map(performance.load_profile, files))
    runs = [one.profiles for one in saved]
    if folder:
        if len(runs) == 1:
            figures = _figures(*saved[0])
        else:
            figures = {_COMPARISON: charts.comparison_bars(runs[0], runs[1], list(map(str, paths)))}
        with replacing(Group(), InputFiles(files.copy)) as pending:
            prepare(pending, [folder / name for name in figures])
            _draw(pending, folder, figures)
    return performance.by_rank(runs[0]) if len(runs) == 1 else performance.comparison(*runs)


def _figures(profiles: list[Profile], bounds: Sequence[Sequence[float]]) -> dict[str, Figure]:
    return {_RANKS: charts.rank_bars(profiles), _DOMAIN: charts.domain_by_time(profiles, bounds)}


def _draw(pending: PendingFiles, folder: Path, figures: Mapping[str, Figure]) -> None:
    for name, figure in figures.items():
        with pending.open(folder / name) as file:
            figure.savefig(file, format="png")
