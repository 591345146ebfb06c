"""What stands behind the Python functions, whose signatures are generated in ``functions.py``.

    A call         calls, keywords, argument_types, progress_bar, needing_vtk
    Its data       opening, gridded and gridded_data, which is the protocol; gridded_input, by which
                   an operation reads it; shares, which cuts it for the ranks
      NumPy        array_data, array_axes, given_arrays; point_data and seeds, for rows of positions
      Volumes      volume_data, for those on disk and, through xarray_data, for xarray's objects
      VTK          vtk_calls runs the filter, on what vtk_data gives it
    Its result     array_outputs, results, tables, finished_call
    plot           plotting, plotted_call
    read           reading, read_keywords, stored_volume, vtk_reading
    write          writing, vtk_writing, input_files
    render         rendering, picture

Only the modules whose names begin with ``vtk_`` import VTK.
"""
