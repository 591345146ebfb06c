"""Files as VTK's own writers make them."""

from vtkmodules import vtkIOXML
from vtkmodules.vtkIOLegacy import vtkGenericDataObjectWriter

ENCODINGS = {
    "ascii": {"DataMode": 0, "CompressorType": 0},
    "base64": {"DataMode": 1, "CompressorType": 0},
    "base64 zlib": {"DataMode": 1},
    "raw": {"EncodeAppendedData": 0, "CompressorType": 0, "HeaderType": 64},
    "raw lzma": {"EncodeAppendedData": 0, "CompressorType": 3, "ByteOrder": 0},
    "appended base64": {"CompressorType": 0, "HeaderType": 64},
    "appended lz4": {"CompressorType": 2, "HeaderType": 64},
}


def _write(writer, path, data, **settings):
    writer.SetInputData(data)
    writer.SetFileName(str(path))
    for name, value in settings.items():
        getattr(writer, f"Set{name}")(value)
    assert writer.Write()
    return path


def write_legacy(path, data, binary=False, version=51):
    writer = vtkGenericDataObjectWriter()
    return _write(writer, path, data, FileType=1 + binary, FileVersion=version)


def write_serial_xml(path, data, encoding="raw"):
    kind = data.GetClassName().removeprefix("vtk")
    return _write(getattr(vtkIOXML, f"vtkXML{kind}Writer")(), path, data, **ENCODINGS[encoding])
