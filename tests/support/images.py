"""Each rank's image, and the images composited one after another in plain NumPy."""

import numpy as np

SHAPES = ["empty", "full", "disc", "corner", "noise", "dot", "nearly full"]


def layer(seed, rank, size, shape, dtype, blends):
    """Colours, and depths with many ties; or none to blend."""
    random, (y, x) = np.random.default_rng([seed, rank]), np.indices(size)
    at = random.random(2) * size
    active = {
        "empty": y < 0,
        "full": y >= 0,
        "disc": np.hypot(y - at[0], x - at[1]) < max(size) / 3,
        "corner": (y >= 0.8 * size[0]) & (x >= 0.75 * size[1] + rank % 3),
        "noise": random.random(size) < 0.5,
        "dot": (y == int(at[0])) & (x == int(at[1])),
        "nearly full": random.random(size) < 0.98,
    }[random.choice(SHAPES) if shape == "mixed" else shape]
    color = random.random((*size, 4))
    if blends:
        color[..., :3] *= color[..., 3:]
        color *= active[..., None]
    color = (color * (255 if dtype == "u1" else 1)).astype(dtype)
    depth = np.where(active, random.integers(0, 6, size) / 8, 1).astype(np.float32)
    return color, None if blends else depth


def nearest(layers):
    colors, depths = map(np.array, zip(*layers, strict=True))
    return np.take_along_axis(colors, depths.argmin(axis=0)[None, ..., None], axis=0)[0]


def blended(colors):
    """Front to back, in float64."""
    opaque, total = 255 if colors[0].dtype == np.uint8 else 1, np.zeros(colors[0].shape)
    for color in colors:
        total += (1 - total[..., 3:] / opaque) * color
    return total
