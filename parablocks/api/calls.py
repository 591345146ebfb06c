"""One call of a function. On arrays it runs the operation, and on VTK's data the filter."""

from __future__ import annotations

import pkgutil
import warnings
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

from parablocks import perf
from parablocks.api.array_outputs import ArrayOutput, ArrayOutputs, ImageArrays, SampleArrays
from parablocks.api.finished_call import FinishedCall
from parablocks.api.gridded_data import GriddedData
from parablocks.api.gridded_input import GriddedInput
from parablocks.api.input_files import files_behind, made_from
from parablocks.api.keywords import Arguments
from parablocks.api.needing_vtk import needing_vtk
from parablocks.api.opening import kind_of, open_data
from parablocks.api.progress_bar import showing_bar
from parablocks.api.results import Result
from parablocks.api.seeds import seeds_in
from parablocks.api.tables import ResultGeometry, table_of
from parablocks.base.errors import ParablocksWarning
from parablocks.base.loading import undisturbed
from parablocks.comm import Group
from parablocks.operations.agreement import FilterSettings, refuse_disagreement
from parablocks.operations.geometry import Geometry, TableData
from parablocks.operations.operation import Operation, ResultPart
from parablocks.operations.parameters import about_parameter
from parablocks.perf.progress import Watcher

R = TypeVar("R", bound=Result[Any])


class Function(NamedTuple):
    """A function's ``name``, and where its classes are. They are imported when it is called."""

    name: str
    operation: str
    filter: str


def call(function: Function, result_type: type[R], values: Mapping[str, Any]) -> R:
    """Run ``function`` with the ``values`` of its arguments. Collective."""
    arguments, operation = Arguments(values), _imported(function.operation)()
    group = Group(arguments.comm, remembers=True)  # for the steps that have the same grid
    with (
        arguments.naming_keywords(type(operation)),
        showing_bar(function.name, values["progress"] if group.rank == 0 else False) as watcher,
    ):
        result = _result_of(function, result_type, operation, arguments, group, watcher)
    result.warnings = [arguments.in_own_words(type(operation), text) for text in result.warnings]
    for text in result.warnings if group.rank == 0 else ():
        warnings.warn(text, ParablocksWarning, stacklevel=3)
    return made_from(arguments.seeds, made_from(arguments.data, result))


@cache
def _imported(path: str) -> Any:
    return undisturbed(lambda: pkgutil.resolve_name(path))


def _result_of(
    function: Function,
    result_type: type[R],
    operation: Operation,
    arguments: Arguments,
    group: Group,
    watcher: Watcher,
) -> R:
    with perf.phase(function.name, analysis=True), group:
        arguments.configure(operation)
        _require_agreement(group, function, operation, arguments)
        data, seeds = open_data(group, operation, arguments), arguments.seeds
        with about_parameter("SeedSource"):
            given_seeds = None if seeds is None else seeds_in(group, seeds, arguments.comm)
        if data:
            files = partial(files_behind, arguments.data)
            given = GriddedInput(data, arguments.step, arguments.arrays, given_seeds, files)
            outputs = ArrayOutputs(len(operation.OUTPUTS))
            perf.progress.report(0)
            with needing_vtk("The folder has earlier flow maps, and reading those needs VTK."):
                operation.operate(group, given, outputs)
            return _result_on_arrays(
                group, result_type, function.name, operation, given, outputs.ports
            )

    with needing_vtk(
        f"{kind_of(arguments.data)} is in no format of volumes, and the others need VTK."
    ):
        from parablocks.api.vtk_calls import FilterCall

    run = FilterCall(_imported(function.filter)(), arguments, group, watcher)
    return run.on_vtk_data(result_type, function.name, given_seeds)


def _require_agreement(
    group: Group, function: Function, operation: Operation, arguments: Arguments
) -> None:
    """Refuse unless all ranks have made the same call, but for their pieces. Collective."""
    if group.size > 1:
        about_data = vars(arguments.about_data) | {"offset": None}
        others = {"step": arguments.step, "arrays": arguments.arrays, **about_data}
        values = FilterSettings.of(operation).values | {k: repr(v) for k, v in others.items()}
        values |= {"data": kind_of(arguments.data), "seeds": kind_of(arguments.seeds)}
        if not group.same(settings := FilterSettings(function.name, values)):
            refuse_disagreement(group, settings)


def _result_on_arrays(
    group: Group,
    result_type: type[R],
    name: str,
    operation: Operation,
    given: GriddedInput,
    ports: list[ArrayOutput | None],
) -> R:
    """The result whose outputs are ``ports``. Collective."""
    data, makers = given.data, {}
    for part in operation.RESULT:
        if maker := _maker_of(part, ports[part.port], data):
            makers[part.name] = maker
    offsets = [data.offset(each.on_cells) for each in ports if isinstance(each, SampleArrays)]
    array = operation.chosen_array
    finished = FinishedCall(
        name, operation, ports, data, given.last_read, array, data.units, group.size
    )
    doubts = [*data.warnings, *operation.given_warnings()]
    return result_type(finished, makers, doubts, offsets[0] if offsets else ())


def _maker_of(
    part: ResultPart, output: ArrayOutput | None, data: GriddedData
) -> Callable[[], object] | None:
    """What gives one ``part`` of a result; ``None`` if that is switched off. Collective."""
    if part.kind == "table" and isinstance(output, TableData | Geometry):
        return partial(table_of, output, part.array)
    if part.kind == "geometry" and isinstance(output, Geometry):
        return partial(ResultGeometry.of, output)
    if part.kind == "number" and isinstance(output, TableData):
        return output.constants[part.array].item
    if isinstance(output, SampleArrays) and part.array in output.arrays:
        return partial(
            _itself, data.in_kind(part.array, output.arrays[part.array], output.on_cells)
        )
    if isinstance(output, ImageArrays):
        return partial(
            _itself, data.image_in_kind(part.array, output.arrays[part.array], output.grid)
        )
    return None


def _itself(value: object) -> object:
    return value
