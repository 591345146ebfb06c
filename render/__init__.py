"""Image compositing by radix-k: on NumPy arrays, and in place of IceT in ParaView's views."""

from parablocks.render.compositor import Frame, composite, last_frame
from parablocks.render.views import RadixK, use_radix_k

__all__ = ["Frame", "RadixK", "composite", "last_frame", "use_radix_k"]
