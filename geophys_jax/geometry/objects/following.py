"""Choosing a clip's objects, and finding each again in every frame by matching tokens."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from geophys_jax.geometry.objects.pictures import HIGHEST, centres, preceding

GRID = 16
OBJECTS = 8
_KEY_FRAMES = 15
_RIDGE = 8  # Times the mean variance. Whitening fully would magnify what differs within an object.
_MATCH = 0.231  # The cosine from which a token may be part of an object.
_STEP, _JUMP = 0.012, 0.35  # A path's costs, in cosines.


def unit(x: jax.Array) -> jax.Array:
    return x * jax.lax.rsqrt(jnp.sum(x * x, -1, keepdims=True) + 1e-6)


def key_frames(length: jax.Array) -> jax.Array:
    return jnp.round(jnp.linspace(0, 1, _KEY_FRAMES) * (length - 1)).astype(int)


def describe(tokens: jax.Array, length: jax.Array) -> jax.Array:
    """`[T, P, D]` to unit vectors in which what the whole clip shares counts for little."""
    sample = tokens[key_frames(length)[::2]].reshape(-1, tokens.shape[-1])
    mean = sample.mean(0)
    covariance = jnp.matmul((sample - mean).T, sample - mean, precision=HIGHEST) / len(sample)
    identity = jnp.eye(len(mean))
    ridge = _RIDGE * jnp.trace(covariance) / len(mean) + 1e-6
    root = jnp.linalg.cholesky(covariance + ridge * identity)
    whiten = jax.scipy.linalg.solve_triangular(root, identity * jnp.sqrt(ridge), lower=True)
    return unit(jnp.matmul(tokens - mean, whiten.T, precision=HIGHEST))


def interest(keys: jax.Array, moving: jax.Array) -> jax.Array:
    """`[F, P]`: how far each token of the key frames moves, or is missing at other times."""
    others = keys[np.array([0, 6, 8, 14])]
    alike = jnp.einsum("fpd,gqd->fpgq", keys, others, precision=HIGHEST).max(-1)
    missing = alike.max(-1) - alike.min(-1)
    missing -= jnp.median(missing, axis=1, keepdims=True)
    middle = np.minimum(centres(GRID), 1 - centres(GRID)).min(-1).reshape(-1)
    inwards = np.minimum(0.2 + 5 * middle, 1)  # What the camera sweeps past is missing too.
    return (missing + 2.5 * jnp.sqrt(moving + 1e-6)) * inwards


class Followed(NamedTuple):
    likeness: jax.Array  # [K, T, P]: each token's cosine with each object.
    interest: jax.Array  # [K]
    frame: jax.Array  # [K]: where each was picked.
    token: jax.Array  # [K]


def choose(described: jax.Array, moving: jax.Array, length: jax.Array) -> Followed:
    """Picks the most interesting token that no object so far accounts for, `OBJECTS` times."""
    frames = key_frames(length)
    keys = described[frames]
    flat = keys.reshape(-1, keys.shape[-1])

    def pick(left: jax.Array, _: None) -> tuple[jax.Array, tuple[jax.Array, ...]]:
        best = jnp.argmax(left)
        look = flat[best]
        for _round in range(3):  # One token is part background, so its matches join in.
            alike = jnp.matmul(flat, look, precision=HIGHEST)
            weight = jnp.square(jnp.maximum(alike - _MATCH, 0)) * (start + 0.05)
            look = unit(jnp.matmul(weight, flat, precision=HIGHEST))
        alike = jnp.matmul(flat, look, precision=HIGHEST)
        claimed = jnp.clip((alike - 0.15) / 0.25, 0, 1).reshape(-1, GRID, GRID)
        beside = jax.lax.reduce_window(claimed, -jnp.inf, jax.lax.max, (1, 3, 3), (1, 1, 1), "SAME")
        kept = (1 - claimed) * (1 - 0.5 * beside)
        return (left * kept.reshape(-1)).at[best].set(0), (look, left[best], best)

    start = jnp.maximum(interest(keys, moving[frames]), 0).reshape(-1)
    looks, scores, places = jax.lax.scan(pick, start, length=OBJECTS)[1]
    likeness = jnp.einsum("kd,tpd->ktp", looks, described, precision=HIGHEST)
    return Followed(likeness, scores, frames[places // GRID**2], places % GRID**2)


def best_path(likeness: jax.Array, frame: jax.Array, token: jax.Array) -> jax.Array:
    """`[T]`: the tokens that one object goes through, by Viterbi's algorithm.

    A step costs its length, so an object that is out of sight stays where it was last seen. A jump
    costs no more than a fixed amount, so that a teleport is followed too.
    """
    gains = jnp.maximum(likeness - 0.2, 0).at[frame, token].add(0.3).reshape(-1, GRID, GRID)
    apart = np.abs(np.arange(GRID)[:, None] - np.arange(GRID)).astype(np.float32)
    cost = _STEP * (apart + 0.35 * apart**2)

    def forwards(total: jax.Array, gain: jax.Array) -> tuple[jax.Array, jax.Array]:
        across = jnp.max(total[:, None, :] - cost, axis=2)
        total = gain + jnp.maximum(jnp.max(across - cost[..., None], 1), total.max() - _JUMP)
        return total, total

    def backwards(after: jax.Array, total: jax.Array) -> tuple[jax.Array, jax.Array]:
        costs = jnp.asarray(cost)[after // GRID, :, None] + jnp.asarray(cost)[after % GRID]
        here = jnp.argmax(total - jnp.minimum(costs, _JUMP))
        return here, here

    last, totals = jax.lax.scan(forwards, jnp.zeros((GRID, GRID)), jax.lax.stop_gradient(gains))
    return jax.lax.scan(backwards, jnp.argmax(last), totals, reverse=True)[1]


def own_motion(change: jax.Array) -> jax.Array:
    """Cells that differ from both neighbouring frames hold the object, not what it uncovers."""
    return jnp.minimum(change, preceding(change))
