"""BlockFeatureTracks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkDataSet, vtkPolyData, vtkTable

from parablocks import perf
from parablocks.analysis.features.tracking import FeatureTracker
from parablocks.bridge.pipeline.algorithm import DataObjects
from parablocks.bridge.pipeline.parts import FilterWithParts, Included
from parablocks.bridge.pipeline.time_input import TimeInput
from parablocks.bridge.pipeline.time_steps import TimeSteps
from parablocks.comm import Group, InputError
from parablocks.datamodel import dates
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.units import DataUnits
from parablocks.filters.parallel.feature_finder import FeatureFinder
from parablocks.filters.parallel.track_outputs import write_tracks
from parablocks.operations.parameters import Port, Threshold


class _TrackingRun(NamedTuple):
    """The tracks so far, with the array and the units that their first step had."""

    tracker: FeatureTracker
    array: SelectedArray
    units: DataUnits


class BlockFeatureTracks(FilterWithParts):
    """Follows the connected regions of a range of values through time, by their overlap.

    The features of each step are those of BlockFeatures. Where they merge or split, the pair that
    has the most samples in common keeps the TrackId. Each time step is read once. The input may
    also be a running simulation.
    """

    OUTPUTS = ("Tracks", "Features", "Events")
    TAKES_STEADY_FLOW = False

    Input = Port("A grid, a mesh, a surface or AMR with time steps, which keeps its cells.")
    finder = Included(FeatureFinder)
    # ParaView would begin with one step's maximum, and so cut holes in the features of others.
    UpperThreshold = Threshold("The upper end of the range.", default=math.inf)
    time_input: Included[TimeInput[_TrackingRun]] = Included(TimeInput)

    def new_outputs(self, data: vtkDataObject) -> DataObjects:
        return [vtkPolyData(), vtkTable(), vtkTable()]

    def execute(self, group: Group, inputs: DataObjects, outputs: DataObjects) -> None:
        steps = self.time_input.steps(group, are_kept=False)
        follow = self._follow_simulation if steps.is_live else self._follow_series
        run = follow(group, steps)
        write_tracks(run.tracker, run.units, *outputs)

    def _follow_series(self, group: Group, steps: TimeSteps) -> _TrackingRun:
        if len(steps.times) < 2:
            raise InputError(
                f"The input has {'only one time step' if steps.times else 'no time steps'}, and "
                "tracks need two or more. Open a series of files, or use BlockFeatures."
            )
        run = None
        for step, time in enumerate(steps.times):
            with perf.progress.as_part(step, len(steps.times)):
                run = self._add_step(group, run, time, steps.read(step) if run else steps.current())
        assert run
        if not run.tracker.has_features:
            self.finder.warn_of_no_features(group, run.array)
        return run

    def _follow_simulation(self, group: Group, steps: TimeSteps) -> _TrackingRun:
        [time] = steps.times
        kept = self.time_input.run_to_resume(time)
        if kept and kept.time == time:  # the simulation may have taken its data back
            return kept.run
        run = self._add_step(group, kept.run if kept else None, time, steps.current())
        self.time_input.keep(group, time, run)
        return run

    def _add_step(
        self, group: Group, run: _TrackingRun | None, time: float, leaves: Sequence[vtkDataSet]
    ) -> _TrackingRun:
        """Add the step that has these ``leaves`` to ``run``, or to a new one."""
        finder = self.finder
        if run is None:
            array = finder.array(group, leaves)
            run = _TrackingRun(FeatureTracker(finder.rule), array, finder.units(group))
        try:
            if (array := finder.array(group, leaves, run.array)) != run.array:
                raise InputError(
                    f"'{array.name}' has moved between the points and the cells. Give all steps "
                    "the same kind of array."
                )
            run.tracker.add_step(group, time, finder.scalars(group, leaves, array, run.units))
        except InputError as error:
            raise InputError(f"At time {dates.shown(time, run.units)}: {error}") from error
        return run
