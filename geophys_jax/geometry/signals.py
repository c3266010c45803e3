"""The five signals of the paper, and the per-frame curves behind them."""

import functools
import math
from collections.abc import Callable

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
_Array = np.ndarray | jax.Array
_OfPath = Callable[[jax.Array, jax.Array, int], dict[str, jax.Array]]
_PIECE_BYTES, _LEAST_PIECES = 8_000_000, 4
_CACHED_BYTES, _ACCELERATOR_PATHS = 120_000, 512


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
    return _in_pieces(path_signals, z, mask, history)


def curves(
    z: ArrayLike, mask: ArrayLike | None = None, *, history: int = HISTORY
) -> dict[str, jax.Array]:
    """What happens at each frame. The arguments are those of `signals`.

    Returns:
      Each `[..., T]`, NaN where undefined: the `speed` of the step into the frame, the `turn`
      and `acceleration` at it, and its `residual` against the frames before it.
    """
    return _in_pieces(path_curves, z, mask, history)


def path_signals(z: jax.Array, mask: jax.Array, history: int = HISTORY) -> dict[str, jax.Array]:
    """`signals` of one path, `[T, D]`, whose padding is finite."""
    k = kinematics(z)
    values = {name: signal(k, masks(k.speed, mask), 0.0) for name, signal in STEP_SIGNALS.items()}
    return {**values, "prediction_residual": mean_residual(z, mask, history)}


def path_curves(z: jax.Array, mask: jax.Array, history: int = HISTORY) -> dict[str, jax.Array]:
    """Likewise, its `curves`."""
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
    """Spreads a large batch in the host's memory over the cores, and never copies it whole."""
    z, mask = _checked(z, mask, history)
    is_large = z.ndim > 2 and 4 * z.size > _LEAST_PIECES * _PIECE_BYTES
    if not (is_large and _is_on_host(z) and _is_on_host(mask)):
        return _over_paths(function, z, mask, history)
    paths, real = np.asarray(z), np.broadcast_to(mask, z.shape[:-1])
    size = max(_PIECE_BYTES // (4 * paths[0].size), 1)

    def of_piece(first: int) -> dict[str, np.ndarray]:
        rows = slice(first, first + size)
        with jax.ensure_compile_time_eval():  # The batch may be a constant of a caller's `jit`.
            return jax.device_get(_over_paths(function, _aligned(paths[rows]), real[rows], history))

    # The first runs alone, so that it is compiled once.
    rest = threads.map_ahead(of_piece, range(size, len(paths), size), threads.cores())
    return jax.tree.map(lambda *parts: jnp.asarray(np.concatenate(parts)), of_piece(0), *rest)


def _checked(z: ArrayLike, mask: ArrayLike | None, history: int) -> tuple[_Array, _Array]:
    z = z if isinstance(z, _Array) else jnp.asarray(z)
    if z.ndim < 2:
        raise GeoPhysError(f"Features must be [..., T, D], not {list(z.shape)}.")
    if history < 1:
        raise GeoPhysError(f"history must be at least 1, not {history}.")
    mask = np.ones(z.shape[-2], bool) if mask is None else mask
    mask = mask if isinstance(mask, _Array) else jnp.asarray(mask)
    if not mask.ndim or mask.shape != z.shape[-1 - mask.ndim : -1]:
        raise GeoPhysError(f"A mask of {list(mask.shape)} does not fit {list(z.shape)} features.")
    return z, mask


def _is_on_host(x: _Array) -> bool:
    if isinstance(x, np.ndarray):
        return True
    is_concrete = not isinstance(x, jax.core.Tracer)
    return is_concrete and jax.default_backend() == "cpu" and len(x.devices()) == 1


def _aligned(x: np.ndarray) -> np.ndarray:
    """`x` as float32 on a 64-byte boundary, which JAX takes without a slow copy of its own."""
    if x.dtype == np.float32 and x.flags.c_contiguous and x.ctypes.data % 64 == 0:
        return x
    room = np.empty(x.size + 16, np.float32)
    copy = room[-room.ctypes.data % 64 // 4 :][: x.size].reshape(x.shape)
    copy[...] = x
    return copy


@functools.partial(jax.jit, static_argnums=(0, 3))
def _over_paths(
    function: _OfPath, z: jax.Array, mask: jax.Array, history: int
) -> dict[str, jax.Array]:
    """Applies `function` to each path with its padding zeroed."""
    z = jnp.asarray(z, jnp.float32)
    mask = jnp.broadcast_to(jnp.asarray(mask, bool), z.shape[:-1])
    count, (length, width) = math.prod(z.shape[:-2]), z.shape[-2:]
    is_padded = jax.lax.optimization_barrier(~mask.all())

    def of_path(pair: tuple[jax.Array, jax.Array]) -> dict[str, jax.Array]:
        path, real = pair
        # The branch also keeps XLA from fusing the slice of `z` into loops that it then cannot
        # vectorise. The barrier keeps the branch when the mask is a constant.
        path = jax.lax.cond(is_padded, lambda: jnp.where(real[:, None], path, 0), lambda: path)
        return function(path, real, history)

    # A few at a time: the temporaries are several times the input, and should stay in cache.
    fit = _CACHED_BYTES // max(4 * length * width, 1)
    in_cache = fit if fit > 1 else None  # Batches of one are four times as slow as none.
    results = jax.lax.map(
        of_path,
        (z.reshape(count, length, width), mask.reshape(count, length)),
        batch_size=in_cache if jax.default_backend() == "cpu" else _ACCELERATOR_PATHS,
    )
    return {name: x.reshape(z.shape[:-2] + x.shape[1:]) for name, x in results.items()}
