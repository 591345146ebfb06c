"""What a filter of your own is made of. The tutorial builds one.

>>> from parablocks.authoring import FieldFilter, Real
>>> class BlockScale(FieldFilter):
...     Factor = Real("What the values are multiplied by.", default=2)
>>> BlockScale(factor=3).GetFactor()
3.0
"""

from __future__ import annotations

import operator

from parablocks.analysis import Grid
from parablocks.bridge import datasets
from parablocks.bridge.pipeline.algorithm import BlockFilter, DataObjects, grid_port
from parablocks.comm import BlockField, Group, InputError
from parablocks.datamodel.samples import samples_of
from parablocks.operations.array_choice import ArrayChoice
from parablocks.operations.inputs import OperationInput
from parablocks.operations.outputs import NewArray, Outputs
from parablocks.operations.parameters import Choice, Flag, Integer, Real
from parablocks.operations.sample_writers import SampleWriter
from parablocks.plugin_xml import plugin_xml

__all__ = ["Choice", "FieldFilter", "Flag", "Integer", "Real", "plugin_xml"]


class FieldFilter(BlockFilter):
    """Gives its input back with new arrays. A subclass declares its parameters and ``compute``."""

    Input = grid_port()
    Scalars = ArrayChoice("The point or cell array.")

    def compute(self, field: BlockField, name: str, grid: Grid) -> BlockField:
        """Compute the new arrays. Collective.

        Args:
            field: This rank's blocks of the input, without halos. Their axes are z, y, x.
            name: The name of the chosen array in those blocks.
            grid: The coordinates of the samples.

        Returns:
            The new arrays, on the same blocks.
        """
        raise NotImplementedError

    def new_outputs(self, data: object) -> DataObjects:
        return [datasets.empty_like(data)]

    def operate(self, group: Group, given: OperationInput, outputs: Outputs) -> None:
        step = given.current()
        chosen = self.Scalars.resolve(self, group, step)
        samples = samples_of(step.dataset(group, chosen), chosen, self.Periodic, self.BlocksPerRank)
        results = self.compute(samples.field, chosen.name, samples.grid)
        if not isinstance(results, BlockField):
            raise InputError(f"compute must return a BlockField, not {type(results).__name__}.")
        here = {
            name: ("u1" if values.dtype == bool else values.dtype, values[0, 0, 0].size)
            for block in results.blocks.values()
            for name, values in block.arrays.items()
        }
        kinds = group.allreduce(here, operator.or_)
        new = {name: NewArray(name, kind, width) for name, (kind, width) in kinds.items()}
        SampleWriter(outputs, samples).add_field(0, new, results)
