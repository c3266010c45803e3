"""A video's kept frames as windows of at most 60. Most videos are one window."""

import collections
import dataclasses
import itertools
import math
from collections.abc import Iterable, Sequence

import numpy as np

from geophys_jax.errors import VideoError
from geophys_jax.video import motion
from geophys_jax.video.sampling import (
    ASSUMED_FPS,
    MAX_FRAMES,
    MIN_FRAMES,
    Sampling,
    frame_period,
    pick_frames,
    window_stride,
)

OVERLAP = 12  # Frames that neighbours share. Even, as a video model takes frames in twos.


@dataclasses.dataclass(frozen=True)
class ClipInfo:
    """What is known of a clip, or one window of it, without an encoder.

    Attributes:
      frames: the numbers, from 0, of the frames that were kept.
      total_frames: how many frames the video has.
      fps: the video's usual frame rate, or None if it has none.
      stride: the time between kept frames, in frames at that rate.
      motion: how far the fastest thing in view travels, in picture widths.
      manner: `blank`, `garbled`, `erratic`, `settles` or empty; see `motion.manner`.
      times: the second at which each kept frame is shown. Empty if there is no frame rate.
    """

    frames: list[int]
    total_frames: int
    fps: float | None
    stride: int
    motion: float = 0.0
    manner: str = ""
    times: list[float] = dataclasses.field(default_factory=list, repr=False)

    @property
    def step_seconds(self) -> float | None:
        return self.stride / self.fps if self.fps else None

    @property
    def seconds(self) -> np.ndarray:
        """`times`, with NaN for each frame if there is no frame rate."""
        return np.array(self.times or [math.nan] * len(self.frames))

    def part(self, start: int, stop: int) -> "ClipInfo":
        kept = slice(start, stop)
        return dataclasses.replace(self, frames=self.frames[kept], times=self.times[kept])

    def with_motion(self, thumbnails: np.ndarray) -> "ClipInfo":
        """As far as `thumbnails` go, with the amount of motion in them."""
        amount, manner = motion.amount_of_motion(thumbnails), motion.manner(thumbnails)
        return dataclasses.replace(self.part(0, len(thumbnails)), motion=amount, manner=manner)


def plan(times: np.ndarray, sampling: Sampling, *, timed: bool = True) -> list[ClipInfo]:
    """The windows of a video whose frames are shown at `times`: seconds, if it is `timed`."""
    whole = _pick(times, sampling, timed)
    if needs_no_windows(whole, sampling):
        return [whole]
    fine = _pick(times, sampling, timed, window_stride(sampling, whole.fps))
    count = len(fine.frames)
    if count <= MAX_FRAMES:
        return [whole]
    # As few windows as will do, of one length: a clip just over the limit costs little more.
    pairs = math.ceil((count - OVERLAP) / 2)
    number = math.ceil(2 * pairs / (MAX_FRAMES - OVERLAP))
    edges = [2 * (pairs * i // number) for i in range(number + 1)]
    return [fine.part(start, stop + OVERLAP) for start, stop in itertools.pairwise(edges)]


def plan_untimed(count: int, sampling: Sampling) -> list[ClipInfo]:
    """The windows of `count` frames that carry no timestamps."""
    if sampling.fps is None and (sampling.start or sampling.end is not None):
        raise VideoError("no_frame_rate", "a time range needs fps for frames that carry no rate")
    planned = plan(np.arange(count) / (sampling.fps or 1), sampling, timed=bool(sampling.fps))
    return [dataclasses.replace(window, fps=sampling.fps) for window in planned]


def needs_no_windows(whole: ClipInfo, sampling: Sampling) -> bool:
    """Whether a video that was sampled as one window may stay so."""
    span = (len(whole.frames) - 1) * whole.stride / (whole.fps or ASSUMED_FPS)
    # Not `steady`, whose stride would double for a few frames more.
    is_short = sampling.rule == "authors" or (sampling.rule == "even" and span <= sampling.window)
    return is_short or whole.stride <= window_stride(sampling, whole.fps)


def _pick(
    times: np.ndarray, sampling: Sampling, timed: bool, stride: int | None = None
) -> ClipInfo:
    kept, step = pick_frames(times, sampling, stride)
    if len(set(kept)) < MIN_FRAMES:
        where = " in the time range" if sampling.start or sampling.end else ""
        detail = f"{len(set(kept))} usable frame(s){where}; at least {MIN_FRAMES} are needed"
        raise VideoError("too_short", detail)
    period = frame_period(times)
    fps, shown = (round(1 / period, 3), times[kept].round(4).tolist()) if timed else (None, [])
    return ClipInfo(kept.tolist(), len(times), fps, round(step / period), times=shown)


def join(parts: Iterable[np.ndarray], frames_per_step: int = 1) -> np.ndarray:
    """One row for each step of a video, from its windows' rows. Overlaps are cut in the middle."""
    shared, pieces = OVERLAP // frames_per_step, list(parts)
    for i in range(1, len(pieces)):
        pieces[i - 1], pieces[i] = pieces[i - 1][: shared // 2 - shared], pieces[i][shared // 2 :]
    return np.concatenate(pieces)


def whole(windows: Sequence[ClipInfo]) -> ClipInfo:
    """What is known of a video, from its windows."""
    if len(windows) == 1:
        return windows[0]
    frames = join(np.array(window.frames) for window in windows).tolist()
    speed = sum(w.motion for w in windows) / sum(len(w.frames) - 1 for w in windows)
    return dataclasses.replace(
        windows[0],
        frames=frames,
        times=join(np.array(window.times) for window in windows).tolist(),
        motion=speed * (len(frames) - 1),
        manner=collections.Counter(w.manner for w in windows).most_common(1)[0][0],
    )
