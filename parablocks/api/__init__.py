"""What stands behind the Python functions: their inputs, their runs and their results."""
