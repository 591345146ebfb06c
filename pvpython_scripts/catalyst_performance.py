# script-version: 2.0
"""A Catalyst pipeline for any simulation: where its ranks' time goes, as bars and on its domain.

Every 200 steps it saves both pictures, and a profile with a trace that Perfetto opens.
"""

from paraview import catalyst, simple

from parablocks import insitu, perf
from parablocks.bridge.pipeline import host
from parablocks.comm import Group
from parablocks.render import preset_name, rank_bars, use_radix_k
from parablocks.scripts import choices
from parablocks.scripts.scene import box_view, piece

perf.record()
data = simple.TrivialProducer(registrationName="input")
times = simple.BlockPerformance(data, ProfileFile="profile.json")
domain = simple.BlockPerformance(data, Scope="Simulation")

use_radix_k(view := box_view(choices.bounds(host.communicator(), piece(data)).T.ravel().tolist()))
colours = simple.GetColorTransferFunction("BusyTime")
colours.ApplyPreset(preset_name("Viridis"), True)
colours.AutomaticRescaleRangeMode = "Never"
display = simple.Show(domain, view, Representation="Surface")
display.ColorArrayName, display.LookupTable = ["CELLS", "BusyTime"], colours
bar = simple.GetScalarBar(colours, view)
bar.Title, bar.ComponentTitle = "Solver's seconds", ""
bar.RangeLabelFormat, bar.Visibility = bar.LabelFormat, 1


def pictures(step: insitu.Step) -> None:
    with Group(host.communicator()) as group:  # each rank knows the range of its own piece only
        domain.UpdatePipeline(step.time)
        busy = [profile.busy for profile in domain.GetClientSideObject().GetProfiles()]
        busy = group.allreduce(busy)
    colours.RescaleTransferFunction(0.95 * min(busy), max(busy))
    simple.SaveScreenshot(f"domain_{step.timestep:06}.png", view, ImageResolution=view.ViewSize)

    times.UpdatePipeline(step.time)
    if profiles := times.GetClientSideObject().GetProfiles():  # on rank 0
        rank_bars(profiles).savefig(f"ranks_{step.timestep:06}.png")


options, scheduler = catalyst.Options(), insitu.Scheduler()
scheduler.add(pictures, every=200)
catalyst_execute, catalyst_finalize = scheduler.execute, scheduler.finalize
