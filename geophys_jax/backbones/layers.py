"""Frozen layers, built from converted weights.

Only convolutions, products and attention work in 16 bits. Norms and the residual stream
stay in float32, because the signals are differences of nearly equal features.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax.typing import DTypeLike

Params = dict[str, Any]  # Nested dictionaries of float32 NumPy arrays.
Remembered = list[tuple[jax.Array, jax.Array]]  # See `Memory`.
HIGHEST = jax.lax.Precision.HIGHEST
GRID = 16

_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_IMAGENET_STD = np.array([0.229, 0.224, 0.225], np.float32)


class Compute(NamedTuple):
    """How products are made.

    Attributes:
      dtype: the type of their inputs.
      cudnn: whether cuDNN runs attention.
      incremental: whether frames go through in order, with a `Memory` of the one before.
    """

    dtype: str = "float32"
    cudnn: bool = False
    incremental: bool = False


class Memory:
    """Each linear layer's input and output for the previous frame, in the order that they run.

    A layer then multiplies only the change in its input. Rounding that to bfloat16 costs a
    fraction of the step between two frames. Rounding the input itself costs a fraction of the
    whole feature, which on a calm clip is more than the step.
    """

    def __init__(self, previous: Remembered, count: jax.Array):
        """`count` is how many of the next frames are real. The rest are padding."""
        self._previous, self._count = iter(previous), count
        self.current: Remembered = []

    def apply(self, linear: Callable[[jax.Array], jax.Array], x: jax.Array) -> jax.Array:
        """`linear(x)` for the next B frames of a clip, `[B, ...]`."""
        last_x, last_y = next(self._previous)
        changes = linear(x - jnp.concatenate([last_x[None], x[:-1]]))
        y = jnp.stack(list(itertools.accumulate(jnp.unstack(changes), initial=last_y))[1:])
        self.current.append((x[self._count - 1], y[self._count - 1]))
        return y


class Context(NamedTuple):
    """What a network may need to know of its B frames, besides their pixels."""

    slots: jax.Array  # [B]: each frame's place in its own clip, or -1 for padding.
    noise: bool = False  # VOneNet's neuronal noise.


class Features(NamedTuple):
    """One layer's output for B frames."""

    tokens: jax.Array  # [B, P, D]: patches, or a convnet's map pooled to a 16x16 grid.
    full: jax.Array  # [B, ...]: every activation; for a convnet, the map before pooling.
    cls: jax.Array | None = None  # [B, D]


def frozen(array: np.ndarray, dtype: str = "float32") -> nnx.Param:
    return nnx.Param(jax.device_put(np.asarray(array, jnp.dtype(dtype))))


def precision_for(dtype: jnp.dtype) -> jax.lax.Precision | None:
    """GPUs and TPUs round float32 products unless told not to."""
    return HIGHEST if dtype == jnp.float32 else None


def product(spec: str, a: jax.Array, b: jax.Array, result: DTypeLike = jnp.float32) -> jax.Array:
    """An einsum with inputs of `b`'s type. Sums are kept in float32 whatever the `result`."""
    precision = precision_for(b.dtype)
    return jnp.einsum(
        spec, a.astype(b.dtype), b, precision=precision, preferred_element_type=result
    )


def convolve(x: jax.Array, kernel: jax.Array, stride: int) -> jax.Array:
    """`[B, H, H, C]` by `[k, k, C, D]`, padded evenly as in PyTorch, which `SAME` is not."""
    size = len(kernel)

    def direct() -> jax.Array:
        return jax.lax.conv_general_dilated(
            x.astype(kernel.dtype),
            kernel,
            (stride, stride),
            [(size // 2,) * 2] * 2,
            dimension_numbers=("NHWC", "HWIO", "NHWC"),
            precision=precision_for(kernel.dtype),
        ).astype(jnp.float32)

    def by_patches() -> jax.Array:
        places = np.arange(0, x.shape[1], stride)[:, None] + np.arange(size)
        padded = jnp.pad(x, ((0, 0), *[(size // 2,) * 2] * 2, (0, 0)))
        patches = padded[:, places[:, None, :, None], places[None, :, None, :]]
        return product("bhwijc,ijcd->bhwd", patches, kernel)

    # A CPU's convolution is slow for a wide kernel on a small map.
    is_small = size > 1 and x.shape[1] // stride <= 14 and kernel.shape[-1] >= 1024
    return jax.lax.platform_dependent(cpu=by_patches, default=direct) if is_small else direct()


def imagenet_normalise(pixels: jax.Array) -> jax.Array:
    return (pixels.astype(jnp.float32) / 255 - _IMAGENET_MEAN) / _IMAGENET_STD


def max_pool(x: jax.Array) -> jax.Array:
    return nnx.max_pool(x, (3, 3), (2, 2), ((1, 1), (1, 1)))


def map_features(x: jax.Array) -> Features:
    """A square `[B, H, H, C]` map, with its overlapping 16x16 cell averages as tokens."""
    side = x.shape[1]
    cell, row = np.arange(GRID)[:, None], np.arange(side)
    inside = (row >= cell * side // GRID) & (row < -(-(cell + 1) * side // GRID))
    average = jnp.asarray(inside / inside.sum(1, keepdims=True), jnp.float32)
    tokens = product("bhwc,ih->biwc", x, average)
    tokens = product("biwc,jw->bijc", tokens, average)
    return Features(tokens.reshape(len(x), GRID * GRID, -1), x)


def read_stages(
    x: jax.Array,
    names: Sequence[str],
    stages: Sequence[Callable[[jax.Array], jax.Array]] | nnx.List,
    layers: tuple[str, ...],
) -> dict[str, Features]:
    """Runs a convnet's stages up to the last of `layers`."""
    features = {}
    for place in range(max(map(names.index, layers)) + 1):
        x = stages[place](x)
        if names[place] in layers:
            features[names[place]] = map_features(x)
    return features


class Linear(nnx.Module):
    def __init__(self, params: Params, dtype: str):
        self.kernel = frozen(params["kernel"], dtype)
        self.bias = frozen(params["bias"])

    def __call__(
        self, x: jax.Array, memory: Memory | None = None, result: DTypeLike = jnp.float32
    ) -> jax.Array:
        def linear(x: jax.Array) -> jax.Array:
            return product("...i,io->...o", x, self.kernel[...], result)

        return (memory.apply(linear, x) if memory else linear(x)) + self.bias[...].astype(result)


class Conv(nnx.Module):
    def __init__(self, kernel: np.ndarray, dtype: str):
        self.kernel = frozen(kernel, dtype)

    def __call__(self, x: jax.Array, stride: int = 1) -> jax.Array:
        return convolve(x, self.kernel[...], stride)


class Affine(nnx.Module):
    """A scale and shift per channel: all that a frozen BatchNorm is."""

    def __init__(self, params: Params):
        self.scale = frozen(params["scale"])
        self.bias = frozen(params["bias"])

    def __call__(self, x: jax.Array) -> jax.Array:
        return x * self.scale[...] + self.bias[...]


class LayerNorm(Affine):
    def __init__(self, params: Params, epsilon: float):
        super().__init__(params)
        self.epsilon = epsilon

    def __call__(self, x: jax.Array) -> jax.Array:
        centred = x - x.mean(-1, keepdims=True)
        variance = jnp.square(centred).mean(-1, keepdims=True)
        return super().__call__(centred * jax.lax.rsqrt(variance + self.epsilon))


class Network(nnx.Module):
    """An encoder. It runs as far as the deepest layer asked for, and no further."""

    def __call__(
        self, pixels: jax.Array, layers: tuple[str, ...], context: Context
    ) -> dict[str, Features]:
        """Reads `layers` for RGB `pixels`, `[B, S, S, 3]` in 0..255, of any type."""
        raise NotImplementedError
