"""The convnets' published layouts, converted to ours."""

import numpy as np

from geophys_jax.backbones.layers import Params
from geophys_jax.weights.tensors import Tensors

_BATCH_NORM_EPSILON = 1e-5


def cornet_s(tensors: Tensors) -> Params:
    tensors.skip(r"decoder\.linear\.(weight|bias)|.*\.num_batches_tracked")
    params = {
        "V1": {
            "conv1": _kernel(tensors, "V1.conv1", 3, 64, 7),
            "norm1": _norm(tensors, "V1.norm1", 64),
            "conv2": _kernel(tensors, "V1.conv2", 64, 64, 3),
            "norm2": _norm(tensors, "V1.norm2", 64),
        }
    }
    for area, width, steps in (("V2", 128, 2), ("V4", 256, 4), ("IT", 512, 2)):
        inner = 4 * width
        params[area] = {
            "entry": _kernel(tensors, f"{area}.conv_input", width // 2, width, 1),
            "shortcut": _kernel(tensors, f"{area}.skip", width, width, 1),
            "shortcut_norm": _norm(tensors, f"{area}.norm_skip", width),
            "conv1": _kernel(tensors, f"{area}.conv1", width, inner, 1),
            "conv2": _kernel(tensors, f"{area}.conv2", inner, inner, 3),
            "conv3": _kernel(tensors, f"{area}.conv3", inner, width, 1),
            "steps": {
                str(step): {
                    f"norm{i}": _norm(tensors, f"{area}.norm{i}_{step}", channels)
                    for i, channels in ((1, inner), (2, inner), (3, width))
                }
                for step in range(steps)
            },
        }
    return params


def resnet50(tensors: Tensors) -> Params:
    """From the layout that timm and torchvision share."""
    tensors.skip(r"fc\.(weight|bias)|.*\.num_batches_tracked")

    def conv_norm(conv: str, norm: str, inputs: int, outputs: int, size: int) -> Params:
        kernel = _kernel(tensors, conv, inputs, outputs, size)
        return {"kernel": kernel, "norm": _norm(tensors, norm, outputs)}

    params = {"stem": conv_norm("conv1", "bn1", 3, 64, 7)}
    inputs = 64
    for stage, (inner, blocks) in enumerate(((64, 3), (128, 4), (256, 6), (512, 3)), start=1):
        params[f"layer{stage}"] = {}
        for number in range(blocks):
            at = f"layer{stage}.{number}"
            shapes = ((inputs, inner, 1), (inner, inner, 3), (inner, 4 * inner, 1))
            block = {
                f"conv{i}": conv_norm(f"{at}.conv{i}", f"{at}.bn{i}", *shape)
                for i, shape in enumerate(shapes, start=1)
            }
            if number == 0:
                keys = (f"{at}.downsample.0", f"{at}.downsample.1")
                block["shortcut"] = conv_norm(*keys, inputs, 4 * inner, 1)
            params[f"layer{stage}"][str(number)] = block
            inputs = 4 * inner
    return params


def _kernel(tensors: Tensors, key: str, inputs: int, outputs: int, size: int) -> np.ndarray:
    return tensors.take(f"{key}.weight", outputs, inputs, size, size).transpose(2, 3, 1, 0)


def _norm(tensors: Tensors, key: str, channels: int) -> Params:
    """A BatchNorm with its running statistics folded in."""
    weight, bias, mean, variance = (
        tensors.take(f"{key}.{part}", channels)
        for part in ("weight", "bias", "running_mean", "running_var")
    )
    scale = weight / np.sqrt(variance + _BATCH_NORM_EPSILON)
    return {"scale": scale, "bias": bias - mean * scale}
