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
        entropy: The entropy of the window around each sample.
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
    """Measures how varied a field is: around each point, in each block, and as a whole.

    The measure is Shannon's entropy of a histogram, in bits. Scalars are binned by value, and
    vectors by direction. NaN, infinities, missing values and vectors without a direction are not
    counted. On a mesh, each point or cell is weighted by its volume.

    Args:
        data: A NumPy array, indexed [z, y, x] with any time first and any components last, or a
            dictionary of them; an xarray object; a VTK or PyVista dataset; or a path.
        field: The point or cell array: a scalar, or a vector. Its name is needed if the data has
            several that fit.
        bins: The number of bins in the histogram. 0 means 64 for scalars, 60 for vectors in a
            plane, and 360 for vectors in space.
        radius: The size of the window around each point. On a grid it reaches this many points each
            way, so 3 gives a cube of 7 points a side. On a mesh it is this many rings of
            neighbours.
        coordinates: What x and y mean. Geographic takes them as longitude and latitude in degrees,
            on a sphere. Cartesian takes them as plain lengths. Auto is Geographic if their units
            are those of longitude and latitude, and on a projected map it corrects lengths by the
            map's scale.
        blocks_per_rank: How many blocks each rank cuts its data into. The result does not depend on
            it.
        periodic: Which of the grid's three axes are periodic. On such an axis, the first point is
            the neighbour of the last.
        spacing: For an array: the distance between its samples along x, y and z.
        origin: For an array: the x, y and z of its first sample.
        axes: For an array: the order of its axes, slowest first, if it is not the usual one. The
            letters are t, z, y, x, and c for components, as in 'xyz'.
        on_cells: For an array: whether its values belong to the cells of the grid, and not to its
            points.
        offset: Under MPI: the index in the whole array at which this rank's piece starts. Without
            it, every rank must give the whole array.
        step: Which time step to take, counted from 0. -1 is the last.
        comm: An mpi4py communicator, all of whose ranks must make the call. Each rank then gets its
            share of any lines or cells, and their rows of the table. Other tables are on rank 0.
        progress: Whether to show a progress bar. By default, long work shows one on a terminal and
            in a notebook.

    Returns:
        A result with the following attributes. A sample is a point or a cell that has a value. An
        attribute with a value for each sample has the type and the shape of the data.

        - entropy: The entropy of the window around each sample.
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
    """Follows features through time, and finds where they appear, vanish, merge and split.

    The features of each time step are those that ``features`` finds: the connected regions in which
    a scalar lies in a range. Two features of consecutive steps are linked if they overlap. Where
    features merge or split, the two that overlap in the most points or cells have the same TrackId.
    Each time step is read once. The input may also be a running simulation.

    Args:
        data: A NumPy array, indexed [z, y, x] with any time first and any components last, or a
            dictionary of them; an xarray object; a VTK or PyVista dataset; or a path.
        scalars: The point or cell array. Its name is needed if the data has several that fit.
        lower_threshold: The lower end of the range.
        upper_threshold: The upper end of the range.
        connectivity: How many neighbours a point or cell has in a 3D grid: the 6 across faces, the
            18 across faces and edges, or the 26 across faces, edges and corners. The points of a
            mesh are always neighbours along its edges, whatever this says.
        minimum_size: Features with fewer points or cells than this are dropped.
        grow: Extend the features into the rest of the data by a watershed, until every point or
            cell that they can reach belongs to one.
        coordinates: What x and y mean. Geographic takes them as longitude and latitude in degrees,
            on a sphere. Cartesian takes them as plain lengths. Auto is Geographic if their units
            are those of longitude and latitude, and on a projected map it corrects lengths by the
            map's scale.
        blocks_per_rank: How many blocks each rank cuts its data into. The result does not depend on
            it.
        periodic: Which of the grid's three axes are periodic. On such an axis, the first point is
            the neighbour of the last.
        time_source: Where the time steps come from. With Time Steps, the filter asks its input for
            each of them, as from a series of files. With Simulation, each update brings one new
            step, and the filter continues from the one before. Auto is Simulation under Catalyst,
            and otherwise Time Steps.
        spacing: For an array: the distance between its samples along x, y and z.
        origin: For an array: the x, y and z of its first sample.
        axes: For an array: the order of its axes, slowest first, if it is not the usual one. The
            letters are t, z, y, x, and c for components, as in 'xyz'.
        on_cells: For an array: whether its values belong to the cells of the grid, and not to its
            points.
        offset: Under MPI: the index in the whole array at which this rank's piece starts. Without
            it, every rank must give the whole array.
        times: The time of each step, for an array with a time axis or a list of datasets.
        comm: An mpi4py communicator, all of whose ranks must make the call. Each rank then gets its
            share of any lines or cells, and their rows of the table. Other tables are on rank 0.
        progress: Whether to show a progress bar. By default, long work shows one on a terminal and
            in a notebook.

    Returns:
        A result with the following attributes. A sample is a point or a cell that has a value. An
        attribute with a value for each sample has the type and the shape of the data.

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
        labels: The number of the feature that each sample belongs to, or -1.
        table: A row for each feature, with its size, its place and its extreme values.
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

    These regions are the features. The array FeatureId numbers them from 0, in the order of their
    first point or cell, and is -1 elsewhere. Missing values belong to no feature. On longitudes and
    latitudes, sizes are in metres, and features join across the seam of a global grid.

    Args:
        data: A NumPy array, indexed [z, y, x] with any time first and any components last, or a
            dictionary of them; an xarray object; a VTK or PyVista dataset; or a path.
        scalars: The point or cell array. Its name is needed if the data has several that fit.
        lower_threshold: The lower end of the range.
        upper_threshold: The upper end of the range.
        connectivity: How many neighbours a point or cell has in a 3D grid: the 6 across faces, the
            18 across faces and edges, or the 26 across faces, edges and corners. The points of a
            mesh are always neighbours along its edges, whatever this says.
        minimum_size: Features with fewer points or cells than this are dropped.
        grow: Extend the features into the rest of the data by a watershed, until every point or
            cell that they can reach belongs to one.
        coordinates: What x and y mean. Geographic takes them as longitude and latitude in degrees,
            on a sphere. Cartesian takes them as plain lengths. Auto is Geographic if their units
            are those of longitude and latitude, and on a projected map it corrects lengths by the
            map's scale.
        blocks_per_rank: How many blocks each rank cuts its data into. The result does not depend on
            it.
        periodic: Which of the grid's three axes are periodic. On such an axis, the first point is
            the neighbour of the last.
        spacing: For an array: the distance between its samples along x, y and z.
        origin: For an array: the x, y and z of its first sample.
        axes: For an array: the order of its axes, slowest first, if it is not the usual one. The
            letters are t, z, y, x, and c for components, as in 'xyz'.
        on_cells: For an array: whether its values belong to the cells of the grid, and not to its
            points.
        offset: Under MPI: the index in the whole array at which this rank's piece starts. Without
            it, every rank must give the whole array.
        step: Which time step to take, counted from 0. -1 is the last.
        comm: An mpi4py communicator, all of whose ranks must make the call. Each rank then gets its
            share of any lines or cells, and their rows of the table. Other tables are on rank 0.
        progress: Whether to show a progress bar. By default, long work shows one on a terminal and
            in a notebook.

    Returns:
        A result with the following attributes. A sample is a point or a cell that has a value. An
        attribute with a value for each sample has the type and the shape of the data.

        - labels: The number of the feature that each sample belongs to, or -1.
        - table: A row for each feature, with its size, its place and its extreme values.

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
        ftle: The exponent at each point of the output image.
        flow_map: The position at which each particle ends.
        reasons: Why each particle ends: 7 if it lasted, 1 if it left the data, and 8 if it met
            missing values.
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
    """Measures how fast neighbouring particles separate: the finite-time Lyapunov exponent.

    The output is an image. A particle starts at each of its points and moves with the flow, and the
    exponent comes from where neighbours end. Ridges of the exponent mark where the flow repels
    particles, or, if time runs backward, where it attracts them. An input without time steps is
    taken as a steady flow. The input may also be a running simulation, or the flow maps that
    ``lagrangian`` has saved.

    Args:
        data: A NumPy array, indexed [z, y, x] with any time first and any components last, or a
            dictionary of them; an xarray object; a VTK or PyVista dataset; or a path.
        vectors: The point or cell array to follow, with 3 components, or 2 in a plane. Its name is
            needed if the data has several that fit. It may also be the names of its components.
        velocity_units: The units of the vectors, such as 'cm/s', or one unit for each component, as
            in 'm/s, m/s, m/day upward'. If this is empty, the units that the array states are used.
            If it states none, or if this is 'none', the numbers are not converted.
        coordinates: What x and y mean. Geographic takes them as longitude and latitude in degrees,
            on a sphere. Cartesian takes them as plain lengths. Auto is Geographic if their units
            are those of longitude and latitude, and on a projected map it corrects lengths by the
            map's scale.
        surface_streamlines: Trace along the input's 2D cells, such as the patches of a wall, and
            ignore its 3D cells. An input that has only 2D cells is always traced in this way.
        start_time: The time at which the particles start. -inf means the data's first time, and inf
            its last.
        end_time: The time at which the particles stop; by default the data's last time. If it is
            before start_time, they move backward in time.
        start_date: The start as an ISO date in the data's calendar, such as 2020-01-31. Give it in
            place of start_time.
        duration: How long the particles move, such as '10 days'. Give it in place of end_time. If
            it is negative, they move backward in time, by default from the data's last time.
        time_step: The duration of one integration step. With 0, the time between two of the data's
            time steps is cut into four steps or more, and a particle that would cross more than one
            cell in a step takes shorter ones.
        sampling_dimensions: The number of points of the output image along x, y and z. A particle
            starts at each. 0 means as many as the input has, if that is an image or a rectilinear
            grid. For an ocean or weather model, 0 gives one layer at the surface, at least as fine
            as the model's grid. For any other input it means 64.
        keep_stopped_particles: Use the place at which a particle stopped, if it leaves the data or
            meets missing values. That draws ridges which the flow does not have. If this is off,
            the exponent of such a particle is NaN.
        blocks_per_rank: How many blocks each rank cuts its data into. The result does not depend on
            it.
        periodic: Which of the grid's three axes are periodic. On such an axis, the first point is
            the neighbour of the last.
        time_units: The units of the input's times, such as 'hours' or 'days since 2020-01-01'. If
            this is empty, the units that the input states are used.
        allow_inverted_cells: Trace through a mesh even if some of its cells are inside out, as very
            thin cells often are. If this is off, such cells are an error.
        slopes_on_faces: For an ocean or weather model that stores velocities on the faces of its
            cells (a C grid): let the flow through a face vary along that face. If this is off, it
            is constant on each face, as in Parcels, which is less exact.
        time_source: Where the time steps come from. With Time Steps, the filter asks its input for
            each of them, as from a series of files. With Simulation, each update brings one new
            step, and the filter continues from the one before. Auto is Simulation under Catalyst,
            and otherwise Time Steps.
        load_balancing: Whether blocks with many particles move to ranks that have little to do.
            Auto moves them if that is expected to save more time than it takes. The result does not
            depend on it.
        end_date: The end as an ISO date in the data's calendar. Give it in place of end_time.
        integrator_type: The method of integration.
        time_steps_in_memory: How many of the data's time steps are in memory at once. With more,
            the ranks wait less for each other. The result does not depend on it.
        sampling_bounds: The bounds of the output image: xmin, xmax, ymin, ymax, zmin, zmax. If all
            are 0, the image covers the input.
        spacing: For an array: the distance between its samples along x, y and z.
        origin: For an array: the x, y and z of its first sample.
        axes: For an array: the order of its axes, slowest first, if it is not the usual one. The
            letters are t, z, y, x, and c for components, as in 'xyz'.
        on_cells: For an array: whether its values belong to the cells of the grid, and not to its
            points.
        offset: Under MPI: the index in the whole array at which this rank's piece starts. Without
            it, every rank must give the whole array.
        times: The time of each step, for an array with a time axis or a list of datasets.
        step: Which time step to take, counted from 0. -1 is the last.
        comm: An mpi4py communicator, all of whose ranks must make the call. Each rank then gets its
            share of any lines or cells, and their rows of the table. Other tables are on rank 0.
        progress: Whether to show a progress bar. By default, long work shows one on a terminal and
            in a notebook.

    Returns:
        A result with the following attributes. A sample is a point or a cell that has a value. An
        attribute with a value for each sample has the type and the shape of the data.

        - ftle: The exponent at each point of the output image.
        - flow_map: The position at which each particle ends.
        - reasons: Why each particle ends: 7 if it lasted, 1 if it left the data, and 8 if it met
          missing values.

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
        labels: The number of the cluster that each sample belongs to, or -1.
        table: A row for each cluster, with its size, its centre and its inertia, which is the sum
            of the squared distances from that centre.
        iterations: The number of iterations that were run.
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

    The array ClusterId numbers the clusters from 0. It is -1 for a point or cell that is blanked,
    or that has NaN or an infinity among its values.

    Args:
        data: A NumPy array, indexed [z, y, x] with any time first and any components last, or a
            dictionary of them; an xarray object; a VTK or PyVista dataset; or a path. A matrix or a
            table has a row for each sample, and a column for each variable.
        variables: The arrays to cluster by, with all their components. If none is named and
            use_coordinates is off, the active scalars are used, or the coordinates if there are no
            scalars.
        use_coordinates: Also cluster by the points' positions, or the cells' centres.
        association: Whether points or cells are clustered. Auto takes the points if they have all
            the named arrays, and otherwise the cells.
        k: The number of clusters.
        standardize: Scale each component to a standard deviation of 1 first, so that arrays in
            different units count alike.
        max_num_iterations: The greatest number of iterations of Lloyd's algorithm.
        tolerance: The iterations end once no more than this fraction of the points or cells change
            their cluster.
        seed: The seed of the random choice of the first centres. Another seed may give other
            clusters.
        initial_centers: The k centres to start from, in place of random ones. List them one after
            another. Each has the components of the arrays in their order, and then x, y and z if
            the coordinates are used.
        spacing: For an array: the distance between its samples along x, y and z.
        origin: For an array: the x, y and z of its first sample.
        axes: For an array: the order of its axes, slowest first, if it is not the usual one. The
            letters are t, z, y, x, and c for components, as in 'xyz'.
        on_cells: For an array: whether its values belong to the cells of the grid, and not to its
            points.
        offset: Under MPI: the index in the whole array at which this rank's piece starts. Without
            it, every rank must give the whole array.
        step: Which time step to take, counted from 0. -1 is the last.
        comm: An mpi4py communicator, all of whose ranks must make the call. Each rank then gets its
            share of any lines or cells, and their rows of the table. Other tables are on rank 0.
        progress: Whether to show a progress bar. By default, long work shows one on a terminal and
            in a notebook.

    Returns:
        A result with the following attributes. A sample is a point or a cell that has a value. An
        attribute with a value for each sample has the type and the shape of the data.

        - labels: The number of the cluster that each sample belongs to, or -1.
        - table: A row for each cluster, with its size, its centre and its inertia, which is the sum
          of the squared distances from that centre.
        - iterations: The number of iterations that were run.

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
        flow_map: The position at which each particle of the last map ends.
        reasons: Why each particle ends: 7 if it lasted, 1 if it left the data, 8 if it met missing
            values, and 9 if it was dropped.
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
    """Records a flow as flow maps, which can be far smaller than its time steps.

    A flow map says where the flow carries each point of an image during an interval of time. A
    particle starts at each point, and advances with each time step of a simulation or of a series
    of files. After interval steps the particles' positions are written to a file, and they start
    again. ``pathlines`` and ``ftle`` take the saved maps as their input. The output is the latest
    map.

    Args:
        data: A NumPy array, indexed [z, y, x] with any time first and any components last, or a
            dictionary of them; an xarray object; a VTK or PyVista dataset; or a path.
        vectors: The point or cell array to follow, with 3 components, or 2 in a plane. Its name is
            needed if the data has several that fit. It may also be the names of its components.
        velocity_units: The units of the vectors, such as 'cm/s', or one unit for each component, as
            in 'm/s, m/s, m/day upward'. If this is empty, the units that the array states are used.
            If it states none, or if this is 'none', the numbers are not converted.
        coordinates: What x and y mean. Geographic takes them as longitude and latitude in degrees,
            on a sphere. Cartesian takes them as plain lengths. Auto is Geographic if their units
            are those of longitude and latitude, and on a projected map it corrects lengths by the
            map's scale.
        surface_streamlines: Trace along the input's 2D cells, such as the patches of a wall, and
            ignore its 3D cells. An input that has only 2D cells is always traced in this way.
        sampling_dimensions: The number of points of the output image along x, y and z. A particle
            starts at each. 0 means as many as the input has, if that is an image or a rectilinear
            grid. For an ocean or weather model, 0 gives one layer at the surface, at least as fine
            as the model's grid. For any other input it means 64.
        interval: The number of time steps that one map covers.
        method: What happens to a particle that leaves its rank's part of the data. Exchange sends
            it to the next rank, and so gives the same maps on any number of ranks. Communication
            Free drops it, so that the ranks communicate only to write a map.
        directory: The folder that the maps are written to. If this is empty, no map is written.
        checkpoint_interval: The number of time steps between checkpoints. A checkpoint saves the
            particles, so that a simulation can restart from that step. With 0, one is written only
            when SaveCheckpoint or Finish is called.
        blocks_per_rank: How many blocks each rank cuts its data into. The result does not depend on
            it.
        periodic: Which of the grid's three axes are periodic. On such an axis, the first point is
            the neighbour of the last.
        time_units: The units of the input's times, such as 'hours' or 'days since 2020-01-01'. If
            this is empty, the units that the input states are used.
        allow_inverted_cells: Trace through a mesh even if some of its cells are inside out, as very
            thin cells often are. If this is off, such cells are an error.
        slopes_on_faces: For an ocean or weather model that stores velocities on the faces of its
            cells (a C grid): let the flow through a face vary along that face. If this is off, it
            is constant on each face, as in Parcels, which is less exact.
        time_source: Where the time steps come from. With Time Steps, the filter asks its input for
            each of them, as from a series of files. With Simulation, each update brings one new
            step, and the filter continues from the one before. Auto is Simulation under Catalyst,
            and otherwise Time Steps.
        sampling_bounds: The bounds of the output image: xmin, xmax, ymin, ymax, zmin, zmax. If all
            are 0, the image covers the input.
        spacing: For an array: the distance between its samples along x, y and z.
        origin: For an array: the x, y and z of its first sample.
        axes: For an array: the order of its axes, slowest first, if it is not the usual one. The
            letters are t, z, y, x, and c for components, as in 'xyz'.
        on_cells: For an array: whether its values belong to the cells of the grid, and not to its
            points.
        offset: Under MPI: the index in the whole array at which this rank's piece starts. Without
            it, every rank must give the whole array.
        times: The time of each step, for an array with a time axis or a list of datasets.
        comm: An mpi4py communicator, all of whose ranks must make the call. Each rank then gets its
            share of any lines or cells, and their rows of the table. Other tables are on rank 0.
        progress: Whether to show a progress bar. By default, long work shows one on a terminal and
            in a notebook.

    Returns:
        A result with the following attributes. A sample is a point or a cell that has a value. An
        attribute with a value for each sample has the type and the shape of the data.

        - flow_map: The position at which each particle of the last map ends.
        - reasons: Why each particle ends: 7 if it lasted, 1 if it left the data, 8 if it met
          missing values, and 9 if it was dropped.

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
        arcs: The lines that join the nodes.
        labels: The number of the arc that each sample lies on.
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
    """Finds the merge tree of a scalar field: how the regions below a level appear and join.

    As the level rises, a region appears at each minimum, and regions join at saddles. That gives
    the join tree. The split tree does the same from the maxima down. Branches of low persistence
    are pruned, and the tree is the same on any number of ranks. Each point gets the number of the
    arc that it lies on, and its value in a simplified field that lacks the pruned extrema.

    Args:
        data: A NumPy array, indexed [z, y, x] with any time first and any components last, or a
            dictionary of them; an xarray object; a VTK or PyVista dataset; or a path.
        scalars: The point or cell array. Its name is needed if the data has several that fit.
        tree_type: Join gives the tree whose leaves are the minima, and Split the tree whose leaves
            are the maxima.
        persistence_threshold: Branches with no more than this persistence are pruned. A branch's
            persistence is the difference between the values at its two ends. The threshold is a
            fraction of the array's range, unless threshold_is_absolute is on.
        threshold_is_absolute: Take persistence_threshold in the array's own units, and not as a
            fraction of its range.
        blocks_per_rank: How many blocks each rank cuts its data into. The result does not depend on
            it.
        periodic: Which of the grid's three axes are periodic. On such an axis, the first point is
            the neighbour of the last.
        keep_pairs: Keep the discrete gradient and the persistence pairs in memory after a run, so
            that a run with another threshold is quick. Auto does so in the GUI and on pvserver. The
            result does not depend on it. A command or a Python function runs only once, and gains
            nothing.
        spacing: For an array: the distance between its samples along x, y and z.
        origin: For an array: the x, y and z of its first sample.
        axes: For an array: the order of its axes, slowest first, if it is not the usual one. The
            letters are t, z, y, x, and c for components, as in 'xyz'.
        on_cells: For an array: whether its values belong to the cells of the grid, and not to its
            points.
        offset: Under MPI: the index in the whole array at which this rank's piece starts. Without
            it, every rank must give the whole array.
        step: Which time step to take, counted from 0. -1 is the last.
        comm: An mpi4py communicator, all of whose ranks must make the call. Each rank then gets its
            share of any lines or cells, and their rows of the table. Other tables are on rank 0.
        progress: Whether to show a progress bar. By default, long work shows one on a terminal and
            in a notebook.

    Returns:
        A result with the following attributes. A sample is a point or a cell that has a value. An
        attribute with a value for each sample has the type and the shape of the data.

        - nodes: The extrema and saddles of the tree.
        - arcs: The lines that join the nodes.
        - labels: The number of the arc that each sample lies on.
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
        separatrices: The lines that follow the gradient from the saddles.
        walls: The surfaces that descend or ascend from the saddles, if they were asked for.
        labels: For each sample, a number for its minimum and its maximum together.
        descending: For each sample, the number of the minimum that it descends to.
        ascending: For each sample, the number of the maximum that it ascends to.
        pairs: A row for each pair of critical points whose persistence is above the threshold.
        diagram: The persistence diagram of those pairs.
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

    Together they are the Morse-Smale complex. The critical points are the minima, saddles and
    maxima. The separatrices are the lines and surfaces that follow the gradient from the saddles.
    The segmentation labels each point by the minimum and the maximum that the gradient leads to.
    Pairs of critical points with low persistence are removed as noise. The result is the same on
    any number of ranks. Missing values are holes in the domain.

    Args:
        data: A NumPy array, indexed [z, y, x] with any time first and any components last, or a
            dictionary of them; an xarray object; a VTK or PyVista dataset; or a path.
        scalars: The point or cell array. Its name is needed if the data has several that fit.
        persistence_threshold: Pairs of critical points with no more than this persistence are
            removed. A pair's persistence is the difference between its two values. The threshold is
            a fraction of the array's range, unless threshold_is_absolute is on.
        threshold_is_absolute: Take persistence_threshold in the array's own units, and not as a
            fraction of its range.
        compute_critical_points: Output the minima, saddles and maxima.
        compute_descending_separatrices1: Output the lines from saddles to minima.
        compute_ascending_separatrices1: Output the lines from saddles to maxima.
        compute_saddle_connectors: Output the lines between saddles, in 3D.
        compute_descending_separatrices2: Output the surfaces that descend from saddles, in 3D.
        compute_ascending_separatrices2: Output the surfaces that ascend from saddles, in 3D.
        compute_descending_segmentation: Label each point with the minimum that the gradient leads
            down to, in the array DescendingManifold.
        compute_ascending_segmentation: Label each point with the maximum that the gradient leads up
            to, in the array AscendingManifold.
        compute_final_segmentation: Label each point with a number for its minimum and its maximum
            together, in the array MorseSmaleManifold.
        compute_persistence_pairs: Output a table of the pairs of critical points whose persistence
            is above the threshold.
        compute_persistence_diagram: Output the persistence diagram of the pairs above the
            threshold.
        blocks_per_rank: How many blocks each rank cuts its data into. The result does not depend on
            it.
        periodic: Which of the grid's three axes are periodic. On such an axis, the first point is
            the neighbour of the last.
        keep_pairs: Keep the discrete gradient and the persistence pairs in memory after a run, so
            that a run with another threshold is quick. Auto does so in the GUI and on pvserver. The
            result does not depend on it. A command or a Python function runs only once, and gains
            nothing.
        full_separatrices: Draw every separatrix all the way to its extremum, however much memory
            that takes. If this is off, and the lines would have over 8 points for each point of the
            input, a line ends where it joins another. The picture is the same.
        merge_radices: How many blocks are merged into one in each round. If the list is empty, all
            blocks are merged in the end. If its product is less than the number of ranks times
            blocks_per_rank, the merge is partial: it ends in several groups, and leaves some
            critical points unpaired.
        spacing: For an array: the distance between its samples along x, y and z.
        origin: For an array: the x, y and z of its first sample.
        axes: For an array: the order of its axes, slowest first, if it is not the usual one. The
            letters are t, z, y, x, and c for components, as in 'xyz'.
        on_cells: For an array: whether its values belong to the cells of the grid, and not to its
            points.
        offset: Under MPI: the index in the whole array at which this rank's piece starts. Without
            it, every rank must give the whole array.
        step: Which time step to take, counted from 0. -1 is the last.
        comm: An mpi4py communicator, all of whose ranks must make the call. Each rank then gets its
            share of any lines or cells, and their rows of the table. Other tables are on rank 0.
        progress: Whether to show a progress bar. By default, long work shows one on a terminal and
            in a notebook.

    Returns:
        A result with the following attributes. A sample is a point or a cell that has a value. An
        attribute with a value for each sample has the type and the shape of the data.

        - critical_points: The minima, saddles and maxima.
        - separatrices: The lines that follow the gradient from the saddles.
        - walls: The surfaces that descend or ascend from the saddles, if they were asked for.
        - labels: For each sample, a number for its minimum and its maximum together.
        - descending: For each sample, the number of the minimum that it descends to.
        - ascending: For each sample, the number of the maximum that it ascends to.
        - pairs: A row for each pair of critical points whose persistence is above the threshold.
        - diagram: The persistence diagram of those pairs.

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
        lines: The lines, with the time and the input's arrays at their points.
        table: A row for each point of the lines.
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

    Each time step is read once, and only a few are in memory at a time. Between two time steps the
    field is interpolated linearly. The lines are the same on any number of ranks, and a line ends
    where it meets missing data. The input may also be a running simulation, or the flow maps that
    ``lagrangian`` has saved.

    Args:
        data: A NumPy array, indexed [z, y, x] with any time first and any components last, or a
            dictionary of them; an xarray object; a VTK or PyVista dataset; or a path.
        vectors: The point or cell array to follow, with 3 components, or 2 in a plane. Its name is
            needed if the data has several that fit. It may also be the names of its components.
        velocity_units: The units of the vectors, such as 'cm/s', or one unit for each component, as
            in 'm/s, m/s, m/day upward'. If this is empty, the units that the array states are used.
            If it states none, or if this is 'none', the numbers are not converted.
        coordinates: What x and y mean. Geographic takes them as longitude and latitude in degrees,
            on a sphere. Cartesian takes them as plain lengths. Auto is Geographic if their units
            are those of longitude and latitude, and on a projected map it corrects lengths by the
            map's scale.
        surface_streamlines: Trace along the input's 2D cells, such as the patches of a wall, and
            ignore its 3D cells. An input that has only 2D cells is always traced in this way.
        start_time: The time at which the particles start. -inf means the data's first time, and inf
            its last.
        end_time: The time at which the particles stop; by default the data's last time. If it is
            before start_time, they move backward in time.
        start_date: The start as an ISO date in the data's calendar, such as 2020-01-31. Give it in
            place of start_time.
        duration: How long the particles move, such as '10 days'. Give it in place of end_time. If
            it is negative, they move backward in time, by default from the data's last time.
        time_step: The duration of one integration step. With 0, the time between two of the data's
            time steps is cut into four steps or more, and a particle that would cross more than one
            cell in a step takes shorter ones.
        seeds: A row of x, y and perhaps z for each seed, as an array or a table; a VTK or PyVista
            dataset; or a path. Without them, seed_type makes the seeds.
        seed_source: The same as seeds.
        seed_type: How the seeds are placed if there is no seeds. Random, Grid and Entropy fill the
            box between point1 and point2: at random, evenly, or most densely where the flow's
            direction varies most. Line spaces them from point1 to point2. Sphere places them at
            random within radius of center.
        number_of_seeds: How many seeds are placed, unless they are on a grid.
        seed_counts: For seeds on a grid: how many are placed along x, y and z.
        point1: One corner of the seeds' box, or the start of their line. If point1 and point2 are
            both 0, the bounds of the data are used.
        point2: The opposite corner of the seeds' box, or the end of their line.
        center: The centre of the seeds' sphere. If center and radius are both 0, the centre of the
            data is used.
        radius: The radius of the seeds' sphere. 0 means a tenth of the data's longest side.
        release_interval: The time between two releases of particles from the seeds. With 0,
            pathlines have one release. Streaklines then have one at every time_step, or 256 in all
            if time_step is 0 too.
        output_mode: Pathlines gives the path of each particle. Streaklines gives a line for each
            seed, which joins all the particles released there at their positions at end_time, like
            a thread of dye.
        blocks_per_rank: How many blocks each rank cuts its data into. The result does not depend on
            it.
        periodic: Which of the grid's three axes are periodic. On such an axis, the first point is
            the neighbour of the last.
        time_units: The units of the input's times, such as 'hours' or 'days since 2020-01-01'. If
            this is empty, the units that the input states are used.
        allow_inverted_cells: Trace through a mesh even if some of its cells are inside out, as very
            thin cells often are. If this is off, such cells are an error.
        slopes_on_faces: For an ocean or weather model that stores velocities on the faces of its
            cells (a C grid): let the flow through a face vary along that face. If this is off, it
            is constant on each face, as in Parcels, which is less exact.
        time_source: Where the time steps come from. With Time Steps, the filter asks its input for
            each of them, as from a series of files. With Simulation, each update brings one new
            step, and the filter continues from the one before. Auto is Simulation under Catalyst,
            and otherwise Time Steps.
        load_balancing: Whether blocks with many particles move to ranks that have little to do.
            Auto moves them if that is expected to save more time than it takes. The result does not
            depend on it.
        end_date: The end as an ISO date in the data's calendar. Give it in place of end_time.
        integrator_type: The method of integration.
        time_steps_in_memory: How many of the data's time steps are in memory at once. With more,
            the ranks wait less for each other. The result does not depend on it.
        random_seed: The seed of the random number generator. Another number places random seeds
            elsewhere.
        output_points_precision: The precision in which the lines' points are stored. They are
            always computed in double precision. Default is Double if the vectors are double, or if
            the data lies too far from the origin for single precision.
        spacing: For an array: the distance between its samples along x, y and z.
        origin: For an array: the x, y and z of its first sample.
        axes: For an array: the order of its axes, slowest first, if it is not the usual one. The
            letters are t, z, y, x, and c for components, as in 'xyz'.
        on_cells: For an array: whether its values belong to the cells of the grid, and not to its
            points.
        offset: Under MPI: the index in the whole array at which this rank's piece starts. Without
            it, every rank must give the whole array.
        times: The time of each step, for an array with a time axis or a list of datasets.
        arrays: The names of further arrays that the output should carry, from a dictionary, an
            xarray object or a volume on disk. With a VTK dataset, the output carries all arrays.
        comm: An mpi4py communicator, all of whose ranks must make the call. Each rank then gets its
            share of any lines or cells, and their rows of the table. Other tables are on rank 0.
        progress: Whether to show a progress bar. By default, long work shows one on a terminal and
            in a notebook.

    Returns:
        A result with the following attributes. A sample is a point or a cell that has a value. An
        attribute with a value for each sample has the type and the shape of the data.

        - lines: The lines, with the time and the input's arrays at their points.
        - table: A row for each point of the lines.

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
        busy: For each cell, the seconds for which its rank was busy.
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
    """Shows where each rank has spent its time, on that rank's own part of the data.

    The times come from the timers of parablocks.perf. The filters use those, and a simulation can
    use them too. Each timer becomes a cell array, and a column of a table that has a row for each
    rank.

    Args:
        data: A NumPy array, indexed [z, y, x] with any time first and any components last, or a
            dictionary of them; an xarray object; a VTK or PyVista dataset; or a path.
        scope: Which time is shown. Analysis is the time spent in filters and in Catalyst, and
            Simulation is the rest.
        span: Whether to show all the time so far, or only the time since this filter last ran.
        measure: Exclusive leaves out the time of the timers that run inside a timer. Inclusive
            counts it.
        timers: The names of the timers that become cell arrays. If none is named, those with the
            most time are taken.
        number_of_timers: How many timers become cell arrays if none is named.
        profile_file: A JSON file to save the profile and the trace to. If this is empty, nothing is
            saved.
        spacing: For an array: the distance between its samples along x, y and z.
        origin: For an array: the x, y and z of its first sample.
        axes: For an array: the order of its axes, slowest first, if it is not the usual one. The
            letters are t, z, y, x, and c for components, as in 'xyz'.
        on_cells: For an array: whether its values belong to the cells of the grid, and not to its
            points.
        offset: Under MPI: the index in the whole array at which this rank's piece starts. Without
            it, every rank must give the whole array.
        step: Which time step to take, counted from 0. -1 is the last.
        comm: An mpi4py communicator, all of whose ranks must make the call. Each rank then gets its
            share of any lines or cells, and their rows of the table. Other tables are on rank 0.
        progress: Whether to show a progress bar. By default, long work shows one on a terminal and
            in a notebook.

    Returns:
        A result with the following attributes. A sample is a point or a cell that has a value. An
        attribute with a value for each sample has the type and the shape of the data.

        - busy: For each cell, the seconds for which its rank was busy.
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
        lines: The lines, with the time and the input's arrays at their points.
        table: A row for each point of the lines.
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
        velocity_units: The units of the vectors, such as 'cm/s', or one unit for each component, as
            in 'm/s, m/s, m/day upward'. If this is empty, the units that the array states are used.
            If it states none, or if this is 'none', the numbers are not converted.
        coordinates: What x and y mean. Geographic takes them as longitude and latitude in degrees,
            on a sphere. Cartesian takes them as plain lengths. Auto is Geographic if their units
            are those of longitude and latitude, and on a projected map it corrects lengths by the
            map's scale.
        surface_streamlines: Trace along the input's 2D cells, such as the patches of a wall, and
            ignore its 3D cells. An input that has only 2D cells is always traced in this way.
        seeds: A row of x, y and perhaps z for each seed, as an array or a table; a VTK or PyVista
            dataset; or a path. Without them, seed_type makes the seeds.
        seed_source: The same as seeds.
        seed_type: How the seeds are placed if there is no seeds. Random, Grid and Entropy fill the
            box between point1 and point2: at random, evenly, or most densely where the flow's
            direction varies most. Line spaces them from point1 to point2. Sphere places them at
            random within radius of center.
        number_of_seeds: How many seeds are placed, unless they are on a grid.
        seed_counts: For seeds on a grid: how many are placed along x, y and z.
        point1: One corner of the seeds' box, or the start of their line. If point1 and point2 are
            both 0, the bounds of the data are used.
        point2: The opposite corner of the seeds' box, or the end of their line.
        center: The centre of the seeds' sphere. If center and radius are both 0, the centre of the
            data is used.
        radius: The radius of the seeds' sphere. 0 means a tenth of the data's longest side.
        integration_direction: Whether lines run with the flow, against it, or one each way.
        integrator_type: The method of integration. Runge-Kutta 4-5 adapts the length of its steps,
            and the others keep it fixed.
        initial_integration_step: The length of a step, in the integration_step_unit. For Runge-
            Kutta 4-5 it is the length of the first step. 0 means 0.2, but less across thin cells,
            so that no cell is skipped.
        initial_step_length: The same as initial_integration_step.
        maximum_steps: A line ends after this many steps.
        maximum_streamline_length: A line ends at this length. 0 sets no limit.
        maximum_time: A line ends when its IntegrationTime reaches this. 0 sets no limit.
        compute_vorticity: Add the point arrays Vorticity, Rotation, AngularVelocity and Normals.
            With them, the Ribbon filter shows how the flow turns about a line.
        blocks_per_rank: How many blocks each rank cuts its data into. The result does not depend on
            it.
        periodic: Which of the grid's three axes are periodic. On such an axis, the first point is
            the neighbour of the last.
        time_units: The units of the input's times, such as 'hours' or 'days since 2020-01-01'. If
            this is empty, the units that the input states are used.
        allow_inverted_cells: Trace through a mesh even if some of its cells are inside out, as very
            thin cells often are. If this is off, such cells are an error.
        slopes_on_faces: For an ocean or weather model that stores velocities on the faces of its
            cells (a C grid): let the flow through a face vary along that face. If this is off, it
            is constant on each face, as in Parcels, which is less exact.
        load_balancing: Whether blocks with many particles move to ranks that have little to do.
            Auto moves them if that is expected to save more time than it takes. The result does not
            depend on it.
        random_seed: The seed of the random number generator. Another number places random seeds
            elsewhere.
        output_points_precision: The precision in which the lines' points are stored. They are
            always computed in double precision. Default is Double if the vectors are double, or if
            the data lies too far from the origin for single precision.
        integration_step_unit: The unit of the steps' lengths. Length is the data's own unit, and
            Cell Length is the diagonal of the cell that the particle is in.
        minimum_integration_step: The shortest step that Runge-Kutta 4-5 may take. 0 means 0.01, but
            less across thin cells.
        minimum_step_length: The same as minimum_integration_step.
        maximum_integration_step: The longest step that Runge-Kutta 4-5 may take. 0 means 0.5, but
            less across thin cells.
        maximum_step_length: The same as maximum_integration_step.
        maximum_error: The error that one step of Runge-Kutta 4-5 may make, as a length. 0 means a
            millionth of the cell's size along each of its axes.
        terminal_speed: A line ends where the flow is no faster than this. Where cells are smaller
            than 0.001, the default shrinks in proportion to their size.
        rotation_scale: AngularVelocity and Rotation are multiplied by this, and so is the twist of
            a ribbon.
        device: Where particles are moved through an image or a rectilinear grid. Auto is the CPU.
            CUDA needs an NVIDIA GPU, and Parablocks' extra 'cuda'.
        spacing: For an array: the distance between its samples along x, y and z.
        origin: For an array: the x, y and z of its first sample.
        axes: For an array: the order of its axes, slowest first, if it is not the usual one. The
            letters are t, z, y, x, and c for components, as in 'xyz'.
        on_cells: For an array: whether its values belong to the cells of the grid, and not to its
            points.
        offset: Under MPI: the index in the whole array at which this rank's piece starts. Without
            it, every rank must give the whole array.
        step: Which time step to take, counted from 0. -1 is the last.
        arrays: The names of further arrays that the output should carry, from a dictionary, an
            xarray object or a volume on disk. With a VTK dataset, the output carries all arrays.
        comm: An mpi4py communicator, all of whose ranks must make the call. Each rank then gets its
            share of any lines or cells, and their rows of the table. Other tables are on rank 0.
        progress: Whether to show a progress bar. By default, long work shows one on a terminal and
            in a notebook.

    Returns:
        A result with the following attributes. A sample is a point or a cell that has a value. An
        attribute with a value for each sample has the type and the shape of the data.

        - lines: The lines, with the time and the input's arrays at their points.
        - table: A row for each point of the lines.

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
        mask: 1 for each cell that is kept, and 0 for the others. It needs the output mode Mask.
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
        threshold_method: Which values pass the test. A value that equals a threshold always passes.
        lower_threshold: The lower end of the range.
        upper_threshold: The upper end of the range.
        all_scalars: For a point array: keep a cell only if all of its points pass. If this is off,
            one point that passes is enough.
        use_continuous_cell_range: For a point array with all_scalars off: keep a cell if the
            interval from its lowest to its highest value overlaps that between the two thresholds.
            threshold_method is then ignored.
        invert: Keep the cells that would be dropped, and drop the others.
        selected_component: Which component of a vector is tested, counted from 0. To test the
            magnitude, give the number of components, such as 3.
        output_mode: Cells gives the kept cells as an unstructured grid. Mask gives the input with
            the cell array ThresholdMask, which is 1 where a cell is kept and 0 elsewhere. The mask
            takes only one byte for each cell.
        component_mode: Which components of a vector must pass the test: the one that
            selected_component names, all of them, or any one.
        device: Where the work is done. Auto is the CPU. CUDA needs an NVIDIA GPU, and Parablocks'
            extra 'cuda'.
        spacing: For an array: the distance between its samples along x, y and z.
        origin: For an array: the x, y and z of its first sample.
        axes: For an array: the order of its axes, slowest first, if it is not the usual one. The
            letters are t, z, y, x, and c for components, as in 'xyz'.
        on_cells: For an array: whether its values belong to the cells of the grid, and not to its
            points.
        offset: Under MPI: the index in the whole array at which this rank's piece starts. Without
            it, every rank must give the whole array.
        step: Which time step to take, counted from 0. -1 is the last.
        arrays: The names of further arrays that the output should carry, from a dictionary, an
            xarray object or a volume on disk. With a VTK dataset, the output carries all arrays.
        comm: An mpi4py communicator, all of whose ranks must make the call. Each rank then gets its
            share of any lines or cells, and their rows of the table. Other tables are on rank 0.
        progress: Whether to show a progress bar. By default, long work shows one on a terminal and
            in a notebook.

    Returns:
        A result with the following attributes. A sample is a point or a cell that has a value. An
        attribute with a value for each sample has the type and the shape of the data.

        - cells: The cells that are kept, with their arrays.
        - mask: 1 for each cell that is kept, and 0 for the others. It needs the output mode Mask.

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
        cells: The Voronoi cells, as polyhedra.
        table: A row for each cell, with its point (the site), its volume and the density.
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
    """Finds each point's Voronoi cell: the polyhedron of the places that are nearest to it.

    The cells fill a box. Each has its volume, the density of the points there, and the arrays of
    its point. Points that lie in the same place share one cell.

    Args:
        data: A row of x, y and perhaps z for each point, as an array or a table; a VTK or PyVista
            dataset; or a path.
        bounds: The box that the cells fill: xmin, xmax, ymin, ymax, zmin, zmax. Along an axis whose
            two numbers are equal, the points' own bounds are used. A periodic axis needs its bounds
            to be given.
        minimum_volume: Cells with less than this volume are left out. The large cells that remain
            show the voids among the points.
        blocks_per_rank: How many blocks each rank cuts its data into. The result does not depend on
            it.
        periodic: Which of the grid's three axes are periodic. On such an axis, the first point is
            the neighbour of the last.
        step: Which time step to take, counted from 0. -1 is the last.
        arrays: The names of further arrays that the output should carry, from a dictionary, an
            xarray object or a volume on disk. With a VTK dataset, the output carries all arrays.
        comm: An mpi4py communicator, all of whose ranks must make the call. Each rank then gets its
            share of any lines or cells, and their rows of the table. Other tables are on rank 0.
        progress: Whether to show a progress bar. By default, long work shows one on a terminal and
            in a notebook.

    Returns:
        A result with the following attributes. A sample is a point or a cell that has a value. An
        attribute with a value for each sample has the type and the shape of the data.

        - cells: The Voronoi cells, as polyhedra.
        - table: A row for each cell, with its point (the site), its volume and the density.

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
        step: Which time step to take, counted from 0. -1 is the last. Without it a volume keeps all
            its steps, and any other format gives its first.
        comm: An mpi4py communicator, each of whose ranks gets its piece of a dataset.
        grid: For an HDF5 or netCDF file with several grids: which one is read. Give its label, its
            group, or the name of a variable on it. If this is empty, the grid with the most axes is
            read, or the first of several such grids.
        grid_file: For the output of an ocean or weather model: the netCDF file that has its
            coordinates, masks and depths. If this is empty, that file is sought among the given
            files, and then beside them under the name that the model usually gives it.
        member: Which member of an ensemble is read, counted from 0. Any axis that is neither space
            nor time counts as one of members. With -1 the first is read, with a warning if there
            are more.
        missing_values: Values that mean missing although the file does not say so, such as -9999 or
            1e20. They become NaN in every array.
        dimensions: For raw files: the number of points along x, y and z. x is the fastest in the
            file.
        data_scalar_type: For raw files: the type of the values. Give a NumPy type, or a name as in
            C, where float has 32 bits.
        number_of_scalar_components: For raw files: how many values each point has.
        data_byte_order: For raw files: the order of a value's bytes.
        header_size: For raw files: the number of bytes before the values. With -1, the file must
            hold the values and nothing else.
        data_origin: The position of the first point, if the file does not state it.
        data_spacing: The distance between points along x, y and z, if the file does not state it.
        scalar_array_name: The name to give an array that has none in its file. If this is empty, it
            is called MetaImage or ImageFile, as in ParaView.
        axes: The order of an array's axes in the file, slowest first, such as czyx. The letters are
            t for time, z, y and x, c for components, and e for the members of an ensemble. If this
            is empty, the order is that which the file states, or else the likeliest for the array's
            shape.
        join_vectors: Also offer one vector array for variables that are named like its components,
            such as u, v, w or x-velocity, y-velocity, z-velocity.
        vector_components: The names of two or three variables to join into one array, which is
            named 'vector'.
        vector_frame: For a curvilinear or projected grid: whether the components in the file point
            along the grid's axes, or east and north. Auto decides by the kind of model and by the
            variables' names.
        index_space: Read a model's output as it is stored. That gives one of its grids, with its
            indices or its plain axes as coordinates. No vector is turned, no land is masked, and no
            value is moved to other points.
        ignore_file_times: Count the steps from 0 in the order of the files' names, whatever times
            the files state.
        exact_integers: For 64-bit integers with missing values: keep them as integers if a float
            would round them, and blank the missing ones. If this is off they become floats with
            NaN, as smaller integers with missing values do.
        voi: The volume of interest, which is the part to read: the first and the last index along
            x, then y, then z. -1 means the last index that there is.
        sample_rate: The stride along x, y and z: 2 reads every other point.

    Returns:
        For a volume, a ``StoredVolume``, of which only the headers have been read. It has ``names``
        and ``times``, and ``volume["name"]`` reads a NumPy array. For a .csv file, a table. For any
        other format, VTK's dataset of one time step.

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
        scalars: The array to draw. By default it is the active or the first scalar.
        component: Which component of a vector is drawn, counted from 0. By default it is the
            magnitude.
        preset: The name of one of ParaView's colour maps, or a .json file that ParaView has
            exported.
        range: The values at the two ends of the colour map. By default they span nearly all the
            data.
        opacity: Pairs of a value and its opacity. By default the commonest values are transparent.
        unit_distance: The thickness of a layer that has the given opacities. By default it is a
            cell's diagonal.
        sample_distance: The distance between the samples along a ray. By default it is half a cell
            or less.
        shade: Light the volume by its gradient.
        background: The colour of the background: red, green and blue, each from 0 to 1.
        size: The width and the height of the picture, in pixels.
        direction: The direction in which the camera looks, from far enough to see the whole volume.
            By default it looks from a corner.
        position: The position of the camera, which may be within the volume.
        focal_point: The point that the camera looks at. By default it is the centre of the volume.
        view_up: The direction that is up in the picture.
        view_angle: The camera's angle of view from the top of the picture to the bottom, in
            degrees.
        parallel: Project in parallel, not in perspective.
        zoom: The factor by which the picture is magnified.
        orbit: The number of pictures to take on a circle around the focal point. The names of their
            files end in _000, _001 and so on.
        memory: The most memory that a rank may use, in bytes or as text such as '512M'. By default
            it is half of the free memory.
        spacing: For an array: the distance between its samples along x, y and z.
        origin: For an array: the x, y and z of its first sample.
        axes: For an array: the order of its axes, slowest first, if it is not the usual one. The
            letters are t, z, y, x, and c for components, as in 'xyz'.
        on_cells: For an array: whether its values belong to the cells of the grid, and not to its
            points.
        offset: Under MPI: the index in the whole array at which this rank's piece starts. Without
            it, every rank must give the whole array.
        step: Which time step to take, counted from 0. -1 is the last.
        comm: An mpi4py communicator, all of whose ranks make the call.
        progress: Whether to show a progress bar. By default, long work shows one on a terminal and
            in a notebook.

    Returns:
        The picture, on every rank. A notebook shows it, and ``numpy.asarray`` gives its pixels.

    Raises:
        InputError: The data or a keyword cannot be used.
    """
    arguments = dict(locals())
    from parablocks.api.rendering import cast_rays  # which the other functions do without

    return cast_rays(arguments)
