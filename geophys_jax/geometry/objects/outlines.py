"""An object's outline in pixels. Tokens say roughly where it is; its colours say exactly."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from geophys_jax.backbones.layers import GRID, HIGHEST

CELL = 7  # Pixels to a token.
REACH = 5  # Tokens across the crop round an object.
_LEVELS = 10
_SIDE = REACH * CELL
_LINE = (np.arange(_SIDE, dtype=np.float32) + 0.5) / CELL  # In tokens.
_SPREAD = np.maximum(1 - np.abs(_LINE[:, None] - 0.5 - np.arange(REACH)), 0).astype(np.float32)


class Outline(NamedTuple):
    mask: jax.Array  # [T, side, side]
    core: jax.Array  # [T, side, side]: where the tokens alone put its middle, whatever its colour.
    area: jax.Array  # [T], in tokens.
    place: jax.Array  # [T, 2], in picture widths.
    spread: jax.Array  # [T, 2]: its standard deviations across and down, likewise.
    corners: jax.Array  # [T]: a fourth moment, which is 2/3 for a disc and 1 for a square.


def corners(path: jax.Array) -> jax.Array:
    """`[T, 2]`: the column and row at which each crop starts."""
    return jnp.clip(jnp.stack([path % GRID, path // GRID], -1) - REACH // 2, 0, GRID - REACH)


def crop(maps: jax.Array, corner: jax.Array) -> jax.Array:
    """From `[T, S, S, ...]`, at any multiple of the tokens' grid."""
    cell = maps.shape[1] // GRID

    def one(picture: jax.Array, at: jax.Array) -> jax.Array:
        start: list[Any] = [at[1] * cell, at[0] * cell] + [0] * (picture.ndim - 2)
        return jax.lax.dynamic_slice(picture, start, (REACH * cell,) * 2 + picture.shape[2:])

    return jax.vmap(one)(maps, corner)


def colour_bins(pictures: jax.Array) -> jax.Array:
    """`[..., 3]` in 0..1 to a bin. Hue is kept more finely than brightness, which varies."""
    total = pictures.sum(-1) + 0.15
    red, green = ((pictures[..., i] + 0.05) / total for i in (0, 1))
    parts = (
        jnp.sqrt(total / 3.15) * 0.8,
        0.5 + 0.55 * jnp.tanh(4 * red - 1.45),
        0.5 + 0.55 * jnp.tanh(4 * green - 1.45),
    )
    a, b, c = (jnp.clip((part * _LEVELS).astype(int), 0, _LEVELS - 1) for part in parts)
    return (a * _LEVELS + b) * _LEVELS + c


def outline(likeness: jax.Array, path: jax.Array, bins: jax.Array, real: jax.Array) -> Outline:
    """For one object's `likeness`, `[T, P]`, along its `path`."""
    corner = corners(path)
    near = crop(likeness.reshape(-1, GRID, GRID), corner)
    near = jnp.einsum("tij,yi,xj->tyx", near, _SPREAD, _SPREAD, precision=HIGHEST)
    usual = jnp.max(near * real[:, None, None])
    rough = jnp.clip((near / (usual + 1e-6) - 0.35) / 0.4, 0, 1)
    bins = crop(bins, corner)
    seen = (real * rough.max((1, 2)))[:, None, None]

    def count(weights: jax.Array) -> jax.Array:
        return jnp.zeros(_LEVELS**3).at[bins[:, ::2, ::2]].add((weights * seen)[:, ::2, ::2])

    share = count(rough) / (count(jnp.ones_like(rough)) + 2)
    is_object = jnp.clip((share / (share.max() + 1e-6) - 0.3) / 0.35, 0, 1)
    mask = is_object[bins] * jnp.clip((near / (usual + 1e-6) - 0.1) / 0.25, 0, 1) + 0.02 * rough
    centre = jnp.stack([path % GRID, path // GRID], -1) + 0.5 - corner
    profiles = jnp.stack([mask.sum(1), mask.sum(2)], axis=1) / CELL**2
    area = profiles[:, 0].sum(-1)
    total = area[:, None] + 0.01
    mean = ((profiles * _LINE).sum(-1) + 0.01 * centre) / total
    variance = (profiles * jnp.square(_LINE - mean[..., None])).sum(-1) / total
    top = near.max((1, 2), keepdims=True)
    core = jnp.square(jnp.maximum(near - 0.75 * top, 0) / (0.25 * jnp.abs(top) + 1e-3))
    across, down = jnp.unstack(
        jnp.square(_LINE - mean[..., None]) / (variance[..., None] + 0.01), axis=1
    )
    fourth = (mask * down[:, :, None] * across[:, None]).sum((1, 2)) / CELL**2 / total[:, 0]
    return Outline(
        mask, core, area, (mean + corner) / GRID, jnp.sqrt(variance + 1e-3) / GRID, fourth
    )
