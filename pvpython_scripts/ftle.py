"""Saves the finite-time Lyapunov exponent of a flow, and prints its range.

parablocks pvbatch -n 4 ftle.py ftle.pvti flow.*.vti --start 10 --end 0 --points 200
"""

import argparse

from paraview import simple

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("output", help="a .pvti file")
parser.add_argument("input", nargs="+", help="one file, or the files of a series in their order")
parser.add_argument("--start", type=float, help="default: the data's first time")
parser.add_argument("--end", type=float, help="default: its last. Before --start, it runs backward")
parser.add_argument("--points", type=int, default=0, help="along each axis (default: the grid's)")
options = parser.parse_args()

ftle = simple.BlockFTLE(simple.OpenDataFile(options.input), SamplingDimensions=[options.points] * 3)
if options.start is not None:
    ftle.StartTime = options.start
if options.end is not None:
    ftle.EndTime = options.end

ftle.UpdatePipeline()
ftle.UpdatePropertyInformation()
if not ftle.GetPropertyValue("LastError"):
    print("FTLE from {:.6g} to {:.6g}".format(*ftle.PointData["FTLE"].GetRange()))
    simple.SaveData(options.output, ftle)
