"""Reading files."""

__all__: list[str] = []
