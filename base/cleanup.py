"""What must be done before a signal ends the process, which skips ``atexit`` and ``finally``."""

from collections.abc import Callable

ACTIONS: list[Callable[[], None]] = []  # a module adds its own when it is imported
