"""A function for each filter. Made by 'make generated' from the filters' declarations."""

# fmt: off
from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Literal

from numpy.typing import ArrayLike, DTypeLike

from parablocks.api.argument_types import Data, Duration, Moment, Names, Seeds, Text
from parablocks.api.calls import Function, call
from parablocks.api.input_files import made_from
from parablocks.api.picture import Picture
from parablocks.api.results import Attribute, InKind, Result
from parablocks.api.tables import ResultGeometry, ResultTable
from parablocks.base.types import Array, Communicator


class EntropyResult(Result[Data]):
    """What ``entropy`` returns.

    Attributes:
        entropy: That of the window round each sample.
        table: The entropy of each block.
        overall: The entropy of the whole field.
    """

    entropy = InKind[Array]()
    table = Attribute[ResultTable]()
    overall = Attribute[float]()


def entropy(
    data: Data,
    *,
    field: Names | None = None,
    bins: int = 0,
    radius: int = 3,
    coordinates: Literal["Auto", "Cartesian", "Geographic"] = "Auto",
    blocks_per_rank: int = 1,
    periodic: ArrayLike = (False, False, False),
    spacing: ArrayLike | None = None,
    origin: ArrayLike | None = None,
    axes: str | None = None,
    on_cells: bool = False,
    offset: Sequence[int] | None = None,
    step: int | None = None,
    comm: Communicator | None = None,
    progress: bool | None = None,
) -> EntropyResult[Data]:
    """Measures how varied a field is: round each point, in each block, and over all.

    Entropy is Shannon's, in bits. Scalars are binned by value and vectors by direction. NaN,
    infinities, vectors without a direction and missing values are not counted. On a mesh, each
    sample counts with its volume.

    Args:
        data: A NumPy array, indexed [z, y, x] with any time first and any components last, or a
            dictionary of them; an xarray object; a VTK or PyVista dataset; or a path.
        field: The point or cell array: a scalar, or a vector. Its name is needed if the data has
            several that fit.
        bins: The number of bins. 0 means 64 for scalars, 60 for vectors in a plane and 360 in
            space.
        radius: How many points the window reaches from its centre, each way. On a mesh, how many
            rings of neighbours.
        coordinates: Geographic takes x and y for longitude and latitude in degrees, on a sphere.
            Auto does so if their units say it, and uses the scale of a map projection. Cartesian
            does neither.
        blocks_per_rank: How many blocks each rank cuts its data into. The result does not depend on
            it.
        periodic: Which of the grid's three axes wrap round: the point after the last is the first.
        spacing: Between an array's samples, along x, y and z.
        origin: The x, y and z of its first sample.
        axes: Its axes if they are not the usual ones, slowest first, in the letters t, z, y, x, and
            c for components.
        on_cells: Whether its values are on cells, and not on points.
        offset: Under MPI, the index in the whole at which this rank's array starts. Without it,
            every rank gives the whole.
        step: The time step to take, from 0. -1 is the last.
        comm: An mpi4py communicator, all of whose ranks make the call. Tables are then on rank 0,
            and each rank has its share of lines and cells, with any table of those.
        progress: Whether to show a bar. By default long work has one, on a terminal and in a
            notebook.

    Returns:
        A result with these attributes. Those on samples are of the data's own kind.
        - entropy: That of the window round each sample.
        - table: The entropy of each block.
        - overall: The entropy of the whole field.

    Raises:
        InputError: The data or a keyword cannot be used.
    """
    return call(_ENTROPY, EntropyResult, locals())


_ENTROPY = Function(
    "entropy",
    "parablocks.operations.entropy:EntropyOperation",
    "parablocks.filters.parallel.entropy:BlockEntropy",
)


class FeatureTracksResult(Result[Data]):
    """What ``feature_tracks`` returns.

    Attributes:
        tracks: A line through the centroids of each track.
        table: A row for each feature at each step, with its TrackId.
        events: The births, deaths, merges and splits.
    """

    tracks = InKind[ResultGeometry]()
    table = Attribute[ResultTable]()
    events = Attribute[ResultTable]()


def feature_tracks(
    data: Data,
    *,
    scalars: Names | None = None,
    lower_threshold: float = -math.inf,
    upper_threshold: float = math.inf,
    connectivity: Literal[6, 18, 26] = 6,
    minimum_size: int = 1,
    grow: bool = False,
    coordinates: Literal["Auto", "Cartesian", "Geographic"] = "Auto",
    blocks_per_rank: int = 1,
    periodic: ArrayLike = (False, False, False),
    time_source: Literal["Auto", "Time Steps", "Simulation"] = "Auto",
    spacing: ArrayLike | None = None,
    origin: ArrayLike | None = None,
    axes: str | None = None,
    on_cells: bool = False,
    offset: Sequence[int] | None = None,
    times: ArrayLike | None = None,
    comm: Communicator | None = None,
    progress: bool | None = None,
) -> FeatureTracksResult[Data]:
    """Follows the connected regions of a range of values through time, by their overlap.

    The features of each step are those of ``features``. Where they merge or split, the pair that
    has the most samples in common keeps the TrackId. Each time step is read once. The input may
    also be a running simulation.

    Args:
        data: A NumPy array, indexed [z, y, x] with any time first and any components last, or a
            dictionary of them; an xarray object; a VTK or PyVista dataset; or a path.
        scalars: The point or cell array. Its name is needed if the data has several that fit.
        lower_threshold: The lower end of the range.
        upper_threshold: The upper end of the range.
        connectivity: Which samples are neighbours: 6 share a face, 18 an edge too, and 26 a corner
            too. The points of a mesh are neighbours along its edges, whatever this says.
        minimum_size: Features of fewer samples are dropped.
        grow: Extend the features by watershed, until they fill all that they can reach.
        coordinates: Geographic takes x and y for longitude and latitude in degrees, on a sphere.
            Auto does so if their units say it, and uses the scale of a map projection. Cartesian
            does neither.
        blocks_per_rank: How many blocks each rank cuts its data into. The result does not depend on
            it.
        periodic: Which of the grid's three axes wrap round: the point after the last is the first.
        time_source: Time Steps fetches the input's steps itself. Simulation takes the one that the
            input has at each update, and goes on from the last. Auto is Simulation under Catalyst.
        spacing: Between an array's samples, along x, y and z.
        origin: The x, y and z of its first sample.
        axes: Its axes if they are not the usual ones, slowest first, in the letters t, z, y, x, and
            c for components.
        on_cells: Whether its values are on cells, and not on points.
        offset: Under MPI, the index in the whole at which this rank's array starts. Without it,
            every rank gives the whole.
        times: Of the steps of an array or of a list.
        comm: An mpi4py communicator, all of whose ranks make the call. Tables are then on rank 0,
            and each rank has its share of lines and cells, with any table of those.
        progress: Whether to show a bar. By default long work has one, on a terminal and in a
            notebook.

    Returns:
        A result with these attributes. Those on samples are of the data's own kind.
        - tracks: A line through the centroids of each track.
        - table: A row for each feature at each step, with its TrackId.
        - events: The births, deaths, merges and splits.

    Raises:
        InputError: The data or a keyword cannot be used.
    """
    return call(_FEATURE_TRACKS, FeatureTracksResult, locals())


_FEATURE_TRACKS = Function(
    "feature_tracks",
    "parablocks.operations.feature_tracks:FeatureTracksOperation",
    "parablocks.filters.parallel.feature_tracks:BlockFeatureTracks",
)


class FeaturesResult(Result[Data]):
    """What ``features`` returns.

    Attributes:
        labels: The feature of each sample, or -1.
        table: The size, place and values of each feature.
    """

    labels = InKind[Array]()
    table = Attribute[ResultTable]()


def features(
    data: Data,
    *,
    scalars: Names | None = None,
    lower_threshold: float = -math.inf,
    upper_threshold: float = math.inf,
    connectivity: Literal[6, 18, 26] = 6,
    minimum_size: int = 1,
    grow: bool = False,
    coordinates: Literal["Auto", "Cartesian", "Geographic"] = "Auto",
    blocks_per_rank: int = 1,
    periodic: ArrayLike = (False, False, False),
    spacing: ArrayLike | None = None,
    origin: ArrayLike | None = None,
    axes: str | None = None,
    on_cells: bool = False,
    offset: Sequence[int] | None = None,
    step: int | None = None,
    comm: Communicator | None = None,
    progress: bool | None = None,
) -> FeaturesResult[Data]:
    """Finds the connected regions in which a scalar lies in a range, and measures each.

    They are numbered from 0 in the order of their first samples, and the rest has -1. Missing
    values belong to no feature. On longitudes and latitudes, sizes are in metres, and features join
    across the seam of a global grid.

    Args:
        data: A NumPy array, indexed [z, y, x] with any time first and any components last, or a
            dictionary of them; an xarray object; a VTK or PyVista dataset; or a path.
        scalars: The point or cell array. Its name is needed if the data has several that fit.
        lower_threshold: The lower end of the range.
        upper_threshold: The upper end of the range.
        connectivity: Which samples are neighbours: 6 share a face, 18 an edge too, and 26 a corner
            too. The points of a mesh are neighbours along its edges, whatever this says.
        minimum_size: Features of fewer samples are dropped.
        grow: Extend the features by watershed, until they fill all that they can reach.
        coordinates: Geographic takes x and y for longitude and latitude in degrees, on a sphere.
            Auto does so if their units say it, and uses the scale of a map projection. Cartesian
            does neither.
        blocks_per_rank: How many blocks each rank cuts its data into. The result does not depend on
            it.
        periodic: Which of the grid's three axes wrap round: the point after the last is the first.
        spacing: Between an array's samples, along x, y and z.
        origin: The x, y and z of its first sample.
        axes: Its axes if they are not the usual ones, slowest first, in the letters t, z, y, x, and
            c for components.
        on_cells: Whether its values are on cells, and not on points.
        offset: Under MPI, the index in the whole at which this rank's array starts. Without it,
            every rank gives the whole.
        step: The time step to take, from 0. -1 is the last.
        comm: An mpi4py communicator, all of whose ranks make the call. Tables are then on rank 0,
            and each rank has its share of lines and cells, with any table of those.
        progress: Whether to show a bar. By default long work has one, on a terminal and in a
            notebook.

    Returns:
        A result with these attributes. Those on samples are of the data's own kind.
        - labels: The feature of each sample, or -1.
        - table: The size, place and values of each feature.

    Raises:
        InputError: The data or a keyword cannot be used.
    """
    return call(_FEATURES, FeaturesResult, locals())


_FEATURES = Function(
    "features",
    "parablocks.operations.features:FeaturesOperation",
    "parablocks.filters.parallel.features:BlockFeatures",
)


class FTLEResult(Result[Data]):
    """What ``ftle`` returns.

    Attributes:
        ftle: The exponent at each point of the image.
        flow_map: Where each particle ends.
        reasons: Why it ends there.
    """

    ftle = InKind[Array]()
    flow_map = InKind[Array]()
    reasons = InKind[Array]()


def ftle(
    data: Data,
    *,
    vectors: Names | None = None,
    velocity_units: Text = "",
    coordinates: Literal["Auto", "Cartesian", "Geographic"] = "Auto",
    surface_streamlines: bool = False,
    start_time: Moment = -math.inf,
    end_time: Moment = math.inf,
    start_date: Moment | Duration = "",
    duration: Moment | Duration = "",
    time_step: Duration = 0.0,
    sampling_dimensions: ArrayLike = (0, 0, 0),
    keep_stopped_particles: bool = False,
    blocks_per_rank: int = 1,
    periodic: ArrayLike = (False, False, False),
    time_units: Text = "",
    allow_inverted_cells: bool = True,
    slopes_on_faces: bool = True,
    time_source: Literal["Auto", "Time Steps", "Simulation"] = "Auto",
    load_balancing: Literal["Off", "Auto", "Always"] = "Auto",
    end_date: Moment | Duration = "",
    integrator_type: Literal["Runge-Kutta 2", "Runge-Kutta 4"] = "Runge-Kutta 4",
    time_steps_in_memory: int = 2,
    sampling_bounds: ArrayLike = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0),
    spacing: ArrayLike | None = None,
    origin: ArrayLike | None = None,
    axes: str | None = None,
    on_cells: bool = False,
    offset: Sequence[int] | None = None,
    times: ArrayLike | None = None,
    step: int | None = None,
    comm: Communicator | None = None,
    progress: bool | None = None,
) -> FTLEResult[Data]:
    """Measures how fast neighbouring particles part: the finite-time Lyapunov exponent.

    A particle starts at each point of an image, and only its end is kept. Ridges of the forward
    exponent repel the flow, and those of the backward one attract it. An input without time steps
    is a steady flow. It may also be a running simulation, or the flow maps of ``lagrangian``.

    Args:
        data: A NumPy array, indexed [z, y, x] with any time first and any components last, or a
            dictionary of them; an xarray object; a VTK or PyVista dataset; or a path.
        vectors: The point or cell array to follow, with 3 components, or 2 in a plane. Its name is
            needed if the data has several that fit. It may also be the names of its components.
        velocity_units: The units of the vectors, such as 'cm/s', or one for each component, as in
            'm/s, m/s, m/day upward'. Empty means those that the array states. With 'none', or if it
            states none, the numbers are traced as they are.
        coordinates: Geographic takes x and y for longitude and latitude in degrees, on a sphere.
            Auto does so if their units say it, and uses the scale of a map projection. Cartesian
            does neither.
        surface_streamlines: Keep the particles on the input's faces, such as the patches of a wall,
            and ignore its solids. An input that has only faces is always traced so.
        start_time: When the particles set out. -inf is the data's first time, and inf its last.
        end_time: When they stop; by default at the data's last time. Before start_time, they run
            backward.
        start_date: start_time as an ISO date in the data's calendar, such as 2020-01-31.
        duration: How long they move, such as '10 days', in place of end_time. If it is negative
            they run backward, by default from the data's last time.
        time_step: The duration of a step. 0 cuts the time between two of the data's steps into four
            or more, and shorter still for each particle that would cross more than a cell.
        sampling_dimensions: The number of points along each axis. 0 means as many as an image or a
            rectilinear grid has; on the grid of an ocean or weather model, one layer at the
            surface, as fine as the grid or finer; and 64 for any other input.
        keep_stopped_particles: Count a particle that leaves the data, or meets missing values,
            where it stopped. That makes false ridges; otherwise its exponent is NaN.
        blocks_per_rank: How many blocks each rank cuts its data into. The result does not depend on
            it.
        periodic: Which of the grid's three axes wrap round: the point after the last is the first.
        time_units: The units of the input's times, such as 'hours' or 'days since 2020-01-01'.
            Empty means those that it states.
        allow_inverted_cells: Trace through a mesh even if some of its cells are inside out, as
            slivers often are.
        slopes_on_faces: On a model's C grid, let the flow through each face change along that face.
            If this is off it is constant there, as in Parcels, which is less exact.
        time_source: Time Steps fetches the input's steps itself. Simulation takes the one that the
            input has at each update, and goes on from the last. Auto is Simulation under Catalyst.
        load_balancing: Whether busy blocks move to idle ranks. Auto moves them when that gains more
            time than it takes. The result does not depend on it.
        end_date: end_time as an ISO date.
        integrator_type: The method.
        time_steps_in_memory: How many of the data's steps make a time block. With more, ranks wait
            less for each other. The result does not depend on it.
        sampling_bounds: The lowest and highest x, y and z of the points. If all are 0, they cover
            the input.
        spacing: Between an array's samples, along x, y and z.
        origin: The x, y and z of its first sample.
        axes: Its axes if they are not the usual ones, slowest first, in the letters t, z, y, x, and
            c for components.
        on_cells: Whether its values are on cells, and not on points.
        offset: Under MPI, the index in the whole at which this rank's array starts. Without it,
            every rank gives the whole.
        times: Of the steps of an array or of a list.
        step: The time step to take, from 0. -1 is the last.
        comm: An mpi4py communicator, all of whose ranks make the call. Tables are then on rank 0,
            and each rank has its share of lines and cells, with any table of those.
        progress: Whether to show a bar. By default long work has one, on a terminal and in a
            notebook.

    Returns:
        A result with these attributes. Those on samples are of the data's own kind.
        - ftle: The exponent at each point of the image.
        - flow_map: Where each particle ends.
        - reasons: Why it ends there.

    Raises:
        InputError: The data or a keyword cannot be used.
    """
    return call(_FTLE, FTLEResult, locals())


_FTLE = Function(
    "ftle",
    "parablocks.operations.ftle:FTLEOperation",
    "parablocks.filters.parallel.ftle:BlockFTLE",
)


class KMeansResult(Result[Data]):
    """What ``kmeans`` returns.

    Attributes:
        labels: The cluster of each sample, or -1.
        table: The size, the inertia and the centre of each cluster.
        iterations: How many it has taken.
    """

    labels = InKind[Array]()
    table = Attribute[ResultTable]()
    iterations = Attribute[float]()


def kmeans(
    data: Data,
    *,
    variables: Names = (),
    use_coordinates: bool = False,
    association: Literal["Auto", "Points", "Cells"] = "Auto",
    k: int = 5,
    standardize: bool = False,
    max_num_iterations: int = 50,
    tolerance: float = 0.01,
    seed: int = 0,
    initial_centers: ArrayLike = (),
    spacing: ArrayLike | None = None,
    origin: ArrayLike | None = None,
    axes: str | None = None,
    on_cells: bool = False,
    offset: Sequence[int] | None = None,
    step: int | None = None,
    comm: Communicator | None = None,
    progress: bool | None = None,
) -> KMeansResult[Data]:
    """Groups points or cells into k clusters by their values, their positions, or both.

    A row with NaN or an infinity, or one that is blanked, has the label -1.

    Args:
        data: A NumPy array, indexed [z, y, x] with any time first and any components last, or a
            dictionary of them; an xarray object; a VTK or PyVista dataset; or a path. A matrix or a
            table has a row for each sample, and a column for each variable.
        variables: The arrays to cluster by, with all their components. With none and without
            use_coordinates, the active scalars; or if there are none, the coordinates.
        use_coordinates: Also cluster by the points' positions, or the cells' centres.
        association: What is clustered. Auto takes the points if they have all the arrays.
        k: The number of clusters.
        standardize: Scale each component to a deviation of 1 first.
        max_num_iterations: The most of Lloyd's iterations.
        tolerance: It ends once no more than this share of the rows change their cluster.
        seed: Another seed gives other centres to start from.
        initial_centers: k centres to start from instead, one after another: the arrays' components
            in their order, and then x, y and z.
        spacing: Between an array's samples, along x, y and z.
        origin: The x, y and z of its first sample.
        axes: Its axes if they are not the usual ones, slowest first, in the letters t, z, y, x, and
            c for components.
        on_cells: Whether its values are on cells, and not on points.
        offset: Under MPI, the index in the whole at which this rank's array starts. Without it,
            every rank gives the whole.
        step: The time step to take, from 0. -1 is the last.
        comm: An mpi4py communicator, all of whose ranks make the call. Tables are then on rank 0,
            and each rank has its share of lines and cells, with any table of those.
        progress: Whether to show a bar. By default long work has one, on a terminal and in a
            notebook.

    Returns:
        A result with these attributes. Those on samples are of the data's own kind.
        - labels: The cluster of each sample, or -1.
        - table: The size, the inertia and the centre of each cluster.
        - iterations: How many it has taken.

    Raises:
        InputError: The data or a keyword cannot be used.
    """
    return call(_KMEANS, KMeansResult, locals())


_KMEANS = Function(
    "kmeans",
    "parablocks.operations.kmeans:KMeansOperation",
    "parablocks.filters.parallel.kmeans:BlockKMeans",
)


class LagrangianResult(Result[Data]):
    """What ``lagrangian`` returns.

    Attributes:
        flow_map: Where each particle of the last map ends.
        reasons: Why it ends there.
    """

    flow_map = InKind[Array]()
    reasons = InKind[Array]()


def lagrangian(
    data: Data,
    *,
    vectors: Names | None = None,
    velocity_units: Text = "",
    coordinates: Literal["Auto", "Cartesian", "Geographic"] = "Auto",
    surface_streamlines: bool = False,
    sampling_dimensions: ArrayLike = (0, 0, 0),
    interval: int = 10,
    method: Literal["Exchange", "Communication Free"] = "Exchange",
    directory: Text = "maps",
    checkpoint_interval: int = 0,
    blocks_per_rank: int = 1,
    periodic: ArrayLike = (False, False, False),
    time_units: Text = "",
    allow_inverted_cells: bool = True,
    slopes_on_faces: bool = True,
    time_source: Literal["Auto", "Time Steps", "Simulation"] = "Auto",
    sampling_bounds: ArrayLike = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0),
    spacing: ArrayLike | None = None,
    origin: ArrayLike | None = None,
    axes: str | None = None,
    on_cells: bool = False,
    offset: Sequence[int] | None = None,
    times: ArrayLike | None = None,
    comm: Communicator | None = None,
    progress: bool | None = None,
) -> LagrangianResult[Data]:
    """Records a flow as flow maps, which are far smaller than its time steps.

    A particle starts at each point of an image and advances with each step of a simulation, or of a
    series. Every interval steps their ends are written, and they start again. ``pathlines`` and
    ``ftle`` take the saved maps as their input. The output is the latest map.

    Args:
        data: A NumPy array, indexed [z, y, x] with any time first and any components last, or a
            dictionary of them; an xarray object; a VTK or PyVista dataset; or a path.
        vectors: The point or cell array to follow, with 3 components, or 2 in a plane. Its name is
            needed if the data has several that fit. It may also be the names of its components.
        velocity_units: The units of the vectors, such as 'cm/s', or one for each component, as in
            'm/s, m/s, m/day upward'. Empty means those that the array states. With 'none', or if it
            states none, the numbers are traced as they are.
        coordinates: Geographic takes x and y for longitude and latitude in degrees, on a sphere.
            Auto does so if their units say it, and uses the scale of a map projection. Cartesian
            does neither.
        surface_streamlines: Keep the particles on the input's faces, such as the patches of a wall,
            and ignore its solids. An input that has only faces is always traced so.
        sampling_dimensions: The number of points along each axis. 0 means as many as an image or a
            rectilinear grid has; on the grid of an ocean or weather model, one layer at the
            surface, as fine as the grid or finer; and 64 for any other input.
        interval: The number of steps in a map.
        method: Exchange hands particles from rank to rank, and gives the same maps on any number of
            them. Communication Free drops those that leave their rank, and ranks meet only to
            write.
        directory: The folder for the maps. If it is empty, none is written.
        checkpoint_interval: Every so many steps the particles are saved, for a simulation that
            restarts there. 0 means only when SaveCheckpoint or Finish is called.
        blocks_per_rank: How many blocks each rank cuts its data into. The result does not depend on
            it.
        periodic: Which of the grid's three axes wrap round: the point after the last is the first.
        time_units: The units of the input's times, such as 'hours' or 'days since 2020-01-01'.
            Empty means those that it states.
        allow_inverted_cells: Trace through a mesh even if some of its cells are inside out, as
            slivers often are.
        slopes_on_faces: On a model's C grid, let the flow through each face change along that face.
            If this is off it is constant there, as in Parcels, which is less exact.
        time_source: Time Steps fetches the input's steps itself. Simulation takes the one that the
            input has at each update, and goes on from the last. Auto is Simulation under Catalyst.
        sampling_bounds: The lowest and highest x, y and z of the points. If all are 0, they cover
            the input.
        spacing: Between an array's samples, along x, y and z.
        origin: The x, y and z of its first sample.
        axes: Its axes if they are not the usual ones, slowest first, in the letters t, z, y, x, and
            c for components.
        on_cells: Whether its values are on cells, and not on points.
        offset: Under MPI, the index in the whole at which this rank's array starts. Without it,
            every rank gives the whole.
        times: Of the steps of an array or of a list.
        comm: An mpi4py communicator, all of whose ranks make the call. Tables are then on rank 0,
            and each rank has its share of lines and cells, with any table of those.
        progress: Whether to show a bar. By default long work has one, on a terminal and in a
            notebook.

    Returns:
        A result with these attributes. Those on samples are of the data's own kind.
        - flow_map: Where each particle of the last map ends.
        - reasons: Why it ends there.

    Raises:
        InputError: The data or a keyword cannot be used.
    """
    return call(_LAGRANGIAN, LagrangianResult, locals())


_LAGRANGIAN = Function(
    "lagrangian",
    "parablocks.filters.parallel.lagrangian_operation:LagrangianOperation",
    "parablocks.filters.parallel.lagrangian:BlockLagrangian",
)


class MergeTreeResult(Result[Data]):
    """What ``merge_tree`` returns.

    Attributes:
        nodes: The extrema and saddles of the tree.
        arcs: The lines between them.
        labels: The arc that each sample lies on.
        simplified: The field without the pruned extrema.
    """

    nodes = InKind[ResultGeometry]()
    arcs = InKind[ResultGeometry]()
    labels = InKind[Array]()
    simplified = InKind[Array]()


def merge_tree(
    data: Data,
    *,
    scalars: Names | None = None,
    tree_type: Literal["Join", "Split"] = "Join",
    persistence_threshold: float = 0.01,
    threshold_is_absolute: bool = False,
    blocks_per_rank: int = 1,
    periodic: ArrayLike = (False, False, False),
    keep_pairs: Literal["Off", "On", "Auto"] = "Auto",
    spacing: ArrayLike | None = None,
    origin: ArrayLike | None = None,
    axes: str | None = None,
    on_cells: bool = False,
    offset: Sequence[int] | None = None,
    step: int | None = None,
    comm: Communicator | None = None,
    progress: bool | None = None,
) -> MergeTreeResult[Data]:
    """Finds how the regions below a rising level appear and join, or those above a falling one.

    The tree is pruned by persistence, and is the same on any number of ranks. Each point gets the
    arc that it lies on, and its value in the field without the pruned extrema.

    Args:
        data: A NumPy array, indexed [z, y, x] with any time first and any components last, or a
            dictionary of them; an xarray object; a VTK or PyVista dataset; or a path.
        scalars: The point or cell array. Its name is needed if the data has several that fit.
        tree_type: The leaves of a join tree are the minima, and those of a split tree the maxima.
        persistence_threshold: Branches whose ends' values differ by no more than this are pruned.
        threshold_is_absolute: The threshold is in the array's units, not a share of its range.
        blocks_per_rank: How many blocks each rank cuts its data into. The result does not depend on
            it.
        periodic: Which of the grid's three axes wrap round: the point after the last is the first.
        keep_pairs: Keep the gradient and all pairs in memory, so that a new threshold is quick.
            Auto does so in the GUI and on pvserver. The result does not depend on it, and a command
            or a function, which runs once, gains nothing.
        spacing: Between an array's samples, along x, y and z.
        origin: The x, y and z of its first sample.
        axes: Its axes if they are not the usual ones, slowest first, in the letters t, z, y, x, and
            c for components.
        on_cells: Whether its values are on cells, and not on points.
        offset: Under MPI, the index in the whole at which this rank's array starts. Without it,
            every rank gives the whole.
        step: The time step to take, from 0. -1 is the last.
        comm: An mpi4py communicator, all of whose ranks make the call. Tables are then on rank 0,
            and each rank has its share of lines and cells, with any table of those.
        progress: Whether to show a bar. By default long work has one, on a terminal and in a
            notebook.

    Returns:
        A result with these attributes. Those on samples are of the data's own kind.
        - nodes: The extrema and saddles of the tree.
        - arcs: The lines between them.
        - labels: The arc that each sample lies on.
        - simplified: The field without the pruned extrema.

    Raises:
        InputError: The data or a keyword cannot be used.
    """
    return call(_MERGE_TREE, MergeTreeResult, locals())


_MERGE_TREE = Function(
    "merge_tree",
    "parablocks.operations.merge_tree:MergeTreeOperation",
    "parablocks.filters.parallel.merge_tree:BlockMergeTree",
)


class MorseSmaleResult(Result[Data]):
    """What ``morse_smale`` returns.

    Attributes:
        critical_points: The minima, saddles and maxima.
        separatrices: The lines from the saddles.
        walls: The surfaces from the saddles, if asked for.
        labels: The cell of the complex at each sample.
        descending: The minimum of each sample.
        ascending: The maximum of each sample.
        pairs: The persistence pairs above the threshold.
        diagram: Those pairs as a persistence diagram.
    """

    critical_points = InKind[ResultGeometry]()
    separatrices = InKind[ResultGeometry]()
    walls = InKind[ResultGeometry]()
    labels = InKind[Array]()
    descending = InKind[Array]()
    ascending = InKind[Array]()
    pairs = Attribute[ResultTable]()
    diagram = InKind[ResultGeometry]()


def morse_smale(
    data: Data,
    *,
    scalars: Names | None = None,
    persistence_threshold: float = 0.01,
    threshold_is_absolute: bool = False,
    compute_critical_points: bool = True,
    compute_descending_separatrices1: bool = True,
    compute_ascending_separatrices1: bool = True,
    compute_saddle_connectors: bool = False,
    compute_descending_separatrices2: bool = False,
    compute_ascending_separatrices2: bool = False,
    compute_descending_segmentation: bool = True,
    compute_ascending_segmentation: bool = True,
    compute_final_segmentation: bool = True,
    compute_persistence_pairs: bool = True,
    compute_persistence_diagram: bool = True,
    blocks_per_rank: int = 1,
    periodic: ArrayLike = (False, False, False),
    keep_pairs: Literal["Off", "On", "Auto"] = "Auto",
    full_separatrices: bool = False,
    merge_radices: ArrayLike = (),
    spacing: ArrayLike | None = None,
    origin: ArrayLike | None = None,
    axes: str | None = None,
    on_cells: bool = False,
    offset: Sequence[int] | None = None,
    step: int | None = None,
    comm: Communicator | None = None,
    progress: bool | None = None,
) -> MorseSmaleResult[Data]:
    """Finds a scalar field's critical points, the separatrices between them, and its segmentation.

    The complex is simplified by persistence, and is the same on any number of ranks. Missing values
    are holes in the domain.

    Args:
        data: A NumPy array, indexed [z, y, x] with any time first and any components last, or a
            dictionary of them; an xarray object; a VTK or PyVista dataset; or a path.
        scalars: The point or cell array. Its name is needed if the data has several that fit.
        persistence_threshold: Pairs of critical points whose values differ by no more than this are
            cancelled.
        threshold_is_absolute: The threshold is in the array's units, not a share of its range.
        compute_critical_points: Output the minima, saddles and maxima.
        compute_descending_separatrices1: Output the lines from saddles to minima.
        compute_ascending_separatrices1: Output the lines from saddles to maxima.
        compute_saddle_connectors: Output the lines between saddles, in 3D.
        compute_descending_separatrices2: Output the surfaces that descend from saddles, in 3D.
        compute_ascending_separatrices2: Output the surfaces that ascend from saddles, in 3D.
        compute_descending_segmentation: Label each point with its minimum.
        compute_ascending_segmentation: Label each point with its maximum.
        compute_final_segmentation: Label each point with the two together.
        compute_persistence_pairs: Output the table of pairs above the threshold.
        compute_persistence_diagram: Output those pairs as a persistence diagram.
        blocks_per_rank: How many blocks each rank cuts its data into. The result does not depend on
            it.
        periodic: Which of the grid's three axes wrap round: the point after the last is the first.
        keep_pairs: Keep the gradient and all pairs in memory, so that a new threshold is quick.
            Auto does so in the GUI and on pvserver. The result does not depend on it, and a command
            or a function, which runs once, gains nothing.
        full_separatrices: Draw every line all the way to its extremum, however much memory that
            takes. Otherwise, if the lines have over 8 points for each of the input's, each ends
            where it joins one.
        merge_radices: How many blocks join in each round of the merge. If their product is less
            than ranks times blocks_per_rank, the merge is partial. With none, it is complete.
        spacing: Between an array's samples, along x, y and z.
        origin: The x, y and z of its first sample.
        axes: Its axes if they are not the usual ones, slowest first, in the letters t, z, y, x, and
            c for components.
        on_cells: Whether its values are on cells, and not on points.
        offset: Under MPI, the index in the whole at which this rank's array starts. Without it,
            every rank gives the whole.
        step: The time step to take, from 0. -1 is the last.
        comm: An mpi4py communicator, all of whose ranks make the call. Tables are then on rank 0,
            and each rank has its share of lines and cells, with any table of those.
        progress: Whether to show a bar. By default long work has one, on a terminal and in a
            notebook.

    Returns:
        A result with these attributes. Those on samples are of the data's own kind.
        - critical_points: The minima, saddles and maxima.
        - separatrices: The lines from the saddles.
        - walls: The surfaces from the saddles, if asked for.
        - labels: The cell of the complex at each sample.
        - descending: The minimum of each sample.
        - ascending: The maximum of each sample.
        - pairs: The persistence pairs above the threshold.
        - diagram: Those pairs as a persistence diagram.

    Raises:
        InputError: The data or a keyword cannot be used.
    """
    return call(_MORSE_SMALE, MorseSmaleResult, locals())


_MORSE_SMALE = Function(
    "morse_smale",
    "parablocks.operations.morse_smale:MorseSmaleOperation",
    "parablocks.filters.parallel.morse_smale:BlockMorseSmale",
)


class PathlinesResult(Result[Data]):
    """What ``pathlines`` returns.

    Attributes:
        lines: The lines, with the time and the flow's arrays.
        table: A row for each of their points.
    """

    lines = InKind[ResultGeometry]()
    table = Attribute[ResultTable]()


def pathlines(
    data: Data,
    *,
    vectors: Names | None = None,
    velocity_units: Text = "",
    coordinates: Literal["Auto", "Cartesian", "Geographic"] = "Auto",
    surface_streamlines: bool = False,
    start_time: Moment = -math.inf,
    end_time: Moment = math.inf,
    start_date: Moment | Duration = "",
    duration: Moment | Duration = "",
    time_step: Duration = 0.0,
    seeds: Seeds | None = None,
    seed_source: Seeds | None = None,
    seed_type: Literal["Random", "Grid", "Line", "Entropy", "Sphere"] = "Random",
    number_of_seeds: int = 100,
    seed_counts: ArrayLike = (5, 5, 5),
    point1: ArrayLike = (0.0, 0.0, 0.0),
    point2: ArrayLike = (0.0, 0.0, 0.0),
    center: ArrayLike = (0.0, 0.0, 0.0),
    radius: float = 0.0,
    release_interval: Duration = 0.0,
    output_mode: Literal["Pathlines", "Streaklines"] = "Pathlines",
    blocks_per_rank: int = 1,
    periodic: ArrayLike = (False, False, False),
    time_units: Text = "",
    allow_inverted_cells: bool = True,
    slopes_on_faces: bool = True,
    time_source: Literal["Auto", "Time Steps", "Simulation"] = "Auto",
    load_balancing: Literal["Off", "Auto", "Always"] = "Auto",
    end_date: Moment | Duration = "",
    integrator_type: Literal["Runge-Kutta 2", "Runge-Kutta 4"] = "Runge-Kutta 4",
    time_steps_in_memory: int = 2,
    random_seed: int = 0,
    output_points_precision: Literal["Single", "Double", "Default"] = "Default",
    spacing: ArrayLike | None = None,
    origin: ArrayLike | None = None,
    axes: str | None = None,
    on_cells: bool = False,
    offset: Sequence[int] | None = None,
    times: ArrayLike | None = None,
    arrays: Names | None = None,
    comm: Communicator | None = None,
    progress: bool | None = None,
) -> PathlinesResult[Data]:
    """Follows particles through a vector field that changes with time.

    Each time step is read once, and only a few are in memory. Between two the field changes
    linearly. The lines are the same on any number of ranks, and end where they meet missing data.
    The input may also be a running simulation, or the flow maps of ``lagrangian``.

    Args:
        data: A NumPy array, indexed [z, y, x] with any time first and any components last, or a
            dictionary of them; an xarray object; a VTK or PyVista dataset; or a path.
        vectors: The point or cell array to follow, with 3 components, or 2 in a plane. Its name is
            needed if the data has several that fit. It may also be the names of its components.
        velocity_units: The units of the vectors, such as 'cm/s', or one for each component, as in
            'm/s, m/s, m/day upward'. Empty means those that the array states. With 'none', or if it
            states none, the numbers are traced as they are.
        coordinates: Geographic takes x and y for longitude and latitude in degrees, on a sphere.
            Auto does so if their units say it, and uses the scale of a map projection. Cartesian
            does neither.
        surface_streamlines: Keep the particles on the input's faces, such as the patches of a wall,
            and ignore its solids. An input that has only faces is always traced so.
        start_time: When the particles set out. -inf is the data's first time, and inf its last.
        end_time: When they stop; by default at the data's last time. Before start_time, they run
            backward.
        start_date: start_time as an ISO date in the data's calendar, such as 2020-01-31.
        duration: How long they move, such as '10 days', in place of end_time. If it is negative
            they run backward, by default from the data's last time.
        time_step: The duration of a step. 0 cuts the time between two of the data's steps into four
            or more, and shorter still for each particle that would cross more than a cell.
        seeds: A row of x, y and perhaps z for each seed, as an array or a table; a VTK or PyVista
            dataset; or a path. Without them, seed_type makes the seeds.
        seed_source: The same as seeds.
        seed_type: How seeds are placed when there is no seeds: in the box between point1 and point2
            at random, on a grid or where the directions' entropy is high; along the line between;
            or at random in the sphere round center.
        number_of_seeds: How many seeds are placed.
        seed_counts: How many seeds are placed along each axis.
        point1: One corner of the seeds' box. If both are 0, the box is round all the data.
        point2: The opposite corner of the seeds' box.
        center: The middle of the seeds' sphere. If it is 0 and so is radius, the middle of the
            data.
        radius: The radius of the seeds' sphere. 0 means a tenth of the data's longest side.
        release_interval: The time between releases of the seeds. 0 means once; for streaklines, at
            every time_step, or 256 times if that is 0 too.
        output_mode: Pathlines gives each particle's path. Streaklines joins, for each seed, the
            places of its particles at end_time.
        blocks_per_rank: How many blocks each rank cuts its data into. The result does not depend on
            it.
        periodic: Which of the grid's three axes wrap round: the point after the last is the first.
        time_units: The units of the input's times, such as 'hours' or 'days since 2020-01-01'.
            Empty means those that it states.
        allow_inverted_cells: Trace through a mesh even if some of its cells are inside out, as
            slivers often are.
        slopes_on_faces: On a model's C grid, let the flow through each face change along that face.
            If this is off it is constant there, as in Parcels, which is less exact.
        time_source: Time Steps fetches the input's steps itself. Simulation takes the one that the
            input has at each update, and goes on from the last. Auto is Simulation under Catalyst.
        load_balancing: Whether busy blocks move to idle ranks. Auto moves them when that gains more
            time than it takes. The result does not depend on it.
        end_date: end_time as an ISO date.
        integrator_type: The method.
        time_steps_in_memory: How many of the data's steps make a time block. With more, ranks wait
            less for each other. The result does not depend on it.
        random_seed: Another number gives other random seeds.
        output_points_precision: The type of the lines' points; the arithmetic is always double.
            Default is double if the vectors are, or if the data lies too far from the origin for
            single.
        spacing: Between an array's samples, along x, y and z.
        origin: The x, y and z of its first sample.
        axes: Its axes if they are not the usual ones, slowest first, in the letters t, z, y, x, and
            c for components.
        on_cells: Whether its values are on cells, and not on points.
        offset: Under MPI, the index in the whole at which this rank's array starts. Without it,
            every rank gives the whole.
        times: Of the steps of an array or of a list.
        arrays: Further arrays of a dictionary, an xarray object or a volume on disk, for the output
            to carry. That of VTK's data carries all.
        comm: An mpi4py communicator, all of whose ranks make the call. Tables are then on rank 0,
            and each rank has its share of lines and cells, with any table of those.
        progress: Whether to show a bar. By default long work has one, on a terminal and in a
            notebook.

    Returns:
        A result with these attributes. Those on samples are of the data's own kind.
        - lines: The lines, with the time and the flow's arrays.
        - table: A row for each of their points.

    Raises:
        InputError: The data or a keyword cannot be used.
    """
    return call(_PATHLINES, PathlinesResult, locals())


_PATHLINES = Function(
    "pathlines",
    "parablocks.operations.pathlines:PathlinesOperation",
    "parablocks.filters.parallel.pathlines:BlockPathlines",
)


class PerformanceResult(Result[Data]):
    """What ``performance`` returns.

    Attributes:
        busy: The seconds that each cell's rank has worked.
        table: The timers and counters of each rank.
    """

    busy = InKind[Array]()
    table = Attribute[ResultTable]()


def performance(
    data: Data,
    *,
    scope: Literal["All", "Simulation", "Analysis"] = "All",
    span: Literal["Whole Run", "Since Last Update"] = "Whole Run",
    measure: Literal["Exclusive", "Inclusive"] = "Exclusive",
    timers: Names = (),
    number_of_timers: int = 5,
    profile_file: Text = "",
    spacing: ArrayLike | None = None,
    origin: ArrayLike | None = None,
    axes: str | None = None,
    on_cells: bool = False,
    offset: Sequence[int] | None = None,
    step: int | None = None,
    comm: Communicator | None = None,
    progress: bool | None = None,
) -> PerformanceResult[Data]:
    """Shows where each rank's time has gone, on that rank's own part of the data.

    The timers are those of parablocks.perf, which the filters use and a simulation can. Each
    becomes a cell array, and a column of a table with a row for each rank.

    Args:
        data: A NumPy array, indexed [z, y, x] with any time first and any components last, or a
            dictionary of them; an xarray object; a VTK or PyVista dataset; or a path.
        scope: Whose time is shown. Analysis is that in filters and Catalyst, and Simulation the
            rest.
        span: All time so far, or that since this filter last ran.
        measure: A timer's seconds without or with those of the timers inside it.
        timers: The timers that become arrays. If none is named, the largest do.
        number_of_timers: How many of the largest timers become arrays.
        profile_file: If it is set, the profile and the trace are saved to this JSON file.
        spacing: Between an array's samples, along x, y and z.
        origin: The x, y and z of its first sample.
        axes: Its axes if they are not the usual ones, slowest first, in the letters t, z, y, x, and
            c for components.
        on_cells: Whether its values are on cells, and not on points.
        offset: Under MPI, the index in the whole at which this rank's array starts. Without it,
            every rank gives the whole.
        step: The time step to take, from 0. -1 is the last.
        comm: An mpi4py communicator, all of whose ranks make the call. Tables are then on rank 0,
            and each rank has its share of lines and cells, with any table of those.
        progress: Whether to show a bar. By default long work has one, on a terminal and in a
            notebook.

    Returns:
        A result with these attributes. Those on samples are of the data's own kind.
        - busy: The seconds that each cell's rank has worked.
        - table: The timers and counters of each rank.

    Raises:
        InputError: The data or a keyword cannot be used.
    """
    return call(_PERFORMANCE, PerformanceResult, locals())


_PERFORMANCE = Function(
    "performance",
    "parablocks.filters.parallel.performance_operation:PerformanceOperation",
    "parablocks.filters.parallel.performance:BlockPerformance",
)


class StreamlinesResult(Result[Data]):
    """What ``streamlines`` returns.

    Attributes:
        lines: The lines, with the time and the flow's arrays.
        table: A row for each of their points.
    """

    lines = InKind[ResultGeometry]()
    table = Attribute[ResultTable]()


def streamlines(
    data: Data,
    *,
    vectors: Names | None = None,
    velocity_units: Text = "",
    coordinates: Literal["Auto", "Cartesian", "Geographic"] = "Auto",
    surface_streamlines: bool = False,
    seeds: Seeds | None = None,
    seed_source: Seeds | None = None,
    seed_type: Literal["Random", "Grid", "Line", "Entropy", "Sphere"] = "Random",
    number_of_seeds: int = 100,
    seed_counts: ArrayLike = (5, 5, 5),
    point1: ArrayLike = (0.0, 0.0, 0.0),
    point2: ArrayLike = (0.0, 0.0, 0.0),
    center: ArrayLike = (0.0, 0.0, 0.0),
    radius: float = 0.0,
    integration_direction: Literal["FORWARD", "BACKWARD", "BOTH"] = "BOTH",
    integrator_type: Literal[
        "Runge-Kutta 2", "Runge-Kutta 4", "Runge-Kutta 4-5"
    ] = "Runge-Kutta 4-5",
    initial_integration_step: float = 0.0,
    initial_step_length: float | None = None,
    maximum_steps: int = 2000,
    maximum_streamline_length: float = 0.0,
    maximum_time: Duration = 0.0,
    compute_vorticity: bool = False,
    blocks_per_rank: int = 1,
    periodic: ArrayLike = (False, False, False),
    time_units: Text = "",
    allow_inverted_cells: bool = True,
    slopes_on_faces: bool = True,
    load_balancing: Literal["Off", "Auto", "Always"] = "Auto",
    random_seed: int = 0,
    output_points_precision: Literal["Single", "Double", "Default"] = "Default",
    integration_step_unit: Literal["Length", "Cell Length"] = "Cell Length",
    minimum_integration_step: float = 0.0,
    minimum_step_length: float | None = None,
    maximum_integration_step: float = 0.0,
    maximum_step_length: float | None = None,
    maximum_error: float = 0.0,
    terminal_speed: float = 1e-12,
    rotation_scale: float = 1.0,
    device: Literal["Auto", "CPU", "CUDA"] = "Auto",
    spacing: ArrayLike | None = None,
    origin: ArrayLike | None = None,
    axes: str | None = None,
    on_cells: bool = False,
    offset: Sequence[int] | None = None,
    step: int | None = None,
    arrays: Names | None = None,
    comm: Communicator | None = None,
    progress: bool | None = None,
) -> StreamlinesResult[Data]:
    """Traces streamlines through a vector field that is split over ranks.

    Each seed gives one whole polyline for each direction, and the lines are the same on any number
    of ranks. A line ends where it meets NaN or a blanked cell.

    Args:
        data: A NumPy array, indexed [z, y, x] with any time first and any components last, or a
            dictionary of them; an xarray object; a VTK or PyVista dataset; or a path.
        vectors: The point or cell array to follow, with 3 components, or 2 in a plane. Its name is
            needed if the data has several that fit. It may also be the names of its components.
        velocity_units: The units of the vectors, such as 'cm/s', or one for each component, as in
            'm/s, m/s, m/day upward'. Empty means those that the array states. With 'none', or if it
            states none, the numbers are traced as they are.
        coordinates: Geographic takes x and y for longitude and latitude in degrees, on a sphere.
            Auto does so if their units say it, and uses the scale of a map projection. Cartesian
            does neither.
        surface_streamlines: Keep the particles on the input's faces, such as the patches of a wall,
            and ignore its solids. An input that has only faces is always traced so.
        seeds: A row of x, y and perhaps z for each seed, as an array or a table; a VTK or PyVista
            dataset; or a path. Without them, seed_type makes the seeds.
        seed_source: The same as seeds.
        seed_type: How seeds are placed when there is no seeds: in the box between point1 and point2
            at random, on a grid or where the directions' entropy is high; along the line between;
            or at random in the sphere round center.
        number_of_seeds: How many seeds are placed.
        seed_counts: How many seeds are placed along each axis.
        point1: One corner of the seeds' box. If both are 0, the box is round all the data.
        point2: The opposite corner of the seeds' box.
        center: The middle of the seeds' sphere. If it is 0 and so is radius, the middle of the
            data.
        radius: The radius of the seeds' sphere. 0 means a tenth of the data's longest side.
        integration_direction: Whether lines run with the flow, against it, or one each way.
        integrator_type: The method. Runge-Kutta 4-5 adapts its step.
        initial_integration_step: The length of a step; for Runge-Kutta 4-5, of the first. 0 means
            0.2, and less across thin cells, so that none is jumped.
        initial_step_length: The same as initial_integration_step.
        maximum_steps: A line ends after this many steps.
        maximum_streamline_length: A line ends at this length. 0 sets no limit.
        maximum_time: A line ends at this IntegrationTime. 0 sets no limit.
        compute_vorticity: Add the point arrays Vorticity, Rotation, AngularVelocity and Normals, by
            which a ribbon shows how the flow turns about a line.
        blocks_per_rank: How many blocks each rank cuts its data into. The result does not depend on
            it.
        periodic: Which of the grid's three axes wrap round: the point after the last is the first.
        time_units: The units of the input's times, such as 'hours' or 'days since 2020-01-01'.
            Empty means those that it states.
        allow_inverted_cells: Trace through a mesh even if some of its cells are inside out, as
            slivers often are.
        slopes_on_faces: On a model's C grid, let the flow through each face change along that face.
            If this is off it is constant there, as in Parcels, which is less exact.
        load_balancing: Whether busy blocks move to idle ranks. Auto moves them when that gains more
            time than it takes. The result does not depend on it.
        random_seed: Another number gives other random seeds.
        output_points_precision: The type of the lines' points; the arithmetic is always double.
            Default is double if the vectors are, or if the data lies too far from the origin for
            single.
        integration_step_unit: What steps are measured in: the data's own units, or diagonals of the
            current cell.
        minimum_integration_step: The shortest adaptive step. 0 means 0.01, and less across thin
            cells.
        minimum_step_length: The same as minimum_integration_step.
        maximum_integration_step: The longest adaptive step. 0 means 0.5, and less across thin
            cells.
        maximum_step_length: The same as maximum_integration_step.
        maximum_error: The error that an adaptive step may make, as a length. 0 means a millionth of
            the cell along each of its axes.
        terminal_speed: A line ends where the flow is no faster than this. The default is less in
            proportion on cells below 0.001.
        rotation_scale: A factor of AngularVelocity and Rotation, and so of a ribbon's twist.
        device: Where particles are moved through an image or a rectilinear grid. Auto is the CPU.
            CUDA needs an NVIDIA GPU, and Parablocks' extra 'cuda'.
        spacing: Between an array's samples, along x, y and z.
        origin: The x, y and z of its first sample.
        axes: Its axes if they are not the usual ones, slowest first, in the letters t, z, y, x, and
            c for components.
        on_cells: Whether its values are on cells, and not on points.
        offset: Under MPI, the index in the whole at which this rank's array starts. Without it,
            every rank gives the whole.
        step: The time step to take, from 0. -1 is the last.
        arrays: Further arrays of a dictionary, an xarray object or a volume on disk, for the output
            to carry. That of VTK's data carries all.
        comm: An mpi4py communicator, all of whose ranks make the call. Tables are then on rank 0,
            and each rank has its share of lines and cells, with any table of those.
        progress: Whether to show a bar. By default long work has one, on a terminal and in a
            notebook.

    Returns:
        A result with these attributes. Those on samples are of the data's own kind.
        - lines: The lines, with the time and the flow's arrays.
        - table: A row for each of their points.

    Raises:
        InputError: The data or a keyword cannot be used.
    """
    return call(_STREAMLINES, StreamlinesResult, locals())


_STREAMLINES = Function(
    "streamlines",
    "parablocks.operations.streamlines:StreamlinesOperation",
    "parablocks.filters.parallel.streamlines:BlockStreamlines",
)


class ThresholdResult(Result[Data]):
    """What ``threshold`` returns.

    Attributes:
        cells: The cells that are kept, with their arrays.
        mask: With the output mode Mask: 1 for each of those.
    """

    cells = InKind[ResultGeometry]()
    mask = InKind[Array]()


def threshold(
    data: Data,
    *,
    scalars: Names | None = None,
    threshold_method: Literal[
        "Between", "Below Lower Threshold", "Above Upper Threshold"
    ] = "Between",
    lower_threshold: float = -math.inf,
    upper_threshold: float = math.inf,
    all_scalars: bool = True,
    use_continuous_cell_range: bool = False,
    invert: bool = False,
    selected_component: int = 0,
    output_mode: Literal["Cells", "Mask"] = "Cells",
    component_mode: Literal["Selected", "All", "Any"] = "Selected",
    device: Literal["Auto", "CPU", "CUDA"] = "Auto",
    spacing: ArrayLike | None = None,
    origin: ArrayLike | None = None,
    axes: str | None = None,
    on_cells: bool = False,
    offset: Sequence[int] | None = None,
    step: int | None = None,
    arrays: Names | None = None,
    comm: Communicator | None = None,
    progress: bool | None = None,
) -> ThresholdResult[Data]:
    """Keeps the cells whose values lie in a range.

    It keeps the cells and arrays that ParaView's Threshold keeps, from any dataset. NaN lies in no
    range, and blanked cells are never kept.

    Args:
        data: A NumPy array, indexed [z, y, x] with any time first and any components last, or a
            dictionary of them; an xarray object; a VTK or PyVista dataset; or a path.
        scalars: The point or cell array to test. Its name is needed if the data has several that
            fit.
        threshold_method: Which values pass. The thresholds themselves always do.
        lower_threshold: The lower end of the range.
        upper_threshold: The upper end of the range.
        all_scalars: With point values, a cell needs all of its points to pass. If off, one will do.
        use_continuous_cell_range: With point values and all_scalars off, keep a cell if the span of
            its values meets the range between the two thresholds, whatever the method.
        invert: Keep the cells that would be dropped, and drop the others.
        selected_component: The component of a vector to test, from 0. The number of components
            means the magnitude.
        output_mode: Cells gives the kept cells as an unstructured grid. Mask gives the input with
            the cell array ThresholdMask, which is 1 where a cell is kept and costs a byte a cell.
        component_mode: Which components of a vector must pass.
        device: Where the work is done. Auto is the CPU. CUDA needs an NVIDIA GPU, and Parablocks'
            extra 'cuda'.
        spacing: Between an array's samples, along x, y and z.
        origin: The x, y and z of its first sample.
        axes: Its axes if they are not the usual ones, slowest first, in the letters t, z, y, x, and
            c for components.
        on_cells: Whether its values are on cells, and not on points.
        offset: Under MPI, the index in the whole at which this rank's array starts. Without it,
            every rank gives the whole.
        step: The time step to take, from 0. -1 is the last.
        arrays: Further arrays of a dictionary, an xarray object or a volume on disk, for the output
            to carry. That of VTK's data carries all.
        comm: An mpi4py communicator, all of whose ranks make the call. Tables are then on rank 0,
            and each rank has its share of lines and cells, with any table of those.
        progress: Whether to show a bar. By default long work has one, on a terminal and in a
            notebook.

    Returns:
        A result with these attributes. Those on samples are of the data's own kind.
        - cells: The cells that are kept, with their arrays.
        - mask: With the output mode Mask: 1 for each of those.

    Raises:
        InputError: The data or a keyword cannot be used.
    """
    return call(_THRESHOLD, ThresholdResult, locals())


_THRESHOLD = Function(
    "threshold",
    "parablocks.operations.threshold:ThresholdOperation",
    "parablocks.filters.threshold:BlockThreshold",
)


class VoronoiResult(Result[Data]):
    """What ``voronoi`` returns.

    Attributes:
        cells: The polyhedra.
        table: The site, the volume and the density of each.
    """

    cells = InKind[ResultGeometry]()
    table = Attribute[ResultTable]()


def voronoi(
    data: Data,
    *,
    bounds: ArrayLike = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0),
    minimum_volume: float = 0.0,
    blocks_per_rank: int = 1,
    periodic: ArrayLike = (False, False, False),
    step: int | None = None,
    arrays: Names | None = None,
    comm: Communicator | None = None,
    progress: bool | None = None,
) -> VoronoiResult[Data]:
    """Gives each point the polyhedron of the places that are nearer to it than to any other.

    The cells fill a box, and have their volumes, the density, and the points' arrays. Points in one
    place share a cell.

    Args:
        data: A row of x, y and perhaps z for each point, as an array or a table; a VTK or PyVista
            dataset; or a path.
        bounds: The box: the least and the greatest x, y and z. Where the two are equal, the points'
            own. A periodic axis needs them.
        minimum_volume: Smaller cells are left out. The large ones are the voids.
        blocks_per_rank: How many blocks each rank cuts its data into. The result does not depend on
            it.
        periodic: Which of the grid's three axes wrap round: the point after the last is the first.
        step: The time step to take, from 0. -1 is the last.
        arrays: Further arrays of a dictionary, an xarray object or a volume on disk, for the output
            to carry. That of VTK's data carries all.
        comm: An mpi4py communicator, all of whose ranks make the call. Tables are then on rank 0,
            and each rank has its share of lines and cells, with any table of those.
        progress: Whether to show a bar. By default long work has one, on a terminal and in a
            notebook.

    Returns:
        A result with these attributes. Those on samples are of the data's own kind.
        - cells: The polyhedra.
        - table: The site, the volume and the density of each.

    Raises:
        InputError: The data or a keyword cannot be used.
    """
    return call(_VORONOI, VoronoiResult, locals())


_VORONOI = Function(
    "voronoi",
    "parablocks.operations.voronoi:VoronoiOperation",
    "parablocks.filters.parallel.voronoi:BlockVoronoi",
)


def read(
    path: Data,
    *,
    step: int | None = None,
    comm: Communicator | None = None,
    grid: Text = "",
    grid_file: Text = "",
    member: int = -1,
    missing_values: ArrayLike = (),
    dimensions: ArrayLike = (0, 0, 0),
    data_scalar_type: DTypeLike = "float",
    number_of_scalar_components: int = 1,
    data_byte_order: Literal["BigEndian", "LittleEndian"] = "LittleEndian",
    header_size: int = -1,
    data_origin: ArrayLike = (0.0, 0.0, 0.0),
    data_spacing: ArrayLike = (1.0, 1.0, 1.0),
    scalar_array_name: Text = "",
    axes: Text = "",
    join_vectors: bool = True,
    vector_components: Names = (),
    vector_frame: Literal["Auto", "Grid", "East"] = "Auto",
    index_space: bool = False,
    ignore_file_times: bool = False,
    exact_integers: bool = True,
    voi: ArrayLike = (0, -1, 0, -1, 0, -1),
    sample_rate: ArrayLike = (1, 1, 1),
) -> Any:
    """Open a file, a series of files or a solver's output, for the other functions to take.

    The keywords after comm are for volumes: raw, NRRD, MetaImage, BOV, NumPy, HDF5 and netCDF.

    Args:
        path: A file, a pattern such as step*.npy, or a list of files. It may also be an xarray
            object that needs some of these keywords.
        step: The time step to take, from 0. -1 is the last. Without it, a volume has all, and a
            dataset the first.
        comm: An mpi4py communicator, each of whose ranks gets its piece of a dataset.
        grid: For HDF5 and netCDF files with several grids: a grid's label, its group, or a variable
            on it. Empty means the first of those with most axes.
        grid_file: For the output of an ocean or weather model: the netCDF file with its
            coordinates, masks and depths. Empty means one among the files, or beside them under the
            model's usual name.
        member: Which member of an ensemble is read, from 0; likewise for any axis that is neither
            space nor time. With -1 it is the first, and a warning tells if there are more.
        missing_values: Values that mean missing although the file does not say so, such as -9999 or
            1e20. They become NaN in every array.
        dimensions: For raw files: the number of points along x, y and z. x is the fastest in the
            file.
        data_scalar_type: For raw files: the type of the values. It may be NumPy's. As in C, float
            has 32 bits, and double 64.
        number_of_scalar_components: For raw files: how many values each point has.
        data_byte_order: For raw files: the order of a value's bytes.
        header_size: For raw files: the bytes before the values. With -1 there are none, and none
            after them.
        data_origin: The first point, if the format does not say.
        data_spacing: The distance between points, if the format does not say.
        scalar_array_name: The name of an array that has none. Empty means MetaImage or ImageFile,
            as in ParaView.
        axes: What an array's axes are, slowest first, in the letters t, z, y, x, c for components
            and e for members: czyx, say. Empty means what the file says, or else the likeliest.
        join_vectors: Also offer a vector for variables that are named like its components: u, v, w
            or x-velocity, y-velocity, z-velocity.
        vector_components: Two or three variables to join as the array vector.
        vector_frame: On a curvilinear or projected grid: whether the components in the file point
            along the grid's axes, or east and north. Auto goes by the model and by their names.
        index_space: Read a model's output as it is stored: one of its grids, by its indices or its
            plain axes, with nothing turned, masked or moved to other points.
        ignore_file_times: Count the steps from 0 in the order of the files' names, whatever times
            the files state.
        exact_integers: Keep 64-bit integers that a float would round, and blank their missing
            samples. If this is off, they become floats with NaN, as other integers with missing
            values do.
        voi: The sub-box to read: the first and last index along x, y and z. -1 is the last of all.
        sample_rate: The stride along x, y and z: 2 reads every other point.

    Returns:
        A volume of which no values have been read. It has ``names`` and ``times``, and
        ``volume["name"]`` is a NumPy array. For a .csv file, a table. For any other format, VTK's
        dataset of one step.

    Raises:
        InputError: A file or a keyword cannot be used.
    """
    arguments = dict(locals())
    from parablocks.api import reading  # which the other functions do without

    return made_from(path, reading.read(**arguments))


def render(
    data: Data,
    path: Text | None = None,
    *,
    scalars: str | None = None,
    component: int | None = None,
    preset: Text = "Cool to Warm",
    range: ArrayLike | None = None,
    opacity: ArrayLike | None = None,
    unit_distance: float | None = None,
    sample_distance: float | None = None,
    shade: bool = True,
    background: ArrayLike = (0.09, 0.1, 0.13),
    size: ArrayLike = (768, 768),
    direction: ArrayLike | None = None,
    position: ArrayLike | None = None,
    focal_point: ArrayLike | None = None,
    view_up: ArrayLike = (0, 0, 1),
    view_angle: float = 30,
    parallel: bool = False,
    zoom: float = 1,
    orbit: int | None = None,
    memory: int | str | None = None,
    spacing: ArrayLike | None = None,
    origin: ArrayLike | None = None,
    axes: str | None = None,
    on_cells: bool = False,
    offset: Sequence[int] | None = None,
    step: int | None = None,
    comm: Communicator | None = None,
    progress: bool | None = None,
) -> Picture:
    """Draw a volume by ray casting, on the processor and without a display.

    Args:
        data: A NumPy array, indexed [z, y, x] with any components last; an xarray object; a VTK or
            PyVista image or rectilinear grid; or a path. A volume on disk may exceed the memory.
        path: A .png or .jpg file to save the picture to.
        scalars: The array. By default the active or the first scalar.
        component: That of a vector, from 0. By default its magnitude.
        preset: A colour map of ParaView's, or a .json file that it exported.
        range: The values at the map's ends. By default those of nearly all data.
        opacity: Pairs of a value and its opacity. By default the commonest values are transparent.
        unit_distance: The thickness that has those opacities. By default a cell's diagonal.
        sample_distance: Between the samples of a ray. By default half a cell or less.
        shade: Light the volume by its gradient.
        background: Red, green and blue, from 0 to 1.
        size: The width and the height, in pixels.
        direction: The way that the camera looks at all of the volume. By default from a corner.
        position: Where it is instead, which may be within the volume.
        focal_point: What it looks at. By default the centre.
        view_up: The direction that is up in the picture.
        view_angle: From the top to the bottom, in degrees.
        parallel: Project in parallel, not in perspective.
        zoom: Magnify so many times.
        orbit: Take so many pictures on a circle round the focal point. Their files' names end in
            _000 and so on.
        memory: The most that a rank may take, in bytes or as 512M. By default half of what is free.
        spacing: Between an array's samples, along x, y and z.
        origin: The x, y and z of its first sample.
        axes: Its axes if they are not the usual ones, slowest first, in the letters t, z, y, x, and
            c for components.
        on_cells: Whether its values are on cells, and not on points.
        offset: Under MPI, the index in the whole at which this rank's array starts. Without it,
            every rank gives the whole.
        step: The time step to take, from 0. -1 is the last.
        comm: An mpi4py communicator, all of whose ranks make the call.
        progress: Whether to show a bar. By default long work has one, on a terminal and in a
            notebook.

    Returns:
        The picture, on every rank. A notebook shows it, and ``numpy.asarray`` gives its pixels.

    Raises:
        InputError: The data or a keyword cannot be used.
    """
    arguments = dict(locals())
    from parablocks.api.rendering import cast_rays  # which the other functions do without

    return cast_rays(arguments)
