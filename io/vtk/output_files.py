"""The files of a result that has several outputs: one that the user names, and others beside it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from vtkmodules.vtkCommonDataModel import vtkDataObject

from parablocks.comm import Group
from parablocks.io.replacing import replacing
from parablocks.io.vtk import endings
from parablocks.io.vtk.piece_folder import PieceFolder

NamedOutputs = Mapping[str, vtkDataObject]  # by the words that their files' names get


def files_for(group: Group, out: Path, outputs: NamedOutputs, in_pieces: bool) -> dict[str, Path]:
    """The file for each of the ``outputs``. Refuses an ending that suits none. Collective.

    ``out`` gets the first output that its ending suits. The others go beside it, under their own
    names and an ending that can hold them.
    """
    ending = out.suffix.lower()
    obstacles = {n: endings.obstacles_to(group, each, in_pieces) for n, each in outputs.items()}
    suiting = [name for name, each in outputs.items() if ending in endings.own_endings(each)]
    first = [*suiting, *outputs][0]
    endings.require_suitable(out, obstacles.pop(first))
    files = {first: out}
    for name, by_ending in obstacles.items():
        suitable = [option for option, obstacle in by_ending.items() if not obstacle]
        if ending in (endings.BLOCKS, endings.CSV) and ending in suitable:
            suitable = [ending]
        elif ending in endings.ONE_FILE:
            suitable.sort(key=lambda option: option not in endings.ONE_FILE)
        files[name] = out.with_name(f"{out.stem}.{name}{suitable[0]}")
    return files


def remove_displaced(group: Group, out: Path, files: Sequence[tuple[Path, vtkDataObject]]) -> None:
    """Where a side output needs an unusual ending, remove the older file with the usual one.

    It would have been replaced, and must not pass for a part of the new result. Collective.
    """
    if (ending := out.suffix.lower()) == endings.BLOCKS:
        return
    with replacing(group) as pending:
        for path, output in files if group.rank == 0 else ():
            own = endings.endings_for(output) or (path.suffix,)
            usual = path.with_suffix(own[-1] if ending in endings.ONE_FILE else own[0])
            if path.suffix == endings.CSV:
                continue
            if path in (out, usual) or not usual.is_file() or pending.inputs.find(usual):
                continue
            pending.remove(usual)
            if usual.suffix not in endings.ONE_FILE:
                old_pieces, _ = PieceFolder(usual).old_pieces(pending.inputs, count=0)
                for piece in old_pieces:
                    pending.remove(piece)
