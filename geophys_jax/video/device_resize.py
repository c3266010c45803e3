"""Pillow's bicubic resize as two matrix products, for frames that live on an accelerator."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from geophys_jax.video.resize import View


def _weights(inputs: int, outputs: int) -> np.ndarray:
    """`[outputs, inputs]`: the cubic of coefficient -0.5, widened when shrinking."""
    ratio = inputs / outputs
    centres = (np.arange(outputs)[:, None] + 0.5) * ratio
    x = np.abs(np.arange(inputs) + 0.5 - centres) / max(ratio, 1)
    near, far = (1.5 * x - 2.5) * x**2 + 1, ((2.5 - 0.5 * x) * x - 4) * x + 2
    weights = np.select([x < 1, x < 2], [near, far])
    weights /= weights.sum(1, keepdims=True)
    return (np.round(weights * 2**22) / 2**22).astype(np.float32)


def to_levels(x: jax.Array) -> jax.Array:
    """Rounds to whole numbers in 0..255, halves up."""
    return jnp.clip(jnp.floor(x + 0.5), 0, 255)


def resize(
    frames: jax.Array, view: View, rounding: Callable[[jax.Array], jax.Array] = to_levels
) -> jax.Array:
    """Resizes `[T, H, W, 3]` in 0..255 to float32 `[T, size, size, 3]`.

    Pillow rounds after each pass. Pass a `rounding` that does not, to get a gradient.
    """
    height, width, top, left = view.box(*frames.shape[1:3])
    across = _weights(frames.shape[2], width)[left : left + view.size]
    down = _weights(frames.shape[1], height)[top : top + view.size]
    highest = jax.lax.Precision.HIGHEST
    x = rounding(jnp.einsum("thwc,jw->thjc", frames.astype(jnp.float32), across, precision=highest))
    return rounding(jnp.einsum("thjc,ih->tijc", x, down, precision=highest))
