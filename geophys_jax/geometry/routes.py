"""The small arrays that a clip's features are reduced to. A route names one of them.

`mean` and `cls` are paths, `[T, D]`. `flat` is the path of all activations together, in T
coordinates of its own. `tokens` and `tokens_l2` are each token's kinematics, `[T, 3, P]`.
`objects` is `objects.curves.object_curves`.
"""

import jax
import jax.numpy as jnp
import numpy as np

from geophys_jax.geometry import masked
from geophys_jax.geometry.kinematics import Kinematics, kinematics

POOLED = ("mean", "cls", "flat")


def token_kinematics(tokens: jax.Array, *, l2: bool) -> jax.Array:
    """`[T, P, D]` to `[T, 3, P]`: speed, turn and bend, each starting at frame 0."""
    if l2:
        tokens = tokens / (masked.norm(tokens)[..., None] + 1e-8)
    curves = kinematics(jnp.swapaxes(tokens, 0, 1))
    padded = [jnp.pad(c.T, ((0, len(tokens) - c.shape[-1]), (0, 0))) for c in curves]
    return jnp.stack(padded, axis=1)


def unpack_kinematics(packed: jax.Array) -> Kinematics:
    """The inverse of `token_kinematics`' packing: curves of `[P, ...]`."""
    return Kinematics(packed[:-1, 0].T, packed[:-2, 1].T, packed[:-2, 2].T)


def step_products(z: jax.Array) -> jax.Array:
    """`[T, D]` to the `[T, T]` inner products of the first point and the steps."""
    vectors = jnp.concatenate([z[:1], jnp.diff(z, axis=0)])
    return jnp.matmul(vectors, vectors.T, precision=jax.lax.Precision.HIGHEST)


def path_from_products(products: np.ndarray) -> np.ndarray:
    """A `[T, T]` path with the same lengths and angles as the one behind `step_products`."""
    lengths = np.sqrt(np.diag(products).astype(np.float64))
    divisor = np.where(lengths > 0, lengths, 1)
    values, axes = np.linalg.eigh(products / np.outer(divisor, divisor))
    # Scaling last keeps a zero step exactly zero.
    vectors = axes * np.sqrt(np.maximum(values, 0)) * lengths[:, None]
    return np.cumsum(vectors, axis=0).astype(np.float32)
