"""Every filter on domains as Catalyst 2 gives them, and as a Blueprint, beside the whole data."""

import numpy as np
import pytest
from vtkmodules.vtkCommonDataModel import vtkPartitionedDataSetCollection

from parablocks import insitu
from support import datasets, domains
from support.marks import full
from support.running import messages


def step_of(form, kind, time, comm):
    """The data, and the arrays that the simulation will overwrite."""
    if form == "blueprint":
        return domains.as_blueprint(kind, time, comm.rank, comm.size)
    data = domains.as_from_conduit(kind, time, comm.rank, comm.size)
    if form == "partitions":
        return data, []
    collection = vtkPartitionedDataSetCollection()
    collection.SetPartitionedDataSet(0, data)
    return collection, []


def followed(comm, form, kind):
    filters, found, spoilt = {}, {}, []
    for name in domains.FILTERS:
        filters[name] = own = domains.new_filter(name, datasets.image())
        if hasattr(own, "time_input"):
            own.SetTimeSource("Simulation")
        own.SetCommunicator(comm)
    with messages() as said:
        for time in domains.TIMES:
            given, arrays = step_of(form, kind, time, comm)
            with insitu.lent(given, time) as data:
                for name, algorithm in filters.items():
                    if time in domains.TIMES[-2:] or hasattr(algorithm, "time_input"):
                        algorithm.SetInputData(data)
                        algorithm.Update()
                        found[name] = domains.summary(name, algorithm)
            for array in arrays:
                array[...] = np.nan if array.dtype.kind == "f" else 1
            spoilt += arrays
        assert not said(), said()
    return found


@pytest.mark.parametrize(
    ("form", "kind"),
    [
        ("partitions", "uniform"),
        full("partitions", "rectilinear"),
        full("partitions", "structured"),
        full("partitions", "unstructured"),
        full("collection", "uniform"),
        full("blueprint", "uniform"),
        full("blueprint", "rectilinear"),
        full("blueprint", "structured"),
        ("blueprint", "unstructured"),
    ],
)
def test_results_equal_those_from_the_whole_saved_data(ranks, size, form, kind):
    shares = ranks.run(size, followed, form, kind)
    found = {name: set().union(*(share[name] for share in shares)) for name in domains.FILTERS}
    assert [name for name in found if found[name] != domains.from_saved_steps(name, kind)] == []
