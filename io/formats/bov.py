"""VisIt's Brick of Values. What a header leaves out has VisIt's default."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from parablocks.datamodel.grid import Grid
from parablocks.io.contents import Column, Contents, ReadOptions, sole_variable
from parablocks.io.conversion import MaskAndScale
from parablocks.io.formats.text import TextHeader, lines_of, plain
from parablocks.io.raw import RawArray, raw_array

_SPELLINGS = {
    "u1": "BYTE BYTES CHAR UCHAR",
    "i2": "SHORT SHORTS",
    "i4": "INT INTS",
    "f4": "FLOAT FLOATS REAL",
    "f8": "DOUBLE DOUBLES",
}
_TYPES = {word: code for code, words in _SPELLINGS.items() for word in words.split()}
_IS_ZONAL = {"zonal": True, "nodal": False, "zone": True, "node": False}
_TRUTH = {"true": True, "false": False}

_LEAST, _MOST = ("VARIABLE_MIN", "VARIABLE_PALETTE_MIN"), ("VARIABLE_MAX", "VARIABLE_PALETTE_MAX")
_AXES = ("BRICK_X_AXIS", "BRICK_Y_AXIS", "BRICK_Z_AXIS")
_USED = (
    *("DATA_FILE", "DATA_SIZE", "DATA_FORMAT", "DATA_ENDIAN", "DATA_COMPONENTS", "BYTE_OFFSET"),
    *("DATA_BRICKLETS", "DIVIDE_BRICK", "HAS_BOUNDARY", "BRICK_ORIGIN", "BRICK_SIZE", "CENTERING"),
    *("TIME", "VARIABLE", *_LEAST, *_MOST, *_AXES),
)
_HARMLESS = ("CYCLE", "VARIABLE_BRICK_MIN", "VARIABLE_BRICK_MAX")


def contents_of(path: Path, options: ReadOptions) -> Contents:
    header = TextHeader(path)
    for line in lines_of(path):
        header.add(line, ":=")
    header.require_understood(_USED, _HARMLESS)
    if header.choice(_TRUTH, "HAS_BOUNDARY", default=False):
        raise header.fault(("HAS_BOUNDARY",), "false. Bricks with a boundary layer cannot be read")
    for key, usual in zip(_AXES, np.eye(3).tolist(), strict=True):
        if header.reals(3, key, default=usual) != usual:
            raise header.fault((key,), "{:g} {:g} {:g}. VisIt turns no brick either".format(*usual))
    sizes = header.integers(3, "DATA_SIZE")
    is_divided = header.choice(_TRUTH, "DIVIDE_BRICK", default=False)
    is_split = header.has("DATA_BRICKLETS") and header.integers(3, "DATA_BRICKLETS") != sizes
    if is_split and not is_divided:
        wanted = "DIVIDE_BRICK: true. A file for each bricklet cannot be read"
        raise header.fault(("DATA_BRICKLETS",), wanted)
    order = header.choice({"LITTLE": "<", "BIG": ">"}, "DATA_ENDIAN", default="<")
    dtype = np.dtype(order + header.choice(_TYPES, "DATA_FORMAT", default="u1"))
    is_complex = plain(header.text("DATA_COMPONENTS", default="")) == "complex"
    components = 2 if is_complex else header.integer("DATA_COMPONENTS", default=1)

    paths = header.files("DATA_FILE", iter(()), 1)
    shape, axes = tuple(sizes[::-1]), "zyx"
    if components > 1:
        shape, axes = (*shape, components), "zyxc"
    skipped = header.integer("BYTE_OFFSET", default=0, least=0)
    is_gzip = paths[0].suffix.lower() == ".gz"
    stored = raw_array(paths, shape, dtype, None, skipped, "deflate" if is_gzip else None)

    on_cells = header.choice(_IS_ZONAL, "CENTERING", default=False)
    corner = header.reals(3, "BRICK_ORIGIN", default=[0.0] * 3)
    lengths = header.reals(3, "BRICK_SIZE", default=[1.0] * 3)
    origin, spacing = [], []
    for start, length, n in zip(corner, lengths, sizes, strict=True):
        cells = n if on_cells else n - 1
        spacing.append(length / cells if n > 1 else length or 1.0)
        origin.append(start + spacing[-1] / 2 if on_cells and n > 1 else start)
    name = header.text("VARIABLE", default=options.name or "var")
    variables = sole_variable(name, Column(_scaled(header, stored), axes), options.member)
    times = tuple(header.reals(1, "TIME", default=[])) or None
    grid = Grid.uniform(sizes, origin, spacing)
    return Contents("BOV", grid, variables, times=times, on_cells=on_cells)


def _scaled(header: TextHeader, stored: RawArray) -> RawArray:
    """Bytes stand for the stated range, 0 for its least value and 255 for its greatest."""
    if stored.dtype != np.uint8 or not header.has(*_LEAST, *_MOST):
        return stored
    [least], [most] = (header.reals(1, header.last_of(*keys)) for keys in (_LEAST, _MOST))
    conversion = MaskAndScale(scale=np.float32((most - least) / 255), offset=np.float32(least))
    return replace(stored, dtype=np.dtype(np.float32), conversion=conversion)
