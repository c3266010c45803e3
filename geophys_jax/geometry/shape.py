"""Signals of a pooled path's overall shape.

Each takes points `y`, `[T, D]`, and `mask`, `[T]`, true on one unbroken stretch. Each gives NaN
where the stretch is too short. Differences come first, so that float32 is enough.
"""

import jax
import jax.numpy as jnp

from geophys_jax.geometry import masked

EPSILON = 1e-9
_HIGHEST = jax.lax.Precision.HIGHEST


def _from_start(y: jax.Array, mask: jax.Array) -> jax.Array:
    return jnp.where(mask[:, None], y - y[jnp.argmax(mask)], 0)


def drift(y: jax.Array, mask: jax.Array) -> jax.Array:
    """The mean distance from the first point."""
    return masked.mean(masked.norm(_from_start(y, mask)), mask, jnp.nan)


def return_gap(y: jax.Array, mask: jax.Array) -> jax.Array:
    """One minus the cosine between the means of the first and the last five points."""
    place, count = jnp.cumsum(mask), mask.sum()
    ends = jnp.stack([masked.mean(y.T, mask & end) for end in (place <= 5, place > count - 5)])
    first, last = masked.divide(ends, masked.norm(ends)[:, None])
    return jnp.where(count >= 20, jnp.sum((first - last) ** 2) / 2, jnp.nan)


def participation_ratio(y: jax.Array, mask: jax.Array) -> jax.Array:
    """How many dimensions the path spreads over."""
    y = _from_start(y, mask)
    y = jnp.where(mask[:, None], y - masked.mean(y.T, mask), 0)
    gram = jnp.matmul(y, y.T, precision=_HIGHEST)
    return jnp.where(mask.sum() >= 4, jnp.trace(gram) ** 2 / (jnp.sum(gram**2) + EPSILON), jnp.nan)


def ar3(y: jax.Array, mask: jax.Array) -> jax.Array:
    """The mean squared error of predicting a point from three, by a ridge fit of three scalars."""
    valid = masked.runs(mask, 5)  # The first point of the stretch is never used.
    points = jnp.stack([y[i : len(y) - 4 + i] for i in range(1, 5)]) * valid[:, None]
    steps = jnp.diff(points, axis=0)
    # The three points are nearly parallel, so fit the next step from two steps and the last
    # point. With those coefficients u, the points' own are w = to_points u + (0, 0, 1).
    basis, target = jnp.concatenate([steps[:2], points[2:3]]), steps[2]
    to_points = jnp.array([[-1.0, 0, 0], [1, -1, 0], [0, 1, 1]], jnp.float32)
    ridge = 1e-6 * jnp.sum(points[:3] ** 2) / 3 + 1e-30
    normal = jnp.einsum("itd,jtd->ij", basis, basis, precision=_HIGHEST)
    normal += ridge * jnp.matmul(to_points.T, to_points, precision=_HIGHEST)
    u = _solve(normal, jnp.sum(basis * target, axis=(1, 2)) - ridge * to_points[2])
    error = jnp.sum((target - jnp.sum(u[:, None, None] * basis, axis=0)) ** 2, axis=-1)
    return jnp.where(mask.sum() >= 6, masked.mean(error, valid), jnp.nan)


def _solve(matrix: jax.Array, right: jax.Array) -> jax.Array:
    """Elimination on a small positive definite system, without loading a solver library."""
    rows = jnp.column_stack([matrix, right])
    for i in range(len(right)):
        pivot = rows[i] / rows[i, i]
        rows = (rows - rows[:, i, None] * pivot).at[i].set(pivot)
    return rows[:, -1]


SHAPE_SIGNALS = {
    "drift": drift,
    "return": return_gap,
    "participation_ratio": participation_ratio,
    "ar3": ar3,
}
