"""Speed, turn and bend along a path. Every signal, pooled or per token, starts from these."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from geophys_jax.geometry import masked

HISTORY = 3
_ROUNDING = 1e-6  # A direction shorter than this share of a feature is float32 noise.


class Kinematics(NamedTuple):
    """For steps v[t] = z[t + 1] - z[t]."""

    speed: jax.Array  # [..., T - 1]: |v[t]|
    turn: jax.Array  # [..., T - 2]: radians to v[t + 1] from v[t], or the last non-zero step.
    bend: jax.Array  # [..., T - 2]: |v[t + 1] - v[t]|


class Masks(NamedTuple):
    """Where each curve of `Kinematics` counts."""

    speed: jax.Array
    turn: jax.Array
    bend: jax.Array


def kinematics(z: jax.Array) -> Kinematics:
    """Of the path `z`, `[..., T, D]`."""
    steps = jnp.diff(z, axis=-2)
    # Compared, because a fused multiply-add can leave rounding in the difference of equal points.
    differs = (z[..., 1:, :] != z[..., :-1, :]).astype(steps.dtype)
    changes, square = masked.sums(differs, steps * steps)
    speed = jnp.where(changes == 0, 0, masked.sqrt(square))
    heading = steps * masked.divide(jnp.ones_like(speed), speed)[..., None]
    latest = _latest_move(speed)[..., :-1, None]
    before, after = jnp.take_along_axis(heading, latest, axis=-2, mode="clip"), heading[..., 1:, :]
    sides = after - before, after + before, jnp.diff(steps, axis=-2)
    apart, together, bend = map(masked.sqrt, masked.sums(*(x * x for x in sides)))
    # Unlike arccos, this is accurate and differentiable near 0 and pi.
    turn = 2 * jnp.arctan2(apart, jnp.where(apart + together == 0, 1, together))
    return Kinematics(speed, turn, bend)


def masks(speed: jax.Array, frames: jax.Array, *, bridge: bool = True) -> Masks:
    """A repeated frame is a step of speed 0, and has no angle. `frames` is `[..., T]`.

    A path with every frame doubled would have no angle at all, and so the best possible score.
    With `bridge`, a path left with fewer than two takes its turns across the repeats.
    """
    steps = masked.runs(frames, 2)
    moves = steps & (speed != 0)
    turns = masked.runs(moves, 2)
    if bridge:
        has_moved = jnp.take_along_axis(moves, _latest_move(speed), axis=-1, mode="clip")
        across = has_moved[..., :-1] & moves[..., 1:]
        turns = jnp.where(turns.sum(-1, keepdims=True) < 2, across, turns)
    return Masks(steps, turns, masked.runs(steps, 2))


def _latest_move(speed: jax.Array) -> jax.Array:
    """For each step, the index of the last non-zero step up to it."""
    places = jnp.where(speed != 0, jnp.arange(speed.shape[-1]), 0)
    return jax.lax.cummax(places, axis=speed.ndim - 1) if places.size else places


def residual(z: jax.Array, history: int = HISTORY) -> jax.Array:
    """How far each point lies from the linear span of the `history` points before it.

    Args:
      z: `[..., T, D]`.
      history: how many points span the prediction.

    Returns:
      `[..., T - history]`.
    """
    count = max(z.shape[-2] - history, 0)
    steps = jnp.diff(z, axis=-2)
    # The last point and the steps that led to it have the same span as the points, but are far
    # from parallel. The next step then stands in for the next point.
    last = z[..., history - 1 : history - 1 + count, :]
    vectors = [last, *(steps[..., i : i + count, :] for i in range(history))]
    floor = None
    while len(vectors) > 1:  # Gram-Schmidt, in which a still stretch adds no direction.
        axis, *rest = vectors
        square, *products = masked.sums(*(v * axis for v in vectors))
        floor = _ROUNDING**2 * square if floor is None else floor
        square = jnp.where(square > floor, square, 0)
        shares = (masked.divide(product, square)[..., None] for product in products)
        vectors = [v - axis * share for v, share in zip(rest, shares, strict=True)]
    return masked.sqrt(*masked.sums(vectors[0] ** 2))
