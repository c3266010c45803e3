"""The V-JEPA 2 encoder (Assran et al., 2025), which reads a whole clip at once."""

import jax
import jax.numpy as jnp
import numpy as np

from geophys_jax.backbones import layers as nn
from geophys_jax.backbones.transformer import Blocks, Rotation, ViTConfig, patches

TUBELET = 2  # Frames per time step.


class VJepa(nn.Network):
    """Takes the B frames of one clip, and gives features for B / 2 time steps."""

    def __init__(self, config: ViTConfig, params: nn.Params, compute: nn.Compute):
        self.config = config
        self.embed = nn.Linear(params["stem"]["embed"], "float32")
        self.blocks = Blocks(config, params, compute)

    def __call__(
        self, pixels: jax.Array, layers: tuple[str, ...], context: nn.Context
    ) -> dict[str, nn.Features]:
        steps, area = len(pixels) // TUBELET, self.config.grid**2
        x = patches(nn.imagenet_normalise(pixels), self.config.patch)
        x = x.reshape(steps, TUBELET, area, -1).transpose(0, 2, 1, 3).reshape(1, steps * area, -1)
        length = jnp.sum(context.slots >= 0) // TUBELET * area
        features = {}
        for name, out in self.blocks(self.embed(x), layers, _rotation(self.config, steps), length):
            tokens = out.reshape(steps, area, -1)
            features[name] = nn.Features(tokens, tokens)
        return features


def _rotation(config: ViTConfig, steps: int) -> Rotation:
    """Neighbouring channels are paired but get different angles. The weights were trained so."""
    group = config.head_size // 3 // 2 * 2
    frequencies = np.tile(10000.0 ** -np.linspace(0, 1, group // 2, endpoint=False), 2)
    places = jnp.indices((steps, config.grid, config.grid)).reshape(3, -1).T
    angles = (places[..., None] * frequencies.astype(np.float32)).reshape(-1, 1, 3 * group)
    angles = jnp.pad(angles, ((0, 0), (0, 0), (0, config.head_size - 3 * group)))
    cos, sin = jnp.cos(angles), jnp.sin(angles)

    def rotate(x: jax.Array) -> jax.Array:
        even, odd = jnp.unstack(x.reshape(*x.shape[:-1], -1, 2), axis=-1)
        return x * cos + jnp.stack([-odd, even], axis=-1).reshape(x.shape) * sin

    return rotate
