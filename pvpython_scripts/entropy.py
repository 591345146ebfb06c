"""Prints the entropy of an array in a file, and saves the grid with that round each point.

parablocks pvbatch -n 4 entropy.py carotid.vtk vectors entropy.pvti --radius 2
"""

import argparse

from paraview import simple

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("input", help="a grid, in any file that ParaView reads")
parser.add_argument("array", help="scalars or vectors")
parser.add_argument("output", help="a .pvti, .pvtr or .pvts file, as the grid's type is")
parser.add_argument("--bins", type=int, default=0)
parser.add_argument("--radius", type=int, default=3)
options = parser.parse_args()

data = simple.OpenDataFile(options.input)
bits = simple.BlockEntropy(data, Bins=options.bins, Radius=options.radius)
data.UpdatePipeline()
bits.Field = ["CELLS" if options.array in data.CellData.keys() else "POINTS", options.array]  # noqa: SIM118

bits.UpdatePipeline()
bits.UpdatePropertyInformation()
if not bits.GetPropertyValue("LastError"):
    print(f"{bits.FieldData['GlobalEntropy'].GetRange()[0]:.6f} bits")
    simple.SaveData(options.output, bits)
