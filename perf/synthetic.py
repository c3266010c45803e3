"""Random weights at real shapes and generated clips, so that nothing needs a download."""

import tempfile
import zlib
from pathlib import Path

import cv2
import numpy as np
import safetensors.numpy

from geophys_jax.benchmarks.demo import write_video
from geophys_jax.weights import store
from geophys_jax.weights.tensors import Tensors


def random_tensor(key: str, shape: tuple[int, ...]) -> np.ndarray:
    """Scaled by its role, so that activations stay near 1 through a deep network."""
    noise = np.random.default_rng(zlib.crc32(key.encode())).standard_normal(shape, np.float32)
    if key.endswith("running_var"):
        return np.exp(0.3 * noise)
    if not key.endswith("weight"):
        return 0.1 * noise
    return noise / np.float32(np.prod(shape[1:]) ** 0.5) if len(shape) > 1 else 1 + 0.1 * noise


class Inventor(Tensors):
    """Makes up whatever a converter asks for."""

    def __init__(self) -> None:
        self.made: dict[str, np.ndarray] = {}
        super().__init__({}, self.made.__getitem__)

    def take(self, key: str, *shape: int) -> np.ndarray:
        return self.made.setdefault(key, random_tensor(key, shape))


def random_checkpoint(name: str) -> dict[str, np.ndarray]:
    inventor = Inventor()
    store.convert(name, inventor)
    return inventor.made


def port_random_weights(name: str, weights_dir: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "random.safetensors")
        safetensors.numpy.save_file(random_checkpoint(name), path)
        store.port(name, weights_dir, str(path))


def moving_frames(seed: int, count: int = 60, height: int = 512, width: int = 512):
    """Yields frames of a ball over a drifting texture. No two are alike."""
    random = np.random.default_rng(seed)
    coarse = random.integers(0, 256, (24, 24, 3), np.uint8)
    texture = cv2.resize(coarse, (width + count, height), interpolation=cv2.INTER_CUBIC)
    phase, colour = random.uniform(0, 6), random.integers(0, 256, 3).tolist()
    for t in range(count):
        frame = texture[:, t : t + width].copy()
        x, y = 0.5 + 0.35 * np.sin(0.11 * t + phase), 0.5 + 0.35 * np.cos(0.17 * t + phase)
        cv2.circle(frame, (int(x * width), int(y * height)), height // 9, colour, -1, cv2.LINE_AA)
        yield frame


def settling_frames(seed: int, count: int = 60, height: int = 512, width: int = 512):
    """As `moving_frames`, but in the second half only a speck changes."""
    for frame in moving_frames(seed, count // 2, height, width):
        yield frame
    for t in range(count - count // 2):
        frame = frame.copy()
        frame[:4, 8 * t : 8 * t + 4] ^= 16
        yield frame


def write_clips(folder: Path, clips: int, count=60, height=512, width=512, frames=moving_frames):
    paths = [folder / f"clip{seed}.mp4" for seed in range(clips)]
    for seed, path in enumerate(paths):
        write_video(path, frames(seed, count, height, width), fps=30)
    return paths
