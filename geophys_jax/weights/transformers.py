"""The transformers' published layouts, converted to one layout of ours."""

from typing import NamedTuple

import cv2
import numpy as np

from geophys_jax.backbones.layers import Params
from geophys_jax.backbones.transformer import ViTConfig
from geophys_jax.backbones.vjepa import TUBELET
from geophys_jax.weights.tensors import Tensors

_DINOV2_TRAINING_GRID = 37


class _Keys(NamedTuple):
    """What a layout calls the parts of a block."""

    block: str
    qkv: tuple[str, ...]  # Three projections, or one that is already fused.
    biases: tuple[str | None, ...]  # Of query, key and value. None stands for zero.
    out: str
    up: str = "mlp.fc1"
    down: str = "mlp.fc2"
    scales: tuple[str | None, ...] = ("layer_scale1.lambda1", "layer_scale2.lambda1")


def dinov2(tensors: Tensors, config: ViTConfig) -> Params:
    width, side = config.width, _DINOV2_TRAINING_GRID
    tensors.skip(r"embeddings\.mask_token|layernorm\.(weight|bias)")
    table = tensors.take("embeddings.position_embeddings", 1, 1 + side**2, width)[0]
    # OpenCV's cubic is PyTorch's: coefficient -0.75, clamped edges, no antialiasing.
    shrink = cv2.resize(np.eye(side), (side, config.grid), interpolation=cv2.INTER_CUBIC)
    grid = np.einsum(
        "ih,jw,hwd->ijd", shrink, shrink, table[1:].reshape(side, side, width), optimize=True
    )
    stem = {
        "embed": _embedding(tensors, "embeddings.patch_embeddings.projection", config),
        "prefix": tensors.take("embeddings.cls_token", 1, 1, width)[0],
        "positions": np.concatenate([table[:1], grid.reshape(-1, width)], dtype=np.float32),
    }
    qkv = tuple(f"attention.attention.{part}" for part in ("query", "key", "value"))
    keys = _Keys("encoder.layer", qkv, tuple(f"{k}.bias" for k in qkv), "attention.output.dense")
    return {"stem": stem, **_blocks(tensors, config, keys)}


def dinov3(tensors: Tensors, config: ViTConfig) -> Params:
    """From the `facebook/` layout or timm's, whichever the keys show."""
    tensors.skip(r"embeddings\.mask_token|norm\.(weight|bias)")
    if "embeddings.cls_token" in tensors:
        embed, cls, registers = (
            f"embeddings.{part}" for part in ("patch_embeddings", "cls_token", "register_tokens")
        )
        keys = _Keys(
            block="model.layer" if "model.layer.0.norm1.weight" in tensors else "layer",
            qkv=tuple(f"attention.{part}_proj" for part in "qkv"),
            biases=("attention.q_proj.bias", None, "attention.v_proj.bias"),
            out="attention.o_proj",
            up="mlp.up_proj",
            down="mlp.down_proj",
        )
    else:
        embed, cls, registers = "patch_embed.proj", "cls_token", "reg_token"
        biased = "blocks.0.attn.q_bias" in tensors  # timm's plain variants omit all-zero biases.
        biases = ("attn.q_bias", None, "attn.v_bias") if biased else (None,) * 3
        keys = _Keys("blocks", ("attn.qkv",), biases, "attn.proj", scales=("gamma_1", "gamma_2"))
    prefix = [
        tensors.take(key, 1, count, config.width)[0]
        for key, count in ((cls, 1), (registers, config.registers))
    ]
    stem = {"embed": _embedding(tensors, embed, config), "prefix": np.concatenate(prefix)}
    return {"stem": stem, **_blocks(tensors, config, keys)}


def vjepa2(tensors: Tensors, config: ViTConfig) -> Params:
    tensors.skip(r"predictor\..*|encoder\.layernorm\.(weight|bias)")
    embed = _embedding(tensors, "encoder.embeddings.patch_embeddings.proj", config, TUBELET)
    qkv = tuple(f"attention.{part}" for part in ("query", "key", "value"))
    biases = tuple(f"{key}.bias" for key in qkv)
    keys = _Keys("encoder.layer", qkv, biases, "attention.proj", scales=(None, None))
    return {"stem": {"embed": embed}, **_blocks(tensors, config, keys)}


def _embedding(tensors: Tensors, key: str, config: ViTConfig, *frames: int) -> Params:
    """A patch convolution as a matrix over `(frame,) row, column, colour`."""
    kernel = tensors.take(f"{key}.weight", config.width, 3, *frames, config.patch, config.patch)
    return {
        "kernel": np.moveaxis(kernel, 1, -1).reshape(config.width, -1).T,
        "bias": tensors.take(f"{key}.bias", config.width),
    }


def _blocks(tensors: Tensors, config: ViTConfig, keys: _Keys) -> Params:
    return {
        str(number + 1): _block(tensors, f"{keys.block}.{number}.", keys, config.width)
        for number in range(config.depth)
    }


def _block(tensors: Tensors, prefix: str, keys: _Keys, width: int) -> Params:
    def vector(key: str | None, absent: float = 0) -> np.ndarray:
        return tensors.take(prefix + key, width) if key else np.full(width, absent, np.float32)

    def norm(key: str) -> Params:
        return {"scale": vector(f"{key}.weight"), "bias": vector(f"{key}.bias")}

    def linear(key: str, inputs: int, outputs: int) -> Params:
        return {
            "kernel": tensors.take(f"{prefix}{key}.weight", outputs, inputs).T,
            "bias": tensors.take(f"{prefix}{key}.bias", outputs),
        }

    rows = 3 * width // len(keys.qkv)
    qkv = np.concatenate([tensors.take(f"{prefix}{key}.weight", rows, width) for key in keys.qkv])
    return {
        "norm1": norm("norm1"),
        "qkv": {"kernel": qkv.T, "bias": np.concatenate(list(map(vector, keys.biases)))},
        "out": linear(keys.out, width, width),
        "scale1": vector(keys.scales[0], absent=1),
        "norm2": norm("norm2"),
        "up": linear(keys.up, width, 4 * width),
        "down": linear(keys.down, 4 * width, width),
        "scale2": vector(keys.scales[1], absent=1),
    }
