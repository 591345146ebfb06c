"""What BlockThreshold does."""

from __future__ import annotations

import math
from typing import Literal

from parablocks.analysis.ranges import shown
from parablocks.analysis.threshold import Rule
from parablocks.analysis.threshold.driver import threshold, threshold_needs
from parablocks.comm import Group, InputError
from parablocks.datamodel import sources
from parablocks.datamodel.dataset import Dataset
from parablocks.datamodel.fields import SelectedArray
from parablocks.operations import parameters
from parablocks.operations.array_choice import ArrayChoice
from parablocks.operations.conditions import AllOf, AnyOf, Not
from parablocks.operations.inputs import OperationInput
from parablocks.operations.kept_cells import MASK
from parablocks.operations.operation import Operation, ResultPart
from parablocks.operations.outputs import Outputs
from parablocks.operations.parameters import Choice, Component, Flag, Port, Threshold
from parablocks.worklets.devices import Device

_HAS_COMPONENTS = Not(("Scalars", 1))
_USES_BOTH_ENDS = AllOf(("AllScalars", 0), ("UseContinuousCellRange", 1))


class ThresholdOperation(Operation):
    """Keeps the cells whose values lie in a range.

    It keeps the cells and arrays that ParaView's Threshold keeps, from any dataset. NaN lies in no
    range, and blanked cells are never kept.
    """

    RESULT = (
        ResultPart("cells", 0, "geometry", "The cells that are kept, with their arrays."),
        ResultPart(
            "mask",
            0,
            "samples",
            "1 for each cell that is kept, and 0 for the others. It needs the output mode Mask.",
            MASK.name,
        ),
    )
    TAKES_CELLS = CARRIES_ARRAYS = True

    Input = Port("Any dataset, or a composite of datasets.")
    Scalars = ArrayChoice("The point or cell array to test.")
    ThresholdMethod = Choice(
        "Which values pass the test. A value that equals a threshold always passes.",
        default="Between",
        options={
            "Between": "between",
            "Below Lower Threshold": "below",
            "Above Upper Threshold": "above",
        },
        group="Range",
    )
    LowerThreshold = Threshold(
        "The lower end of the range.",
        default=-math.inf,
        from_range="min",
        group="Range",
        shown_if=AnyOf(Not(("ThresholdMethod", "Above Upper Threshold")), _USES_BOTH_ENDS),
    )
    UpperThreshold = Threshold(
        "The upper end of the range.",
        default=math.inf,
        from_range="max",
        group="Range",
        shown_if=AnyOf(Not(("ThresholdMethod", "Below Lower Threshold")), _USES_BOTH_ENDS),
    )
    AllScalars = Flag(
        "For a point array: keep a cell only if all of its points pass. If this is off, one point "
        "that passes is enough.",
        default=1,
        group="Values",
    )
    UseContinuousCellRange = Flag(
        "For a point array with AllScalars off: keep a cell if the interval from its lowest to "
        "its highest value overlaps that between the two thresholds. ThresholdMethod is then "
        "ignored.",
        group="Values",
        shown_if=("AllScalars", 0),
    )
    Invert = Flag("Keep the cells that would be dropped, and drop the others.", group="Range")
    ComponentMode: Choice[Literal["selected", "all", "any"]] = Choice(
        "Which components of a vector must pass the test: the one that SelectedComponent names, "
        "all of them, or any one.",
        default="Selected",
        options={"Selected": "selected", "All": "all", "Any": "any"},
        advanced=True,
        group="Values",
        shown_if=_HAS_COMPONENTS,
    )
    SelectedComponent = Component(
        "Which component of a vector is tested, counted from 0. To test the magnitude, give the "
        "number of components, such as 3.",
        shown_if=AllOf(_HAS_COMPONENTS, ("ComponentMode", "Selected")),
        group="Values",
    )
    OutputMode = Choice(
        "Cells gives the kept cells as an unstructured grid. Mask gives the input with the cell "
        f"array {MASK.name}, which is 1 where a cell is kept and 0 elsewhere. The mask takes only "
        "one byte for each cell.",
        default="Cells",
        options={"Cells": "cells", "Mask": "mask"},
        group="Output",
    )
    Device = parameters.device_choice("Where the work is done.")

    def operate(self, group: Group, given: OperationInput, outputs: Outputs) -> None:
        step = given.current()
        scalars = self.Scalars.resolve(self, group, step)
        partitions = step.partitions([scalars.name], with_others=True)
        source = sources.HeldPartitions(Dataset(group, partitions, keeps_ghosts=True), scalars)
        self.analyse(source, outputs.cell_sink(source))

    def needs(
        self, source: sources.PartitionSource, resources: sources.Resources
    ) -> sources.TileNeeds:
        return threshold_needs(resources)

    def analyse(self, source: sources.PartitionSource, output: sources.CellSink) -> None:
        rule = self._rule(source.selected)
        if rule.lower > rule.upper:
            lower, upper = shown(rule.lower), shown(rule.upper)
            self.warn(source.group, f"LowerThreshold, {lower}, is above UpperThreshold, {upper}.")
        as_mask = self.OutputMode == "mask"
        threshold(source, output, rule, Device.named(self.Device), as_mask=as_mask)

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
