"""The two PyTorch baselines, from video files to angle consistency at DINOv2-large block 12."""

import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from geophys_jax import threads
from perf.pytorch import DEVICE, HALF, normalise, torch, transformers

LAYER = 12
Score = Callable[[list[Path]], list[float]]


def read(path: Path) -> torch.Tensor:
    capture, frames = cv2.VideoCapture(str(path)), []
    while (frame := capture.read()[1]) is not None:
        frames.append(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB))
    kept = frames[:: max(1, len(frames) // 60)][:60]
    small = [Image.fromarray(f).resize((224, 224), Image.Resampling.BICUBIC) for f in kept]
    return torch.from_numpy(np.stack(small))


def angle_consistency(z: torch.Tensor) -> torch.Tensor:
    steps = z.diff(dim=0)
    return torch.cosine_similarity(steps[:-1], steps[1:]).clamp(-1, 1).arccos().std(correction=0)


def authors_recipe(model_dir: Path) -> Score:
    """A: all 24 blocks, one video at a time; float32 on a CPU, float16 autocast on a GPU."""
    model = transformers.Dinov2Model.from_pretrained(model_dir).to(DEVICE).eval()

    @torch.inference_mode()
    def score(path: Path) -> float:
        pooled = []
        # On a CPU, small batches are the kinder choice.
        for batch in read(path).to(DEVICE).split(60 if DEVICE == "cuda" else 8):
            with torch.autocast(DEVICE, torch.float16, enabled=DEVICE == "cuda"):
                states = model(normalise(batch), output_hidden_states=True).hidden_states
            pooled.append(states[LAYER][:, 1:].float().mean(1))
        return angle_consistency(torch.cat(pooled)).item()

    return lambda paths: list(map(score, paths))


def tuned_pytorch(model_dir: Path, sample: Path, *, try_compiling: bool) -> tuple[Score, str]:
    """B: 12 blocks, all in 16 bits, fused attention, decoding on every core.

    Returns:
      The scorer, and the batch size and compilation that were fastest on `sample`.
    """
    model = transformers.Dinov2Model.from_pretrained(model_dir, attn_implementation="sdpa")
    model.encoder.layer = model.encoder.layer[:LAYER]
    model.layernorm = torch.nn.Identity()
    # Resize the position table once, not on every call.
    table = model.embeddings.interpolate_pos_encoding(torch.zeros(1, 257, 1024), 224, 224)
    model.embeddings.position_embeddings = torch.nn.Parameter(table.detach().contiguous())
    model = model.to(DEVICE, HALF).eval()

    def eager(pixels: torch.Tensor) -> torch.Tensor:
        return model(normalise(pixels).to(HALF)).last_hidden_state[:, 1:].float().mean(1)

    @torch.inference_mode()
    def encode(frames: torch.Tensor, network: Callable, batch: int) -> torch.Tensor:
        frames = frames.to(DEVICE, non_blocking=True)
        return angle_consistency(torch.cat([network(part) for part in frames.split(batch)]))

    frames = read(sample)[: 60 if DEVICE == "cuda" else 12]

    def seconds(network: Callable, batch: int) -> float:
        encode(frames, network, batch).item()
        start = time.perf_counter()
        for _ in range(10 if DEVICE == "cuda" else 1):
            encode(frames, network, batch).item()
        return time.perf_counter() - start

    batch = min(
        (20, 30, 60) if DEVICE == "cuda" else (1, 2, 4, 12), key=lambda b: seconds(eager, b)
    )
    networks = [eager, torch.compile(eager, dynamic=False)] if try_compiling else [eager]
    network = min(networks, key=lambda candidate: seconds(candidate, batch))

    def load(path: Path) -> torch.Tensor:
        return read(path).pin_memory() if DEVICE == "cuda" else read(path)

    def score(paths: list[Path]) -> list[float]:
        clips = threads.map_ahead(load, paths, threads.cores())
        return torch.stack([encode(clip, network, batch) for clip in clips]).tolist()

    return score, f"batch {batch}, {'eager' if network is eager else 'compiled'}"
