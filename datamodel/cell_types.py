"""The types of cell. They have VTK's numbers and names, whatever the data came from."""

EMPTY = 0
POLY_VERTEX = 2  # the only other types below it are the vertex and the empty cell

_NOT_SOLID = {
    1: "Vertex", 2: "PolyVertex", 3: "Line", 4: "PolyLine", 5: "Triangle", 6: "TriangleStrip",
    7: "Polygon", 8: "Pixel", 9: "Quad", 21: "QuadraticEdge", 22: "QuadraticTriangle",
    23: "QuadraticQuad", 28: "BiQuadraticQuad", 30: "QuadraticLinearQuad",
    34: "BiQuadraticTriangle", 35: "CubicLine", 36: "QuadraticPolygon", 68: "LagrangeCurve",
    69: "LagrangeTriangle", 70: "LagrangeQuadrilateral", 75: "BezierCurve", 76: "BezierTriangle",
    77: "BezierQuadrilateral",
}  # fmt: skip
_SOLID = {
    10: "Tetra", 11: "Voxel", 12: "Hexahedron", 13: "Wedge", 14: "Pyramid", 15: "PentagonalPrism",
    16: "HexagonalPrism", 24: "QuadraticTetra", 25: "QuadraticHexahedron", 26: "QuadraticWedge",
    27: "QuadraticPyramid", 29: "TriQuadraticHexahedron", 31: "QuadraticLinearWedge",
    32: "BiQuadraticQuadraticWedge", 33: "BiQuadraticQuadraticHexahedron",
    37: "TriQuadraticPyramid", 41: "ConvexPointSet", 42: "Polyhedron", 71: "LagrangeTetra",
    72: "LagrangeHexahedron", 73: "LagrangeWedge", 78: "BezierTetra", 79: "BezierHexahedron",
    80: "BezierWedge",
}  # fmt: skip

# The type of a structured partition's cells, by their number of corners: a vertex, a line, a
# quad or a hexahedron.
BY_CORNERS = {1: 1, 2: 3, 4: 9, 8: 12}


def is_solid(cell_type: int) -> bool:
    """Whether cells of this type have a volume."""
    return cell_type in _SOLID


def name_of(cell_type: int) -> str:
    """The name of VTK's class for it, or else its number."""
    name = _SOLID.get(cell_type) or _NOT_SOLID.get(cell_type)
    return f"vtk{name}" if name else str(cell_type)
