"""Where the streamlines driver finds its tracer for a GPU."""
