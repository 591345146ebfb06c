"""The only functions within which a fault may end in status 0, each with the reason.

Even then the outputs must be those of a clean run. An exception that is swallowed anywhere else
fails its test, so a new entry here needs a reason why the run can do without what has failed.
"""

# These run after the work, as Python exits or frees an object. It prints what they raise, even a
# KeyboardInterrupt, and keeps its status.
AFTERWARDS = {
    "filters/parallel/topology_filter.py:__del__",
    "io/cleanup_process.py:_finish",
    "parablocks/startup/lone_script.py:_let_other_ranks_go",
    "perf/timers.py:_close",
}

FROM_ANY_EXCEPTION = {
    # VTK prints the error, and goes on with its defaults for the port.
    "bridge/pipeline/algorithm.py:FillInputPortInformation",
    "bridge/pipeline/algorithm.py:FillOutputPortInformation",
    "parablocks/commands/job.py:_show_progress",  # VTK prints it, and the bar misses a step
    "parablocks/commands/job.py:<lambda>",  # the same
    "parablocks/stopping.py:_wait_for_signal",  # a thread; the main one still handles signals
}

FROM_OS_ERROR = {
    "base/linux.py:_read",  # a table in /proc, for which there is a default
    "base/linux.py:load_into_page_cache",  # only for speed
    "base/node.py:_from_launcher",  # only the number of threads depends on it
    "io/cleanup_process.py:_start",  # it is needed only if the run is killed too
    "io/formats/hdf5_links.py:linked_files",  # lists inputs; reading them would fail by itself
    "io/formats/netcdf.py:is_exodus",  # a guess at the format; the reader has the last word
    "io/replacing.py:_sync_folder",  # not every file system can
    "io/replacing.py:discard",  # the cleanup process removes the hidden file instead
    "io/targets.py:_identity",  # a file that cannot be examined is taken for no input
    "io/vtk/listings.py:with_their_pieces",  # as linked_files
    "io/vtk/piece_folder.py:_listed",  # our own old pieces are also known by their first line
    "io/vtk/vtkhdf.py:is_vtkhdf",  # as is_exodus
    "worklets/kernel_cache.py:_read",  # the kernel is compiled again
    "worklets/kernel_cache.py:_writable",  # the kernels go to another folder
}


def may_recover(exception, callers):
    """Whether status 0 may follow ``exception``, which was raised below ``callers``."""
    functions = AFTERWARDS | FROM_ANY_EXCEPTION
    if exception == "OSError":
        functions |= FROM_OS_ERROR
    if exception == "RuntimeError":  # which is how h5py reports some damage
        functions |= {"io/formats/netcdf.py:is_exodus", "io/vtk/vtkhdf.py:is_vtkhdf"}
    return not functions.isdisjoint(callers)
