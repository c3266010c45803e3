"""Reductions over the last axis that skip masked entries, and keep gradients finite."""

import math

import chex
import jax
import jax.numpy as jnp
import numpy as np

_FOLDS = 8


def sqrt(x: jax.Array) -> jax.Array:
    """The square root, with a gradient of 0 at 0. NaN stays NaN."""
    zero = x == 0
    return jnp.where(zero, 0, jnp.sqrt(jnp.where(zero, 1, x)))


def norm(x: jax.Array) -> jax.Array:
    return sqrt(jnp.sum(x * x, axis=-1))


@jax.custom_jvp
def sums(*terms: jax.Array) -> list[jax.Array]:
    """The sum of each of several arrays of one shape, in one pass that stores none of them."""
    chex.assert_equal_shape(terms)
    *leading, size = terms[0].shape
    # XLA on a CPU vectorises a joint reduction only if it is short enough to be unrolled.
    folds = math.gcd(size, _FOLDS)
    folded = jax.lax.reduce(
        [x.reshape(*leading, folds, size // folds) for x in terms],
        [np.zeros((), x.dtype) for x in terms],
        lambda left, right: jax.tree.map(jnp.add, left, right),
        [len(leading)],
    )
    return [x.sum(-1) for x in folded]


@sums.defjvp
def _sums_jvp(
    terms: tuple[jax.Array, ...], tangents: tuple[jax.Array, ...]
) -> tuple[list[jax.Array], list[jax.Array]]:
    """JAX's own rule for a joint reduction fails if one of the terms is a constant."""
    return sums(*terms), [x.sum(-1) for x in tangents]


def divide(x: jax.Array, y: jax.Array) -> jax.Array:
    """x / y, and 0 where y is 0."""
    zero = y == 0
    return jnp.where(zero, 0, x / jnp.where(zero, 1, y))


def mean(x: jax.Array, mask: jax.Array, empty: float = 0.0) -> jax.Array:
    """The mean where `mask` holds, or `empty` where it never does."""
    count = jnp.sum(jnp.broadcast_to(mask, x.shape), axis=-1)
    return jnp.where(count > 0, jnp.where(mask, x, 0).sum(-1) / jnp.maximum(count, 1), empty)


def std(x: jax.Array, mask: jax.Array, empty: float = 0.0) -> jax.Array:
    """The population standard deviation where `mask` holds."""
    deviation = jnp.where(mask, x - mean(x, mask)[..., None], 0)
    return jnp.where(mask.any(-1), sqrt(mean(deviation**2, mask)), empty)


def runs(mask: jax.Array, length: int) -> jax.Array:
    """`[..., T]` to `[..., T - length + 1]`: where `length` entries in a row all hold."""
    count = max(mask.shape[-1] - length + 1, 0)
    return jnp.stack([mask[..., i : i + count] for i in range(length)]).all(0)
