"""What runs inside ParaView's programs before the user's script. This folder is on PYTHONPATH."""

from parablocks.base import linux


def prepare_pvbatch() -> None:
    """If this program is pvbatch, see to it that its ranks end: without a hang, and on a signal."""
    if linux.program_name() == "pvbatch":
        from parablocks.startup.lone_script import guard
        from parablocks.stopping import on_signals_if_under_mpiexec

        guard()
        on_signals_if_under_mpiexec()
