"""Pillow's bicubic resize as two matrix products, for frames that live on an accelerator."""

from collections.abc import Callable

import jax
import jax.numpy as jnp

from geophys_jax.video import bicubic
from geophys_jax.video.resize import View


def to_levels(x: jax.Array) -> jax.Array:
    """Rounds to whole numbers in 0..255, halves up."""
    return jnp.clip(jnp.floor(x + 0.5), 0, 255)


def resize(
    frames: jax.Array, view: View, rounding: Callable[[jax.Array], jax.Array] = to_levels
) -> jax.Array:
    """Resizes `[T, H, W, 3]` in 0..255 to float32 `[T, size, size, 3]`.

    Pillow rounds after each pass. Pass a `rounding` that does not, to get a gradient.
    """
    down, across = view.axes(*frames.shape[1:3])
    passes = [("thwc,jw->thjc", across), ("thwc,ih->tiwc", down)]
    x = frames.astype(jnp.float32)
    for spec, axis in reversed(passes) if bicubic.is_down_first(down, across) else passes:
        weights = bicubic.weights(axis)
        x = rounding(jnp.einsum(spec, x, weights, precision=jax.lax.Precision.HIGHEST))
    return x
