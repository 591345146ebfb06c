"""The kinds of VTK's data objects that can be stored, by the names of their classes."""

GRIDS = ("vtkImageData", "vtkRectilinearGrid", "vtkStructuredGrid")
JOINABLE = ("vtkUnstructuredGrid", "vtkPolyData", "vtkTable")
KINDS = (*GRIDS, *JOINABLE, "vtkExplicitStructuredGrid", "vtkPointSet")

# The lists of cells that each kind has, in the order of its cell data.
LISTS = {
    "vtkPolyData": ("Verts", "Lines", "Polys", "Strips"),
    "vtkUnstructuredGrid": ("Cells",),
    "vtkExplicitStructuredGrid": ("Cells",),
}
