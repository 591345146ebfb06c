"""Runs in ParaView on every rank: opens the files of a folder as File > Open does."""

import pickle
import sys
from pathlib import Path

from paraview import servermanager, simple

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.written import facts_of

folder, found = Path(sys.argv[1]), {}
for file in sorted(path for path in folder.iterdir() if "vt" in path.suffix):
    reader = simple.OpenDataFile(str(file))
    reader.UpdatePipeline()
    found[file.name] = facts_of(reader.GetClientSideObject().GetOutputDataObject(0))
rank = servermanager.vtkProcessModule.GetProcessModule().GetPartitionId()
(folder / f"{rank}.pickle").write_bytes(pickle.dumps(found))
