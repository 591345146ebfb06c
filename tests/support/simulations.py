"""Feeding a filter one step after another, as a simulation does."""

import numpy as np
from vtkmodules.vtkCommonDataModel import vtkDataObject
from vtkmodules.vtkIOXML import vtkXMLImageDataReader

from support.datasets import arrays_of, image, leaves, points_of
from support.running import configured, messages


def live(kind, comm=None, array="v", **properties):
    return configured(
        kind, image(), array, TimeSource="Simulation", Communicator=comm, **properties
    )


def feed(algorithm, times, make):
    """Returns what VTK said. Each step's arrays are spoilt afterwards, as a solver reuses them."""
    with messages() as said:
        for time in times:
            data = make(time)
            data.GetInformation().Set(vtkDataObject.DATA_TIME_STEP(), time)
            algorithm.SetInputData(data)
            algorithm.Update()
            for part in leaves(data):
                for where in (part.GetPointData(), part.GetCellData()):
                    arrays_of(where).get("v", np.zeros(1))[...] = np.nan
        return said()


def stored_map(path):
    """What VTK's own reader finds in a flow map: its field data, its arrays, and the "seeds"."""
    reader = vtkXMLImageDataReader()
    reader.SetFileName(str(path))
    reader.Update()
    found = reader.GetOutput()
    return (
        arrays_of(found.GetFieldData())
        | arrays_of(found.GetPointData())
        | {"seeds": points_of(found)}
    )


def map_bytes(folder):
    return {path.name: path.read_bytes() for path in sorted(folder.glob("*.vti"))}
