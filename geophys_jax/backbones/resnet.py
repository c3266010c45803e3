"""ResNet-50 (He et al., 2016), with the stride on the 3x3 convolution."""

import jax
from flax import nnx

from geophys_jax.backbones import layers as nn

STAGES = ("layer1", "layer2", "layer3", "layer4")


class _ConvNorm(nnx.Module):
    def __init__(self, params: nn.Params, dtype: str):
        self.conv = nn.Conv(params["kernel"], dtype)
        self.norm = nn.Affine(params["norm"])

    def __call__(self, x: jax.Array, stride: int = 1) -> jax.Array:
        return self.norm(self.conv(x, stride))


class _Bottleneck(nnx.Module):
    def __init__(self, params: nn.Params, dtype: str, stride: int):
        self.stride = stride
        self.convs = nnx.List([_ConvNorm(params[f"conv{i}"], dtype) for i in (1, 2, 3)])
        self.shortcut = _ConvNorm(params["shortcut"], dtype) if "shortcut" in params else None

    def __call__(self, x: jax.Array) -> jax.Array:
        branch = nnx.relu(self.convs[1](nnx.relu(self.convs[0](x)), self.stride))
        if self.shortcut is not None:
            x = self.shortcut(x, self.stride)
        return nnx.relu(x + self.convs[2](branch))


def stages(params: nn.Params, dtype: str) -> list[nnx.Sequential]:
    """The residual stages that `params` holds."""

    def stage(name: str) -> nnx.Sequential:
        blocks = [params[name][key] for key in sorted(params[name])]
        strides = [1 if name == STAGES[0] else 2] + [1] * (len(blocks) - 1)
        return nnx.Sequential(*map(_Bottleneck, blocks, [dtype] * len(blocks), strides))

    return [stage(name) for name in STAGES if name in params]


class ResNet50(nn.Network):
    def __init__(self, params: nn.Params, compute: nn.Compute):
        self.stem = _ConvNorm(params["stem"], compute.dtype)
        self.stages = nnx.List(stages(params, compute.dtype))

    def __call__(
        self, pixels: jax.Array, layers: tuple[str, ...], context: nn.Context
    ) -> dict[str, nn.Features]:
        x = nn.max_pool(nnx.relu(self.stem(nn.imagenet_normalise(pixels), stride=2)))
        return nn.read_stages(x, STAGES, self.stages, layers)
