"""Which frames of a video are kept."""

import dataclasses
import math

import numpy as np

from geophys_jax.errors import GeoPhysError, check_choice

MAX_FRAMES = 60
MIN_FRAMES = 4  # The prediction residual needs three frames of history.
RULES = ("even", "steady", "authors")
STEADY_WINDOW = 8.0  # Seconds. Objects cannot be followed at much under 8 frames a second.
ASSUMED_FPS = 30.0  # Only to decide on windows for frames that carry no rate.
_NTSC = 1.002  # So that 29.97 frames a second get the stride of 30.


@dataclasses.dataclass(frozen=True)
class Sampling:
    """How frames are chosen.

    Attributes:
      rule: `even` keeps a constant time step over the whole clip. `steady` does so with a stride
        that is a power of two, so that doubling each frame changes nothing. `authors` keeps every
        (n // 60)-th frame up to the 60th, and so can miss up to half of a clip.
      start: seconds from the first frame at which to begin.
      end: seconds at which to stop, exclusive.
      step: the least time between kept frames, met to the nearest whole stride.
      fps: the rate of inputs that carry none: arrays and frame folders.
      window: the longest stretch, in seconds, that 60 frames may cover. A longer video keeps the
        time step of that stretch, and is read in windows. `authors` ignores it.
    """

    rule: str = "even"
    start: float = 0.0
    end: float | None = None
    step: float | None = None
    fps: float | None = None
    window: float = 20.0

    def __post_init__(self) -> None:
        check_choice("sampling", self.rule, RULES)
        if not 0 <= self.start < (math.inf if self.end is None else self.end):
            raise GeoPhysError(f"The time range from {self.start} to {self.end} s is not valid.")
        if self.fps is not None and not 0 < self.fps < math.inf:
            raise GeoPhysError(f"fps must be a positive number, not {self.fps}.")
        if not self.window > 0:
            raise GeoPhysError(f"The window must be a positive number, not {self.window}.")

    @property
    def shares_step(self) -> bool:
        """Whether videos that are compared are brought to one time step.

        The authors' files keep their own sampling, and a head is fitted at all steps.
        """
        return self.rule == "even"


def without_rounding(times: np.ndarray) -> np.ndarray:
    """Evens out timestamps that are regular but for rounding: GIFs count in hundredths."""
    if len(times) < 3:
        return times
    regular = np.linspace(times[0], times[-1], len(times))
    return regular if np.abs(times - regular).max() < 0.35 * (regular[1] - regular[0]) else times


def frame_period(times: np.ndarray) -> float:
    """The usual gap between frames."""
    gaps = np.diff(times)
    if not len(gaps):
        return 1.0
    typical = np.percentile(gaps, 50, method="lower")
    return float(gaps[np.abs(gaps - typical) <= 0.26 * typical].mean())


def least_stride(sampling: Sampling, period: float) -> int:
    """The finest stride allowed, whatever the length, where frames are `period` apart."""
    return max(1, round((sampling.step or 0) / period))


def window_stride(sampling: Sampling, fps: float | None) -> int:
    """The stride of a video that is longer than one window."""
    widest = int(_NTSC * sampling.window * (fps or ASSUMED_FPS) / MAX_FRAMES)
    if sampling.rule == "steady":
        widest = 1 << max(widest.bit_length() - 1, 0)
    return max(widest, least_stride(sampling, 1 / (fps or 1)))


def pick_frames(
    times: np.ndarray, sampling: Sampling, stride: int | None = None
) -> tuple[np.ndarray, float]:
    """Chooses among the frames shown at `times`, which rise from 0.

    Args:
      times: `[N]`.
      sampling: the rule and the time range.
      stride: the one to aim for. By default, the finest that keeps at most `MAX_FRAMES`.

    Returns:
      The indices of the kept frames, and the time step between them.
    """
    period = frame_period(times)
    bounds = np.array([sampling.start, math.inf if sampling.end is None else sampling.end])
    first, stop = np.searchsorted(times, bounds - 0.1 * period)
    if stop - first < 2:
        return np.arange(first, stop), period
    least = least_stride(sampling, period)
    if sampling.rule == "authors":
        stride = max(least, (stop - first) // MAX_FRAMES)
        return np.arange(first, stop, stride)[:MAX_FRAMES], float(stride * period)
    slots = round((times[stop - 1] - times[first]) / period) + 1
    finest = stride or max(least, math.ceil(slots / MAX_FRAMES))
    if sampling.rule == "steady" and stride is None:
        # One frame too many is left off: generators make 61 or 121, and editors add a black one.
        finest = 1 << (max(least, math.ceil(slots / (MAX_FRAMES + 1))) - 1).bit_length()
    kept, step = _even(times[first:stop] - times[first], period, slots, finest)
    return first + kept[: None if stride else MAX_FRAMES], step


def _even(times: np.ndarray, period: float, slots: int, finest: int) -> tuple[np.ndarray, float]:
    """The frames on screen at a regular grid of instants that spans the clip."""

    def on_grid(stride: int) -> tuple[np.ndarray, float]:
        grid = np.arange(0, slots, stride) * period
        kept = np.searchsorted(times, grid + 0.49 * period, side="right") - 1
        return kept, float(np.mean(np.abs(times[kept] - grid) > 0.2 * stride * period))

    # Uneven gaps would fake speed variation, so where the rate changes within a clip, take a
    # coarser step that falls on real frames throughout. If none does, frames are held.
    for stride in range(finest, finest + 4):
        kept, off_grid = on_grid(stride)
        if off_grid <= 0.05 and len(kept) >= 2 * MIN_FRAMES:
            return kept, stride * period
    return on_grid(finest)[0], finest * period
