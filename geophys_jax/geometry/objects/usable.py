"""Which frames say something about physics, and which only about how the file was made."""

import jax
import jax.numpy as jnp

from geophys_jax.geometry.objects.pictures import preceding, shrink
from geophys_jax.video.sampling import MIN_FRAMES

_BLANK = 0.012  # The deviation of a frame of one colour, after a codec.
_MOST_BLANK = 2
_REPEAT = 0.1  # A repeat changes by less than this share of the frames on either side.


def usable_frames(pictures: jax.Array, length: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Leaves out a blank frame or two at the ends, and the repeats from a change of rate.

    Three or more repeats in a row are kept: they are a freeze.

    Returns:
      The numbers of the usable frames, `[T]`, padded with the last of them, and how many there are.
    """
    pictures, slots = jax.lax.stop_gradient(shrink(pictures, 28)), jnp.arange(len(pictures))
    inside = (slots >= _slates(pictures)) & (slots < length - _slates(pictures[length - 1 - slots]))
    change = jnp.abs(pictures - preceding(pictures)).max((1, 2, 3))
    change = jnp.where(inside & preceding(inside) & (slots > 0), change, jnp.nan)
    steps = jnp.pad(change, 2, constant_values=jnp.nan)
    around = jnp.fmin(jnp.fmax(steps[:-4], steps[1:-3]), jnp.fmax(steps[3:-1], steps[4:]))
    keep = inside & ~(steps[2:-2] < _REPEAT * around)
    keep = jnp.where(keep.sum() >= MIN_FRAMES, keep, slots < length)
    count = keep.sum()
    return jnp.argsort(~keep, stable=True)[jnp.minimum(slots, count - 1)], count


def _slates(pictures: jax.Array) -> jax.Array:
    """How many blank frames come before the first picture, if they are few and cut to it.

    More are a clip that has collapsed. Without the cut, they are a plain wall with nothing on it.
    """
    count = jnp.argmax(pictures[: _MOST_BLANK + 1].std((1, 2)).max(-1) > _BLANK)
    return count * (jnp.mean(jnp.abs(pictures[count] - pictures[0]).max(-1) > 4 * _BLANK) > 0.5)
