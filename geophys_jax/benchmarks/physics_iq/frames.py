"""Videos as streams of the frames and masks that the metrics compare."""

import itertools
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from geophys_jax.benchmarks.physics_iq import names
from geophys_jax.benchmarks.physics_iq.masks import MotionMasks
from geophys_jax.benchmarks.physics_iq.metrics import Frame
from geophys_jax.errors import VideoError
from geophys_jax.video import folders
from geophys_jax.video.decode import VideoFile

_SHRINK = 4
_MASK_LEVEL = 127


class Source(NamedTuple):
    """Five seconds of a video.

    Attributes:
      video: a file, or a folder of frames.
      fps: its frame rate.
      first: the frame at which the five seconds begin.
      masks: a video of its masks, to be used in place of computed ones.
    """

    video: Path
    fps: int
    first: int = 0
    masks: Path | None = None


def read(
    source: Source, fps: int, size: tuple[int, int] | None = None, lossy_masks: bool = False
) -> Iterator[Frame]:
    """Yields `5 * fps` frames, holding only a few at full size.

    Args:
      source: the video.
      fps: the rate to bring it to.
      size: the width and height to compare at. The default is a quarter of its own.
      lossy_masks: whether computed masks pass through a video file, as the official ones do.
    """

    def pictures() -> Iterator[np.ndarray]:
        count = names.SECONDS * source.fps
        return resample(_decode(source.video, source.first, count), count, names.SECONDS * fps)

    pairs: Iterable[tuple[np.ndarray, np.ndarray]]
    if source.masks is not None:
        pairs = zip(pictures(), _decode(source.masks, 0, names.SECONDS * fps), strict=True)
    elif lossy_masks:
        pairs = zip(pictures(), _through_video(map(MotionMasks(), pictures()), fps), strict=True)
    else:
        mask_of = MotionMasks()
        pairs = ((picture, mask_of(picture)) for picture in pictures())
    for picture, mask in pairs:
        size = size or (picture.shape[1] // _SHRINK, picture.shape[0] // _SHRINK)
        moving = np.atleast_3d(cv2.resize(mask, size))[..., 0] > _MASK_LEVEL
        yield Frame(cv2.resize(picture, size), moving)


def resample(frames: Iterable[np.ndarray], count: int, wanted: int) -> Iterator[np.ndarray]:
    """`count` frames to `wanted`, each a blend of its two neighbours. The ends stay the ends."""
    made, previous = 0, np.empty(0)
    for number, frame in enumerate(frames):
        while made < wanted and (position := made * (count - 1) / (wanted - 1)) <= number:
            yield frame if position == number else _blend(previous, frame, position % 1)
            made += 1
        previous = frame


class Spool:
    """Frames kept on disk, so that take 1 is decoded once for a whole pool."""

    def __init__(self, frames: Iterable[Frame], folder: Path):
        self._path, self._count = folder / "frames", 0
        with self._path.open("wb") as file:
            for frame in frames:
                np.save(file, frame.pixels)
                np.save(file, frame.moving)
                self._count += 1
        self.size: tuple[int, int] = frame.moving.shape[1], frame.moving.shape[0]

    def __iter__(self) -> Iterator[Frame]:
        with self._path.open("rb") as file:
            for _ in range(self._count):
                yield Frame(np.load(file), np.load(file))


def _decode(video: Path, first: int, count: int) -> Iterator[np.ndarray]:
    wanted = range(first, first + count)
    frames: Iterator[np.ndarray]
    if video.is_dir():
        frames = map(folders.read_image, folders.numbered_frames(video)[first : wanted.stop])
    else:
        frames = (frame for _, frame in VideoFile(video).frames(wanted))
    found = 0
    for frame in itertools.islice(frames, count):
        found += 1
        yield frame
    if found < count:
        raise VideoError("too_short", f"{video.name} has {found} of the {count} frames needed")


def _blend(a: np.ndarray, b: np.ndarray, share: float) -> np.ndarray:
    """Truncated, as officially. Done in strips, since a 4K frame of floats takes 200 MB."""
    strips = zip(np.array_split(a, 64), np.array_split(b, 64), strict=True)
    return np.concatenate([((1 - share) * x + share * y).astype(np.uint8) for x, y in strips])


def _through_video(masks: Iterator[np.ndarray], fps: int) -> Iterator[np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        path, first = Path(folder, "masks.mp4"), next(masks)
        codec = cv2.VideoWriter.fourcc(*"mp4v")
        writer = cv2.VideoWriter(str(path), codec, fps, first.shape[::-1], isColor=False)
        for mask in itertools.chain([first], masks):
            writer.write(mask)
        writer.release()
        yield from _decode(path, 0, names.SECONDS * fps)
