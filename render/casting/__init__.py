"""Volume rendering by ray casting on the processor, in core or out of it.

::

    volume = Volume("head.nrrd")
    with Group(MPI.COMM_WORLD) as group, Feed.of(volume) as feed:
        caster = RayCaster(group, feed, volume.grid, memory=128 * 2**20)
        image = caster.render(Camera.looking_at(volume.grid, (0, 1, 0)), caster.transfer())
"""

from parablocks.render.casting.camera import Camera
from parablocks.render.casting.caster import Lighting, RayCaster
from parablocks.render.casting.pictures import save_picture
from parablocks.render.casting.presets import preset
from parablocks.render.casting.transfer import Transfer

__all__ = ["Camera", "Lighting", "RayCaster", "Transfer", "preset", "save_picture"]
