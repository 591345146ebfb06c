"""The bar that a function shows once its work has turned out to be long."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from parablocks.perf import progress

_FORMAT = "{desc} {percentage:3.0f}% |{bar:24}| {elapsed}{postfix}"
_QUIET_SECONDS = 1.0


@contextmanager
def showing_bar(name: str, is_wanted: bool | None) -> Iterator[progress.Watcher]:
    """Show the reports inside the block, and those given to the watcher that it yields.

    With ``None``, only long work gets a bar, and only on a terminal or in a notebook.
    """
    start = time.monotonic() + (0 if is_wanted else _QUIET_SECONDS)
    if is_wanted is None:
        is_wanted = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    bar: Any = None

    def show(fraction: float | None, text: str | None) -> None:
        nonlocal bar
        if not is_wanted or time.monotonic() < start:
            return
        if bar is None:
            from tqdm import tqdm  # slow to load, and short work does without

            bar = stack.enter_context(
                tqdm(desc=name, total=1, bar_format=_FORMAT, leave=False, miniters=0)
            )
        if text:
            bar.set_postfix_str(text[:36], refresh=False)
        bar.update(0 if fraction is None else min(fraction, 1) - bar.n)

    with ExitStack() as stack, progress.watched_by(show):
        yield show
