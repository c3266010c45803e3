"""The pre-norm transformer block that DINOv2, DINOv3 and V-JEPA 2 share."""

import dataclasses
import math
from collections.abc import Callable, Iterator

import jax
import jax.numpy as jnp
from flax import nnx

from geophys_jax.backbones.layers import Compute, LayerNorm, Linear, Memory, Params, frozen, product

Rotation = Callable[[jax.Array], jax.Array]  # [B, N, heads, d] to the same.
_QUERY_BLOCK = 512


@dataclasses.dataclass(frozen=True)
class ViTConfig:
    width: int
    depth: int
    heads: int
    patch: int
    size: int = 224
    registers: int = 0
    epsilon: float = 1e-6

    @property
    def grid(self) -> int:
        return self.size // self.patch

    @property
    def head_size(self) -> int:
        return self.width // self.heads


def patches(x: jax.Array, patch: int) -> jax.Array:
    """`[B, S, S, C]` to `[B, P, patch * patch * C]`, in row-major order."""
    grid = x.shape[1] // patch
    x = x.reshape(len(x), grid, patch, grid, -1).transpose(0, 1, 3, 2, 4)
    return x.reshape(len(x), grid * grid, -1)


def attend(
    q: jax.Array, k: jax.Array, v: jax.Array, length: jax.Array | None, cudnn: bool
) -> jax.Array:
    """Attention over `[B, N, heads, d]`, in which only the first `length` keys are seen."""
    return (_fused_attention if cudnn else _plain_attention)(q, k, v, length)


@jax.custom_jvp
def _fused_attention(
    q: jax.Array, k: jax.Array, v: jax.Array, length: jax.Array | None
) -> jax.Array:
    lengths = None if length is None else jnp.full(len(q), length, jnp.int32)
    return jax.nn.dot_product_attention(
        q, k, v, key_value_seq_lengths=lengths, implementation="cudnn"
    )


# cuDNN has no gradient for an odd number of tokens.
_fused_attention.defjvp(lambda inputs, tangents: jax.jvp(_plain_attention, inputs, tangents))


def _plain_attention(
    q: jax.Array, k: jax.Array, v: jax.Array, length: jax.Array | None
) -> jax.Array:
    batch, count, heads, size = q.shape

    def one_head(q: jax.Array, k: jax.Array, v: jax.Array) -> jax.Array:
        scores = product("...qd,...kd->...qk", q, k) * size**-0.5
        if length is not None:
            scores = jnp.where(jnp.arange(count) < length, scores, -jnp.inf)
        weights = jnp.exp(scores - jax.lax.stop_gradient(scores.max(-1, keepdims=True)))
        return product("...qk,...kd->...qd", weights, v) / weights.sum(-1, keepdims=True)

    q, k, v = (x.transpose(0, 2, 1, 3).reshape(-1, count, size) for x in (q, k, v))
    if count <= _QUERY_BLOCK:

        def a_few_heads(*qkv: jax.Array) -> jax.Array:  # Their scores then stay in the cache.
            return jax.lax.map(lambda head: one_head(*head), qkv, batch_size=4)

        mixed = jax.lax.platform_dependent(q, k, v, cpu=a_few_heads, default=one_head)
    else:  # A whole clip's score matrices would take gigabytes.

        def in_blocks(qkv: tuple[jax.Array, ...]) -> jax.Array:
            blocks = qkv[0].reshape(-1, math.gcd(count, _QUERY_BLOCK), size)
            return jax.lax.map(lambda block: one_head(block, *qkv[1:]), blocks)

        mixed = jax.lax.map(in_blocks, (q, k, v))
    return mixed.reshape(batch, heads, count, size).transpose(0, 2, 1, 3).astype(v.dtype)


class Block(nnx.Module):
    def __init__(self, config: ViTConfig, params: Params, compute: Compute):
        self.heads = config.heads
        self.incremental, self.cudnn = compute.incremental, compute.cudnn
        self.norm1 = LayerNorm(params["norm1"], config.epsilon)
        self.qkv = Linear(params["qkv"], compute.dtype)
        self.out = Linear(params["out"], compute.dtype)
        self.norm2 = LayerNorm(params["norm2"], config.epsilon)
        self.up = Linear(params["up"], compute.dtype)
        self.down = Linear(params["down"], compute.dtype)
        # Not folded into the kernels: the smallest layer scales would underflow in float16.
        self.scale1 = frozen(params["scale1"])
        self.scale2 = frozen(params["scale2"])

    def linear_sizes(self) -> list[tuple[int, ...]]:
        """The widths into and out of each linear layer, in the order that they run."""
        return [layer.kernel.shape for layer in (self.qkv, self.out, self.up, self.down)]

    def __call__(
        self, x: jax.Array, rotate: Rotation | None, length: jax.Array | None, memory: Memory | None
    ) -> jax.Array:
        """`[B, N, D]` to the same."""
        # What would be narrowed next is written narrow, as a GPU's memory is its limit. Attention
        # and the GELU are not linear, so they cannot work on changes.
        dtype = jnp.float32 if self.incremental else self.qkv.kernel[...].dtype
        qkv = self.qkv(self.norm1(x), memory, dtype)
        q, k, v = jnp.unstack(qkv.reshape(*x.shape[:2], 3, self.heads, -1), axis=2)
        if rotate is not None:
            q, k = rotate(q).astype(dtype), rotate(k).astype(dtype)
        mixed = attend(q, k, v, length, self.cudnn and dtype != jnp.float32).reshape(x.shape)
        x = x + self.scale1[...] * self.out(mixed, memory)
        hidden = self.up(self.norm2(x), memory, dtype).astype(jnp.float32)
        # The exact GELU. JAX's own exact form uses erfc, which costs several times more.
        hidden = 0.5 * hidden * (1 + jax.lax.erf(hidden * 0.5**0.5))
        return x + self.scale2[...] * self.down(hidden, memory)


class Blocks(nnx.Module):
    """The blocks that `params` holds, named "1", "2", ... after their place."""

    def __init__(self, config: ViTConfig, params: Params, compute: Compute):
        names = sorted(filter(str.isdigit, params), key=int)
        self.blocks = nnx.List([Block(config, params[name], compute) for name in names])

    def __call__(
        self,
        x: jax.Array,
        layers: tuple[str, ...],
        rotate: Rotation | None = None,
        length: jax.Array | None = None,
    ) -> Iterator[tuple[str, jax.Array]]:
        """Yields each of `layers` with its output, taken before any final norm."""
        for number in range(1, max(map(int, layers)) + 1):
            x = self.blocks[number - 1](x, rotate, length, None)
            if str(number) in layers:
                yield str(number), x
