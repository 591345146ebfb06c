"""Runs in ParaView: opens files as a user does, and saves block files of what it has read."""

import json
import sys
from pathlib import Path

from paraview import servermanager, simple

folder, seen = Path(sys.argv[1]), {}
if len(sys.argv) > 2:
    simple.Connect("localhost", int(sys.argv[2]))

factory = servermanager.vtkSMProxyManager.GetProxyManager().GetReaderFactory()
factory.UpdateAvailableReaders()
for name in ("a.mhd", "a.nhdr", "ocean.nc", "step2.npy", "a.bov"):
    assert factory.CanReadFile(str(folder / name), servermanager.ActiveConnection.Session)
    seen[name] = factory.GetReaderName()

series = simple.OpenDataFile([str(folder / f"step{n}.npy") for n in (2, 10)])
seen["steps"] = list(series.TimestepValues)
view = simple.CreateRenderView()
simple.Show(series, view).Representation = "Surface"
simple.GetAnimationScene().UpdateAnimationUsingDataTimeSteps()
simple.GetAnimationScene().GoToLast()
simple.Render(view)
simple.SaveData(str(folder / "last.pblk"), series)

ocean = simple.BlockVolumeReader(FileName=str(folder / "ocean.nc"))
seen["arrays"], seen["times"] = list(ocean.PointArrayStatus), list(ocean.TimestepValues)
seen["grids"] = list(ocean.GetProperty("Grid").Available)
ocean.UpdatePipeline()
ocean.PointArrayStatus, ocean.SampleRate = ["velocity"], [2, 1, 1]
lines = simple.BlockStreamlines(ocean, NumberOfSeeds=9)
simple.SaveData(str(folder / "ocean.pblk"), ocean, WriteTimeSteps=1)
simple.BlockFileWriter(lines, FileName=str(folder / "lines.pblk")).UpdatePipeline(4)

again = simple.OpenDataFile(str(folder / "lines.pblk"))
simple.Show(again, view)
simple.Render(view)
simple.SaveData(str(folder / "again.pblk"), again)
(folder / "seen.json").write_text(json.dumps(seen))
