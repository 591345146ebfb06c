"""Curvilinear and unstructured meshes under the tracing engine."""
