"""BlockThreshold."""

from __future__ import annotations

import math
from typing import Any, Literal

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkUnstructuredGrid

from parablocks.analysis.ranges import shown
from parablocks.analysis.threshold import Rule
from parablocks.analysis.threshold.device import Device
from parablocks.bridge import arrays, datasets, ghosts
from parablocks.bridge.extraction import Extraction, needs_doubles
from parablocks.bridge.pipeline.algorithm import Filter
from parablocks.bridge.pipeline.array_choice import ArrayChoice
from parablocks.bridge.pipeline.parameters import (
    Choice,
    Component,
    Flag,
    Port,
    Threshold,
    device_choice,
)
from parablocks.bridge.replicas import are_replicas
from parablocks.bridge.selected_array import SelectedArray
from parablocks.comm import Group, InputError
from parablocks.comm.memory import require_memory
from parablocks.perf import progress

MASK = arrays.ArraySpec.new("ThresholdMask", np.uint8)


class BlockThreshold(Filter):
    """Keeps the cells whose values lie in a range.

    It keeps the cells and arrays that ParaView's Threshold keeps, from any dataset. NaN lies in no
    range, and blanked cells are never kept.
    """

    Input = Port("Any dataset, or a composite of datasets.")
    Scalars = ArrayChoice("The point or cell array to test.")
    ThresholdMethod = Choice(
        "Which values pass. The thresholds themselves always do.",
        default="Between",
        options={
            "Between": "between",
            "Below Lower Threshold": "below",
            "Above Upper Threshold": "above",
        },
    )
    LowerThreshold = Threshold("The lower end of the range.", default=-math.inf, from_range="min")
    UpperThreshold = Threshold("The upper end of the range.", default=math.inf, from_range="max")
    AllScalars = Flag(
        "With point values, a cell needs all of its points to pass. If off, one will do.", default=1
    )
    UseContinuousCellRange = Flag(
        "With point values and AllScalars off, keep a cell if the span of its values meets the "
        "range between the two thresholds, whatever the method."
    )
    Invert = Flag("Keep the cells that would be dropped, and drop the others.")
    ComponentMode: Choice[Literal["selected", "all", "any"]] = Choice(
        "Which components of a vector must pass.",
        default="Selected",
        options={"Selected": "selected", "All": "all", "Any": "any"},
        advanced=True,
    )
    SelectedComponent = Component(
        "The component of a vector to test, from 0. The number of components means the magnitude.",
        shown_if=("ComponentMode", "Selected"),
    )
    OutputMode = Choice(
        "Cells gives the kept cells as an unstructured grid. Mask gives the input with the cell "
        f"array {MASK.name}, which is 1 where a cell is kept and costs a byte a cell.",
        default="Cells",
        options={"Cells": "cells", "Mask": "mask"},
    )
    Device = device_choice("Where the work is done.")

    def new_outputs(self, data: Any) -> list[Any]:
        if data is not None and self.GetOutputMode() == 1:
            return [data.NewInstance()]
        if data is not None and datasets.is_composite(data):
            return [datasets.container_like(data)]
        return [vtkUnstructuredGrid()]

    def execute(self, group: Group, inputs: list[Any], outputs: list[Any]) -> None:
        [output] = outputs
        given = datasets.populated(group, inputs[0])
        scalars = self.Scalars.resolve(self, group, given)
        rule = self.rule_for(group, scalars)
        parts = ghosts.settled(group, given, keeps_ghosts=True)
        found = ((part, scalars.find(part)) for part in parts)
        values = {id(part): arrays.to_numpy(array) for part, array in found if array is not None}
        scalars.require_numbers(group, values.values())
        must_share = self.OutputMode == "cells" and are_replicas(group, parts, values.values())
        in_doubles = self.OutputMode == "cells" and group.any(any(map(needs_doubles, parts)))

        progress.report(0.05, "Classifying")
        extractions, device = {}, Device.named(self.Device)
        for original, part in zip(given, parts, strict=True):
            if id(part) in values and part.GetNumberOfCells():
                own = Extraction.by_rule(
                    part, values[id(part)], rule, scalars.on_cells, device, in_doubles
                )
                extractions[id(original)] = (
                    own.within(group.share(own.kept.size)) if must_share else own
                )

        if self.OutputMode == "mask":
            size, remedy, finish = sum(part.GetNumberOfCells() for part in parts), "", masked_copy
        else:
            size, finish = sum(e.size() for e in extractions.values()), _extracted
            remedy = "Narrow the range, set OutputMode to Mask, or run on more nodes."
        require_memory(group, size, "The output", remedy)
        progress.report(0.3, "Generating")
        datasets.map_leaves(inputs[0], output, lambda part: finish(part, extractions.get(id(part))))

    def rule_for(self, group: Group, scalars: SelectedArray) -> Rule:
        rule = self._rule(scalars)
        if rule.lower > rule.upper:
            lower, upper = shown(rule.lower), shown(rule.upper)
            self.warn(group, f"LowerThreshold, {lower}, is above UpperThreshold, {upper}.")
        return rule

    def _rule(self, scalars: SelectedArray) -> Rule:
        lower, upper = self.LowerThreshold, self.UpperThreshold
        corners: Literal["all", "any", "range"] = "all" if self.AllScalars else "any"
        if self.UseContinuousCellRange and not self.AllScalars and not scalars.on_cells:
            corners = "range"
        elif self.ThresholdMethod == "below":
            lower, upper = -math.inf, lower
        elif self.ThresholdMethod == "above":
            lower, upper = upper, math.inf

        mode, selected = self.ComponentMode, self.SelectedComponent
        if mode != "selected":
            return Rule(lower, upper, corners, mode, self.Invert)
        if selected > scalars.components > 1:
            raise InputError(
                f"SelectedComponent is {selected}, but '{scalars.name}' has the components 0 to "
                f"{scalars.components - 1}; {scalars.components} means its magnitude."
            )
        is_magnitude = selected == scalars.components
        return Rule(lower, upper, corners, "magnitude" if is_magnitude else selected, self.Invert)


def _extracted(dataset: Any, extraction: Extraction | None) -> Any:
    return vtkUnstructuredGrid() if extraction is None else extraction.build()


def masked_copy(dataset: Any, extraction: Extraction | None) -> Any:
    mask, masked = MASK.empty(dataset.GetNumberOfCells()), dataset.NewInstance()
    if extraction is None:
        mask.Fill(0)
    else:
        extraction.kept.mask(arrays.to_numpy(mask))
    masked.ShallowCopy(dataset)
    masked.GetCellData().AddArray(mask)
    return masked
