"""What BlockFeatureTracks does."""

from __future__ import annotations

import math
from functools import partial
from typing import NamedTuple, cast

from parablocks import perf
from parablocks.analysis.features.tracking import FeatureTracker
from parablocks.comm import Group, InputError
from parablocks.datamodel import dates
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.units import DataUnits
from parablocks.operations.feature_finder import FeatureFinder
from parablocks.operations.inputs import InputStep, InputSteps, OperationInput
from parablocks.operations.operation import ResultPart, TimeOperation
from parablocks.operations.outputs import Outputs
from parablocks.operations.parameters import Port, Threshold
from parablocks.operations.parts import Included
from parablocks.operations.track_outputs import write_tracks


class _TrackingRun(NamedTuple):
    """The tracks so far, with the array and the units that their first step had."""

    tracker: FeatureTracker
    array: SelectedArray
    units: DataUnits


class FeatureTracksOperation(TimeOperation):
    """Follows features through time, and finds where they appear, vanish, merge and split.

    The features of each time step are those that BlockFeatures finds: the connected regions in
    which a scalar lies in a range. Two features of consecutive steps are linked if they overlap.
    Where features merge or split, the two that overlap in the most points or cells have the same
    TrackId. Each time step is read once. The input may also be a running simulation.
    """

    OUTPUTS = ("Tracks", "Features", "Events")
    RESULT = (
        ResultPart("tracks", 0, "geometry", "A line through the centroids of each track."),
        ResultPart(
            "table", 1, "table", "A row for each feature at each step, with its TrackId.", "Time"
        ),
        ResultPart("events", 2, "table", "The births, deaths, merges and splits.", "Time"),
    )

    Input = Port(
        "A grid, a mesh, a surface or AMR with time steps. Its cells must be the same at every "
        "step."
    )
    finder = Included(FeatureFinder)
    # ParaView would begin with one step's maximum, and so cut holes in the features of others.
    UpperThreshold = Threshold("The upper end of the range.", default=math.inf, group="Range")

    def operate(self, group: Group, given: OperationInput, outputs: Outputs) -> None:
        steps = given.steps(are_kept=False)
        follow = self._follow_simulation if steps.is_live else self._follow_series
        run = follow(group, given, steps)
        given.fill_when_wanted(partial(write_tracks, outputs, run.tracker, run.units))

    def _follow_series(
        self, group: Group, given: OperationInput, steps: InputSteps
    ) -> _TrackingRun:
        if len(steps.times) < 2:
            raise InputError(
                f"The input has {'only one time step' if steps.times else 'no time steps'}, and "
                "tracks need two or more. Open a series of files, or use BlockFeatures."
            )
        run = None
        for number, time in enumerate(steps.times):
            with perf.progress.as_part(number, len(steps.times)):
                step = steps.read(number) if run else steps.current()
                run = self._add_step(group, given, run, time, step)
        assert run
        if not run.tracker.has_features:
            self.finder.warn_of_no_features(group, run.array)
        return run

    def _follow_simulation(
        self, group: Group, given: OperationInput, steps: InputSteps
    ) -> _TrackingRun:
        [time] = steps.times
        kept = given.run_to_resume(time)
        if kept and kept.time == time:  # the simulation may have taken its data back
            return cast(_TrackingRun, kept.run)
        run = self._add_step(group, given, kept.run if kept else None, time, steps.current())
        given.keep(time, run)
        return run

    def _add_step(
        self,
        group: Group,
        given: OperationInput,
        run: _TrackingRun | None,
        time: float,
        step: InputStep,
    ) -> _TrackingRun:
        """Add ``step`` to ``run``, or to a new one."""
        finder = self.finder
        if run is None:
            array = finder.array(group, step)
            run = _TrackingRun(FeatureTracker(finder.rule), array, finder.units(group, given))
        try:
            if (array := finder.array(group, step, run.array)) != run.array:
                raise InputError(
                    f"'{array.name}' has moved between the points and the cells. Give all steps "
                    "the same kind of array."
                )
            run.tracker.add_step(group, time, finder.scalars(group, given, step, array, run.units))
        except InputError as error:
            raise InputError(f"At time {dates.shown(time, run.units)}: {error}") from error
        return run
