"""Small pictures: the camera's motion between them, and the change that it does not explain.

Places are (x, y) in picture widths, from the top left corner.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from geophys_jax.backbones.layers import GRID, HIGHEST


class Seen(NamedTuple):
    """What T frames show without an encoder. Changes are from each frame to the next."""

    pixels: jax.Array  # [T, S, S, 3]
    camera: jax.Array  # [T, 2, 3]
    change: jax.Array  # [T, S / 2, S / 2]: what the camera's motion does not explain.
    difference: jax.Array  # [T]: the mean change, explained or not.
    edges: jax.Array  # [T, P]: the mean gradient in each token.


def shrink(pictures: jax.Array, side: int) -> jax.Array:
    """`[T, S, S, ...]` to `[T, side, side, ...]`, by averaging."""
    factor = pictures.shape[1] // side
    rows = functools.reduce(jnp.add, (pictures[:, i::factor] for i in range(factor)))
    return functools.reduce(jnp.add, (rows[:, :, i::factor] for i in range(factor))) / factor**2


def centres(side: int) -> np.ndarray:
    """`[side, side, 2]`: the place of each cell of a grid."""
    line = (np.arange(side, dtype=np.float32) + 0.5) / side
    return np.stack(np.meshgrid(line, line), axis=-1)


def flow_at(motion: jax.Array, places: jax.Array | np.ndarray) -> jax.Array:
    """Where an affine `motion`, `[..., 2, 3]`, carries `places`, `[..., 2]`, less those places."""
    x, y = places[..., :1] - 0.5, places[..., 1:] - 0.5
    return motion[..., 0] + motion[..., 1] * x + motion[..., 2] * y


def _warp(picture: jax.Array, motion: jax.Array) -> tuple[jax.Array, jax.Array]:
    """`picture`, `[S, S, ...]`, where `motion` carries each cell, and whether that is inside it."""
    side = len(picture)
    at = (centres(side) + flow_at(motion, centres(side))) * side - 0.5
    inside = ((at >= -0.3) & (at <= side - 0.7)).all(-1)
    at = jnp.clip(at, 0, side - 1.001)
    corner = jnp.floor(at).astype(int)
    x, y = ((at - corner)[..., i].reshape(side, side, *[1] * (picture.ndim - 2)) for i in (0, 1))
    first, flat = corner[..., 1] * side + corner[..., 0], picture.reshape(-1, *picture.shape[2:])
    a, b, c, d = (flat.at[first + n].get(mode="promise_in_bounds") for n in (0, 1, side, side + 1))
    return (1 - y) * (a + x * (b - a)) + y * (c + x * (d - c)), inside


def _refine(motion: jax.Array, first: jax.Array, second: jax.Array, rounds: int) -> jax.Array:
    """Lucas and Kanade's steps for an affine motion. Cells that disagree soon count for little."""
    side = len(first)
    down, across = (g * side for g in jnp.gradient(first))  # type: ignore[union-attr]
    basis = np.concatenate([np.ones((side, side, 1), np.float32), centres(side) - 0.5], axis=-1)
    slopes = jnp.concatenate([across[..., None] * basis, down[..., None] * basis], -1).reshape(
        -1, 6
    )
    # A lone object on a blank wall must not pass for the camera.
    prior = 0.004 * side**2 * np.diag(np.tile([1, 0.15, 0.15], 2))

    def step(_: int, motion: jax.Array) -> jax.Array:
        warped, inside = _warp(second, motion)
        error = (warped - first).reshape(-1)
        spread = jnp.square(jnp.mean(jnp.sqrt(jnp.abs(error) + 1e-6))) + 0.002
        weighted = slopes.T * (inside.reshape(-1) / (1 + jnp.square(error / (3 * spread))))
        normal = jnp.matmul(weighted, slopes, precision=HIGHEST) + prior
        pull = jnp.matmul(weighted, error, precision=HIGHEST) + np.diag(prior) * motion.reshape(-1)
        return motion - jnp.linalg.solve(normal, pull).reshape(2, 3)

    return jax.lax.fori_loop(0, rounds, step, motion)


def camera_motion(pictures: jax.Array) -> jax.Array:
    """`[T, 2, 3]`: the affine motion of the background from each frame to the next."""
    motion = jnp.zeros((len(pictures), 2, 3))
    for side, rounds in ((14, 3), (28, 3), (56, 2)):
        grey = shrink(pictures.mean(-1), side)
        motion = jax.vmap(_refine, (0, 0, 0, None))(motion, grey, following(grey), rounds)
    return motion


def following(x: jax.Array) -> jax.Array:
    return jnp.concatenate([x[1:], x[-1:]])


def preceding(x: jax.Array) -> jax.Array:
    return jnp.concatenate([x[:1], x[:-1]])


def unexplained(pictures: jax.Array, motion: jax.Array) -> jax.Array:
    """`[T, S, S]`: how much each cell changes by the next frame, were the camera still."""

    def between(first: jax.Array, second: jax.Array, motion: jax.Array) -> jax.Array:
        warped, inside = _warp(second, motion)
        # Parallax and resampling leave an error that grows with the edge and the camera's speed.
        down, across = jnp.gradient(first, axis=(0, 1))  # type: ignore[misc]
        shift = jnp.abs(flow_at(motion, centres(len(first)))).sum(-1) * len(first)
        allowed = jnp.minimum(shift, 0.6) * (jnp.abs(down) + jnp.abs(across)).max(-1)
        return jnp.maximum(jnp.abs(warped - first).max(-1) - allowed, 0) * inside

    return jax.vmap(between)(pictures, following(pictures), motion)


def look(pixels: jax.Array) -> Seen:
    small = shrink(pixels, pixels.shape[1] // 2)
    camera, grey = camera_motion(jax.lax.stop_gradient(small)), small.mean(-1)
    down, across = jnp.gradient(grey, axis=(1, 2))  # type: ignore[misc]
    difference = jnp.abs(following(grey) - grey).mean((1, 2))
    edges = by_token(jnp.abs(down) + jnp.abs(across))
    return Seen(pixels, camera, unexplained(small, camera), difference, edges)


def by_token(maps: jax.Array) -> jax.Array:
    """`[T, S, S]` to the mean in each token, `[T, P]`."""
    side = maps.shape[1]
    share = np.repeat(np.eye(side, dtype=np.float32), GRID, 0).reshape(GRID, side, side).mean(1)
    means = jnp.einsum("tyx,iy,jx->tij", maps, share, share, precision=HIGHEST)
    return means.reshape(len(maps), -1)
