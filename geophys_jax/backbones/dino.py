"""DINOv2 (Oquab et al., 2023) and DINOv3 (Siméoni et al., 2025)."""

import jax
import jax.numpy as jnp
import numpy as np

from geophys_jax.backbones import layers as nn
from geophys_jax.backbones.transformer import Blocks, Rotation, ViTConfig, patches


class Dino(nn.Network):
    """Version 2 has a table of positions. Version 3 has none, and rotates queries and keys."""

    def __init__(self, config: ViTConfig, params: nn.Params, compute: nn.Compute):
        stem = params["stem"]
        self.config = config
        # In float32 always: bfloat16 cannot tell neighbouring normalised grey levels apart.
        self.embed = nn.Linear(stem["embed"], "float32")
        self.prefix = nn.frozen(stem["prefix"])  # CLS, then any registers.
        self.positions = nn.frozen(stem["positions"]) if "positions" in stem else None
        self.blocks = Blocks(config, params, compute)

    def __call__(
        self, pixels: jax.Array, layers: tuple[str, ...], context: nn.Context
    ) -> dict[str, nn.Features]:
        x = self.embed(patches(nn.imagenet_normalise(pixels), self.config.patch))
        prefix = self.prefix[...]
        x = jnp.concatenate([jnp.broadcast_to(prefix, (len(x), *prefix.shape)), x], axis=1)
        rotate = None
        if self.positions is None:
            rotate = _rotation(self.config)
        else:
            x = x + self.positions[...]
        first = len(prefix)
        return {
            name: nn.Features(out[:, first:], out[:, first:], out[:, 0])
            for name, out in self.blocks(x, layers, rotate, memory=context.memory)
        }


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
