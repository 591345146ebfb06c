"""What each filter does, without VTK: its declarations, and its calls to ``analysis``.

An operation reads an ``Input`` and fills ``Outputs``. The VTK filter of the same name gives it
those of a pipeline, and the Python function those of arrays.
"""
