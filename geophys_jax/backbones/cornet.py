"""CORnet-S (Kubilius, Schrimpf et al., 2019): four areas, recurrent within one image."""

import jax
from flax import nnx

from geophys_jax.backbones import layers as nn

AREAS = ("V1", "V2", "V4", "IT")


class _V1(nnx.Module):
    def __init__(self, params: nn.Params, dtype: str):
        self.conv1 = nn.Conv(params["conv1"], dtype)
        self.norm1 = nn.Affine(params["norm1"])
        self.conv2 = nn.Conv(params["conv2"], dtype)
        self.norm2 = nn.Affine(params["norm2"])

    def __call__(self, x: jax.Array) -> jax.Array:
        x = nn.max_pool(nnx.relu(self.norm1(self.conv1(x, stride=2))))
        return nnx.relu(self.norm2(self.conv2(x)))


class _RecurrentArea(nnx.Module):
    """The steps share their convolutions, and each has its own norms. The last is the output."""

    def __init__(self, params: nn.Params, dtype: str):
        self.entry = nn.Conv(params["entry"], dtype)
        self.shortcut = nn.Conv(params["shortcut"], dtype)
        self.shortcut_norm = nn.Affine(params["shortcut_norm"])
        self.convs = nnx.List([nn.Conv(params[f"conv{i}"], dtype) for i in (1, 2, 3)])
        steps = (params["steps"][name] for name in sorted(params["steps"]))
        self.norms = nnx.List(
            [nnx.List([nn.Affine(step[f"norm{i}"]) for i in (1, 2, 3)]) for step in steps]
        )

    def __call__(self, x: jax.Array) -> jax.Array:
        x = self.entry(x)
        for step, norms in enumerate(self.norms):
            branch = nnx.relu(norms[0](self.convs[0](x)))
            branch = nnx.relu(norms[1](self.convs[1](branch, stride=1 if step else 2)))
            if step == 0:
                x = self.shortcut_norm(self.shortcut(x, stride=2))
            x = nnx.relu(x + norms[2](self.convs[2](branch)))
        return x


class CornetS(nn.Network):
    def __init__(self, params: nn.Params, compute: nn.Compute):
        later = [_RecurrentArea(params[a], compute.dtype) for a in AREAS[1:] if a in params]
        self.areas = nnx.List([_V1(params["V1"], compute.dtype), *later])

    def __call__(
        self, pixels: jax.Array, layers: tuple[str, ...], context: nn.Context
    ) -> dict[str, nn.Features]:
        return nn.read_stages(nn.imagenet_normalise(pixels), AREAS, self.areas, layers)
