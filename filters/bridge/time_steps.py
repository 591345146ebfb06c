"""The time steps of a filter's input, fetched from upstream while the filter runs."""

from __future__ import annotations

from typing import Any

import numpy as np
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline

from parablocks import perf
from parablocks.comm import Group, InputError
from parablocks.filters.bridge import arrays, datasets


def times_of(info: Any) -> tuple[float, ...]:
    """Those of the steps that an input's ``info`` announces."""
    return tuple(info.Get(Pipeline.TIME_STEPS()) or ())


class TimeSteps:
    """Gives datasets that stay as they are when later steps are fetched.

    A source may fill the same arrays again at each step. So the first step's are copied, and those
    of the others are if they turn out to lie where the step before had its own.
    """

    def __init__(self, filter_: Any, group: Group) -> None:
        self._filter, self._group = filter_, group
        self._before: list[arrays.Values] | None = None

    def current(self) -> list[Any]:
        """This rank's datasets of the step that the pipeline has now. Collective."""
        parts = datasets.populated(self._group, self._filter.GetInputDataObject(0, 0))
        holders = (data for part in parts for data in (part.GetPointData(), part.GetCellData()))
        plain = (array for data in holders for array in arrays.each(data) if arrays.is_plain(array))
        found = list(map(arrays.to_numpy, plain))
        before, self._before = self._before, found
        if before is not None and not any(map(np.may_share_memory, before, found)):
            return parts
        return list(map(_with_own_arrays, parts))

    def at(self, time: float) -> list[Any]:
        """Collective."""
        self._group.barrier()  # upstream may use MPI, and would wait for a rank that has failed
        port = self._filter.GetInputConnection(0, 0)
        source = port.GetProducer()
        self._filter.GetInputInformation(0, 0).Set(Pipeline.UPDATE_TIME_STEP(), time)
        with perf.phase("upstream"):
            is_made = source.GetExecutive().Update(port.GetIndex())
        if cause := getattr(source, "GetLastError", str)() or not is_made:
            raise InputError(
                cause if isinstance(cause, str) else "What feeds the input has failed."
            )
        return self.current()


def _with_own_arrays(dataset: Any) -> Any:
    copy = dataset.NewInstance()
    copy.ShallowCopy(dataset)
    copy.GetPointData().DeepCopy(dataset.GetPointData())
    copy.GetCellData().DeepCopy(dataset.GetCellData())
    return copy
