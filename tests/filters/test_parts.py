"""The parts that filters hold: their properties, their lifetime, and time without a flow."""

import gc

from vtkmodules.vtkCommonDataModel import vtkTable
from vtkmodules.vtkFiltersCore import vtkPassThrough

from parablocks.bridge.pipeline.algorithm import BlockFilter, grid_port
from parablocks.bridge.pipeline.time_input import TimeInput
from parablocks.filters.parallel import BlockPathlines
from parablocks.operations.operation import TimeOperation
from parablocks.operations.output_image import OutputImage
from parablocks.operations.parameters import Declaration, Integer
from parablocks.operations.parts import Included
from support.datasets import image
from support.flows import Unsteady, carrying, swirl


class StepSizes(TimeOperation, BlockFilter):
    Input = grid_port()
    time_input = Included(TimeInput)
    Stride = Integer("Every so many steps are read.", default=1)
    output_image = Included(OutputImage)
    Label = Integer("A number for the table.")

    def new_outputs(self, data):
        return [vtkTable()]

    def execute(self, group, inputs, outputs):
        steps = self.time_input.steps(group)
        self.sizes = {
            time: steps.read(step)[0].GetNumberOfPoints() for step, time in enumerate(steps.times)
        }


def test_a_parts_properties_stand_where_the_filter_includes_it():
    assert [each.name for each in StepSizes.declared(Declaration)][1:4] == [
        "Stride",
        "SamplingDimensions",
        "Label",
    ]
    assert StepSizes(time_source="Simulation").time_input.follows_simulation()
    assert not StepSizes().time_input.follows_simulation()


def test_a_filter_without_a_flow_can_hold_a_source_of_steps():
    source, counter = Unsteady([1, 2, 3], lambda time: image((int(time) + 1, 2, 2))), StepSizes()
    counter.SetInput(source)
    counter.Update()
    assert counter.sizes == {1: 8, 2: 12, 3: 16}


def test_a_filter_that_only_the_pipeline_holds_still_finds_its_parts():
    space = image((5, 5, 5), (-2, -2, -2), (1, 1, 1))
    source = Unsteady([0, 0.1], lambda time: carrying(space, swirl, time))
    tracer, last = (
        BlockPathlines(input=source, seed_type="Line", number_of_seeds=5),
        vtkPassThrough(),
    )
    last.SetInputConnection(tracer.GetOutputPort())
    last.Update()
    lines = last.GetOutput().GetNumberOfLines()
    del tracer
    gc.collect()
    source.Modified()
    last.Update()
    assert last.GetOutput().GetNumberOfLines() == lines > 0
