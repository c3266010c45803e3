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
      motion: how far the fastest thing in view travels, in picture widths.
      manner: `blank`, `garbled`, `erratic`, `settles` or empty; see `motion.manner`.
    """

    frames: list[int]
    total_frames: int
    fps: float | None
    stride: int
    motion: float = 0.0
    manner: str = ""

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
    if not isinstance(video, Path):
        plan = plan_untimed(len(video), sampling)
        pixels = from_frames(video, plan.frames, views, helpers)
    elif video.is_dir():
        images = folders.numbered_frames(video)
        plan = plan_untimed(len(images), sampling)
        shape = folders.read_image(images[0]).shape
        loaded = threads.map_ahead(
            lambda n: resize(folders.read_image(images[n], shape), views, bgr=True),
            plan.frames,
            helpers,
        )
        pixels = gather(list(loaded), views)
    else:
        file = VideoFile(video, workers)
        resized = _decode(file, sampling, views, helpers)
        plan = _plan(file.times, sampling)
        pixels = gather([resized[n] for n in plan.frames], views)
    return Clip(with_motion(plan, pixels.thumbnails), pixels)


def plan_untimed(count: int, sampling: Sampling) -> ClipInfo:
    """Chooses among `count` frames that carry no timestamps."""
    if sampling.fps is None and (sampling.start or sampling.end is not None):
        raise VideoError("no_frame_rate", "a time range needs fps for frames that carry no rate")
    return dataclasses.replace(
        _plan(np.arange(count) / (sampling.fps or 1), sampling), fps=sampling.fps
    )


def with_motion(plan: ClipInfo, thumbnails: np.ndarray) -> ClipInfo:
    """`plan` as far as `thumbnails` go, with the amount of motion in them."""
    frames = plan.frames[: len(thumbnails)]
    amount, manner = motion.amount_of_motion(thumbnails), motion.manner(thumbnails)
    return dataclasses.replace(plan, frames=frames, motion=amount, manner=manner)


def _plan(times: np.ndarray, sampling: Sampling) -> ClipInfo:
    kept, step = pick_frames(times, sampling)
    if len(set(kept)) < MIN_FRAMES:
        where = " in the time range" if sampling.start or sampling.end else ""
        detail = f"{len(set(kept))} usable frame(s){where}; at least {MIN_FRAMES} are needed"
        raise VideoError("too_short", detail)
    period = frame_period(times)
    return ClipInfo(kept.tolist(), len(times), round(1 / period, 3), round(step / period))


def _decode(
    file: VideoFile, sampling: Sampling, views: Sequence[View], helpers: int
) -> dict[int, list[np.ndarray]]:
    """Plans from the header, and reads again only if the real timestamps want other frames."""

    def shrink(numbered: tuple[int, np.ndarray]) -> tuple[int, list[np.ndarray]]:
        return numbered[0], resize(numbered[1], views, bgr=True)

    planned = set(pick_frames(file.times, sampling)[0].tolist())
    resized = dict(threads.map_ahead(shrink, file.frames(planned), helpers))
    if lacking := set(_plan(file.times, sampling).frames) - resized.keys():
        resized.update(threads.map_ahead(shrink, file.frames(lacking), helpers))
    return resized
