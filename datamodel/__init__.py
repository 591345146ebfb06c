"""What a dataset is, in NumPy: its cells, coordinates, fields, units and time."""
