"""Quick looks at results with Matplotlib. They need neither VTK nor a display.

A ``PlotCanvas`` has the axes, and knows whether they show a plane, a map or space. ``fields`` draws
values on a dataset's samples, ``shapes`` points and lines, and ``tables`` charts.
"""
