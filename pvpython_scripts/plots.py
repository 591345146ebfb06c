"""The demo's pictures without ParaView, by Matplotlib and the ray caster."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from mpl_toolkits.mplot3d.art3d import Line3DCollection
from vtkmodules.vtkCommonDataModel import vtkDataObject

from parablocks.base.types import Communicator, Floats
from parablocks.bridge import arrays, datasets
from parablocks.bridge.incoming import from_vtk
from parablocks.comm import Group
from parablocks.datamodel.samples import samples_of
from parablocks.io.streaming import Feed
from parablocks.render.casting import Camera, RayCaster, preset, save_picture
from parablocks.render.plots.tables import draw_persistence
from parablocks.scripts import choices
from parablocks.scripts.choices import DataWithArray, DemoComplex, DemoResults, say

ByLabel = Mapping[str, vtkDataObject]

_MOST_DOTS = 20_000


def draw(comm: Communicator | None, results: DemoResults, folder: Path) -> None:
    """Save the demo's pictures. Collective."""
    cells, lines = results.highest_cells.data, results.streamlines.data
    stretch = choices.stretch(comm, results.data)
    plot, cast = partial(_plot, comm, stretch), partial(_cast, comm, stretch)
    plot(folder / "both.png", {"threshold": cells}, {"streamlines": lines})
    if not cast(folder / "entropy.png", results.entropy, "Viridis"):
        plot(folder / "entropy.png", {"high entropy": results.high_entropy.data}, {})
    cast(folder / "volume.png", results.volume, "Cool to Warm")
    found = results.morse_smale
    points = {"critical points": found.critical_points}
    plot(folder / "complex.png", points, {"separatrices": found.separatrices})
    save_persistence_diagram(comm, found, folder)


def save_persistence_diagram(comm: Communicator | None, found: DemoComplex, folder: Path) -> None:
    """Plot BlockMorseSmale's pairs. Those that never die lie on a line at the top."""
    if Group(comm).rank:  # rank 0 has all pairs
        return
    dimensions, births, deaths = (
        arrays.to_numpy(found.pairs.GetColumnByName(n)) for n in ("Dimension", "Birth", "Death")
    )
    figure = Figure(figsize=(7, 7), dpi=120, layout="tight")
    draw_persistence(axes := figure.add_subplot(), dimensions, births, deaths)
    axes.set_title(f"Persistence pairs of '{found.array_name}'", parse_math=False)
    figure.savefig(picture := folder / "persistence.png")
    say(comm, f"Saved {picture}")


def _cast(
    comm: Communicator | None, stretch: Floats, picture: Path, field: DataWithArray, colors: str
) -> bool:
    """Returns whether there is a picture: a flat grid has no volume to show."""
    with Group(comm) as group:
        samples = samples_of(from_vtk(group, datasets.populated(group, field.data)), field.array)
        if samples.grid.flat.any():
            return False
        feed = Feed.of_arrays({field.array.name: samples.whole()})
        origin, basis = stretch * samples.grid.origin, stretch[:, None] * samples.grid.basis
        grid = replace(samples.grid, origin=origin, basis=basis)
        caster = RayCaster(group, feed, grid)
        camera = Camera.looking_at(grid, aspect=1.5)
        image = caster.render(camera, caster.transfer(preset(colors)), (1200, 800))
        save_picture(group, picture, image)
    say(comm, f"Saved {picture}")
    return True


def _plot(
    comm: Communicator | None, stretch: Floats, picture: Path, clouds: ByLabel, polylines: ByLabel
) -> None:
    """Gather the points of ``clouds`` and the lines of ``polylines``, and plot them on rank 0."""
    dots, lines = {}, {}
    with Group(comm) as group:
        for label, data in clouds.items():
            own = list(map(datasets.positions, datasets.leaves(data)))
            dots[label] = np.concatenate([np.zeros((0, 3)), *chain(*group.gather(own))])
        for label, data in polylines.items():
            offsets = arrays.to_numpy(data.GetLines().GetOffsetsArray())
            own = np.split(datasets.positions(data), offsets[1:])[:-1]
            lines[label] = list(chain(*group.gather(own)))
    if group.rank:
        return

    figure, shown = Figure(figsize=(12, 8), layout="tight"), [np.zeros((0, 3))]
    axes = figure.add_subplot(projection="3d", xlabel="x", ylabel="y", zlabel="z")
    for label, places in dots.items():
        shown.append(places[:: len(places) // _MOST_DOTS + 1])
        size, alpha = (2, 0.25) if len(places) > 1000 else (14, 1)
        axes.scatter(*shown[-1].T, s=size, color="tab:red", alpha=alpha, label=label)
    for label, strands in lines.items():
        if strands:
            axes.add_collection(Line3DCollection(strands, linewidths=0.5, label=label))
            shown += strands
    axes.auto_scale_xyz(*np.concatenate(shown).T)
    limits = np.reshape(axes.get_w_lims(), (3, 2))
    axes.set_box_aspect(np.abs(stretch) * np.ptp(limits, axis=1))
    axes.zaxis.set_inverted(stretch[2] < 0)
    axes.legend()
    figure.savefig(picture)
    say(comm, f"Saved {picture}")
