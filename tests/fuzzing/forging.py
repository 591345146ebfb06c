"""Block files whose checksums are right and whose contents are not, as a faulty writer makes them.

The bytes are put together here, from the manual's description of the format.
"""

import json
import struct

import numpy as np
import xxhash
from fuzzing.mutations import WHOLE_NUMBERS, below, pick, tree

MAGIC = b"\x89PBLK\r\n\x1a"
WORDS = (
    *("tiled", "joined", "whole", "partitioned", "vtkImageData", "vtkRectilinearGrid", "vtkTable"),
    *("vtkStructuredGrid", "vtkPolyData", "vtkUnstructuredGrid", "vtkExplicitStructuredGrid"),
    *("vtkMultiBlockDataSet", "vtkPartitionedDataSet", "vtkPartitionedDataSetCollection"),
    *("|b1", "|u1", "<i8", "<u8", "<f2", "<c8", "|S3", "|S999999999", "vtkGhostType"),
)


def forged(draw, content):
    """Change the description, or a block's entry, its header or a value. The file must be whole."""
    description, blocks = _taken_apart(content)
    for _ in range(1 + below(draw, 3)):
        block = pick(draw, blocks)
        part = pick(draw, ("description", "header", "header", "entry", "value"))
        if part == "description":
            description = tree(draw, description, WORDS)
        elif part == "header":
            block["header"] = tree(draw, block["header"], WORDS)
        elif part == "entry":
            block["entry"][below(draw, 7)] = _wrapped(draw, np.dtype("<i8"))
        elif integers := [a for a in block["arrays"] if a.size and a.dtype.kind in "iu"]:
            array = pick(draw, integers)
            array[below(draw, array.size)] = _wrapped(draw, array.dtype)
    return _put_together(description, blocks)


def _wrapped(draw, dtype):
    return np.frombuffer((pick(draw, WHOLE_NUMBERS) % 2**64).to_bytes(8, "little"), dtype)[0]


def _taken_apart(content):
    """Each array must be short enough to have one checksum at most."""
    index, count, length = struct.unpack_from("<QQQ", content, len(content) - 40)
    blocks = []
    for number in range(count):
        gid, at, size, *box = struct.unpack_from("<qQQ6q", content, index + 80 * number)
        header, arrays, at = json.loads(content[at : at + size]), [], at + size + 8
        for array in header["arrays"]:
            size = int(np.prod(array["shape"]))
            arrays.append(np.frombuffer(content, array["type"], size, at).copy())
            at += arrays[-1].nbytes + 8 if size else 0
        blocks.append({"entry": [gid, *box], "header": header, "arrays": arrays})
    return json.loads(content[index + 80 * count :][:length]), blocks


def _put_together(description, blocks):
    content, entries = bytearray(), []

    def add(data):
        content.extend(data + struct.pack("<Q", xxhash.xxh3_64_intdigest(data, len(content))))

    add(MAGIC + struct.pack("<Q", 1))
    for block in blocks:
        (gid, *box), header = block["entry"], json.dumps(block["header"]).encode()
        entries.append(struct.pack("<qQQ6q", gid, len(content), len(header), *box))
        add(header)
        for array in block["arrays"]:
            if array.size:
                add(array.tobytes())
    index = len(content)
    for entry in entries:
        add(entry)
    add(text := json.dumps(description).encode())
    add(struct.pack("<QQQ", index, len(entries), len(text)))
    return bytes(content + MAGIC)
