"""Our algorithms in the VTK pipeline: their base class, their parameters, and their failures."""
