"""The outputs of BlockFeatureTracks: the tracks as lines, and the tables of features and events."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from parablocks import perf
from parablocks.analysis.features.tracking import FeatureTracker, TrackedStep
from parablocks.base.types import Array
from parablocks.datamodel import dates
from parablocks.datamodel.units import DataUnits
from parablocks.operations.feature_finder import empty_measures, named_measures
from parablocks.operations.geometry import Columns, Geometry, TableData
from parablocks.operations.outputs import Outputs


@perf.phase("output")
def write_tracks(outputs: Outputs, tracker: FeatureTracker, units: DataUnits) -> None:
    """Fill the three outputs. On ranks other than 0 they have the same arrays, without rows."""
    features = _features(outputs, tracker.steps, units)
    outputs.set(1, TableData(features, units=units))
    outputs.set(2, TableData(_events(outputs, tracker.steps, units), units=units))
    outputs.set(0, _lines(tracker, features, units))


def _features(outputs: Outputs, steps: list[TrackedStep], units: DataUnits) -> Columns:
    counts = [len(step.tracks) for step in steps]
    perf.count("points joined", sum(counts))
    value_type = np.result_type(*{step.table.minima.dtype for step in steps})
    measures = empty_measures(outputs, sum(counts), value_type)
    parts = zip(*(step.table for step in steps), strict=True)
    for column, own in zip(measures, parts, strict=True):
        np.concatenate(own, out=column)
    return {
        "TrackId": _joined(outputs, np.int64, [step.tracks for step in steps]),
        **_times(outputs, steps, counts, units),
        "FeatureId": _joined(outputs, np.int32, [np.arange(n, dtype=np.int32) for n in counts]),
        **named_measures(measures),
    }


def _events(outputs: Outputs, steps: list[TrackedStep], units: DataUnits) -> Columns:
    events = [each for step in steps for each in step.events]
    kinds = np.array([each.kind for each in events], str)
    by_step = [sum(len(each.tracks) for each in step.events) for step in steps]
    return {
        "Event": kinds.repeat(np.array([len(each.tracks) for each in events], int)),
        **_times(outputs, steps, by_step, units),
        "TrackId": _joined(outputs, np.int64, [each.tracks for each in events]),
        "OtherTrackId": _joined(outputs, np.int64, [each.others for each in events]),
        "Overlap": _joined(outputs, np.int64, [each.sizes for each in events]),
    }


def _lines(tracker: FeatureTracker, features: Columns, units: DataUnits) -> Geometry:
    """A point for each row of ``features``, whose numbers it shares, and a line for each track."""
    points, steps = features["Centroid"], tracker.steps
    if any(step.places is not step.table.centroids for step in steps):  # some track wraps round
        points = np.concatenate([step.places for step in steps])
    return Geometry(
        "lines",
        points,
        *tracker.lines(),
        point_data={name: column for name, column in features.items() if name != "Date"},
        cell_data={"TrackId": np.arange(tracker.track_count)},
        scalars="TrackId",
        units=units,
    )


def _times(
    outputs: Outputs, steps: list[TrackedStep], counts: list[int], units: DataUnits
) -> Columns:
    """The columns that say when, for rows of which each step has its one of ``counts``."""
    times, columns = [step.time for step in steps], Columns()
    for name, dtype, values in (("Step", np.int32, range(len(steps))), ("Time", float, times)):
        parts = [np.broadcast_to(dtype(v), n) for v, n in zip(values, counts, strict=True)]
        columns[name] = _joined(outputs, dtype, parts)
    if dates.date_at(times[0], units):
        columns["Date"] = np.repeat([dates.date_at(time, units) for time in times], counts)
    return columns


def _joined(outputs: Outputs, dtype: DTypeLike, parts: Sequence[Array]) -> Array:
    """A column with the ``parts`` end to end."""
    column = outputs.allocate((sum(map(len, parts)),), dtype)
    if parts:
        np.concatenate(parts, out=column)
    return column
