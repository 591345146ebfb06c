"""Radix-k beside IceT's best strategy on two ranks: on arrays, and in a whole SaveScreenshot."""

from __future__ import annotations

import shutil
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from measure import Measurement, apart, in_turns, measure, world
from report import Row, require_agreement

SIDE, WALL = 2048, 8192
_TRIALS = 8  # as many as IceT has strategies


def headline() -> Iterator[Row]:
    if _has_icet():
        yield from _on_arrays(SIDE, "depth", dense=False, boxed=True, turns=1)
        yield from _on_arrays(SIDE, "depth", dense=True, boxed=False, turns=1)


def rows() -> Iterator[Row]:
    if not _has_icet():
        return
    cases = [(SIDE, mode, dense) for mode in ("depth", "float blend") for dense in (False, True)]
    for side, mode, dense in [*cases, (SIDE, "8-bit blend", True), (WALL, "depth", True)]:
        yield from _on_arrays(side, mode, dense, boxed=not dense, turns=2 if side == SIDE else 1)
    for scene, side in (("opaque", SIDE), ("volume", 512)):  # volumes are slow without a GPU
        runs = [(screenshot, scene, side, hooked) for hooked in (True, False)]
        mine, peer = in_turns(*(partial(_in_pvbatch, *run) for run in runs), turns=2)
        require_agreement(np.allclose(mine.summary, peer.summary, 0, 0.1), mine, peer)
        yield Row(f"SaveScreenshot {side}², {scene}", 2, mine, "IceT", peer)


def _has_icet() -> bool:
    if not shutil.which("pvbatch"):
        print("Compositing is left out: its peer, IceT, comes with ParaView.", file=sys.stderr)
        return False
    return True


def _on_arrays(side: int, mode: str, dense: bool, boxed: bool, turns: int) -> Iterator[Row]:
    """Beside IceT; and if ``boxed``, also beside an IceT that is told where the pixels are."""
    runs = [(ours, side, mode, dense), (icet, side, mode, dense)]
    runs += [(icet, side, mode, dense, True)] if boxed else []
    mine, *peers = in_turns(*(partial(_in_pvbatch, *run) for run in runs), turns=turns)
    slack = 1 if mode == "8-bit blend" else 1e-6  # IceT rounds down
    workload = f"Compositing {side}², {mode}, {'dense' if dense else '15% covered'}, two ranks"
    for name, peer in zip(("IceT", "IceT, given boxes"), peers, strict=False):
        require_agreement(np.allclose(mine.summary, peer.summary, 0, slack), mine, peer)
        yield Row(workload, 2, mine, name, peer)


def _in_pvbatch(contender: Any, *arguments: object) -> Measurement:
    return apart(contender, *arguments, ranks=2, pvbatch=True)


def ours(side: int, mode: str, dense: bool) -> Any:
    from parablocks.render import composite

    def work(color: Any, depth: Any) -> Any:
        return composite(world(), color, depth, range(world().size) if depth is None else None)

    work(*_layer(256, mode, False))
    frame = partial(work, *_layer(side, mode, dense))
    return _best([measure(frame, _summary, world()) for _ in range(_TRIALS)])


def icet(side: int, mode: str, dense: bool, boxed: bool = False) -> Any:
    from icet import STRATEGIES, IceT

    peer, trials = IceT(world(), *_layer(side, mode, dense)), []
    for choice in product(STRATEGIES, (False, True)):
        peer.choose(*choice, boxed)
        trials.append(measure(peer.composite, _summary, world()))
    return _best(trials)


def _best(trials: list[Measurement]) -> Measurement:
    return min(trials)._replace(megabytes=trials[0].megabytes)


def screenshot(scene: str, side: int, hooked: bool) -> Any:
    from paraview import simple

    from parablocks.render import use_radix_k

    view, data = simple.CreateRenderView(ViewSize=[side, side]), simple.Wavelet()
    if hooked:
        use_radix_k(view)
    if scene == "opaque":
        simple.Show(simple.Contour(data, ContourBy="RTData", Isosurfaces=[150]), view)
    else:
        shown = simple.Show(data, view, ColorArrayName=["POINTS", "RTData"])
        shown.LookupTable = simple.GetColorTransferFunction("RTData")
        shown.LookupTable.RescaleTransferFunction(40, 280)
        shown.ScalarOpacityFunction = simple.GetOpacityTransferFunction("RTData")
        shown.ScalarOpacityFunction.RescaleTransferFunction(40, 280)
        shown.Representation = "Volume"
    view.CameraPosition = [30, 25, 50]
    with tempfile.NamedTemporaryFile(
        suffix=".bmp"
    ) as file:  # PNG's compression would hide all else
        save = partial(simple.SaveScreenshot, file.name, view, ImageResolution=[side, side])
        save()
        return measure(save, lambda _: world().rank or np.fromfile(file, np.uint8).mean(), world())


def _layer(side: int, mode: str, dense: bool) -> tuple[Any, Any]:
    """This rank's colours and depths: everywhere, or on a disc that covers 15%."""
    rank, ranks = world().rank, world().size
    y, x = (axis.astype(np.float32) / side for axis in np.ogrid[:side, :side])
    centre = 0.5 + 0.5j + 0.18 * np.exp(2j * np.pi * rank / ranks)
    active = dense | ((x - centre.real) ** 2 + (y - centre.imag) ** 2 < 0.15 / np.pi)
    waves = 0.5 + 0.4 * np.sin(9 * x + 2 * rank) * np.cos(7 * y + rank) + 0.001 * rank
    depth = np.where(active, waves, np.float32(1))
    if mode == "depth":
        return np.uint8([40 * rank + 10, 200, 9 * rank, 255]) * active[..., None], depth
    alpha = active * (0.1 + 0.5 * depth)
    color = np.stack([alpha * x, alpha * y, alpha * rank / ranks, alpha], axis=2, dtype=np.float32)
    return color if mode == "float blend" else (255 * color).astype(np.uint8), None


def _summary(image: Any) -> Any:
    return image if image is None else image.reshape(-1, 4)[::4099].ravel().tolist()
