"""The curves of each object that was followed; see `layout.OF_OBJECT`."""

import jax
import jax.numpy as jnp

from geophys_jax.backbones.layers import GRID, HIGHEST
from geophys_jax.geometry.objects import outlines, tracking
from geophys_jax.geometry.objects.layout import Curves
from geophys_jax.geometry.objects.outlines import REACH, crop
from geophys_jax.geometry.objects.pictures import Seen, centres, flow_at, following, preceding
from geophys_jax.geometry.objects.tracking import unit


def measure(
    followed: tracking.Followed, described: jax.Array, seen: Seen, real: jax.Array
) -> Curves:
    """Each `[T, K, ...]`."""
    bins = outlines.colour_bins(seen.pixels)
    change = jnp.repeat(jnp.repeat(seen.change, 2, axis=1), 2, axis=2)

    def of_one(likeness: jax.Array, path: jax.Array, interest: jax.Array) -> Curves:
        outline = outlines.outline(likeness, path, bins, real)
        return {
            "interest": jnp.full(len(path), interest),
            "camera": flow_at(seen.camera, outline.place),
            **_in_pixels(outline, outlines.corners(path), seen.pixels, change),
            **_in_tokens(likeness, path, real),
        }

    objects = jax.vmap(of_one, out_axes=1)(*followed)
    unmatched = tracking.unmatched(described, jnp.stack([followed.path.T] * 2, axis=-1))
    return objects | _looks(described, objects, real) | {"unmatched": unmatched}


def _in_pixels(
    outline: outlines.Outline, corner: jax.Array, pixels: jax.Array, change: jax.Array
) -> Curves:
    def mean(x: jax.Array, weights: jax.Array) -> jax.Array:
        return (x * weights).sum((1, 2)) / (weights.sum((1, 2)) + 1e-3)

    near = crop(pixels, corner)
    colour = mean(near, (outline.mask * 0.05 + outline.core)[..., None])
    ahead, behind = crop(change, corner), crop(preceding(change), corner)
    steps = [mean(ahead, outline.mask), mean(behind, outline.mask), ahead.mean((1, 2))]
    return {
        "place": outline.place,
        "area": outline.area,
        "spread": outline.spread,
        "corners": outline.corners,
        "colour": colour,
        "change": jnp.stack(steps, axis=-1),
    }


def _in_tokens(likeness: jax.Array, path: jax.Array, real: jax.Array) -> Curves:
    places = centres(GRID).reshape(-1, 2)
    here = jnp.asarray(places)[path]
    is_near = jnp.abs(places - here[:, None]).max(-1) < REACH / 2 / GRID
    own = jnp.take_along_axis(likeness, path[:, None], axis=1)[:, 0]
    weights = is_near * jnp.maximum(likeness - 0.4 * jnp.max(own * real), 0)
    area = weights.sum(1)
    return {
        "token_place": ((weights[..., None] * places).sum(1) + 0.01 * here)
        / (area[:, None] + 0.01),
        "token_area": area,
        "likeness": own,
        "rival": jnp.where(is_near, 0, likeness).max(1),
        "weights": weights + 0.01 * (jnp.arange(len(places)) == path[:, None]),
    }


def _looks(described: jax.Array, objects: Curves, real: jax.Array) -> Curves:
    """How each object's tokens, taken together, change."""
    look = unit(jnp.einsum("tkp,tpd->tkd", objects["weights"], described, precision=HIGHEST))
    seen = look * (jnp.square(objects["token_area"]) * real[:, None])[..., None]
    before = jnp.cumsum(seen, axis=0)
    steps = [
        1 - jnp.sum(look * later, -1) for later in (following(look), following(following(look)))
    ]
    return {
        "look_step": jnp.stack(steps, axis=-1),
        "look_before_after": 1 - jnp.sum(unit(before) * unit(before[-1] - before), -1),
    }
