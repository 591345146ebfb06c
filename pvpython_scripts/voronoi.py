"""Saves the Voronoi cells of a set of points, and a picture of their densities.

parablocks pvbatch -n 4 voronoi.py cells.pblk cells.png
parablocks pvbatch -n 4 voronoi.py cells.pblk cells.png particles.pvtp
"""

import argparse

from paraview import simple

from parablocks.render import preset_name

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("output", help="a .pblk or .pvtu file")
parser.add_argument("picture")
parser.add_argument("input", nargs="?", help="any file with points (default: three clumps)")
options = parser.parse_args()

if options.input:
    cells = simple.BlockVoronoi(simple.OpenDataFile(options.input))
else:
    # Each clump is three balls of random points about one centre, so it is densest there.
    balls = [
        simple.PointSource(Center=centre, Radius=radius, NumberOfPoints=250)
        for centre in ([-1.3, 0, -0.2], [0.2, 0, 0.3], [1.4, 0, -0.3])
        for radius in (0.15, 0.35, 0.69)
    ]
    cells = simple.BlockVoronoi(
        simple.AppendGeometry(Input=balls), Bounds=[-2.1, 2.1, -1, 1, -1, 1]
    )

cells.UpdatePipeline()
cells.UpdatePropertyInformation()
if not cells.GetPropertyValue("LastError"):
    least, most = cells.CellData["Density"].GetRange()
    print(f"Densities from {least:.6g} to {most:.6g}")
    simple.SaveData(options.output, cells)

    # Whole cells, of the sites in the far half.
    _, _, near, far, _, _ = cells.GetDataInformation().GetBounds()
    half = simple.BlockThreshold(cells, Scalars=["CELLS", "Site"], SelectedComponent=1)
    half.LowerThreshold, half.UpperThreshold = (near + far) / 2, far
    view = simple.CreateRenderView(ViewSize=[1200, 800], OrientationAxesVisibility=0)
    display = simple.Show(half, view, Representation="Surface With Edges", Ambient=0.25)
    display.EdgeColor = [0.1, 0.1, 0.1]
    simple.ColorBy(display, ("CELLS", "Density"))
    colours = display.LookupTable
    colours.ApplyPreset(preset_name("Viridis"), True)
    colours.RescaleTransferFunction(least, most)
    colours.MapControlPointsToLogSpace()
    colours.UseLogScale = 1
    display.SetScalarBarVisibility(view, True)
    view.CameraPosition, view.CameraViewUp = [-0.2, -1, 0.3], [0, 0, 1]
    simple.Render(view)
    view.ResetCamera(True)
    simple.SaveScreenshot(options.picture, view)
