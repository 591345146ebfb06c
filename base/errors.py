"""The errors that Parablocks raises on purpose. Each says what was found and what to do."""


class ParablocksError(Exception):
    """The base class of all errors that Parablocks raises on purpose."""


class InputError(ParablocksError, ValueError):
    """The data or a parameter cannot be used."""

    parameter = ""  # the one that is at fault, where the message may not name it


class TooLargeError(ParablocksError, MemoryError):
    """The work would not fit in memory."""


class AbortedError(ParablocksError):
    """The user stopped the work."""


class ParablocksWarning(UserWarning):
    """A function has found something doubtful in its data or its result."""
