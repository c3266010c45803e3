"""Choosing a clip's objects, and finding each again in every frame by matching tokens."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from geophys_jax.backbones.layers import GRID, HIGHEST
from geophys_jax.geometry.objects.layout import OBJECTS
from geophys_jax.geometry.objects.pictures import Seen, by_token, centres, following, preceding

_KEY_FRAMES = 15
_CELLS = np.stack(np.divmod(np.arange(GRID**2), GRID), axis=-1)
_RIDGE = 8  # Times the mean variance. Whitening fully would magnify what differs within an object.
_MATCH = 0.231  # The cosine from which a token may be part of an object.
_STEP, _JUMP = 0.025, 0.7  # A path's costs, in cosines.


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


def _interest(keys: jax.Array, moving: jax.Array, edges: jax.Array) -> jax.Array:
    """`[F, P]`: how far each token of the key frames moves, or is missing at other times."""
    others = keys[np.array([0, 6, 8, 14])]
    alike = jnp.einsum("fpd,gqd->fpgq", keys, others, precision=HIGHEST).max(-1)
    missing = alike.max(-1) - alike.min(-1)
    missing -= jnp.median(missing, axis=1, keepdims=True)
    missing *= edges / (edges + 0.01)  # The tokens of a blank wall echo the rest of the picture.
    middle = np.minimum(centres(GRID), 1 - centres(GRID)).min(-1).reshape(-1)
    inwards = np.minimum(0.2 + 5 * middle, 1)  # What the camera sweeps past is missing too.
    return jnp.maximum(missing + 2.5 * jnp.sqrt(moving + 1e-6), 0) * inwards


class Followed(NamedTuple):
    likeness: jax.Array  # [K, T, P]: each token's cosine with each object.
    path: jax.Array  # [K, T]: the token at which each is.
    interest: jax.Array  # [K]


def follow(described: jax.Array, seen: Seen, length: jax.Array) -> Followed:
    """Picks the most interesting token that no object so far accounts for, `OBJECTS` times."""
    frames, real = key_frames(length), jnp.arange(len(described)) < length
    keys = described[frames]
    # A cell that differs from both neighbouring frames holds the object, not what it uncovers.
    moving = by_token(jnp.minimum(seen.change, preceding(seen.change)))
    interest = _interest(keys, moving[frames], seen.edges[frames])

    def pick(state: tuple[jax.Array, jax.Array], _: None) -> tuple[tuple, tuple]:
        left, taken = state
        key, token = jnp.divmod(jnp.argmax(left), GRID**2)
        look = keys[key, token]
        for _round in range(2):  # One token is part background, so its matches join in.
            weights = _vote(_dot(keys, look)) * (left + 0.05) * (1 - taken[frames])
            look = _blend(keys, weights.at[key, token].add(1e-3))
        likeness = _dot(described, look)
        # Without jumps, so that what is learnt along the path is this object and not its twin.
        path = best_path(likeness.at[frames[key], token].add(3) - 0.3 * taken, jnp.inf)
        nearby = _around(path)
        weights = _vote(jnp.take_along_axis(likeness, nearby, 1)) * real[:, None] + 1e-9
        look = _blend(jnp.take_along_axis(described, nearby[..., None], 1), weights / weights.sum())
        likeness = _dot(described, look)
        apart = jnp.abs(_CELLS - jnp.asarray(_CELLS)[path][:, None]).max(-1)
        claimed = jnp.clip((likeness - 0.15) / 0.25, 0, 1) * (apart <= 3)
        kept = (1 - claimed) * (1 - 0.5 * largest_near(claimed, 1))
        state = (left * kept[frames]).at[key, token].set(0), jnp.maximum(taken, claimed)
        return state, (likeness, left[key, token], claimed)

    nothing = jnp.zeros(described.shape[:2])
    likeness, scores, claimed = jax.lax.scan(pick, (interest, nothing), length=OBJECTS)[1]
    outbid = (likeness * claimed).max(0) - likeness  # Or one that is hidden would jump to its twin.
    gains = likeness - jnp.maximum(outbid, 0) + 0.1 * claimed
    return Followed(likeness, jax.vmap(best_path, (0, None))(gains, _JUMP), scores)


def _blend(tokens: jax.Array, weights: jax.Array) -> jax.Array:
    return unit(jnp.einsum("tn,tnd->d", weights, tokens, precision=HIGHEST))


def largest_near(values: jax.Array, reach: int) -> jax.Array:
    """`[T, P]` to the largest within `reach` tokens."""
    grid = values.reshape(-1, GRID, GRID)
    for window in ((1, 2 * reach + 1, 1), (1, 1, 2 * reach + 1)):
        grid = jax.lax.reduce_window(grid, -jnp.inf, jax.lax.max, window, (1, 1, 1), "SAME")
    return grid.reshape(values.shape)


def _dot(tokens: jax.Array, look: jax.Array) -> jax.Array:
    return jnp.matmul(tokens, look, precision=HIGHEST)


def _vote(likeness: jax.Array) -> jax.Array:
    return jnp.square(jnp.maximum(likeness - _MATCH, 0))


def _around(path: jax.Array) -> jax.Array:
    """`[T, 9]`: each token of a path, and its neighbours."""
    steps = np.arange(-1, 2)
    row, column = (jnp.clip(x[:, None] + steps, 0, GRID - 1) for x in jnp.divmod(path, GRID))
    return (row[:, :, None] * GRID + column[:, None]).reshape(len(path), -1)


def best_path(likeness: jax.Array, jump: float) -> jax.Array:
    """`[T]`: the tokens that one object goes through, by Viterbi's algorithm.

    A step costs its length, so an object that is out of sight stays where it was last seen. No step
    costs more than `jump`, so that a teleport can be followed too.
    """
    gains = jnp.maximum(jax.lax.stop_gradient(likeness) - 0.2, 0).reshape(-1, GRID, GRID)
    apart = jnp.abs(jnp.arange(GRID)[:, None] - jnp.arange(GRID))
    cost = _STEP * (apart + 0.35 * apart**2)

    def forwards(total: jax.Array, gain: jax.Array) -> tuple[jax.Array, jax.Array]:
        across = jnp.max(total[:, None, :] - cost, axis=2)
        total = gain + jnp.maximum(jnp.max(across - cost[..., None], 1), total.max() - jump)
        return total, total

    def backwards(after: jax.Array, total: jax.Array) -> tuple[jax.Array, jax.Array]:
        costs = cost[after // GRID, :, None] + cost[after % GRID]
        here = jnp.argmax(total - jnp.minimum(costs, jump))
        return here, here

    last, totals = jax.lax.scan(forwards, jnp.zeros((GRID, GRID)), gains)
    return jax.lax.scan(backwards, jnp.argmax(last), totals, reverse=True)[1]


def unmatched(described: jax.Array, chosen: jax.Array) -> jax.Array:
    """`[T, N, 2]`: how unlike the `chosen` tokens are to any in the next frame, and the last."""
    picked = [jnp.take_along_axis(described, chosen[..., i, None], axis=1) for i in (0, 1)]
    both = jnp.concatenate([preceding(picked[0]), following(picked[1])], axis=1)
    best = jnp.einsum("tnd,tpd->tnp", both, described, precision=HIGHEST).max(-1)
    ahead, behind = jnp.split(best, 2, axis=1)
    ahead = jnp.concatenate([ahead[1:], jnp.ones_like(ahead[:1])])
    return 1 - jnp.stack([ahead, jnp.concatenate([jnp.ones_like(behind[:1]), behind[:-1]])], -1)
