"""A program that reads the files it is told to, under limits on memory and time.

Each line of its input is a request in JSON. The answer tells how the reading has ended. If there is
none, the program has crashed or has run out of time.
"""

import json
import os
import resource
import signal
import sys
import traceback
import warnings
from pathlib import Path

import numpy as np
import xxhash
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkLogger

import parablocks as pb
from parablocks.analysis import performance
from parablocks.base.errors import ParablocksError
from parablocks.bridge import datasets
from parablocks.comm import Box
from parablocks.io import BlockFile
from parablocks.io.vtk import files, flow_maps, seed_files
from parablocks.render.casting import preset

MEMORY = 2**29  # bytes, beyond what Python and the libraries have taken
PROCESSOR_SECONDS = 5


def dataset(path, **keywords):
    if not keywords:
        files.files_read(path)  # as a command does before it writes
    found = pb.read(path, step=-1, **keywords)
    if hasattr(found, "names"):
        return [found[name] for name in found.names]
    for leaf in () if found.IsA("vtkTable") else datasets.leaves(found):
        require_usable(leaf)
    return []


def require_usable(leaf):
    """A filter would read outside the arrays of a dataset that fails this."""
    points, cells = leaf.GetNumberOfPoints(), leaf.GetNumberOfCells()
    for arrays, count in ((leaf.GetPointData(), points), (leaf.GetCellData(), cells)):
        for array in map(arrays.GetAbstractArray, range(arrays.GetNumberOfArrays())):
            assert array.GetNumberOfTuples() >= count, f"{array.GetName()} is too short."
    kinds = {"vtkUnstructuredGrid": ["Cells"], "vtkPolyData": ["Verts", "Lines", "Polys", "Strips"]}
    for kind in kinds.get(leaf.GetClassName(), ()) if cells else ():
        ids = vtk_to_numpy(getattr(leaf, f"Get{kind}")().GetConnectivityArray())
        assert ((ids >= 0) & (ids < points)).all(), "A cell has a point that does not exist."


def blocks(path):
    file = BlockFile(path)
    found = [file.description]
    for block in file:
        found += [block.gid, block.box, block.header, *block.arrays, *block.arrays.values()]
    file.verify()
    return found


def flow_map(path):
    flow_maps.read_map(path, Box.of((9, 9, 9)))


def profile(path):
    performance.by_rank(performance.load_profile(path).profiles)


READERS = {
    "dataset": dataset,
    "blocks": blocks,
    "table": pb.read,
    "seeds": seed_files.read_seed_file,
    "flow map": flow_map,
    "profile": profile,
    "preset": lambda path: preset(str(path)),
}


def answer(reader, path, keywords):
    try:
        found = READERS[reader](Path(path), **keywords)
    except ParablocksError as error:
        return {"refusal": str(error)}
    except Exception:
        return {"failure": traceback.format_exc()}
    digest = xxhash.xxh3_64()
    for each in found if isinstance(found, list) else ():
        is_array = isinstance(each, np.ndarray)
        digest.update(repr((each.shape, each.dtype, each.tobytes()) if is_array else each).encode())
    return {"digest": digest.hexdigest()}


def main():
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # some of VTK's readers print
    warnings.simplefilter("ignore")
    vtkLogger.SetStderrVerbosity(vtkLogger.VERBOSITY_OFF)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for request in map(json.loads, sys.stdin):
        pages = int(Path("/proc/self/statm").read_text().split()[0])
        most = pages * resource.getpagesize() + MEMORY
        resource.setrlimit(resource.RLIMIT_AS, (most, resource.RLIM_INFINITY))
        signal.setitimer(signal.ITIMER_PROF, PROCESSOR_SECONDS)  # whose signal ends the process
        print(json.dumps(answer(**request)), file=answers)


if __name__ == "__main__":
    main()
