"""Runs in ParaView: the filters behind several kinds of source. Saves what they give."""

import pickle
import sys
from pathlib import Path

from paraview import servermanager, simple

sys.path.append(str(Path(__file__).parents[1]))
from parablocks.bridge.pipeline import host
from support.cells import by_id
from support.lines import lines_of, paths_of
from support.outputs import complex_of, entropies_of, exponents_of, labels_of, tessellation_of
from support.rows import rows_of
from support.tracks import columns_of

folder = Path(sys.argv[1])
if len(sys.argv) > 2:
    simple.Connect("localhost", int(sys.argv[2]))
symmetric = servermanager.vtkProcessModule.GetSymmetricMPIMode()
ranks = servermanager.ActiveConnection.GetNumberOfDataPartitions()


def fetched(source, is_grid=False):
    source.UpdatePipeline()
    if symmetric:
        return source.GetClientSideObject().GetOutputDataObject(source.Port)
    if is_grid:  # ParaView 5.11 garbles those that it fetches
        source = simple.AppendDatasets(source)
        source.UpdatePipeline()
    if source.GetDataInformation().GetDataClassName() == "vtkUnstructuredGrid":
        source = simple.GroupDatasets(source)  # else it fetches rank 0's share alone
    return servermanager.Fetch(source, idx=source.Port)


# Each dataset gets a new view. In ParaView 6.1 a display keeps one of its view's 32 texture units,
# even when it is hidden.
results = {}
for name in ("grid.vti", "grid.vtk", "grid.vtr", "parts.vtm"):
    data = simple.OpenDataFile(str(folder / name))
    cells = simple.BlockThreshold(data, Scalars=["POINTS", "vector"], SelectedComponent=2)
    cells.ThresholdMethod, cells.LowerThreshold = "Below Lower Threshold", 0.8
    lines = simple.BlockStreamlines(data, BlocksPerRank=2, IntegratorType="Runge-Kutta 4")
    lines.Periodic, lines.MaximumSteps = [1, 0, 0], 50
    results[name, "cells"], results[name, "lines"] = by_id(fetched(cells)), lines_of(fetched(lines))

    lines.SeedSource = simple.OpenDataFile(str(folder / "seeds.vti"))
    results[name, "seeded"] = lines_of(fetched(lines))

    # A view asks for ghost cells, and ranks that hold nothing must run again with the others.
    mask = simple.BlockThreshold(data, OutputMode="Mask", LowerThreshold=0.2, UpperThreshold=2)
    marked = simple.Threshold(mask, Scalars=["CELLS", "ThresholdMask"])
    marked.LowerThreshold = marked.UpperThreshold = 1
    results[name, "mask"] = [cell[0] for cell in by_id(fetched(marked))]

    found = simple.BlockMorseSmale(data, Scalars=["POINTS", "value"], BlocksPerRank=2)
    found.PersistenceThreshold, found.MergeRadices = 0.3, [ranks, 2]
    bits = simple.BlockEntropy(data, Field=["CELLS", "vector"], Radius=2)
    blobs = simple.BlockFeatures(
        data, LowerThreshold=0.8, UpperThreshold=2, Connectivity=18, Grow=1
    )
    groups = simple.BlockKMeans(data, Variables=["vector", "value"], K=2)
    groups.InitialCenters = [0.25] * 4 + [0.75] * 4
    voids = simple.BlockVoronoi(data, MinimumVolume=0.15)
    tree = simple.BlockMergeTree(data, Scalars=["POINTS", "value"], TreeType="Split")
    shown = [cells, lines, mask, found[3], found[0], found[1], bits[0], blobs[0], groups[0], voids]
    shown += [found[5], tree[1], tree[2]]
    view = simple.CreateRenderView()
    for source in shown:
        simple.Show(source, view)
    simple.Render(view)
    results[name, "complex"] = complex_of([fetched(found[port], port == 3) for port in range(5)])
    results[name, "entropy"] = entropies_of([fetched(bits[port], port == 0) for port in range(2)])
    for array, source in (("FeatureId", blobs), ("ClusterId", groups)):
        results[name, array] = labels_of([fetched(source[n], n == 0) for n in range(2)], array)
    results[name, "tree"] = {"arcs": rows_of(fetched(tree[1]), has_ids=True)}
    results[name, "voids"] = tessellation_of(fetched(voids))
    for source in shown:
        source.UpdatePipeline()
    simple.Delete(view)

for suffix in ("vti", "vtu"):
    data = simple.OpenDataFile(sorted(map(str, folder.glob(f"flow.*.{suffix}"))))
    flow = {"Input": data, "Vectors": ["POINTS", "v"], "BlocksPerRank": 2}
    lines = simple.BlockStreamlines(**flow, MaximumSteps=50)
    paths = simple.BlockPathlines(**flow, StartTime=0.5, EndTime=2.5, ReleaseInterval=1)
    ftle = simple.BlockFTLE(**flow, StartTime=1.2, EndTime=0.9, SamplingDimensions=[7, 6, 5])
    results[suffix, "lines"] = lines_of(fetched(lines))
    tracks = simple.BlockFeatureTracks(data, Scalars=["POINTS", "heat"], LowerThreshold=4.5)
    view = simple.CreateRenderView()
    for source in (paths, ftle, tracks):
        simple.Show(source, view)
    simple.Render(view)
    results[suffix, "paths"] = paths_of(fetched(paths))
    results[suffix, "ftle"] = exponents_of(fetched(ftle, is_grid=True))
    results[suffix, "tracks"] = columns_of([fetched(tracks[port]) for port in range(3)])
    simple.Delete(view)

comm = host.communicator() if symmetric else None
(folder / f"{comm.rank if comm else 0}.results").write_bytes(pickle.dumps(results))
