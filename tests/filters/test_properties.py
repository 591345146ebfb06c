"""Snake-case properties and constructor keywords, as VTK has them from version 9.4."""

import numpy as np
import pytest
from vtkmodules.vtkFiltersCore import vtkThreshold
from vtkmodules.vtkFiltersSources import vtkLineSource

from parablocks import catalog
from parablocks.authoring import FieldFilter, Integer
from parablocks.filters import BlockThreshold, JetInCrossFlow
from parablocks.filters.parallel import BlockKMeans, BlockStreamlines
from parablocks.io import BlockFileReader, BlockFileWriter, BlockVolumeReader
from parablocks.operations.parameters import Parameter
from parablocks.operations.spelling import snake_case
from support.datasets import arrays_of
from support.running import run

pytestmark = pytest.mark.both_builds


def test_names_are_spelt_as_vtk_spells_them():
    names = "LowerThreshold", "Point1", "VOI", "K", "UseFTLEField"
    assert list(map(snake_case, names)) == "lower_threshold point1 voi k use_ftle_field".split()


@pytest.mark.parametrize("cls", catalog.filter_classes().values())
def test_every_parameter_is_a_property_and_a_keyword(cls):
    for parameter in cls.declared(Parameter):
        name, snake = parameter.name, snake_case(parameter.name)
        reference, assigned, in_capitals = cls(), cls(), cls()
        getattr(reference, f"Set{name}")(77)
        expected = getattr(reference, f"Get{name}")()
        assert expected != getattr(cls(), snake) == getattr(cls(), f"Get{name}")()
        setattr(assigned, snake, 77)
        setattr(in_capitals, name, 77)
        for algorithm in (assigned, in_capitals, cls(**{snake: 77}), cls(**{name: 77})):
            assert getattr(algorithm, f"Get{name}")() == getattr(algorithm, snake) == expected


def test_a_pipeline_of_properties_keeps_the_cells_that_vtk_keeps(tmp_path):
    jet, path = JetInCrossFlow(resolution=6), tmp_path / "kept.pblk"
    threshold = BlockThreshold(input_connection=jet.output_port, scalars="concentration")
    threshold.Update()
    assert threshold.output.GetNumberOfCells() == 12 * 6 * 6
    threshold.lower_threshold = 0.01
    assert BlockFileWriter(input=threshold, file_name=path).Write()
    reader = BlockFileReader(file_name=path)
    reader.Update()
    expected = run(vtkThreshold, jet, "concentration", LowerThreshold=0.01).GetNumberOfCells()
    assert 0 < reader.output.GetNumberOfCells() == expected < 12 * 6 * 6
    assert (reader.last_error, reader.communicator) == ("", None)


def test_inputs_and_arrays_can_be_assigned_in_either_spelling():
    jet, seeds = JetInCrossFlow(resolution=4), vtkLineSource()
    jet.Update()
    tracer = BlockStreamlines(input_data=jet.output)
    tracer.SeedSource, tracer.Vectors = seeds, ["CELLS", "velocity"]
    assert tracer.input_data is tracer.input is jet.output
    assert tracer.GetInputAlgorithm(1, 0) is seeds
    assert tracer.vectors == "velocity"
    assert tracer.GetInputArrayInformation(0).Get(jet.output.FIELD_ASSOCIATION()) == 1
    tracer.seed_source = tracer.vectors = None
    assert (tracer.GetNumberOfInputConnections(1), tracer.GetVectors()) == (0, "")


@pytest.mark.parametrize(
    ("cls", "wrong", "right"),
    [
        (BlockThreshold, "lower_treshold", "lower_threshold"),
        (BlockThreshold, "LowerTreshold", "lower_threshold"),
        (BlockThreshold, "SetInvert", "invert"),
        (BlockThreshold, "colour", "all_scalars"),
        (BlockKMeans, "clusters", "initial_centers"),
        (BlockStreamlines, "seeds", "seed_"),
        (BlockStreamlines, "last_error", "maximum_error"),
        (BlockVolumeReader, "filename", "file_name"),
    ],
)
def test_a_misspelt_property_raises_and_the_right_one_is_offered(cls, wrong, right):
    with pytest.raises(AttributeError, match=f"'{wrong}'.*{right}"):
        setattr(cls(), wrong, 1)
    with pytest.raises(TypeError, match=f"'{wrong}'.*{right}"):
        cls(**{wrong: 1})


def test_reading_a_misspelt_property_offers_the_right_one():
    with pytest.raises(AttributeError, match="Did you mean 'upper_threshold'"):
        _ = BlockThreshold().uper_threshold


class Scaled(FieldFilter):
    """Multiplies an array, and has attributes of its own."""

    Factor = Integer("What to multiply by.", default=2)

    def __init__(self, label="scaled"):
        super().__init__()
        self.label, self.factors = label, []

    def SetOffset(self, offset):
        self.offset = offset

    def compute(self, field, name, grid):
        self.factors.append(self.Factor)
        self.output = {
            gid: {self.label: block.arrays[name] * self.factor + self.offset}
            for gid, block in field.blocks.items()
        }
        return field.holding(self.output)


def test_a_subclass_has_the_properties_and_keeps_its_own_attributes():
    jet = JetInCrossFlow(resolution=4)
    scaled = Scaled(label="tripled", factor=3, input=jet)
    scaled.SetOffset(1)
    scaled.comment = "from outside"
    scaled.Update()
    found = arrays_of(scaled.GetOutput().GetPointData())
    assert np.array_equal(found["tripled"], found["concentration"] * 3 + 1)
    assert (scaled.factors, scaled.comment) == ([3], "from outside")
    with pytest.raises(AttributeError, match="Did you mean 'factor'"):
        scaled.facter = 4


def test_a_subclass_can_pass_keywords_to_its_base():
    class FewLines(BlockStreamlines):
        def __init__(self, **keywords):
            super().__init__(number_of_seeds=3, **keywords)

    tracer = FewLines(point1=(1, 2, 3))
    assert (tracer.GetNumberOfSeeds(), tracer.GetPoint1()) == (3, (1, 2, 3))
