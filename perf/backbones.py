"""Times each encoder beside PyTorch, and the Gabor front end beside a dense convolution.

    python -m perf.backbones [NAME...]

Random weights, the paper's readouts, frames already resized and on the device. PyTorch is cut at
the same layer and runs eagerly, in the faster of float32 and 16 bits.
"""

import functools
import sys
import tempfile
from pathlib import Path

import jax
import numpy as np
import tabulate

from geophys_jax.backbones import gabor, layers, registry, vonenet
from geophys_jax.backbones.transformer import ViTConfig
from geophys_jax.decision import recipes
from geophys_jax.pipeline import devices
from geophys_jax.pipeline.trajectories import Pipeline
from geophys_jax.video.sampling import MAX_FRAMES
from perf import synthetic
from perf.pytorch import DEVICE, HALF, normalise, timm, torch, transformers
from perf.timing import encoder_seconds, seconds

FRAMES = 256 if DEVICE == "cuda" else 16


class DenseGabor(torch.nn.Module):
    """Two full banks over all three colours."""

    def __init__(self):
        super().__init__()
        self.register_buffer("kernels", torch.from_numpy(dense_kernels()))

    def forward(self, x):
        q0, q1 = (torch.conv2d(x, bank, stride=4, padding=12) for bank in self.kernels)
        energy = ((q0[:, gabor.SIMPLE :] ** 2 + q1[:, gabor.SIMPLE :] ** 2) / 2).sqrt()
        return 25 * torch.cat([q0[:, : gabor.SIMPLE].relu(), energy], dim=1)


def dense_kernels() -> np.ndarray:
    """`[2, 512, 3, 25, 25]`, zero on the colours that a unit does not read."""
    bank = gabor.sample_bank()
    return bank.kernels[:, :, None] * np.eye(3, dtype=np.float32)[bank.colours][..., None, None]


def reference(backbone: registry.Backbone, layer: str) -> torch.nn.Module | None:
    """None for CORnet-S, whose only implementation is under the GPL."""
    if (vit := backbone.vit) is None:
        resnet = functools.partial(timm.create_model, "resnet50", num_classes=0)
        return {"vonenet": DenseGabor, "resnet50": resnet}.get(backbone.name, lambda: None)()
    sizes = {
        "hidden_size": vit.width,
        "num_hidden_layers": int(layer),
        "num_attention_heads": vit.heads,
    }
    if backbone.name.startswith("dinov2"):
        return transformers.Dinov2Model(transformers.Dinov2Config(**sizes))
    if backbone.name.startswith("dinov3"):
        extras = {"intermediate_size": 4 * vit.width, "num_register_tokens": vit.registers}
        return transformers.DINOv3ViTModel(transformers.DINOv3ViTConfig(**sizes, **extras))
    return transformers.VJEPA2Model(transformers.VJEPA2Config(**sizes)).encoder


@torch.inference_mode()
def time_pytorch(model: torch.nn.Module, frames: np.ndarray, whole_clip: bool) -> float:
    pixels = torch.from_numpy(frames).to(DEVICE)
    batches = [pixels] if whole_clip else pixels.split(64 if DEVICE == "cuda" else 4)

    def run(dtype: torch.dtype) -> None:
        for batch in batches:
            model(normalise(batch).to(dtype)[None if whole_clip else ...])
        if DEVICE == "cuda":
            torch.cuda.synchronize()

    times = []
    for dtype in (torch.float32, HALF):
        model.to(DEVICE, dtype).eval()
        times.append(seconds(functools.partial(run, dtype), 0.5))
    return min(times)


def time_backbone(name: str) -> dict:
    backbone, member = registry.get(name), recipes.paper_member(name)
    with tempfile.TemporaryDirectory() as folder:
        if backbone.parts([member.layer]):
            synthetic.port_random_weights(name, Path(folder))
        readouts = list(member.readouts().values())
        pipeline = Pipeline(readouts, weights_dir=Path(folder), cache_dir=None)
    whole_clip = backbone.frames_per_step > 1
    count = min(FRAMES, MAX_FRAMES) if whole_clip else FRAMES
    frames = np.stack(list(synthetic.moving_frames(0, count, backbone.size, backbone.size)))
    ours = encoder_seconds(pipeline, frames, 0.5)
    model = reference(backbone, member.layer)
    theirs = None if model is None else time_pytorch(model, frames, whole_clip)
    precision = pipeline.backbones[name]["precision"]
    result = row(f"{name} {member.layer}, {precision}", ours, theirs, count)
    if backbone.is_image_transformer:
        rate = count * frame_flops(backbone.vit, int(member.layer)) / ours
        result["% of the matmul rate"] = 100 * rate / matmul_rate(precision)
    return result


def frame_flops(vit: ViTConfig, blocks: int) -> int:
    tokens = vit.grid**2 + 1 + vit.registers
    return blocks * tokens * (24 * vit.width**2 + 4 * tokens * vit.width)


@functools.cache
def matmul_rate(dtype: str) -> float:
    """Operations a second in one large product."""
    size = 8192 if DEVICE == "cuda" else 1536
    x = jax.random.normal(jax.random.key(0), (size, size)).astype(dtype)
    product = jax.jit(lambda a: layers.product("ij,jk->ik", a, a))
    return 2 * size**3 / seconds(lambda: product(x).block_until_ready(), 0.5)


def time_dense_gabor_in_jax() -> dict:
    """Like for like: the same library, type and chunk size, and the whole map written out."""
    backbone = registry.get("vonenet")
    dtype = devices.choose_compute("auto", backbone, ["vone_block"]).dtype
    size = devices.choose_chunk_size(None, backbone)
    frames = jax.device_put(np.stack(list(synthetic.moving_frames(0, size, 224, 224))))

    def dense(banks: jax.Array, pixels: jax.Array) -> jax.Array:
        q0, q1 = (25 * layers.convolve(pixels / 127.5 - 1, bank, 4) for bank in banks)
        energy = jax.numpy.sqrt((q0[..., gabor.SIMPLE :] ** 2 + q1[..., gabor.SIMPLE :] ** 2) / 2)
        return jax.numpy.concatenate([jax.nn.relu(q0[..., : gabor.SIMPLE]), energy], axis=-1)

    def time(function, weights) -> float:
        compiled = jax.jit(function)
        return seconds(lambda: compiled(weights, frames).block_until_ready())

    banks = jax.numpy.asarray(dense_kernels().transpose(0, 3, 4, 2, 1), dtype)
    ours = time(vonenet.FrontEnd.__call__, vonenet.FrontEnd(dtype))
    return row(f"Gabor front end against dense JAX, {dtype}", ours, time(dense, banks), size)


def row(name: str, ours: float, theirs: float | None, frames: int) -> dict:
    return {
        "": name,
        "ours, ms a frame": 1000 * ours / frames,
        "baseline": theirs and 1000 * theirs / frames,
        "our speed-up": theirs and theirs / ours,
    }


if __name__ == "__main__":
    names = sys.argv[1:] or list(registry.BACKBONES)
    rows = list(map(time_backbone, names))
    if "vonenet" in names:
        rows.append(time_dense_gabor_in_jax())
    print(devices.device().device_kind)
    print(tabulate.tabulate(rows, headers="keys", floatfmt=".3g"))
