"""MetaImage, with its data in other files (``.mhd``) or attached (``.mha``)."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from parablocks.datamodel.grid import Grid
from parablocks.io.contents import (
    Column,
    Contents,
    ReadOptions,
    require_room_for_steps,
    sole_variable,
)
from parablocks.io.conversion import MaskAndScale
from parablocks.io.encoded import Encoding
from parablocks.io.formats.text import TextHeader, lines_of, plain
from parablocks.io.raw import AT_THE_END, RawArray, raw_array

NAME = "MetaImage"  # as in ParaView

_SIGNED = {"CHAR": 1, "SHORT": 2, "INT": 4, "LONG": 4, "LONG_LONG": 8}  # the bytes of each
_SCALARS = {
    **{f"MET_{word}": f"i{size}" for word, size in _SIGNED.items()},
    **{f"MET_U{word}": f"u{size}" for word, size in _SIGNED.items()},
    "MET_FLOAT": "f4",
    "MET_DOUBLE": "f8",
}
_TYPES = _SCALARS | {f"{word}_ARRAY": code for word, code in _SCALARS.items()}
_TRUTH = {"True": True, "False": False, "T": True, "F": False, "1": True, "0": False}

_IS_BIG_ENDIAN = ("BinaryDataByteOrderMSB", "ElementByteOrderMSB")
_ORIGIN = ("Offset", "Position", "Origin", "ImagePosition")
_TURN = ("TransformMatrix", "Rotation", "Orientation")
_SLOPE, _INTERCEPT = "ElementToIntensityFunctionSlope", "ElementToIntensityFunctionOffset"
_USED = (
    *("ObjectType", "NDims", "DimSize", "ElementNumberOfChannels", "ElementType", "HeaderSize"),
    *("BinaryData", "CompressedData", "ElementSpacing", "ElementSize", "ElementDataFile"),
    *(*_IS_BIG_ENDIAN, *_ORIGIN, *_TURN, _SLOPE, _INTERCEPT),
)
_HARMLESS = (
    *("ObjectSubType", "TransformType", "Name", "ID", "ParentID", "Color", "AcquisitionDate"),
    *("AnatomicalOrientation", "CenterOfRotation", "DistanceUnits", "Modality", "SequenceID"),
    *("CompressedDataSize", "CompressionLevel", "ElementMin", "ElementMax", "ElementNBits"),
    *("FileFormatVersion", "APIVersion", "Dimensions", "DimensionUnits", "ImageOrientation"),
)
# MetaImage lets a writer add keys of its own, and ITK adds dozens. These sound like the format's.
_SOUNDS_LIKE_LAYOUT = re.compile(
    r"endian|byteorder|msb$|^(element|binary|compress|header|rescale)|skip"
    r"|^(byte|data)(offset|file)$|^(voxel)?spacings?$|^(scale|channels)"
)


def contents_of(path: Path, options: ReadOptions) -> Contents:
    header, lines, end = TextHeader(path), lines_of(path), 0
    for line in lines:
        end = line.end
        if header.add(line, "=:") == "elementdatafile":
            words = list(map(plain, header.words("ElementDataFile")))
            if words == ["local"] or (words[:1] == ["list"] and len(words) <= 2):
                break
    header.require_understood(_USED, _HARMLESS, lambda key: not _SOUNDS_LIKE_LAYOUT.search(key))
    header.require_agreement(_TRUTH, *_IS_BIG_ENDIAN)
    header.choice({"Image": True}, "ObjectType", default=True)
    count = header.integer("NDims")
    if count > 4:
        raise header.fault(("NDims",), "a number from 1 to 4")
    sizes = header.integers(count, "DimSize")
    channels = header.integer("ElementNumberOfChannels", default=1)
    is_big = header.choice(_TRUTH, *_IS_BIG_ENDIAN, default=False)
    dtype = np.dtype(header.choice(_TYPES, "ElementType")).newbyteorder(">" if is_big else "<")

    is_local = header.text("ElementDataFile").lower() == "local"
    paths = [path] if is_local else header.files("ElementDataFile", lines, sizes[-1])
    encoding: Encoding | None = None
    if header.choice(_TRUTH, "CompressedData", default=False):
        encoding = "deflate"
    elif not header.choice(_TRUTH, "BinaryData", default=True):
        encoding = "text"
    skipped = header.integer("HeaderSize", default=0, least=AT_THE_END)
    start = end if is_local else 0
    if skipped > 0:  # HeaderSize counts from the file's start
        start = skipped
    shape, axes = tuple(sizes[::-1]), "tzyx"[-count:]
    if channels > 1:
        shape, axes = (*shape, channels), axes + "c"
    at_end = AT_THE_END if skipped == AT_THE_END and not encoding else 0
    stored = raw_array(paths, shape, dtype, [start] * len(paths), at_end, encoding)
    column = Column(_as_intensities(header, stored), axes)

    spacing = header.reals(count, "ElementSpacing", "ElementSize", default=[1.0] * count)
    spacing = [1.0 if size == 1 and not s else s for s, size in zip(spacing, sizes, strict=True)]
    origin = header.reals(count, *_ORIGIN, default=[0.0] * count)
    turn = header.reals(count * count, *_TURN, default=np.eye(count).ravel().tolist())
    with np.errstate(all="ignore"):
        steps = (np.reshape(turn, (count, count)) * np.c_[spacing])[:3, :3].tolist()
    grid = Grid.from_steps(column.dimensions, origin, steps)
    require_room_for_steps(path, column.size("t"))
    times = tuple(origin[3] + spacing[3] * n for n in range(sizes[3])) if count == 4 else None
    variables = sole_variable(options.name or NAME, column, options.member)
    return Contents("MetaImage", grid, variables, column.size("t"), times)


def _as_intensities(header: TextHeader, stored: RawArray) -> RawArray:
    [slope] = header.reals(1, _SLOPE, default=[1.0])
    [intercept] = header.reals(1, _INTERCEPT, default=[0.0])
    if (slope, intercept) == (1, 0):
        return stored
    dtype = np.result_type(stored.dtype, np.float32)
    conversion = MaskAndScale(scale=dtype.type(slope), offset=dtype.type(intercept))
    return replace(stored, dtype=dtype, conversion=conversion)
