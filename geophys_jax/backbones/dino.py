"""DINOv2 (Oquab et al., 2023) and DINOv3 (Siméoni et al., 2025)."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from geophys_jax.backbones import layers as nn
from geophys_jax.backbones.transformer import Blocks, Rotation, ViTConfig, patches


class _Stem(nnx.Module):
    def __init__(self, config: ViTConfig, params: nn.Params):
        self.patch = config.patch
        # In float32 always: bfloat16 cannot tell neighbouring normalised grey levels apart.
        self.embed = nn.Linear(params["embed"], "float32")
        self.prefix = nn.frozen(params["prefix"])  # CLS, then any registers.
        self.positions = nn.frozen(params["positions"]) if "positions" in params else None

    def __call__(self, pixels: jax.Array) -> jax.Array:
        x = self.embed(patches(nn.imagenet_normalise(pixels), self.patch))
        prefix = self.prefix[...]
        x = jnp.concatenate([jnp.broadcast_to(prefix, (len(x), *prefix.shape)), x], axis=1)
        return x if self.positions is None else x + self.positions[...]


class Dino(nn.Network):
    """Version 2 has a table of positions. Version 3 has none, and rotates queries and keys."""

    def __init__(self, config: ViTConfig, params: nn.Params, compute: nn.Compute):
        self.config = config
        self.stem = _Stem(config, params["stem"])
        self.blocks = Blocks(config, params, compute)

    def __call__(
        self, pixels: jax.Array, layers: tuple[str, ...], context: nn.Context
    ) -> dict[str, nn.Features]:
        outputs = self.blocks(self.stem(pixels), layers, self.rotation())
        return {name: features(x, self.config) for name, x in outputs}

    def rotation(self) -> Rotation | None:
        return _rotation(self.config) if self.stem.positions is None else None


def features(x: jax.Array, config: ViTConfig) -> nn.Features:
    """Splits a block's `[B, N, D]` output."""
    tokens = x[:, 1 + config.registers :]
    return nn.Features(tokens, tokens, x[:, 0])


@functools.cache  # So that it can be a static argument of `jit`.
def _rotation(config: ViTConfig) -> Rotation:
    centres = 2 * (np.arange(config.grid) + 0.5) / config.grid - 1
    frequencies = 100.0 ** -np.linspace(0, 1, config.head_size // 4, endpoint=False)
    places = np.stack(np.meshgrid(centres, centres, indexing="ij"), axis=-1)
    angles = (2 * np.pi * places[..., None] * frequencies).reshape(config.grid**2, 1, -1)
    # An angle of zero leaves CLS and the registers as they are.
    angles = np.pad(np.tile(angles, 2), ((1 + config.registers, 0), (0, 0), (0, 0)))
    cos, sin = np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)

    def rotate(x: jax.Array) -> jax.Array:
        low, high = jnp.split(x, 2, axis=-1)
        return x * cos + jnp.concatenate([-high, low], axis=-1) * sin

    return rotate
