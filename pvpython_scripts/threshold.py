"""Keeps the cells of a file whose values lie in a range, and saves them.

parablocks pvbatch -n 4 threshold.py carotid.vtk scalars 200 600 vessels.pvtu
"""

import argparse

from paraview import simple

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("input", help="any file that ParaView reads")
parser.add_argument("array")
parser.add_argument("lower", type=float)
parser.add_argument("upper", type=float)
parser.add_argument("output", help="a .pvtu file, or a .vtm file for composite data")
options = parser.parse_args()

data = simple.OpenDataFile(options.input)
cells = simple.BlockThreshold(data, LowerThreshold=options.lower, UpperThreshold=options.upper)
data.UpdatePipeline()
cells.Scalars = ["CELLS" if options.array in data.CellData.keys() else "POINTS", options.array]  # noqa: SIM118

cells.UpdatePipeline()
cells.UpdatePropertyInformation()
if not cells.GetPropertyValue("LastError"):  # a failed run must not overwrite an earlier result
    simple.SaveData(options.output, cells)
