"""The curves of each object that was followed; see `layout.OF_OBJECT`."""

import jax
import jax.numpy as jnp
import numpy as np

from geophys_jax.geometry.objects import outlines, tracking
from geophys_jax.geometry.objects.layout import GRID, Curves
from geophys_jax.geometry.objects.outlines import REACH, crop
from geophys_jax.geometry.objects.pictures import (
    HIGHEST,
    Seen,
    centres,
    flow_at,
    following,
    preceding,
)
from geophys_jax.geometry.objects.tracking import unit

_SIDES = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)])


def measure(
    followed: tracking.Followed, described: jax.Array, seen: Seen, real: jax.Array
) -> Curves:
    """Each `[T, K, ...]`."""
    bins = outlines.colour_bins(seen.pixels)
    change = jnp.repeat(jnp.repeat(seen.change, 2, axis=1), 2, axis=2)

    def of_one(likeness: jax.Array, path: jax.Array, interest: jax.Array) -> Curves:
        outline = outlines.outline(likeness, path, bins, real)
        in_tokens = _in_tokens(likeness, path, real)
        return {
            "interest": jnp.full(len(path), interest),
            "camera": flow_at(seen.camera, outline.place),
            "setting": _setting(described, path, in_tokens["token_area"] * real),
            **_in_pixels(outline, outlines.corners(path), seen.pixels, change),
            **in_tokens,
        }

    objects = jax.vmap(of_one, out_axes=1)(*followed)
    beside = _surroundings(described, followed.path.T, seen.edges, objects)
    return objects | _looks(described, objects, real) | beside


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
        "contrast": jnp.abs(colour - near.mean((1, 2))).sum(-1),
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


def _setting(described: jax.Array, path: jax.Array, area: jax.Array) -> jax.Array:
    """`[T, 3]`. If all is as it was but for the object, then nothing is hiding it."""
    time, seen = jnp.arange(len(path)), area > 0.5 * area.max()
    last = jax.lax.cummax(jnp.where(seen, time, 0))
    coming = jax.lax.cummin(jnp.where(seen, time, time[-1]), reverse=True)
    ring = tracking.around(path, 2)
    now, *others = (described[frames[:, None], ring] for frames in (time, last, coming))
    outer = (np.arange(9) != 4) / 8
    return jnp.stack([jnp.sum((now * x).sum(-1) * outer, -1) for x in (*others, now[:, 4:5])], -1)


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


def _surroundings(
    described: jax.Array, paths: jax.Array, edges: jax.Array, objects: Curves
) -> Curves:
    """Whether anything stands beside an object, to bounce off or to hide behind."""
    reach = 2 * objects["spread"] + 0.7 / GRID
    at = objects["place"][:, :, None] + _SIDES * reach[:, :, None]
    cell = jnp.clip((at * GRID).astype(int), 0, GRID - 1)
    beside = (cell[..., 1] * GRID + cell[..., 0]).reshape(len(paths), -1)
    picked = jnp.take_along_axis(described, beside[..., None], axis=1)
    alike = jnp.einsum("tnd,tpd->tnp", picked, described, precision=HIGHEST)
    return {
        "common": jnp.maximum(alike - 0.15, 0).sum(-1),
        "edges": jnp.take_along_axis(edges, beside, axis=1),
        "unmatched": tracking.unmatched(described, jnp.stack([paths, paths], axis=-1)),
    }
