"""VOneNet (Dapello, Marques et al., 2020): a fixed Gabor front end, then ResNet-50's stages."""

import functools
import itertools

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from geophys_jax.backbones import gabor, resnet
from geophys_jax.backbones import layers as nn

LAYERS = ("vone_block", *resnet.STAGES)
_STRIDE = 4
_GAIN = 25
_NOISE_SCALE = 0.35
_NOISE_LEVEL = 0.07


class FrontEnd(nnx.Module):
    """Simple and complex cells, for a quarter of the arithmetic of two dense banks.

    Each colour plane is convolved with only the kernels that read it, and simple cells need only
    the first bank. Channels come out grouped by colour, which saves a gather and changes no
    distance or angle. `units` gives the unit that each channel holds.
    """

    def __init__(self, dtype: str):
        bank = gabor.sample_bank()
        simple = np.arange(gabor.UNITS) < gabor.SIMPLE
        groups = [(simple, single) for single in itertools.product(range(3), repeat=1)]
        groups += [(~simple, pair) for pair in itertools.product(range(3), repeat=2)]

        planes: list[list[np.ndarray]] = [[], [], []]
        units: list[int] = []
        reads = []
        for kind, colours in groups:
            matches = [bank.colours[q] == colour for q, colour in enumerate(colours)]
            members = np.flatnonzero(kind & np.all(matches, axis=0))
            units += members.tolist()
            spans = []
            for q, colour in enumerate(colours):
                spans.append((colour, len(planes[colour]), len(planes[colour]) + len(members)))
                planes[colour] += list(bank.kernels[q, members])
            reads.append(tuple(spans))
        self.units = tuple(units)
        self.reads = tuple(reads)  # For each group: (colour, first, stop) of its responses.
        self.convs = nnx.List(
            [nn.Conv(_GAIN * np.stack(plane, axis=-1)[:, :, None], dtype) for plane in planes]
        )

    def __call__(self, pixels: jax.Array, slots: jax.Array | None = None) -> jax.Array:
        """`[B, 224, 224, 3]` to `[B, 56, 56, 512]`, with noise if `slots` is given."""
        x = 2 * pixels.astype(jnp.float32) - 255  # Whole numbers, exact in 16 bits.
        planes = [conv(x[..., c, None], _STRIDE) / 255 for c, conv in enumerate(self.convs)]
        cells = []
        for spans in self.reads:
            first, *second = (planes[colour][..., start:stop] for colour, start, stop in spans)
            # The floor keeps the gradient finite where both responses are zero.
            cells.append(jnp.sqrt((first**2 + second[0] ** 2) / 2 + 1e-30) if second else first)
        x = nnx.relu(jnp.concatenate(cells, axis=-1))
        return x if slots is None else _add_noise(x, slots)


def _add_noise(x: jax.Array, slots: jax.Array) -> jax.Array:
    """Frame t gets the same draw in every video, wherever it falls in a chunk."""

    def draw(slot: jax.Array) -> jax.Array:
        key = jax.random.fold_in(jax.random.key(0, impl="threefry2x32"), slot)
        return jax.random.normal(key, x.shape[1:], jnp.float32)

    spread = jnp.sqrt(_NOISE_SCALE * x + _NOISE_LEVEL + 1e-4) / _NOISE_SCALE
    return nnx.relu(x + spread * jax.vmap(draw)(slots))


class VOneNet(nn.Network):
    def __init__(self, params: nn.Params, compute: nn.Compute):
        self.front_end = FrontEnd(compute.dtype)
        stages = resnet.stages(params, compute.dtype)
        if stages:
            # As the GeoPhys authors did: ImageNet stages behind an untrained 1x1 convolution.
            mix = np.random.RandomState(0).standard_normal((gabor.UNITS, 64)) * (2 / 64) ** 0.5
            bottleneck = nn.Conv(mix[None, None, list(self.front_end.units)], compute.dtype)
            stages[0] = nnx.Sequential(bottleneck, stages[0])
        self.stages = nnx.List(stages)

    def __call__(
        self, pixels: jax.Array, layers: tuple[str, ...], context: nn.Context
    ) -> dict[str, nn.Features]:
        front_end = functools.partial(
            self.front_end, slots=context.slots if context.noise else None
        )
        return nn.read_stages(pixels, LAYERS, [front_end, *self.stages], layers)
