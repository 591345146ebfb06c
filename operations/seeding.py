"""The part of an operation that makes lines: their seeds, and why none may come of them."""

from __future__ import annotations

import numpy as np

from parablocks.analysis import streamlines
from parablocks.analysis.tracing import Flow
from parablocks.base.types import Floats
from parablocks.comm import Group, InputError
from parablocks.comm.box import Index
from parablocks.datamodel.grid import Grid
from parablocks.operations.conditions import AllOf, Not
from parablocks.operations.inputs import GivenSeeds, OperationInput
from parablocks.operations.parameters import Choice, Integer, Port, Real, Triple, about_parameter
from parablocks.operations.parts import OperationPart

_MAKES_SEEDS = ("SeedSource", None)
_USUAL_RADIUS = 0.1  # of the longest side of the data


class Seeding(OperationPart):
    """Takes the seeds from the second input, or else makes them."""

    SeedSource = Port(
        "Any dataset: a line starts at each of its points. Without one, SeedType makes the seeds.",
        optional=True,
    )
    SeedType = Choice(
        "How the seeds are placed if there is no SeedSource. Random, Grid and Entropy fill the "
        "box between Point1 and Point2: at random, evenly, or most densely where the flow's "
        "direction varies most. Line spaces them from Point1 to Point2. Sphere places them at "
        "random within Radius of Center.",
        default="Random",
        options={
            "Random": "random",
            "Grid": "grid",
            "Line": "line",
            "Entropy": "entropy",
            "Sphere": "sphere",
        },
        group="Seeds",
        shown_if=_MAKES_SEEDS,
    )
    NumberOfSeeds = Integer(
        "How many seeds are placed, unless they are on a grid.",
        default=100,
        least=1,
        shown_if=AllOf(_MAKES_SEEDS, Not(("SeedType", "Grid"))),
        group="Seeds",
    )
    SeedCounts = Triple(
        "For seeds on a grid: how many are placed along x, y and z.",
        default=5,
        each=Integer("", least=1),
        shown_if=AllOf(_MAKES_SEEDS, ("SeedType", "Grid")),
        group="Seeds",
    )
    Point1 = Triple(
        "One corner of the seeds' box, or the start of their line. If Point1 and Point2 are both "
        "0, the bounds of the data are used.",
        group="Seeds",
    )
    Point2 = Triple(
        "The opposite corner of the seeds' box, or the end of their line.", group="Seeds"
    )
    Center = Triple(
        "The centre of the seeds' sphere. If Center and Radius are both 0, the centre of the data "
        "is used.",
        group="Seeds",
    )
    Radius = Real(
        "The radius of the seeds' sphere. 0 means a tenth of the data's longest side.",
        least=0,
        group="Seeds",
    )
    RandomSeed = Integer(
        "The seed of the random number generator. Another number places random seeds elsewhere.",
        shown_if=AllOf(_MAKES_SEEDS, Not(("SeedType", "Grid", "Line"))),
        advanced=True,
        group="Seeds",
    )
    OutputPointsPrecision = Choice(
        "The precision in which the lines' points are stored. They are always computed in double "
        "precision. Default is Double if the vectors are double, or if the data lies too far from "
        "the origin for single precision.",
        default="Default",
        options={"Single": "float32", "Double": "float64", "Default": None},
        advanced=True,
        group="Output",
    )

    def seeds(self, group: Group, given: OperationInput, flow: Flow) -> streamlines.Seeds:
        """This rank's seeds in ``flow``. Collective."""
        if (source := given.seeds()) is not None:
            with about_parameter("SeedSource"):
                seeds, warning = _with_third_coordinate(source, flow.bounds, flow.surface)
            if warning:
                self.owner.warn(group, warning)
            return seeds
        if self.SeedType == "sphere":
            return self._seeds_in_sphere(group, flow)
        corners = np.array([self.Point1, self.Point2])
        made = self._made_seeds(group, flow, flow.seed_region(corners if corners.any() else None))
        is_placed = corners.any() or self.SeedType == "entropy"
        points = flow.onto_surface(made.points) if is_placed else flow.from_seed_region(made.points)
        return streamlines.Seeds(points, made.ids)

    def _seeds_in_sphere(self, group: Group, flow: Flow) -> streamlines.Seeds:
        """In data that is flat, the sphere is a disc in its plane."""
        low, high = flow.bounds
        centre = self.Center if self.Radius or any(self.Center) else (low + high) / 2
        radii = np.where(low < high, self.Radius or _USUAL_RADIUS * (high - low).max(), 0)
        made = streamlines.sphere_seeds(group, self.NumberOfSeeds, centre, radii, self.RandomSeed)
        in_plane = np.asarray(flow.seed_region(made.points))
        return streamlines.Seeds(flow.onto_surface(in_plane), made.ids)

    def _made_seeds(self, group: Group, flow: Flow, region: Grid | Floats) -> streamlines.Seeds:
        count = self.NumberOfSeeds
        if self.SeedType == "grid":
            return streamlines.grid_seeds(group, self.SeedCounts, region)
        if self.SeedType == "line":
            return streamlines.line_seeds(group, count, region)
        if self.SeedType == "random":
            return streamlines.random_seeds(group, count, region, self.RandomSeed)
        if flow.field is None:
            raise InputError("Entropy seeds need a grid, and this is a mesh. Set another SeedType.")
        field, vectors = flow.field, flow.vectors
        grid = flow.grid or Grid.uniform(field.layout.domain.shape[::-1])
        return streamlines.entropy_seeds(field, grid, vectors, count, region, self.RandomSeed)


def seeds_at(group: Group, positions: Floats, axes: Index | None = None) -> GivenSeeds:
    """This rank's share of all ranks' ``positions``, numbered by their rows. Collective.

    ``positions`` has two or three columns, whose ``axes`` may be known. Ranks may have the same.
    """
    points, count = np.zeros((len(positions), 3)), positions.shape[1]
    points[:, list(axes or range(count))] = positions
    seeds = streamlines.given_seeds(group, points)
    if count == 3:
        return GivenSeeds(seeds)
    [lacking] = {0, 1, 2} - set(axes) if axes else [-1]
    return GivenSeeds(seeds, lacking)


def _with_third_coordinate(
    given: GivenSeeds, bounds: Floats, surface: float | None
) -> tuple[streamlines.Seeds, str]:
    """Put seeds that have two coordinates into the plane of the data within ``bounds``.

    If the data is no such plane, they start at the z of its ``surface``. Without one the third
    coordinate stays 0, and the text is a warning.
    """
    seeds, lacking = given
    if lacking is None:
        return seeds, ""
    points = seeds.points.copy()
    flat = np.flatnonzero(bounds[0] == bounds[1]).tolist()
    if lacking < 0:
        lacking = flat[-1] if flat else 2
        points[:, [axis for axis in range(3) if axis != lacking]] = seeds.points[:, :2]
    name, (low, high) = "xyz"[lacking], bounds[:, lacking]
    if lacking in flat:
        points[:, lacking] = low
        return streamlines.Seeds(points, seeds.ids), ""
    if lacking == 2 and surface is not None:
        points[:, lacking] = surface
        return streamlines.Seeds(points, seeds.ids), ""
    found = f"The seeds have no {name}, and the data spans {name} from {low:g} to {high:g}."
    if not low <= 0 <= high:
        raise InputError(f"{found} Give them a column {name}.")
    return streamlines.Seeds(points, seeds.ids), f"{found} They start at {name} = 0."


def why_no_lines(lines: streamlines.Lines, bounds: Floats) -> str:
    """The warning for a run that has traced nothing in data with these ``bounds``."""
    if not lines.untraced:
        return "Nothing was traced, because there are no seeds. The SeedSource may have no points."
    causes = ", ".join(f"{count:,} {cause}" for cause, count in lines.untraced.items())
    spans = zip("xyz", *bounds, strict=True)
    box = ", ".join(f"{axis} {low:g} to {high:g}" for axis, low, high in spans)
    return f"Nothing was traced. The lines would have started: {causes}. The data spans {box}."
