"""Which file each output of a filter goes to."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from vtkmodules.vtkCommonDataModel import vtkDataObject

from parablocks.comm import Group
from parablocks.io.replacing import replacing
from parablocks.io.vtk import endings
from parablocks.io.vtk.piece_folder import PieceFolder

Outputs = Mapping[int, vtkDataObject]  # by port


def files_for(
    group: Group, target: Path, outputs: Outputs, names: Sequence[str], in_pieces: bool
) -> dict[int, Path]:
    """The file for each of the ``outputs``, by port. Collective.

    ``target`` gets the first that its ending suits. The others go beside it, under their ``names``
    and an ending that can hold them.
    """
    ending = target.suffix.lower()
    obstacles = {p: endings.obstacles_to(group, data, in_pieces) for p, data in outputs.items()}
    of_this_kind = [port for port, data in outputs.items() if ending in endings.endings_for(data)]
    first = (of_this_kind or list(outputs))[0]
    endings.require_suitable(target, obstacles[first])
    files = {first: target}
    for port in (port for port in outputs if port != first):
        suitable = [option for option, obstacle in obstacles[port].items() if not obstacle]
        if ending == endings.BLOCKS:
            suitable = [ending]
        elif ending in endings.ONE_FILE:
            suitable.sort(key=lambda option: option not in endings.ONE_FILE)
        files[port] = target.with_name(f"{target.stem}.{names[port]}{suitable[0]}")
    return files


def remove_displaced(
    group: Group, target: Path, files: Mapping[int, Path], outputs: Sequence[vtkDataObject]
) -> None:
    """Where a side output needs an unusual ending, remove the older file that has the usual one.

    It would have been replaced, and must not pass for a part of the new result. Collective.
    """
    ending = target.suffix.lower()
    if ending == endings.BLOCKS:
        return
    with replacing(group) as pending:
        for port, path in files.items() if group.rank == 0 else ():
            own = endings.endings_for(outputs[port]) or (path.suffix,)
            usual = path.with_suffix(own[-1] if ending in endings.ONE_FILE else own[0])
            if path in (target, usual) or not usual.is_file() or pending.inputs.find(usual):
                continue
            pending.remove(usual)
            if usual.suffix not in endings.ONE_FILE:
                old_pieces, _ = PieceFolder(usual).old_pieces(pending.inputs, count=0)
                for piece in old_pieces:
                    pending.remove(piece)
