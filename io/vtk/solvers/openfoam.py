"""OpenFOAM cases, whole or decomposed into processor folders."""

from __future__ import annotations

import gzip
import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path

from vtkmodules.vtkCommonDataModel import vtkDataObject
from vtkmodules.vtkCommonExecutionModel import vtkAlgorithm

from parablocks.base.files import FileError, blaming, damaged
from parablocks.comm import Group
from parablocks.io.vtk import vtk_readers
from parablocks.io.vtk.solvers.blocks import NamedBlock, assembled, blocks_in
from parablocks.io.vtk.solvers.openfoam_labels import require_possible_labels
from parablocks.io.vtk.solvers.output import SolverOutput

_MAIN_FILE = re.compile(r"/(system/controlDict|(processor0/)?constant/polyMesh/boundary(\.gz)?)$")
_TIME = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_BETWEEN_PROCESSORS = re.compile(r"procBoundary\d+to(\d+)")
_MESH_FILES = ("points", "faces", "owner", "neighbour", "boundary")
_HEADER_BYTES = 2**14
_COMMENT = re.compile(rb"/\*.*?(\*/|\Z)|//[^\n]*", re.DOTALL)


class FoamCase(SolverOutput):
    """A case. Its time 0 counts only if it has no other, as it holds the initial conditions."""

    FORMAT = "OpenFOAM"
    HAS_BOUNDARIES = True
    ENDINGS = (".foam", ".openfoam")

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._case = path.parent
        if inner := _MAIN_FILE.search(path.as_posix()):
            self._case = path.parents[inner[1].count("/")]
        self._readers: dict[tuple[Path, bool], vtkAlgorithm] = {}  # which keep their meshes

        with blaming(self._case):
            whole = _time_folders(self._case)
            self._processors = _processor_folders(self._case)
            decomposed = _time_folders(self._processors[0]) if self._processors else {}
            self._refuse_collated({*whole, *decomposed})
        times = sorted({*whole, *decomposed})
        self.times = tuple(time for time in times if time != 0) or tuple(times)
        # A case that has been reconstructed to its end needs its processor folders no longer.
        is_whole = whole.keys() >= set(self.times) and _has_mesh(self._case)
        self._is_decomposed = bool(self._processors) and not is_whole
        self._whole, self._decomposed = whole, decomposed if self._is_decomposed else {}

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return super().recognises(path) or _MAIN_FILE.search(path.absolute().as_posix()) is not None

    def files(self) -> Iterator[Path]:
        yield self.path
        for folder in (self._case, *self._processors):
            for inner in (folder / "system", folder / "constant", *_time_folders(folder).values()):
                # The names of meshes and fields have no endings that our results could have.
                yield from (file for file in inner.rglob("*") if file.suffix in ("", ".gz"))

    def read(self, group: Group, step: int, with_boundaries: bool) -> vtkDataObject:
        time = self.times[step] if self.times else None
        is_decomposed = self._is_decomposed and (time is None or time in self._decomposed)
        folders = self._processors if is_decomposed else [self._case]
        own = range(group.rank, len(folders), group.size)
        read = {n: self._read_folder(folders[n], step, with_boundaries) for n in own}
        return assembled(group, folders, read)

    def _read_folder(self, folder: Path, step: int, with_boundaries: bool) -> list[NamedBlock]:
        if not _has_mesh(folder):
            raise FileError(
                f"{folder} has no mesh: there is no constant/polyMesh with the files "
                f"{', '.join(_MESH_FILES)}. Copy the whole case, or make its mesh."
            )
        if self.times:
            time = self.times[step]
            if (fields := _time_folders(folder).get(time)) is None:
                raise FileError(
                    f"{folder} lacks the time {time:g}, which {self._processors[0].name} has. "
                    "Copy it again, or choose another step."
                )
            _require_headers([*fields.iterdir(), *fields.glob("polyMesh/*")])
            _require_patches(fields / "polyMesh")
            require_possible_labels(fields / "polyMesh")

        key = folder, with_boundaries
        reader = self._readers.pop(key, None) or self._new_reader(folder, with_boundaries)
        data = vtk_readers.read_piece(
            Group(), folder, reader, self.time_for(reader, step), self.FORMAT
        )
        self._readers[key] = reader  # but not after an error, which it would not repeat
        return list(blocks_in(data))

    def _new_reader(self, folder: Path, with_boundaries: bool) -> vtkAlgorithm:
        reader = vtk_readers.new_reader("vtkIOGeometry.vtkOpenFOAMReader", self.FORMAT)
        reader.SetFileName(bytes(folder / "case.foam"))  # of which it uses only the folder
        if hasattr(reader, "DecomposePolyhedraOff"):
            reader.DecomposePolyhedraOff()
        if hasattr(reader, "SetSequentialProcessing"):  # its threads would report errors at once
            reader.SetSequentialProcessing(True)
        _require_headers(folder.glob("constant/**/polyMesh/boundary*"))
        for mesh in folder.glob("constant/**/polyMesh"):
            _require_patches(mesh)
            require_possible_labels(mesh)
        with vtk_readers.blaming_vtk(folder, self.FORMAT):
            reader.UpdateInformation()
        for name in list(map(reader.GetPatchArrayName, range(reader.GetNumberOfPatchArrays()))):
            is_patch = "patch/" in name and not _BETWEEN_PROCESSORS.search(name)
            is_wanted = name.endswith("internalMesh") or (with_boundaries and is_patch)
            reader.SetPatchArrayStatus(name, is_wanted)
        if folder != self._case:
            self._require_neighbours(folder)
        return reader

    def _require_neighbours(self, folder: Path) -> None:
        """The last processor folders can be missed only by those that border on them."""
        for file in folder.glob("constant/polyMesh/boundary*"):
            text = _beginning(file, -1).decode(errors="replace")
            for neighbour in map(int, _BETWEEN_PROCESSORS.findall(text)):
                if neighbour >= len(self._processors):
                    raise _missing_processor(self._case, neighbour)

    def _refuse_collated(self, readable: set[float]) -> None:
        for folder in self._case.glob("processors[0-9]*"):
            if _time_folders(folder).keys() - readable - {0}:
                raise FileError(
                    f"{folder} is in OpenFOAM's collated format, which VTK cannot read. Run "
                    "reconstructPar in the case first."
                )


def _time_folders(folder: Path) -> dict[float, Path]:
    named = (inner for inner in folder.iterdir() if _TIME.fullmatch(inner.name))
    return {float(inner.name): inner for inner in named if inner.is_dir()}


def _processor_folders(case: Path) -> list[Path]:
    """From the first to the last that exists. Those between them may be missing."""
    names = (re.fullmatch(r"processor(\d{1,7})", inner.name) for inner in case.iterdir())
    numbers = {int(match[1]) for match in names if match}
    if missing := set(range(len(numbers))) - numbers:
        raise _missing_processor(case, min(missing))
    return [case / f"processor{number}" for number in range(len(numbers))]


def _missing_processor(case: Path, number: int) -> FileError:
    return FileError(
        f"{case} is decomposed, but its folder processor{number} is missing. Copy that too; or if "
        "the case has been reconstructed, remove the other processor folders."
    )


def _has_mesh(folder: Path) -> bool:
    """Whether there is a whole mesh, of any region and at any time."""

    def is_whole(mesh: Path) -> bool:
        return all((mesh / n).is_file() or (mesh / f"{n}.gz").is_file() for n in _MESH_FILES)

    patterns = "constant/polyMesh", "constant/*/polyMesh", "[0-9]*/polyMesh"
    return any(is_whole(mesh) for pattern in patterns for mesh in folder.glob(pattern))


def _require_headers(files: Iterable[Path]) -> None:
    """VTK passes over a file without a whole header, as it would over any that is no field."""
    for file in files:
        if file.is_file() and file.suffix in ("", ".gz") and not file.name.startswith("."):
            text = _beginning(file, _HEADER_BYTES)
            before, keyword, header = text.partition(b"FoamFile")
            rest = _COMMENT.sub(b"", before).strip()
            if b"}" not in header and (keyword or b"FoamFile".startswith(rest)):
                raise damaged(file, "it is cut short within its header")


def _require_patches(mesh: Path) -> None:
    """People edit the file boundary by hand, and VTK crashes on a patch without its braces."""
    for file in filter(Path.is_file, (mesh / "boundary", mesh / "boundary.gz")):
        text, found = _COMMENT.sub(b"", _beginning(file, -1)), 1
        while found:  # each dictionary becomes a zero byte, the innermost first
            text, found = re.subn(rb"\{[^{}]*\}", b" \0 ", text)
        if b"{" in text or b"}" in text:
            raise damaged(file, "its braces do not match")
        words = text.partition(b"(")[2].rsplit(b")", 1)[0].replace(b";", b" ").split()
        for name, after in zip_longest(words[::2], words[1::2]):
            if b"\0" not in (name, after):
                patch = name.decode(errors="replace")
                raise damaged(file, f"the patch '{patch}' is not followed by its entries in braces")


def _beginning(file: Path, size: int) -> bytes:
    opener = gzip.open if file.suffix == ".gz" else open
    with blaming(file, kind=Exception), opener(file, "rb") as stream:
        return bytes(stream.read(size))
