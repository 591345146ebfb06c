"""One array in a file of each format and layout that the volume reader knows."""

import gzip

import h5py
import netCDF4
import nrrd
import numpy as np


def write_formats(folder, values):
    """For each, the file and what ``Volume`` must be told. ``values`` are float32, in z, y, x."""
    nz, ny, nx = values.shape
    found = {}

    def at(name, **options):
        found[name] = folder / name, options
        return folder / name

    values.tofile(at("bare.raw", dimensions=(nx, ny, nz)))
    values.astype(">f4").tofile(at("big.raw", dimensions=(nx, ny, nz), dtype=">f4"))
    np.save(at("c.npy"), values)
    np.save(at("fortran.npy"), np.asfortranarray(values))
    for encoding in ("raw", "gzip", "bzip2", "ascii"):
        nrrd.write(str(at(f"{encoding}.nrrd")), values, {"encoding": encoding}, index_order="C")
    for encoding, pack in (("raw", bytes), ("gzip", gzip.compress)):
        for z, layer in enumerate(values):
            (folder / f"{encoding}.{z}").write_bytes(pack(layer.tobytes()))
        at(f"{encoding} slices.nhdr").write_text(
            f"NRRD0004\ntype: float\ndimension: 3\nsizes: {nx} {ny} {nz}\nendian: little\n"
            f"encoding: {encoding}\ndata file: {encoding}.%d 0 {nz - 1} 1\n"
        )
    at("meta.mhd").write_text(
        f"NDims = 3\nDimSize = {nx} {ny} {nz}\n"
        "ElementType = MET_FLOAT\nElementDataFile = bare.raw\n"
    )
    at("brick.bov").write_text(
        f"DATA_FILE: bare.raw\nDATA_SIZE: {nx} {ny} {nz}\nDATA_FORMAT: FLOAT\nVARIABLE: f\n"
        "DATA_ENDIAN: LITTLE\nCENTERING: zonal\nBRICK_ORIGIN: 0.1 0.2 0.3\nBRICK_SIZE: 1 2 3\n"
    )
    for name, how in (("plain", {}), ("chunked", {"chunks": (4, 5, 6), "compression": "gzip"})):
        with h5py.File(at(f"{name}.h5"), "w") as file:
            file.create_dataset("f", data=values, **how)
    for name, kind, how in (
        ("classic", "NETCDF3_CLASSIC", {}),
        ("deflated", "NETCDF4", {"zlib": True, "chunksizes": (3, ny, 7)}),
    ):
        with netCDF4.Dataset(at(f"{name}.nc"), "w", format=kind) as file:
            for axis, size in zip("zyx", values.shape, strict=True):
                file.createDimension(axis, size)
                ticks = np.arange(size) ** 1.2
                file.createVariable(axis, "f8", (axis,))[:] = ticks[::-1] if axis == "z" else ticks
            file.createVariable("f", "f4", tuple("zyx"), **how)[:] = values[::-1]
    return found
