"""What runs inside ParaView's programs before the user's script. This folder is on PYTHONPATH."""

from pathlib import Path


def prepare_pvbatch() -> None:
    """If this program is pvbatch, see to it that its ranks end: without a hang, and on a signal."""
    if Path("/proc/self/exe").resolve().name.startswith("pvbatch"):
        from parablocks import stopping
        from parablocks.startup import lone_script

        lone_script.guard()
        stopping.on_signals_if_under_mpiexec()
