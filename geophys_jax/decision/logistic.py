"""Logistic regression with an L2 penalty, by optax's L-BFGS."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

_MOST_STEPS = 300
_TOLERANCE = 1e-4  # Of the gradient's length. Much less is below float32's rounding of the loss.
_LEAST_ROWS = 256


def fit(x: np.ndarray, labels: np.ndarray, importance: np.ndarray, l2: float) -> np.ndarray:
    """The `[F]` weights w that minimise the mean log loss of `x @ w`, plus `l2 * |w|^2 / 2`.

    Args:
      x: `[N, F]`. There is no intercept, unless it has a constant column.
      labels: `[N]`, true or false.
      importance: `[N]`: each row's weight in the mean.
      l2: the penalty's strength.
    """
    # Rows of no importance bring the folds of a cross-validation to one shape, to compile once.
    spare = max(_LEAST_ROWS, 1 << (len(x) - 1).bit_length()) - len(x)
    x = np.pad(x, ((0, spare), (0, 0)))
    labels, importance = (np.pad(v, (0, spare)) for v in (labels, importance / importance.sum()))
    arrays = (np.asarray(v, np.float32) for v in (x, labels, importance, l2))
    return np.asarray(_minimise(*arrays), float)


@jax.jit
def _minimise(x: jax.Array, labels: jax.Array, importance: jax.Array, l2: jax.Array) -> jax.Array:
    def loss(w: jax.Array) -> jax.Array:
        logits = jnp.matmul(x, w, precision=jax.lax.Precision.HIGHEST)
        losses = optax.losses.sigmoid_binary_cross_entropy(logits, labels)
        return jnp.sum(importance * losses) + l2 * jnp.sum(w * w) / 2

    solver = optax.lbfgs()

    def step(carry: tuple[jax.Array, Any]) -> tuple[jax.Array, Any]:
        w, state = carry
        value, grad = optax.value_and_grad_from_state(loss)(w, state=state)
        updates, state = solver.update(grad, state, w, value=value, grad=grad, value_fn=loss)
        return w + updates, state

    def unfinished(carry: tuple[jax.Array, Any]) -> jax.Array:
        count, grad = (optax.tree.get(carry[1], name) for name in ("count", "grad"))
        return (count == 0) | ((count < _MOST_STEPS) & (jnp.linalg.norm(grad) > _TOLERANCE))

    start = jnp.zeros(x.shape[1], jnp.float32)
    return jax.lax.while_loop(unfinished, step, (start, solver.init(start)))[0]
