"""The curves of the picture as a whole, which need no object; see `layout.OF_FRAME`."""

import jax
import jax.numpy as jnp
import numpy as np

from geophys_jax.backbones.layers import GRID, HIGHEST
from geophys_jax.geometry import masked
from geophys_jax.geometry.kinematics import kinematics
from geophys_jax.geometry.objects import tracking
from geophys_jax.geometry.objects.layout import Curves
from geophys_jax.geometry.objects.pictures import Seen, by_token, centres, following, preceding

_FASTEST = 12


def measure(tokens: jax.Array, described: jax.Array, seen: Seen, real: jax.Array) -> Curves:
    """Each `[T, ...]`."""
    pooled, change = tokens.mean(1), by_token(seen.change)
    path = kinematics(pooled)
    speed = masked.norm(following(described) - described)
    fastest, which = jax.lax.top_k(speed, _FASTEST)
    unmatched = tracking.unmatched(described, jnp.stack([which, preceding(which)], axis=-1)).max(1)
    events = jnp.concatenate([_events(change), _events(speed)], axis=-1)
    return {
        "path": jnp.stack(
            [jnp.pad(path.speed, (0, 1)) / masked.norm(pooled), jnp.pad(path.turn, 1)], axis=-1
        ),
        "camera": seen.camera,
        "change": jnp.stack([change.mean(1), change.max(1), seen.difference], axis=-1),
        "distances": _distances(described, real),
        "token_speed": jnp.stack([fastest[:, 0], fastest.mean(1), speed.mean(1)], axis=-1),
        "events": jnp.concatenate([events.max(1), unmatched], axis=-1),
        "event_place": jnp.asarray(centres(GRID).reshape(-1, 2))[events[..., 3].argmax(1)],
    }


def _events(steps: jax.Array) -> jax.Array:
    """`[T, P, 3]`: by how much a step exceeds those near it before and after, after, and before."""
    near = tracking.largest_near(steps, 2)
    before, after = preceding(near), following(near)
    return jnp.stack([steps - jnp.maximum(before, after), steps - after, steps - before], axis=-1)


def _distances(described: jax.Array, real: jax.Array) -> jax.Array:
    """`[T, 6]`. A shuffled frame is nearest to a far one; a reversal mirrors those around it."""
    flat = (described - described[:1]).reshape(len(described), -1)
    products = jnp.matmul(flat, flat.T, precision=HIGHEST) / described.shape[1]
    square = jnp.diag(products)
    apart = jnp.sqrt(jnp.maximum(square[:, None] + square - 2 * products, 0) + 1e-5)
    t, last = np.arange(len(flat)), len(flat) - 1
    across = [
        apart[np.maximum(t - a, 0), np.minimum(t + b, last)]
        for a, b in ((0, 1), (1, 1), (2, 2), (4, 4))
    ]
    far = [jnp.where(real & (sign * (t - t[:, None]) > 2), apart, 1).min(1) for sign in (-1, 1)]
    return jnp.stack([*across, *far], axis=-1)
