"""A clip's tokens and pixels to a few curves for each object, and for the picture as a whole."""

import jax
import jax.numpy as jnp

from geophys_jax.backbones.layers import GRID
from geophys_jax.geometry.objects import layout, of_frames, of_objects, outlines, pictures, tracking
from geophys_jax.geometry.objects.usable import usable_frames

PICTURE = GRID * outlines.CELL


def object_curves(tokens: jax.Array, pixels: jax.Array, length: jax.Array) -> jax.Array:
    """Follows objects through a clip.

    Args:
      tokens: `[T, P, D]`, on a 16x16 grid.
      pixels: `[T, PICTURE, PICTURE, 3]` in 0..1.
      length: how many frames are real.

    Returns:
      `[T, WIDTH]`, for `layout.unpack`. Unusable frames are left out, and the rest move up.
    """
    frames, length = usable_frames(pixels, length)
    tokens, pixels, real = tokens[frames], pixels[frames], jnp.arange(len(frames)) < length
    seen, described = pictures.look(pixels), tracking.describe(tokens, length)
    followed = tracking.follow(described, seen, length)
    objects = of_objects.measure(followed, described, seen, real)
    whole = of_frames.measure(tokens, described, seen, real)
    return layout.pack(objects, whole | {"frame": jnp.where(real, frames, -1)})
