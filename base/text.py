"""Text that is handed to VTK."""


def legible(string: str) -> str:
    """``string`` as VTK can take it, whatever bytes it came from."""
    return string.encode(errors="replace").decode().replace("\0", "?")
