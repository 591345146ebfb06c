"""Saves the built-in jet in cross-flow, as a file to try the other examples and the commands on.

parablocks pvbatch save_jet.py jet.vti
"""

import argparse

from paraview import simple

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("output", help="a .vti file, or on several ranks a .pvti file")
parser.add_argument("--resolution", type=int, default=64, help="the cells along y and z")
options = parser.parse_args()

simple.SaveData(options.output, simple.JetInCrossFlow(Resolution=options.resolution))
