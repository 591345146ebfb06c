"""The Catalyst script that ``following`` adds after the simulation's own.

Catalyst imports it by its bare name, which therefore must not be that of any user's module.
"""

from paraview import catalyst

from parablocks.bridge.pipeline import following, host
from parablocks.bridge.pipeline.failures import Guard

options = catalyst.Options()


def catalyst_execute(info: object) -> None:
    following.update_followers()


def catalyst_finalize() -> None:
    """Write the flow maps that are under way."""
    guard = Guard(host.communicator(), stop_on_error=False)
    for name, source in following.followers().items():
        if finish := getattr(source.GetClientSideObject(), "Finish", None):
            guard.run(name, "at the end", finish)
