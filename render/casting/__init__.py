"""Volume rendering by ray casting on the processor, in core or out of it.

For a file, the feed is ``Feed.of(volume)`` and the grid is ``volume.grid``.

>>> import numpy as np
>>> from parablocks.analysis import Grid
>>> from parablocks.comm import Group
>>> from parablocks.io.streaming import Feed
>>> from parablocks.render.casting import Camera, RayCaster
>>> grid, values = Grid.for_shape((8, 8, 8)), np.arange(512.0).reshape(8, 8, 8)
>>> with Group() as group, Feed.of_arrays({"f": values}) as feed:
...     caster = RayCaster(group, feed, grid, memory=128 * 2**20)
...     image = caster.render(Camera.looking_at(grid, (0, 1, 0)), caster.transfer(), (40, 30))
>>> image.shape
(30, 40, 4)
"""

from parablocks.render.casting.camera import Camera
from parablocks.render.casting.caster import Lighting, RayCaster
from parablocks.render.casting.pictures import save_picture
from parablocks.render.casting.presets import preset
from parablocks.render.casting.transfer import Transfer

__all__ = ["Camera", "Lighting", "RayCaster", "Transfer", "preset", "save_picture"]
