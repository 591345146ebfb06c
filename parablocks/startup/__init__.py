"""What runs inside ParaView's programs, so that they find Parablocks and can work with it."""

from parablocks.base import linux


def prepare_paraview() -> None:
    """Adapt to the running program, if it is one of ParaView's. Call it once.

    In pvbatch, that sees to it that the ranks end: without a hang, and on a signal.
    """
    if linux.program_name().startswith(("pv", "paraview")):
        from parablocks.startup.wheels import keep_apart_from_paraview

        keep_apart_from_paraview()
    if linux.program_name() == "pvbatch":
        from parablocks.startup.lone_script import guard
        from parablocks.startup.symmetric_script import end_all_ranks_on_failure
        from parablocks.stopping import on_signals_if_under_mpiexec

        # ParaView 6 prints through C's buffer, even with flush=True. An abort would lose the text.
        linux.flush_output_by_line()
        guard()
        end_all_ranks_on_failure()
        on_signals_if_under_mpiexec()
