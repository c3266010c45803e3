"""Any kind of video to a clip: its sampled frames, resized for each encoder that reads it."""

import dataclasses
import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from geophys_jax import files, threads
from geophys_jax.errors import VideoError
from geophys_jax.video import arrays, folders, motion
from geophys_jax.video.decode import VideoFile
from geophys_jax.video.pixels import Pixels, from_frames, gather, with_motion_view
from geophys_jax.video.resize import View, resize
from geophys_jax.video.sampling import MIN_FRAMES, Sampling, frame_period, pick_frames

Video = Path | arrays.Frames


@dataclasses.dataclass(frozen=True)
class ClipInfo:
    """What is known of a clip without an encoder.

    Attributes:
      frames: the numbers, from 0, of the frames that were kept.
      total_frames: how many frames the video has.
      fps: the video's usual frame rate, or None if it has none.
      stride: the time between kept frames, in frames at that rate.
      motion: the share of the picture that moves, 0 to 1.
    """

    frames: list[int]
    total_frames: int
    fps: float | None
    stride: int
    motion: float

    @property
    def step_seconds(self) -> float | None:
        return self.stride / self.fps if self.fps else None


@dataclasses.dataclass(frozen=True)
class Clip:
    info: ClipInfo
    pixels: Pixels


def check_readable(path: Path) -> None:
    if not path.exists():
        raise VideoError("missing", "no such file or folder")
    if not (path.is_file() or path.is_dir()):
        raise VideoError("not_a_video", "this is a pipe or device, not a file")


def content_hash(path: Path) -> str:
    """Identifies a file or frame folder by its bytes alone."""
    if path.is_dir():
        digests = "".join(map(files.sha256, folders.numbered_frames(path)))
        return hashlib.sha256(digests.encode()).hexdigest()
    return files.sha256(path)


def read_clip(video: Video, sampling: Sampling, views: Sequence[View], workers: int = 1) -> Clip:
    """Decodes once for all views, with about `workers` full-size frames in memory at a time."""
    views = with_motion_view(views)
    helpers = workers if workers > 1 else 0
    timed = sampling.fps is not None
    if not isinstance(video, Path):
        times = _untimed(len(video), sampling)
        kept, step = _pick(times, sampling)
        pixels = from_frames(video, kept, views, helpers)
    elif video.is_dir():
        images = folders.numbered_frames(video)
        times = _untimed(len(images), sampling)
        kept, step = _pick(times, sampling)
        loaded = threads.map_ahead(
            lambda n: resize(folders.read_image(images[n]), views, bgr=True), kept, helpers
        )
        pixels = gather(list(loaded), views)
    else:
        file = VideoFile(video, workers)
        resized = _decode(file, sampling, views, helpers)
        times, timed = file.times, True
        kept, step = _pick(times, sampling)
        pixels = gather([resized[n] for n in kept], views)
    period = frame_period(times)
    fps = round(1 / period, 3) if timed else None
    moving = motion.amount_of_motion(pixels.thumbnails)
    return Clip(ClipInfo(kept, len(times), fps, round(step / period), moving), pixels)


def _untimed(count: int, sampling: Sampling) -> np.ndarray:
    if sampling.fps is None and (sampling.start or sampling.end is not None):
        raise VideoError("no_frame_rate", "a time range needs fps for frames that carry no rate")
    return np.arange(count) / (sampling.fps or 1)


def _pick(times: np.ndarray, sampling: Sampling) -> tuple[list[int], float]:
    kept, step = pick_frames(times, sampling)
    if len(set(kept)) < MIN_FRAMES:
        raise VideoError(
            "too_short", f"{len(set(kept))} usable frame(s); at least {MIN_FRAMES} are needed"
        )
    return kept.tolist(), step


def _decode(
    file: VideoFile, sampling: Sampling, views: Sequence[View], helpers: int
) -> dict[int, list[np.ndarray]]:
    """Plans from the header, and reads again only if the real timestamps want other frames."""

    def shrink(numbered: tuple[int, np.ndarray]) -> tuple[int, list[np.ndarray]]:
        return numbered[0], resize(numbered[1], views, bgr=True)

    planned = set(pick_frames(file.times, sampling)[0].tolist())
    resized = dict(threads.map_ahead(shrink, file.frames(planned), helpers))
    if lacking := set(_pick(file.times, sampling)[0]) - resized.keys():
        resized.update(threads.map_ahead(shrink, file.frames(lacking), helpers))
    return resized
