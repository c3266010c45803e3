"""The five signals of the paper, and the per-frame curves behind them."""

import functools
import math
from collections.abc import Callable

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from geophys_jax import threads
from geophys_jax.errors import GeoPhysError
from geophys_jax.geometry import masked
from geophys_jax.geometry.kinematics import HISTORY, Kinematics, Masks, kinematics, masks, residual

# Each takes the curves, their masks, and the value to give where nothing counts.
STEP_SIGNALS: dict[str, Callable[[Kinematics, Masks, float], jax.Array]] = {
    "speed_variation": lambda k, m, empty: masked.std(k.speed, m.speed, empty),
    "curvature": lambda k, m, empty: masked.mean(k.turn, m.turn, empty),
    "angle_consistency": lambda k, m, empty: masked.std(k.turn, m.turn, empty),
    "acceleration": lambda k, m, empty: masked.mean(k.bend**2, m.bend, empty),
}
FIVE = (*STEP_SIGNALS, "prediction_residual")
_CPU_PATHS, _ACCELERATOR_PATHS = 3, 512
_OfPath = Callable[[jax.Array, jax.Array, int], dict[str, jax.Array]]
_PIECE_BYTES = 8_000_000
_LEAST_PIECES = 32


def mean_residual(z: jax.Array, mask: jax.Array, history: int = HISTORY) -> jax.Array:
    return masked.mean(residual(z, history), masked.runs(mask, history + 1))


def signals(
    z: ArrayLike, mask: ArrayLike | None = None, *, history: int = HISTORY
) -> dict[str, jax.Array]:
    """The five signals of each path. Larger is less plausible; a frozen path gives zeros.

    Args:
      z: features, `[..., T, D]`.
      mask: `[..., T]`, true for real frames. What masked frames hold has no effect.
      history: how many frames the prediction residual looks back.

    Returns:
      `speed_variation`, `curvature`, `angle_consistency`, `acceleration` and
      `prediction_residual`, each float32 `[...]`.
    """
    return _in_pieces(_signals, z, mask, history)


def curves(
    z: ArrayLike, mask: ArrayLike | None = None, *, history: int = HISTORY
) -> dict[str, jax.Array]:
    """What happens at each frame. The arguments are those of `signals`.

    Returns:
      Each `[..., T]`, NaN where undefined: the `speed` of the step into the frame, the `turn`
      and `acceleration` at it, and its `residual` against the frames before it.
    """
    return _in_pieces(_curves, z, mask, history)


def _signals(z: jax.Array, mask: jax.Array, history: int) -> dict[str, jax.Array]:
    k = kinematics(z)
    values = {name: signal(k, masks(k.speed, mask), 0.0) for name, signal in STEP_SIGNALS.items()}
    return {**values, "prediction_residual": mean_residual(z, mask, history)}


def _curves(z: jax.Array, mask: jax.Array, history: int) -> dict[str, jax.Array]:
    k = kinematics(z)
    m = masks(k.speed, mask)

    def on_frames(values: jax.Array, valid: jax.Array, first: int) -> jax.Array:
        blank = jnp.full(mask.shape, jnp.nan, jnp.float32)
        return blank.at[..., first : first + values.shape[-1]].set(
            jnp.where(valid, values, jnp.nan)
        )

    return {
        "speed": on_frames(k.speed, m.speed, 1),
        "turn": on_frames(k.turn, m.turn, 1),
        "acceleration": on_frames(k.bend**2, m.bend, 1),
        "residual": on_frames(residual(z, history), masked.runs(mask, history + 1), history),
    }


def _in_pieces(
    function: _OfPath, z: ArrayLike, mask: ArrayLike | None, history: int
) -> dict[str, jax.Array]:
    """Spreads a large NumPy batch over the cores. One whole copy would cost as much again."""
    is_batch = isinstance(z, np.ndarray) and z.ndim > 2 and z.nbytes > _LEAST_PIECES * _PIECE_BYTES
    if not is_batch or not isinstance(mask, np.ndarray | None):
        return _over_paths(function, z, mask, history)
    assert isinstance(z, np.ndarray)
    size = max(_PIECE_BYTES // z[0].nbytes, 1)
    has_rows = mask is not None and mask.shape == z.shape[:-1]

    def of_piece(first: int) -> dict[str, np.ndarray]:
        rows = slice(first, first + size)
        own = mask[rows] if mask is not None and has_rows else mask
        with jax.ensure_compile_time_eval():  # The batch may be a constant of a caller's `jit`.
            return jax.device_get(_over_paths(function, z[rows], own, history))

    # The first runs alone, so that it is compiled once.
    pieces = [of_piece(0), *threads.map_ahead(of_piece, range(size, len(z), size), threads.cores())]
    return jax.tree.map(lambda *parts: jnp.asarray(np.concatenate(parts)), *pieces)


@functools.partial(jax.jit, static_argnums=(0, 3))
def _over_paths(
    function: _OfPath, z: ArrayLike, mask: ArrayLike | None, history: int
) -> dict[str, jax.Array]:
    """Checks the arguments, and applies `function` to each path with its padding zeroed."""
    z = jnp.asarray(z, jnp.float32)
    if z.ndim < 2:
        raise GeoPhysError(f"Features must be [..., T, D], not {list(z.shape)}.")
    if history < 1:
        raise GeoPhysError(f"history must be at least 1, not {history}.")
    mask = jnp.ones(z.shape[-2], bool) if mask is None else jnp.asarray(mask, bool)
    if not mask.ndim or mask.shape != z.shape[-1 - mask.ndim : -1]:
        raise GeoPhysError(f"A mask of {list(mask.shape)} does not fit {list(z.shape)} features.")
    mask = jnp.broadcast_to(mask, z.shape[:-1])
    chex.assert_equal_shape_prefix([z, mask], mask.ndim)
    count = math.prod(z.shape[:-2])
    paths = z.reshape(count, *z.shape[-2:]), mask.reshape(count, z.shape[-2])
    # A few at a time: the temporaries are several times the input, and should stay in cache.
    results = jax.lax.map(
        lambda path: function(jnp.where(path[1][:, None], path[0], 0), path[1], history),
        paths,
        batch_size=_CPU_PATHS if jax.default_backend() == "cpu" else _ACCELERATOR_PATHS,
    )
    return {name: x.reshape(z.shape[:-2] + x.shape[1:]) for name, x in results.items()}
