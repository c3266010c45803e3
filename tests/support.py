"""Small makers and readers that several test files use."""

import csv
import json
import os
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np

from geophys_jax.benchmarks.demo import write_video
from geophys_jax.video import clips, workers
from geophys_jax.video.sampling import Sampling
from perf import synthetic

ROOT = Path(__file__).resolve().parent.parent
SHARED = Path(os.environ.get("GEOPHYS_SHARED", ROOT.parent / "shared"))


def frames(seed=0, count=12, height=64, width=80):
    return np.stack(list(synthetic.moving_frames(seed, count, height, width)))


def clip(path, seed=0, count=12, fps=24):
    write_video(path, frames(seed, count), fps)
    return path


def long_frames(count, flash=None, held=16):
    """Few distinct frames, which are all that gets encoded. Frame `flash` is inverted."""
    video = frames(0, -(-count // held), 32, 32).repeat(held, axis=0)[:count]
    if flash is not None:
        video[flash] = 255 - video[flash]
    return video


def long_clip(path, count, flash=None, fps=24, held=16):
    """`long_frames` in a lossless AVI."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"FFV1"), fps, (32, 32))
    for frame in long_frames(count, flash, held):
        writer.write(frame[..., ::-1])
    writer.release()
    return path


def read_clip(video, views=(), cores=1):
    """The `info` and `pixels` of a video of one window."""
    pixels, (info,) = clips.read(video, Sampling(), views, cores, workers.Crew())
    return SimpleNamespace(info=info, pixels=pixels)


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def read_json(path):
    return json.loads(Path(path).read_bytes())


def pattern(height=224, width=224):
    """The formula image of the reference files."""
    y, x, c = np.indices((height, width, 3))
    return ((3 * y + 5 * x + y * x // 16 + 80 * c) % 256).astype(np.uint8)


def reference_images():
    noise = np.random.RandomState(0).randint(0, 256, (224, 224, 3)).astype(np.uint8)
    return np.stack([noise, pattern()])
