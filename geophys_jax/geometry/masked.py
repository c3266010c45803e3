"""Reductions over the last axis that skip masked entries, and keep gradients finite."""

import jax
import jax.numpy as jnp


def sqrt(x: jax.Array) -> jax.Array:
    """The square root, with a gradient of 0 at 0. NaN stays NaN."""
    zero = x == 0
    return jnp.where(zero, 0, jnp.sqrt(jnp.where(zero, 1, x)))


def norm(x: jax.Array) -> jax.Array:
    return sqrt(jnp.sum(x * x, axis=-1))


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
