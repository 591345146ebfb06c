"""Block-parallel analysis for ParaView, VTK and plain NumPy.

``parablocks.filters`` holds the VTK filters, ``parablocks.analysis`` the algorithms behind them,
and ``parablocks.comm`` the block communication that they share.
"""

from parablocks.startup import prepare_paraview

__all__: list[str] = []

prepare_paraview()
