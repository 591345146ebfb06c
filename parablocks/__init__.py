"""Block-parallel analysis for ParaView, VTK and plain NumPy.

``parablocks.filters`` holds the VTK filters, ``parablocks.analysis`` the algorithms behind them,
and ``parablocks.comm`` the block communication that they share.
"""

from parablocks.startup import lone_script

__all__: list[str] = []

lone_script.guard_if_in_pvbatch()
