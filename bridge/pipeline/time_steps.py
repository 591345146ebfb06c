"""Time steps in the pipeline: announcing them, and fetching an input's while a filter runs."""

from __future__ import annotations

import bisect
from collections.abc import Sequence

import numpy as np
from vtkmodules.vtkCommonCore import vtkInformation
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkDataSet
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks import perf
from parablocks.base.types import Array
from parablocks.bridge import arrays, datasets
from parablocks.bridge.pipeline import host
from parablocks.bridge.pipeline.collective import CollectiveAlgorithm
from parablocks.comm import Group, InputError


def times_of(info: vtkInformation) -> tuple[float, ...]:
    """The times of the steps that an input's ``info`` announces."""
    return tuple(info.Get(Pipeline.TIME_STEPS()) or ())


def announce(info: vtkInformation, times: Sequence[float]) -> None:
    """Tell an output's ``info`` the times of its steps, or that it has none."""
    info.Remove(Pipeline.TIME_STEPS())
    info.Remove(Pipeline.TIME_RANGE())
    if times:
        info.Set(Pipeline.TIME_STEPS(), times, len(times))
        info.Set(Pipeline.TIME_RANGE(), (times[0], times[-1]), 2)


def wanted_step(info: vtkInformation, times: Sequence[float]) -> int:
    """The last step that is not after the time which an output's ``info`` asks for."""
    if not info.Has(Pipeline.UPDATE_TIME_STEP()):
        return 0
    slack = 1e-6 * min(np.diff(times), default=0)  # for a time that was rounded down
    return max(bisect.bisect_right(times, info.Get(Pipeline.UPDATE_TIME_STEP()) + slack) - 1, 0)


class TimeSteps:
    """The steps of a filter's first input, as a ``StepSource`` of this rank's datasets.

    A step's datasets stay as they are when later steps are fetched. An algorithm may fill the same
    arrays again at each step. So the first step's are copied, and those of the others are if they
    turn out to lie where the step before had its own.
    """

    def __init__(
        self,
        filter_: CollectiveAlgorithm,
        group: Group,
        live_time: float | None = None,
        are_kept: bool = True,
    ) -> None:
        """With a ``live_time`` there is one step, which a running simulation has pushed.

        Unless the steps ``are_kept``, each is valid only until the next is read, and is not copied.
        """
        self._are_kept = are_kept
        self._filter, self._group, self.is_live = filter_, group, live_time is not None
        info = filter_.GetInputInformation(0, 0)
        self.times = times_of(info) if live_time is None else (live_time,)
        self._before: list[Array] | None = None

    @property
    def data(self) -> vtkDataObject:
        """The input as the pipeline has it now."""
        return self._filter.GetInputDataObject(0, 0)

    def current(self) -> list[vtkDataSet]:
        """This rank's datasets of the step that the pipeline has now. Collective."""
        leaves = datasets.populated(self._group, self.data)
        if len(self.times) < 2 or not self._are_kept:
            return leaves
        holders = (data for leaf in leaves for data in (leaf.GetPointData(), leaf.GetCellData()))
        plain = (array for data in holders for array in arrays.each(data) if arrays.is_plain(array))
        found = list(map(arrays.to_numpy, plain))
        before, self._before = self._before, found
        if before is not None and not any(map(np.may_share_memory, before, found)):
            return leaves
        return list(map(_with_own_arrays, leaves))

    def read(self, step: int) -> list[vtkDataSet]:
        """This rank's datasets of a step, by its number. Collective."""
        return self.at(self.times[step]) if len(self.times) > 1 else self.current()

    def at(self, time: float) -> list[vtkDataSet]:
        """Update the pipeline above the filter for ``time``, and read that step. Collective."""
        self._group.barrier()  # upstream may use MPI, and would wait for a rank that has failed
        port = self._filter.GetInputConnection(0, 0)
        source = host.input_algorithm(self._filter)
        self._filter.GetInputInformation(0, 0).Set(Pipeline.UPDATE_TIME_STEP(), time)
        with perf.phase("upstream"):
            is_made = source.GetExecutive().Update(port.GetIndex())
        cause = getattr(source, "GetLastError", str)() or self._filter.input_failure(self._group)
        if cause or not is_made:
            raise InputError(cause or "What feeds the input has failed.")
        return self.current()


def _with_own_arrays(dataset: vtkDataSet) -> vtkDataSet:
    copy = datasets.shallow_copy(dataset)
    for data in (copy.GetPointData(), copy.GetCellData()):
        specs = [(arrays.ArraySpec.of(array, data), array) for array in arrays.each(data)]
        data.Initialize()
        for spec, array in specs:
            own = spec.holding(arrays.to_numpy(array)) if arrays.is_plain(array) else array
            spec.attach(own, data)
    return copy
