"""Text for messages, and text that is handed to VTK."""


def legible(string: str) -> str:
    """``string`` as VTK can take it, whatever bytes it came from."""
    return string.encode(errors="replace").decode().replace("\0", "?")


def counted(count: int, plural: str) -> str:
    """A number with its noun, such as "1 row" or "2,048 rows"."""
    singular = "vertex" if plural == "vertices" else plural.removesuffix("s")
    return f"{count:,} {singular if count == 1 else plural}"
