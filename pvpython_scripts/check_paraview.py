"""One check of ``parablocks doctor``: MPI, versions, libraries, filters or rendering."""

import sys
import tempfile
from importlib.util import find_spec

import numpy as np
from paraview import servermanager, simple


def mpi() -> str:
    simple.JetInCrossFlow()  # which ends the job if the plugin cannot import the package
    return "with MPI" if find_spec("vtkmodules.vtkParallelMPI4Py") else "serial"


def versions() -> str:
    if not hasattr(simple, "BlockThreshold"):
        sys.exit("ParaView has not loaded plugin.xml.")
    python = ".".join(map(str, sys.version_info[:2]))
    return f"{simple.GetParaViewSourceVersion()}, Python {python}, NumPy {np.__version__}"


def libraries() -> str:
    try:
        return _use_libraries()
    except Exception as error:
        sys.exit(
            f"A library that some filters and readers need fails in ParaView: {error}\n"
            "'parablocks setup' installs versions that suit it."
        )


def _use_libraries() -> str:
    """These have a copy of HDF5, PROJ or UDUNITS, which may clash with the one in ParaView."""
    import cf_units
    import h5py
    import netCDF4
    import pyproj
    import scipy.spatial

    with tempfile.TemporaryDirectory() as folder:
        with netCDF4.Dataset(f"{folder}/check.nc", "w") as written:
            written.createVariable("answer", "f8")[...] = 42
        with h5py.File(f"{folder}/check.nc") as read:
            assert read["answer"][()] == 42
    assert pyproj.Proj(proj="merc")(0, 0) == (0, 0)
    assert cf_units.Unit("km").convert(1, "m") == 1000
    modules = cf_units, h5py, netCDF4, pyproj, scipy
    return ", ".join(f"{module.__name__} {module.__version__}" for module in modules)


def filters() -> str:
    jet = simple.JetInCrossFlow(Resolution=8)
    jet.UpdatePipeline()
    ours = simple.BlockThreshold(jet, LowerThreshold=0.01)
    theirs = simple.Threshold(jet, LowerThreshold=0.01, UpperThreshold=ours.UpperThreshold)
    lines = simple.BlockStreamlines(jet, NumberOfSeeds=10, IntegrationDirection="FORWARD")
    for proxy in (ours, theirs, lines):
        proxy.UpdatePipeline()
    kept, expected, traced = (
        proxy.GetDataInformation().GetNumberOfCells() for proxy in (ours, theirs, lines)
    )
    if kept != expected or not traced:
        sys.exit(f"{kept} cells were kept where ParaView keeps {expected}; {traced} lines traced.")
    return f"{kept} cells kept, as by ParaView's Threshold; {traced} lines traced"


def rendering() -> str:
    simple.Show(simple.Sphere())
    view = simple.Render()
    picture = view.SMProxy.CaptureWindow(1)
    darkest, brightest = picture.GetPointData().GetScalars().GetRange(0)
    if darkest == brightest:
        sys.exit("The picture is blank.")
    ranks = servermanager.vtkProcessModule.GetProcessModule().GetNumberOfLocalPartitions()
    return f"a sphere was drawn on {ranks} {'ranks' if ranks > 1 else 'rank'}"


if __name__ == "__main__":
    checks = mpi, versions, libraries, filters, rendering
    print({check.__name__: check for check in checks}[sys.argv[1]]())
