"""From VTK's data objects to NumPy arrays and blocks, and back."""

__all__: list[str] = []
