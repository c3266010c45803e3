"""What the Python interface returns."""

import dataclasses
import math
from typing import TYPE_CHECKING

import numpy as np

from geophys_jax.video.windows import ClipInfo

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SUSPICIONS = ("surprise", "relative_acceleration", "acceleration")


@dataclasses.dataclass(frozen=True)
class Window:
    """A stretch of a video that was scored on its own. A short video is one window.

    Attributes:
      start, end: the seconds of its first and last kept frame. NaN if there is no frame rate.
      score: NaN if the stretch is too still to measure.
      first_frame, last_frame: those frames' numbers, from 0.
    """

    start: float
    end: float
    score: float
    first_frame: int
    last_frame: int


@dataclasses.dataclass(frozen=True, eq=False)
class VideoScore:
    """One video's result. Its score, measurements and signals are those of its `worst` window.

    Attributes:
      video: its path, or `<frames N>` for the N-th input if that was in memory.
      status: `ok`, or a word for why it could not be scored.
      score: higher is less plausible. NaN unless the status is `ok`.
      detail: the reason for a failure, in a sentence.
      measurements: each member's value, in the preset's order.
      signals: the five signals, if the preset reads one pooled path.
      curves: that path's `speed`, `turn`, `acceleration` and `residual` at each kept frame. With
        a fitted head, also `surprise`, and the `surprise_x`, `surprise_y` and `surprise_radius` of
        the object to blame, as shares of the picture. With neither one path nor a head,
        `relative_acceleration`: that of each readout over its own mean, averaged.
      info: which frames were kept, the frame rate and the amount of motion.
      fingerprint: a hash of its features, which breaks ties without a name or a place.
      times: the second of each point of `curves`, which span the whole video. NaN without a rate.
      windows: the overlapping stretches that were scored, in order.
      worst: the one with the highest score.
    """

    video: str
    status: str
    score: float = math.nan
    detail: str = ""
    measurements: dict[str, float] = dataclasses.field(default_factory=dict, repr=False)
    signals: dict[str, float] = dataclasses.field(default_factory=dict, repr=False)
    curves: dict[str, np.ndarray] = dataclasses.field(default_factory=dict, repr=False)
    info: ClipInfo | None = dataclasses.field(default=None, repr=False)
    fingerprint: str = dataclasses.field(default="", repr=False)
    times: np.ndarray = dataclasses.field(default_factory=lambda: np.empty(0), repr=False)
    windows: tuple[Window, ...] = dataclasses.field(default=(), repr=False)
    worst: Window | None = dataclasses.field(default=None, repr=False)

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @property
    def motion(self) -> float:
        """How far the fastest thing in view travels, in picture widths."""
        return self.info.motion if self.info else math.nan

    @property
    def frames(self) -> list[int]:
        """The number of the frame at each point of `curves`."""
        if self.info is None or not self.curves:
            return []
        count = len(self.curves[self.suspicion])
        return self.info.frames[:: len(self.info.frames) // count][:count]

    @property
    def suspicion(self) -> str:
        """The name of the curve whose peaks say when it goes wrong. Empty if it failed."""
        return next((name for name in _SUSPICIONS if name in self.curves), "")

    @property
    def suspicious_frame(self) -> int | None:
        """The number of the frame at which that curve is highest. None if nothing moves."""
        return None if (step := self._peak()) is None else self.frames[step]

    @property
    def suspicious_seconds(self) -> float:
        """When that frame is shown. NaN if there is none, or no frame rate."""
        return math.nan if (step := self._peak()) is None else float(self.times[step])

    def _peak(self) -> int | None:
        curve = self.curves.get(self.suspicion, np.empty(0))
        return int(np.nanargmax(curve)) if self.info and (curve > 0).any() else None

    def plot(self) -> "Figure":
        """Its curves against time."""
        from geophys_jax.report import figures

        return figures.of_curves([self])

    @property
    def values(self) -> np.ndarray:
        return np.array(list(self.measurements.values()))


@dataclasses.dataclass(frozen=True, eq=False)
class Comparison:
    """The verdict on a pair.

    Attributes:
      implausible: 0 for the first video, 1 for the second, None for a tie.
      margin: the difference between the scores over their sum, 0 to 1.
      confidence: that difference in units of a typical one, or None if the preset has no scales.
        The default preset's is in nats.
      scores: the two videos' results.
    """

    implausible: int | None
    margin: float
    confidence: float | None
    scores: tuple[VideoScore, VideoScore]

    def plot(self) -> "Figure":
        """Both videos' curves, on shared axes."""
        from geophys_jax.report import figures

        return figures.of_curves(self.scores)
