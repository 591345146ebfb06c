"""A user's script: it calls one of the Python functions, and writes the result."""

import os
import sys

import numpy as np

comm = None  # in the fork server, which must not start MPI
if {"PMI_RANK", "OMPI_COMM_WORLD_RANK"} & os.environ.keys():
    # This comes first, since MPICH's mpiexec overlooks a rank that fails before it starts MPI.
    from mpi4py import MPI

    comm = MPI.COMM_WORLD

import parablocks as pb  # noqa: E402

name, out, *_, level = sys.argv[1:]
level = float(level)
waves = np.load("../inputs/waves.npy")
if name == "features":
    result = pb.features(waves, lower_threshold=level, comm=comm)
elif name == "entropy":
    result = pb.entropy(waves + level * waves**2, radius=1, comm=comm).entropy
elif name == "kmeans":
    result = pb.kmeans(level * waves.reshape(-1, 3), k=3, comm=comm).table
elif name == "threshold":
    result = pb.threshold("../inputs/mesh.vtu", lower_threshold=level, upper_threshold=9, comm=comm)
elif name == "pathlines":
    seeds = [[4, 4, 2 + level], [7, 5, 3]]
    result = pb.pathlines("../inputs/flow.pvd", seeds=seeds, load_balancing="Off", comm=comm)
elif name == "render":
    result = pb.render(waves, size=(48, 32), zoom=1 + level, comm=comm)
else:
    import xarray

    result = xarray.DataArray(level * waves, dims=("z", "y", "x"), name="waves")
pb.write(out, result, comm)
