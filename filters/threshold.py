"""BlockThreshold."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Literal

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkDataSet, vtkUnstructuredGrid

from parablocks.analysis.ranges import shown
from parablocks.analysis.threshold import Rule
from parablocks.analysis.threshold.driver import kept_cells
from parablocks.bridge import arrays, datasets
from parablocks.bridge.extraction import Extraction, needs_doubles
from parablocks.bridge.incoming import from_vtk
from parablocks.bridge.outgoing import leaf_of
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
from parablocks.comm import Group, InputError
from parablocks.comm.memory import require_memory
from parablocks.datamodel.dataset import Dataset
from parablocks.datamodel.fields import SelectedArray
from parablocks.datamodel.partition import Partition
from parablocks.datamodel.replicas import are_replicas
from parablocks.perf import progress
from parablocks.worklets.bits import Bits
from parablocks.worklets.devices import Device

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

    def new_outputs(self, data: vtkDataObject | None) -> list[vtkDataObject]:
        if data is not None and self.GetOutputMode() == 1:
            return [data.NewInstance()]
        if data is not None and datasets.is_composite(data):
            return [datasets.container_like(data)]
        return [vtkUnstructuredGrid()]

    def execute(
        self, group: Group, inputs: list[vtkDataObject], outputs: list[vtkDataObject]
    ) -> None:
        leaves = datasets.populated(group, inputs[0])
        scalars = self.Scalars.resolve(self, group, leaves)
        rule, device = self.rule_for(group, scalars), Device.named(self.Device)
        dataset = from_vtk(group, leaves, keeps_ghosts=True)
        having = [partition for partition in dataset.partitions if partition.find(scalars)]
        values = [partition.required(scalars).values for partition in having]
        scalars.require_numbers(group, values)

        progress.report(0.05, "Classifying")
        with device.unchanged(values):
            kept = {p: kept_cells(p, scalars, rule, device) for p in having if p.cells.count}
            if self.OutputMode == "mask":
                output_for = _masked(dataset, kept)
            else:
                if are_replicas(group, dataset.partitions, values):
                    kept = {p: k & Bits.span(k.size, group.share(k.size)) for p, k in kept.items()}
                output_for = _extracted(dataset, kept, device)
        datasets.map_leaves(inputs[0], outputs[0], output_for)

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


def _masked(dataset: Dataset, kept: dict[Partition, Bits]) -> Callable[[vtkDataSet], vtkDataSet]:
    """A function from a leaf of the input to its copy with the mask. Collective."""
    require_memory(dataset.group, sum(p.cells.count for p in dataset.partitions), "The output")
    masks = {id(leaf_of(partition)): cells for partition, cells in kept.items()}
    return lambda leaf: masked_copy(leaf, masks.get(id(leaf)))


def _extracted(
    dataset: Dataset, kept: dict[Partition, Bits], device: Device
) -> Callable[[vtkDataSet], vtkDataSet]:
    """A function from a leaf of the input to the mesh of its kept cells. Collective."""
    in_doubles = dataset.group.any(any(map(needs_doubles, dataset.partitions)))
    extractions = [Extraction(p, cells, device, in_doubles) for p, cells in kept.items()]
    remedy = "Narrow the range, set OutputMode to Mask, or run on more nodes."
    require_memory(dataset.group, sum(each.size() for each in extractions), "The output", remedy)
    progress.report(0.3, "Generating")
    meshes = {id(leaf_of(each.partition)): each.build() for each in extractions}
    return lambda leaf: meshes.get(id(leaf), vtkUnstructuredGrid())


def masked_copy(leaf: vtkDataSet, kept: Bits | None) -> vtkDataSet:
    """The dataset with the array that is 1 for the cells that are ``kept``."""
    mask, masked = MASK.empty(leaf.GetNumberOfCells()), datasets.shallow_copy(leaf)
    if kept is None:
        mask.Fill(0)
    else:
        kept.mask(arrays.to_numpy(mask))
    masked.GetCellData().AddArray(mask)
    return masked
