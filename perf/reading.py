"""Times a video's way to encoder inputs on one core, and its resize beside Pillow's.

python -m perf.reading [CLIP ...]
"""

import os
import sys
import tempfile
from pathlib import Path

import cv2
from PIL import Image

from geophys_jax.video import reading
from geophys_jax.video.pixels import MOTION_VIEW
from geophys_jax.video.resize import resize
from geophys_jax.video.sampling import Sampling
from perf.synthetic import write_clips
from perf.timing import seconds

SIZES = ((512, 512), (1080, 1920), (2160, 3840))
FRAMES = 20


def report(path: Path) -> None:
    frame = cv2.VideoCapture(os.fspath(path)).read()[1]
    image = Image.fromarray(frame)
    size, filter_ = (MOTION_VIEW.size,) * 2, Image.Resampling.BICUBIC
    whole = seconds(lambda: list(reading.read(path, Sampling(), [MOTION_VIEW], cores=1)), 1)
    # After whole videos and with the results kept, so that the heap is like a worker's.
    ours = seconds(lambda: [resize(frame, [MOTION_VIEW]) for _ in range(FRAMES)], 0.5) / FRAMES
    pillow = seconds(lambda: [image.resize(size, filter_) for _ in range(FRAMES)], 0.5) / FRAMES
    print(
        f"{image.width}x{image.height}: {whole * 1e3:.0f} ms a video; resizing takes "
        f"{ours * 1e3:.1f} ms a frame, Pillow {pillow * 1e3:.1f} ms, {pillow / ours:.1f}x"
    )


def main(*clips: str) -> None:
    cv2.setNumThreads(1)  # As in a worker.
    for clip in clips:
        report(Path(clip))
    for size in () if clips else SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            report(*write_clips(Path(scratch), 1, 60, *size))


if __name__ == "__main__":
    main(*sys.argv[1:])
