"""What happens once in each of ParaView's processes, just before it makes its first filter of ours.

That is so however the plugin was loaded. A client runs this too, if it can reach the package.
"""

from __future__ import annotations

from importlib import import_module

from parablocks import plugin_file
from parablocks.base.loading import undisturbed


def begin(digest: str) -> None:
    """Get ready for filters. Plugins that earlier versions have written call this too.

    Args:
        digest: That of the ``plugin.xml`` from which the plugin was written; empty for that file.
    """
    from paraview.modules.vtkRemotingCore import vtkProcessModule

    # If Numba does not suit ParaView's NumPy, the loader can still make one message of that.
    undisturbed(lambda: import_module("numba"))
    from parablocks.bridge.pipeline import failures, host

    failures.end_unjoined_batch_run()
    if host.is_gui():
        from parablocks.client.watching import GuiWatcher

        GuiWatcher().begin()
    is_first_rank = vtkProcessModule.GetProcessModule().GetPartitionId() == 0
    if digest and digest != plugin_file.digest() and is_first_rank:
        host.show(
            "Parablocks has changed since this plugin was written, so its panels may be out of "
            "date. Run 'parablocks plugin' again, and then start ParaView again.\n",
            is_error=False,
        )
